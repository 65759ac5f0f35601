//! What a blueprint may do only with the user's trust: run commands, or have git run them.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::formats::tree::{Tree, TreePath};
use crate::steps::catalogue::Entry;
use crate::support::error::{Error, IoContext, Result};
use crate::support::{git, secret};
use crate::template::{self, Context, condition};

/// A command with its arguments settled.
#[derive(Debug, Clone, Default)]
pub struct Invocation {
    pub blueprint: String,
    /// As they may be shown, with no secret in them.
    pub words: Vec<String>,
    pub(crate) real_words: Vec<String>,
    pub optional: bool,
    /// For a migration, what the record calls it.
    pub migration: Option<String>,
    pub stage: Stage,
    /// Where it runs, from the project's folder.
    pub folder: Option<String>,
    pub environment: Vec<(String, String)>,
    /// The text of the file that its last word names, which is written out for the run.
    pub script: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Stage {
    BeforeFiles,
    #[default]
    AfterFiles,
}

/// What runs the Python of a template's hooks.
pub const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// The `postApply` commands of a blueprint whose conditions hold.
pub fn hooks_of(entry: &Entry, context: &Context) -> Result<Vec<Invocation>> {
    if let Some(reader) = &entry.reader {
        return reader.hooks(context);
    }
    let mut hooks = Vec::new();
    for (index, hook) in entry.post_apply.iter().enumerate() {
        let at = |error: Error| error.at(entry.document.place(&format!("postApply.{index}")));
        if hook
            .when
            .as_ref()
            .map_or(Ok(true), |when| condition::holds(when, context))
            .map_err(at)?
        {
            let invocation = Invocation::new(entry, &hook.run, context).map_err(at)?;
            hooks.push(Invocation { optional: hook.optional, ..invocation });
        }
    }
    Ok(hooks)
}

/// Splits a command line by POSIX quoting, keeping each template tag whole.
///
/// Words are rendered only afterwards, so no answer can add, split or join arguments.
pub fn split(line: &str) -> Result<Vec<String>> {
    const MASK: &str = "\0";
    let (tags, mut masked) = (template::tags(line), line.replace(MASK, " "));
    tags.iter()
        .rev()
        .for_each(|(start, tag)| masked.replace_range(*start..start + tag.len(), MASK));
    let words = shlex::split(&masked).filter(|words| !words.is_empty());
    let words =
        words.ok_or_else(|| Error::new(format!("`{line}` is empty or has an open quote")))?;
    let mut tags = tags.iter().map(|(_, tag)| *tag);
    let unmask = |word: String| {
        let unmasked = |part: &str| {
            part.replace(MASK, if part.ends_with(MASK) { tags.next().unwrap_or("") } else { "" })
        };
        word.split_inclusive(MASK).map(unmasked).collect()
    };
    Ok(words.into_iter().map(unmask).collect())
}

impl Invocation {
    pub fn new(entry: &Entry, line: &str, context: &Context) -> Result<Self> {
        let templates = split(line)?;
        let render = |context: &Context| -> Result<Vec<String>> {
            templates
                .iter()
                .map(|word| entry.engine().field(word, context).map(Into::into))
                .collect()
        };
        let (words, real_words) = (render(context)?, secret::revealed(context, render)?);
        Ok(Self::of(&entry.id, words, real_words))
    }

    pub fn of(blueprint: &str, words: Vec<String>, real_words: Vec<String>) -> Self {
        Self { blueprint: blueprint.to_owned(), words, real_words, ..Self::default() }
    }

    /// The words that have the system's shell run a line.
    pub fn in_shell(line: String) -> Vec<String> {
        let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
        vec![shell.into(), flag.into(), line]
    }

    /// What it prints goes to standard error, since it is not groundplan's result.
    pub fn run(&self, folder: &Path) -> Result<()> {
        self.run_printing_to(folder, std::io::stderr().into(), Stdio::inherit())
    }

    /// Adds what it prints to `log`.
    pub fn run_logged(&self, folder: &Path, log: &mut String) -> Result<()> {
        let file = tempfile::NamedTempFile::new().doing("write to", &std::env::temp_dir())?;
        let stream = || file.as_file().try_clone().map(Stdio::from).doing("open", file.path());
        let result = self.run_printing_to(folder, stream()?, stream()?);
        let printed = std::fs::read(&file).unwrap_or_default();
        log.extend(String::from_utf8_lossy(&printed).lines().flat_map(|line| [line, "\n"]));
        result
    }

    fn run_printing_to(&self, folder: &Path, stdout: Stdio, stderr: Stdio) -> Result<()> {
        let mut words: Vec<OsString> = self.real_words.iter().map(Into::into).collect();
        let scratch = self
            .script
            .as_ref()
            .map(|_| tempfile::tempdir())
            .transpose()
            .doing("write to", &std::env::temp_dir())?;
        if let (Some(text), Some(scratch), Some(last)) = (&self.script, &scratch, words.last_mut())
        {
            let script = scratch.path().join(Path::new(last).file_name().unwrap_or_default());
            std::fs::write(&script, text).doing("write", &script)?;
            make_executable(&script)?;
            *last = script.into();
        }
        let (program, arguments) =
            words.split_first().ok_or_else(|| Error::new("a command is empty"))?;
        let status = Command::new(program)
            .args(arguments)
            .current_dir(self.folder.as_ref().map_or(folder.to_owned(), |inner| folder.join(inner)))
            .envs(self.environment.iter().cloned())
            .stdin(Stdio::null())
            .stdout(stdout)
            .stderr(stderr)
            .status()
            .map_err(|cause| Error::new(format!("`{self}` did not start: {cause}")))?;
        if status.success() {
            Ok(())
        } else {
            Err(Error::new(format!("`{self}` failed: {status}")))
        }
    }
}

pub fn make_executable(path: &Path) -> Result<()> {
    #[cfg(unix)]
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .doing("write", path)?;
    Ok(())
}

/// Control characters are spelt out, so that what the user approves is what runs.
impl fmt::Display for Invocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |word: &String| match shlex::try_quote(word) {
            Ok(quoted) if !word.contains(char::is_control) => quoted.into_owned(),
            _ => format!("{word:?}"),
        };
        formatter.write_str(&self.words.iter().map(shown).collect::<Vec<_>>().join(" "))
    }
}

/// Those of `paths` that git would run or read as configuration once they are in `root`.
pub fn read_by_git<'a>(root: &Path, paths: &'a [TreePath], tree: &Tree) -> Vec<&'a TreePath> {
    let configured = if paths.is_empty() { Vec::new() } else { configured_paths(root) };
    // A folder with HEAD and config is a repository to git, whatever it is called.
    let is_bare_config = |path: &TreePath| {
        let folder = path.as_str().strip_suffix(path.file_name()).unwrap_or_default();
        let has = |name: &str| tree.contains_key(format!("{folder}{name}").as_str());
        ["config", "commondir"].iter().any(|name| path.file_name().eq_ignore_ascii_case(name))
            && (has("HEAD") || has("head"))
    };
    let is_configured =
        |path: &TreePath| configured.iter().any(|at| path.below(root).starts_with(at));
    paths.iter().filter(|path| is_bare_config(path) || is_configured(path)).collect()
}

/// The hooks folder and the included configuration files of the repository around `root`.
fn configured_paths(root: &Path) -> Vec<PathBuf> {
    let Some(top) = git::top_of(root) else {
        return Vec::new();
    };
    let keys = r"^(core\.hookspath|include\.path|includeif\..*\.path)$";
    let mut command = git::command();
    command.current_dir(top).args(["config", "--type=path", "--null", "--get-regexp", keys]);
    let settings = git::output(&mut command).unwrap_or_default();
    let paths = git::settings(&settings).map(|(key, path)| match key {
        // Husky points git at `.husky/_`, whose scripts run the files one folder up.
        "core.hookspath" => top.join(path.trim_end_matches("/_")),
        _ => top.join(".git").join(path),
    });
    paths
        .chain([top.join(".git/hooks")])
        .map(|path| crate::support::disk::resolved(&path))
        .collect()
}
