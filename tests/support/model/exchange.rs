//! One request, what it really cost, and sums over many.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use super::reply::Completion;
use super::{Request, Tokens};

#[derive(Clone)]
pub struct Exchange {
    pub request: Arc<Request>,
    pub arrived: Instant,
    pub answered: Option<Instant>,
    /// What the provider counts as this request's input, billed or not.
    pub input: u64,
    /// The part of that which is the tools and the system prompt.
    pub fixed_input: u64,
    pub billed: u64,
    /// `billed` by kind, if a whole reply was sent.
    pub tokens: Option<Tokens>,
    /// `billed` in money, if the model has a price.
    pub cost: Option<u64>,
    pub worst_cost: Option<u64>,
    /// Whether the client was given the means to know `billed`.
    pub cost_known: bool,
    pub(super) issued: Option<Completion>,
}

impl Exchange {
    pub fn worst_case(&self) -> u64 {
        self.input + self.request.allowance
    }

    pub fn was_refused(&self) -> bool {
        self.billed == 0
    }
}

impl fmt::Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let request = &self.request;
        write!(
            f,
            "{:?} {:?} turn {}: input {}, allowance {}, billed {}{}{}",
            request.role(),
            request.opening().chars().take(40).collect::<String>(),
            request.turn(),
            self.input,
            request.allowance,
            self.billed,
            if self.cost_known { "" } else { " (untold)" },
            if request.is_last_turn() { " (last turn)" } else { "" },
        )
    }
}

pub fn bill(exchanges: &[Exchange]) -> u64 {
    exchanges.iter().map(|exchange| exchange.billed).sum()
}

/// The bill in money, unless a model has no price.
pub fn cost(exchanges: &[Exchange]) -> Option<u64> {
    exchanges.iter().map(|exchange| exchange.cost).sum()
}

/// The most that the bill could have become at the arrival of any request: what had been billed,
/// plus the worst case of everything in flight.
pub fn peak_exposure(exchanges: &[Exchange]) -> u64 {
    peak(exchanges, |exchange| (exchange.billed, exchange.worst_case()))
}

/// `peak_exposure` in money.
pub fn peak_cost(exchanges: &[Exchange]) -> u64 {
    peak(exchanges, |exchange| exchange.cost.zip(exchange.worst_cost).expect("a priced model"))
}

fn peak(exchanges: &[Exchange], billed_and_worst: impl Fn(&Exchange) -> (u64, u64)) -> u64 {
    let exposure_at = |now: Instant| {
        let sent = exchanges.iter().filter(|other| other.arrived <= now);
        sent.map(|other| match other.answered {
            Some(answered) if answered < now => billed_and_worst(other).0,
            _ => billed_and_worst(other).1,
        })
        .sum()
    };
    let arrivals = exchanges.iter().map(|exchange| exchange.arrived);
    arrivals.map(exposure_at).max().unwrap_or(0)
}
