//! The carrier that hands runs to Temporal's workers. A run waits in the store until Temporal has it.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::BoxFuture;
use tokio::sync::{Notify, OnceCell};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::carrier::{Carrier, ORIGIN};
use super::engines::Engines;
use super::settings::Settings;
use crate::agent_cli::note;
use crate::durable::client::{Temporal, see_cancelled};
use crate::durable::settings::Settings as TemporalSettings;

/// How often the store is asked for runs that Temporal may not have heard of.
const SWEEP: Duration = Duration::from_secs(5);
/// The oldest runs come first, and the others as those are taken.
const SWEEP_LIMIT: usize = 1000;

struct Handover {
    engines: Arc<Engines>,
    settings: TemporalSettings,
    deadline: Duration,
    /// Connected on first use, so that the service accepts runs while Temporal is down.
    temporal: OnceCell<Temporal>,
    woken: Mutex<HashSet<String>>,
    has_work: Notify,
    stopping: CancellationToken,
}

pub fn open(engines: Arc<Engines>, settings: &Settings) -> Result<Arc<dyn Carrier>> {
    Ok(Arc::new(Handover {
        settings: TemporalSettings::of(&engines.parts.config)?,
        engines,
        deadline: settings.run_timeout,
        temporal: OnceCell::new(),
        woken: Mutex::default(),
        has_work: Notify::new(),
        stopping: CancellationToken::new(),
    }))
}

impl Carrier for Handover {
    fn start(self: Arc<Self>) {
        tokio::spawn(async move { self.stopping.run_until_cancelled(self.dispatch()).await });
    }

    fn wake(self: Arc<Self>, run_id: &str) {
        self.woken().insert(run_id.to_owned());
        self.has_work.notify_one();
    }

    fn cancel(self: Arc<Self>, run_id: &str) {
        let id = run_id.to_owned();
        tokio::spawn(async move {
            // If this fails, the next worker to take the run ends it.
            let _ = self.end_cancelled(&id).await;
            self.wake(&id);
        });
    }

    fn stop(&self) -> BoxFuture<'_, ()> {
        Box::pin(async { self.stopping.cancel() })
    }
}

impl Handover {
    async fn dispatch(&self) {
        let (mut swept, mut next_sweep) = (HashSet::new(), Instant::now());
        loop {
            let mut handed_over = self.wake_workflows().await;
            if handed_over.is_ok() && Instant::now() >= next_sweep {
                handed_over = self.sweep(&mut swept).await;
                next_sweep = Instant::now() + SWEEP;
            }
            if let Err(error) = handed_over {
                note(&format!("warning: runs wait in the store: {error:#}"));
                swept.clear();
                sleep(SWEEP).await;
            } else {
                let _ = timeout(SWEEP, self.has_work.notified()).await;
            }
        }
    }

    /// What a failure leaves undone, the next sweep finds.
    async fn wake_workflows(&self) -> Result<()> {
        let woken = std::mem::take(&mut *self.woken());
        let temporal = self.temporal().await?;
        for id in woken {
            let run = self.engines.store.run(&id).await?;
            temporal.wake(&run, Some(self.deadline)).await?;
        }
        Ok(())
    }

    /// Sees that every waiting run has a workflow. `swept` holds those that waited last time.
    async fn sweep(&self, swept: &mut HashSet<String>) -> Result<()> {
        let (temporal, store) = (self.temporal().await?, &self.engines.store);
        let waiting = store.waiting(ORIGIN, SWEEP_LIMIT).await?;
        for id in &waiting {
            let run = store.run(id).await?;
            // Signals add up in the history, so a run that waits for a worker gets only one.
            match swept.contains(id) {
                true => temporal.start(&run, Some(self.deadline)).await?,
                false => temporal.wake(&run, Some(self.deadline)).await?,
            }
        }
        *swept = waiting.into_iter().collect();
        Ok(())
    }

    async fn end_cancelled(&self, id: &str) -> Result<()> {
        let terms = self.engines.store.run(id).await?.terms;
        see_cancelled(&*self.engines.of(terms.kind, terms.offline)?, id).await
    }

    async fn temporal(&self) -> Result<&Temporal> {
        let connect = || Temporal::connect(&self.settings);
        self.temporal.get_or_try_init(connect).await
    }

    fn woken(&self) -> MutexGuard<'_, HashSet<String>> {
        self.woken.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
