//! A project that release 0.1.0 made, and whose owner followed that release's docs.
//!
//! The fixtures are the records of such projects, each with the tool `file-size` and the worker
//! `fact-check` added. They are never edited.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::project::{Project, SHORT_NAME, timed};
use crate::support::model::{Reply, Role, Server};
use crate::support::process::{run, use_model_server};
use crate::support::project::Stack;
use crate::support::record::rendered_files;
use crate::support::team::{brief_with, report, team_of};

const RUST_CALLER: &str = "
#[tokio::test]
async fn answers() {
    let outcome = serde_json::json!(FUNCTION(\"What limits the budget?\", true).await.unwrap());
    assert_eq!(outcome[\"status\"], \"ok\");
}
";

const PYTHON_CALLER: &str = "
import asyncio
assert asyncio.run(FUNCTION('What limits the budget?', offline=True)).status == 'ok'
";

const TYPESCRIPT_CALLER: &str = "
const outcome = await FUNCTION;
if (outcome.status !== 'ok') throw new Error(JSON.stringify(outcome));
";

#[test]
fn it_updates_and_its_owners_edits_are_in_force() {
    let project = released_project();
    let loop_page = project.read("docs/architecture/agentic-tool-loop.md");
    let team_page = project.read("docs/architecture/multi-agent.md");
    let sample = |page: &str, after: &str| code_after(&project, page, after);

    replace_tool(&project, &sample(&loop_page, "### Add a tool"));
    let policy = sample(&loop_page, "### Set the approval policy");
    replace_policy(&project, &policy.replace("add_comment", "write_note"));
    let prompt = project.source("agents/workers/fact-check/prompt");
    project.write(&prompt, &project.read(&prompt).replace("check worker", "check pedant"));

    project.run("groundplan update");
    project.run("groundplan update --check");
    project.install();
    project.run(project.language.test);
    project.passes_boundary_checks();

    let model = Server::start(4, |request| match request.turn() {
        0 => Reply::call("file_size", json!({"path": "README.md"}))
            .and_call("write_note", json!({"name": "a.md", "text": "Allowed."})),
        _ => Reply::text(&request.results()[0].text),
    });
    let size = project.read("README.md").len();
    assert_eq!(answer_of(&project, "agent", &model), format!("{size} bytes"));
    assert_eq!(project.read("notes/a.md"), "Allowed.");

    let plan = vec![brief_with(1, "worker", json!("fact-check"))];
    let model = Server::start(4, team_of(plan, |part, _| report(part)));
    answer_of(&project, "agents", &model);
    let worker = &model.exchanges()[1].request;
    assert!(worker.role() == Role::Worker && worker.system.contains("fact-check pedant"));

    run_sample(&project, "ask", &sample(&loop_page, "From your own code"));
    run_sample(&project, "ask_team", &sample(&team_page, "## Plug in a runner"));
}

#[test]
fn an_edit_to_a_file_that_was_split_up_is_a_conflict() {
    let project = released_project();
    let path = project.source(match project.language.stack {
        Stack::Rust => "agent/model/http",
        Stack::Python => "agent/conversation",
        _ => "agent/model/wire",
    });
    let remark = format!("{} The owner's own.\n", project.language.comment);
    project.write(&path, &(project.read(&path) + &remark));

    let updated = run(&mut project.shell("groundplan update --json"));
    assert_eq!(updated.code, Some(1), "{updated}");
    let result: serde_json::Value = serde_json::from_str(&updated.stdout).unwrap();
    assert!(result["conflicts"].to_string().contains(&path), "{updated}");
    assert!(project.read(&path).ends_with(&remark));
}

fn released_project() -> Project {
    let project = Project::at(SHORT_NAME);
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/projects/fixtures/0.1.0");
    let fixture = fixtures.join(project.language.stack.base());
    for name in ["project.yaml", "rendered.txt"] {
        let text = fs::read_to_string(fixture.join(name)).unwrap();
        project.write(&format!(".groundplan/{name}"), &text);
    }
    for (path, text) in rendered_files(&project.read(".groundplan/rendered.txt")) {
        project.write(&path, &text);
    }
    project
}

/// The first block of code in the project's language that follows `marker` on `page`.
fn code_after(project: &Project, page: &str, marker: &str) -> String {
    let fence = format!("```{}\n", project.language.stack.base());
    let rest = page.split_once(marker).unwrap().1.split_once(&fence).unwrap().1;
    rest.split_once("```").unwrap().0.to_owned()
}

/// The generated test is about counting words, so it goes with the code that did.
fn replace_tool(project: &Project, code: &str) {
    project.write(&project.source("agent/tools/file-size"), code);
    for test in ["tests/agent/tools/test_file_size.py", "src/agent/tools/file-size.test.ts"] {
        if project.has(test) {
            fs::remove_file(project.dir.join(test)).unwrap();
        }
    }
}

/// `decide` is the last thing in its file.
fn replace_policy(project: &Project, code: &str) {
    let path = project.source("agent/sandbox");
    let (text, opening) = (project.read(&path), code.split_once('(').unwrap().0);
    project.write(&path, &format!("{}{code}", text.rsplit_once(opening).unwrap().0));
}

fn answer_of(project: &Project, program: &str, model: &Server) -> String {
    let line = format!("{} run Study", project.language.stack.documented(program));
    let mut command = project.shell(&line);
    use_model_server(&mut command, &model.url());
    timed(&line, &mut command).stdout.trim().to_owned()
}

/// Calls the `function` that a sample defines, offline.
fn run_sample(project: &Project, function: &str, code: &str) {
    let goal = "'What limits the budget?', true";
    let (path, caller, line) = match (project.language.stack, function) {
        (Stack::Rust, _) => (
            "tests/sample.rs".to_owned(),
            RUST_CALLER.replace("FUNCTION", function),
            "cargo test --test sample",
        ),
        (Stack::Python, _) => (
            project.source("sample"),
            PYTHON_CALLER.replace("FUNCTION", function),
            "uv run python -m ace.sample",
        ),
        (_, function) => {
            let call = match function {
                "ask" => format!("ask({goal})"),
                _ => format!("askTeam({goal}, new AbortController().signal)"),
            };
            let caller = TYPESCRIPT_CALLER.replace("FUNCTION", &call);
            (project.source("sample"), caller, "npm run typecheck && npx tsx src/sample.ts")
        }
    };
    project.write(&path, &format!("{code}{caller}"));
    project.run(line);
}
