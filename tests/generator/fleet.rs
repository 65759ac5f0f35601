//! Many projects from one source: `--to`, `--recursive`, and the sources in `--json`.

use insta::assert_snapshot;
use serde_json::json;

use crate::sandbox::Sandbox;

/// Releases the base `plain` of the repository `bp`, with this version in its one file.
fn release(sandbox: &Sandbox, version: &str) -> String {
    sandbox.write("bp/plain/files/version", format!("{version}\n"));
    sandbox.commit("bp");
    sandbox.git("bp", &format!("tag {version}"));
    sandbox.git("bp", "rev-parse HEAD").trim().to_owned()
}

fn create(sandbox: &Sandbox, folder: &str, source: &str) {
    sandbox.ok(&format!("new {folder} --from {source} --base plain --no-git"));
}

#[test]
fn to_moves_the_source_and_a_pinned_project_hears_of_a_newer_tag() {
    let sandbox = Sandbox::new();
    let first = release(&sandbox, "v1.0.0");
    create(&sandbox, "app", "bp#v1.0.0");
    assert_eq!(sandbox.ok("-C app update").stderr, "");
    let second = release(&sandbox, "v2.0.0");
    sandbox.ok("-C app update --check").says(&["`groundplan update --to v2.0.0`"]);
    sandbox.refuses("-C app update --to v2.0.1", &["did you mean `v2.0.0`"]);
    sandbox.refuses("-C app update --to ''", &["--to"]);

    let moved = sandbox.ok("-C app update --to ^2 --json").json();
    let url = sandbox.path("bp").display().to_string();
    let expected = json!([{
        "source": "../bp#^2", "url": url,
        "from": first, "to": second, "fromTag": "v1.0.0", "toTag": "v2.0.0",
    }]);
    assert_eq!(moved["sources"], expected);
    release(&sandbox, "v2.1.0");
    sandbox.ok("-C app update").says(&["from v2.0.0 to v2.1.0"]);
    sandbox.ok("-C app update --from ../bp --to v1.0.0");
    assert_eq!(sandbox.read("app/version"), "v1.0.0\n");
}

#[test]
fn to_needs_exactly_one_git_source() {
    let sandbox = Sandbox::new();
    sandbox.new_app("");
    sandbox.refuses("-C app update --to v1", &["no git source"]);
    release(&sandbox, "v1");
    sandbox.write("other/blueprint.yaml", "id: other\nkind: feature\n");
    sandbox.write("other/files/other", "");
    sandbox.commit("other");
    sandbox.ok("-C app update --to v1");
    sandbox.ok("-C app add other --from ../other#main");
    sandbox.refuses("-C app update --to v1", &["`../bp#v1`", "`../other#main`", "--from"]);
}

#[test]
fn one_failure_stops_no_other_project() {
    let sandbox = Sandbox::new();
    release(&sandbox, "v1.0.0");
    sandbox.copy(sandbox.path("bp"), "gone");
    for folder in ["clean", "clean/inner", "edited", "group/broken", "clean/node_modules/theirs"] {
        create(&sandbox, &format!("all/{folder}"), "bp#^1");
    }
    create(&sandbox, "all/pinned", "bp#v1.0.0");
    create(&sandbox, "all/stranded", "gone#^1");
    sandbox.delete("gone");
    sandbox.write("all/edited/version", "mine\n");
    sandbox.write("all/group/broken/.groundplan/project.yaml", "[");
    release(&sandbox, "v1.1.0");

    let before = sandbox.files("");
    sandbox.run("-C all/clean update --recursive --check").exits(1).prints(&["2 behind"]);
    sandbox.ok("-C all/clean update --recursive --dry-run --diff").prints(&["+v1.1.0"]);
    assert!(sandbox.files("") == before);
    let run = sandbox.run("-C all update --recursive").exits(1);
    assert_snapshot!(run.stdout, @r"
     updated clean: 1 file
     updated clean/inner: 1 file
    conflict edited: 1 file, 1 conflict
     refused group/broken
     current pinned
     refused stranded
    6 projects: 2 updated, 1 current, 1 in conflict, 2 refused.
    ");
    run.says(&["edited: version: your edits", "stranded: the project's source `../../gone#^1`"]);
    assert_eq!(sandbox.read("all/clean/inner/version"), "v1.1.0\n");
    assert_eq!(sandbox.read("all/clean/node_modules/theirs/version"), "v1.0.0\n");

    let all = sandbox.run("-C all update --recursive --json").exits(1).json();
    let errors: Vec<bool> =
        all.as_array().unwrap().iter().map(|p| p["error"].is_string()).collect();
    assert_eq!(errors, [false, false, false, true, false, true]);
    assert_eq!(all[2]["conflicts"], json!(["version"]));
    assert_eq!(all[5]["sources"][0]["source"], "../../gone#^1");
    sandbox.ok("-C all/clean update --recursive --check");
    sandbox.refuses("-C bp update --recursive", &["no project in or below"]);
}

#[test]
fn a_source_is_fetched_once_and_a_cached_one_is_only_asked_for_its_refs() {
    let sandbox = Sandbox::new();
    release(&sandbox, "v1");
    for folder in ["a", "b", "deep/c", "deep/d", "e", "f"] {
        create(&sandbox, &format!("all/{folder}"), "bp#main");
    }
    release(&sandbox, "v2");
    let requests = |trace: &str| {
        let mut update = sandbox.command("-C all update --recursive");
        crate::sandbox::Run::of(update.env("GIT_TRACE", sandbox.path(trace))).exits(0);
        let trace = sandbox.read(trace);
        ["git ls-remote", "git fetch"]
            .map(|request| trace.matches(&format!("built-in: {request}")).count())
    };
    assert_eq!(requests("first"), [1, 1]);
    assert_eq!(requests("second"), [1, 0]);
}

#[test]
fn what_a_migration_prints_is_shown_with_its_project() {
    let sandbox = Sandbox::new();
    ["good", "bad"].iter().for_each(|name| create(&sandbox, &format!("all/{name}"), "bp"));
    sandbox.write("all/good/data", "moved the data\n");
    sandbox.write(
        "bp/plain/blueprint.yaml",
        "id: plain\nkind: base\nmigrations: [{ id: a, run: cat data }]",
    );
    sandbox.run("-C all update --recursive").exits(1).prints(&["2 refused"]).says(&["--trust"]);
    let run = sandbox.run("-C all update --recursive --trust").exits(1);
    run.prints(&["failed bad", "updated good: 1 migration"])
        .says(&["good: moved the data", "bad: cat: data"]);
}
