//! The lead's three steps, as activities. Keys stay in this process, and out of the history.

use std::future::Future;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_sdk::activities::{ActivityContext, ActivityError};

use super::purse::Receipt;
use crate::agent::run::{Run, Stopped};
use crate::agent::toolbox::Toolbox;
use crate::agent_cli::Cancel;
use crate::agents::contracts::result::WorkerResult;
use crate::agents::contracts::task::WorkerTask;
use crate::agents::orchestrator::{Findings, Plan};
use crate::agents::{Team, TeamConfig};

/// The SDK passes on only as many of these as the server needs.
const PULSE: Duration = Duration::from_millis(250);

/// One attempt at a step.
#[derive(Serialize, Deserialize)]
pub struct Grant<T> {
    pub input: T,
    /// All that the attempt may spend.
    pub tokens: u64,
    pub limits: TeamConfig,
}

pub struct Steps {
    pub team: Team,
    /// Cancelled when this process is told to stop.
    pub stopping: Cancel,
}

#[temporalio_sdk::activities::activities]
impl Steps {
    #[activity]
    pub async fn plan(
        self: Arc<Self>,
        context: ActivityContext,
        grant: Grant<String>,
    ) -> Result<Receipt<Plan>, ActivityError> {
        let (team, run) = &self.start(&context, &grant);
        let step = Toolbox::with(&team.config, run, |tools| async move {
            team.plan(&grant.input, &tools, run).await
        });
        account_for(step, run, &context).await
    }

    #[activity]
    pub async fn work(
        self: Arc<Self>,
        context: ActivityContext,
        grant: Grant<WorkerTask>,
    ) -> Result<Receipt<WorkerResult>, ActivityError> {
        let (team, run) = &self.start(&context, &grant);
        let step = Toolbox::with(&team.config, run, |tools| async move {
            Ok(team.work(&grant.input, &tools, run).await)
        });
        account_for(step, run, &context).await
    }

    #[activity]
    pub async fn synthesize(
        self: Arc<Self>,
        context: ActivityContext,
        grant: Grant<Findings>,
    ) -> Result<Receipt<String>, ActivityError> {
        let (team, run) = &self.start(&context, &grant);
        account_for(team.synthesize(&grant.input, run), run, &context).await
    }
}

impl Steps {
    fn start<T>(&self, context: &ActivityContext, grant: &Grant<T>) -> (Team, Run) {
        let mut team = self.team.clone();
        team.limits = grant.limits.clone();
        let id = context.info().workflow_id.clone().unwrap_or_default();
        let run = Run::with_id(id, grant.tokens).cancelled_by(&self.stopping);
        (team, run)
    }
}

/// Runs `step` with a heartbeat. A cancelled step still returns, so its true cost is known.
async fn account_for<T>(
    step: impl Future<Output = Result<T, Stopped>>,
    run: &Run,
    context: &ActivityContext,
) -> Result<Receipt<T>, ActivityError> {
    let mut step = std::pin::pin!(step);
    loop {
        if context.is_cancelled() {
            run.cancel.cancel();
        }
        context.record_heartbeat(()).await?;
        if let Ok(result) = tokio::time::timeout(PULSE, &mut step).await {
            return Ok(Receipt {
                result,
                spent: run.ledger.spent(),
                halted: run.halted(),
            });
        }
    }
}
