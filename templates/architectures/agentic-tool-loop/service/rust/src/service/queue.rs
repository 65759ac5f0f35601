//! Admits runs, carries them out a few at a time, and records how each one ends.

use std::collections::HashMap;
use std::net::IpAddr;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result};
use axum::http::StatusCode;
use futures_util::FutureExt;
use serde_json::json;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::engine::{self, Engine};
use super::settings::Settings;
use super::store::Store;
use crate::agent::run::{Run, Status, Stopped};
use crate::routes::ApiError;

/// Changes when a run has a new event, and closes when it has ended.
pub type Progress = tokio::sync::watch::Receiver<()>;

pub struct Runs {
    pub settings: Settings,
    pub store: Store,
    engine: Engine,
    /// One for each run that is queued or under way.
    places: Arc<Semaphore>,
    /// One for each run that is under way.
    slots: Semaphore,
    live: Mutex<HashMap<String, LiveRun>>,
    stopping: CancellationToken,
}

struct LiveRun {
    cancel: CancellationToken,
    progress: tokio::sync::watch::Sender<()>,
}

impl Runs {
    pub fn open(env: &crate::agent::Env, host: IpAddr) -> Result<Arc<Self>> {
        let settings = Settings::from_env(env, host)?;
        let engine = engine::connect(env, settings.offline)?;
        let path = &settings.database;
        let store = Store::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Arc::new(Self {
            store,
            engine,
            places: Arc::new(Semaphore::new(settings.places() as usize)),
            slots: Semaphore::new(settings.concurrency.into()),
            live: Mutex::default(),
            stopping: CancellationToken::new(),
            settings,
        }))
    }

    /// Queues a run, and returns its id once it is stored.
    pub fn submit(self: &Arc<Self>, goal: String) -> Result<String, ApiError> {
        let place = self.places.clone().try_acquire_owned();
        if self.stopping.is_cancelled() {
            let status = StatusCode::SERVICE_UNAVAILABLE;
            return Err(ApiError::new(status, "the service is stopping"));
        }
        let full = |_| ApiError::new(StatusCode::TOO_MANY_REQUESTS, "the queue is full");
        let place = place.map_err(full)?;

        let mut run = self.engine.new_run().cancelled_by(&self.stopping);
        self.store.insert(&run, &goal)?;
        self.record_progress(&mut run);
        let (runs, id) = (self.clone(), run.id.clone());
        tokio::spawn(async move {
            let outcome = runs.carry_out(&goal, &mut run).await;
            check(runs.store.finish(&outcome), &run.cancel);
            runs.live().remove(&run.id);
            drop(place);
        });
        Ok(id)
    }

    pub fn cancel(&self, id: &str) {
        if let Some(run) = self.live().get(id) {
            run.cancel.cancel();
        }
    }

    /// `None` once the run has ended.
    pub fn progress(&self, id: &str) -> Option<Progress> {
        Some(self.live().get(id)?.progress.subscribe())
    }

    /// Cancels every run, and waits until their outcomes are stored.
    pub async fn shut_down(&self) {
        self.stopping.cancel();
        let _all_free = self.places.acquire_many(self.settings.places()).await;
    }

    fn record_progress(self: &Arc<Self>, run: &mut Run) {
        let progress = tokio::sync::watch::Sender::new(());
        let live = LiveRun {
            cancel: run.cancel.clone(),
            progress: progress.clone(),
        };
        self.live().insert(run.id.clone(), live);

        let (runs, id, cancel) = (self.clone(), run.id.clone(), run.cancel.clone());
        let store_spent = move |tokens| check(runs.store.set_spent(&id, tokens), &cancel);
        run.ledger.observe(store_spent);

        let (runs, id, cancel) = (self.clone(), run.id.clone(), run.cancel.clone());
        run.trace.set_sink(move |record| {
            check(runs.store.add_event(&id, &json!(record)), &cancel);
            progress.send_replace(());
        });
    }

    async fn carry_out(&self, goal: &str, run: &mut Run) -> serde_json::Value {
        let _slot = match run.unless_cancelled(self.slots.acquire()).await {
            Ok(slot) => slot,
            Err(stopped) => return engine::lost(run.outcome(String::new(), Some(stopped))),
        };
        run.started = Instant::now();
        check(self.store.start(&run.id), &run.cancel);

        let answer = AssertUnwindSafe(engine::answer(&self.engine, goal, run)).catch_unwind();
        let mut answer = std::pin::pin!(answer.map(|outcome| {
            let panicked = || Some(Stopped::failed("the run panicked"));
            outcome.unwrap_or_else(|_| engine::lost(run.outcome(String::new(), panicked())))
        }));
        let limit = self.settings.run_timeout;
        if let Ok(outcome) = tokio::time::timeout(limit, &mut answer).await {
            return outcome;
        }
        // Cancelled and not dropped, so that it still reports what it found and spent.
        run.cancel.cancel();
        let mut outcome = answer.await;
        outcome["status"] = json!(Status::Failed);
        outcome["error"] = json!(format!("the run passed its deadline of {limit:?}"));
        outcome
    }

    fn live(&self) -> MutexGuard<'_, HashMap<String, LiveRun>> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A run that cannot be recorded must not go on spending.
fn check(stored: Result<()>, run: &CancellationToken) {
    if let Err(error) = stored {
        eprintln!("error: cannot record a run: {error:#}");
        run.cancel();
    }
}
