//! The workflow in docs/fleet.md that opens an update pull request. Needs bash, jq and actionlint.
//!
//! Its steps run as written, against local repositories and a `gh` that notes its calls.
#![cfg(unix)]

#[path = "generator/sandbox.rs"]
pub mod sandbox;

use std::path::Path;

use sandbox::{BINARY, CHECKOUT, Run, Sandbox};

const GH: &str = r#"#!/bin/sh
case "$1 $2" in
"pr view") grep -qs -- "--head $3" "$RUNNER_TEMP/created" ;;
"pr create") echo "$*" >> "$RUNNER_TEMP/created" ;;
"auth setup-git") ;;
*) exit 64 ;;
esac
"#;

fn workflow() -> String {
    let page = std::fs::read_to_string(Path::new(CHECKOUT).join("docs/fleet.md")).unwrap();
    let mut blocks = page.split("```").filter_map(|block| block.strip_prefix("yaml\n"));
    blocks.find(|block| block.contains("\njobs:")).unwrap().to_owned()
}

/// Runs the job in a fresh clone, up to the first step that fails. Returns that step's name.
fn run_job(sandbox: &Sandbox) -> Option<String> {
    sandbox.write("job/.keep", "");
    sandbox.delete("job");
    sandbox.git("", "clone origin.git job");
    let workflow: serde_yaml::Value = serde_yaml::from_str(&workflow()).unwrap();
    let ours = Path::new(BINARY).parent().unwrap().display();
    let path =
        format!("{}:{ours}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    for step in workflow["jobs"]["update"]["steps"].as_sequence().unwrap() {
        let Some(script) = step["run"].as_str().filter(|run| !run.starts_with("cargo install"))
        else {
            continue;
        };
        let mut bash = sandbox.program("bash");
        bash.args(["-eo", "pipefail", "-c", script]).current_dir(sandbox.path("job"));
        let run = Run::of(bash.env("PATH", &path).env("RUNNER_TEMP", sandbox.path("temp")));
        if run.code != Some(0) {
            println!("{run}");
            return step["name"].as_str().map(str::to_owned);
        }
    }
    None
}

fn release(sandbox: &Sandbox, version: &str, subject: &str) {
    sandbox.write("bp/plain/files/version", format!("{version}\n"));
    sandbox.git("bp", "add --all");
    sandbox.git("bp", &format!("commit --message '{subject}'"));
    sandbox.git("bp", &format!("tag {version}"));
}

#[test]
fn it_passes_actionlint() {
    let sandbox = Sandbox::empty();
    sandbox.write("update.yml", workflow());
    Run::of(sandbox.program("actionlint").arg("update.yml")).exits(0);
}

#[test]
fn it_opens_one_pull_request_with_the_sources_changes_and_the_conflicts() {
    let sandbox = Sandbox::new();
    sandbox.write("bin/gh", GH);
    sandbox.set_mode("bin/gh", 0o755);
    sandbox.write("temp/.keep", "");
    sandbox.commit("bp");
    release(&sandbox, "v1.0.0", "Start");
    let url = format!("file://{}", sandbox.path("bp").display());
    for name in ["billing", "search"] {
        sandbox.ok(&format!("new repo/{name} --from {url}#^1 --base plain --no-git"));
    }
    sandbox.write("repo/search/version", "mine\n");
    sandbox.commit("repo");
    sandbox.git("", "clone --bare repo origin.git");
    assert_eq!(run_job(&sandbox), None);
    assert!(!sandbox.has("temp/created"));

    release(&sandbox, "v1.1.0", "Raise the $(version)");
    assert_eq!(run_job(&sandbox), None);
    let body = sandbox.read("temp/body.md");
    for part in ["v1.0.0 to v1.1.0", "Raise the $(version)", "`search/version`: your edits"] {
        assert!(body.contains(part), "no {part:?} in\n{body}");
    }
    assert!(!body.contains("Start") && !body.contains("billing/"), "{body}");
    let branch = sandbox.git("origin.git", "branch --list blueprint-update-*");
    assert_eq!(
        sandbox.git("origin.git", &format!("show {}:billing/version", branch.trim())),
        "v1.1.0\n"
    );
    assert_eq!(run_job(&sandbox), None);
    assert_eq!(sandbox.read("temp/created").lines().count(), 1);

    sandbox.delete("bp");
    assert_eq!(run_job(&sandbox).as_deref(), Some("Fail if a project was left behind"));
}
