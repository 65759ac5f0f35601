//! The two users of the workflow's code: a worker process, and the check of a past history.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::activity::{Activities, PULSE};
use super::client::Temporal;
use super::settings::Settings;
use super::workflow::DurableRun;
use crate::agent::Engine;
use crate::agent_cli::note;

/// How long aborted runs get to put themselves back in the queue. After that their leases lapse.
const LAST_WRITES: Duration = Duration::from_secs(5);

/// Carries runs on until `stopping` is cancelled, and then hands them back.
pub async fn work(
    engine: Arc<dyn Engine>,
    settings: &Settings,
    stopping: &CancellationToken,
) -> Result<()> {
    let task_queue = settings.task_queue(engine.runtime().config().offline);
    let aborting = CancellationToken::new();
    let activities = Activities {
        engine,
        stopping: stopping.clone(),
        aborting: aborting.clone(),
    };
    let options = WorkerOptions::new(&task_queue)
        .register_workflow::<DurableRun>()?
        .register_activities(activities)
        // The SDK would hold heartbeats back for most of their time-out.
        .max_heartbeat_throttle_interval(PULSE)
        .build();
    let runtime = Runtime::from_current_tokio(Default::default())?;
    let client = Temporal::connect(settings).await?.client;
    let mut worker = Worker::new(&runtime, client, options)?;
    let shut_down = worker.shutdown_handle();
    note(&format!("taking runs from the task queue {task_queue}"));

    let mut running = pin!(worker.run());
    if let Some(ended) = stopping.run_until_cancelled(&mut running).await {
        return Ok(ended?);
    }
    shut_down();
    if timeout(settings.stop_grace, &mut running).await.is_err() {
        aborting.cancel();
        let _ = timeout(LAST_WRITES, running).await;
    }
    Ok(())
}

/// Fails unless the present code takes the course that the run's history did.
pub async fn replay(temporal: &Temporal, id: &str) -> Result<()> {
    let workflow = temporal.client.get_workflow_handle::<DurableRun>(id);
    let found = workflow.describe(Default::default()).await;
    found.with_context(|| format!("cannot fetch the history of {id}"))?;

    let options = WorkflowReplayerOptions::new().register_workflow::<DurableRun>()?;
    let replayer = WorkflowReplayer::new(options.build())?;
    let history = workflow.fetch_history(Default::default());
    let replayed = replayer.replay_workflow(history).await;
    replayed.context("the history does not replay")
}
