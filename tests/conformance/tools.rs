//! The registry, the sandbox and the one tool that writes.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::audit::{Run, assert_contains, assert_lacks, is_error};
use crate::scenario::{Scenario, in_order};
use crate::support::model::{Protocol, Reply};
use crate::support::process::{succeed, toolchain};

on_each_protocol!(every_call_gets_one_result_in_order,);

pub type ToolCall = (&'static str, Value);

pub fn read(path: impl AsRef<Path>) -> ToolCall {
    ("read_file", json!({"path": path.as_ref()}))
}

pub fn search(query: &str) -> ToolCall {
    ("search_files", json!({"query": query}))
}

fn note(name: &str, text: &str) -> ToolCall {
    ("write_note", json!({"name": name, "text": text}))
}

/// Makes these calls in one reply.
pub fn calling(scenario: Scenario, calls: impl IntoIterator<Item = ToolCall>) -> Run {
    let add = |reply: Reply, (name, arguments)| reply.and_call(name, arguments);
    let reply = calls.into_iter().fold(Reply::empty(), add);
    let run = scenario.run(in_order([reply, Reply::text("Done.")]));
    assert_eq!(run.status(), "ok");
    run
}

pub fn texts(run: &Run) -> Vec<&str> {
    run.request(1).results().iter().map(|result| result.text.as_str()).collect()
}

pub fn errors(run: &Run) -> Vec<bool> {
    run.request(1).results().iter().map(is_error).collect()
}

/// The contents of every file under `folder`, symlinks not followed.
fn contents_under(folder: &Path) -> Vec<String> {
    let files =
        WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.map(|file| fs::read_to_string(file.path()).unwrap().trim_end().to_owned()).collect()
}

fn every_call_gets_one_result_in_order(protocol: Protocol) {
    let calls = [
        read("a.md"),
        ("no_such_tool", json!({})),
        ("constructor", json!({})),
        ("read_file", json!({"path": 7})),
        read("absent.md"),
        read("nul\0byte"),
        note("denied", "x"),
        ("current_time", json!({})),
        read("empty.md"),
    ];
    let run = calling(Scenario::agent(protocol).file("a.md", "Alpha.").file("empty.md", ""), calls);

    assert_eq!(errors(&run), [false, true, true, true, true, true, true, false, false]);
    assert_contains(texts(&run)[0], "Alpha.");
    assert_contains(texts(&run)[1], "no_such_tool");
    assert_contains(texts(&run)[3], "path");
    assert_contains(texts(&run)[7], succeed(toolchain("date").args(["-u", "+%Y"])).stdout.trim());
    let traced = run.events("tool_call");
    assert_eq!((traced.len(), traced.iter().filter(|call| call["ok"] == true).count()), (9, 3));
    assert!(traced.iter().all(|call| call["tool"].is_string() && call["ms"].is_number()));
}

#[test]
fn the_schema_that_is_sent_is_the_one_that_validates() {
    let calls = [
        ("read_file", json!({})),
        ("read_file", json!({"path": "a.md", "encoding": "utf-8"})),
        ("read_file", json!({"path": "a.md", "start_line": "two"})),
        ("current_time", json!({"zone": "UTC"})),
        ("read_file", json!({"path": "a.md", "start_line": 2})),
    ];
    let run =
        calling(Scenario::agent(Protocol::Responses).file("a.md", "First.\nSecond.\n"), calls);

    assert_eq!(errors(&run), [true, true, true, true, false]);
    assert_contains(texts(&run)[4], "Second.");
    assert_lacks(texts(&run)[4], "First.");
    for (name, schema) in &run.request(0).tools {
        assert_eq!(schema["additionalProperties"], false, "{name}");
        for waste in ["\"title\"", "$schema", "$ref"] {
            assert_lacks(&schema.to_string(), waste);
        }
        if name == "read_file" {
            assert_eq!(schema["required"], json!(["path"]));
        }
    }
}

#[test]
fn a_result_is_cut_to_its_limit_in_characters() {
    assert_results_are_cut_to(8000, Scenario::agent(Protocol::Anthropic));
    let scenario = Scenario::agent(Protocol::OpenAi).set("AGENT_TOOL_RESULT_CHAR_LIMIT", 501);
    assert_results_are_cut_to(501, scenario);
}

fn assert_results_are_cut_to(limit: usize, scenario: Scenario) {
    let scenario = scenario
        .file("crabs.txt", "🦀".repeat(20_000))
        .file("shifted.txt", format!("a{}", "🦀".repeat(20_000)))
        .file("many.txt", "A needle.\n".repeat(20_000));
    let run = calling(scenario, [read("crabs.txt"), read("shifted.txt"), search("needle")]);

    for text in texts(&run) {
        let length = text.chars().count();
        assert!((limit * 2 / 3..=limit).contains(&length), "{length} characters: {text:.100}");
        assert_lacks(text, "\u{fffd}");
    }
}

#[test]
fn a_write_waits_its_turn_and_never_overwrites() {
    let calls = [
        search("remember"),
        note("first", "Remember 漢字."),
        search("remember"),
        note("first", "Forget it."),
    ];
    let run =
        calling(Scenario::agent(Protocol::Anthropic).set("AGENT_SANDBOX_MODE", "allow"), calls);

    assert_eq!(errors(&run), [false, false, false, true]);
    assert_lacks(texts(&run)[0], "漢字");
    assert_contains(texts(&run)[2], "Remember 漢字.");
    assert_eq!(contents_under(&run.workspace().join("notes")), ["Remember 漢字."]);
    assert_eq!(run.events("sandbox")[0]["decision"], "allow");
}

#[test]
fn writes_are_denied_unless_the_sandbox_allows_them() {
    let scenario = || Scenario::agent(Protocol::Anthropic);
    let denied = calling(scenario(), [note("first", "x"), search("x")]);
    let rehearsed = calling(scenario().set("AGENT_SANDBOX_MODE", "dry-run"), [note("first", "x")]);

    assert_eq!(errors(&denied), [true, false]);
    let [refused] = denied.denied() else { panic!("{:?}", denied.denied()) };
    assert_eq!(
        (&refused["tool"], &refused["arguments"]),
        (&json!("write_note"), &note("first", "x").1)
    );
    assert!(rehearsed.denied().is_empty());
    assert_contains(&texts(&rehearsed)[0].to_lowercase(), "dry");
    for (run, decision) in [(denied, "deny"), (rehearsed, "dry-run")] {
        assert!(contents_under(&run.workspace()).is_empty());
        let decisions = run.events("sandbox");
        assert_eq!(decisions.len(), 1);
        assert_eq!(
            (&decisions[0]["tool"], &decisions[0]["decision"]),
            (&json!("write_note"), &json!(decision))
        );
    }
}

#[test]
fn a_note_cannot_land_outside_the_notes_folder() {
    let allowed = || {
        Scenario::agent(Protocol::Anthropic)
            .set("AGENT_SANDBOX_MODE", "allow")
            .file("../outside/kept", "kept")
    };

    let scenario = allowed().file("notes/kept", "kept");
    let (workspace, outside) =
        (scenario.workspace(), scenario.workspace().with_file_name("outside"));
    for link in ["link", "link.md", "link.txt"] {
        symlink(outside.join("through-link"), workspace.join("notes").join(link)).unwrap();
    }
    let absolute = outside.join("absolute");
    let names = ["../up", "../../outside/up", absolute.to_str().unwrap(), "link", ""];
    let run = calling(scenario, names.map(|name| note(name, "escaped")));
    assert_eq!(errors(&run), [true; 5]);
    assert_eq!([contents_under(&workspace), contents_under(&outside)], [["kept"], ["kept"]]);

    let scenario = allowed();
    let outside = scenario.workspace().with_file_name("outside");
    symlink(&outside, scenario.workspace().join("notes")).unwrap();
    let run = calling(scenario, [note("first", "escaped")]);
    assert_eq!((errors(&run), contents_under(&outside)), (vec![true], vec!["kept".to_owned()]));
}

#[test]
fn json_written_as_a_string_stays_a_string_where_one_is_wanted() {
    let scenario = Scenario::agent(Protocol::OpenAi).set("AGENT_SANDBOX_MODE", "allow");
    let run = calling(scenario, [note("list", r#"["a", "b"]"#)]);

    assert_eq!(contents_under(&run.workspace()), [r#"["a", "b"]"#]);
}
