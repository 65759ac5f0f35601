//! Running the user's own git.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::error::{Error, Result};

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
    folder.ancestors().any(|folder| folder.join(".git").exists())
}

pub fn init(folder: &Path) -> Result<()> {
    output(command().args(["init", "--quiet"]).current_dir(folder)).map(drop)
}
