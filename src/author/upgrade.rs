//! A test case with `from`: a project made at an older git ref, and updated to the work tree.

use std::path::{Path, PathBuf};

use crate::command::{self, Inputs, Options, Outcome};
use crate::formats::tree::Tree;
use crate::steps::answers::{Given, Values};
use crate::steps::catalogue::{self, Catalogue};
use crate::steps::commit::{self, Project};
use crate::steps::plan::Conflict;
use crate::steps::reconcile::{Last, Rules};
use crate::steps::resolve::{self, Request};
use crate::support::error::{Error, Result};

pub struct Upgrade<'a> {
    /// The blueprints under test, as they are now.
    pub folder: &'a Path,
    /// Further sources, for what they require.
    pub others: &'a [String],
    pub reference: &'a str,
    pub request: &'a Request,
    pub recorded: &'a Values,
    pub given: &'a Given,
}

impl Upgrade<'_> {
    /// Makes the project at `root` and updates it. No command of the blueprints runs.
    pub fn run(&self, root: &Path) -> Result<Outcome> {
        let at_reference = |error: Error| error.context(format!("at `{}`", self.reference));
        let given = self.create(root).map_err(at_reference)?;
        let sources = self.sources(self.folder.to_owned());
        // A dry run asks for no trust and runs nothing, and its plan is the real one.
        let options = Options { sources, given, dry_run: true, ..Options::default() };
        let outcome = command::update_in(root, &options)?;
        Error::all(outcome.plan.conflicts.iter().map(Conflict::to_error))?;
        Project::open(root)?.commit(&outcome.plan).map(|_| outcome)
    }

    /// Returns the answers that the older version did not ask for.
    fn create(&self, root: &Path) -> Result<Given> {
        let older = catalogue::folder_at(self.folder, self.reference)?;
        let catalogue = &Catalogue::open(&self.sources(older))?;
        let selection = &resolve::for_new_project(catalogue, self.request, None)?;
        let variables = selection.entries.iter().flat_map(|entry| &entry.variables);
        let names = variables.map(|variable| &variable.name).chain(self.recorded.keys());
        let (given, later) = self.given.split(&names.map(String::as_str).collect::<Vec<_>>());
        let inputs =
            Inputs { catalogue, selection, found: None, recorded: self.recorded, given: &given };
        let plan =
            inputs.render(None)?.plan(root, None, Rules::default(), &Options::default())?.plan;
        commit::in_new_folder(root, |project| project.commit(&plan)).map(|_| later)
    }

    fn sources(&self, top: PathBuf) -> Vec<String> {
        self.others.iter().cloned().chain([top.to_string_lossy().into_owned()]).collect()
    }
}

/// What the updated project holds at the paths of `added`.
pub fn files_like(added: &Tree, root: &Path) -> Result<Tree> {
    let last = Last::read(root)?;
    let mut files = last.archive().to_tree()?;
    for edited in command::edits(root, &last)? {
        files.remove(&edited.path);
        files.extend(edited.now.map(|file| (edited.path, file)));
    }
    files.retain(|path, _| added.contains_key(path));
    Ok(files)
}
