//! One command at a time in a project. The system lets go of the lock when its holder dies.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::support::error::{Error, IoContext, Result};

const PATIENCE: Duration = Duration::from_secs(10);

pub fn acquire(root: &Path) -> Result<File> {
    let file = lockable(root).doing("lock", root)?;
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if start.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(5));
            }
            Err(TryLockError::WouldBlock) => {
                return Err(Error::io("lock", root, "another groundplan command is working there")
                    .help("run this again when it has ended"));
            }
            Err(TryLockError::Error(cause)) => return Err(Error::io("lock", root, cause)),
        }
    }
}

/// Locking the folder itself leaves no file behind, not even after a refusal.
#[cfg(unix)]
fn lockable(root: &Path) -> io::Result<File> {
    File::open(root)
}

#[cfg(not(unix))]
fn lockable(root: &Path) -> io::Result<File> {
    let hash = xxhash_rust::xxh3::xxh3_64(root.as_os_str().as_encoded_bytes());
    let path = std::env::temp_dir().join(format!("groundplan-{hash:016x}.lock"));
    File::options().create(true).truncate(false).write(true).open(path)
}
