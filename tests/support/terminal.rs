//! A pseudo-terminal, for what a program does only when a person is watching.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::thread;

use nix::pty::openpty;

use super::process::eventually;

#[derive(Clone)]
pub struct Terminal(Arc<Ends>);

struct Ends {
    keyboard: File,
    program_side: OwnedFd,
    screen: Arc<Mutex<Vec<u8>>>,
}

impl Terminal {
    pub fn open() -> Self {
        let pair = openpty(None, None).unwrap();
        // Unlike the originals, the copies are not inherited by other tests' programs.
        let [ours, program_side] = [pair.master, pair.slave].map(|end| end.try_clone().unwrap());
        let (keyboard, screen) = (File::from(ours), Arc::<Mutex<Vec<u8>>>::default());
        let (mut output, shown) = (keyboard.try_clone().unwrap(), Arc::clone(&screen));
        thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut chunk) {
                shown.lock().unwrap().extend(&chunk[..length]);
            }
        });
        Self(Arc::new(Ends { keyboard, program_side, screen }))
    }

    /// One of a program's three streams.
    pub fn stream(&self) -> Option<Stdio> {
        Some(self.0.program_side.try_clone().unwrap().into())
    }

    pub fn screen(&self) -> String {
        String::from_utf8_lossy(&self.0.screen.lock().unwrap()).into_owned()
    }

    /// Waits until `text` is shown, and returns the whole screen.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        eventually(text, || Some(self.screen()).filter(|screen| screen.contains(text)))
    }

    pub fn type_line(&self, line: &str) {
        writeln!(&self.0.keyboard, "{line}").unwrap();
    }
}
