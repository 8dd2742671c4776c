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
    let (next, start, work) = (&AtomicUsize::new(0), &start, &work);
    std::thread::scope(|scope| {
        let (sender, results) = mpsc::sync_channel(0);
        for sender in vec![sender; threads.clamp(1, items.len().max(1))] {
            scope.spawn(move || {
                let (state, mut taken) = (
                    start(),
                    std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed))),
                );
                taken
                    .try_for_each(|item| sender.send((item, work(&state, item))))
                    .is_ok()
            });
        }
        results
            .into_iter()
            .try_for_each(|(item, result)| take(item, result))
    })
}
