//! Projects made by the real binary from this checkout's templates, then installed and built.
//!
//! They live outside the checkout, where none of its configuration reaches them, and stay there
//! between runs so that an unchanged manifest is not installed again. Needs `process` beside it.

use std::collections::BTreeMap;
use std::env;
use std::fs::{self, File, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use walkdir::WalkDir;

use super::process::{isolated, succeed, toolchain};

/// Where a project's Rust binaries are kept, whichever profile built them.
const BINARIES: &str = "binaries";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stack {
    Rust,
    Python,
    TypeScript,
    Node,
}

impl Stack {
    /// The stack named by `GROUNDPLAN_STACK`, or Rust.
    pub fn from_env() -> Self {
        match env::var("GROUNDPLAN_STACK").as_deref() {
            Err(_) | Ok("rust") => Self::Rust,
            Ok("python") => Self::Python,
            Ok("typescript") => Self::TypeScript,
            Ok("node") => Self::Node,
            Ok(other) => panic!("GROUNDPLAN_STACK={other}: use rust, python, typescript or node"),
        }
    }

    pub fn base(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::TypeScript => "typescript",
            Self::Node => "node-hono",
        }
    }

    /// The base that serves HTTP in this stack's language.
    pub fn service_base(self) -> &'static str {
        match self {
            Self::Rust => "rust-axum",
            Self::Python => "python-fastapi",
            Self::TypeScript | Self::Node => "node-hono",
        }
    }

    /// The command that the docs give for one of a project's programs.
    pub fn documented(self, program: &str) -> String {
        match self {
            Self::Rust => format!("cargo run --bin {program} --"),
            Self::Python => format!("uv run {program}"),
            Self::TypeScript | Self::Node => format!("npm run -s {program} --"),
        }
    }

    /// The manifest, the lockfile and the command that installs them.
    fn installer(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Rust => ("Cargo.toml", "Cargo.lock", "cargo generate-lockfile"),
            Self::Python => ("pyproject.toml", "uv.lock", "uv sync"),
            Self::TypeScript | Self::Node => {
                ("package.json", "package-lock.json", "npm install --no-audit --no-fund")
            }
        }
    }
}

pub struct Project {
    pub stack: Stack,
    pub name: String,
    pub dir: PathBuf,
}

impl Project {
    /// Runs `groundplan new NAME ARGS` and installs the result. `label` names its place among the
    /// kept projects: suites that run side by side need different ones.
    pub fn install(stack: Stack, label: &str, name: &str, args: &[&str]) -> Self {
        Self::install_edited(stack, label, name, args, |_| {})
    }

    /// Like `install`, after `edit` has made an owner's changes in the folder that it is given.
    pub fn install_edited(
        stack: Stack,
        label: &str,
        name: &str,
        args: &[&str],
        edit: impl FnOnce(&Path),
    ) -> Self {
        let home = work_dir().join(format!("{label}-{}", stack.base()));
        fs::create_dir_all(&home).unwrap();
        let _lock = lock(&home.join("lock"));
        let project = Self { stack, name: name.to_owned(), dir: home.join(name) };

        let fresh = tempfile::tempdir().unwrap();
        let generated = generate(fresh.path(), name, args);
        edit(&generated);
        let files = files_under(&generated);
        project.replace_files(&files);

        let (manifest, lockfile, install) = stack.installer();
        project.unless_done("installed", &files[Path::new(manifest)], || {
            remove_if_there(&project.dir.join(lockfile));
            succeed(&mut project.command(install));
        });
        project
    }

    /// Like `install`, and makes the project's programs ready to start.
    pub fn build(stack: Stack, label: &str, name: &str, args: &[&str]) -> Self {
        Self::install(stack, label, name, args).built()
    }

    pub fn built(self) -> Self {
        if self.stack == Stack::Rust {
            let _lock = lock(&self.beside("lock"));
            // The default store lies in the project, and is no reason to build again.
            let mut sources = files_under(&self.dir);
            sources.retain(|path, _| !path.starts_with(".data"));
            self.unless_done("built", &sources, || self.build_binaries("debug"));
        }
        self
    }

    /// A toolchain command in the project's folder; `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = toolchain(words.next().unwrap());
        command
            .args(words)
            .current_dir(&self.dir)
            .env("CARGO_TARGET_DIR", target_dir())
            .env("CARGO_PROFILE_DEV_DEBUG", "0")
            .env("CARGO_PROFILE_TEST_DEBUG", "0");
        command
    }

    /// One of the project's programs, started with no cargo, uv or npm in between.
    pub fn program(&self, name: &str) -> Command {
        let mut command = match self.stack {
            Stack::Rust => isolated(self.beside(BINARIES).join(name)),
            Stack::Python => isolated(self.dir.join(".venv/bin").join(name)),
            Stack::TypeScript | Stack::Node => self.script(name),
        };
        command.current_dir(&self.dir);
        command
    }

    /// The HTTP service of a service base.
    pub fn service(&self) -> Command {
        self.program(match self.stack {
            Stack::Rust => &self.name,
            Stack::Python => "serve",
            Stack::TypeScript | Stack::Node => "start",
        })
    }

    /// The full name of a setting: `AGENT_MAX_TURNS` with the project's prefix.
    pub fn setting(&self, name: &str) -> String {
        format!("{}_{name}", self.name.to_uppercase().replace('-', "_"))
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Builds with the `debug` or `release` profile, and keeps the binaries for `program`.
    pub fn build_binaries(&self, profile: &str) {
        fs::create_dir_all(target_dir()).unwrap();
        let _lock = lock(&target_dir().join("groundplan.lock"));
        self.touch_sources();
        let mut build =
            self.command("cargo build --bins --quiet --message-format=json-render-diagnostics");
        // Only the intermediate files are shared: the next build of any project would replace a
        // binary in the shared folder before we could copy it.
        build.env("CARGO_BUILD_BUILD_DIR", target_dir());
        build.env("CARGO_TARGET_DIR", self.beside("target"));
        let built = succeed(build.args((profile == "release").then_some("--release")));
        let kept = self.beside(BINARIES);
        fs::create_dir_all(&kept).unwrap();
        for line in built.stdout.lines() {
            let message: Value = serde_json::from_str(line).unwrap();
            if let Some(binary) = message["executable"].as_str().map(Path::new) {
                let copy = kept.join(binary.file_name().unwrap());
                remove_if_there(&copy);
                fs::copy(binary, copy).unwrap();
            }
        }
    }

    /// Cargo tells packages in one target folder apart by name, not by path, so it could take the
    /// build of another project of this name for ours.
    pub fn touch_sources(&self) {
        for (path, bytes) in files_under(&self.dir) {
            if path.extension().is_some_and(|extension| extension == "rs") {
                fs::write(self.dir.join(path), bytes).unwrap();
            }
        }
    }

    /// A script of package.json, with its paths made absolute so that it starts in any subfolder.
    fn script(&self, name: &str) -> Command {
        let manifest: Value = serde_json::from_str(&self.read("package.json")).unwrap();
        let line = manifest["scripts"][name].as_str();
        let mut words =
            line.expect("no such script").trim_start_matches("exec ").split_whitespace();
        let find = |folder: &str, word: &str| {
            let path = self.dir.join(folder).join(word);
            if path.is_file() { path } else { word.into() }
        };
        let mut command = isolated(find("node_modules/.bin", words.next().unwrap()));
        command.args(words.map(|word| find("", word)));
        command
    }

    /// Makes the folder hold `files` in place of the last ones, and leaves the rest alone.
    fn replace_files(&self, files: &BTreeMap<PathBuf, Vec<u8>>) {
        let list = self.beside("files");
        let last = fs::read_to_string(&list).unwrap_or_default();
        for gone in last.lines().filter(|path| !files.contains_key(Path::new(path))) {
            remove_if_there(&self.dir.join(gone));
        }
        for (path, bytes) in files {
            let path = self.dir.join(path);
            if fs::read(&path).ok().as_ref() != Some(bytes) {
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, bytes).unwrap();
            }
        }
        let paths = files.keys().map(|path| format!("{}\n", path.display()));
        fs::write(list, paths.collect::<String>()).unwrap();
    }

    /// Runs `step` unless it has already succeeded for this `input`.
    fn unless_done(&self, step_name: &str, input: &impl Hash, step: impl FnOnce()) {
        let (stamp, wanted) = (self.beside(step_name), digest(input));
        if fs::read_to_string(&stamp).ok().as_ref() != Some(&wanted) {
            remove_if_there(&stamp);
            step();
            fs::write(stamp, wanted).unwrap();
        }
    }

    fn beside(&self, name: &str) -> PathBuf {
        self.dir.with_file_name(name)
    }
}

/// Runs `groundplan new NAME ARGS` in `parent` and returns the project's folder.
pub fn generate(parent: &Path, name: &str, args: &[&str]) -> PathBuf {
    let templates = Path::new(env!("CARGO_MANIFEST_DIR")).join("templates");
    succeed(
        toolchain(env!("CARGO_BIN_EXE_groundplan"))
            .args(["new", name])
            .args(args)
            .args(["--yes", "--no-git", "--from"])
            .arg(templates)
            .current_dir(parent),
    );
    parent.join(name)
}

/// Where projects are kept: `GROUNDPLAN_WORK_DIR`, or a temporary folder of this checkout's own.
pub fn work_dir() -> PathBuf {
    let checkout = digest(&env!("CARGO_MANIFEST_DIR"));
    let default = || env::temp_dir().join(format!("groundplan-tests-{checkout}"));
    let dir = env::var_os("GROUNDPLAN_WORK_DIR").map_or_else(default, PathBuf::from);
    fs::create_dir_all(&dir).unwrap();
    // Code in there gets run, and this fails on a folder that another user made.
    fs::set_permissions(&dir, Permissions::from_mode(0o700)).unwrap();
    dir.canonicalize().unwrap()
}

/// The cargo target folder that all generated projects share.
pub fn target_dir() -> PathBuf {
    let default = || Path::new(env!("CARGO_TARGET_TMPDIR")).join("generated");
    let dir = env::var_os("GROUNDPLAN_TARGET_DIR").map_or_else(default, PathBuf::from);
    std::path::absolute(dir).unwrap()
}

/// Waits for an exclusive lock, which is held until the file is dropped.
pub fn lock(path: &Path) -> File {
    let file = File::create(path).unwrap();
    file.lock().unwrap();
    file
}

fn files_under(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = WalkDir::new(root).into_iter().map(Result::unwrap);
    entries
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| {
            let path = entry.path().strip_prefix(root).unwrap().to_owned();
            (path, fs::read(entry.path()).unwrap())
        })
        .collect()
}

fn remove_if_there(path: &Path) {
    if path.exists() {
        fs::remove_file(path).unwrap();
    }
}

fn digest(value: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
