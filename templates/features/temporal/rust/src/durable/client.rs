//! Hands runs that are in the store to Temporal. A run's id is its workflow's.

use std::future::Future;
use std::time::Duration;

use anyhow::{Context, Result};
use temporalio_client::errors::{WorkflowGetResultError, WorkflowStartError};
use temporalio_client::{Client, ClientOptions, Connection, WorkflowStartOptions};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::activity::PULSE;
use super::settings::Settings;
use super::workflow::{DurableRun, Order};
use crate::agent::halt::Halt;
use crate::agent::store::{StoredRun, Taken};
use crate::agent::{Engine, lifecycle};

/// How long Temporal gets to answer.
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Temporal {
    pub client: Client,
    settings: Settings,
}

impl Temporal {
    pub async fn connect(settings: &Settings) -> Result<Self> {
        let connecting = Connection::connect(settings.connection.clone());
        let connection = answered(connecting).await.with_context(|| {
            let advice = "start it with `temporal server start-dev`, or set TEMPORAL_ADDRESS";
            format!("cannot reach Temporal at {} ({advice})", settings.address)
        })?;
        let options = ClientOptions::new(&settings.namespace).build();
        Ok(Self {
            client: Client::new(connection, options)?,
            settings: settings.clone(),
        })
    }

    /// Starts the run's workflow, unless it has one.
    pub async fn start(&self, run: &StoredRun, deadline: Option<Duration>) -> Result<()> {
        let (order, options) = self.order(run, deadline);
        let starting = self.client.start_workflow(DurableRun::run, order, options);
        answered(async {
            match starting.await {
                Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(()),
                started => started.map(drop),
            }
        })
        .await
    }

    /// The same, and a workflow that waits looks at the store again.
    pub async fn wake(&self, run: &StoredRun, deadline: Option<Duration>) -> Result<()> {
        let (order, options) = self.order(run, deadline);
        let (client, signal) = (&self.client, DurableRun::wake);
        let waking = client.signal_with_start_workflow(DurableRun::run, order, signal, (), options);
        answered(waking).await.map(drop)
    }

    /// Returns only if the run's workflow fails or is terminated.
    pub async fn failure(&self, id: &str) -> anyhow::Error {
        let workflow = self.client.get_workflow_handle::<DurableRun>(id);
        loop {
            match workflow.get_result(Default::default()).await {
                Ok(_) | Err(WorkflowGetResultError::Rpc(_)) => sleep(PULSE).await,
                Err(error) => return error.into(),
            }
        }
    }

    fn order(&self, run: &StoredRun, deadline: Option<Duration>) -> (Order, WorkflowStartOptions) {
        let order = Order {
            run_id: run.id.clone(),
            heartbeat_seconds: self.settings.heartbeat.as_secs_f64(),
            deadline_seconds: deadline.map(|it| it.as_secs_f64()),
            is_cancelled: false,
        };
        let task_queue = self.settings.task_queue(run.terms.offline);
        let options = WorkflowStartOptions::new(task_queue, &run.id);
        (order, options.build())
    }
}

/// Ends a run that was asked to cancel, unless a worker holds it. There may be no worker to do so.
pub async fn see_cancelled(engine: &dyn Engine, id: &str) -> Result<()> {
    let halt = Halt::new(&CancellationToken::new());
    if let Taken::Ours(run) = lifecycle::take(engine, id, false, &halt).await? {
        lifecycle::carry_on(engine, &run).await;
    }
    Ok(())
}

async fn answered<T, E>(call: impl Future<Output = Result<T, E>>) -> Result<T>
where
    E: Into<anyhow::Error>,
{
    let answer = timeout(PATIENCE, call).await;
    answer.context("Temporal does not answer")?.map_err(E::into)
}
