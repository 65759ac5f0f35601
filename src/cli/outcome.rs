//! Shows what `new`, `add`, `remove`, `update` and `move` did.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use groundplan::command::{Options, Outcome};
use groundplan::steps::plan::{Action, Change};
use groundplan::support::error::Result;
use serde_json::json;

use super::args::{Cli, Shared};
use super::output::{self, BAD, GOOD, STRONG};
use super::{DONE, UNFINISHED};

pub struct View<'a> {
    pub json: bool,
    pub diff: bool,
    pub dry_run: bool,
    /// For a new project: the folder that the user's shell is in.
    pub started_in: Option<&'a Path>,
}

impl<'a> View<'a> {
    pub fn new(
        cli: &Cli,
        shared: &Shared,
        options: &Options,
        started_in: Option<&'a Path>,
    ) -> Self {
        Self { json: cli.json, diff: shared.diff, dry_run: options.dry_run, started_in }
    }

    /// With `check`, having anything to write is something for the user to do.
    pub fn show(&self, outcome: Outcome, check: bool) -> Result<u8> {
        let plan = &outcome.plan;
        outcome.cautions.iter().for_each(|caution| output::labelled("caution", caution));
        outcome.notes().for_each(|note| output::note(&note));
        if self.json {
            output::json(&self.as_json(&outcome))?;
        } else {
            if self.diff {
                output::result(&plan.diff())?;
            }
            output::styled(&self.as_text(&outcome, check))?;
        }
        outcome.hooks.failure.iter().for_each(output::error);
        plan.conflicts.iter().for_each(|conflict| output::error(&conflict.to_error()));
        let is_unfinished = outcome.needs_attention() || (check && outcome.changes_anything());
        // Freeing thousands of files one by one only delays the exit.
        std::mem::forget(outcome);
        Ok(if is_unfinished { UNFINISHED } else { DONE })
    }

    pub fn as_json(&self, outcome: &Outcome) -> serde_json::Value {
        let plan = &outcome.plan;
        let changes = plan.visible_changes().map(|change: &Change| match &change.from {
            Some(from) => json!({ "path": change.path, "action": change.verb(), "from": from }),
            None => json!({ "path": change.path, "action": change.verb() }),
        });
        let mut reasons: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for conflict in &plan.conflicts {
            reasons.entry(conflict.path.as_str()).or_default().push(&conflict.why);
        }
        let mut result = json!({
            "directory": outcome.root.to_string_lossy(),
            "package": outcome.package,
            "stack": outcome.record.stack,
            "blueprints": outcome.record.blueprints,
            "answers": outcome.answers,
            "dryRun": self.dry_run,
            "sources": outcome.sources,
            "changed": outcome.changes_anything(),
            "changes": changes.collect::<Vec<_>>(),
            "conflicts": reasons.keys().collect::<Vec<_>>(),
            "conflictReasons": reasons,
            "backup": outcome.backup,
            "hooks": outcome.hooks.commands.iter().map(|hook| &hook.words).collect::<Vec<_>>(),
            "migrations": outcome.hooks.migrations().collect::<Vec<_>>(),
            "error": outcome.hooks.failure.as_ref().map(ToString::to_string),
            "notices": plan.notices,
            "nextSteps": self.next_steps(outcome),
        });
        if self.diff {
            result["diff"] = plan.diff().into();
        }
        result
    }

    fn as_text(&self, outcome: &Outcome, check: bool) -> String {
        let plan = &outcome.plan;
        let mut text = String::new();
        if self.dry_run || self.started_in.is_none() {
            for change in plan.visible_changes() {
                let style = if change.action == Action::Conflict { BAD } else { GOOD };
                let from =
                    change.from.as_ref().map(|from| format!("{from} -> ")).unwrap_or_default();
                let _ =
                    writeln!(text, "{style}{:>8}{style:#} {from}{}", change.verb(), change.path);
            }
        }
        if self.dry_run {
            for hook in &outcome.hooks.commands {
                let _ = writeln!(text, "{GOOD}     run{GOOD:#} {hook}");
            }
        }
        let _ = writeln!(text, "{}", self.summary(outcome, check));
        let steps = self.next_steps(outcome);
        if !self.dry_run && !steps.is_empty() {
            let _ = writeln!(text, "\n{STRONG}Next:{STRONG:#}\n  {}", steps.join("\n  "));
        }
        text
    }

    fn summary(&self, outcome: &Outcome, check: bool) -> String {
        let count = outcome.plan.visible_changes().count();
        let files = output::counted(count, "file");
        let made = || {
            let (package, record) = (&outcome.package, &outcome.record);
            let blueprints = record.blueprints.join(", ");
            format!(
                "{STRONG}{package}{STRONG:#} in {}: {files}\nBlueprints: {blueprints}",
                self.folder(outcome)
            )
        };
        let what = if count == 0 { "the project's record" } else { &files };
        let conflicts = output::counted(outcome.plan.conflicts.len(), "conflict");
        let is_unwritten = outcome.plan.changes.is_empty();
        let has_failed = outcome.hooks.failure.is_some();
        let migrations = Some(outcome.hooks.migrations().count())
            .filter(|count| *count > 0 && !has_failed)
            .map(|count| output::counted(count, "migration"));
        let (change, run) = if self.dry_run { ("change", "run") } else { ("Changed", "ran") };
        let done = match &migrations {
            Some(migrations) if is_unwritten && self.dry_run => format!("run {migrations}"),
            Some(migrations) if is_unwritten => format!("Ran {migrations}"),
            Some(migrations) => format!("{change} {what} and {run} {migrations}"),
            None => format!("{change} {what}"),
        };
        match (self.started_in, self.dry_run) {
            _ if is_unwritten && has_failed => "Not finished.".to_owned(),
            _ if !outcome.changes_anything() && outcome.needs_attention() => {
                format!("Nothing changed: {conflicts} to settle.")
            }
            _ if !outcome.changes_anything() => "Up to date.".to_owned(),
            (Some(_), false) => format!("Created {}", made()),
            (Some(_), true) => format!("Would create {}", made()),
            (None, false) => format!("{done}."),
            (None, true) if check => {
                format!("Out of date: `groundplan update` would {done}.")
            }
            (None, true) => format!("Would {done}."),
        }
    }

    fn folder(&self, outcome: &Outcome) -> String {
        let below = self.started_in.and_then(|here| outcome.root.strip_prefix(here).ok());
        let folder = below.unwrap_or(&outcome.root).to_string_lossy();
        match &*folder {
            "" => ".".to_owned(),
            flag_like if flag_like.starts_with('-') => format!("./{folder}"),
            _ => folder.into_owned(),
        }
    }

    fn next_steps(&self, outcome: &Outcome) -> Vec<String> {
        let folder = self.started_in.map(|_| self.folder(outcome)).filter(|folder| folder != ".");
        let enter =
            folder.and_then(|folder| Some(format!("cd {}", shlex::try_quote(&folder).ok()?)));
        enter.into_iter().chain(outcome.next_steps.iter().cloned()).collect()
    }
}
