//! The carrier that works on runs in this process, a few at a time. Its queue is the store.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::carrier::{Carrier, ORIGIN};
use super::engines::Engines;
use super::settings::{RUN_TIMEOUT_SETTING, Settings};
use crate::agent::config::variable;
use crate::agent::constants::{STORE_POLL, STORE_RETRY};
use crate::agent::halt::Halt;
use crate::agent::outcome::Stopped;
use crate::agent::store::Taken;
use crate::agent::store::database::Access;
use crate::agent::{Engine, Run, Status, lifecycle};
use crate::agent_cli::note;

/// How often the store is asked for runs that other processes have accepted or left behind.
const QUEUE_POLL: Duration = Duration::from_millis(500);
/// The wait before a run that could not be taken is tried again.
const REST: Duration = Duration::from_secs(5);
/// How long aborted runs get to put themselves back in the queue. After that their leases lapse.
const LAST_WRITES: Duration = Duration::from_secs(3);

struct Queue {
    engines: Arc<Engines>,
    settings: Settings,
    /// The runs that this process has in hand. It never takes one of them a second time, though
    /// its lease may lapse while the store is locked.
    claims: Mutex<HashMap<String, Claim>>,
    has_work: Notify,
    stopping: CancellationToken,
}

struct Claim {
    halt: Halt,
    has_slot: bool,
}

pub fn open(engines: Arc<Engines>, settings: &Settings) -> Result<Arc<dyn Carrier>> {
    Ok(Arc::new(Queue {
        engines,
        settings: settings.clone(),
        claims: Mutex::default(),
        has_work: Notify::new(),
        stopping: CancellationToken::new(),
    }))
}

impl Carrier for Queue {
    fn start(self: Arc<Self>) {
        tokio::spawn(self.dispatch());
    }

    fn wake(self: Arc<Self>, _: &str) {
        self.has_work.notify_one();
    }

    fn cancel(self: Arc<Self>, run_id: &str) {
        tokio::spawn(self.see_cancelled(run_id.to_owned()));
    }

    fn stop(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            self.stopping.cancel();
            self.suspend_all(Halt::stop, self.settings.stop_grace).await;
            self.suspend_all(Halt::abort, LAST_WRITES).await;
        })
    }
}

impl Queue {
    async fn dispatch(self: Arc<Self>) {
        while !self.stopping.is_cancelled() {
            if let Err(error) = self.fill_slots().await {
                note(&format!("warning: cannot read the queue: {error:#}"));
                sleep(REST).await;
            }
            let _ = timeout(QUEUE_POLL, self.has_work.notified()).await;
        }
    }

    async fn fill_slots(self: &Arc<Self>) -> Result<()> {
        let in_use = self.claims().values().filter(|it| it.has_slot).count();
        let free = self.settings.concurrency - in_use;
        if free == 0 {
            return Ok(());
        }
        // The runs in hand may be listed too.
        let limit = free + self.claims().len();
        let waiting = self.engines.store.waiting(ORIGIN, limit).await?;
        let claim = |id: String| Some((self.claim(&id, true)?, id));
        for (halt, id) in waiting.into_iter().filter_map(claim).take(free) {
            tokio::spawn(self.clone().use_slot(id, halt));
        }
        Ok(())
    }

    async fn use_slot(self: Arc<Self>, id: String, halt: Halt) {
        if let Err(error) = self.carry(&id, &halt).await {
            note(&format!("warning: run {id} has to wait: {error:#}"));
            // It rests without its slot, so that it holds up no other run.
            if let Some(claim) = self.claims().get_mut(&id) {
                claim.has_slot = false;
            }
            let _ = halt.sleep(REST).await;
        }
        self.release(&id);
    }

    /// Whoever takes a run that was asked to cancel ends it at once, which needs no slot.
    async fn see_cancelled(self: Arc<Self>, id: String) {
        while !self.stopping.is_cancelled() {
            if let Some(halt) = self.claim(&id, false) {
                let is_busy = self.carry(&id, &halt).await.is_ok_and(|is_done| !is_done);
                self.release(&id);
                if !is_busy {
                    return;
                }
            } else if let Some(claim) = self.claims().get(&id) {
                claim.halt.abort(Stopped::cancelled());
            }
            sleep(STORE_POLL).await;
        }
    }

    /// Carries a run on as far as it goes. False if another process holds it.
    async fn carry(&self, id: &str, halt: &Halt) -> Result<bool> {
        let store = &self.engines.store;
        let stored = store.run(id).await?;
        let engine = self.engines.of(stored.terms.kind, stored.terms.offline)?;
        if stored.status == Status::Running {
            // Its holder may only be locked out, with an answer in hand. It gets to write first.
            store.transact(Access::Write, |_| Ok(())).await?;
            let _ = halt.sleep(2 * STORE_RETRY).await;
        }
        match lifecycle::take(&*engine, id, false, halt).await? {
            Taken::Ours(run) => work_within(self.settings.run_timeout, &*engine, &run).await?,
            Taken::Over(_) => {}
            Taken::Busy => return Ok(false),
        }
        Ok(true)
    }

    async fn suspend_all(&self, how: fn(&Halt, Stopped), patience: Duration) {
        for claim in self.claims().values() {
            how(&claim.halt, Halt::suspension());
        }
        let all_released = async {
            while !self.claims().is_empty() {
                sleep(STORE_POLL).await;
            }
        };
        let _ = timeout(patience, all_released).await;
    }

    /// `None` if the run is in hand already, or the service is stopping.
    fn claim(&self, id: &str, has_slot: bool) -> Option<Halt> {
        let mut claims = self.claims();
        if self.stopping.is_cancelled() || claims.contains_key(id) {
            return None;
        }
        let halt = Halt::new(&CancellationToken::new());
        claims.insert(id.to_owned(), Claim { halt, has_slot });
        Some(claims[id].halt.clone())
    }

    fn release(&self, id: &str) {
        self.claims().remove(id);
        self.has_work.notify_one();
    }

    fn claims(&self) -> MutexGuard<'_, HashMap<String, Claim>> {
        self.claims.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The time limit counts what every process has worked on the run, and no pause.
async fn work_within(limit: Duration, engine: &dyn Engine, run: &Run) -> Result<()> {
    let left = limit.saturating_sub(Duration::from_millis(run.journal.wall_ms()));
    let mut work = pin!(work_despite_panic(engine, run));
    if let Ok(done) = timeout(left, &mut work).await {
        return done;
    }
    let (seconds, setting) = (limit.as_secs_f64(), variable(RUN_TIMEOUT_SETTING));
    let why = format!("the run passed its deadline of {seconds} s ({setting})");
    // Aborted and not dropped, so that it still reports what it found and spent.
    run.halt.abort(Stopped::failed(why));
    work.await
}

/// A run that panics must end, or every process would take it and panic again.
async fn work_despite_panic(engine: &dyn Engine, run: &Run) -> Result<()> {
    let attempt = || AssertUnwindSafe(lifecycle::carry_on(engine, run)).catch_unwind();
    if attempt().await.is_err() {
        run.halt.abort(Stopped::failed("the run panicked"));
        anyhow::ensure!(attempt().await.is_ok(), "it panics as soon as it is taken");
    }
    Ok(())
}
