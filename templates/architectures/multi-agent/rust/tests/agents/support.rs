//! The team with your workers and tools, and with fixed limits, so that you can change theirs.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use crate::agent::model::{ModelError, Reply, Request, Retry, Scripted};
use crate::agent::outcome::Stopped;
use crate::agent::parts::{OpenSource, ToolSource};
use crate::agent::tools::{Effect, Tool, ToolOutput};
use crate::agent::{Config, Env, Parts, Run, setup};
use crate::agents::config::{PLANNER_ROLE, SYNTHESIZER_ROLE};
use crate::agents::{RunOutcome, Team, TeamConfig, run_lead};

pub fn settings() -> Env {
    Env::default()
        .with("AGENTS_FAN_OUT_CAP", 3)
        .with("AGENTS_RUN_TOKEN_BUDGET", 500_000)
        .with("AGENT_MAX_OUTPUT_TOKENS", 4_096)
}

pub fn parts(env: &Env) -> Parts {
    let mut parts = setup(Config::from_env(env).unwrap()).unwrap();
    parts.result_type = None;
    let real = std::mem::take(&mut parts.tool_sources);
    let named = Mutex::default();
    parts.tool_sources.push(Arc::new(StandIns { real, named }));
    parts
}

/// Starts no server. Each tool that a worker names from one gets a stand-in.
struct StandIns {
    real: Vec<Arc<dyn ToolSource>>,
    named: Mutex<BTreeSet<String>>,
}

impl ToolSource for StandIns {
    fn may_offer(&self, name: &str) -> bool {
        self.named.lock().unwrap().insert(name.to_owned());
        self.real.iter().any(|source| source.may_offer(name))
    }

    fn open<'a>(&'a self, _: &'a Run) -> BoxFuture<'a, Result<OpenSource, Stopped>> {
        let run = |_: Value, _| async { Ok(ToolOutput::new("")) };
        let stand_in = |name: &String| Tool::new(name, "A stand-in.", Effect::Read, run);
        let tools = self.named.lock().unwrap().iter().map(stand_in).collect();
        let close = Box::pin(async {});
        Box::pin(async { Ok(OpenSource { tools, close }) })
    }
}

pub async fn run(env: &Env, model: &Arc<Scripted>) -> RunOutcome {
    let mut parts = parts(env);
    parts.model = Some(model.clone());
    let team = Team::new(parts, TeamConfig::from_env(env).unwrap()).unwrap();
    run_lead(&team, "the goal", &team.new_run()).await
}

/// A plan for the first worker that `request` lists, with each brief's objective and needs.
pub fn plan(request: &Request, briefs: &[(&str, &[usize])]) -> Reply {
    let system = &request.conversation.preamble.system;
    let workers = system.rsplit_once("Your workers:\n- ").unwrap().1;
    let worker = workers.split_once(':').unwrap().0;
    let brief = |(objective, needs): &(&str, &[usize])| json!({ "worker": worker, "objective": objective, "output_format": "Text.", "needs": needs });
    let tasks: Vec<Value> = briefs.iter().map(brief).collect();
    Reply::calling([("submit_plan", json!({ "tasks": tasks }))])
}

/// Plans `briefs`. Each worker reports on its task, unless it is told to fail.
pub fn team_of(briefs: &'static [(&str, &[usize])]) -> Arc<Scripted> {
    Scripted::answering(|request| match request.role.as_str() {
        PLANNER_ROLE => Ok(plan(request, briefs)),
        SYNTHESIZER_ROLE => Ok(Reply::saying("The answer.")),
        _ => work(request),
    })
}

pub fn work(request: &Request) -> Result<Reply, ModelError> {
    if input_of(request).starts_with("Objective: fail") {
        return Err(ModelError::free("the server said no", Retry::Never));
    }
    let summary = format!("Report of {}.", request.task_id.as_deref().unwrap());
    let report = json!({ "summary": summary, "citations": ["never-opened.md"] });
    Ok(Reply::calling([("submit_report", report)]))
}

pub fn input_of(request: &Request) -> &str {
    request.texts().next().unwrap()
}
