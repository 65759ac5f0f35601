//! What an earlier release stored opens whole in this one. The fixtures are never edited.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::record::rendered_files;
use crate::sandbox::{CHECKOUT, Sandbox};

fn fixture(name: &str) -> PathBuf {
    [CHECKOUT, "tests/generator/fixtures/format-1", name].iter().collect()
}

/// Writes the project `team` of the first release, and returns its files.
fn recorded_team(sandbox: &Sandbox) -> BTreeMap<String, String> {
    sandbox.write("team/mine.txt", "mine");
    sandbox.copy(fixture("team"), "team/.groundplan");
    let rendered = rendered_files(&sandbox.read("team/.groundplan/rendered.txt")).into_iter();
    let files = BTreeMap::from_iter(rendered.map(|(path, text)| (format!("team/{path}"), text)));
    files.iter().for_each(|(path, text)| sandbox.write(path, text));
    files
}

#[test]
fn a_recorded_team_updates_to_todays_blueprints() {
    let sandbox = Sandbox::empty();
    recorded_team(&sandbox);
    sandbox.ok("-C team update");
    sandbox.ok("-C team update --check");
    let answers = "--set workers=research,review --set fanOutCap=7 --set maxOutputTokens=4096";
    sandbox.ok(&format!("new fresh/team --stack python --arch multi-agent --no-git {answers}"));
    sandbox.write("fresh/team/mine.txt", "mine");
    let [updated, fresh] = ["team", "fresh/team"].map(|project| {
        sandbox.delete(&format!("{project}/.groundplan"));
        // It keeps dependencies that are no longer needed.
        sandbox.delete(&format!("{project}/pyproject.toml"));
        sandbox.files(project)
    });
    assert!(updated == fresh);
}

#[test]
fn each_edit_in_a_recorded_team_ends_up_in_a_generated_file_or_in_a_conflict() {
    let sandbox = Sandbox::empty();
    let mut files = recorded_team(&sandbox);
    files.retain(|path, _| path.ends_with(".py"));
    let edit = |path: &str| format!("# An edit in <{path}>\n");
    files.iter().for_each(|(path, text)| sandbox.write(path, format!("{text}{}", edit(path))));

    let object = sandbox.run("-C team update --set solutionName=crew --json").json();
    let answers = "--set workers=research,review";
    sandbox.ok(&format!("new crew --stack python --arch multi-agent --no-git {answers}"));
    let mut after = sandbox.files("team");
    after.retain(|path, _| {
        sandbox.has(&format!("crew/{path}"))
            || object["conflicts"].as_array().unwrap().contains(&path.as_str().into())
    });
    let texts: Vec<_> = after.values().map(|bytes| String::from_utf8_lossy(bytes)).collect();
    for path in files.keys() {
        assert!(texts.iter().any(|text| text.contains(&edit(path))), "{path}: {object:#}");
    }
}

#[test]
fn an_adopted_project_still_knows_what_was_the_users() {
    let sandbox = Sandbox::empty();
    sandbox.copy(fixture("adopted"), "old");
    sandbox.ok("blueprint test old/bp");
    sandbox.ok("-C old/app update");
    sandbox.ok("-C old/app update --set version=2");
    assert_eq!(sandbox.read("old/app/crlf"), "a\r\n2");
    sandbox.ok("-C old/app remove kinds");
    sandbox.delete("old/app/.groundplan");
    assert!(sandbox.files("old/app").keys().eq(["equal", "list", "package.json"]));
    assert_eq!(sandbox.read("old/app/list"), "mine\nboth\n");
    let manifest = sandbox.read("old/app/package.json");
    assert!(manifest.contains("private") && !manifest.contains("scripts"), "{manifest}");
}

#[test]
fn a_record_of_format_2_keeps_its_moves_secrets_and_unfinished_business() {
    let sandbox = Sandbox::empty();
    sandbox
        .copy([CHECKOUT, "tests/generator/fixtures/format-2"].iter().collect::<PathBuf>(), "old");
    let update = |arguments: &str| sandbox.run(&format!("-C old/app update {arguments}"));
    update("--check").exits(1).says(&["clash: a blueprint now has"]).prints(&["Nothing changed"]);
    sandbox.delete("old/app/clash");
    sandbox.write("old/app/gone", "port 1\n");
    sandbox.ok("-C old/app move dropped successor");
    update("--set port=3").exits(0);
    let files = ["clash", "gone", "successor", "elsewhere/one", "settings"];
    let expected =
        ["ours\n", "port 3\n", "new\n\nmine\n", "one on 3\n", "KEY=first\nsecond\n\nport 3\n"];
    assert_eq!(files.map(|path| sandbox.read(&format!("old/app/{path}"))), expected);
}
