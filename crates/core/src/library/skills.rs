//! The `skills`, `revisions`, `attachments` and `imported_counts` tables. Nothing here looks at a file.

use std::collections::{HashMap, HashSet};

use super::indexer::IndexState;
use super::package::Package;
use super::publish::Publication;
use super::{Content, OtherFile, Revision, Shelf, Skill, State, Version};
use crate::Result;
use crate::project::Reference;
use crate::store::{Accounts, DriverError, Partition, Row, Value, params};
use crate::time::Millis;

/// A whole statement that selects skills as [`read_skill`] takes them.
macro_rules! select_skills {
    ($condition:literal) => {
        concat!(
            "SELECT id, generation, digest, scope, project_id, name, description, problem, owner, state, updated_at,
                    first_generation, touched_at, is_flat, published_generation, published_stamp
             FROM skills WHERE account_id = $1 AND ",
            $condition
        )
    };
}

/// A whole statement that selects revisions as [`read_revision`] takes them.
macro_rules! select_revisions {
    ($condition:literal) => {
        concat!(
            "SELECT generation, scope, project_id, owner, state, action, actor, reason, proposal_id, restores,
                    renamed_from, created_at, written_at, file, attachments, is_flat
             FROM revisions WHERE skill_id = $1 ",
            $condition
        )
    };
}

/// What another tool had counted for a skill before it was imported.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct ImportedCounts {
    pub invocations: i64,
    pub successes: i64,
}

#[derive(Clone, Copy)]
pub struct Skills<'a>(pub Partition<'a>);

impl Skills<'_> {
    /// Every skill that the project can see, archived and broken ones too, by name and then scope.
    pub fn visible(self) -> Result<Vec<Skill>> {
        let Partition { store, account, project } = self.0;
        let mut skills =
            store.all(select_skills!("project_id IN ('', $2)"), params![account, project], read_skill)?;
        skills.sort_by(|a, b| (&a.name, a.shelf.scope).cmp(&(&b.name, b.shelf.scope)));
        Ok(skills)
    }

    /// The skills of this name that the project can see, the nearest scope first.
    pub fn named(self, name: &str) -> Result<Vec<Skill>> {
        let Partition { store, account, project } = self.0;
        let sql = select_skills!(
            "scope IN ('project', 'personal', 'bundled') AND project_id IN ('', $2) AND name = $3"
        );
        let mut skills = store.all(sql, params![account, project, name], read_skill)?;
        skills.sort_by_key(|skill| skill.shelf.scope);
        Ok(skills)
    }

    /// The skill that `name` means here: the one in the nearest scope, and an archived one last.
    pub fn find(self, name: &str) -> Result<Option<Skill>> {
        Ok(self.named(name)?.into_iter().min_by_key(Skill::is_archived))
    }

    /// As [`Skills::find`], but never an archived one.
    pub fn in_use(self, name: &str) -> Result<Option<Skill>> {
        Ok(self.find(name)?.filter(|skill| !skill.is_archived()))
    }

    pub fn with_id(self, id: &str) -> Result<Option<Skill>> {
        self.0.store.first(select_skills!("id = $2"), params![self.0.account, id], read_skill)
    }

    /// The skill that has a revision from this proposal.
    pub(crate) fn changed_by(self, proposal_id: &str) -> Result<Option<Skill>> {
        let sql = select_skills!(
            "id IN (SELECT skill_id FROM revisions WHERE proposal_id = $2 AND revisions.generation >= skills.first_generation)"
        );
        self.0.store.first(sql, params![self.0.account, proposal_id], read_skill)
    }

    pub(crate) fn on_shelf(self, shelf: &Shelf) -> Result<Vec<Skill>> {
        let sql = select_skills!("scope = $2 AND project_id = $3 ORDER BY name");
        self.0.store.all(sql, params![self.0.account, shelf.scope, &shelf.project], read_skill)
    }

    pub(super) fn publications(self, shelf: &Shelf) -> Result<Vec<Publication>> {
        let sql =
            "SELECT name, is_flat, state, generation - published_generation, published_stamp FROM skills
                   WHERE account_id = $1 AND scope = $2 AND project_id = $3";
        self.0.store.all(sql, params![self.0.account, shelf.scope, &shelf.project], |row| {
            Ok(Publication {
                name: row.text()?,
                is_flat: row.flag()?,
                is_archived: row.parsed::<State>()? == State::Archived,
                is_behind: row.int()? != 0,
                stamp: row.text()?,
            })
        })
    }

    pub(super) fn index_states(self, shelf: &Shelf) -> Result<Vec<IndexState>> {
        let sql = "SELECT id, name, generation, state, published_stamp, touched_at FROM skills
                   WHERE account_id = $1 AND scope = $2 AND project_id = $3 ORDER BY name";
        self.0.store.all(sql, params![self.0.account, shelf.scope, &shelf.project], |row| {
            Ok(IndexState {
                id: row.text()?,
                name: row.text()?,
                generation: row.int()?,
                is_archived: row.parsed::<State>()? == State::Archived,
                published_stamp: row.text()?,
                touched_at: row.int()?,
            })
        })
    }

    pub(super) fn on_shelf_named(self, shelf: &Shelf, name: &str) -> Result<Option<Skill>> {
        let sql = select_skills!("scope = $2 AND project_id = $3 AND name = $4");
        self.0.store.first(sql, params![self.0.account, shelf.scope, &shelf.project, name], read_skill)
    }

    /// How many skills of its own each of the account's projects has, by project id. Deleted ones do not count.
    pub(crate) fn count_by_project(self) -> Result<HashMap<String, usize>> {
        let sql = "SELECT project_id, count(*) FROM skills
                   WHERE account_id = $1 AND scope = 'project' AND state <> 'archived' GROUP BY project_id";
        let counts =
            self.0.store.all(sql, params![self.0.account], |row| Ok((row.text()?, row.int()? as usize)))?;
        Ok(counts.into_iter().collect())
    }

    /// The project's active skills that are still the learner's.
    pub(crate) fn learned(self) -> Result<Vec<Skill>> {
        let sql =
            select_skills!("scope = 'project' AND project_id = $2 AND owner = 'agent' AND state = 'active'");
        self.0.store.all(sql, params![self.0.account, self.0.project], read_skill)
    }

    /// The skill that was changed last. Installing a bundled one is no change. One that takes a deleted one's
    /// name is changed after it, though perhaps in the same millisecond.
    pub fn last_changed(self) -> Result<Option<Skill>> {
        let sql = select_skills!(
            "project_id IN ('', $2) AND NOT (scope = 'bundled' AND generation = 1)
             ORDER BY updated_at DESC, state = 'archived' LIMIT 1"
        );
        self.0.store.first(sql, params![self.0.account, self.0.project], read_skill)
    }

    /// When the account got its first skill, in any project.
    pub(crate) fn first_added_at(self) -> Result<Option<Millis>> {
        let sql =
            "SELECT min(revisions.created_at) FROM revisions JOIN skills ON skills.id = revisions.skill_id
                   WHERE skills.account_id = $1";
        Ok(self.0.store.first(sql, params![self.0.account], |row| row.optional_int())?.flatten())
    }

    /// The account's skills whose files are behind their last revision.
    pub(super) fn unpublished(self) -> Result<Vec<Skill>> {
        self.0.store.all(
            select_skills!("published_generation <> generation"),
            params![self.0.account],
            read_skill,
        )
    }

    /// The account's skills whose last revision was found in a file that was written after `since`.
    pub(crate) fn edited_on_disk(self, since: Millis) -> Result<Vec<(Skill, Millis)>> {
        let Partition { store, account, .. } = self.0;
        let sql = "SELECT skill_id, generation, written_at FROM revisions WHERE written_at > $1";
        let edits = store.all(sql, params![since], |row| Ok((row.text()?, row.int()?, row.int()?)))?;
        let mut skills = Vec::new();
        for (id, generation, written_at) in edits {
            let sql = select_skills!("id = $2 AND generation = $3 AND state <> 'archived'");
            if let Some(skill) = store.first(sql, params![account, id, generation], read_skill)? {
                skills.push((skill, written_at));
            }
        }
        Ok(skills)
    }

    /// Takes the revisions that were found in a skill's file for the user's own, whenever they were written.
    pub(crate) fn clear_write_times(self, skill: &Skill) -> Result<()> {
        self.0
            .store
            .execute("UPDATE revisions SET written_at = NULL WHERE skill_id = $1", params![skill.id()])
    }

    /// Each live skill that the project can see with its content, in scope order.
    pub(crate) fn live_contents(self) -> Result<Vec<(Skill, Content)>> {
        let mut skills = self.visible()?;
        skills.retain(Skill::is_live);
        skills.sort_by_key(|skill| skill.shelf.scope);
        let mut contents = Vec::new();
        for skill in skills {
            let content = self.content(&skill)?;
            contents.push((skill, content));
        }
        Ok(contents)
    }

    /// Every revision of a skill, oldest first.
    pub fn history(self, skill: &Skill) -> Result<Vec<Revision>> {
        self.0.store.all(select_revisions!("ORDER BY generation"), params![skill.id()], read_revision)
    }

    pub(super) fn revision(self, skill: &Skill, generation: i64) -> Result<Revision> {
        let store = self.0.store;
        let found = store.first(
            select_revisions!("AND generation = $2"),
            params![skill.id(), generation],
            read_revision,
        )?;
        found.ok_or_else(|| store.damaged(format!("revision {generation} of {} is missing", skill.name)))
    }

    pub fn content(self, skill: &Skill) -> Result<Content> {
        Ok(self.revision(skill, skill.version.generation)?.content)
    }

    /// What a skill's steps have been seen to rely on in the checkout.
    pub(crate) fn relies_on(self, skill: &Skill) -> Result<Vec<Reference>> {
        let sql = "SELECT relies_on FROM skills WHERE id = $1";
        Ok(self.0.store.first(sql, params![skill.id()], |row| row.json())?.unwrap_or_default())
    }

    /// Stores a skill as it now is, with the revision that made it so.
    pub(super) fn append(self, skill: &Skill, revision: &Revision, relies_on: &[Reference]) -> Result<()> {
        let Partition { store, account, .. } = self.0;
        let save_skill = "INSERT INTO skills (id, account_id, scope, project_id, name, description, problem, owner, state,
                              generation, digest, is_flat, updated_at, touched_at, relies_on, first_generation)
                          VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $13, $14, $15)
                          ON CONFLICT (id) DO UPDATE SET scope = $3, project_id = $4, name = $5, description = $6, problem = $7,
                              owner = $8, state = $9, generation = $10, digest = $11, is_flat = $12, updated_at = $13,
                              touched_at = $13, relies_on = $14, first_generation = $15";
        let values = params![
            skill.id(),
            account,
            skill.shelf.scope,
            &skill.shelf.project,
            &skill.name,
            &skill.description,
            skill.problem.as_ref(),
            skill.owner,
            skill.state,
            skill.version.generation,
            &skill.version.digest,
            skill.is_flat,
            skill.updated_at,
            Value::json(&relies_on),
            skill.first_generation,
        ];
        store.execute(save_skill, values)?;
        let save_revision = "INSERT INTO revisions (skill_id, generation, scope, project_id, owner, state, action, actor,
                                 reason, proposal_id, restores, created_at, written_at, is_flat, attachments, file, renamed_from)
                             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)";
        let values = params![
            skill.id(),
            revision.generation,
            revision.shelf.scope,
            &revision.shelf.project,
            revision.owner,
            revision.state,
            revision.action,
            revision.actor,
            &revision.reason,
            revision.proposal.as_ref(),
            revision.restores,
            revision.at,
            revision.written_at,
            revision.content.is_flat,
            Value::json(&revision.content.attachments),
            &revision.content.file[..],
            revision.renamed_from.as_ref(),
        ];
        store.execute(save_revision, values)?;
        Accounts::of(store).count_change(account)
    }

    /// Its revisions, its uses and its part of the index go with it.
    pub(super) fn erase(self, skill: &Skill) -> Result<()> {
        let Partition { store, account, .. } = self.0;
        store
            .execute("DELETE FROM skills WHERE account_id = $1 AND id = $2", params![account, skill.id()])?;
        Accounts::of(store).count_change(account)
    }

    pub(super) fn mark_published(self, skill: Skill, generation: i64, stamp: String) -> Result<Skill> {
        let sql = "UPDATE skills SET published_generation = $2, published_stamp = $3 WHERE id = $1";
        self.0.store.execute(sql, params![skill.id(), generation, &stamp])?;
        Ok(Skill { published_generation: generation, published_stamp: stamp, ..skill })
    }

    /// Has every live skill of a shelf written out again.
    pub(super) fn mark_shelf_unpublished(self, shelf: &Shelf) -> Result<()> {
        let sql = "UPDATE skills SET published_generation = 0
                   WHERE account_id = $1 AND scope = $2 AND project_id = $3
                       AND state <> 'archived' AND published_generation = generation";
        self.0.store.execute(sql, params![self.0.account, shelf.scope, &shelf.project])
    }

    pub(crate) fn mark_used(self, skill: &Skill, at: Millis) -> Result<()> {
        self.0.store.execute(
            "UPDATE skills SET touched_at = $2 WHERE id = $1 AND touched_at < $2",
            params![skill.id(), at],
        )
    }

    /// A revision that a proposal made has that proposal's reason, which quotes a conversation.
    pub(crate) fn forget_reasons(self) -> Result<()> {
        let sql = "UPDATE revisions SET reason = 'its evidence was forgotten'
                   WHERE proposal_id IN (SELECT id FROM proposals WHERE account_id = $1 AND project_id = $2)";
        self.0.store.execute(sql, params![self.0.account, self.0.project])
    }

    pub(super) fn save_attachment(self, digest: &str, content: &[u8]) -> Result<()> {
        let sql = "INSERT INTO attachments (account_id, digest, content) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        self.0.store.execute(sql, params![self.0.account, digest, content])
    }

    pub(super) fn attachment(self, name: &str, digest: &str) -> Result<Vec<u8>> {
        let sql = "SELECT content FROM attachments WHERE account_id = $1 AND digest = $2";
        let content = self.0.store.first(sql, params![self.0.account, digest], |row| row.bytes())?;
        content.ok_or_else(|| self.0.store.damaged(format!("the content of {name} is missing")))
    }

    pub(super) fn names_with_attachments(self, shelf: &Shelf) -> Result<HashSet<String>> {
        let sql = "SELECT name FROM skills
                   JOIN revisions ON revisions.skill_id = skills.id AND revisions.generation = skills.generation
                   WHERE account_id = $1 AND skills.scope = $2 AND skills.project_id = $3 AND attachments <> '{}'";
        let names =
            self.0.store.all(sql, params![self.0.account, shelf.scope, &shelf.project], |row| row.text())?;
        Ok(names.into_iter().collect())
    }

    /// Stores a package's other files, so that it can become a revision.
    pub(crate) fn keep_package(self, file: Vec<u8>, other_files: &[OtherFile]) -> Result<Content> {
        let mut package = Package::new(file);
        for other in other_files {
            package.attach(other.clone());
        }
        package.keep(self)
    }

    /// The files of a package beside its skill file.
    pub(crate) fn other_files(self, content: &Content) -> Result<Vec<OtherFile>> {
        let mut files = Vec::new();
        for (name, attachment) in &content.attachments {
            let bytes = self.attachment(name, &attachment.digest)?;
            files.push(OtherFile { name: name.clone(), bytes, is_executable: attachment.is_executable });
        }
        Ok(files)
    }

    /// The bytes of one of those files, if the package has it.
    pub(crate) fn other_file(self, content: &Content, name: &str) -> Result<Option<Vec<u8>>> {
        match content.attachments.get(name) {
            Some(attachment) => Ok(Some(self.attachment(name, &attachment.digest)?)),
            None => Ok(None),
        }
    }

    pub(super) fn save_imported_counts(self, skill: &Skill, counts: ImportedCounts) -> Result<()> {
        let sql = "INSERT INTO imported_counts (skill_id, invocations, successes) VALUES ($1, $2, $3)
                   ON CONFLICT (skill_id) DO UPDATE SET invocations = $2, successes = $3";
        self.0.store.execute(sql, params![skill.id(), counts.invocations, counts.successes])
    }

    pub fn imported_counts(self, skill: &Skill) -> Result<Option<ImportedCounts>> {
        let sql = "SELECT invocations, successes FROM imported_counts WHERE skill_id = $1";
        self.0.store.first(sql, params![skill.id()], |row| {
            Ok(ImportedCounts { invocations: row.int()?, successes: row.int()? })
        })
    }
}

fn read_skill(row: &mut Row) -> Result<Skill, DriverError> {
    Ok(Skill {
        version: Version { skill: row.text()?, generation: row.int()?, digest: row.text()? },
        shelf: Shelf { scope: row.parsed()?, project: row.text()? },
        name: row.text()?,
        description: row.text()?,
        problem: row.optional_text()?,
        owner: row.parsed()?,
        state: row.parsed()?,
        updated_at: row.int()?,
        first_generation: row.int()?,
        touched_at: row.int()?,
        is_flat: row.flag()?,
        published_generation: row.int()?,
        published_stamp: row.text()?,
    })
}

fn read_revision(row: &mut Row) -> Result<Revision, DriverError> {
    Ok(Revision {
        generation: row.int()?,
        shelf: Shelf { scope: row.parsed()?, project: row.text()? },
        owner: row.parsed()?,
        state: row.parsed()?,
        action: row.parsed()?,
        actor: row.parsed()?,
        reason: row.text()?,
        proposal: row.optional_text()?,
        restores: row.optional_int()?,
        renamed_from: row.optional_text()?,
        at: row.int()?,
        written_at: row.optional_int()?,
        content: Content { file: row.bytes()?, attachments: row.json()?, is_flat: row.flag()? },
    })
}
