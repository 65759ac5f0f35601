//! What the loop is given, and what it hands back.

use serde_json::Value;

use super::run::Stopped;
use super::toolbox::Toolbox;
use super::tools::{ToolOutput, ToolSpec};

/// One conversation with a model, from its first message to its answer.
pub struct Job {
    /// Picks the model and the key.
    pub role: String,
    pub system: String,
    pub input: String,
    pub tools: Toolbox,
    pub max_turns: u64,
    pub submit: Option<Submit>,
    pub last_turn: Option<LastTurn>,
}

impl Job {
    /// The tools that the model is shown. The list never changes within a conversation.
    pub fn tool_specs(&self) -> Vec<ToolSpec> {
        let tools = self.tools.tools().iter();
        let submit = self.submit.iter().map(|submit| &submit.spec);
        let specs = tools.map(|tool| &tool.spec).chain(submit);
        specs.cloned().collect()
    }
}

/// A tool that ends the job when it is called with arguments that pass `check`.
pub struct Submit {
    pub spec: ToolSpec,
    pub check: fn(&Value) -> Result<(), String>,
    /// Plain text is no answer, and the second reply without a valid call fails the job.
    pub required: bool,
}

/// Warns the model when its turns or tokens are about to run out.
#[derive(Clone, Copy)]
pub struct LastTurn {
    pub notice: &'static str,
    /// Keeps that turn affordable, at the price of shorter replies before it.
    pub held_back: bool,
}

#[derive(Debug, Default)]
pub struct Finished {
    /// The answer in plain text, which may be cut off or empty if the job was `stopped`.
    pub text: String,
    /// The arguments of the call to the job's [`Submit`] tool.
    pub submitted: Option<Value>,
    pub stopped: Option<Stopped>,
    pub turns: u64,
    /// What the successful tool calls returned.
    pub evidence: Vec<ToolOutput>,
}
