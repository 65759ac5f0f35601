//! A scratch folder with a home of its own, and the real binary run inside it.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const BINARY: &str = env!("CARGO_BIN_EXE_groundplan");
pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

pub type Files = BTreeMap<String, Vec<u8>>;

pub struct Sandbox {
    scratch: tempfile::TempDir,
}

pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// Starts with one blueprint in `bp/`: the base `plain`, which writes a README.
    pub fn new() -> Self {
        let sandbox = Self::empty();
        sandbox.write("bp/plain/blueprint.yaml", "id: plain\nkind: base\n");
        sandbox.write("bp/plain/files/README.md", "# {{ solutionName }}\n");
        sandbox
    }

    pub fn empty() -> Self {
        let sandbox = Self { scratch: tempfile::tempdir().unwrap() };
        fs::create_dir(sandbox.path("")).unwrap();
        sandbox
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.scratch.path().canonicalize().unwrap().join("work").join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|cause| panic!("{path}: {cause}"))
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "{path} has no {from:?}:\n{text}");
        self.write(path, text.replacen(from, to, 1));
    }

    pub fn delete(&self, path: &str) {
        let path = self.path(path);
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(path)).unwrap();
    }

    pub fn mode(&self, path: &str) -> u32 {
        self.path(path).metadata().unwrap().permissions().mode() & 0o777
    }

    pub fn set_mode(&self, path: &str, mode: u32) {
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(mode)).unwrap();
    }

    /// Writes the feature `bp/ID`, with further YAML and with files below `files/`.
    pub fn feature(&self, id: &str, yaml: &str, files: &[(&str, &str)]) {
        self.write(&format!("bp/{id}/blueprint.yaml"), format!("id: {id}\nkind: feature\n{yaml}"));
        files.iter().for_each(|(path, text)| self.write(&format!("bp/{id}/files/{path}"), text));
    }

    /// Everything below a folder but `.git`. Folders count, so that a stray empty one shows.
    pub fn files(&self, folder: &str) -> Files {
        let root = self.path(folder);
        let walk = walkdir::WalkDir::new(&root).min_depth(1).into_iter();
        let entries = walk.filter_entry(|entry| entry.file_name() != ".git").map(Result::unwrap);
        let read = |entry: walkdir::DirEntry| {
            let name = entry.path().strip_prefix(&root).unwrap().to_string_lossy().into_owned();
            let is_file = entry.file_type().is_file();
            (name, if is_file { fs::read(entry.path()).unwrap() } else { Vec::new() })
        };
        entries.map(read).collect()
    }

    pub fn copy(&self, from: impl AsRef<Path>, to: &str) {
        assert!(
            Command::new("cp")
                .arg("-R")
                .arg(from.as_ref())
                .arg(self.path(to))
                .status()
                .unwrap()
                .success()
        );
    }

    /// A program in the sandbox, with none of the caller's settings but `PATH`.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).stdin(Stdio::null()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.scratch.path().join("home")).env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "test");
            command.env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
        }
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Run {
        self.run(line).exits(0)
    }

    /// `new app` on the base `plain`, with further arguments.
    #[track_caller]
    pub fn new_app(&self, arguments: &str) -> Run {
        self.ok(&new_app(arguments))
    }

    /// Expects exit 2, each of `words` on standard error, and not one byte changed.
    #[track_caller]
    pub fn refuses(&self, line: &str, words: &[&str]) -> Run {
        let before = self.files("");
        let run = self.run(line).exits(2).says(words);
        assert!(self.files("") == before, "`{line}` wrote something:\n{run}");
        assert_eq!(run.stdout, "");
        run
    }

    #[track_caller]
    pub fn git(&self, folder: &str, line: &str) -> String {
        let mut git = self.program("git");
        git.args(["-c", "init.defaultBranch=main", "-C", folder]).args(shlex::split(line).unwrap());
        Run::of(&mut git).exits(0).stdout
    }

    pub fn commit(&self, folder: &str) {
        self.git(folder, "init");
        self.git(folder, "add --all");
        self.git(folder, "commit --message change");
    }
}

pub fn new_app(arguments: &str) -> String {
    format!("new app --from bp --base plain --no-git {arguments}")
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    #[track_caller]
    pub fn says(self, words: &[&str]) -> Self {
        words.iter().for_each(|word| assert!(self.stderr.contains(word), "no {word:?} in\n{self}"));
        self
    }

    #[track_caller]
    pub fn prints(self, words: &[&str]) -> Self {
        words.iter().for_each(|word| assert!(self.stdout.contains(word), "no {word:?} in\n{self}"));
        self
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl fmt::Display for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { code, stdout, stderr } = self;
        write!(formatter, "exit {}\n--- stdout\n{stdout}--- stderr\n{stderr}", code.unwrap_or(-1))
    }
}
