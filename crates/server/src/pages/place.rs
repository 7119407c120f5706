//! Whose skills a page is about. The same pages serve a project's skills and the instance skills.

use axum::response::Response;
use maud::{Markup, html};
use wellworn_core::library::{Entry, Scope};
use wellworn_core::project::Project;
use wellworn_core::service::Workspace;
use wellworn_core::service::skills::SkillKey;

use super::layout::Section;
use super::visit::{encoded, in_project};
use super::{PageVisit, Viewer};
use crate::http::Result;

pub struct SkillPlace<'a> {
    pub visit: &'a PageVisit<'a>,
    whose: Whose<'a>,
}

enum Whose<'a> {
    /// The project that the address names, or else the default one.
    Visited,
    /// One among all projects. Its links have to name it.
    Project(Workspace<'a>),
    Instance(Workspace<'a>),
}

impl<'a> SkillPlace<'a> {
    /// The instance skills below `/admin`, and elsewhere the visitor's own.
    pub fn of(visit: &'a PageVisit<'a>) -> Result<SkillPlace<'a>> {
        if !visit.request.uri.path().starts_with("/admin/") {
            return Ok(SkillPlace { visit, whose: Whose::Visited });
        }
        let member = visit.member()?;
        member.check_is_admin()?;
        Ok(SkillPlace { visit, whose: Whose::Instance(Workspace::of_instance(member.instance)?) })
    }

    /// For a page about all projects.
    pub fn in_project(visit: &'a PageVisit<'a>, project: &Project) -> Result<SkillPlace<'a>> {
        let workspace = match visit.viewer {
            // The folder in which `ui` was started may be a worktree.
            Viewer::Local(machine, _) => match visit.workspace.checkout() {
                Some(checkout) if visit.workspace.project().id == project.id => {
                    machine.open(&checkout.folder)?
                }
                _ => machine.open_project(project.clone())?,
            },
            Viewer::Member(member) => member.workspace(Some(&project.root.to_string_lossy()))?,
        };
        Ok(SkillPlace { visit, whose: Whose::Project(workspace) })
    }

    pub fn workspace(&self) -> &Workspace<'a> {
        match &self.whose {
            Whose::Visited => &self.visit.workspace,
            Whose::Project(workspace) | Whose::Instance(workspace) => workspace,
        }
    }

    pub fn is_instance(&self) -> bool {
        matches!(self.whose, Whose::Instance(_))
    }

    /// The skill that the address is about.
    pub fn key(&self) -> SkillKey<'a> {
        SkillKey { name: self.visit.name(), id: self.visit.request.query("id") }
    }

    pub fn scope_of(&self, entry: &Entry) -> Scope {
        if self.is_instance() { Scope::Instance } else { entry.scope }
    }

    /// `path`, with this place's project if the visit does not supply it.
    pub fn path(&self, path: &str) -> String {
        match &self.whose {
            Whose::Project(workspace) => in_project(path, Some(&workspace.project().root.to_string_lossy())),
            Whose::Visited | Whose::Instance(_) => path.to_owned(),
        }
    }

    pub fn link(&self, path: &str) -> String {
        self.visit.link(&self.path(path))
    }

    pub fn list_path(&self) -> &'static str {
        if self.is_instance() { "/admin/skills" } else { "/skills" }
    }

    /// The address of a skill's page, or of one below it such as `/edit`. It has the name for people to read,
    /// and the id so that it goes on meaning this skill.
    pub fn skill_path<'k>(
        &self,
        skill: impl Into<SkillKey<'k>>,
        page: &str,
        query: &[(&str, &str)],
    ) -> String {
        let key = skill.into();
        let mut path = format!("{}/{}{page}", self.list_path(), encoded(key.name));
        let id = key.id.map(|id| ("id", id));
        for (index, (name, value)) in id.iter().chain(query).enumerate() {
            let separator = if index == 0 { '?' } else { '&' };
            path.push_str(&format!("{separator}{name}={}", encoded(value)));
        }
        path
    }

    pub fn skill_link<'k>(&self, skill: impl Into<SkillKey<'k>>, page: &str) -> String {
        self.link(&self.skill_path(skill, page, &[]))
    }

    /// A page below the list of skills, and perhaps below one skill's page.
    pub fn page(&self, title: &str, below: Option<&Entry>, content: Markup) -> Result<Response> {
        let content = html! {
            nav.trail aria-label="You are here" {
                a href=(self.link(self.list_path())) { @if self.is_instance() { "Instance skills" } @else { "Skills" } }
                @if let Some(entry) = below { a href=(self.skill_link(entry, "")) { (entry.name) } }
            }
            (content)
        };
        let section = if self.is_instance() { Section::Administration } else { Section::Skills };
        self.visit.page(section, title, content)
    }
}
