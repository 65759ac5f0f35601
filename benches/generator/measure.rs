//! A scratch folder in memory, and the time and peak memory of one command in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;
use std::{env, fs};

use nix::sys::resource::{UsageWho, getrusage};

use crate::common::milliseconds;

pub const FLAG: &str = "--launch";
pub const PEERS: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/peers");

pub struct Bench(tempfile::TempDir);

impl Bench {
    pub fn new() -> Self {
        Self(tempfile::tempdir_in("/dev/shm").expect("the benchmark runs on tmpfs, at /dev/shm"))
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    /// The files below a folder, less what the tools keep for themselves in hidden ones.
    pub fn files(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let root = self.path(folder);
        let walk = walkdir::WalkDir::new(&root).into_iter();
        let entries =
            walk.filter_entry(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
        let files = entries.map(Result::unwrap).filter(|entry| entry.file_type().is_file());
        let read =
            |path: &Path| (path.strip_prefix(&root).unwrap().into(), fs::read(path).unwrap());
        files.map(|file| read(file.path())).collect()
    }

    /// Untimed preparation.
    pub fn shell(&self, script: &str) {
        self.output(Command::new("sh").args(["-ec", script]));
    }

    /// Milliseconds and peak megabytes. `line` is split at spaces.
    pub fn time(&self, line: &str) -> [f64; 2] {
        let launcher = env::current_exe().unwrap();
        let figures = self.output(Command::new(launcher).arg(FLAG).args(line.split_whitespace()));
        let (time, memory) = figures.trim().split_once(' ').unwrap();
        [time, memory].map(|figure| figure.parse().unwrap())
    }

    fn output(&self, command: &mut Command) -> String {
        let ours = Path::new(env!("CARGO_BIN_EXE_groundplan")).parent().unwrap().display();
        command.env("PATH", format!("{ours}:{PEERS}/bin:{}", env::var("PATH").unwrap()));
        // Cargo's library path would slow every start, and Python must be able to cache bytecode.
        command
            .env_remove("LD_LIBRARY_PATH")
            .env_remove("PYTHONDONTWRITEBYTECODE")
            .env("USER", "bench");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "bench");
            command.env(format!("GIT_{role}_EMAIL"), "bench@example.invalid");
        }
        let output = command.current_dir(self.path("")).output().unwrap();
        assert!(
            output.status.success(),
            "{command:?}\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }
}

/// Runs in a process of its own, since a child's peak memory starts out at its parent's.
pub fn launch(words: &[String]) -> ExitCode {
    let path = env::var_os("PATH").unwrap();
    let program =
        env::split_paths(&path).map(|folder| folder.join(&words[0])).find(|p| p.is_file());
    let mut command = Command::new(program.expect("the program is not installed"));
    command.args(&words[1..]).stdin(Stdio::null()).stdout(Stdio::null());
    let start = Instant::now();
    let status = command.status().unwrap();
    let time = milliseconds(start.elapsed());
    println!("{time} {}", getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss() as f64 / 1024.0);
    if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
