//! The commands that change a project. Each edits its blueprints or answers and runs the pipeline.

mod adopt;
mod change;
mod edit;
mod edits;
mod fleet;
mod hooks;
mod lineage;
mod locate;
mod merged;
mod migrations;
mod new;
mod notices;
mod pipeline;
mod relocate;
mod sources;
mod templates;

use std::path::{Path, PathBuf};

pub use adopt::adopt;
pub use change::change;
pub use edit::Edit;
pub use edits::{Edited, edits, edits_here};
pub use fleet::{update_all, update_in};
pub use hooks::Hooks;
pub use new::new;
pub use pipeline::{Inputs, Staged};
pub use relocate::relocate;
pub use sources::{Pins, SourceMove, catalogue, catalogue_here};

use crate::formats::record::Record;
use crate::formats::tree::TreePath;
use crate::steps::answers::{self, Given, Values};
use crate::steps::plan::Plan;
use crate::support::layout::Layout;
use crate::support::prompter::Prompter;

/// What the commands share.
#[derive(Clone, Default)]
pub struct Options<'a> {
    /// `--from`, in rising precedence.
    pub sources: Vec<String>,
    /// `--to`: the ref that the git source moves to.
    pub to: Option<String>,
    pub given: Given,
    pub force: bool,
    pub trust: bool,
    /// Goes on without any blueprint's commands.
    pub skip_hooks: bool,
    pub dry_run: bool,
    pub prompter: Option<&'a dyn Prompter>,
    /// Told of each hook as it starts. Without it, what hooks print is kept in their log.
    pub announce: Option<fn(&str)>,
}

/// What a command did or, in a dry run, would do.
pub struct Outcome {
    pub root: PathBuf,
    pub record: Record,
    pub answers: Values,
    /// The name in the project's manifest.
    pub package: String,
    pub plan: Plan,
    /// The blueprints that this command first applied.
    pub added: Vec<String>,
    /// Cautions that no prompt has shown.
    pub cautions: Vec<String>,
    pub sources: Vec<SourceMove>,
    pub hooks: Hooks,
    pub backup: Option<TreePath>,
    pub next_steps: Vec<String>,
}

impl Outcome {
    /// Of a command that rendered nothing, and so knows only what the record says.
    fn from_record(root: &Path, record: Record, plan: Plan) -> Self {
        let usual = || Layout::usual(&record.stack, answers::project_name(&record.answers));
        Self {
            root: root.to_owned(),
            package: record.project.clone().unwrap_or_else(usual).name,
            answers: record.answers.clone(),
            sources: record.sources.iter().map(SourceMove::staying).collect(),
            record,
            plan,
            added: Vec::new(),
            cautions: Vec::new(),
            hooks: Hooks::default(),
            backup: None,
            next_steps: Vec::new(),
        }
    }

    /// Whether anything is written or migrated, or in a dry run would be.
    pub fn changes_anything(&self) -> bool {
        !self.plan.changes.is_empty() || self.hooks.migrations().next().is_some()
    }

    /// The plan's notices, and where its backup went.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let saved = self.backup.iter().flat_map(|backup| {
            self.plan.saved.iter().map(move |(path, _)| format!("saved {backup}/files/{path}"))
        });
        self.plan.notices.iter().cloned().chain(saved)
    }

    pub fn needs_attention(&self) -> bool {
        !self.plan.conflicts.is_empty() || self.hooks.failure.is_some()
    }
}
