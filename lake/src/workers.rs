//! Threads that take one job at a time, so that memory in use is known.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Result;

/// Threads for work that mostly waits for storage.
pub const WAITING: usize = 16;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The results in the order of the jobs. No job starts once one has failed.
pub fn map<J: Send, T: Send>(
    threads: usize,
    jobs: impl IntoIterator<Item = J>,
    work: impl Fn(J) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let jobs: Vec<J> = jobs.into_iter().collect();
    map_as_they_come(threads.min(jobs.len()), jobs.into_iter(), work)
}

/// Like [`map`], for jobs that cost time or memory to make: each is made when a thread is free.
pub fn map_as_they_come<J, T: Send>(
    threads: usize,
    jobs: impl Iterator<Item = J> + Send,
    work: impl Fn(J) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    if threads <= 1 {
        return jobs.map(work).collect();
    }
    let queue = Mutex::new(jobs.enumerate());
    let (results, failed) = (Mutex::new(Vec::new()), AtomicBool::new(false));
    let next = || lock(&queue).next().filter(|_| !failed.load(Ordering::Relaxed));
    let run = || {
        while let Some((index, job)) = next() {
            let result = work(job);
            failed.fetch_or(result.is_err(), Ordering::Relaxed);
            lock(&results).push((index, result));
        }
    };
    std::thread::scope(|scope| {
        (1..threads).for_each(|_| drop(scope.spawn(run)));
        run();
    });
    let mut results = std::mem::take(&mut *lock(&results));
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// A panic in another thread ends the whole scope anyway.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
