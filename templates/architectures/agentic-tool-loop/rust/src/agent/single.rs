//! The single agent: one job, with every tool.

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use serde_json::Value;

use super::budget::usage::Budget;
use super::config::{AGENT_ROLE, Config, HAS_TEAM};
use super::constants::RESULT_CORRECTIONS;
use super::follow_up::AGENT_JOB;
use super::job::{Finished, Job, LastTurn};
use super::lifecycle::{self, Conclusion, Engine, NewRun};
use super::model::Offline;
use super::outcome::Outcome;
use super::parts::Parts;
use super::run::Run;
use super::run_loop::run_loop;
use super::runtime::Runtime;
use super::store::Kind;
use super::toolbox::Toolbox;
use super::{prompts, setup};

#[derive(Clone)]
pub struct Agent(Arc<Runtime>);

impl Agent {
    /// The agent that `setup` describes, on the configured server or on the offline stand-in.
    pub fn connect(config: Config, offline: bool) -> Result<Self> {
        Self::new(setup::setup(Config { offline, ..config })?)
    }

    pub fn new(parts: Parts) -> Result<Self> {
        let roles = [AGENT_ROLE.to_owned()];
        parts
            .config
            .check_names(&parts.settings, (!HAS_TEAM).then_some(&roles))?;
        Ok(Self(Runtime::new(parts, &roles, Arc::new(Offline))?))
    }

    pub fn new_run(&self) -> NewRun {
        NewRun::default()
    }

    /// Works on `goal`. Whatever goes wrong is in the outcome, with what it cost.
    pub async fn answer(&self, goal: &str, run: &NewRun) -> Outcome {
        lifecycle::answer(self, goal, run).await
    }

    fn job(&self, tools: Toolbox, run: &Run) -> Job {
        let result_type = &self.0.parts.result_type;
        let has_history = run
            .journal
            .transcript(|it| !it.conversation.messages.is_empty());
        Job {
            role: AGENT_ROLE.to_owned(),
            system: prompts::SYSTEM.to_owned(),
            input: if has_history {
                run.terms.goal.clone()
            } else {
                run.goal_in_context()
            },
            tools,
            max_turns: run.terms.limits["max_turns"]
                .as_u64()
                .unwrap_or(self.0.config().max_turns),
            turns_setting: Some("AGENT_MAX_TURNS"),
            submits: result_type.iter().cloned().collect(),
            corrections: result_type.as_ref().map(|_| RESULT_CORRECTIONS),
            last_turn: Some(LastTurn {
                notice: prompts::LAST_TURN,
                held_back: false,
            }),
            streams: true,
        }
    }
}

impl Engine for Agent {
    fn runtime(&self) -> &Runtime {
        &self.0
    }

    fn kind(&self) -> Kind {
        Kind::Agent
    }

    fn limits(&self) -> (Budget, Value) {
        let config = self.0.config();
        let budget = Budget {
            tokens: config.max_total_tokens,
            setting: "AGENT_MAX_TOTAL_TOKENS".to_owned(),
            usd: config.run_limit,
        };
        (budget, serde_json::json!({ "max_turns": config.max_turns }))
    }

    fn work<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, Conclusion> {
        Box::pin(async move {
            let run = &run.of(AGENT_JOB, AGENT_ROLE, None, None);
            let work = |tools| async move {
                let job = self.job(tools, run);
                Ok(run.once(run_loop(&self.0, &job, run)).await)
            };
            let finished = Toolbox::with(&self.0.parts, run, work).await;
            Conclusion {
                finished: finished.unwrap_or_else(Finished::from),
                ..Conclusion::default()
            }
        })
    }
}
