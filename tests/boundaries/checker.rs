//! A fresh project that a test may change, and its real checkers.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

use crate::process::{isolated, succeed};
use crate::project::{self, Project, Stack};

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub enum Architecture {
    #[serde(rename = "agentic-tool-loop")]
    Loop,
    #[serde(rename = "multi-agent")]
    Team,
}

impl Architecture {
    pub const BOTH: [Self; 2] = [Self::Loop, Self::Team];

    fn id(self) -> &'static str {
        match self {
            Self::Loop => "agentic-tool-loop",
            Self::Team => "multi-agent",
        }
    }

    /// The name of its rule file, script and test target.
    pub fn name(self) -> &'static str {
        match self {
            Self::Loop => "agent-loop",
            Self::Team => "agent-boundaries",
        }
    }

    fn snake_name(self) -> String {
        self.name().replace('-', "_")
    }
}

/// What the checkers need to run: packages, or in Rust the test binaries. Installed once.
pub struct Checkers {
    pub installed: Project,
}

impl Checkers {
    pub fn install(stack: Stack) -> Self {
        let args = ["--base", stack.base(), "--arch", Architecture::Team.id()];
        let checkers = Self { installed: Project::install(stack, "boundaries", "demo-app", &args) };
        if stack == Stack::Rust {
            checkers.build();
        }
        checkers
    }

    /// Generates a project named demo-app in a folder of its own.
    pub fn fresh(&self, architecture: Architecture, args: &[&str]) -> Fresh {
        let folder = tempfile::tempdir().unwrap();
        let base = ["--base", self.installed.stack.base()];
        let base = if args.contains(&"--base") { &[][..] } else { &base };
        let args = [base, &["--arch", architecture.id()], args].concat();
        let dir = project::generate(folder.path(), "demo-app", &args);
        let packages = self.installed.dir.join("node_modules");
        if packages.exists() {
            symlink(packages, dir.join("node_modules")).unwrap();
        }
        Fresh { dir, _folder: folder }
    }

    pub fn check(&self, dir: &Path, architecture: Architecture) -> Command {
        self.command(dir, architecture, &["boundaries_hold"], &[])
    }

    pub fn self_test(&self, dir: &Path, architecture: Architecture) -> Command {
        self.command(dir, architecture, &["every_rule_fires"], &["--self-test"])
    }

    fn command(&self, dir: &Path, which: Architecture, test: &[&str], flags: &[&str]) -> Command {
        let script = |interpreter: &Path, script: String| {
            let mut command = isolated(interpreter);
            command.arg(script).args(flags);
            command
        };
        let mut command = match self.installed.stack {
            Stack::Rust => {
                let mut command = isolated(self.binary(&which.snake_name()));
                command.args(test);
                command
            }
            Stack::Python => script(
                &self.installed.dir.join(".venv/bin/python"),
                format!("tests/architecture/test_{}.py", which.snake_name()),
            ),
            Stack::TypeScript | Stack::Node => {
                script(Path::new("node"), format!("scripts/check-{}.mjs", which.name()))
            }
        };
        command.current_dir(dir);
        command
    }

    /// The Rust checkers read the current folder, so one build serves every project.
    fn build(&self) {
        fs::create_dir_all(project::target_dir()).unwrap();
        let _lock = project::lock(&project::target_dir().join("groundplan.lock"));
        self.installed.touch_sources();
        let mut build = self.installed.command(
            "cargo test --no-run --test agent_loop --test agent_boundaries \
             --message-format=json-render-diagnostics",
        );
        for line in succeed(&mut build).stdout.lines() {
            let message: Value = serde_json::from_str(line).unwrap();
            if message["target"]["kind"][0] == "test" {
                let kept = self.binary(message["target"]["name"].as_str().unwrap());
                // A rename leaves alone any test that is running the last copy.
                let copy = kept.with_extension("new");
                fs::copy(message["executable"].as_str().unwrap(), &copy).unwrap();
                fs::rename(copy, kept).unwrap();
            }
        }
    }

    fn binary(&self, name: &str) -> PathBuf {
        self.installed.dir.with_file_name(name)
    }
}

pub struct Fresh {
    pub dir: PathBuf,
    _folder: TempDir,
}

impl Fresh {
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Runs `action` while the project holds `files`, then puts the project back as it was.
    pub fn with<T>(&self, files: &[(String, String)], action: impl FnOnce() -> T) -> T {
        let mut undo = Vec::new();
        for (path, text) in files {
            let path = self.dir.join(path);
            let created = path.ancestors().take_while(|it| !it.exists()).last();
            undo.push((created.unwrap_or(&path).to_owned(), fs::read(&path).ok()));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let result = action();
        for (path, before) in undo.into_iter().rev() {
            match before {
                Some(bytes) => fs::write(path, bytes).unwrap(),
                None if path.is_dir() => fs::remove_dir_all(path).unwrap(),
                None => fs::remove_file(path).unwrap(),
            }
        }
        result
    }
}

/// The folder that holds `agent` and `agents`.
pub fn package_dir(stack: Stack) -> &'static str {
    if stack == Stack::Python { "src/demo_app" } else { "src" }
}
