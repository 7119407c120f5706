//! Work on many skills, spread over the cores.

use rayon::prelude::*;

/// For no more than this, starting threads costs more than it saves.
const FEW: usize = 64;

/// The result of `work` on each item, in order.
pub fn map<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync + Send) -> Vec<U> {
    if items.len() <= FEW { items.iter().map(work).collect() } else { items.par_iter().map(work).collect() }
}
