//! Shows what `update --recursive` did: one line for each project.

use std::collections::BTreeMap;
use std::path::Path;

use groundplan::command::{self, Options, Outcome};
use groundplan::steps::plan::Conflict;
use groundplan::support::error::{Error, IoContext, Result};
use serde_json::Value;

use super::outcome::View;
use super::output::{self, BAD, GOOD, counted};
use super::{DONE, UNFINISHED};

/// So many projects are named in front of a note that they share.
const MOST_NAMED: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Updated,
    Behind,
    Current,
    Conflict,
    Failed,
    Refused,
}

/// All that is shown of one project, so that its files need not stay in memory.
struct Row {
    name: String,
    state: State,
    detail: String,
    notes: Vec<String>,
    errors: Vec<Error>,
    log: String,
    diff: String,
    json: Value,
}

pub fn run(view: &View, options: &Options, check: bool) -> Result<u8> {
    let top = Path::new(".").canonicalize().doing("open", Path::new("."))?;
    let rows =
        command::update_all(&top, options, |outcome, refusal| row(view, &top, outcome, refusal))?;
    show_notes(&rows);
    for row in &rows {
        if !view.json {
            let style = if row.state > State::Current { BAD } else { GOOD };
            let (word, name, detail) = (row.state.word(), &row.name, &row.detail);
            output::styled(&format!("{style}{word:>8}{style:#} {name}{detail}\n"))?;
            output::result(&row.diff)?;
        }
        row.log.lines().for_each(|line| output::aside(&format!("{}: {line}\n", row.name)));
        row.errors.iter().for_each(|error| output::error(&error.clone().context(&row.name)));
    }
    if view.json {
        output::json(&rows.iter().map(|row| &row.json).collect::<Vec<_>>())?;
    } else {
        output::result(&summary(&rows))?;
    }
    let has_work = |row: &Row| row.state > State::Current || (check && row.state == State::Behind);
    Ok(if rows.iter().any(has_work) { UNFINISHED } else { DONE })
}

fn row(view: &View, top: &Path, outcome: Outcome, refusal: Option<Error>) -> Row {
    let (plan, hooks) = (&outcome.plan, &outcome.hooks);
    let state = match () {
        () if refusal.is_some() => State::Refused,
        () if hooks.failure.is_some() => State::Failed,
        () if outcome.needs_attention() => State::Conflict,
        () if !outcome.changes_anything() => State::Current,
        () if view.dry_run => State::Behind,
        () => State::Updated,
    };
    let counts = [
        (plan.visible_changes().count(), "file"),
        (hooks.migrations().count(), "migration"),
        (plan.conflicts.len(), "conflict"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let counts: Vec<String> = counts.map(|(count, noun)| counted(*count, noun)).collect();
    let mut json = if view.json { view.as_json(&outcome) } else { Value::Null };
    if let Some(refusal) = &refusal {
        json["error"] = refusal.to_string().into();
    }
    let name = outcome.root.strip_prefix(top).unwrap_or(&outcome.root).to_string_lossy();
    let errors = refusal.into_iter().chain(hooks.failure.clone());
    let planned = hooks.commands.iter().filter(|_| view.dry_run);
    Row {
        name: if name.is_empty() { ".".into() } else { name.replace(char::is_control, " ") },
        state,
        detail: if counts.is_empty() { String::new() } else { format!(": {}", counts.join(", ")) },
        notes: (outcome.cautions.iter().cloned())
            .chain(outcome.notes())
            .chain(planned.map(|hook| format!("would run {hook}")))
            .collect(),
        errors: errors.chain(plan.conflicts.iter().map(Conflict::to_error)).collect(),
        log: hooks.log.clone(),
        diff: if view.diff && !view.json { plan.diff() } else { String::new() },
        json,
    }
}

/// A note that many projects share is given once.
fn show_notes(rows: &[Row]) {
    let mut projects: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for row in rows {
        row.notes.iter().for_each(|note| projects.entry(note).or_default().push(&row.name));
    }
    for (note, names) in projects {
        let (named, others) = names.split_at(names.len().min(MOST_NAMED));
        let more =
            if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        output::note(&format!("{}{more}: {note}", named.join(", ")));
    }
}

fn summary(rows: &[Row]) -> String {
    let mut counts: BTreeMap<State, usize> = BTreeMap::new();
    rows.iter().for_each(|row| *counts.entry(row.state).or_default() += 1);
    let part = |(state, count): (&State, &usize)| match state {
        State::Conflict => format!("{count} in conflict"),
        _ => format!("{count} {}", state.word()),
    };
    let parts: Vec<String> = counts.iter().map(part).collect();
    format!("{}: {}.\n", counted(rows.len(), "project"), parts.join(", "))
}

impl State {
    fn word(self) -> &'static str {
        match self {
            Self::Updated => "updated",
            Self::Behind => "behind",
            Self::Current => "current",
            Self::Conflict => "conflict",
            Self::Failed => "failed",
            Self::Refused => "refused",
        }
    }
}
