//! The line that shows, at a terminal, what a slow command is busy with.

use std::io::IsTerminal;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use dialoguer::console::{Term, truncate_str};

/// Work that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(100);

pub struct Status {
    /// What is going on, and since when the command has been busy.
    busy: Option<(String, Instant)>,
    is_drawn: bool,
}

static STATUS: Mutex<Status> = Mutex::new(Status { busy: None, is_drawn: false });

pub fn show_at_terminal() {
    if std::io::stderr().is_terminal() && std::env::var("TERM").ok().as_deref() != Some("dumb") {
        groundplan::support::progress::watch(changed);
    }
}

/// Wipes the line, and keeps it away for as long as the guard lives.
pub fn hide() -> MutexGuard<'static, Status> {
    let mut status = lock();
    status.wipe();
    status
}

fn lock() -> MutexGuard<'static, Status> {
    STATUS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn changed(label: Option<&str>) {
    static TICKER: Once = Once::new();
    TICKER.call_once(|| _ = std::thread::Builder::new().spawn(tick));
    let mut status = lock();
    let since = status.busy.take().map_or_else(Instant::now, |(_, since)| since);
    match label {
        Some(label) => status.busy = Some((label.replace(char::is_control, " "), since)),
        None => status.wipe(),
    }
}

fn tick() {
    loop {
        std::thread::sleep(TICK);
        lock().draw();
    }
}

impl Status {
    fn draw(&mut self) {
        let Some((label, since)) = &self.busy else { return };
        if since.elapsed() >= PATIENCE {
            let (terminal, line) =
                (Term::stderr(), format!("[{} s] {label}", since.elapsed().as_secs()));
            let width = usize::from(terminal.size().1).saturating_sub(1);
            self.wipe();
            self.is_drawn = terminal.write_str(&truncate_str(&line, width, "...")).is_ok();
        }
    }

    fn wipe(&mut self) {
        if std::mem::take(&mut self.is_drawn) {
            let _ = Term::stderr().clear_line();
        }
    }
}
