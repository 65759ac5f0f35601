//! The templates that a pull changes, held in memory until all edits are placed.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use super::origin::Origin;
use crate::formats::tree::{File, RECORD_FOLDER};
use crate::steps::commit::Project;
use crate::steps::plan::{Action, Change, Plan};
use crate::support::disk::{self, Found};
use crate::support::error::Result;

/// One plan for each source's folder.
#[derive(Default)]
pub struct Drafts(BTreeMap<PathBuf, Plan>);

impl Drafts {
    /// The template, with the edits that it has taken so far.
    pub fn get(&self, origin: &Origin) -> Result<File> {
        let draft =
            origin.entry.folder.on_disk(&origin.job.source).ok().and_then(|(root, path)| {
                self.0.get(&root)?.changes.iter().find(|change| change.path == path)?.after.clone()
            });
        draft.map_or_else(|| origin.entry.folder.read(&origin.job.source), Ok)
    }

    pub fn set(&mut self, origin: &Origin, template: File) -> Result<()> {
        let (root, path) = origin.entry.folder.on_disk(&origin.job.source)?;
        let (before, action) = match disk::read(&root, &path)? {
            Found::File(file) => (Some(file), Action::Merge),
            _ => (None, Action::Create),
        };
        let changes = &mut self.0.entry(root).or_default().changes;
        changes.retain(|change| change.path != path);
        changes.push(Change::new(path, action, before, Some(template)));
        Ok(())
    }

    pub fn diff(&self) -> String {
        self.0.values().map(Plan::diff).collect()
    }

    /// `project` is locked already, and may be a source's folder itself.
    pub fn commit(&self, project: &Project) -> Result<()> {
        for (root, plan) in &self.0 {
            if disk::resolved(root) == project.root() {
                project.commit(plan)?;
            } else {
                Project::open(root)?.commit(plan)?;
                // A commit stages its files there.
                let _ = fs::remove_dir(root.join(RECORD_FOLDER));
            }
        }
        Ok(())
    }
}

/// Whether a source already has a file at this origin's place.
pub fn is_taken(origin: &Origin) -> Result<bool> {
    let (root, path) = origin.entry.folder.on_disk(&origin.job.source)?;
    Ok(disk::read(&root, &path)? != Found::Nothing)
}
