//! The arithmetic of the ceiling: what a request can cost at most, and what it may ask for.
//!
//! No tokenizer is needed, because no token is shorter than a byte.

use super::prices::{Price, RATE_UNITS};
use super::usage::Usage;
use crate::agent::constants::{CLOSING_MARGIN, OPENING_MARGIN, PART_MARGIN, TURN_MARGIN};
use crate::agent::constants::{CLOSING_OUTPUT_TOKENS, LEAST_OUTPUT_TOKENS, REPLAY_FACTOR};
use crate::agent::messages::{Call, CallResult, Conversation, Message};
use crate::agent::money::Usd;
use crate::agent::text::json_bytes;
use crate::agent::tools::ToolSpec;

/// An upper bound on the input tokens of a request that holds `conversation`.
///
/// It builds on what the server last counted, since bytes alone would miss hidden thinking.
pub fn input_bound(conversation: &Conversation) -> u64 {
    let size = |messages: &[Message]| messages.iter().map(message_bound).sum::<u64>();
    let preamble = &conversation.preamble;
    match conversation.counted {
        Some(counted) => counted + size(conversation.unanswered()) + TURN_MARGIN,
        None => preamble_bound(&preamble.system, &preamble.tools) + size(&conversation.messages),
    }
}

/// The same for the first request of a job, for planning ahead.
pub fn opening_bound(system: &str, tools: &[ToolSpec], input: &str) -> u64 {
    preamble_bound(system, tools) + message_bound(&Message::saying(input))
}

fn preamble_bound(system: &str, tools: &[ToolSpec]) -> u64 {
    let tools = tools.iter().map(|tool| json_bytes(tool) + PART_MARGIN);
    json_bytes(&system) + tools.sum::<u64>() + OPENING_MARGIN
}

fn message_bound(message: &Message) -> u64 {
    let part = |bytes: u64| bytes + PART_MARGIN;
    let result = |it: &CallResult| part(json_bytes(&(&it.wire_id, &it.text)));
    let call = |it: &Call| {
        part(json_bytes(&(
            &it.wire_id,
            &it.name,
            it.arguments.to_string(),
        )))
    };
    match message {
        Message::User { results, texts } => {
            let texts = texts.iter().map(|text| part(json_bytes(text)));
            results.iter().map(result).chain(texts).sum()
        }
        Message::Assistant(reply) => {
            let plain = json_bytes(&reply.text) + reply.calls.iter().map(call).sum::<u64>();
            part(plain.max(json_bytes(&reply.raw)))
        }
    }
}

/// What is left of one limit, and the setting that would raise it.
#[derive(Clone, Debug)]
pub struct Left<T> {
    pub amount: T,
    pub setting: String,
}

/// What a job may still spend: two meters, of which a request must pass both.
#[derive(Clone, Debug)]
pub struct Room {
    pub tokens: Left<u64>,
    pub dollars: Option<Left<Usd>>,
    pub price: Price,
}

impl Room {
    /// How many times `step` fits beside `base`, or `None` if not even `base` does.
    pub fn steps(&self, base: Usage, step: Usage) -> Option<u64> {
        let by_tokens = self.tokens.amount.checked_sub(base.total())? / step.total();
        Some(by_tokens.min(self.steps_in_dollars(base, step)?))
    }

    /// The setting of the limit that leaves least room beside `base`.
    pub fn tightest(&self, base: Usage) -> &str {
        let by_tokens = self.tokens.amount.checked_sub(base.total());
        match &self.dollars {
            Some(dollars) if self.steps_in_dollars(base, OUTPUT) < by_tokens => &dollars.setting,
            _ => &self.tokens.setting,
        }
    }

    fn steps_in_dollars(&self, base: Usage, step: Usage) -> Option<u64> {
        let Some(dollars) = &self.dollars else {
            return Some(u64::MAX);
        };
        let (input, output) = self.price.dearest(base.input_tokens);
        let cost = |usage: Usage| {
            u128::from(usage.input_tokens) * u128::from(input.0)
                + u128::from(usage.output_tokens) * u128::from(output.0)
        };
        let spare = (u128::from(dollars.amount.0) * RATE_UNITS).checked_sub(cost(base))?;
        let steps = spare.checked_div(cost(step)).unwrap_or(u128::MAX);
        Some(steps.try_into().unwrap_or(u64::MAX))
    }
}

/// One more token of output.
const OUTPUT: Usage = Usage::new(0, 1);
/// The same, if a further turn must be able to read it back.
const REPLAYED_OUTPUT: Usage = Usage::new(REPLAY_FACTOR, 1);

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

    /// The allowance of a turn that may use all of the `room`.
    pub fn last(self, room: &Room, input: u64) -> Option<u64> {
        self.useful(room.steps(Usage::new(input, 0), OUTPUT)?)
    }

    /// Whether a last turn would have room for a reply of ordinary length.
    pub fn can_close(self, room: &Room, input: u64) -> bool {
        room.steps(Usage::new(input, self.closing), OUTPUT)
            .is_some()
    }

    /// The allowance of a turn that leaves room for another. With `held_back` the room is
    /// certain, however long the reply.
    pub fn working(self, room: &Room, input: u64, held_back: bool) -> Option<u64> {
        if held_back {
            return self.useful(room.steps(self.two_turns(input), REPLAYED_OUTPUT)?);
        }
        self.useful(room.steps(self.two_turns(input), OUTPUT)?)?;
        self.last(room, input)
    }

    /// The least that buys one working turn and holds back a last one.
    pub fn least_budget(self, input: u64) -> Usage {
        let mut least = self.two_turns(input);
        least += Usage::new(self.least * REPLAY_FACTOR, self.least);
        least
    }

    /// This request's input, and the whole of a last turn after it.
    pub fn two_turns(self, input: u64) -> Usage {
        Usage::new(2 * input + CLOSING_MARGIN, self.closing)
    }

    fn useful(self, tokens: u64) -> Option<u64> {
        (tokens >= self.least).then_some(tokens.min(self.full))
    }
}
