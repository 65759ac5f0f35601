//! The last render of a project, and how a new one differs from it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use rayon::prelude::*;

use super::Rendered;
use crate::formats::record::{Places, RENDER_FILE};
use crate::formats::tree::archive::{self, Archive, Claim, Claims, Stored};
use crate::formats::tree::{Content, File, Tree, TreePath};
use crate::merge::lines;
use crate::steps::plan::{Conflict, Plan};
use crate::steps::render::{Origins, Render};
use crate::support::disk::{self, Found};
use crate::support::error::{IoContext, Place, Result};

#[derive(Default)]
pub struct Last {
    archive: Archive,
    /// Of the archive as it is on disk.
    hash: Option<u128>,
}

/// The paths that are new, changed, dropped or in doubt, each with what the last render had.
pub type Changed = BTreeMap<TreePath, Option<Stored>>;

#[derive(Default)]
pub struct Difference {
    pub changed: Changed,
    /// Whether any file is rendered differently.
    pub is_new_render: bool,
    pub claims: Claims,
    pub kept: Tree,
    /// Stands for the archive, which is too large to keep.
    pub stored: Option<File>,
}

impl Last {
    pub fn read(root: &Path) -> Result<Self> {
        let path = TreePath::in_record(RENDER_FILE);
        let text = fs::read_to_string(path.below(root))
            .doing("read", Path::new(path.as_str()))
            .map_err(|error| error.help("restore it from version control"))?;
        let hash = Some(xxhash_rust::xxh3::xxh3_128(text.as_bytes()));
        Ok(Self { archive: Archive::open(path.as_str(), text)?, hash })
    }

    pub fn archive(&self) -> &Archive {
        &self.archive
    }

    /// The last render as if it were a new one, and the owner's claims on it.
    pub fn unpack(&self) -> Result<(Rendered, Claims)> {
        let (mut files, mut origins, mut claims) =
            (Render::default(), Origins::new(), Claims::new());
        for path in self.archive.paths() {
            if let Some(Stored { file, claim, origin }) = self.archive.stored(path)? {
                files.tree.insert(path.clone(), file);
                origins.extend(origin.map(|origin| (path.clone(), origin)));
                claims.insert(path.clone(), claim);
            }
        }
        Ok((Rendered::new(files, origins), claims))
    }

    /// A plan that records these files as rendered, in place of or beside those that were.
    pub fn plan_with(&self, files: Tree) -> Result<Plan> {
        if files.is_empty() {
            return Ok(Plan::default());
        }
        let (mut last, claims) = self.unpack()?;
        last.files.tree.extend(files);
        let text =
            archive::write_record(&last.files.tree, &claims, &last.origins, &self.archive.kept()?);
        let change = super::bookkeeping(RENDER_FILE, self.stored(), text);
        Ok(Plan { changes: vec![change], ..Plan::default() })
    }

    fn stored(&self) -> Option<File> {
        self.hash.map(|hash| File { content: Content::Hash(hash), executable: false })
    }

    /// Whether a render is this one, but for line ends and run bits, which vary by platform.
    pub fn is(&self, tree: &Tree) -> bool {
        let is_recorded = |(path, new): (&TreePath, &File)| matches!(self.archive.get(path), Ok(Some((last, _))) if last.content.same_as(&new.content));
        self.archive.paths().len() == tree.len() && tree.par_iter().all(is_recorded)
    }

    pub(super) fn compare(
        self,
        root: &Path,
        render: &Rendered,
        is_in_doubt: impl Fn(&TreePath) -> bool + Sync,
    ) -> Result<Difference> {
        let tree = &render.files.tree;
        let dropped = self.archive.paths().filter(|path| !tree.contains_key(*path));
        let paths: Vec<&TreePath> = dropped.chain(tree.keys()).collect();
        let compare = |&path: &&TreePath| {
            let last = self.archive.stored(path)?;
            let is_same =
                last.as_ref().zip(tree.get(path)).is_some_and(|(a, b)| a.file.is_render(b));
            let claim =
                last.as_ref().map(|last| &last.claim).filter(|claim| **claim != Claim::default());
            let origin = last.as_ref().and_then(|last| last.origin.as_ref());
            let needs_a_look = !is_same
                || claim.is_some_and(|claim| claim.unapplied.is_some())
                || origin.is_some_and(|origin| render.origins.get(path) != Some(origin))
                || is_in_doubt(path);
            let claim = claim.map(|claim| (path.clone(), claim.clone()));
            Ok((is_same, claim, needs_a_look.then(|| (path.clone(), last))))
        };
        let compared: Vec<_> = paths.par_iter().map(compare).collect::<Result<_>>()?;
        let (kept, stored) = (self.archive.kept()?, self.stored());
        let mut difference = Difference { kept, stored, ..Difference::default() };
        for (is_same, claim, changed) in compared {
            difference.is_new_render |= !is_same;
            difference.claims.extend(claim);
            difference.changed.extend(changed);
        }
        // A kept file that is generated again goes on from where it was.
        for (path, file) in &difference.kept {
            if let Some(last @ None) = difference.changed.get_mut(path)
                && matches!(disk::read(root, path)?, Found::File(_))
            {
                *last = Some(Stored { file: file.clone(), claim: Claim::default(), origin: None });
            }
        }
        Ok(difference)
    }

    /// The files that still have conflict markers of an earlier command.
    pub fn unresolved(&self, root: &Path, places: &Places) -> Vec<Conflict> {
        let unresolved = |path: &&TreePath| {
            let place = places.place(path);
            let Ok(Found::File(file)) = disk::read(root, &place) else { return None };
            let line = lines::first_marker(file.text()?)?;
            let (rendered, _) = self.archive.get(path).ok()??;
            lines::first_marker(rendered.text()?).is_none().then(|| Conflict {
                why: "it still has conflict markers; keep the lines you want, delete the markers, \
                    and run this again"
                    .into(),
                place: file.text().map(|text| Place::at(&place, text, line, 1)),
                path: place,
            })
        };
        let paths: Vec<&TreePath> = self.archive.paths().collect();
        paths.par_iter().filter_map(unresolved).collect()
    }
}
