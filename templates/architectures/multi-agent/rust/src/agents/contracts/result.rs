//! From a worker to the lead. A worker's conversation never crosses: that is what keeps the
//! lead's context small.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::task::WorkerTask;
use crate::agent::ledger::Usage;

/// The tool by which a worker ends, with a [`Report`].
pub const SUBMIT_REPORT: &str = "submit_report";

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Report {
    pub summary: String,
    /// Paths or other sources, as your tools gave them.
    #[serde(default)]
    pub citations: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WorkerStatus {
    Ok,
    BudgetExceeded,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkerResult {
    pub task_id: String,
    pub worker_id: String,
    pub status: WorkerStatus,
    pub summary: String,
    pub citations: Vec<String>,
    pub usage: Usage,
    pub steps: u64,
    pub error: Option<String>,
}

impl WorkerResult {
    /// The result of a worker that left nothing but its bill.
    pub fn failed(task: &WorkerTask, usage: Usage, error: String) -> Self {
        Self {
            task_id: task.task_id.clone(),
            worker_id: task.brief.worker.clone(),
            status: WorkerStatus::Failed,
            summary: String::new(),
            citations: Vec::new(),
            usage,
            steps: 0,
            error: Some(error),
        }
    }

    pub fn is_ok(&self) -> bool {
        self.status == WorkerStatus::Ok
    }
}
