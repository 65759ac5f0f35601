//! Servers and lists with the oddities of real ones.

use std::fs;

use serde_json::{Value, json};

use super::{StdioServer, agent_with, errors, with_servers};
use crate::PROJECT;
use crate::audit::{Run, assert_contains, assert_lacks};
use crate::scenario::{GOAL, Scenario, done, in_order, no_model};
use crate::support::model::{Protocol, Reply};
use crate::support::project::Stack;

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/features/mcp/odd_server.mjs");
const TOKEN: &str = "dummy-login-4711";

fn odd(era: &str, more: Value) -> Value {
    let mut entry = json!({"command": "node", "args": [SERVER, era], "readOnly": true});
    entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    entry
}

fn call(tool: &str) -> Reply {
    Reply::call(&format!("demo__{tool}"), json!({}))
}

fn texts(run: &Run, index: usize) -> Vec<&str> {
    run.request(index).results().iter().map(|result| result.text.as_str()).collect()
}

fn offered(run: &Run) -> Vec<&str> {
    run.request(0).tool_names().into_iter().filter(|name| name.starts_with("demo__")).collect()
}

#[test]
fn an_odd_tool_is_mended_or_left_out_by_name() {
    for era in ["older", "current"] {
        let run = agent_with(odd(era, json!({}))).run(|request| {
            let names = request.tool_names().into_iter();
            let twins = names.filter(|name| name.contains("xxx") || name.contains("save_file"));
            match request.index {
                0 => Reply::call("demo__either", json!({"id": 7}))
                    .and_call("demo__either", json!({"id": 7, "url": "both"}))
                    .and_call("demo__both", json!({"age": 7}))
                    .and_call("demo__dated", json!({"n": 1}))
                    .and_call("demo__dated", json!({"n": 0}))
                    .and_call("demo__patterned", json!({"word": "any", "far": 1}))
                    .and_call("demo__absent", json!({}))
                    .and_call("demo__odata", json!({"_filter": "open"})),
                1 => twins.fold(Reply::empty(), |reply, name| reply.and_call(name, json!({}))),
                _ => done(),
            }
        });

        assert_eq!(run.status(), "ok", "{}", run.finished);
        assert_eq!(errors(&run, 1), [false, true, true, false, true, false, false, false]);
        assert_eq!(texts(&run, 1)[7], r#"odata {"$filter":"open"}"#);
        let mut reached = texts(&run, 2);
        reached.sort();
        let long = |last| format!("{}{last} {{}}", "x".repeat(70));
        assert_eq!(reached, ["save.file {}", "save_file {}", &long('a'), &long('b')]);
        assert_eq!(offered(&run).len(), 18);
        for tool in ["hopeless", "scalar"] {
            assert_contains(&run.finished.stderr, &format!("the tool {tool} is left out"));
        }
        let tools = &run.request(0).tools;
        for (name, schema) in tools {
            assert!(name.len() <= 64 && schema["type"] == "object", "{name}");
            assert!(schema["properties"].is_object(), "{name}");
            assert!(["oneOf", "anyOf", "allOf"].iter().all(|it| schema[it].is_null()), "{name}");
        }
        let schema = |tool| &tools.iter().find(|(name, _)| name == tool).unwrap().1;
        let either = json!({"id": {"type": "integer"}, "url": {"type": "string"}});
        assert_eq!(schema("demo__either"), &json!({"type": "object", "properties": either}));
        assert_eq!(schema("demo__both")["required"], json!(["name"]));
    }
}

#[test]
fn a_server_that_quits_when_offered_the_current_protocol_is_reached() {
    let run = agent_with(odd("touchy", json!({}))).run(in_order([call("plain"), done()]));
    assert_eq!(texts(&run, 1), ["plain {}"]);
}

#[test]
fn results_are_cut_keep_their_data_and_lose_their_secrets() {
    let run = agent_with(odd("older", json!({"env": {"LOGIN": "${DEMO_LOGIN}"}})))
        .env("DEMO_LOGIN", TOKEN)
        .run(in_order([call("huge"), call("data"), call("twice"), call("leak"), done()]));

    assert!(texts(&run, 1)[0].starts_with("wide wide") && texts(&run, 1)[0].len() < 100_000);
    assert_eq!(texts(&run, 2), ["Found one.\n{\"id\":4711,\"open\":true}"]);
    assert_eq!(texts(&run, 3), [r#"{"id": 4711}"#]);
    assert_contains(texts(&run, 4)[0], "bad token [secret]");
    run.assert_never_shows(TOKEN);
}

#[test]
fn a_failed_start_shows_the_servers_last_words_without_its_secret() {
    let script = r#"echo "refused: $API_TOKEN" >&2; sleep 0.2"#;
    let entry = json!({"command": "sh", "args": ["-c", script], "env": {"API_TOKEN": TOKEN}});
    let run = agent_with(entry).run(no_model);

    assert_contains(run.error(), "refused: [secret]");
    run.assert_never_shows(TOKEN);
}

#[test]
fn a_call_that_times_out_is_cancelled_at_the_server() {
    let own = agent_with(odd("current", json!({"timeout": 2000})));
    let shared = agent_with(odd("older", json!({}))).set("AGENT_TOOL_TIMEOUT_SECONDS", 2);
    for scenario in [own, shared] {
        let run = scenario.run(in_order([call("hang"), call("state"), done()]));

        assert_contains(texts(&run, 1)[0], "timed out after 2 s");
        assert_contains(texts(&run, 2)[0], r#""cancelled":1"#);
    }
}

#[test]
fn a_list_chooses_tools_folders_and_defaults() {
    let fields = json!({
        "tools": ["state", "mistyped"], "cwd": "inner", "timeout": 60,
        "env": {"REGION": "${NEVER_SET:-north}"},
    });
    let off = json!({"command": "no-such-program", "args": ["${NEVER_SET}"], "disabled": true});
    let servers = json!({"demo": odd("older", fields), "off": off});
    let scenario = with_servers(Scenario::agent(Protocol::OpenAi), servers);
    let inner = scenario.workspace().with_file_name("inner");
    fs::create_dir(&inner).unwrap();
    let run = scenario.run(in_order([call("state"), done()]));

    assert_eq!(offered(&run), ["demo__state"]);
    let state: Value = serde_json::from_str(texts(&run, 1)[0]).unwrap();
    let cwd = inner.canonicalize().unwrap();
    assert_eq!(state, json!({"cancelled": 0, "cwd": cwd, "region": "north"}));
    assert_contains(&run.finished.stderr, "it has no tool mistyped");
    assert_lacks(&run.finished.stderr, "left out");
}

#[test]
fn a_bad_list_stops_the_program_and_names_the_fault() {
    for (entry, fault) in [
        (odd("older", json!({"readonly": true})), "readonly"),
        (odd("older", json!({"timeout": 0})), "timeout"),
        (odd("older", json!({"url": "http://127.0.0.1/"})), "either command"),
        (json!({"url": "localhost/mcp"}), "http://"),
    ] {
        let (finished, _) = agent_with(entry).output(&["run", GOAL], no_model);

        assert_eq!(finished.code, Some(2), "{finished}");
        assert_contains(&finished.stderr, "the server demo");
        assert_contains(&finished.stderr, fault);
    }
}

#[test]
fn a_command_that_starts_no_server_needs_no_token() {
    let entry = odd("older", json!({"env": {"LOGIN": "${NEVER_SET}"}}));
    let (finished, _) = agent_with(entry).output(&["runs"], no_model);
    assert_eq!(finished.code, Some(0), "{finished}");
}

#[test]
fn a_server_behind_a_launcher_does_not_outlive_the_run() {
    let server = StdioServer::new();
    let script = r#"exec 3<&0; node "$1" older <&3 & echo $! > "$0"; wait"#;
    let fields = json!({
        "command": "sh", "args": ["-c", script, server.pid_file(), SERVER], "env": {"LINGER": "1"},
    });
    let run = agent_with(odd("older", fields)).run(in_order([call("plain"), done()]));

    assert_eq!(errors(&run, 1), [false]);
    server.assert_gone();
}

#[test]
fn too_many_tools_are_refused_before_a_plan_is_paid_for() {
    let servers = json!({"demo": odd("older", json!({"env": {"MORE_TOOLS": "40"}}))});
    let run = with_servers(Scenario::team(Protocol::Anthropic), servers).run(no_model);

    assert_eq!(run.spent(), 0);
    assert_contains(run.error(), "`tools`");
}

#[test]
fn a_program_without_its_list_says_so() {
    let scenario = Scenario::agent(Protocol::Anthropic);
    let elsewhere = scenario.workspace().with_file_name("site-packages");
    let scenario = match PROJECT.stack {
        // A copy of the package that is found first stands for an installed one.
        Stack::Python => {
            let source = PROJECT.dir.join("src");
            crate::succeed(PROJECT.command("cp -R").arg(source).arg(&elsewhere));
            scenario.env("PYTHONPATH", elsewhere)
        }
        _ => scenario.set("AGENT_MCP_CONFIG", elsewhere.display()),
    };
    let (finished, _) = scenario.output(&["run", GOAL], no_model);

    assert_eq!(finished.code, Some(2), "{finished}");
    assert_contains(&finished.stderr, &PROJECT.setting("AGENT_MCP_CONFIG"));
}
