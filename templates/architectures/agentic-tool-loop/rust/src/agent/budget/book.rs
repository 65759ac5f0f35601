//! What each job of a run has spent, as its reservations and turns add up.

use std::collections::HashMap;

use super::usage::Usage;
use crate::agent::events::{Event, Record, Reserved, Turn};
use crate::agent::money::Usd;

#[derive(Clone, Default)]
pub struct Book {
    settled: HashMap<String, Spent>,
    /// The requests in flight, by reservation. Each is a `Reserved` record.
    pub open: HashMap<String, Record>,
    /// Set once a server bills above a reservation. Nothing is reserved after that.
    pub overbilled: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Spent {
    pub usage: Usage,
    /// What the requests with a price cost.
    pub priced: Usd,
    has_unpriced: bool,
}

impl Spent {
    pub fn cost(self) -> Option<Usd> {
        (!self.has_unpriced).then_some(self.priced)
    }

    fn add(&mut self, usage: Usage, cost: Option<Usd>) {
        self.usage += usage;
        self.priced.0 += cost.unwrap_or_default().0;
        self.has_unpriced |= cost.is_none();
    }
}

impl Book {
    pub fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::Reserved(reserved) => {
                let id = reserved.reservation.clone();
                self.open.insert(id, record.clone());
            }
            Event::Turn(turn) => {
                let reserved = self.open.remove(&turn.reservation);
                let reserved = reserved.as_ref().and_then(reserved_in);
                let overbilled = reserved.and_then(|reserved| overbilling(reserved, turn));
                self.overbilled = self.overbilled.take().or(overbilled);
                let spent = self.settled.entry(record.job.clone()).or_default();
                spent.add(usage_of(turn), turn.cost_usd);
            }
            _ => {}
        }
    }

    /// What one job has spent, or with `None` the whole run. Requests in flight count in full.
    pub fn spent(&self, job: Option<&str>) -> Spent {
        let counts = |name: &str| job.is_none_or(|job| job == name);
        let mut total = Spent::default();
        for (_, spent) in self.settled.iter().filter(|(name, _)| counts(name)) {
            total.add(spent.usage, Some(spent.priced));
            total.has_unpriced |= spent.has_unpriced;
        }
        let open = self.open.values().filter(|record| counts(&record.job));
        for reserved in open.filter_map(reserved_in) {
            let worst_case = Usage::new(reserved.reserved_input, reserved.reserved_output);
            total.add(worst_case, reserved.reserved_usd);
        }
        total
    }
}

pub fn reserved_in(record: &Record) -> Option<&Reserved> {
    match &record.event {
        Event::Reserved(reserved) => Some(reserved),
        _ => None,
    }
}

/// A turn of unknown cost is charged all that it reserved.
pub fn charged_in_full(reserved: &Reserved) -> Turn {
    Turn {
        reservation: reserved.reservation.clone(),
        model: reserved.model.clone(),
        reserved_input: reserved.reserved_input,
        reserved_output: reserved.reserved_output,
        charged: reserved.reserved_input + reserved.reserved_output,
        cost_usd: reserved.reserved_usd,
        ..Turn::default()
    }
}

fn usage_of(turn: &Turn) -> Usage {
    Usage {
        input_tokens: turn.input_tokens.unwrap_or(turn.reserved_input),
        cache_read_tokens: turn.cache_read_tokens.unwrap_or(0),
        cache_write_tokens: turn.cache_write_tokens.unwrap_or(0),
        output_tokens: turn.output_tokens.unwrap_or(turn.reserved_output),
    }
}

fn overbilling(reserved: &Reserved, turn: &Turn) -> Option<String> {
    let tokens = reserved.reserved_input + reserved.reserved_output;
    let (billed, reserved) = match turn.cost_usd.zip(reserved.reserved_usd) {
        _ if turn.charged > tokens => (format!("{} tokens", turn.charged), tokens.to_string()),
        Some((cost, usd)) if cost > usd => (cost.to_string(), usd.to_string()),
        _ => return None,
    };
    Some(format!(
        "the server billed {billed} where {reserved} were reserved"
    ))
}
