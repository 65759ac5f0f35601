//! A project in a lane, and what its owner does there.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::lane::Lane;
use crate::language::Language;
use crate::support::process::{Finished, succeed};
use crate::support::project::Stack;

/// Most tests use this one name, so that each Rust build is an incremental one.
pub const SHORT_NAME: &str = "ace";

pub struct Project {
    pub language: &'static Language,
    pub lane: Lane,
    pub dir: PathBuf,
    /// The name in the manifest.
    pub package: String,
}

impl Project {
    /// A project that is yet to be made, at `folder` in a free lane.
    pub fn at(folder: &str) -> Self {
        let lane = Lane::take();
        let package = folder.rsplit('/').next().unwrap().to_owned();
        Self { language: Language::from_env(), dir: lane.dir.join(folder), package, lane }
    }

    /// Runs `groundplan new`, which must have nothing to remark.
    pub fn create(&self, args: &str) -> Finished {
        let folder = self.dir.file_name().unwrap().display();
        let created = self.run_beside(&format!("groundplan new {folder} {args} --from templates"));
        let remarks = created.stderr.lines().filter(|line| !line.starts_with("caution: "));
        assert_eq!(remarks.count(), 0, "{created}");
        created
    }

    pub fn shell(&self, line: &str) -> Command {
        self.lane.shell(&self.dir, line)
    }

    /// Runs a line that must succeed in the project's folder.
    #[track_caller]
    pub fn run(&self, line: &str) -> Finished {
        if line == "npm install" {
            self.borrow_packages();
        }
        timed(line, &mut self.shell(line))
    }

    /// Like `run`, in the folder above.
    #[track_caller]
    pub fn run_beside(&self, line: &str) -> Finished {
        timed(line, &mut self.lane.shell(&self.lane.dir, line))
    }

    pub fn install(&self) {
        if let Some(line) = self.language.install {
            self.run(line);
        }
    }

    pub fn passes_static_checks(&self) {
        for line in self.language.static_checks {
            self.run(line);
        }
    }

    pub fn passes_boundary_checks(&self) {
        if self.has(&self.source_dir("agent")) {
            self.run(self.language.loop_checker);
            if self.language.stack == Stack::Python {
                self.run("uv run lint-imports");
            }
        }
        if self.has(&self.source_dir("agents")) {
            self.run(self.language.team_checker);
        }
    }

    pub fn commit(&self, subject: &str) {
        self.run(&format!("git add --all && git commit --quiet --message '{subject}'"));
    }

    /// The path of a folder of sources such as `agents/workers`, in the language's spelling.
    pub fn source_dir(&self, path: &str) -> String {
        let path = path.replace('-', self.language.separator);
        let module = self.package.replace('-', "_");
        match self.language.stack {
            Stack::Python if self.has(&module) => format!("{module}/{path}"),
            Stack::Python => format!("src/{module}/{path}"),
            _ => format!("src/{path}"),
        }
    }

    /// The path of a source file such as `agent/tools/word-count`.
    pub fn source(&self, path: &str) -> String {
        format!("{}.{}", self.source_dir(path), self.language.extension)
    }

    /// The full name of a setting such as `PORT`.
    pub fn setting(&self, name: &str) -> String {
        format!("{}_{name}", self.package.to_uppercase().replace('-', "_"))
    }

    pub fn has(&self, path: &str) -> bool {
        self.dir.join(path).exists()
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Takes the `node_modules` of an earlier project with the same dependencies, if one is free.
    /// npm then has only to confirm it.
    fn borrow_packages(&self) {
        if let Some(shelf) = self.shelf() {
            _ = fs::rename(shelf, self.dir.join("node_modules"));
        }
    }

    fn shelf(&self) -> Option<PathBuf> {
        let manifest = fs::read(self.dir.join("package.json")).ok()?;
        let manifest: Value = serde_json::from_slice(&manifest).ok()?;
        let mut hasher = DefaultHasher::new();
        (&manifest["dependencies"], &manifest["devDependencies"]).hash(&mut hasher);
        Some(self.lane.caches.join(format!("node_modules-{:x}", hasher.finish())))
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        // After a failure the install may be half done.
        if let Some(shelf) = self.shelf().filter(|_| !std::thread::panicking()) {
            _ = fs::rename(self.dir.join("node_modules"), shelf);
        }
    }
}

/// Leaves a trail of the steps that led up to a failure. `--show-output` shows where time goes.
#[track_caller]
pub fn timed(line: &str, command: &mut Command) -> Finished {
    let finished = succeed(command);
    println!("{:6.1} s  {line}", finished.elapsed.as_secs_f64());
    finished
}
