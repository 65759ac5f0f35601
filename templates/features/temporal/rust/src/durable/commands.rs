//! What each command of `durable` does. All of them say whether they went well.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::time::{sleep, timeout};

use super::client::{Temporal, see_cancelled};
use super::settings::{ORIGIN, Settings};
use super::worker;
use crate::agent::constants::STORE_POLL;
use crate::agent::model::Scripted;
use crate::agent::runtime::open_store;
use crate::agent::store::{Kind, Store};
use crate::agent::{Engine, Outcome, Parts, Status, Verdict, lifecycle};
use crate::agent_cli::engines::{MAIN_KIND, connect};
use crate::agent_cli::{self as cli, Cancel, note};

/// After this long in the queue, a run may be waiting for a worker that nobody has started.
const QUIET_WAIT: Duration = Duration::from_secs(5);
/// The store knows of a cancellation already, so Temporal is not given long to hear of it.
const LAST_CALL: Duration = Duration::from_secs(2);

/// Runs that Temporal spreads over worker processes
#[derive(clap::Parser)]
#[command(name = "durable")]
pub enum Command {
    /// Work on runs until stopped
    Worker {
        /// Take only offline runs, with a stand-in in place of a model
        #[arg(long)]
        offline: bool,
        #[command(flatten)]
        options: cli::RunOptions,
    },
    /// Hand a goal to the workers, wait, and print the answer
    Run(cli::GoalArgs),
    /// Allow a call that waits for approval, and wait for its run
    Approve(Call),
    /// Refuse a call that waits for approval, and wait for its run
    Deny {
        #[command(flatten)]
        call: Call,
        /// Tell the model why
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Check this code against the history of a past run
    Replay {
        run_id: String,
        #[command(flatten)]
        settings: cli::Settings,
    },
}

#[derive(clap::Args)]
pub struct Call {
    run_id: String,
    id: String,
    #[command(flatten)]
    settings: cli::Settings,
}

impl Command {
    pub async fn execute(self, cancel: Cancel) -> Result<bool> {
        match self {
            Self::Worker { offline, options } => work(&options, offline, &cancel).await,
            Self::Run(args) => run(&args, &cancel).await,
            Self::Approve(call) => decide(&call, Verdict::approve(), &cancel).await,
            Self::Deny { call, reason } => decide(&call, Verdict::deny(reason), &cancel).await,
            Self::Replay { run_id, settings } => replay(&run_id, &settings).await,
        }
    }
}

async fn work(options: &cli::RunOptions, offline: bool, cancel: &Cancel) -> Result<bool> {
    let mut session = cli::Session::open(options, offline, false)?;
    if io::stdin().is_terminal() {
        // Nobody watches a worker's terminal for questions.
        session.parts.approver = None;
    }
    let settings = Settings::of(&session.parts.config)?;
    let engine = connect(MAIN_KIND, session.parts.clone())?;
    worker::work(engine, &settings, cancel).await?;
    Ok(true)
}

async fn run(args: &cli::GoalArgs, cancel: &Cancel) -> Result<bool> {
    let options = &args.options;
    anyhow::ensure!(
        !options.verbose && options.trace.is_none(),
        "--verbose and --trace belong to `durable worker`, which does the work"
    );
    let parts = options.settings.parts()?;
    let settings = Settings::of(&parts.config)?;
    let engine = keyless_engine(parts, MAIN_KIND, args.offline)?;
    let temporal = Temporal::connect(&settings).await?;
    let mut new = args.new_run(cancel);
    new.admission.origin = ORIGIN.to_owned();
    let id = lifecycle::accept(&*engine, &args.goal, &new).await?;
    note(&format!("started run {id}"));

    match follow(&*engine, &temporal, &id, cancel).await {
        Ok(outcome) => Ok(cli::report(&outcome, options.settings.json, false)),
        Err(error) => {
            // No workflow will come back to it.
            engine.runtime().store.request_cancel(&id).await?;
            see_cancelled(&*engine, &id).await?;
            Ok(failure(&error))
        }
    }
}

async fn decide(call: &Call, verdict: Verdict, cancel: &Cancel) -> Result<bool> {
    let (mut parts, id) = (call.settings.parts()?, &call.run_id);
    let (settings, store) = (Settings::of(&parts.config)?, open_store(&parts)?);
    let terms = store.run(id).await?.terms;
    parts.store = Some(store.clone());
    let engine = keyless_engine(parts, terms.kind, terms.offline)?;
    let temporal = Temporal::connect(&settings).await?;
    store.decide(id, &call.id, verdict).await?;
    Ok(match follow(&*engine, &temporal, id, cancel).await {
        Ok(outcome) => cli::report(&outcome, call.settings.json, false),
        Err(error) => failure(&error),
    })
}

async fn replay(id: &str, settings: &cli::Settings) -> Result<bool> {
    let temporal = Temporal::connect(&Settings::of(&settings.parts()?.config)?).await?;
    if let Err(error) = worker::replay(&temporal, id).await {
        return Ok(failure(&error));
    }
    cli::print(&format!("The history of {id} replays."));
    Ok(true)
}

/// It can accept a run and end a cancelled one. Only workers ask a model, and need its key.
fn keyless_engine(mut parts: Parts, kind: Kind, offline: bool) -> Result<Arc<dyn Engine>> {
    parts.config.offline = offline;
    parts.model = Some(Scripted::new([]));
    connect(kind, parts)
}

/// Hands a run to the workers, and waits until it ends or pauses.
async fn follow(
    engine: &dyn Engine,
    temporal: &Temporal,
    id: &str,
    cancel: &Cancel,
) -> Result<Outcome> {
    let store = &engine.runtime().store;
    let run = store.run(id).await?;
    let handed_over = async {
        match temporal.wake(&run, None).await {
            Ok(()) => temporal.failure(id).await,
            Err(error) => error,
        }
    };
    tokio::select! {
        outcome = outcome_of(store, id) => return Ok(outcome),
        error = handed_over => return Err(error),
        () = cancel.cancelled() => {}
    }
    store.request_cancel(id).await?;
    // A worker that holds the run ends it, unless it is lost and its lease lapses.
    loop {
        see_cancelled(engine, id).await?;
        if let Some(outcome) = store.run(id).await?.outcome {
            let _ = timeout(LAST_CALL, temporal.wake(&run, None)).await;
            return Ok(outcome);
        }
        sleep(STORE_POLL).await;
    }
}

/// Outlasts a store that is away for a while.
async fn outcome_of(store: &Store, id: &str) -> Outcome {
    let (started, mut has_hinted) = (std::time::Instant::now(), false);
    loop {
        if let Ok(run) = store.run(id).await {
            if let Some(outcome) = run.outcome {
                return outcome;
            }
            if run.status == Status::Queued && started.elapsed() > QUIET_WAIT && !has_hinted {
                has_hinted = true;
                note("waiting for a worker; `worker --offline` takes only `run --offline`");
            }
        }
        sleep(STORE_POLL).await;
    }
}

/// Reports what went wrong when the settings and arguments were sound.
fn failure(error: &anyhow::Error) -> bool {
    note(&format!("error: {error:#}"));
    false
}
