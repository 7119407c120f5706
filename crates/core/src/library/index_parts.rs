//! The `index_parts` table. A server has no index files, so it stores each skill's part of the index with the
//! revision, and any replica joins the parts when it needs an account's index.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Library, Scope, Skill, Surroundings};
use crate::Result;
use crate::search::Segment;
use crate::search::segment::SkillPart;
use crate::store::{Accounts, Partition, params};

#[derive(Clone, Copy)]
pub(crate) struct IndexParts<'a> {
    library: &'a Library<'a>,
}

struct StoredPart {
    skill_id: String,
    scope: Scope,
    name: String,
    /// `None` for a skill from before parts were stored, or whose part cannot be read.
    part: Option<SkillPart>,
}

impl<'a> IndexParts<'a> {
    pub fn of(library: &'a Library<'a>) -> IndexParts<'a> {
        IndexParts { library }
    }

    /// Needs the write lock.
    pub fn save(self, skill: &Skill) -> Result<()> {
        let part = self.library.indexer().part(skill)?;
        let sql = "INSERT INTO index_parts (skill_id, generation, part) VALUES ($1, $2, $3)
                   ON CONFLICT (skill_id) DO UPDATE SET generation = $2, part = $3";
        self.library.store.execute(sql, params![skill.id(), skill.version.generation, &part[..]])
    }

    /// The segments of the project's own skills and of the personal ones, in that order.
    pub fn segments(self) -> Result<Vec<Arc<[u8]>>> {
        let mut stored = self.all()?;
        if stored.iter().any(|skill| skill.part.is_none()) {
            stored = self.library.partition().write(|| self.all_after_making_missing())?;
        }
        stored.sort_by(|a, b| a.name.cmp(&b.name));
        let mut segments = Vec::new();
        for scope in [Scope::Project, Scope::Personal] {
            let on_shelf = stored.extract_if(.., |skill| skill.scope == scope);
            let parts: Vec<SkillPart> = on_shelf.filter_map(|skill| skill.part).collect();
            if !parts.is_empty() {
                segments.push(Segment::merge(&parts));
            }
        }
        Ok(segments)
    }

    /// The parts that are stored, by their skill's id. A user's machine stores none.
    pub fn by_skill(self) -> Result<HashMap<String, SkillPart>> {
        let mut parts = HashMap::new();
        if let Surroundings::Server { .. } = self.library.surroundings {
            for stored in self.all()? {
                if let Some(part) = stored.part {
                    parts.insert(stored.skill_id, part);
                }
            }
        }
        Ok(parts)
    }

    fn all_after_making_missing(self) -> Result<Vec<StoredPart>> {
        for stored in self.all()? {
            if stored.part.is_none()
                && let Some(skill) = self.library.skills().with_id(&stored.skill_id)?
            {
                self.save(&skill)?;
            }
        }
        self.all()
    }

    fn all(self) -> Result<Vec<StoredPart>> {
        let Partition { store, account, project } = self.library.partition();
        // As a join, PostgreSQL takes longer to plan it, and may choose to read every account's parts.
        let sql = "SELECT id, scope, name, touched_at,
                          (SELECT part FROM index_parts WHERE skill_id = visible.id AND generation = visible.generation)
                   FROM (SELECT * FROM skills WHERE account_id = $1 AND project_id IN ('', $2)) visible";
        store.all(sql, params![account, project], |row| {
            let skill_id = row.text()?;
            let scope = row.parsed()?;
            let name = row.text()?;
            let touched = row.int()?;
            let part = row.optional_bytes()?.and_then(|bytes| SkillPart::read(bytes, touched));
            Ok(StoredPart { skill_id, scope, name, part })
        })
    }

    /// Erases the parts that may hold error lines from evidence, here and in every replica's memory. Those lines
    /// come from a skill's proposals.
    pub fn erase(self) -> Result<()> {
        let Partition { store, account, .. } = self.library.partition();
        let sql = "DELETE FROM index_parts WHERE skill_id IN (
                       SELECT skill_id FROM revisions WHERE proposal_id IN (SELECT id FROM proposals WHERE account_id = $1)
                   )";
        if store.count_changed(sql, params![account])? > 0 {
            Accounts::of(store).count_change(account)?;
        }
        Ok(())
    }
}
