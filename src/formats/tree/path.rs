//! Paths that cannot leave the project.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::support::error::{Error, Result};

pub const RECORD_FOLDER: &str = ".groundplan";

/// A relative path with `/` between its parts that stays in the project and out of `.git`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct TreePath(String);

impl TreePath {
    pub fn new(path: &str) -> Result<Self> {
        let refuse = |why: &str| Err(Error::new(format!("the path {path:?} {why}")));
        let parts = path.split('/').filter(|part| !matches!(*part, "" | "."));
        let has_drive = parts.clone().next().is_some_and(|first| first.get(1..2) == Some(":"));
        if path.starts_with('/') || has_drive {
            return refuse("is absolute; a blueprint writes only inside the project");
        }
        if path.chars().any(|c| c == '\\' || c.is_control()) {
            return refuse("holds a backslash or a control character");
        }
        let mut clean = String::with_capacity(path.len());
        for part in parts {
            if part == ".." {
                return refuse("holds `..`; a blueprint writes only inside the project");
            }
            if names_folder(part, ".git") || part.eq_ignore_ascii_case("git~1") {
                return refuse("is inside `.git`, where nothing is ever written");
            }
            if !clean.is_empty() {
                clean.push('/');
            }
            clean.push_str(part);
        }
        if clean.is_empty() { refuse("names no file") } else { Ok(Self(clean)) }
    }

    /// A file of groundplan's own, below the record folder.
    pub fn in_record(name: &str) -> Self {
        Self(format!("{RECORD_FOLDER}/{name}"))
    }

    pub fn is_in_record(&self) -> bool {
        self.0.split('/').any(|part| names_folder(part, RECORD_FOLDER))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or(&self.0)
    }

    /// The folders above it, outermost first.
    pub fn folders(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.match_indices('/').map(|(end, _)| &self.0[..end])
    }

    /// Where it is once the file or folder `from` is at `to`, if it is or lies in that.
    pub fn rebased(&self, from: &str, to: &str) -> Option<Self> {
        let rest =
            self.0.strip_prefix(from).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
        Self::new(&format!("./{to}{rest}")).ok()
    }

    pub fn below(&self, root: &Path) -> PathBuf {
        root.join(&self.0)
    }

    /// Where a link at this path leads, if that is inside the tree.
    ///
    /// `..` may only lead the target: after a name that is itself a link it could go anywhere.
    pub fn follow(&self, target: &str) -> Option<Self> {
        let mut folders = self.folders().rev();
        let mut folder = folders.next();
        let mut parts = target.split('/').filter(|part| *part != ".").peekable();
        while parts.next_if_eq(&"..").is_some() {
            folder?;
            folder = folders.next();
        }
        let rest = Self::new(&parts.collect::<Vec<_>>().join("/")).ok()?;
        Some(folder.map_or_else(|| rest.clone(), |folder| Self(format!("{folder}/{rest}"))))
    }
}

/// macOS and Windows ignore case; Windows also ignores trailing dots and spaces and a stream name.
fn names_folder(part: &str, folder: &str) -> bool {
    let stem = part.split(':').next().unwrap_or(part);
    stem.trim_end_matches(['.', ' ']).eq_ignore_ascii_case(folder)
}

/// Refuses paths that cannot all exist side by side on every platform.
pub fn check_portable<'a>(paths: impl Iterator<Item = &'a TreePath>) -> Result<()> {
    let mut seen: HashMap<String, (&str, bool)> = HashMap::new();
    for path in paths {
        let folders = path.folders().rev().map(|folder| (folder, false));
        for (name, is_file) in [(path.as_str(), true)].into_iter().chain(folders) {
            let message = match seen.insert(name.to_lowercase(), (name, is_file)) {
                None => continue,
                Some(same) if same == (name, is_file) => break,
                Some((other, _)) if other == name => {
                    format!("`{name}` is both a file and a folder")
                }
                Some((other, _)) => {
                    format!("`{other}` and `{name}` are one name on macOS and Windows")
                }
            };
            return Err(Error::new(message).help("rename one of them in its blueprint"));
        }
    }
    Ok(())
}

impl TryFrom<String> for TreePath {
    type Error = Error;

    fn try_from(path: String) -> Result<Self> {
        Self::new(&path)
    }
}

impl Borrow<str> for TreePath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for TreePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
