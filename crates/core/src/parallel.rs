//! Work on many skills, spread over the cores.

use rayon::prelude::*;

/// For no more than this, starting threads costs more than it saves.
const FEW: usize = 64;
const FEW_QUICK_TESTS: usize = 512;

/// The items that pass a quick `test`, such as a look at a file, in order.
pub fn filter<T: Sync>(items: &[T], test: impl Fn(&T) -> bool + Sync + Send) -> Vec<&T> {
    if items.len() <= FEW_QUICK_TESTS {
        items.iter().filter(|item| test(item)).collect()
    } else {
        items.par_iter().filter(|item| test(item)).collect()
    }
}

/// The result of `work` on each item, in order.
pub fn map<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync + Send) -> Vec<U> {
    if items.len() <= FEW { items.iter().map(work).collect() } else { items.par_iter().map(work).collect() }
}
