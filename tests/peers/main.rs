//! groundplan beside the real Copier, cookiecutter and cruft, on templates written for this.
//!
//! Needs `uv`, which installs the three: `cargo test --test peers`.
#![cfg(unix)]

mod adopting;
mod case;
#[allow(dead_code, reason = "the generator's own suite uses the rest")]
#[path = "../generator/sandbox.rs"]
mod sandbox;
mod tools;

use case::Case;
use rayon::prelude::*;
use sandbox::{Run, Sandbox};
use tools::Tool;

/// A `PATH` on which hooks find the tools' own Python.
fn path_with_python() -> String {
    format!("{}:{}", tools::program(""), std::env::var("PATH").unwrap())
}

/// Both tools write to the same place in turn, since a template can tell where that is.
fn difference(tool: Tool, case: &Case) -> Option<String> {
    let sandbox = Sandbox::empty();
    case.write(&sandbox);
    let (template, project) = (sandbox.path("template"), sandbox.path("app"));
    let outcome = |run: Run| {
        let files = (run.code == Some(0)).then(|| tools::files_in(&project));
        (run, files)
    };
    let mut theirs = sandbox.program(&tool.program());
    tool.create(&mut theirs, &template, &project, &sandbox.path("answers.json"), true);
    let (their_run, expected) = outcome(Run::of(&mut theirs));
    let _ = std::fs::remove_dir_all(&project);

    let mut ours = sandbox.command("new --answers answers.json --trust --no-git --from");
    let (our_run, actual) =
        outcome(Run::of(ours.arg(template).arg(&project).env("PATH", path_with_python())));
    let why = match (expected, actual) {
        (None, None) if case.is_refused && our_run.code == Some(2) => return None,
        (Some(expected), Some(actual)) if !case.is_refused => {
            let update = sandbox.run("-C app update --check");
            let drift =
                || (update.code != Some(0)).then(|| format!("an update would change it: {update}"));
            tools::difference(&expected, &actual).or_else(drift)?
        }
        _ => format!("{tool:?}: {their_run}\ngroundplan: {our_run}"),
    };
    Some(format!("=== {}\n{why}", case.title))
}

fn compare(tool: Tool, cases: &[Case]) {
    assert!(!cases.is_empty());
    tool.program();
    let differences: Vec<String> =
        cases.par_iter().filter_map(|case| difference(tool, case)).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// One template with a file for each line.
fn of_lines(
    title: &str,
    settings: (&str, &str),
    lines: &str,
    path: fn(usize) -> String,
) -> [Case; 1] {
    let files = (1..).zip(lines.lines()).map(|(number, line)| (path(number), line.to_owned()));
    [Case::new(title, files.chain([(settings.0.into(), settings.1.into())]).collect())]
}

#[test]
fn copier_templates() {
    compare(Tool::Copier, &Case::all_in(include_str!("cases/copier.txt")));
}

#[test]
fn cookiecutter_templates() {
    compare(Tool::Cookiecutter, &Case::all_in(include_str!("cases/cookiecutter.txt")));
}

#[test]
fn jinja_under_copier() {
    for (title, lines) in
        [("jinja", include_str!("cases/jinja.txt")), ("ansible", include_str!("cases/ansible.txt"))]
    {
        compare(
            Tool::Copier,
            &of_lines(title, ("copier.yml", ""), lines, |line| format!("line-{line}.jinja")),
        );
    }
}

#[test]
fn jinja_under_cookiecutter() {
    let (settings, lines) =
        (("cookiecutter.json", r#"{"name": "app"}"#), include_str!("cases/jinja.txt"));
    compare(
        Tool::Cookiecutter,
        &of_lines("jinja", settings, lines, |line| {
            format!("{{{{cookiecutter.name}}}}/line-{line}")
        }),
    );
}
