use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::{panic, thread};

/// Maps `work` over the items on a few threads, and keeps their order in the result. The heaviest
/// start first, so that no long job is left to run alone at the end.
pub(crate) fn map<T: Send, R: Send>(
    jobs: NonZeroUsize,
    items: Vec<T>,
    weight: impl Fn(&T) -> u64,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let threads = jobs.get().min(items.len());
    let mut queue: Vec<_> = items.into_iter().enumerate().collect();
    queue.sort_by_cached_key(|(_, item)| Reverse(weight(item)));
    let queue = Mutex::new(queue.into_iter());
    let next = || queue.lock().ok()?.next();
    let drain = || {
        std::iter::from_fn(next)
            .map(|(index, item)| (index, work(item)))
            .collect::<Vec<_>>()
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|_| scope.spawn(drain)).collect();
        let joined = threads.into_iter().map(|thread| thread.join());
        joined
            .flat_map(|done| done.unwrap_or_else(|cause| panic::resume_unwind(cause)))
            .collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
