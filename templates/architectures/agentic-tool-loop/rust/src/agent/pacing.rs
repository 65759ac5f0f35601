//! The arithmetic of the ceiling: what a request can cost at most, and what it may ask for.
//!
//! No tokenizer is needed, because no token is shorter than a byte.

use super::config::{CLOSING_OUTPUT_TOKENS, LEAST_OUTPUT_TOKENS};
use super::job::Job;
use super::text::json_bytes;

/// What a provider adds to a first request, such as its own prompt about tools.
const OPENING_MARGIN: u64 = 1024;
/// What it adds to each later request, and around each message or result.
const TURN_MARGIN: u64 = 128;
const PART_MARGIN: u64 = 16;
/// The JSON around the prompts, and around each tool, in either protocol.
const REQUEST_ENVELOPE: u64 = 320;
const TOOL_ENVELOPE: u64 = 32;
/// The last-turn notice, the margins, and tool results that are clipped to nothing.
const CLOSING_MARGIN: u64 = 512;
/// An output token counts again in the next bound: once as reported, and as up to five bytes.
const REPLAY_FACTOR: u64 = 6;

/// The size of a request.
#[derive(Clone, Copy)]
pub struct Size {
    pub bytes: u64,
    /// Messages and tool results.
    pub parts: u64,
}

/// An upper bound on the input tokens of a conversation that only grows.
#[derive(Default)]
pub struct InputBound {
    /// The latest request that got a reply, and the tokens of the two together.
    known: Option<(Size, u64)>,
}

impl InputBound {
    pub fn of(&self, request: Size) -> u64 {
        let Some((earlier, tokens)) = self.known else {
            return request.bytes + OPENING_MARGIN;
        };
        let bytes = request.bytes.saturating_sub(earlier.bytes);
        tokens + bytes + TURN_MARGIN + PART_MARGIN * (request.parts - earlier.parts)
    }

    /// Takes in what `request` and its reply cost. Bytes alone would miss hidden thinking.
    pub fn learn(&mut self, request: Size, tokens: u64) {
        self.known = Some((request, tokens));
    }
}

/// An upper bound on the input tokens of a job's first request, for planning ahead.
pub fn opening_bound(job: &Job) -> u64 {
    let tools = job.tool_specs();
    let envelope = REQUEST_ENVELOPE + TOOL_ENVELOPE * tools.len() as u64;
    json_bytes(&(&job.system, &job.input, tools)) + envelope + OPENING_MARGIN
}

/// Output allowances under one limit on the length of a reply.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub full: u64,
    pub closing: u64,
    least: u64,
}

impl Allowance {
    pub fn new(max_output_tokens: u64) -> Self {
        Self {
            full: max_output_tokens,
            closing: max_output_tokens.min(CLOSING_OUTPUT_TOKENS),
            least: max_output_tokens.min(LEAST_OUTPUT_TOKENS),
        }
    }

    /// The allowance of a turn that may use all that is `left`.
    pub fn last(self, left: u64, input: u64) -> Option<u64> {
        self.useful(left.checked_sub(input)?)
    }

    /// The allowance of a turn that leaves room for another. With `held_back` the room is
    /// certain, however long the reply.
    pub fn working(self, left: u64, input: u64, held_back: bool) -> Option<u64> {
        let spare = left.checked_sub(self.two_turns(input))?;
        if held_back {
            self.useful(spare / (1 + REPLAY_FACTOR))
        } else {
            self.useful(spare).and(self.last(left, input))
        }
    }

    /// The smallest budget that buys one working turn and holds back a last one.
    pub fn least_budget(self, input: u64) -> u64 {
        self.two_turns(input) + self.least * (1 + REPLAY_FACTOR)
    }

    fn two_turns(self, input: u64) -> u64 {
        2 * input + CLOSING_MARGIN + self.closing
    }

    fn useful(self, tokens: u64) -> Option<u64> {
        (tokens >= self.least).then_some(tokens.min(self.full))
    }
}
