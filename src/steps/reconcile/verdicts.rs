//! Reads the disk for each file that may change, and has it judged.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;

use rayon::prelude::*;
use walkdir::WalkDir;

use super::file::{Case, Verdict};
use super::last::Changed;
use super::pairing::Pairs;
use super::{Lineage, Rendered, Rules, masking};
use crate::formats::record::Places;
use crate::formats::tree::archive::Stored;
use crate::formats::tree::{RECORD_FOLDER, TreePath};
use crate::support::disk::{self, Found};
use crate::support::error::{Error, Result};
use crate::support::layout;

/// One file on its way from the last render to the new one.
pub struct Passage<'a> {
    /// Its path in the new render or, if it is dropped, in the last.
    pub path: &'a TreePath,
    pub last: Option<&'a Stored>,
    pub is_dropped: bool,
    /// Its places on disk, before and after.
    pub from: TreePath,
    pub to: TreePath,
}

pub struct Survey<'a> {
    pub root: &'a Path,
    pub changed: &'a Changed,
    pub render: &'a Rendered,
    pub lineage: &'a Lineage<'a>,
    pub rules: Rules,
    pub old_places: &'a Places,
    pub new_places: &'a Places,
}

/// The places whose files are deleted or move away, by their names in lower case.
#[derive(Default)]
struct Vacated(HashMap<String, String>);

impl<'a> Survey<'a> {
    /// Takes out of `pairs` those that a file of the owner's is in the way of.
    pub fn verdicts(&self, pairs: &mut Pairs) -> Result<Vec<(Passage<'a>, Verdict)>> {
        loop {
            let (dropped, rendered) = self.passages(pairs);
            let places = dropped.iter().chain(&rendered).flat_map(|file| [&file.from, &file.to]);
            disk::check_confined(
                self.root,
                disk::folders_of(places).into_iter().chain([RECORD_FOLDER]),
            )?;

            let judge = |file: Passage<'a>, vacated: &Vacated| self.judge(file, pairs, vacated);
            let nothing = Vacated::default();
            let mut results: Vec<_> =
                dropped.into_par_iter().map(|file| judge(file, &nothing)).collect();
            let deleted = results.iter().flatten().filter(|(_, verdict)| verdict.deletes());
            let moving = rendered.iter().filter(|file| file.from != file.to);
            let vacated = Vacated::of(deleted.map(|(file, _)| file).chain(moving));
            let is_blocked = |file: &&Passage| {
                file.from != file.to
                    && !matches!(vacated.read(self.root, &file.to), Ok(Found::Nothing))
                    && matches!(disk::read(self.root, &file.from), Ok(Found::File(_)))
            };
            let blocked: Vec<&Passage> = rendered.par_iter().filter(is_blocked).collect();
            if blocked.is_empty() {
                results.par_extend(rendered.into_par_iter().map(|file| judge(file, &vacated)));
                return Error::gather(results);
            }
            let targets: HashSet<&TreePath> = blocked.iter().map(|file| file.path).collect();
            let count = pairs.files.len();
            for (old, new) in pairs.files.extract_if(.., |_, new| targets.contains(new)) {
                pairs.heirs.insert(old, vec![new]);
            }
            if pairs.files.len() == count {
                let in_the_way = |Passage { from, to, .. }: &Passage| {
                    Error::new(format!("`{from}` cannot move, since `{to}` is taken"))
                };
                let errors = Error::all(blocked.into_iter().map(in_the_way));
                return errors.map(|()| Vec::new()).map_err(|e| e.help("move that away first"));
            }
        }
    }

    /// The files that are dropped, and those that are rendered.
    fn passages(&self, pairs: &Pairs) -> (Vec<Passage<'a>>, Vec<Passage<'a>>) {
        let predecessors: BTreeMap<&TreePath, &TreePath> =
            pairs.files.iter().map(|(old, new)| (new, old)).collect();
        let (mut dropped, mut rendered) = (Vec::new(), Vec::new());
        for (path, last) in self.changed {
            let last = last.as_ref().filter(|_| !pairs.files.contains_key(path));
            let (predecessor, is_rendered) =
                (predecessors.get(path), self.render.files.tree.contains_key(path));
            if last.is_some() && (predecessor.is_some() || !is_rendered) {
                let from = self.old_places.place(path);
                dropped.push(Passage { path, last, is_dropped: true, to: from.clone(), from });
            }
            if is_rendered {
                let to = self.new_places.place(path);
                let (last, from) = match (predecessor, last) {
                    (Some(old), _) => (self.changed[*old].as_ref(), self.old_places.place(old)),
                    (None, Some(_)) => (last, self.old_places.place(path)),
                    (None, None) => (None, to.clone()),
                };
                rendered.push(Passage { path, last, is_dropped: false, from, to });
            }
        }
        (dropped, rendered)
    }

    fn judge(
        &self,
        mut file: Passage<'a>,
        pairs: &Pairs,
        vacated: &Vacated,
    ) -> Result<(Passage<'a>, Verdict)> {
        let Self { root, render, rules, .. } = *self;
        let mut found = match file.from != file.to {
            true => disk::read(root, &file.from)?,
            false => Found::Nothing,
        };
        if !matches!(found, Found::File(_)) {
            // If it was to move, the owner may have moved it already.
            file.from.clone_from(&file.to);
            found = vacated.read(root, &file.to)?;
        }
        let workspace = &layout::workspace_of(&file.to.below(root))?;
        let heirs = pairs.heirs.get(file.path).into_iter().flatten();
        let branches = self.lineage.branches.iter().map(|tree| tree.get(file.path)?.text());
        let case = Case {
            path: &file.to,
            last: file.last.map(|last| &last.file),
            new: render.files.tree.get(file.path).filter(|_| !file.is_dropped),
            policy: render.files.policy(file.path),
            once: render.once.contains(file.path),
            rules,
            workspace,
            heirs: &heirs.map(|heir| self.new_places.place(heir)).collect::<Vec<_>>(),
            branches: &branches.collect::<Option<Vec<_>>>().unwrap_or_default(),
        };
        let claim = file.last.map(|last| last.claim.clone()).unwrap_or_default();
        let verdict = masking::judge(&case, found, claim, &render.secrets)?;
        Ok((file, verdict))
    }
}

impl Vacated {
    fn of<'p>(files: impl Iterator<Item = &'p Passage<'p>>) -> Self {
        Self(files.map(|file| (file.from.as_str().to_lowercase(), file.from.to_string())).collect())
    }

    /// On macOS and Windows a file also answers to its name in another case.
    fn holds(&self, root: &Path, path: &str) -> bool {
        let is_listed_as_spelt = || {
            let on_disk = root.join(path);
            let entries = on_disk.parent().and_then(|folder| fs::read_dir(folder).ok());
            entries.into_iter().flatten().flatten().any(|entry| entry.path() == on_disk)
        };
        self.0.get(&path.to_lowercase()).is_some_and(|spelt| spelt == path || !is_listed_as_spelt())
    }

    /// What will be at a path once these are gone: a file may give way to a folder, or the reverse.
    fn read(&self, root: &Path, path: &TreePath) -> Result<Found> {
        let goes = |path: &str| self.holds(root, &path.replace('\\', "/"));
        let found = disk::read(root, path)?;
        let is_vacated = match &found {
            _ if self.0.is_empty() => false,
            Found::Nothing => false,
            Found::File(_) => goes(path.as_str()),
            Found::Blocked => path.folders().any(goes),
            Found::Folder => {
                let entries = WalkDir::new(path.below(root)).into_iter().flatten();
                let mut files = entries.filter(|entry| !entry.file_type().is_dir()).peekable();
                files.peek().is_some()
                    && files.all(|file| {
                        file.path()
                            .strip_prefix(root)
                            .is_ok_and(|below| goes(&below.to_string_lossy()))
                    })
            }
        };
        Ok(if is_vacated { Found::Nothing } else { found })
    }
}
