//! Running the user's own git.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::error::{Error, Result};

/// A git that never waits for input and is not tied to the repository of a calling hook.
pub fn command() -> Command {
    let mut command = Command::new("git");
    for inherited in ["DIR", "WORK_TREE", "INDEX_FILE", "OBJECT_DIRECTORY", "COMMON_DIR"] {
        command.env_remove(format!("GIT_{inherited}"));
    }
    command.stdin(Stdio::null()).envs([
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GCM_INTERACTIVE", "never"),
        // ssh would otherwise ask on the terminal, whatever its standard input is.
        ("SSH_ASKPASS_REQUIRE", "force"),
        ("SSH_ASKPASS", "false"),
    ]);
    command
}

/// What the command printed, or git's own reason for failing.
pub fn output(command: &mut Command) -> Result<String> {
    let output =
        command.output().map_err(|cause| Error::new(format!("cannot run git: {cause}")))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(Error::new(text(&output.stderr)))
    }
}

pub fn is_in_repository(folder: &Path) -> bool {
    top_of(folder).is_some()
}

/// The top of the work tree that an absolute path is in.
pub fn top_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

pub fn commit_named(top: &Path, name: &str) -> Option<String> {
    let mut command = command();
    command.current_dir(top).args(["rev-parse", "--verify", "--end-of-options"]);
    // git answers a leading `^` with one of its own, which makes no commit.
    output(command.arg(format!("{name}^{{commit}}"))).ok().filter(|commit| !commit.starts_with('^'))
}

pub struct Submodule {
    pub path: String,
    pub url: String,
    /// False for `update = none`, which git leaves out too.
    pub is_wanted: bool,
}

/// What the `.gitmodules` in a folder declares.
pub fn submodules(top: &Path) -> Vec<Submodule> {
    let file = top.join(".gitmodules");
    if !file.symlink_metadata().is_ok_and(|found| found.is_file()) {
        return Vec::new();
    }
    let listing = output(command().args(["config", "--null", "--list", "--file"]).arg(file));
    let listing = listing.unwrap_or_default();
    let settings: BTreeMap<&str, &str> = settings(&listing).collect();
    let submodule = |(key, path): (&&str, &&str)| {
        let name = key.strip_suffix(".path")?;
        let setting = |field: &str| settings.get(&*format!("{name}.{field}")).copied();
        let (path, url) = (path.trim_end_matches('/').to_owned(), setting("url")?.to_owned());
        Some(Submodule { path, url, is_wanted: setting("update") != Some("none") })
    };
    settings.iter().filter_map(submodule).collect()
}

/// The keys and values that `git config --null` printed.
pub fn settings(listing: &str) -> impl Iterator<Item = (&str, &str)> {
    listing.split('\0').filter_map(|setting| setting.split_once('\n'))
}

pub fn init(folder: &Path) -> Result<()> {
    output(command().args(["init", "--quiet"]).current_dir(folder)).map(drop)
}
