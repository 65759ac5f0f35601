//! From a worker to the lead. A worker's conversation never crosses: that is what keeps the
//! lead's context small.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::Status;
use crate::agent::budget::usage::Usage;
use crate::agent::money::Usd;

/// The tool by which a worker ends, with a [`Report`].
pub const SUBMIT_REPORT: &str = "submit_report";

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Report {
    pub summary: String,
    /// Paths or other sources, as your tools gave them.
    #[serde(default)]
    pub citations: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkerResult {
    pub task_id: String,
    pub worker_id: String,
    pub status: Status,
    pub summary: String,
    pub citations: Vec<String>,
    pub usage: Usage,
    pub cost_usd: Option<Usd>,
    pub steps: u64,
    pub error: Option<String>,
}

impl WorkerResult {
    /// Others can build on it, even if a cap cut it short.
    pub fn has_report(&self) -> bool {
        matches!(self.status, Status::Ok | Status::Partial)
    }
}
