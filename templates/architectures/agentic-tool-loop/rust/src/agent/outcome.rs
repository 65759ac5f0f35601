//! How a job or a run ended.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::money::Usd;
use super::tools::ToolOutput;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Queued,
    Running,
    /// A call waits for a person.
    Paused,
    Ok,
    Partial,
    BudgetExceeded,
    TurnCap,
    Failed,
    Cancelled,
}

impl Status {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running | Self::Paused)
    }

    /// The work was broken off, and would go on if the run were carried on.
    pub fn is_interruption(self) -> bool {
        !self.has_ended() || self == Self::Cancelled
    }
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

    pub fn paused() -> Self {
        Self::new(Status::Paused, "a call waits for approval")
    }
}

/// What a job hands back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Finished {
    /// The answer in plain text, which may be cut off or empty if the job was `stopped`.
    pub text: String,
    /// The arguments of the call that ended the job.
    pub submitted: Option<Value>,
    /// The name of that call's tool.
    pub submitted_to: Option<String>,
    /// With the status `partial` there is an answer, but a cap forced it.
    pub stopped: Option<Stopped>,
    pub turns: u64,
    /// What the successful tool calls returned.
    #[serde(skip)]
    pub evidence: Vec<ToolOutput>,
}

impl From<Stopped> for Finished {
    fn from(stopped: Stopped) -> Self {
        Self {
            stopped: Some(stopped),
            ..Self::default()
        }
    }
}

/// A write that waits for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub id: String,
    pub task_id: Option<String>,
    pub tool: String,
    pub arguments: Value,
}

/// A write that the policy or a person refused.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Denied {
    #[serde(flatten)]
    pub call: Pending,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub run_id: String,
    pub status: Status,
    pub answer: String,
    /// The answer as data, if `setup` names a result type.
    pub result: Option<Value>,
    pub error: Option<String>,
    pub tokens_spent: u64,
    pub token_budget: u64,
    /// `None` if a model that was used has no price.
    pub cost_usd: Option<Usd>,
    pub wall_ms: u64,
    #[serde(default)]
    pub pending: Vec<Pending>,
    #[serde(default)]
    pub denied: Vec<Denied>,
    /// What this kind of run adds, such as a team's `workers`.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl Outcome {
    /// The outcome of a run that has cost nothing so far.
    pub fn new(run_id: &str, token_budget: u64, finished: Finished) -> Self {
        let Finished {
            text,
            submitted,
            stopped,
            ..
        } = finished;
        Self {
            run_id: run_id.to_owned(),
            status: stopped.as_ref().map_or(Status::Ok, |why| why.status),
            answer: submitted.as_ref().map_or(text, Value::to_string),
            result: submitted,
            error: stopped.map(|why| why.error),
            tokens_spent: 0,
            token_budget,
            cost_usd: Some(Usd::default()),
            wall_ms: 0,
            pending: Vec::new(),
            denied: Vec::new(),
            details: Map::new(),
        }
    }
}
