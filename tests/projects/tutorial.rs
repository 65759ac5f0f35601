//! Builds the product of docs/tutorial.md from that page alone, and uses it as the page does.
//!
//! A block's first line says what it is for: its language, then `rust`, `python` or `typescript`
//! if it is for one stack, then the file that it writes. A `diff` block edits its file.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::growth::{UPSTREAM, change_template};
use crate::project::Project;
use crate::support::model::{Protocol, Reply, Request, Role, Server};
use crate::support::process::{run, use_model_server};
use crate::support::project::Stack;

const PAGE: &str = include_str!("../../docs/tutorial.md");
const STACKS: [&str; 3] = ["rust", "python", "typescript"];
const REPLY: &str = "Order 1042 arrived broken, so we will refund it.";

/// The parts of a path that mark a file as the owner's.
const OWNERS: [&str; 8] =
    ["/setup.", "/prompts.", "/sandbox.", "/tools/", "/workers/", "tests/", "help/", ".env"];

#[test]
fn the_tutorial_builds_a_working_product_in_the_owners_files() {
    let project = Project::at("triage");
    let written = follow_page(&project);
    let most = if project.language.stack == Stack::Rust { 160 } else { 100 };
    println!("The tutorial writes {written} lines.");
    assert!(written <= most, "the tutorial writes {written} lines");
    project.passes_static_checks();

    let model = Server::start(4, support_desk);
    let agents = |arguments: &str| -> Value {
        let program = project.language.stack.documented("agents");
        let mut command = project.shell(&format!("{program} {arguments} --env-file .env --json"));
        use_model_server(&mut command, &model.url());
        let finished = run(&mut command);
        serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished}"))
    };
    let paused = agents("run 'Order 1042 arrived broken.' --account c7");
    assert_eq!(paused["pending"][0]["arguments"]["text"], REPLY, "{paused}");
    let (id, call) = (&paused["run_id"], &paused["pending"][0]["id"]);
    let done = agents(&format!("approve {id} {call}"));
    assert_eq!((&done["status"], &done["result"]), (&json!("ok"), &triage()), "{done}");
    assert_eq!(agents(&format!("run Thanks! --account c7 --after {id}"))["status"], "ok");

    let exchanges = model.exchanges();
    let told = |text: &str| exchanges.iter().any(|exchange| exchange.request.mentions(text));
    assert!(told("teapot") && told("within 30 days") && told("Sent."));
    for request in exchanges.iter().map(|exchange| &exchange.request) {
        assert_eq!(request.protocol == Protocol::Anthropic, request.role() != Role::Worker);
    }
    let day = &agents("spend")["limits"][0];
    assert!(day["limit_usd"] == 5.0 && day["spent_usd"].as_f64() > Some(0.0), "{day}");

    for machinery in ["agent/turn", "agent/toolbox", "agents/orchestrator/lead"] {
        change_template(&project, &format!("{machinery}.{}", project.language.extension));
    }
    project.run("groundplan update");
    assert!(project.read(&project.source("agents/orchestrator/lead")).contains(UPSTREAM));
}

/// Takes the page's steps for the project's stack, and gives the number of lines that they write.
fn follow_page(project: &Project) -> usize {
    let (stack, mut written) = (project.language.stack.base(), 0);
    for block in PAGE.split("```").skip(1).step_by(2) {
        let (heading, body) = block.split_once('\n').unwrap();
        let words: Vec<&str> = heading.split(' ').collect();
        if words.iter().any(|word| STACKS.contains(word) && *word != stack) {
            continue;
        }
        let file = words.iter().find_map(|word| word.strip_prefix("file="));
        assert!(file.is_none_or(|file| OWNERS.iter().any(|it| file.contains(it))), "{heading}");
        match (words[0], file) {
            ("diff", Some(file)) => written += apply(project, file, body),
            (_, Some(file)) => {
                project.write(file, body);
                written += body.lines().filter(|line| !line.is_empty()).count();
            }
            ("sh", None) if words.len() > 1 => run_lines(project, body),
            _ => {}
        }
    }
    written
}

fn run_lines(project: &Project, lines: &str) {
    for line in lines.replace("\\\n", "").lines().filter(|line| *line != "cd triage") {
        match line.strip_prefix("groundplan new triage ") {
            Some(arguments) => project.create(arguments),
            None => project.run(line),
        };
    }
}

/// Applies the hunks of `diff`, which `@@` lines part, and counts the lines that they add.
fn apply(project: &Project, file: &str, diff: &str) -> usize {
    let mut text = fs::read_to_string(Path::new(&project.dir).join(file)).unwrap();
    for hunk in diff.split("@@\n") {
        let side = |other: char| -> String {
            let lines = hunk.lines().filter(|line| !line.starts_with(other));
            lines.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())).collect()
        };
        let (old, new) = (side('+'), side('-'));
        assert!(text.contains(&old), "{file} has no\n{old}in\n{text}");
        text = text.replacen(&old, &new, 1);
    }
    project.write(file, &text);
    diff.lines().filter(|line| line.starts_with('+') && line.len() > 1).count()
}

fn triage() -> Value {
    json!({"category": "refund", "priority": 2, "reply": REPLY})
}

/// Plays every role. A worker calls its one tool, and reports what that gave.
fn support_desk(request: &Request) -> Reply {
    let brief = |worker: &str, needs: &[usize]| json!({"worker": worker, "objective": "Order 1042.", "output_format": "Text.", "needs": needs});
    let has = |tool: &str| request.tool_names().contains(tool);
    match request.role() {
        Role::Planner if request.mentions("Thanks!") => Reply::plan([]),
        Role::Planner => {
            Reply::plan([brief("help", &[]), brief("orders", &[]), brief("reply", &[1, 2])])
        }
        Role::Worker if request.turn() > 0 => Reply::report(&request.results()[0].text, &[]),
        Role::Worker if has("send_reply") => {
            assert!(request.mentions("teapot") && request.mentions("within 30 days"));
            Reply::call("send_reply", json!({"order": 1042, "text": REPLY}))
        }
        Role::Worker if has("find_order") => Reply::call("find_order", json!({"order": 1042})),
        Role::Worker => Reply::call("search_files", json!({"query": "refund"})),
        _ => Reply::call("submit_result", triage()),
    }
}
