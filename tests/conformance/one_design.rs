//! The three languages are one design: the same files, and the same requests.
//!
//! With `GROUNDPLAN_WRITE_REQUESTS=1`, the stack under test rewrites the expected requests.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::audit::Run;
use crate::project::{NAME, arguments};
use crate::scenario::{Scenario, done, in_order, read};
use crate::support::model::{Protocol, Reply};
use crate::support::project::{Stack, generate};
use crate::support::team::{SYNTHESIS, brief_after, brief_with, finding, report};

on_each_protocol!(every_stack_sends_the_same_requests);

fn with_documents(scenario: Scenario) -> Scenario {
    scenario
        .set("AGENT_MODEL_DEFAULT", "one-model")
        .set("AGENT_EFFORT_DEFAULT", "low")
        .file("a.md", "Alpha.\nThe needle, in 漢字.\n")
        .file("docs/b.md", "Beta.\n")
}

/// Uses each tool whose result is always the same, and a last turn with a lowered allowance.
fn single_agent(protocol: Protocol) -> Run {
    let calls = Reply::text("Let me look.")
        .and_call("list_files", json!({}))
        .and_call("search_files", json!({"query": "needle"}))
        .and_call("read_file", json!({"path": "a.md", "start_line": 2}))
        .and_call("read_file", json!({"path": "absent.md"}))
        .and_call("write_note", json!({"name": "note", "text": "x"}));
    let scenario = with_documents(Scenario::agent(protocol)).set("AGENT_MAX_TURNS", 2);
    scenario.budget(20_000).run(in_order([calls, done()]))
}

/// Has a brief that needs another, a failed worker and a second round.
fn team(protocol: Protocol) -> Run {
    let mut narrow = brief_after(2, &[1]);
    (narrow["tools"], narrow["boundaries"]) = (json!(["current_time"]), json!(["Stay indoors."]));
    let scenario = with_documents(Scenario::team(protocol)).set("AGENTS_FAN_OUT_CAP", 3);
    scenario.run(in_order([
        Reply::plan([brief_with(1, "tools", json!(["read_file"])), narrow]),
        read("a.md"),
        Reply::report(&finding(1), &["a.md"]),
        report(2),
        Reply::plan([3, 4].map(|part| brief_with(part, "tools", json!(["current_time"])))),
        Reply::refusal(),
        Reply::text(SYNTHESIS),
    ]))
}

/// Each request's fields that differ from those of the one before, with null for one that is gone.
fn changes(run: &Run) -> Value {
    let mut before = json!({});
    let change = |body: Value| {
        let fields = [&body, &before].into_iter().flat_map(|it| it.as_object().unwrap().keys());
        let changed = fields.filter(|field| body[field] != before[field]);
        let changed = Value::from_iter(changed.map(|field| (field.clone(), body[field].clone())));
        before = body;
        changed
    };
    run.exchanges.iter().map(|exchange| exchange.request.body.clone()).map(change).collect()
}

/// The first place at which two values differ.
fn difference(place: &str, sent: Option<&Value>, expected: Option<&Value>) -> Option<String> {
    match (sent, expected) {
        _ if sent == expected => None,
        (Some(Value::Object(sent)), Some(Value::Object(expected))) => {
            let mut fields = expected.keys().chain(sent.keys());
            fields
                .find_map(|it| difference(&format!("{place}/{it}"), sent.get(it), expected.get(it)))
        }
        (Some(Value::Array(sent)), Some(Value::Array(expected))) => {
            let mut indexes = 0..sent.len().max(expected.len());
            indexes
                .find_map(|it| difference(&format!("{place}/{it}"), sent.get(it), expected.get(it)))
        }
        _ => {
            let [sent, expected] =
                [sent, expected].map(|it| it.map_or("nothing".into(), Value::to_string));
            Some(format!("at {place}\n    sent {sent}\nexpected {expected}"))
        }
    }
}

fn every_stack_sends_the_same_requests(protocol: Protocol) {
    let sent = json!({"agent": changes(&single_agent(protocol)), "team": changes(&team(protocol))});

    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance/requests");
    let file = folder.join(format!("{}.json", protocol.provider()));
    if env::var_os("GROUNDPLAN_WRITE_REQUESTS").is_some() {
        fs::write(&file, format!("{sent:#}\n")).unwrap();
    }
    let expected = serde_json::from_str(&fs::read_to_string(&file).unwrap()).unwrap();
    if let Some(difference) = difference("", Some(&sent), Some(&expected)) {
        panic!("the requests differ from {} {difference}", file.display());
    }
}

/// The source files under `agent/` and `agents/`, less what only a language's customs call for.
fn stems(stack: Stack) -> BTreeSet<String> {
    let parent = tempfile::tempdir().unwrap();
    let source = generate(parent.path(), NAME, &arguments(stack)).join("src");
    let source = if stack == Stack::Python { source.join(NAME.replace('-', "_")) } else { source };
    let entries = ["agent", "agents"].into_iter().flat_map(|it| WalkDir::new(source.join(it)));
    let files = entries.map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    let stem = |file: walkdir::DirEntry| {
        let path = file.path().strip_prefix(&source).unwrap().with_extension("");
        let name = path.file_name()?.to_str()?.replace('-', "_");
        let is_test = name.ends_with(".test") || path.iter().any(|folder| folder == "tests");
        let name = match (stack, name.as_str()) {
            (_, "mod" | "index" | "__init__" | ".gitattributes") => return None,
            (Stack::Rust, "run_loop") => "loop",
            (Stack::Python, "settings") => "config",
            (Stack::Python, "spec") => "types",
            (_, name) => name,
        };
        (!is_test).then(|| path.with_file_name(name).display().to_string())
    };
    files.filter_map(stem).collect()
}

#[test]
fn the_three_languages_have_the_same_files() {
    let rust = stems(Stack::Rust);
    assert!(rust.contains("agent/loop") && rust.contains("agents/orchestrator/lead"), "{rust:?}");

    let unlike = [Stack::Python, Stack::TypeScript].into_iter().flat_map(|stack| {
        let other = stems(stack);
        let lacks = rust.difference(&other).map(|stem| format!("{stack:?} lacks {stem}"));
        let adds = other.difference(&rust).map(|stem| format!("only {stack:?} has {stem}"));
        Vec::from_iter(lacks.chain(adds))
    });
    assert_eq!(Vec::from_iter(unlike), [""; 0]);
}
