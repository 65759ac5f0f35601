//! The bound against a real tokenizer, on a local server that we did not write, such as llama.cpp.

use std::sync::{Arc, Mutex};
use std::{env, fs};

use serde_json::{Value, json};

use crate::audit::number;
use crate::budget::dense_text;
use crate::scenario::{GOAL, Scenario, in_order, no_model, read};
use crate::support::model::{Protocol, Reply, Request, Usage};

fn server_url() -> String {
    let port = env::var("GROUNDPLAN_REAL_SERVER_PORT").expect("set GROUNDPLAN_REAL_SERVER_PORT");
    format!("http://127.0.0.1:{port}")
}

/// Prints and checks what was counted against what was reserved, turn by turn.
fn compare(label: &str, turns: impl IntoIterator<Item = (u64, u64)>) {
    let turns = Vec::from_iter(turns);
    println!("{label}: counted and reserved {turns:?}");
    assert!(!turns.is_empty() && turns.iter().all(|(counted, reserved)| counted <= reserved));
}

#[test]
#[ignore = "needs a local model server: see docs/conformance.md"]
fn it_answers_and_never_counts_more_than_was_reserved() {
    for protocol in Protocol::ALL {
        for (name, scenario) in [
            ("prose", Scenario::agent(protocol).goal("What is the capital of France?")),
            ("digits", Scenario::agent(protocol).goal("3,1,4,1,5,9,2,6,".repeat(150))),
            ("non-ASCII", Scenario::agent(protocol).goal("𒀀ꙮ🦀".repeat(200))),
            ("team", Scenario::team(protocol)),
        ] {
            let run = scenario
                .set("AGENT_MAX_OUTPUT_TOKENS", 64)
                .slow_model()
                .model_at(server_url())
                .run(no_model);

            let sizes =
                |turn: &Value| (number(&turn["input_tokens"]), number(&turn["reserved_input"]));
            compare(
                &format!("{protocol:?} {name} ({})", run.status()),
                run.events("turn").into_iter().map(sizes),
            );
        }
    }
}

/// Sends a request on to the real server, and returns what that counted as its input.
fn count_input(request: &Request) -> u64 {
    let mut body = request.body.clone();
    for cap in ["max_tokens", "max_completion_tokens", "max_output_tokens"] {
        if let Some(cap) = body.get_mut(cap) {
            *cap = json!(1);
        }
    }
    body.as_object_mut().unwrap().retain(|field, _| !field.starts_with("stream"));
    // Encrypted reasoning is for the server that made it.
    if let Some(Value::Array(items)) = body.get_mut("input") {
        items.retain(|item| item["type"] != "reasoning");
    }
    let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let post = agent.post(server_url() + request.protocol.path()).content_type("application/json");
    let reply = post.send(body.to_string()).unwrap().into_body().into_reader();
    let usage = &serde_json::from_reader::<_, Value>(reply).unwrap()["usage"];
    let parts =
        ["prompt_tokens", "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    parts.iter().filter_map(|part| usage[part].as_u64()).sum()
}

/// A small model rarely calls tools, so here the calls are scripted and only the counts are real.
#[test]
#[ignore = "needs a local model server: see docs/conformance.md"]
fn it_accepts_a_history_of_tool_calls_and_counts_it_within_the_bound() {
    for protocol in Protocol::ALL {
        let replies = in_order([
            read("digits.txt"),
            read("dense.txt").and_call("search_files", json!({"query": "漢字"})),
            (0..12).fold(Reply::empty(), |reply, _| reply.and_call("list_files", json!({}))),
            Reply::empty().and_raw_call("read_file", "{\"pa").cut_off(),
            Reply::text("Done."),
        ]);
        let counts = Arc::new(Mutex::new(Vec::new()));
        let counted = Arc::clone(&counts);
        let scenario = Scenario::agent(protocol)
            .slow_model()
            .set("AGENT_TOOL_RESULT_CHAR_LIMIT", 1200)
            .file("digits.txt", "31415926".repeat(200))
            .file("dense.txt", dense_text());
        let trace = tempfile::NamedTempFile::new().unwrap();
        let args = ["run", GOAL, "--trace", trace.path().to_str().unwrap()];
        let (finished, _) = scenario.output(&args, move |request| {
            let input = count_input(request);
            counted.lock().unwrap().push(input);
            replies(request).usage(Usage::Claimed(json!(input), json!(1)))
        });

        assert_eq!(finished.code, Some(0), "{finished}");
        let trace = fs::read_to_string(trace).unwrap();
        let lines = trace.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let reserved = lines.filter_map(|line| line["reserved_input"].as_u64());
        compare(
            &format!("{protocol:?} tool calls"),
            counts.lock().unwrap().iter().copied().zip(reserved),
        );
    }
}
