//! The commands that change a project. Each edits its blueprints or answers and runs the pipeline.

mod change;
mod edit;
mod edits;
mod locate;
mod new;
mod pipeline;
mod sources;

use std::path::{Path, PathBuf};

pub use change::change;
pub use edit::Edit;
pub use edits::{Edited, edits, edits_here};
pub use new::new;
pub use pipeline::{Inputs, Staged};
pub use sources::{Pins, catalogue, catalogue_here};

use crate::answers::{Given, Values};
use crate::commit::Project;
use crate::error::{Error, Result, listed};
use crate::plan::Plan;
use crate::prompter::Prompter;
use crate::record::Record;
use crate::tree::TreePath;
use crate::trust::Invocation;

/// What the commands share.
#[derive(Clone, Default)]
pub struct Options<'a> {
    /// `--from`, in rising precedence.
    pub sources: Vec<String>,
    pub given: Given,
    pub force: bool,
    pub trust: bool,
    pub dry_run: bool,
    pub prompter: Option<&'a dyn Prompter>,
    /// Told of each hook as it starts.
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
    pub hooks: Vec<Invocation>,
    /// Why a required hook failed.
    pub failure: Option<Error>,
    pub backup: Option<TreePath>,
    pub next_steps: Vec<String>,
    /// Files that git would run or read as configuration.
    read_by_git: Vec<TreePath>,
}

impl Outcome {
    pub fn needs_attention(&self) -> bool {
        !self.plan.conflicts.is_empty() || self.failure.is_some()
    }

    /// Settles which hooks may run. `--yes` grants nothing: it only takes the prompter away.
    fn obtain_trust(&mut self, options: &Options) -> Result<()> {
        let asks_nothing = self.hooks.is_empty() && self.read_by_git.is_empty();
        if asks_nothing || options.trust || options.dry_run {
            return Ok(());
        }
        if let Some(prompter) = options.prompter {
            for hook in &self.hooks {
                prompter.explain(&format!("{} runs: {hook}", hook.blueprint));
            }
            for path in &self.read_by_git {
                prompter.explain(&format!("git would run or read {path}"));
            }
            if prompter.confirm("Trust the blueprints with this?", false)? {
                return Ok(());
            }
        }
        let required = self.hooks.iter().filter(|hook| !hook.optional);
        let mut refusals: Vec<String> =
            required.map(|hook| format!("`{}` has to run `{hook}`", hook.blueprint)).collect();
        if !self.read_by_git.is_empty() {
            let paths = listed(&self.read_by_git);
            refusals.push(format!("a blueprint writes git hooks or configuration: {paths}"));
        }
        Error::all(refusals.into_iter().map(Error::new))
            .map_err(|error| error.help("if you trust the blueprint, pass `--trust`"))?;
        let skipped =
            |hook| format!("skipped `{hook}`, which needs `--trust`; you can run it yourself");
        self.plan.notices.extend(self.hooks.drain(..).map(skipped));
        Ok(())
    }

    fn commit(&mut self, project: &Project) -> Result<()> {
        self.backup = project.commit(&self.plan)?;
        Ok(())
    }

    fn run_hooks(&mut self, root: &Path, options: &Options) {
        for (index, hook) in self.hooks.iter().enumerate() {
            if let Some(show) = options.announce {
                show(&format!("running {hook}"));
            }
            match hook.run(root) {
                Ok(()) => {}
                Err(error) if hook.optional => self.plan.notices.push(format!("optional: {error}")),
                Err(error) => {
                    let left = listed(&self.hooks[index..]);
                    let help = format!("the files are in place; mend the cause, then run {left}");
                    self.failure = Some(error.help(help));
                    return;
                }
            }
        }
    }
}
