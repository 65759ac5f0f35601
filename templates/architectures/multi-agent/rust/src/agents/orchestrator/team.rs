//! A team's settings, and its way to a model.

use std::sync::Arc;

use crate::agent::config::Config;
use crate::agent::job::{Finished, Job};
use crate::agent::run::{Run, Stopped};
use crate::agents::config::{self, TeamConfig};
use crate::agents::runtime::{AgentRunner, LoopRunner};
use crate::agents::workers;

#[derive(Clone)]
pub struct Team {
    pub config: Config,
    pub limits: TeamConfig,
    pub runner: Arc<dyn AgentRunner>,
}

impl Team {
    /// The team, on the configured server or on the offline stand-in.
    pub fn connect(config: Config, limits: TeamConfig, offline: bool) -> anyhow::Result<Self> {
        let runner = if offline {
            LoopRunner::offline(&config, &limits)
        } else {
            let lead = [config::PLANNER_ROLE, config::SYNTHESIZER_ROLE].map(str::to_owned);
            let workers = workers::ROLES.iter().map(|role| role.model_role());
            let roles: Vec<String> = lead.into_iter().chain(workers).collect();
            LoopRunner::online(&config, &roles)?
        };
        Ok(Self {
            config,
            limits,
            runner: Arc::new(runner),
        })
    }

    pub fn new_run(&self) -> Run {
        Run::new(self.limits.run_token_budget)
    }

    pub(super) async fn run_as_lead(&self, job: &Job, run: &Run) -> Result<Finished, Stopped> {
        let mut finished = self.runner.run(job, &run.of(&job.role, None)).await;
        finished.stopped.take().map_or(Ok(finished), Err)
    }
}
