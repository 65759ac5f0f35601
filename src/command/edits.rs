//! What the owner has changed since the last render: `diff`, and the start of `blueprint pull`.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{Edit, locate};
use crate::formats::record::Record;
use crate::formats::tree::archive::{Owner, Unapplied};
use crate::formats::tree::{Content, File, TreePath};
use crate::steps::plan;
use crate::steps::reconcile::Last;
use crate::support::disk::{self, Found};
use crate::support::error::Result;
use crate::support::secret::{self, Masked};

/// A generated file that is no longer as it was rendered.
pub struct Edited {
    /// As it is rendered.
    pub path: TreePath,
    /// Where the owner keeps it.
    pub place: TreePath,
    pub rendered: File,
    /// `None` if it is gone.
    pub now: Option<File>,
    /// Whether `now` leaves out text that may be a secret.
    pub has_hidden_lines: bool,
    /// Whether the project had the file before any blueprint wrote to it.
    pub was_there_first: bool,
}

impl Edited {
    pub fn diff(&self) -> String {
        plan::diff(&self.place, Some(&self.rendered), self.now.as_ref())
    }
}

/// The project around the current folder, and its edited files.
pub fn edits_here() -> Result<(PathBuf, Vec<Edited>)> {
    let project = locate::open(&Edit::Update)?;
    let root = project.root();
    if !Record::exists_in(root) {
        return Err(locate::no_project(root));
    }
    Ok((root.to_owned(), edits(root, &Last::read(root)?)?))
}

/// Line ends are no edit, since a checkout may change them.
pub fn edits(root: &Path, last: &Last) -> Result<Vec<Edited>> {
    let (archive, places) = (last.archive(), Record::read(root)?.moved);
    let edited = |path: &&TreePath| {
        let Some((mut rendered, claim)) = archive.get(path)? else { return Ok(None) };
        if let Some(Unapplied::Behind(content)) = claim.unapplied {
            rendered.content = content;
        }
        let place = places.place(path);
        let mut now = match disk::read(root, &place)? {
            Found::File(file) => Some(file),
            _ => None,
        };
        let mut has_hidden_lines = false;
        if let (Some(last), Some(now)) =
            (rendered.text().filter(|text| secret::is_in(text)), &mut now)
            && let Some(text) = now.text()
        {
            let masked = Masked::new(last, text, &claim.spans, |_, _| true);
            let shown = masked.shown(&masked.text, &[last]);
            has_hidden_lines = shown != masked.text;
            now.content = Content::Text(shown.into());
        }
        let is_same = now.as_ref().is_some_and(|now| {
            now.content.same_as(&rendered.content)
                && (now.executable == rendered.executable || cfg!(windows))
        });
        let was_there_first = claim.owner != Owner::Groundplan;
        Ok((!is_same).then(|| Edited {
            path: (*path).clone(),
            place,
            rendered,
            now,
            has_hidden_lines,
            was_there_first,
        }))
    };
    let paths: Vec<&TreePath> = archive.paths().collect();
    paths.par_iter().map(edited).filter_map(Result::transpose).collect()
}
