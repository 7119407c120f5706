//! Finds the exchanges that the user took back, in a transcript whose rows name their parents.
//!
//! After a rewind the next prompt hangs from an earlier row:
//!
//! ```text
//! prompt 1 ─ answer 1 ┬ prompt 2 ─ answer 2
//!                     └ prompt 3 ─ answer 3
//! ```
//!
//! What counts is the path from the last prompt back to the first, so exchange 2 was taken back.

use rustc_hash::FxHashMap;

use super::recorder::id_key;
use super::{Depth, Json, Recorder};

#[derive(Default)]
pub struct Branches {
    /// By the [`id_key`] of its id, the exchange that each row ends or belongs to.
    rows: FxHashMap<u64, Branch>,
    /// For each exchange, the one that it follows.
    follows: Vec<Branch>,
    /// Some row has named a parent. Older formats name none.
    has_links: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Branch {
    /// What comes before the first exchange that was read.
    Root,
    Exchange(usize),
    /// A row that was not read, and may lie anywhere before the cursor.
    Unread,
}

impl Branches {
    /// Takes each row, after the recorder has. `is_work` marks an answer or a result: parallel calls
    /// make these hang from all sorts of rows, so they belong where they stand.
    pub fn add(&mut self, id: Json, parent: Json, is_work: bool, out: &mut Recorder) {
        if out.depth < Depth::Actions {
            return;
        }
        self.has_links |= parent.is_present();
        let latest = self.latest();
        let mut branch = if is_work { latest } else { self.branch_of(parent, latest, out) };
        if self.follows.len() < out.session.exchanges.len() {
            if self.follows.is_empty() {
                self.rows.insert(id_key(parent.name()), Branch::Root);
                branch = Branch::Root;
            }
            if branch == Branch::Unread {
                out.need_earlier_exchanges();
            }
            self.follows.push(branch);
            branch = Branch::Exchange(self.follows.len() - 1);
        }
        if id.is_present() {
            self.rows.entry(id_key(id.name())).or_insert(branch);
        }
    }

    fn latest(&self) -> Branch {
        self.follows.len().checked_sub(1).map_or(Branch::Root, Branch::Exchange)
    }

    fn branch_of(&self, parent: Json, latest: Branch, out: &Recorder) -> Branch {
        if !self.has_links || parent.raw().is_empty() {
            return latest;
        }
        match self.rows.get(&id_key(parent.name())) {
            Some(branch) => *branch,
            None if out.is_piece() => Branch::Unread,
            None if parent.is_present() => latest,
            None => Branch::Root,
        }
    }

    pub fn mark_taken_back(&self, out: &mut Recorder) {
        let mut on_path = self.latest();
        for (index, follows) in self.follows.iter().enumerate().rev() {
            if on_path == Branch::Exchange(index) {
                on_path = *follows;
            } else {
                out.session.exchanges[index].is_taken_back = true;
            }
        }
    }
}
