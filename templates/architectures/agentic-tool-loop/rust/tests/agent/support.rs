//! The machinery with plain parts, so that these tests hold whatever you put in `setup`.

use std::sync::Arc;

use serde_json::json;

use crate::agent::model::{Reply, Request, Scripted};
use crate::agent::sandbox::Decision;
use crate::agent::{Config, Env, Parts, prompts, tools};

/// Fixes the limits that tests rely on, so that you can change their defaults.
pub fn settings() -> Env {
    Env::default()
        .with("AGENT_MAX_TURNS", 50)
        .with("AGENT_MAX_TOTAL_TOKENS", 200_000)
        .with("AGENT_MAX_OUTPUT_TOKENS", 4_096)
}

/// Every registered tool, and a policy that allows every write.
pub fn parts(env: &Env, model: &Arc<Scripted>) -> Parts {
    let mut parts = Parts::new(Config::from_env(env).unwrap());
    parts.tools = tools::registered();
    parts.policy = |_, _| Box::pin(async { Decision::Allow });
    parts.model = Some(model.clone());
    parts
}

/// Settings with a workspace whose `long.txt` fills a tool result.
pub fn with_long_file(env: Env) -> (Env, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let text = "The ferry leaves at noon.\n".repeat(1_000);
    std::fs::write(folder.path().join("long.txt"), text).unwrap();
    (env.with("AGENT_WORKSPACE", folder.path().display()), folder)
}

pub fn read_long_file() -> Reply {
    Reply::calling([("read_file", json!({ "path": "long.txt" }))])
}

pub fn write_note() -> Reply {
    Reply::calling([("write_note", json!({ "name": "a.md", "text": "hello" }))])
}

/// Reads for as long as it may, and then answers.
pub fn reader() -> Arc<Scripted> {
    let was_warned = |request: &Request| request.texts().any(|text| text == prompts::LAST_TURN);
    Scripted::answering(move |request| match was_warned(request) {
        true => Ok(Reply::saying("At noon.")),
        false => Ok(read_long_file()),
    })
}

/// Gives these replies in turn.
pub fn in_order(replies: impl IntoIterator<Item = Reply>) -> Arc<Scripted> {
    Scripted::new(
        replies
            .into_iter()
            .map(|reply| (crate::agent::config::AGENT_ROLE, reply)),
    )
}

pub async fn answer(parts: Parts) -> crate::agent::Outcome {
    let agent = crate::agent::Agent::new(parts).unwrap();
    agent.answer("the goal", &agent.new_run()).await
}

/// What the model was last told of its calls.
pub fn last_results(model: &Scripted) -> Vec<String> {
    let request = model.requests().pop().unwrap();
    request.results().map(|result| result.labelled()).collect()
}
