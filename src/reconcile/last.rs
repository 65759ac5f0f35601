//! The last render of a project, and how a new one differs from it.

use std::fs;
use std::path::Path;

use rayon::prelude::*;

use crate::disk::{self, Found};
use crate::error::{Error, ErrorKind, IoContext, Place, Result};
use crate::lines;
use crate::plan::Plan;
use crate::record::RENDER_FILE;
use crate::tree::archive::{self, Archive, Claim, Claims};
use crate::tree::{Content, File, Tree, TreePath};

#[derive(Default)]
pub struct Last {
    archive: Archive,
    /// Of the archive as it is on disk.
    hash: Option<u128>,
}

#[derive(Default)]
pub struct Difference {
    /// The paths that are new, changed or dropped, each with its last render.
    pub paths: Vec<(TreePath, Option<File>)>,
    pub claims: Claims,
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

    /// A plan that records these files as rendered, in place of or beside those that were.
    pub fn plan_with(&self, mut files: Tree) -> Result<Plan> {
        if files.is_empty() {
            return Ok(Plan::default());
        }
        let mut claims = Claims::new();
        for path in self.archive.paths() {
            if let Some((file, claim)) = self.archive.get(path)? {
                files.entry(path.clone()).or_insert(file);
                claims.insert(path.clone(), claim);
            }
        }
        let change =
            super::bookkeeping(RENDER_FILE, self.stored(), archive::write(&files, &claims));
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

    pub fn compare(self, tree: &Tree) -> Result<Difference> {
        let dropped = self.archive.paths().filter(|path| !tree.contains_key(*path));
        let paths: Vec<&TreePath> = dropped.chain(tree.keys()).collect();
        let compare = |&path: &&TreePath| {
            let (last, claim) = self.archive.get(path)?.unzip();
            let is_same = last.as_ref().zip(tree.get(path)).is_some_and(|(a, b)| a.is_render(b));
            let claim = claim.filter(|claim| *claim != Claim::default());
            Ok(((!is_same).then(|| (path.clone(), last)), claim.map(|claim| (path.clone(), claim))))
        };
        let (paths, claims): (Vec<_>, Vec<_>) =
            paths.par_iter().map(compare).collect::<Result<_>>()?;
        Ok(Difference {
            paths: paths.into_iter().flatten().collect(),
            claims: claims.into_iter().flatten().collect(),
            stored: self.stored(),
        })
    }

    /// Stops while conflict markers of an earlier command remain.
    pub fn check_resolved(&self, root: &Path) -> Result<()> {
        let unresolved = |path: &&TreePath| {
            let Ok(Found::File(file)) = disk::read(root, path) else { return None };
            let line = lines::first_marker(file.text()?)?;
            let (rendered, _) = self.archive.get(path).ok()??;
            lines::first_marker(rendered.text()?).is_none().then(|| {
                Error::new(format!("`{path}` still has conflict markers"))
                    .at(file.text().map(|text| Place::at(path, text, line, 1)))
                    .help("keep the lines you want, delete the markers, and run this again")
            })
        };
        let paths: Vec<&TreePath> = self.archive.paths().collect();
        let errors: Vec<Error> = paths.par_iter().filter_map(unresolved).collect();
        Error::all(errors).map_err(|error| error.kind(ErrorKind::Unfinished))
    }
}
