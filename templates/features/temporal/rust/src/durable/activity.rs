//! The one activity: it takes a run's lease, and carries the run on until it ends or pauses.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::settings::ORIGIN;
use super::workflow::Order;
use crate::agent::config::variable;
use crate::agent::halt::Halt;
use crate::agent::outcome::Stopped;
use crate::agent::store::{Rejected, Taken};
use crate::agent::{Engine, Parts, Run, Status, lifecycle};
use crate::agent_cli::{engines, note};

/// How often a worker sends a heartbeat, and looks for a reason to stop.
pub const PULSE: Duration = Duration::from_millis(500);

pub struct Activities {
    pub engine: Arc<dyn Engine>,
    /// Cancelled when this process is told to stop.
    pub stopping: CancellationToken,
    /// Cancelled once its runs have had their time to stop.
    pub aborting: CancellationToken,
}

#[temporalio_sdk::activities::activities]
impl Activities {
    /// Gives the status that the store has afterwards.
    #[activity]
    pub async fn carry_on(
        self: Arc<Self>,
        context: ActivityContext,
        order: Order,
    ) -> Result<Status, ActivityError> {
        let halt = Halt::new(&CancellationToken::new());
        let carried = tokio::select! {
            biased;
            never = self.keep_alive(&context, &halt) => match never {},
            carried = self.carry(&order, &halt) => carried,
        };
        carried.map_err(|error| self.failure(&order.run_id, &error).into())
    }
}

impl Activities {
    async fn carry(&self, order: &Order, halt: &Halt) -> Result<Status> {
        let (id, runtime) = (&order.run_id, self.engine.runtime());
        let stored = runtime.store.run(id).await?;
        if order.is_cancelled {
            runtime.store.request_cancel(id).await?;
        }
        let engine = match stored.terms.kind {
            kind if kind == self.engine.kind() => self.engine.clone(),
            kind => engines::connect(kind, Parts::clone(&runtime.parts))?,
        };
        while halt.reason().is_none() {
            match lifecycle::take(&*engine, id, false, halt).await? {
                Taken::Over(_) => break,
                // The lease of a lost worker has yet to lapse.
                Taken::Busy => sleep(PULSE).await,
                Taken::Ours(mut run) => {
                    // The command may have been given on another machine.
                    if stored.origin == ORIGIN {
                        let workspace = runtime.config().workspace.clone();
                        Arc::make_mut(&mut run.terms).workspace = workspace;
                    }
                    tokio::select! {
                        _ = lifecycle::carry_on(&*engine, &run) => break,
                        never = self.watch(&run, order) => match never {},
                    }
                }
            }
        }
        Ok(runtime.store.run(id).await?.status)
    }

    /// Never waits for the store: a worker that does is not lost.
    async fn keep_alive(&self, context: &ActivityContext, halt: &Halt) -> Infallible {
        loop {
            let _ = context.record_heartbeat(()).await;
            // Temporal cancels an attempt that it has given up on, and starts another.
            if self.stopping.is_cancelled() || context.is_cancelled() {
                halt.stop(Halt::suspension());
            }
            if self.aborting.is_cancelled() {
                halt.abort(Halt::suspension());
            }
            sleep(PULSE).await;
        }
    }

    /// Breaks off the run when it is cancelled or late, even in the middle of a request.
    async fn watch(&self, run: &Run, order: &Order) -> Infallible {
        loop {
            sleep(PULSE).await;
            let worked = run.journal.wall_ms() as f64 / 1000.0;
            if let Some(seconds) = order.deadline_seconds.filter(|it| worked > *it) {
                let setting = variable("SERVICE_RUN_TIMEOUT_SECONDS");
                let why = format!("the run passed its deadline of {seconds} s ({setting})");
                run.halt.abort(Stopped::failed(why));
            }
            let asked = self.engine.runtime().store.is_cancel_requested(&run.id);
            if asked.await.unwrap_or(false) {
                run.halt.abort(Stopped::cancelled());
            }
        }
    }

    /// Temporal tries again after any failure but a missing run.
    fn failure(&self, id: &str, error: &anyhow::Error) -> ApplicationFailure {
        let is_missing = matches!(error.downcast_ref(), Some(Rejected::NotFound(_)));
        let why = match is_missing {
            true => format!(
                "the run {id} is not in this worker's store: give every process the same {}, and on several machines use the `postgres` feature",
                variable("AGENT_STORE")
            ),
            false => format!("the run {id} has to wait: {error:#}"),
        };
        let why = self.engine.runtime().parts.secrets.hide(&why);
        note(&format!("warning: {why}"));
        let failure = ApplicationFailure::builder(why);
        failure.non_retryable(is_missing).build()
    }
}
