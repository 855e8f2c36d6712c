//! Ctrl-C and SIGTERM. The first stops work in good order, and a second ends the process at once.

use std::sync::LazyLock;
use std::sync::atomic::Ordering;

use lakeplan_lake::Interrupt;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

pub static INTERRUPT: LazyLock<Interrupt> = LazyLock::new(Interrupt::default);

pub fn listen() -> std::io::Result<()> {
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, INTERRUPT.is_idle.clone())?;
        flag::register_conditional_shutdown(signal, 1, INTERRUPT.is_requested.clone())?;
        flag::register(signal, INTERRUPT.is_requested.clone())?;
    }
    Ok(())
}

/// Runs work that watches [`INTERRUPT`], and tidies up when it is set.
pub fn deferred<T>(work: impl FnOnce() -> T) -> T {
    INTERRUPT.is_idle.store(false, Ordering::SeqCst);
    let outcome = work();
    INTERRUPT.is_idle.store(true, Ordering::SeqCst);
    outcome
}

pub fn is_interrupted() -> bool {
    INTERRUPT.is_requested.load(Ordering::SeqCst)
}
