//! Independent jobs on every core. A browser's worker has one, and runs them in turn.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The results in the order of `jobs`. `progress` is told, on this thread, how many are done.
pub fn map<J: Send, T: Send>(
    jobs: Vec<J>,
    run: impl Fn(J) -> T + Sync,
    progress: &mut dyn FnMut(usize),
) -> Vec<T> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from).min(jobs.len());
    let (waiting, done) = (Mutex::new(jobs.into_iter().enumerate()), AtomicUsize::new(0));
    let work = |report: &mut dyn FnMut(usize)| {
        let mut results = Vec::new();
        while let Some((index, job)) = waiting.lock().ok().and_then(|mut waiting| waiting.next()) {
            results.push((index, run(job)));
            report(done.fetch_add(1, Ordering::Relaxed) + 1);
        }
        results
    };
    let mut results = std::thread::scope(|scope| {
        let others: Vec<_> = (1..cores).map(|_| scope.spawn(|| work(&mut |_| {}))).collect();
        let mut results = work(progress);
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
