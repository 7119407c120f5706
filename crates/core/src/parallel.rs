//! Work on many things, spread over the cores.

use std::sync::mpsc;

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

/// Hands `take` one batch of items after another, with the results of `work` on them. `take` runs on this
/// thread, so it may use the store, and meanwhile other threads work on up to `ahead` further items.
pub fn in_batches<T: Sync, U: Send, E>(
    items: &[T],
    batch_size: usize,
    ahead: usize,
    work: impl Fn(&T) -> U + Sync,
    mut take: impl FnMut(&[T], Vec<U>) -> Result<(), E>,
) -> Result<(), E> {
    match items {
        [] => return Ok(()),
        [only] => return take(items, vec![work(only)]),
        _ => {}
    }
    let work = &work;
    rayon::in_place_scope_fifo(|scope| {
        let mut promised = Vec::new();
        let mut unstarted = items.iter();
        for batch in items.chunks(batch_size) {
            for item in unstarted.by_ref().take(batch_size + ahead - promised.len()) {
                let (sender, receiver) = mpsc::sync_channel(1);
                scope.spawn_fifo(move |_| {
                    // Nobody waits for it if `take` has failed.
                    let _ = sender.send(work(item));
                });
                promised.push(receiver);
            }
            // Waiting for the last one first saves waking this thread for each.
            let waiting = promised.drain(..batch.len()).rev();
            let mut results: Vec<U> = waiting.map(|result| result.recv().expect("no work panics")).collect();
            results.reverse();
            take(batch, results)?;
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::in_batches;

    #[test]
    fn batches_come_in_order_and_an_error_stops_the_work() {
        let items: Vec<usize> = (0..10).collect();
        let mut taken = Vec::new();
        let keep = |batch: &[usize], doubled: Vec<usize>| {
            taken.push((batch[0], doubled));
            Ok::<(), ()>(())
        };
        in_batches(&items, 4, 4, |item| item * 2, keep).unwrap();
        assert_eq!(taken, [(0, vec![0, 2, 4, 6]), (4, vec![8, 10, 12, 14]), (8, vec![16, 18])]);

        let worked = AtomicUsize::new(0);
        let count = |_: &usize| worked.fetch_add(1, Ordering::Relaxed);
        assert_eq!(in_batches(&items, 2, 2, count, |_, _| Err("full")), Err("full"));
        assert_eq!(worked.into_inner(), 4);
    }
}
