//! `worker`, `run` and `replay`.

use std::time::Duration;

use anyhow::{Context, Result};
use temporalio_client::WorkflowStartOptions;
use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};

use super::activities::Steps;
use super::settings::Settings;
use super::workflow::{Order, TeamRun};
use crate::agent::{Config, Env};
use crate::agent_cli::{self as cli, Cancel, Report};
use crate::agents::{Team, TeamConfig};

/// Cancellation reaches a step with the answer to a heartbeat, so they are not held back long.
const HEARTBEAT_THROTTLE: Duration = Duration::from_secs(1);

pub async fn worker(options: &cli::RunOptions, cancel: &Cancel) -> Result<bool> {
    let env = options.settings.env()?;
    let settings = Settings::from_env(&env)?;
    let config = Config::from_env(&env)?.or_current_folder();
    let team = Team::connect(config, TeamConfig::from_env(&env)?, options.offline)?;
    options.start_tracing()?;

    let stopping = cancel.clone();
    let options = WorkerOptions::new(&settings.task_queue)
        .register_workflow::<TeamRun>()?
        .register_activities(Steps { team, stopping })
        .max_heartbeat_throttle_interval(HEARTBEAT_THROTTLE)
        .build();
    let runtime = Runtime::from_current_tokio(Default::default())?;
    let mut worker = Worker::new(&runtime, settings.connect().await?, options)?;
    let (shut_down, cancel) = (worker.shutdown_handle(), cancel.clone());
    cli::note(&format!("taking steps from {}", settings.task_queue));
    let mut running = std::pin::pin!(worker.run());
    if let Some(ended) = cancel.run_until_cancelled(&mut running).await {
        return Ok(ended.map(|()| true)?);
    }
    shut_down();
    running.await?;
    Ok(true)
}

pub async fn run(args: cli::GoalArgs, env: &Env, cancel: &Cancel) -> Result<bool> {
    let settings = Settings::from_env(env)?;
    let order = Order {
        goal: args.goal,
        limits: TeamConfig::from_env(env)?,
        heartbeat: settings.heartbeat,
    };
    let id = uuid::Uuid::new_v4().to_string();
    let options = WorkflowStartOptions::new(&settings.task_queue, &id).build();
    let client = settings.connect().await?;
    let handle = client.start_workflow(TeamRun::run, order, options).await?;
    cli::note(&format!("started run {id}"));

    let mut result = std::pin::pin!(handle.get_result(Default::default()));
    let result = match cancel.run_until_cancelled(&mut result).await {
        Some(result) => result,
        None => {
            handle.cancel(Default::default()).await?;
            // Long enough for Temporal to give up on a step whose process is gone.
            let result = tokio::time::timeout(settings.heartbeat * 3, result).await;
            let Ok(result) = result else {
                cli::note("error: the run is cancelled, but no worker is there to end it");
                return Ok(false);
            };
            result
        }
    };
    match result {
        Ok(outcome) => Ok(outcome.show(args.json)),
        Err(error) => Ok(failure("the run has no outcome", error)),
    }
}

pub async fn replay(run_id: &str, env: &Env) -> Result<bool> {
    let client = Settings::from_env(env)?.connect().await?;
    let handle = client.get_workflow_handle::<TeamRun>(run_id);
    let found = handle.describe(Default::default()).await;
    found.with_context(|| format!("cannot find the run {run_id}"))?;

    let options = WorkflowReplayerOptions::new().register_workflow::<TeamRun>()?;
    let replayer = WorkflowReplayer::new(options.build())?;
    let history = handle.fetch_history(Default::default());
    if let Err(error) = replayer.replay_workflow(history).await {
        return Ok(failure("the history does not replay", error));
    }
    cli::print(&format!("The history of {run_id} replays."));
    Ok(true)
}

/// Reports what went wrong when the settings and arguments were sound.
fn failure(what: &str, error: impl Into<anyhow::Error>) -> bool {
    cli::note(&format!("error: {what}: {:#}", error.into()));
    false
}
