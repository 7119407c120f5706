//! What recall needs, kept in memory. Checking a token also reads two counts of changes, so most
//! recalls take one query and still see what any replica wrote a moment ago.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use wellworn_core::Result;
use wellworn_core::instance::{Account, Index, Instance};
use wellworn_core::library::Library;
use wellworn_core::settings::Settings;
use wellworn_core::skill::SkillFile;

use crate::server::lock;

const MAX_BYTES: usize = 512 << 20;
/// So that empty indexes count too.
const ENTRY_BYTES: usize = 1000;
/// Uses reorder the catalogue without counting as a change, and a deleted account's text must not linger.
const MAX_AGE: Duration = Duration::from_secs(15 * 60);

#[derive(Default)]
pub struct Indexes {
    shared: Mutex<Option<Arc<Shared>>>,
    /// By account id and project name.
    own: Mutex<HashMap<(String, String), Kept>>,
}

/// The administrator's limits and skills.
pub struct Shared {
    pub limits: Settings,
    pub skills: BTreeMap<String, SkillFile>,
    pub index: Index,
    changes: i64,
}

struct Kept {
    index: Arc<Index>,
    changes: i64,
    built: Instant,
}

impl Indexes {
    pub fn shared(&self, instance: Instance, account: &Account) -> Result<Arc<Shared>> {
        let changes = account.instance_changes;
        if let Some(shared) = lock(&self.shared).clone().filter(|it| it.changes == changes) {
            return Ok(shared);
        }
        let skills =
            instance.skills()?.into_iter().filter_map(|it| Some((it.name, it.content.parse().ok()?)));
        let skills: BTreeMap<_, _> = skills.collect();
        let shared = Arc::new(Shared {
            limits: instance.settings()?,
            index: Index::of_instance(skills.iter()),
            skills,
            changes,
        });
        Ok(lock(&self.shared).insert(shared).clone())
    }

    pub fn own(&self, instance: Instance, account: &Account, project: &str) -> Result<Arc<Index>> {
        let key = (account.id.clone(), project.to_owned());
        if let Some(kept) = lock(&self.own).get(&key).filter(|kept| kept.changes == account.changes) {
            return Ok(kept.index.clone());
        }
        let library =
            Library::new(instance.store, &account.id, instance.project(account, project, false)?, None);
        let index = Arc::new(Index::of_library(&library)?);
        let kept = Kept { index: index.clone(), changes: account.changes, built: Instant::now() };
        lock(&self.own).insert(key, kept);
        Ok(index)
    }

    /// Drops what is old, and then the oldest until the rest fits.
    pub fn trim(&self) {
        let mut own = lock(&self.own);
        own.retain(|_, kept| kept.built.elapsed() < MAX_AGE);
        let mut sizes: Vec<_> =
            own.values().map(|kept| (kept.built, ENTRY_BYTES + kept.index.bytes())).collect();
        sizes.sort_unstable();
        let mut total = 0;
        let first_too_many = sizes.iter().rev().find(|(_, bytes)| {
            total += bytes;
            total > MAX_BYTES
        });
        if let Some((built, _)) = first_too_many {
            own.retain(|_, kept| kept.built > *built);
        }
    }
}
