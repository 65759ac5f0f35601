//! From the lead to a worker.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The tool by which the lead hands in briefs, with a [`SubmittedPlan`].
pub const SUBMIT_PLAN: &str = "submit_plan";

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SubmittedPlan {
    pub tasks: Vec<Brief>,
}

/// All that one worker is told.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Brief {
    pub worker: String,
    pub objective: String,
    pub output_format: String,
    #[serde(default)]
    pub tools: Vec<String>,
    #[serde(default)]
    pub boundaries: Vec<String>,
    /// The positions, from 1, of earlier briefs in this plan whose reports it needs.
    #[serde(default)]
    pub needs: Vec<usize>,
}

impl Brief {
    /// The shortest brief that `worker` could be given.
    pub fn blank(worker: &str) -> Self {
        Self {
            worker: worker.to_owned(),
            ..Self::default()
        }
    }
}

/// A brief that will be run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkerTask {
    pub task_id: String,
    pub brief: Brief,
    /// The ids of the tasks that it waits for.
    pub needs: Vec<String>,
}

/// A brief that will not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DroppedBrief {
    pub worker: String,
    pub objective: String,
    pub reason: String,
}

impl DroppedBrief {
    pub fn new(brief: Brief, reason: impl Into<String>) -> Self {
        Self {
            worker: brief.worker,
            objective: brief.objective,
            reason: reason.into(),
        }
    }
}

/// The id of a run's task, counting from 1 through all rounds.
pub fn task_id(number: usize) -> String {
    format!("task-{number}")
}
