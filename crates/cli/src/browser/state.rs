//! What the browser shows and what each key does, apart from any terminal.

use anyhow::Result;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use wellworn_core::library::{Change, Library, Owner, Planned, Proposal, Scope, Skill, State};
use wellworn_core::text;

use crate::card;
use crate::commands::history;

pub const LISTS: [&str; 4] = ["Curated", "Learned", "Pending", "Archived"];
pub const PANES: [&str; 3] = ["Text", "Evidence", "History"];
const PENDING: usize = 2;
const PAGE: u16 = 10;

pub struct Browser<'a> {
    library: &'a Library<'a>,
    pub has_colour: bool,
    pub lists: [Vec<Item>; 4],
    pub list: usize,
    pub selected: usize,
    pub pane: usize,
    pub scroll: u16,
    pub search: String,
    pub mode: Mode,
    pub message: String,
    pub detail: Vec<Block>,
}

pub struct Item {
    pub name: String,
    /// What sets it apart from the others in its list.
    pub note: String,
    searched: String,
}

pub enum Mode {
    Browsing,
    Searching,
    Asking(String, Box<Question>),
}

pub enum Question {
    Delete(Skill),
    Promote(Skill),
    Undo(Box<Planned>),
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
    Quit,
}

impl<'a> Browser<'a> {
    pub fn new(library: &'a Library<'a>, has_colour: bool) -> Result<Browser<'a>> {
        let (lists, search, message, detail) = Default::default();
        let mut browser = Browser {
            library,
            has_colour,
            lists,
            list: 0,
            selected: 0,
            pane: 0,
            scroll: 0,
            search,
            mode: Mode::Browsing,
            message,
            detail,
        };
        browser.reload()?;
        browser.list =
            [PENDING, 1].into_iter().find(|list| !browser.lists[*list].is_empty()).unwrap_or_default();
        browser.show().map(|()| browser)
    }

    pub fn project(&self) -> &str {
        &self.library.project.name
    }

    /// The items of a list that hold every word of the search.
    pub fn matches(&self, list: usize) -> Vec<&Item> {
        let search = self.search.to_lowercase();
        self.lists[list]
            .iter()
            .filter(|item| search.split_whitespace().all(|word| item.searched.contains(word)))
            .collect()
    }

    fn name(&self) -> Option<String> {
        self.matches(self.list).get(self.selected).map(|item| item.name.clone())
    }

    fn reload(&mut self) -> Result<()> {
        let item = |name: String, description: &str, note: String| Item {
            searched: format!("{name} {description} {note}").to_lowercase(),
            name,
            note,
        };
        let listing = self.library.listing(true)?;
        self.lists = Default::default();
        for entry in listing.entries.into_iter().filter(|entry| !entry.is_shadowed) {
            let list =
                if entry.state == State::Archived { 3 } else { usize::from(entry.owner == Owner::Agent) };
            let note = match (entry.state, entry.scope) {
                (State::Dormant, _) => "dormant".into(),
                (_, Scope::Project) => String::new(),
                (_, scope) => scope.to_string(),
            };
            self.lists[list].push(item(entry.name, &entry.description, note));
        }
        self.lists[PENDING] = self
            .library
            .pending()?
            .into_iter()
            .map(|it| item(it.name, &it.file.description, it.draft.change.to_string()))
            .collect();
        self.message = listing.problems.into_iter().next().unwrap_or_default();
        Ok(())
    }

    /// Shows how an action ended, and the library as it now is.
    pub fn report(&mut self, outcome: Result<String>) -> Result<()> {
        self.reload()?;
        self.message = outcome.unwrap_or_else(|error| format!("Error: {error:#}"));
        self.show()
    }

    pub fn press(&mut self, key: KeyEvent) -> Result<Next> {
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            return Ok(if key.code == KeyCode::Char('c') { Next::Quit } else { Next::Stay });
        }
        self.message.clear();
        match (std::mem::replace(&mut self.mode, Mode::Browsing), key.code) {
            (mode, KeyCode::PageDown | KeyCode::PageUp) => {
                self.scroll = if key.code == KeyCode::PageUp {
                    self.scroll.saturating_sub(PAGE)
                } else {
                    self.scroll.saturating_add(PAGE)
                };
                self.mode = mode;
            }
            (Mode::Asking(_, question), code) => {
                let outcome = self.answer(*question, code);
                self.report(outcome)?;
            }
            (Mode::Searching, code) => self.type_into_search(code)?,
            (Mode::Browsing, KeyCode::Char('q')) => return Ok(Next::Quit),
            (Mode::Browsing, KeyCode::Char('e')) if self.list != PENDING => {
                return Ok(self.name().map_or(Next::Stay, Next::Edit));
            }
            (Mode::Browsing, KeyCode::Char(' ')) => self.scroll = self.scroll.saturating_add(PAGE),
            (Mode::Browsing, KeyCode::Char(key @ ('a' | 'r' | 'd' | 'p' | 'u'))) => {
                match self.name().map(|name| self.act(key, &name)).transpose() {
                    Ok(None | Some(None)) => {}
                    outcome => self.report(outcome.map(|message| message.flatten().unwrap_or_default()))?,
                }
            }
            (Mode::Browsing, code) => self.navigate(code)?,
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
            KeyCode::Char('/') => self.mode = Mode::Searching,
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
        (self.mode, self.selected) = (Mode::Searching, 0);
        self.list = [self.list, 0, 1, 2, 3]
            .into_iter()
            .find(|list| !self.matches(*list).is_empty())
            .unwrap_or(self.list);
        self.show()
    }

    /// Does what a key asks and says so, or asks a question first.
    fn act(&mut self, key: char, name: &str) -> Result<Option<String>> {
        let library = self.library;
        let (asked, question) = match (LISTS[self.list], key) {
            ("Pending", 'a') => return Ok(Some(format!("Approved {}.", library.approve(name)?.name))),
            ("Pending", 'r') => {
                return Ok(Some(format!(
                    "Rejected {0}. `wellworn restore {0}` takes that back.",
                    library.reject(name)?.name
                )));
            }
            ("Archived", 'r') => return Ok(Some(format!("Restored {}.", library.restore(name)?.name))),
            ("Curated" | "Learned", 'd') => (
                format!("Delete {name}? An archived copy is kept. [y/n]"),
                Question::Delete(library.own(name)?),
            ),
            ("Curated" | "Learned", 'p') => (
                format!("Promote {name} for [t]his project or for [a]ll projects?"),
                Question::Promote(library.own(name)?),
            ),
            ("Curated" | "Learned" | "Archived", 'u') => {
                let plan = library.plan_undo(library.own(name)?)?;
                let [before, after] = plan.texts();
                (self.detail, self.scroll) =
                    (vec![Block::Heading(plan.summary()), Block::Diff(text::diff(&before, &after))], 0);
                (format!("{}? [y/n]", plan.summary()), Question::Undo(Box::new(plan)))
            }
            _ => return Ok(None),
        };
        self.mode = Mode::Asking(asked, Box::new(question));
        Ok(None)
    }

    fn answer(&self, question: Question, code: KeyCode) -> Result<String> {
        let (verb, skill) = match (question, code.as_char()) {
            (Question::Delete(skill), Some('y')) => ("Archived", self.library.delete(&skill)),
            (Question::Promote(skill), Some('t')) => {
                ("Promoted", self.library.promote(&skill, Scope::Project))
            }
            (Question::Promote(skill), Some('a')) => {
                ("Promoted", self.library.promote(&skill, Scope::Personal))
            }
            (Question::Undo(plan), Some('y')) => {
                ("Undid the last change to", self.library.carry_out_plan(*plan))
            }
            _ => return Ok("Nothing was changed.".into()),
        };
        Ok(format!("{verb} {}.", skill?.name))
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
        let library = self.library;
        let blocks = match PANES[self.pane] {
            "Text" if self.list == PENDING => self.proposal(&library.pending_named(name)?)?,
            "Text" => {
                let file = library.open(name)?.1.parse()?;
                let manual = file.traits.is_manual.then(|| Block::Heading("Started only by name".into()));
                manual
                    .into_iter()
                    .chain([Block::Plain(file.description), Block::Markdown(file.body)])
                    .collect()
            }
            "Evidence" => {
                library.proposals()?.iter().rev().filter(|it| it.name == name).flat_map(evidence).collect()
            }
            _ => {
                let revisions =
                    library.find(name)?.map(|skill| library.history(&skill)).transpose()?.unwrap_or_default();
                let text = |index: Option<usize>| {
                    index.map(|index| revisions[index].content.text()).unwrap_or_default()
                };
                let change = |index: usize| {
                    [
                        Block::Heading(history::summary(&revisions[index])),
                        Block::Diff(text::diff(&text(index.checked_sub(1)), &text(Some(index)))),
                    ]
                };
                (0..revisions.len()).rev().flat_map(change).collect()
            }
        };
        Ok(if blocks.is_empty() {
            vec![Block::Plain(format!("{name} has no {}.", PANES[self.pane].to_lowercase()))]
        } else {
            blocks
        })
    }

    fn proposal(&self, proposal: &Proposal) -> Result<Vec<Block>> {
        let marks = proposal.draft.marks.iter().flat_map(|mark| {
            [Block::Heading(format!("Check this: {}", mark.why)), Block::Plain(mark.line.clone())]
        });
        let content =
            match self.library.text_before(proposal)?.filter(|_| proposal.draft.change == Change::Patch) {
                Some(before) => vec![Block::Diff(text::diff(&before, &proposal.draft.text))],
                // As written, not rendered: rendering could hide part of what is being approved.
                None => vec![
                    Block::Plain(proposal.file.description.clone()),
                    Block::Plain(proposal.file.body.clone()),
                ],
            };
        Ok(marks.chain(content).collect())
    }
}

fn evidence(proposal: &Proposal) -> Vec<Block> {
    let heading = Block::Heading(format!(
        "{} by the {}: {}",
        proposal.draft.change, proposal.draft.source, proposal.status
    ));
    [heading]
        .into_iter()
        .chain(
            card::facts(proposal).into_iter().map(|(label, fact)| Block::Plain(format!("{label}:\n{fact}"))),
        )
        .collect()
}
