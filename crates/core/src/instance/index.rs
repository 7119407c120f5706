//! Skills ready to be ranked, in memory. Their bodies stay in the database.

use std::sync::Arc;

use super::{Account, Instance};
use crate::Result;
use crate::library::{IndexParts, Library, Scope, Surroundings};
use crate::recall::Layer;
use crate::search::{Card, Indexed, Segment};
use crate::skill::SkillFile;

pub struct Index(Vec<Arc<[u8]>>);

impl Index {
    /// An account's own skills, as one project sees them.
    pub fn of_project(instance: Instance, account: &Account, project: &str) -> Result<Index> {
        let project = instance.project(account, project, false)?;
        let library = Library::new(instance.store, &account.id, project, Surroundings::bare_server());
        Ok(Index(IndexParts::of(&library).segments()?))
    }

    /// The administrator's skills, each with its name.
    pub fn of_instance<'f>(files: impl Iterator<Item = (&'f String, &'f SkillFile)>) -> Index {
        let mut indexed = Vec::new();
        for (name, file) in files {
            indexed.push(Indexed::of(Card::of(name, Scope::Instance, file), file.body.clone()));
        }
        if indexed.is_empty() {
            return Index(Vec::new());
        }
        Index(vec![Segment::build(&indexed, 0).into()])
    }

    pub fn layers(&self) -> impl Iterator<Item = Layer> {
        self.0.iter().map(|bytes| Layer::of(Segment::in_memory(bytes.clone())))
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|bytes| bytes.len()).sum()
    }
}
