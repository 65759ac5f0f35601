//! Runs the real lead, loop and tools around a scripted model.

use std::sync::Arc;

use serde_json::json;

use crate::agent::model::{self, Conversation, Reply};
use crate::agent::{Config, Env};
use crate::agents::config::{PLANNER_ROLE, SYNTHESIZER_ROLE};
use crate::agents::runtime::LoopRunner;
use crate::agents::{self, RunOutcome, Team, TeamConfig};
use crate::script::{self, Answer, Script};

pub const GOAL: &str = "When does the ferry leave?";

pub fn settings() -> Env {
    script::settings()
        .with("AGENTS_FAN_OUT_CAP", 5)
        .with("AGENTS_RUN_TOKEN_BUDGET", 375_000)
}

/// Plans a brief per objective, lets `work` play the workers, and answers.
pub fn script(objectives: &'static [&str], work: fn(&Conversation) -> Answer) -> Arc<Script> {
    Script::new(move |request| match request.role.as_str() {
        PLANNER_ROLE => Ok(plan(request, objectives)),
        SYNTHESIZER_ROLE => Ok(Reply::saying("The answer.")),
        _ => work(request),
    })
}

/// Briefs for whichever worker the planner is offered first, with one tool each.
pub fn plan(request: &Conversation, objectives: &[&str]) -> Reply {
    let (_, workers) = request.system.split_once("\n- ").unwrap();
    let (worker, _) = workers.split_once(':').unwrap();
    let brief = |objective| {
        json!({
            "worker": worker,
            "objective": objective,
            "output_format": "One line.",
            "tools": ["read_file", "write_note"],
        })
    };
    let tasks: Vec<_> = objectives.iter().map(brief).collect();
    Reply::calling([("submit_plan", json!({ "tasks": tasks }))])
}

pub fn report(summary: &str, citations: &[&str]) -> Answer {
    let report = json!({ "summary": summary, "citations": citations });
    Ok(Reply::calling([("submit_report", report)]))
}

pub fn input(request: &Conversation) -> &str {
    model::offline::input(request)
}

pub fn requests_of(script: &Script, role_ending: &str) -> Vec<Conversation> {
    let mut requests = script.requests();
    requests.retain(|request| request.role.ends_with(role_ending));
    requests
}

/// With no script, the offline stand-in plays the model.
pub async fn run(env: Env, script: Option<&Arc<Script>>) -> RunOutcome {
    let (env, _folder) = script::with_long_file(env);
    let config = Config::from_env(&env).unwrap();
    let mut team = Team::connect(config, TeamConfig::from_env(&env).unwrap(), true).unwrap();
    if let Some(script) = script {
        team.runner = Arc::new(LoopRunner::new(&team.config, script.clone()));
    }
    agents::run_lead(&team, GOAL, &team.new_run()).await
}
