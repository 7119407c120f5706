//! Skills ready for recall, in memory.

use std::collections::HashMap;
use std::sync::Arc;

use super::Instance;
use crate::Result;
use crate::library::{Library, Scope};
use crate::recall::{Card, Indexed, Layer, Segment};
use crate::skill::SkillFile;

#[derive(Default)]
pub struct Index {
    segments: Vec<Arc<[u8]>>,
    files: HashMap<String, SkillFile>,
}

impl Index {
    /// An account's own skills, as one project sees them.
    pub fn of_library(library: &Library) -> Result<Index> {
        library.store.read(|| {
            let segments = [Scope::Project, Scope::Personal]
                .iter()
                .map(|scope| Ok(library.segment(&library.shelf(*scope))?.into()));
            // Reversed, so that of two with one name the nearer is kept.
            let files = library
                .live_contents()?
                .into_iter()
                .rev()
                .filter_map(|(skill, content)| Some((skill.name, content.parse().ok()?)));
            Ok(Index { segments: segments.collect::<Result<_>>()?, files: files.collect() })
        })
    }

    pub fn of_instance(instance: Instance) -> Result<Index> {
        let files: Vec<_> = instance
            .skills()?
            .into_iter()
            .filter_map(|it| Some((it.name, it.content.parse().ok()?)))
            .collect();
        let indexed: Vec<_> = files
            .iter()
            .map(|(name, file)| Indexed::of(Card::of(name, Scope::Instance, file), file.body.clone()))
            .collect();
        Ok(Index { segments: vec![Segment::build(&indexed, 0).into()], files: files.into_iter().collect() })
    }

    pub fn layers(&self) -> impl Iterator<Item = Layer> {
        self.segments.iter().map(|bytes| Layer::of(Segment::in_memory(bytes.clone())))
    }

    pub fn file(&self, name: &str) -> Option<&SkillFile> {
        self.files.get(name)
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        let files =
            self.files.values().map(|file| size_of::<SkillFile>() + file.description.len() + file.body.len());
        self.segments.iter().map(|bytes| bytes.len()).chain(files).sum::<usize>() + 1000
    }
}
