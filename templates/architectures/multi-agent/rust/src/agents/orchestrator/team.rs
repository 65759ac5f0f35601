//! A team, as a program connects it and gives it goals.

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde_json::{Value, json};

use super::lead::lead;
use crate::agent::budget::usage::Budget;
use crate::agent::config::AGENT_ROLE;
use crate::agent::lifecycle::{self, Conclusion};
use crate::agent::runtime::Runtime;
use crate::agent::store::Kind;
use crate::agent::{Config, Engine, NewRun, Outcome, Parts, Run, setup};
use crate::agents::config::{PLANNER_ROLE, RUN_BUDGET_SETTING, SYNTHESIZER_ROLE, TeamConfig};
use crate::agents::contracts::result::WorkerResult;
use crate::agents::contracts::task::DroppedBrief;
use crate::agents::runtime::{self, AgentRunner, LoopRunner};
use crate::agents::workers::ROLES;

#[derive(Clone)]
pub struct Team {
    pub limits: TeamConfig,
    pub runner: Arc<dyn AgentRunner>,
    runtime: Arc<Runtime>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RunOutcome {
    #[serde(flatten)]
    pub run: Outcome,
    pub dropped: Vec<DroppedBrief>,
    /// In the order of their tasks.
    pub workers: Vec<WorkerResult>,
}

/// Gives `goal` to the team. Whatever goes wrong is in the outcome, with what it cost.
pub async fn run_lead(team: &Team, goal: &str, run: &NewRun) -> RunOutcome {
    lifecycle::answer(team, goal, run).await.into()
}

impl Team {
    /// The team that `setup` describes, on the configured servers or on the offline stand-in.
    pub fn connect(config: Config, limits: TeamConfig, offline: bool) -> Result<Self> {
        Self::new(setup(Config { offline, ..config })?, limits)
    }

    pub fn new(parts: Parts, limits: TeamConfig) -> Result<Self> {
        for role in ROLES {
            if let Some(tool) = role.unknown_tool(|name| parts.may_offer(name)) {
                anyhow::bail!(
                    "the worker {} lists the tool {tool}, which does not exist",
                    role.name
                );
            }
        }
        let mut roles = [PLANNER_ROLE, SYNTHESIZER_ROLE].map(str::to_owned).to_vec();
        roles.extend(ROLES.iter().map(|role| role.model_role()));
        let all_roles = [roles.clone(), vec![AGENT_ROLE.to_owned()]].concat();
        parts
            .config
            .check_names(&parts.settings, Some(&all_roles))?;
        let workers = ROLES.iter().map(|role| role.name).collect();
        let runtime = runtime::connect(parts, &roles, workers, limits.fan_out_cap)?;
        let runner = Arc::new(LoopRunner(runtime.clone()));
        Ok(Self {
            limits,
            runner,
            runtime,
        })
    }

    pub fn new_run(&self) -> NewRun {
        NewRun::default()
    }
}

impl Engine for Team {
    fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    fn kind(&self) -> Kind {
        Kind::Team
    }

    fn limits(&self) -> (Budget, Value) {
        let budget = Budget {
            tokens: self.limits.run_token_budget,
            setting: RUN_BUDGET_SETTING.to_owned(),
            usd: self.runtime.config().run_limit,
        };
        (budget, json!(self.limits))
    }

    fn work<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, Conclusion> {
        // A run keeps the limits that it was accepted under.
        let limits = serde_json::from_value(run.terms.limits.clone())
            .unwrap_or_else(|_| self.limits.clone());
        Box::pin(lead(&self.runtime.parts, self.runner.as_ref(), limits, run))
    }
}

impl From<Outcome> for RunOutcome {
    fn from(mut run: Outcome) -> Self {
        let mut take = |name| run.details.shift_remove(name).unwrap_or_default();
        let (dropped, workers) = (take("dropped"), take("workers"));
        Self {
            dropped: serde_json::from_value(dropped).unwrap_or_default(),
            workers: serde_json::from_value(workers).unwrap_or_default(),
            run,
        }
    }
}
