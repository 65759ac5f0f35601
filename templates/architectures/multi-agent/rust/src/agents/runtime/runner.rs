use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::offline::OfflineTeam;
use crate::agent::job::{Finished, Job};
use crate::agent::model::{HttpModel, Model};
use crate::agent::{Agent, Config, Run};
use crate::agents::config::TeamConfig;

/// Carries out one job for the lead or a worker. Implement it to bring an agent of your own.
///
/// The ceiling holds only if a runner reserves from `run.ledger` before each request.
pub trait AgentRunner: Send + Sync {
    fn run<'a>(&'a self, job: &'a Job, run: &'a Run) -> BoxFuture<'a, Finished>;
}

/// Runs jobs in this project's tool loop.
pub struct LoopRunner(Agent);

impl LoopRunner {
    pub fn new(config: &Config, model: Arc<dyn Model>) -> Self {
        let config = config.clone();
        Self(Agent { config, model })
    }

    pub fn online(config: &Config, roles: &[String]) -> anyhow::Result<Self> {
        Ok(Self::new(config, Arc::new(HttpModel::new(config, roles)?)))
    }

    pub fn offline(config: &Config, limits: &TeamConfig) -> Self {
        let fan_out_cap = limits.fan_out_cap;
        Self::new(config, Arc::new(OfflineTeam { fan_out_cap }))
    }
}

impl AgentRunner for LoopRunner {
    fn run<'a>(&'a self, job: &'a Job, run: &'a Run) -> BoxFuture<'a, Finished> {
        Box::pin(self.0.run_loop(job, run))
    }
}
