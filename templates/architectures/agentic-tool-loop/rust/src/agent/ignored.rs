//! What git ignores, whether or not the workspace is in a repository.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::config::Env;

/// Git knows these inside brackets, and the matcher does not.
const CLASSES: [(&str, &str); 9] = [
    ("[:alnum:]", "0-9A-Za-z"),
    ("[:alpha:]", "A-Za-z"),
    ("[:blank:]", " \t"),
    ("[:digit:]", "0-9"),
    ("[:lower:]", "a-z"),
    ("[:punct:]", ":-@!-/[-`{-~"),
    ("[:space:]", " \t"),
    ("[:upper:]", "A-Z"),
    ("[:xdigit:]", "0-9A-Fa-f"),
];

/// The ignore files that hold in one folder, the nearest last.
#[derive(Clone, Default)]
pub struct Ignored(Vec<Arc<Gitignore>>);

impl Ignored {
    /// The user's own file, and those of the folders above `root` up to the top of its repository.
    pub fn above(root: &Path, env: &Env) -> Self {
        let top = root.ancestors().find(|folder| folder.join(".git").exists());
        let folder = |name, path| Some(Path::new(env.non_empty(name)?).join(path));
        let own = ask_git(root, &["config", "--path", "core.excludesFile"])
            .or_else(|| folder("XDG_CONFIG_HOME", "git/ignore"))
            .or_else(|| folder("HOME", ".config/git/ignore"));
        let mut rules = Self::default();
        own.inspect(|file| rules.add(top.unwrap_or(root), file));
        let folders = root.ancestors().skip(1);
        let folders: Vec<&Path> = folders
            .filter(|it| top.is_none_or(|top| it.starts_with(top)))
            .collect();
        folders
            .iter()
            .rfold(rules, |rules, folder| rules.inside(folder))
    }

    /// These rules, and those that `folder` adds.
    pub fn inside(&self, folder: &Path) -> Self {
        let (mut rules, git) = (self.clone(), folder.join(".git"));
        // In a linked work tree or a submodule, `.git` is a file that points elsewhere.
        let elsewhere = git
            .is_file()
            .then(|| ask_git(folder, &["rev-parse", "--git-path", "info/exclude"]));
        rules.add(
            folder,
            &elsewhere.flatten().unwrap_or(git.join("info/exclude")),
        );
        rules.add(folder, &folder.join(".gitignore"));
        rules
    }

    pub fn covers(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self
            .0
            .iter()
            .rev()
            .map(|file| file.matched(path, is_folder));
        verdicts
            .find(|it| !it.is_none())
            .is_some_and(|it| it.is_ignore())
    }

    fn add(&mut self, folder: &Path, file: &Path) {
        if let Some(Ok(bytes)) = file.is_file().then(|| std::fs::read(file)) {
            let lines = String::from_utf8_lossy(&bytes);
            self.0.push(Arc::new(matcher(folder, &lines, false)));
        }
    }
}

/// Matches the `lines` of an ignore file in `folder`, as git reads them.
pub fn matcher(folder: &Path, lines: &str, in_any_case: bool) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    let _ = builder.case_insensitive(in_any_case);
    for line in lines.trim_start_matches('\u{feff}').lines() {
        // To git a brace is an ordinary character.
        let line = line
            .replace("\\{", "{")
            .replace("\\}", "}")
            .replace('{', "\\{")
            .replace('}', "\\}");
        let line = CLASSES
            .iter()
            .fold(line, |line, (class, range)| line.replace(class, range));
        // Git too passes over a line that it cannot read.
        let _ = builder.add_line(None, &line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// A path that git prints, if git is installed and has one.
fn ask_git(folder: &Path, arguments: &[&str]) -> Option<PathBuf> {
    let mut git = Command::new("git");
    let output = git
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .ok()?;
    let path = String::from_utf8_lossy(&output.stdout);
    output
        .status
        .success()
        .then(|| folder.join(path.trim_end()))
}
