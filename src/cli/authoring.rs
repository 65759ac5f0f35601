//! `blueprint new`, `lint`, `test`, `pull` and `schema`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use groundplan::author::{self, PullOptions, PullReport, Status, TestOptions, TestReport};
use groundplan::formats::blueprint::Kind;
use groundplan::support::error::{Problem, Result};
use serde_json::json;

use super::args::{Authoring, Cli};
use super::output::{self, BAD, GOOD, STRONG, counted};
use super::{DONE, UNFINISHED};

pub fn run(cli: &Cli, command: &Authoring) -> Result<u8> {
    match command {
        Authoring::New { folder, kind } => start(cli, folder, *kind),
        Authoring::Schema => output::json(&groundplan::formats::blueprint::schema()).map(|()| DONE),
        Authoring::Pull { project, new, dry_run, diff } => {
            let options = PullOptions { sources: &cli.from, new, dry_run: *dry_run };
            show_pull(cli, &author::pull(project, &options)?, *dry_run, *diff)
        }
        Authoring::Lint { folder } => {
            let (folder, sources) = subject(cli, folder);
            lint(cli, &folder, sources)
        }
        Authoring::Test { folder, update, check, only } => {
            let (folder, sources) = subject(cli, folder);
            let (sources, only) = (sources.to_vec(), only.clone());
            let options = TestOptions { sources, only, update: *update, check: *check };
            show_tests(cli, &author::test(&folder, &options)?)
        }
    }
}

/// The folder to work on and the other sources. With no DIR, a last `--from` folder stands for it.
fn subject<'a>(cli: &'a Cli, folder: &Option<PathBuf>) -> (PathBuf, &'a [String]) {
    match (folder, cli.from.split_last()) {
        (Some(folder), _) => (folder.clone(), &cli.from),
        (None, Some((last, others))) if Path::new(last).is_dir() => (last.into(), others),
        (None, _) => (".".into(), &cli.from),
    }
}

fn start(cli: &Cli, folder: &Path, kind: Kind) -> Result<u8> {
    let id = author::starter(folder, kind)?;
    let flag = if kind == Kind::Base { "--base" } else { "--with" };
    let folder = folder.to_string_lossy();
    let quoted = shlex::try_quote(&folder).unwrap_or_default();
    let steps = [
        format!("groundplan blueprint lint {quoted}"),
        format!("groundplan blueprint test {quoted}"),
        format!("groundplan new demo-app --from {quoted} {flag} {id}"),
    ];
    if cli.json {
        output::json(&json!({ "id": id, "directory": folder, "nextSteps": steps }))?;
    } else {
        let steps = steps.join("\n  ");
        output::styled(&format!(
            "Created the blueprint {id} in {folder}\n\n{STRONG}Next:{STRONG:#}\n  {steps}\n"
        ))?;
    }
    Ok(DONE)
}

fn lint(cli: &Cli, folder: &Path, sources: &[String]) -> Result<u8> {
    let (count, verdict) = author::lint(folder, sources)?;
    let problems = verdict.as_ref().err().map_or(&[][..], |error| &error.problems);
    if cli.json {
        let as_json = |Problem { message, place, help }: &Problem| {
            let (file, line) = place.as_ref().map(|place| (&place.file, place.line)).unzip();
            json!({ "message": message, "file": file, "line": line, "help": help })
        };
        let problems: Vec<_> = problems.iter().map(as_json).collect();
        output::json(&json!({ "blueprints": count, "problems": problems }))?;
    } else {
        verdict.as_ref().err().into_iter().for_each(output::error);
        let (blueprints, problems) =
            (counted(count, "blueprint"), counted(problems.len(), "problem"));
        output::result(&format!("{blueprints}, {problems}\n"))?;
    }
    Ok(if verdict.is_ok() { DONE } else { UNFINISHED })
}

fn show_tests(cli: &Cli, report: &TestReport) -> Result<u8> {
    let failed = report.cases.iter().filter(|case| !case.status.passes()).count();
    let status = if failed == 0 { DONE } else { UNFINISHED };
    report.untested.iter().for_each(|id| output::note(&format!("`{id}` has no tests")));
    if cli.json {
        return output::json(report).map(|()| status);
    }
    for case in &report.cases {
        let style = if case.status.passes() { GOOD } else { BAD };
        output::styled(&format!("{style}{:>7}{style:#} {}\n", case.status.to_string(), case.name))?;
        output::result(&case.diff)?;
        case.error.iter().for_each(output::error);
    }
    output::result(&format!("{} passed, {failed} failed\n", report.cases.len() - failed))?;
    if report.cases.iter().any(|case| !case.status.passes() && case.status != Status::Failed) {
        output::note("if the change is meant, accept it with `--update`");
    }
    Ok(status)
}

fn show_pull(cli: &Cli, report: &PullReport, dry_run: bool, diff: bool) -> Result<u8> {
    let status = if report.left.is_empty() { DONE } else { UNFINISHED };
    report.notices.iter().for_each(|notice| output::note(notice));
    if cli.json {
        return output::json(report).map(|()| status);
    }
    if diff {
        output::result(&report.diff)?;
    }
    for pulled in &report.pulled {
        output::styled(&format!("{GOOD}pulled{GOOD:#} {} -> {}\n", pulled.path, pulled.template))?;
    }
    for left in &report.left {
        let line = left.line.map(|line| format!(":{line}")).unwrap_or_default();
        output::styled(&format!("{BAD}  left{BAD:#} {}{line}: {}\n", left.path, left.reason))?;
    }
    let templates: BTreeSet<_> = report.pulled.iter().map(|pulled| &pulled.template).collect();
    let (changed, left) = if dry_run { ("Would change", "leave") } else { ("Changed", "left") };
    let rest = match report.left.len() {
        0 => String::new(),
        count => format!(", and {left} {} for you", counted(count, "edit")),
    };
    output::result(&format!("{changed} {}{rest}.\n", counted(templates.len(), "template")))?;
    Ok(status)
}
