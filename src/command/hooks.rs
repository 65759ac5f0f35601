//! What the blueprints of a command may do only with the user's trust.

use std::path::Path;

use super::{Options, migrations};
use crate::formats::tree::TreePath;
use crate::support::error::{Error, Result, listed};
use crate::support::trust::{Invocation, Stage};

#[derive(Default)]
pub struct Hooks {
    /// In the order in which they run.
    pub commands: Vec<Invocation>,
    /// Files that git would run or read as configuration.
    pub read_by_git: Vec<TreePath>,
    /// Why a required command failed.
    pub failure: Option<Error>,
    /// What ran and what it printed, if there was nobody to announce it to.
    pub log: String,
}

impl Hooks {
    pub fn migrations(&self) -> impl Iterator<Item = &str> {
        self.commands.iter().filter_map(|command| command.migration.as_deref())
    }

    /// Settles which hooks may run. `--yes` grants nothing: it only takes the prompter away.
    pub(super) fn obtain_trust(
        &mut self,
        options: &Options,
        notices: &mut Vec<String>,
    ) -> Result<()> {
        if options.skip_hooks {
            let skipped = |hook: Invocation| match hook.migration {
                Some(_) => format!("skipped the migration `{hook}`, which stays due"),
                None => format!("skipped `{hook}`"),
            };
            notices.extend(self.commands.drain(..).map(skipped));
        }
        let asks_nothing = self.commands.is_empty() && self.read_by_git.is_empty();
        if asks_nothing || options.trust || options.dry_run {
            return Ok(());
        }
        if let Some(prompter) = options.prompter {
            for hook in &self.commands {
                prompter.explain(&format!("{} runs: {hook}", hook.blueprint));
            }
            for path in &self.read_by_git {
                prompter.explain(&format!("git would run or read {path}"));
            }
            if prompter.confirm("Trust the blueprints with this?", false)? {
                return Ok(());
            }
        }
        let required = self.commands.iter().filter(|hook| !hook.optional);
        let mut refusals: Vec<String> =
            required.map(|hook| format!("`{}` has to run `{hook}`", hook.blueprint)).collect();
        if !self.read_by_git.is_empty() {
            let paths = listed(&self.read_by_git);
            refusals.push(format!("a blueprint writes git hooks or configuration: {paths}"));
        }
        let or_skip = if self.read_by_git.is_empty() {
            "; to go on without its commands, `--skip-hooks`"
        } else {
            ""
        };
        Error::all(refusals.into_iter().map(Error::new)).map_err(|error| {
            error.help(format!("if you trust the blueprint, pass `--trust`{or_skip}"))
        })?;
        let skipped =
            |hook| format!("skipped `{hook}`, which needs `--trust`; you can run it yourself");
        notices.extend(self.commands.drain(..).map(skipped));
        Ok(())
    }

    pub(super) fn has_any_before_files(&self) -> bool {
        self.commands.iter().any(|hook| hook.stage == Stage::BeforeFiles)
    }

    /// If one of these fails, the command is refused.
    pub(super) fn run_before_files(&mut self, folder: &Path, options: &Options) -> Result<()> {
        let mut first = self.commands.iter().filter(|hook| hook.stage == Stage::BeforeFiles);
        first.try_for_each(|hook| run_one(hook, folder, options, &mut self.log))
    }

    pub(super) fn run(&mut self, root: &Path, options: &Options, notices: &mut Vec<String>) {
        for (index, hook) in
            self.commands.iter().enumerate().filter(|(_, hook)| hook.stage == Stage::AfterFiles)
        {
            match run_one(hook, root, options, &mut self.log) {
                Ok(()) => {}
                Err(error) if hook.optional => notices.push(format!("optional: {error}")),
                Err(error) => {
                    self.failure = Some(stopped_at(&self.commands[index..], error));
                    return;
                }
            }
        }
    }
}

fn run_one(hook: &Invocation, root: &Path, options: &Options, log: &mut String) -> Result<()> {
    match options.announce {
        Some(show) => {
            show(&format!("running {hook}"));
            hook.run(root)?;
        }
        None => {
            *log += &format!("running {hook}\n");
            hook.run_logged(root, log)?;
        }
    }
    hook.migration.iter().try_for_each(|key| migrations::record_as_done(root, key))
}

/// The next update takes up the migrations that are left. Other commands are the user's to run.
fn stopped_at(left: &[Invocation], error: Error) -> Error {
    if left[0].script.is_some() {
        return error.help("the files are in place; do the rest of the hook's work by hand, or mend the cause and make the project again");
    }
    let (migrations, others): (Vec<_>, Vec<_>) =
        left.iter().partition(|hook| hook.migration.is_some());
    let update = (!migrations.is_empty()).then(|| "groundplan update --trust".to_owned());
    let steps = listed(others.iter().map(ToString::to_string).chain(update));
    let error = match &left[0].migration {
        Some(key) => error.context(format!("the migration `{key}`")),
        None => error,
    };
    error.help(format!("the files are in place; mend the cause, then run {steps}"))
}
