//! From the lead to a worker.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The tool by which the planner answers, with a [`SubmittedPlan`].
pub const SUBMIT_PLAN: &str = "submit_plan";

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SubmittedPlan {
    pub tasks: Vec<Brief>,
}

/// All that one worker is told.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Brief {
    pub worker: String,
    pub objective: String,
    pub output_format: String,
    #[serde(default)]
    pub tools: Vec<String>,
    #[serde(default)]
    pub boundaries: Vec<String>,
}

impl Brief {
    /// The worker's first message.
    pub fn message(&self) -> String {
        let mut message = format!("Objective: {}", self.objective);
        message += &format!("\nOutput format: {}", self.output_format);
        for boundary in &self.boundaries {
            message += &format!("\nBoundary: {boundary}");
        }
        message
    }
}

/// A brief that will be run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkerTask {
    pub task_id: String,
    pub brief: Brief,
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
