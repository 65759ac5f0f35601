//! What carries out the jobs of the lead and the workers.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::offline::OfflineTeam;
use crate::agent::job::{Finished, Job};
use crate::agent::run_loop::run_loop;
use crate::agent::runtime::Runtime;
use crate::agent::{Parts, Run};

/// Carries out one job for the lead or a worker. Implement it to bring an agent of your own.
///
/// The ceiling holds only if a runner reserves from `run.ledger` before each request.
pub trait AgentRunner: Send + Sync {
    fn run<'a>(&'a self, job: &'a Job, run: &'a Run) -> BoxFuture<'a, Finished>;
}

/// Runs jobs in this project's tool loop.
pub struct LoopRunner(pub Arc<Runtime>);

impl AgentRunner for LoopRunner {
    fn run<'a>(&'a self, job: &'a Job, run: &'a Run) -> BoxFuture<'a, Finished> {
        Box::pin(run_loop(&self.0, job, run))
    }
}

/// The runtime for `roles`. Offline, it plans up to `most_briefs` for the `workers`.
pub fn connect(
    parts: Parts,
    roles: &[String],
    workers: Vec<&'static str>,
    most_briefs: usize,
) -> anyhow::Result<Arc<Runtime>> {
    Runtime::new(
        parts,
        roles,
        Arc::new(OfflineTeam {
            workers,
            most_briefs,
        }),
    )
}
