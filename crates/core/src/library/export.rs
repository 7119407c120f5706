//! Writes skills out as Agent Skills packages: into any folder, or into the repository for a team.

use std::path::{Path, PathBuf};

use super::import::{Transfer, Transferred};
use super::package::Location;
use super::write::Operation;
use super::{Content, Library, Repository, RevisionAction, Scope, Skill, shareable};
use crate::{Error, Result, files, skill, text};

/// Where a repository keeps the one copy of each skill.
const REPOSITORY_FOLDER: &str = ".agents/skills";

/// Writes each skill to `folder/<name>/`, as it was last recorded. What is there and differs is kept, unless
/// `replace` is set.
pub fn export(library: &Library, skills: &[Skill], folder: &Path, replace: bool) -> Result<Vec<Transfer>> {
    let mut transfers = Vec::new();
    for skill in skills {
        let name = text::slug(&skill.name);
        let target = Location::within(folder, &name, false);
        let outcome = standard_content(library, skill, &name)
            .and_then(|content| write_package(library, &content, &target, replace));
        transfers.push(Transfer::of(name, target.file, outcome.map(|result| (result, None)))?);
    }
    Ok(transfers)
}

/// The lines of a skill that would take words of a conversation into the repository.
pub fn quotes_for_team(library: &Library, skill: &Skill) -> Result<Vec<String>> {
    let skill = latest(library, skill)?;
    if is_in_repository(library, &skill)? {
        return Ok(Vec::new());
    }
    match shareable::needed_quotes(library, &skill, &library.skills().content(&skill)?) {
        // The export will refuse a broken skill, and say why.
        Err(Error::Invalid(_)) => Ok(Vec::new()),
        quotes => quotes,
    }
}

fn is_in_repository(library: &Library, skill: &Skill) -> Result<bool> {
    Ok(library.followed_file(skill).is_some() && !library.is_out_of_step(skill)?)
}

/// Writes skills into the repository, where every host finds them. From then on each follows its file there.
/// A skill is refused if any of its [`quotes_for_team`] is not among `agreed_quotes`.
pub fn export_for_team(
    library: &Library,
    skills: &[Skill],
    home: &Path,
    agreed_quotes: &[String],
    replace: bool,
) -> Result<Vec<Transfer>> {
    let repository =
        library.repository().ok_or_else(|| Error::Invalid("the project has no folder here".into()))?;
    let team = TeamExport { library, repository, home, agreed_quotes, replace };
    team.check_stays_inside(&team.folder())?;
    let mut transfers = Vec::new();
    for skill in skills {
        let target = match library.followed_file(skill) {
            Some(file) => Location::of_file(file),
            None => Location::within(&team.folder(), &text::slug(&skill.name), false),
        };
        let outcome = team.export(skill, &target);
        transfers.push(Transfer::of(skill.name.clone(), target.file, outcome)?);
    }
    Ok(transfers)
}

/// Where the repository has these skills, or links to them, relative to its root.
pub fn places_in_repository(library: &Library, transfers: &[Transfer]) -> Vec<PathBuf> {
    let Some(checkout) = library.checkout() else { return Vec::new() };
    let mut places = Vec::new();
    for transfer in transfers.iter().filter(|transfer| transfer.result == Transferred::Exported) {
        for folder in library.skill_folders().iter().filter(|folder| folder.is_in_repository) {
            let place = folder.path.join(&transfer.name);
            if place.exists() {
                places.extend(place.strip_prefix(checkout).map(Path::to_owned));
            }
        }
    }
    places.sort();
    places.dedup();
    places
}

struct TeamExport<'a> {
    library: &'a Library<'a>,
    repository: Repository<'a>,
    home: &'a Path,
    agreed_quotes: &'a [String],
    replace: bool,
}

impl TeamExport<'_> {
    fn folder(&self) -> PathBuf {
        self.repository.checkout.join(REPOSITORY_FOLDER)
    }

    fn check_stays_inside(&self, folder: &Path) -> Result<()> {
        let nearest = folder.ancestors().find_map(|path| dunce::canonicalize(path).ok());
        if nearest.is_some_and(|real| real.starts_with(self.repository.checkout)) {
            return Ok(());
        }
        Err(Error::Invalid(format!("{} is a link that leads out of the repository", folder.display())))
    }

    /// Returns what the user should hear of it too.
    fn export(&self, skill: &Skill, target: &Location) -> Result<(Transferred, Option<String>)> {
        let library = self.library;
        let skill = latest(library, skill)?;
        skill::check_name(&skill.name)?;
        self.check_stays_inside(target.entry())?;
        let mut result = Transferred::Unchanged;
        let mut remarks = Vec::new();
        if !is_in_repository(library, &skill)? {
            let standard = standard_content(library, &skill, &skill.name)?;
            let shared = shareable::for_team(library, &skill, standard, self.home, self.agreed_quotes)?;
            result = write_package(library, &shared.content, target, self.replace)?;
            self.follow(&skill, shared.content, target)?;
            remarks = shared.omissions;
        }
        for folder in self.folders_that_need_links() {
            if let Err(why) = self.link(&folder.join(&skill.name), target) {
                remarks
                    .push(format!("an agent that reads only {} will not find it: {why}", folder.display()));
            }
        }
        Ok((result, Some(remarks.join("; ")).filter(|remarks| !remarks.is_empty())))
    }

    /// A personal skill stays as it is, and the project gets a copy.
    fn follow(&self, skill: &Skill, content: Content, target: &Location) -> Result<()> {
        let reason = "exported to the repository";
        let operation = if skill.shelf.scope == Scope::Project {
            Operation { owner: skill.owner, ..Operation::on(skill, content, RevisionAction::Export, reason) }
        } else {
            Operation::create(
                &skill.name,
                self.library.shelf(Scope::Project),
                content,
                RevisionAction::Export,
                reason,
            )
        };
        self.library.write(|| self.repository.apply_and_follow(operation, &target.file))?;
        Ok(())
    }

    /// For each host that does not read [`REPOSITORY_FOLDER`], the folder of the repository that it does read.
    fn folders_that_need_links(&self) -> Vec<&Path> {
        let folders = self.library.skill_folders();
        let shared = self.folder();
        let mut served: Vec<&str> =
            folders.iter().filter(|folder| folder.path == shared).map(|folder| folder.host).collect();
        let mut needing_links = Vec::new();
        for folder in folders.iter().filter(|folder| folder.is_in_repository) {
            if !served.contains(&folder.host) {
                served.push(folder.host);
                needing_links.push(folder.path.as_path());
            }
        }
        needing_links
    }

    /// The link is relative, so that it holds in every clone.
    fn link(&self, link: &Path, target: &Location) -> Result<()> {
        let real_target = dunce::canonicalize(target.entry()).map_err(Error::file(target.entry()))?;
        if target.is_flat || dunce::canonicalize(link).is_ok_and(|real| real == real_target) {
            return Ok(());
        }
        if link.symlink_metadata().is_ok() {
            return Err(Error::Invalid("something else has its name there".into()));
        }
        let folder = link.parent().unwrap_or(link);
        self.check_stays_inside(folder)?;
        std::fs::create_dir_all(folder).map_err(Error::file(folder))?;
        let real_folder = dunce::canonicalize(folder).map_err(Error::file(folder))?;
        let depth = real_folder.components().count() - self.repository.checkout.components().count();
        let mut relative: PathBuf = std::iter::repeat_n("..", depth).collect();
        relative.push(real_target.strip_prefix(self.repository.checkout).unwrap_or(&real_target));
        files::link_to_folder(&relative, link).map_err(Error::file(link))
    }
}

/// The skill after any edit to its files.
fn latest(library: &Library, skill: &Skill) -> Result<Skill> {
    library.sync_skill(&skill.name)?;
    Ok(library.skills().with_id(skill.id())?.unwrap_or_else(|| skill.clone()))
}

fn standard_content(library: &Library, skill: &Skill, name: &str) -> Result<Content> {
    if name.is_empty() {
        return Err(Error::Invalid("its name has no letter or digit".into()));
    }
    let content = shareable::self_contained(library, skill)?;
    let text =
        skill::standardised(&content.text(), name).map_err(|problem| Error::Invalid(problem.to_string()))?;
    Ok(content.with_file(text))
}

fn write_package(
    library: &Library,
    content: &Content,
    target: &Location,
    replace: bool,
) -> Result<Transferred> {
    target.check_has_no_link(content)?;
    let mut existing = target.read_if_there()?;
    if let Some(existing) = &mut existing {
        // Files that only the folder has are somebody's, and stay.
        existing.attachments.retain(|file, _| content.attachments.contains_key(file));
        if existing.is_same_package(content) {
            return Ok(Transferred::Unchanged);
        }
    }
    if !replace && target.entry().exists() {
        return Err(Error::Invalid("something different is there already; --force replaces it".into()));
    }
    target.write(existing.as_ref(), content, library.skills())?;
    Ok(Transferred::Exported)
}
