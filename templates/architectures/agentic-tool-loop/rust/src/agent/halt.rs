//! Stopping a run from outside its jobs.

use std::future::Future;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::outcome::{Status, Stopped};

#[derive(Clone)]
pub struct Halt {
    reason: Arc<OnceLock<Stopped>>,
    /// Nothing new starts once this is set.
    stopping: CancellationToken,
    /// What is under way is dropped once this is.
    aborting: CancellationToken,
}

impl Halt {
    pub fn new(cancel: &CancellationToken) -> Self {
        let aborting = cancel.child_token();
        Self {
            reason: Arc::default(),
            stopping: aborting.child_token(),
            aborting,
        }
    }

    /// Lets requests and calls that are under way finish. The first reason given stands.
    pub fn stop(&self, reason: Stopped) {
        let _ = self.reason.set(self.reason().unwrap_or(reason));
        self.stopping.cancel();
    }

    pub fn abort(&self, reason: Stopped) {
        self.stop(reason);
        self.aborting.cancel();
    }

    /// The reason that puts a run back in the queue, for another process to carry on.
    pub fn suspension() -> Stopped {
        Stopped::new(Status::Queued, "the run waits for another process")
    }

    pub fn reason(&self) -> Option<Stopped> {
        let cancelled = || self.stopping.is_cancelled().then(Stopped::cancelled);
        self.reason.get().cloned().or_else(cancelled)
    }

    pub fn check(&self) -> Result<(), Stopped> {
        self.reason().map_or(Ok(()), Err)
    }

    /// Awaits work that is worth finishing, or drops it when the run is aborted.
    pub async fn unless_aborted<F: Future>(&self, work: F) -> Result<F::Output, Stopped> {
        self.unless(&self.aborting, work).await
    }

    /// Awaits a mere wait, or drops it when the run is stopped.
    pub async fn unless_stopped<F: Future>(&self, wait: F) -> Result<F::Output, Stopped> {
        self.unless(&self.stopping, wait).await
    }

    pub async fn sleep(&self, time: Duration) -> Result<(), Stopped> {
        self.unless_stopped(tokio::time::sleep(time)).await
    }

    async fn unless<F: Future>(
        &self,
        token: &CancellationToken,
        work: F,
    ) -> Result<F::Output, Stopped> {
        tokio::select! {
            biased;
            () = token.cancelled() => Err(self.reason().unwrap_or_else(Stopped::cancelled)),
            output = work => Ok(output),
        }
    }
}
