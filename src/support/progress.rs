//! Tells whoever watches what a slow command is busy with. The binary draws it.

use std::sync::{Mutex, OnceLock, PoisonError};

type Watcher = fn(Option<&str>);

static WATCHER: OnceLock<Watcher> = OnceLock::new();
/// The tasks under way, oldest first, each with its number.
static TASKS: Mutex<Vec<(usize, String)>> = Mutex::new(Vec::new());

/// `watcher` is given the newest task under way whenever that changes.
pub fn watch(watcher: Watcher) {
    let _ = WATCHER.set(watcher);
}

/// Under way until it is dropped.
pub struct Task(usize);

impl Task {
    pub fn begin(label: String) -> Self {
        change(|tasks| {
            let number = tasks.last().map_or(0, |(last, _)| last + 1);
            tasks.push((number, label));
            Self(number)
        })
    }

    pub fn relabel(&self, label: String) {
        change(|tasks| {
            if let Some(task) = tasks.iter_mut().find(|(number, _)| *number == self.0) {
                task.1 = label;
            }
        });
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        change(|tasks| tasks.retain(|(number, _)| *number != self.0));
    }
}

fn change<T>(edit: impl FnOnce(&mut Vec<(usize, String)>) -> T) -> T {
    let mut tasks = TASKS.lock().unwrap_or_else(PoisonError::into_inner);
    let result = edit(&mut tasks);
    if let Some(watcher) = WATCHER.get() {
        watcher(tasks.last().map(|(_, label)| label.as_str()));
    }
    result
}
