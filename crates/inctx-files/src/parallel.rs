//! Work on several threads, with its results taken on one.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

/// Items are begun in order, and `take` gets each result as it comes. Each thread has its own state from `start`. After
/// an error from `take`, each thread ends with the item that it has.
pub fn in_parallel<T: Sync, S, R: Send, E>(
    items: &[T],
    threads: usize,
    start: impl Fn() -> S + Sync,
    work: impl Fn(&S, &T) -> R + Sync,
    mut take: impl FnMut(&T, R) -> Result<(), E>,
) -> Result<(), E> {
    let next = &AtomicUsize::new(0);
    let start = &start;
    let work = &work;
    std::thread::scope(|scope| {
        let (sender, results) = mpsc::sync_channel(0);
        for sender in vec![sender; threads.clamp(1, items.len().max(1))] {
            scope.spawn(move || {
                let state = start();
                while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
                    if sender.send((item, work(&state, item))).is_err() {
                        break;
                    }
                }
            });
        }
        for (item, result) in results {
            take(item, result)?;
        }
        Ok(())
    })
}
