//! What can happen in a run. The journal is a list of these.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::messages::{Conversation, Preamble, Reply};
use super::money::Usd;
use super::outcome::{Finished, Outcome};
use super::sandbox::Decision;
use super::tools::ToolOutput;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// Counts from 1 within the run. It is 0 for events that are not stored.
    #[serde(default)]
    pub seq: u64,
    pub ts: String,
    pub run_id: String,
    /// Names one conversation of the run. Empty for what concerns the run as a whole.
    #[serde(default)]
    pub job: String,
    pub role: String,
    pub task_id: Option<String>,
    #[serde(flatten)]
    pub event: Event,
}

impl Record {
    pub fn now(run_id: &str, job: &str, role: &str, task_id: Option<&str>, event: Event) -> Self {
        Self {
            seq: 0,
            ts: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            run_id: run_id.to_owned(),
            job: job.to_owned(),
            role: role.to_owned(),
            task_id: task_id.map(str::to_owned),
            event,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// What a follow-up knows of the runs before it.
    Inherited {
        exchanges: Vec<Exchange>,
        /// The single agent's whole conversation.
        conversation: Option<Conversation>,
    },
    /// A process began to work on the run.
    Taken,
    JobStarted {
        input: String,
    },
    /// The job's model, prompt and tools: at its start, and again if they have changed.
    Preamble(Preamble),
    /// A notice to the model.
    Said {
        text: String,
    },
    /// The results that the model had not seen were cut to this size each.
    Clipped {
        bytes: usize,
    },
    Reserved(Reserved),
    Turn(Turn),
    Replied {
        reply: Reply,
        /// The setting that kept the reply from its full allowance, if one did.
        lowered_by: Option<String>,
    },
    /// The conversation was summarised, and starts afresh from `input`.
    Restarted {
        input: String,
    },
    Sandbox {
        #[serde(default)]
        call_id: String,
        tool: String,
        decision: Decision,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        arguments: Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    WriteStarted {
        call_id: String,
        tool: String,
        arguments: Value,
    },
    ToolCall {
        #[serde(default)]
        call_id: String,
        tool: String,
        ok: bool,
        ms: u64,
        cached: bool,
        /// The result, or the error.
        #[serde(skip_serializing_if = "Option::is_none")]
        output: Option<ToolOutput>,
    },
    /// `tokens`, `dollars`, `turns` or `fan-out` was reached.
    Cap {
        cap: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    },
    CitationRemoved {
        citation: String,
    },
    /// What a team's lead made of the briefs that this job submitted.
    Planned {
        plan: Value,
    },
    JobEnded(Finished),
    /// The process let go of the run.
    Ended {
        outcome: Box<Outcome>,
        /// The run failed because its jobs did, so a resume tries those again.
        retries_jobs: bool,
    },
    /// A piece of the answer, as it comes. Not stored.
    Text {
        text: String,
    },
    /// Something that the run's owner should know. Not stored.
    Warning {
        text: String,
    },
}

/// The worst case of a request that is about to leave.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reserved {
    pub reservation: String,
    pub model: String,
    pub reserved_input: u64,
    pub reserved_output: u64,
    pub reserved_usd: Option<Usd>,
}

/// How an attempt at a request ended. The counts are null if its cost is unknown.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    pub reservation: String,
    pub model: String,
    pub reserved_input: u64,
    pub reserved_output: u64,
    pub input_tokens: Option<u64>,
    pub cache_read_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub charged: u64,
    pub cost_usd: Option<Usd>,
    /// The server's stop reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Whoever made the request never settled it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lost: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exchange {
    pub goal: String,
    pub answer: String,
}
