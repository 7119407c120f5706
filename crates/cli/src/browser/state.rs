//! What the browser shows and what each key does, apart from any terminal.

use anyhow::Result;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use wellworn_core::library::{Owner, Rollback, Scope, Skill, State};
use wellworn_core::service::Workspace;
use wellworn_core::service::proposals::{self, ProposalCard};
use wellworn_core::service::skills::{self, ChangeRequest, OwnScope, SkillAction, SkillKey};
use wellworn_core::text;

use crate::commands::history;

pub const LISTS: [&str; 4] = ["Curated", "Learned", "Pending", "Archived"];
pub const PANES: [&str; 3] = ["Text", "Evidence", "History"];
const CURATED: usize = 0;
const LEARNED: usize = 1;
const PENDING: usize = 2;
const ARCHIVED: usize = 3;
const PAGE: u16 = 10;

pub struct Browser<'a> {
    workspace: &'a Workspace<'a>,
    pub has_colour: bool,
    pub lists: [Vec<BrowserItem>; 4],
    pub list: usize,
    pub selected: usize,
    pub pane: usize,
    pub scroll: u16,
    pub search: String,
    pub mode: BrowserMode,
    pub message: String,
    pub detail: Vec<Block>,
}

pub struct BrowserItem {
    pub name: String,
    /// A stored skill's.
    id: Option<String>,
    /// What sets it apart from the others in its list.
    pub note: String,
    searched: String,
}

pub enum BrowserMode {
    Browsing,
    Searching,
    Asking(String, Box<Confirmation>),
}

pub enum Confirmation {
    Delete(Skill),
    Promote(Skill),
    Undo(Box<Rollback>),
}

pub enum Block {
    Heading(String),
    Markdown(String),
    Plain(String),
    Diff(String),
}

pub enum Next {
    Stay,
    Edit(String),
    EditProposal(String),
    Quit,
}

impl<'a> Browser<'a> {
    pub fn new(workspace: &'a Workspace<'a>, has_colour: bool) -> Result<Browser<'a>> {
        let (lists, search, message, detail) = Default::default();
        let mut browser = Browser {
            workspace,
            has_colour,
            lists,
            list: 0,
            selected: 0,
            pane: 0,
            scroll: 0,
            search,
            mode: BrowserMode::Browsing,
            message,
            detail,
        };
        browser.reload()?;
        browser.list =
            [PENDING, LEARNED].into_iter().find(|list| !browser.lists[*list].is_empty()).unwrap_or_default();
        browser.show().map(|()| browser)
    }

    pub fn project(&self) -> &str {
        &self.workspace.project().name
    }

    /// The items of a list that hold every word of the search.
    pub fn matches(&self, list: usize) -> Vec<&BrowserItem> {
        self.lists[list].iter().filter(|item| self.is_found(item)).collect()
    }

    fn is_found(&self, item: &BrowserItem) -> bool {
        self.search.to_lowercase().split_whitespace().all(|word| item.searched.contains(word))
    }

    fn name(&self) -> Option<String> {
        self.matches(self.list).get(self.selected).map(|item| item.name.clone())
    }

    /// The selected skill, which is called `name`. One in another list may be called so too.
    fn key<'k>(&'k self, name: &'k str) -> SkillKey<'k> {
        let selected = self.matches(self.list).get(self.selected).copied();
        SkillKey { name, id: selected.and_then(|item| item.id.as_deref()) }
    }

    fn reload(&mut self) -> Result<()> {
        let item = |name: String, description: &str, note: String| BrowserItem {
            searched: format!("{name} {description} {note}").to_lowercase(),
            name,
            id: None,
            note,
        };
        let listing = skills::list(self.workspace, true)?;
        self.lists = Default::default();
        for entry in listing.entries.into_iter().filter(|entry| !entry.is_shadowed && entry.misfit.is_none())
        {
            let list = match (entry.state, entry.owner) {
                (State::Archived, _) => ARCHIVED,
                (_, Owner::Agent) => LEARNED,
                (_, Owner::User) => CURATED,
            };
            let note = match (entry.state, entry.scope) {
                (State::Dormant, _) => "dormant".into(),
                (_, Scope::Project) => String::new(),
                (_, scope) => scope.to_string(),
            };
            self.lists[list].push(BrowserItem { id: entry.id, ..item(entry.name, &entry.description, note) });
        }
        self.lists[PENDING] = proposals::pending(self.workspace)?
            .into_iter()
            .map(|proposal| item(proposal.name, &proposal.description, proposal.action.to_string()))
            .collect();
        self.message = listing.problems.into_iter().next().unwrap_or_default();
        Ok(())
    }

    /// Shows how an action ended, and the library as it now is.
    pub fn report(&mut self, outcome: Result<String>) -> Result<()> {
        let chosen = self.name();
        self.reload()?;
        if let Some(name) = chosen {
            self.follow(&name);
        }
        self.message = outcome.unwrap_or_else(|error| format!("Error: {error:#}"));
        self.show()
    }

    /// Keeps the selection on a skill that is still in use, so that the next key acts on the same one. An edit
    /// moves a learned skill to the curated list. After a decision or a deletion, the next in line is selected.
    fn follow(&mut self, name: &str) {
        let lists = match self.list {
            CURATED | LEARNED => vec![CURATED, LEARNED],
            own => vec![own],
        };
        for list in lists {
            let Some(item) = self.lists[list].iter().find(|item| item.name == name) else { continue };
            if !self.is_found(item) {
                self.search.clear();
            }
            self.list = list;
            self.selected = self.matches(list).iter().position(|item| item.name == name).unwrap_or_default();
            return;
        }
    }

    pub fn press(&mut self, key: KeyEvent) -> Result<Next> {
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            return Ok(if key.code == KeyCode::Char('c') { Next::Quit } else { Next::Stay });
        }
        self.message.clear();
        match (std::mem::replace(&mut self.mode, BrowserMode::Browsing), key.code) {
            (mode, KeyCode::PageDown | KeyCode::PageUp) => {
                self.scroll = if key.code == KeyCode::PageUp {
                    self.scroll.saturating_sub(PAGE)
                } else {
                    self.scroll.saturating_add(PAGE)
                };
                self.mode = mode;
            }
            (BrowserMode::Asking(_, question), code) => {
                let outcome = self.answer(*question, code);
                self.report(outcome)?;
            }
            (BrowserMode::Searching, code) => self.type_into_search(code)?,
            (BrowserMode::Browsing, KeyCode::Char('q')) => return Ok(Next::Quit),
            (BrowserMode::Browsing, KeyCode::Char('e')) if self.list != PENDING => {
                return Ok(self.name().map_or(Next::Stay, Next::Edit));
            }
            (BrowserMode::Browsing, KeyCode::Char('e')) => {
                return Ok(self.name().map_or(Next::Stay, Next::EditProposal));
            }
            (BrowserMode::Browsing, KeyCode::Char(' ')) => self.scroll = self.scroll.saturating_add(PAGE),
            (BrowserMode::Browsing, KeyCode::Char(key @ ('a' | 'r' | 'd' | 'p' | 'u'))) => {
                match self.name().map(|name| self.act(key, &name)).transpose() {
                    Ok(None | Some(None)) => {}
                    outcome => self.report(outcome.map(|message| message.flatten().unwrap_or_default()))?,
                }
            }
            (BrowserMode::Browsing, code) => self.navigate(code)?,
        }
        Ok(Next::Stay)
    }

    fn navigate(&mut self, code: KeyCode) -> Result<()> {
        match code {
            KeyCode::Down | KeyCode::Char('j') => self.selected += 1,
            KeyCode::Up | KeyCode::Char('k') => self.selected = self.selected.saturating_sub(1),
            KeyCode::Home => self.selected = 0,
            KeyCode::End => self.selected = usize::MAX,
            KeyCode::Right | KeyCode::Char('l') => {
                (self.list, self.selected) = ((self.list + 1) % LISTS.len(), 0)
            }
            KeyCode::Left | KeyCode::Char('h') => {
                (self.list, self.selected) = ((self.list + LISTS.len() - 1) % LISTS.len(), 0)
            }
            KeyCode::Tab | KeyCode::Enter => self.pane = (self.pane + 1) % PANES.len(),
            KeyCode::BackTab => self.pane = (self.pane + PANES.len() - 1) % PANES.len(),
            KeyCode::Char('/') => self.mode = BrowserMode::Searching,
            KeyCode::Esc => self.search.clear(),
            _ => return Ok(()),
        }
        self.show()
    }

    fn type_into_search(&mut self, code: KeyCode) -> Result<()> {
        match code {
            KeyCode::Char(letter) => self.search.push(letter),
            KeyCode::Backspace => drop(self.search.pop()),
            KeyCode::Enter => return Ok(()),
            code => return self.navigate(code),
        }
        (self.mode, self.selected) = (BrowserMode::Searching, 0);
        self.list = [self.list, CURATED, LEARNED, PENDING, ARCHIVED]
            .into_iter()
            .find(|list| !self.matches(*list).is_empty())
            .unwrap_or(self.list);
        self.show()
    }

    /// Does what a key asks and says so, or asks a question first.
    fn act(&mut self, key: char, name: &str) -> Result<Option<String>> {
        let workspace = self.workspace;
        let (asked, question) = match (LISTS[self.list], key) {
            ("Pending", 'a') => {
                return Ok(Some(format!("Approved {}.", proposals::approve(workspace, name)?.entry.name)));
            }
            ("Pending", 'r') => {
                return Ok(Some(format!(
                    "Rejected {0}. `wellworn restore {0}` takes that back.",
                    proposals::reject(workspace, name)?.name
                )));
            }
            ("Archived", 'r') => {
                return Ok(Some(format!(
                    "Restored {}.",
                    skills::change(workspace, self.key(name), SkillAction::Restore.into())?.entry.name
                )));
            }
            ("Curated" | "Learned", 'd') => (
                format!("Delete {name}? An archived copy is kept. [y/n]"),
                Confirmation::Delete(skills::open_own(workspace, self.key(name), None)?.0),
            ),
            ("Curated" | "Learned", 'p') => (
                format!("Promote {name} for [t]his project or for [a]ll projects?"),
                Confirmation::Promote(skills::open_own(workspace, self.key(name), None)?.0),
            ),
            ("Curated" | "Learned" | "Archived", 'u') => {
                let plan = skills::plan_undo(workspace, Some(self.key(name)))?;
                let [before, after] = plan.texts();
                (self.detail, self.scroll) =
                    (vec![Block::Heading(plan.summary()), Block::Diff(text::diff(&before, &after))], 0);
                for change in plan.file_changes() {
                    self.detail.push(Block::Plain(history::file_line(&change)));
                }
                (format!("{}? [y/n]", plan.summary()), Confirmation::Undo(Box::new(plan)))
            }
            _ => return Ok(None),
        };
        self.mode = BrowserMode::Asking(asked, Box::new(question));
        Ok(None)
    }

    fn answer(&self, question: Confirmation, code: KeyCode) -> Result<String> {
        let change = |skill: Skill, action, scope| {
            let request = ChangeRequest { action, scope, revision: Some(skill.version.generation), to: None };
            skills::change(self.workspace, &skill, request)
        };
        let (verb, changed) = match (question, code.as_char()) {
            (Confirmation::Delete(skill), Some('y')) => {
                ("Archived", change(skill, SkillAction::Delete, OwnScope::Project))
            }
            (Confirmation::Promote(skill), Some('t')) => {
                ("Promoted", change(skill, SkillAction::Promote, OwnScope::Project))
            }
            (Confirmation::Promote(skill), Some('a')) => {
                ("Promoted", change(skill, SkillAction::Promote, OwnScope::Personal))
            }
            (Confirmation::Undo(plan), Some('y')) => {
                ("Undid the last change to", skills::roll_back(self.workspace, *plan))
            }
            _ => return Ok("Nothing was changed.".into()),
        };
        Ok(format!("{verb} {}.", changed?.entry.name))
    }

    fn show(&mut self) -> Result<()> {
        self.selected = self.selected.min(self.matches(self.list).len().saturating_sub(1));
        // Another process may have removed it since the list was read.
        self.detail = self
            .name()
            .map_or(Ok(Vec::new()), |name| self.describe(&name))
            .unwrap_or_else(|error| vec![Block::Plain(error.to_string())]);
        self.scroll = 0;
        Ok(())
    }

    fn describe(&self, name: &str) -> Result<Vec<Block>> {
        let workspace = self.workspace;
        let blocks = match PANES[self.pane] {
            "Text" if self.list == PENDING => proposal(proposals::pending_named(workspace, name)?),
            "Text" => {
                let file = skills::open(workspace, self.key(name))?.content.parse()?;
                let manual = file.traits.is_manual.then(|| Block::Heading("Started only by name".into()));
                manual
                    .into_iter()
                    .chain([Block::Plain(file.description), Block::Markdown(file.body)])
                    .collect()
            }
            "Evidence" => proposals::about(workspace, name)?.iter().rev().flat_map(evidence).collect(),
            _ => {
                // A new proposal and another tool's skill have none.
                let revisions = skills::history(workspace, self.key(name)).unwrap_or_default();
                let mut blocks = Vec::new();
                for (index, revision) in revisions.iter().enumerate().rev() {
                    let before = revisions[..index].last().map_or("", |earlier| &earlier.text);
                    blocks.push(Block::Heading(history::summary(revision)));
                    blocks.push(Block::Diff(text::diff(before, &revision.text)));
                }
                blocks
            }
        };
        Ok(if blocks.is_empty() {
            vec![Block::Plain(format!("{name} has no {}.", PANES[self.pane].to_lowercase()))]
        } else {
            blocks
        })
    }
}

fn proposal(card: ProposalCard) -> Vec<Block> {
    let mut blocks = Vec::new();
    if let Some(why) = card.stale_because {
        blocks.push(Block::Heading(format!("This can no longer be approved: {why}")));
    }
    for mark in card.marks {
        blocks.push(Block::Heading(format!("Check this: {}", mark.why)));
        blocks.push(Block::Plain(mark.line));
    }
    match card.text_before {
        Some(before) => blocks.push(Block::Diff(text::diff(&before, &card.text))),
        // As written, not rendered: rendering could hide part of what is being approved.
        None => blocks.extend([Block::Plain(card.description), Block::Plain(card.body)]),
    }
    blocks
}

fn evidence(card: &ProposalCard) -> Vec<Block> {
    let mut blocks = vec![Block::Heading(format!("{} by the {}: {}", card.action, card.source, card.status))];
    blocks.extend(card.facts().into_iter().map(|(label, fact)| Block::Plain(format!("{label}:\n{fact}"))));
    blocks
}
