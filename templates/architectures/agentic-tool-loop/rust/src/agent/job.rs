//! What the loop is given.

use super::budget::pacing::opening_bound;
pub use super::outcome::Finished;
use super::submit::Submit;
use super::toolbox::Toolbox;
use super::tools::ToolSpec;

/// One conversation with a model, from its first message to its answer.
#[derive(Clone)]
pub struct Job {
    /// Picks the server and the model.
    pub role: String,
    pub system: String,
    pub input: String,
    pub tools: Toolbox,
    pub max_turns: u64,
    /// The setting that would raise `max_turns`, if there is one.
    pub turns_setting: Option<&'static str>,
    /// A valid call to one of these ends the job.
    pub submits: Vec<Submit>,
    /// If set, plain text is no answer, and only this many replies may miss the first of `submits`.
    pub corrections: Option<usize>,
    pub last_turn: Option<LastTurn>,
    /// Its text is the run's answer, and goes to the sinks as it comes.
    pub streams: bool,
}

/// Warns the model when its turns or its budget are about to run out.
#[derive(Clone, Copy)]
pub struct LastTurn {
    pub notice: &'static str,
    /// Keeps that turn affordable, at the price of shorter replies before it.
    pub held_back: bool,
}

impl Job {
    /// The tools that the model is shown.
    pub fn tool_specs(&self) -> Vec<ToolSpec> {
        let tools = self.tools.tools().iter().map(|tool| &tool.spec);
        let submits = self.submits.iter().map(|submit| &submit.spec);
        tools.chain(submits).cloned().collect()
    }

    /// An upper bound on the input tokens of its first request.
    pub fn opening_bound(&self) -> u64 {
        opening_bound(&self.system, &self.tool_specs(), &self.input)
    }
}
