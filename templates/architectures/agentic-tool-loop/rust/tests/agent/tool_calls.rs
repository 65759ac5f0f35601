use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, Mutex};

use serde_json::json;

use crate::agent::toolbox::Toolbox;
use crate::agent::tools::{Effect, Tool, ToolCall, ToolOutput};
use crate::agent::{Config, Env, Run};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct NoArgs {}

fn tool(name: &str, effect: Effect, body: impl Fn() -> String + Send + Sync + 'static) -> Tool {
    let body = Arc::new(body);
    Tool::new(name, "A test tool.", effect, move |_: NoArgs, _| {
        let body = body.clone();
        async move { Ok(ToolOutput::new(body())) }
    })
}

/// Says how often it has run.
fn counter(name: &str, effect: Effect) -> Tool {
    let runs = AtomicUsize::new(1);
    let count = move || runs.fetch_add(1, Ordering::SeqCst).to_string();
    tool(name, effect, count)
}

/// The texts and errors of one turn that calls `names`.
async fn call(env: Env, tools: Vec<Tool>, names: &[&str]) -> Vec<String> {
    let toolbox = Toolbox::new(&Config::from_env(&env).unwrap(), tools);
    let call = |name: &&str| ToolCall::new("id", name, json!({}));
    let calls: Vec<ToolCall> = names.iter().map(call).collect();
    let results = toolbox.call_all(&calls, &Run::new(0)).await.unwrap();
    let text = |result: Result<ToolOutput, _>| result.map_or_else(|error| error, |it| it.text);
    results.into_iter().map(text).collect()
}

fn sandbox(mode: &str) -> Env {
    Env::default().with("AGENT_SANDBOX_MODE", mode)
}

#[tokio::test]
async fn the_sandbox_decides_on_writes() {
    for (mode, expected) in [("deny", "denied"), ("dry-run", "not run"), ("allow", "1")] {
        let tools = vec![counter("write", Effect::Write)];
        let results = call(sandbox(mode), tools, &["write"]).await;
        assert!(results[0].contains(expected), "{mode}: {results:?}");
    }
}

#[tokio::test]
async fn results_are_cached_until_a_write() {
    let read = counter("read", Effect::Read).cacheable();
    let tools = vec![read, counter("write", Effect::Write)];
    let results = call(sandbox("allow"), tools, &["read", "read", "write", "read"]).await;
    assert_eq!(results, ["1", "1", "1", "2"]);
}

#[tokio::test]
async fn reads_run_side_by_side() {
    let both = Barrier::new(2);
    let meet = move || both.wait().is_leader().to_string();
    let tools = vec![tool("meet", Effect::Read, meet)];
    let mut results = call(Env::default(), tools, &["meet", "meet"]).await;
    results.sort();
    assert_eq!(results, ["false", "true"]);
}

#[tokio::test]
async fn a_panic_is_an_error_and_a_long_result_is_cut() {
    let tools = vec![
        tool("panic", Effect::Read, || panic!("on purpose")),
        tool("long", Effect::Read, || "x".repeat(99)),
    ];
    let env = Env::default().with("AGENT_TOOL_RESULT_CHAR_LIMIT", 20);
    let results = call(env, tools, &["panic", "long"]).await;
    assert_eq!(results, ["the tool panicked", "xxxxxxxxxxxxxx [cut]"]);
}

#[tokio::test]
async fn a_tool_that_blocks_times_out() {
    let (_release_at_end, gate) = std::sync::mpsc::channel::<String>();
    let gate = Mutex::new(gate);
    let block = move || gate.lock().unwrap().recv().unwrap_or_default();
    let env = Env::default().with("AGENT_TOOL_TIMEOUT_SECONDS", 0.2);
    let results = call(env, vec![tool("block", Effect::Read, block)], &["block"]).await;
    assert!(results[0].contains("timed out"));
}
