//! One run: what all of its parts share, and how it ended.

use std::fmt;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::ledger::Ledger;
use super::trace::Trace;

#[derive(Clone)]
pub struct Run {
    pub id: String,
    pub ledger: Ledger,
    pub trace: Trace,
    pub cancel: CancellationToken,
    pub started: Instant,
}

impl Run {
    pub fn new(token_budget: u64) -> Self {
        Self::with_id(uuid::Uuid::new_v4().to_string(), token_budget)
    }

    pub fn with_id(id: String, token_budget: u64) -> Self {
        Self {
            ledger: Ledger::new(token_budget),
            trace: Trace::new(&id),
            cancel: CancellationToken::new(),
            started: Instant::now(),
            id,
        }
    }

    pub fn cancelled_by(mut self, parent: &CancellationToken) -> Self {
        self.cancel = parent.child_token();
        self
    }

    /// The same run, traced under another role.
    pub fn of(&self, role: &str, task_id: Option<&str>) -> Self {
        Self {
            trace: self.trace.of(role, task_id),
            ..self.clone()
        }
    }

    /// Awaits `work`, or drops it as soon as the run is cancelled.
    pub async fn unless_cancelled<F>(&self, work: F) -> Result<F::Output, Stopped>
    where
        F: std::future::Future,
    {
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(Stopped::cancelled()),
            output = work => Ok(output),
        }
    }

    /// Why the whole run must end, if it must.
    pub fn halted(&self) -> Option<Stopped> {
        match self.ledger.overbilled() {
            Some(error) => Some(Stopped::new(Status::BudgetExceeded, error)),
            None => self.cancel.is_cancelled().then(Stopped::cancelled),
        }
    }

    pub fn outcome(&self, answer: String, stopped: Option<Stopped>) -> Outcome {
        Outcome {
            run_id: self.id.clone(),
            status: stopped.as_ref().map_or(Status::Ok, |why| why.status),
            answer,
            error: stopped.map(|why| why.error),
            tokens_spent: self.ledger.spent().total(),
            token_budget: self.ledger.budget(),
            wall_ms: self.started.elapsed().as_millis() as u64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Ok,
    Partial,
    BudgetExceeded,
    TurnCap,
    Failed,
    Cancelled,
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Why something ended short of `ok`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stopped {
    pub status: Status,
    pub error: String,
}

impl Stopped {
    pub fn new(status: Status, error: impl Into<String>) -> Self {
        let error = error.into();
        Self { status, error }
    }

    pub fn failed(error: impl Into<String>) -> Self {
        Self::new(Status::Failed, error)
    }

    pub fn cancelled() -> Self {
        Self::new(Status::Cancelled, "the run was cancelled")
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub run_id: String,
    pub status: Status,
    pub answer: String,
    pub error: Option<String>,
    pub tokens_spent: u64,
    pub token_budget: u64,
    pub wall_ms: u64,
}
