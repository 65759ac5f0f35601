//! What every step of one run has to work with.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;

use crate::agent::budget::pacing::Allowance;
use crate::agent::job::{Finished, Job};
use crate::agent::outcome::Stopped;
use crate::agent::toolbox::Toolbox;
use crate::agent::{Parts, Run};
use crate::agents::config::TeamConfig;
use crate::agents::runtime::AgentRunner;

pub struct Crew<'a> {
    pub parts: &'a Parts,
    pub runner: &'a dyn AgentRunner,
    pub limits: TeamConfig,
    pub tools: Toolbox,
    pub run: &'a Run,
}

impl Crew<'_> {
    pub fn allowance(&self) -> Allowance {
        Allowance::new(self.parts.config.max_output_tokens)
    }

    /// Gives `job` to the runner. One that panics fails only that job.
    pub async fn carry_out(&self, job: &Job, run: &Run) -> Finished {
        let running = AssertUnwindSafe(async { self.runner.run(job, run).await });
        let panicked = |_| Stopped::failed("the runner panicked").into();
        running.catch_unwind().await.unwrap_or_else(panicked)
    }
}
