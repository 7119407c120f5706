//! What recall needs, kept in memory. Checking a token also reads two counts of changes, so most
//! recalls take one query and still see what any replica wrote a moment ago.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use wellworn_core::instance::{Account, Index, Instance};
use wellworn_core::settings::Settings;
use wellworn_core::skill::SkillFile;
use wellworn_core::{Result, digest};

use crate::server::lock;

const MAX_BYTES: usize = 512 << 20;
/// So that empty indexes count too.
const ENTRY_BYTES: usize = 1000;
/// This also takes a deleted account's index out of every replica's memory.
const MAX_IDLE: Duration = Duration::from_secs(30 * 60);
/// Uses reorder the catalogue without counting as a change, so an index is rebuilt after one to two of these.
const LIFE_SECONDS: u64 = 3600;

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
    expires: Instant,
    used: Instant,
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
        if let Some(kept) = lock(&self.own).get_mut(&key).filter(|kept| kept.changes == account.changes) {
            kept.used = Instant::now();
            return Ok(kept.index.clone());
        }
        let index = Arc::new(Index::of_project(instance, account, project)?);
        // Spread out, so that indexes that were built together after a start are not rebuilt together.
        let life = Duration::from_secs(LIFE_SECONDS + digest::key(&[&account.id, project]) % LIFE_SECONDS);
        let kept = Kept {
            index: index.clone(),
            changes: account.changes,
            expires: Instant::now() + life,
            used: Instant::now(),
        };
        lock(&self.own).insert(key, kept);
        Ok(index)
    }

    /// Drops what is old, and then the least lately used until the rest fits.
    pub fn trim(&self) {
        let mut own = lock(&self.own);
        own.retain(|_, kept| kept.used.elapsed() < MAX_IDLE && kept.expires > Instant::now());
        let mut sizes: Vec<_> =
            own.values().map(|kept| (kept.used, ENTRY_BYTES + kept.index.bytes())).collect();
        sizes.sort_unstable();
        let mut total = 0;
        let first_too_many = sizes.iter().rev().find(|(_, bytes)| {
            total += bytes;
            total > MAX_BYTES
        });
        if let Some((used, _)) = first_too_many {
            own.retain(|_, kept| kept.used > *used);
        }
    }
}
