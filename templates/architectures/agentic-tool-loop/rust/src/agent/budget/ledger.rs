//! A request reserves its worst case before it leaves, and settles after.
//!
//! The ledger keeps no count of its own: both steps are events, and it reads the sums back.

use std::collections::HashMap;
use std::sync::Arc;

use super::book::{Spent, charged_in_full, reserved_in};
use super::pacing::{Left, Room};
use super::prices::Price;
use super::usage::{Budget, Usage};
use crate::agent::constants::{LONGEST_STORE_POLL, STORE_POLL};
use crate::agent::events::{Event, Reserved, Turn};
use crate::agent::journal::Journal;
use crate::agent::money::Usd;
use crate::agent::outcome::Stopped;
use crate::agent::store::Shortage;
use crate::agent::text::random_id;

pub const RUN_LIMIT_SETTING: &str = "AGENT_RUN_LIMIT_USD";

/// A role's model, and its price if that is known.
#[derive(Clone, Debug, Default)]
pub struct Tariff {
    pub api: String,
    pub model: String,
    pub price: Option<Price>,
}

/// One job's view of its run's budget.
#[derive(Clone)]
pub struct Ledger {
    journal: Journal,
    budget: Budget,
    share: Option<Budget>,
    tariffs: Arc<HashMap<String, Tariff>>,
}

impl Ledger {
    pub fn new(journal: Journal, budget: Budget, tariffs: Arc<HashMap<String, Tariff>>) -> Self {
        Self {
            journal,
            budget,
            share: None,
            tariffs,
        }
    }

    /// The ledger of the job that writes to `journal`, which may spend no more than `share`.
    pub fn of(&self, journal: Journal, share: Option<Budget>) -> Self {
        Self {
            journal,
            share,
            ..self.clone()
        }
    }

    pub fn tariff(&self, role: &str) -> Tariff {
        self.tariffs.get(role).cloned().unwrap_or_default()
    }

    /// What this job has spent.
    pub fn spent(&self) -> Spent {
        let job = Some(self.journal.job.as_str());
        self.journal.read(|state| state.book.spent(job))
    }

    /// The tokens that this job may still spend.
    pub fn left(&self) -> u64 {
        self.remaining().tokens
    }

    /// What this job may still spend of its share and of the run's budget.
    pub fn remaining(&self) -> Budget {
        let less = |budget: &Budget, spent: Spent| Budget {
            tokens: budget.tokens.saturating_sub(spent.usage.total()),
            setting: budget.setting.clone(),
            usd: budget
                .usd
                .map(|it| Usd(it.0.saturating_sub(spent.priced.0))),
        };
        let of_run = less(&self.budget, self.journal.read(|it| it.book.spent(None)));
        let Some(of_share) = self.share.as_ref().map(|share| less(share, self.spent())) else {
            return of_run;
        };
        Budget {
            tokens: of_share.tokens.min(of_run.tokens),
            usd: of_share.usd.into_iter().chain(of_run.usd).min(),
            setting: of_share.setting,
        }
    }

    /// The same, within the limits that all runs share. What others have only reserved counts as
    /// free, since `reserve` waits for it.
    pub async fn room(&self) -> Result<Room, Stopped> {
        let shared = self.journal.shared_room().await?;
        let mut room = self.room_in(self.remaining());
        let dollars = room.dollars.into_iter().chain(shared);
        room.dollars = dollars.min_by_key(|left| left.amount);
        let Tariff { model, price, .. } = self.tariff(&self.journal.role);
        if room.dollars.is_some() && price.is_none() {
            let error = format!("a limit in dollars is set, but {model:?} has no price");
            return Err(Stopped::failed(error));
        }
        Ok(room)
    }

    /// The room that `budget` gives this job's model.
    pub fn room_in(&self, budget: Budget) -> Room {
        let setting = RUN_LIMIT_SETTING.to_owned();
        Room {
            dollars: budget.usd.map(|amount| Left { amount, setting }),
            tokens: Left {
                amount: budget.tokens,
                setting: budget.setting,
            },
            price: self.tariff(&self.journal.role).price.unwrap_or_default(),
        }
    }

    /// Holds `worst_case` against every limit, or gives `None` if it does not fit.
    ///
    /// If it would fit once other runs have settled, this waits for them.
    pub async fn reserve(&self, worst_case: Usage) -> Result<Option<Reservation>, Stopped> {
        let Tariff { model, price, .. } = self.tariff(&self.journal.role);
        let reserved = Reserved {
            reservation: random_id(),
            model,
            reserved_input: worst_case.input_tokens,
            reserved_output: worst_case.output_tokens,
            reserved_usd: price.as_ref().map(|price| price.worst_cost(worst_case)),
        };
        let fits = || {
            let left = self.remaining();
            let is_affordable = |left| reserved.reserved_usd.is_some_and(|usd| usd <= left);
            worst_case.total() <= left.tokens && left.usd.is_none_or(is_affordable)
        };
        let mut wait = STORE_POLL;
        loop {
            match self.journal.reserve(&reserved, fits).await? {
                None => break,
                Some(Shortage::Lasting) => return Ok(None),
                Some(Shortage::Passing) => self.journal.halt.sleep(wait).await?,
            }
            wait = LONGEST_STORE_POLL.min(wait * 2);
        }
        Ok(Some(Reservation {
            journal: self.journal.clone(),
            reserved,
            price,
        }))
    }

    /// Charges in full every request of the run that nobody is left to settle.
    pub async fn charge_lost(&self) -> Result<(), Stopped> {
        for record in self.journal.read(|state| state.book.open.clone()).values() {
            let turns = reserved_in(record).map(|reserved| Turn {
                error: Some("the request was lost with its process".to_owned()),
                lost: true,
                ..charged_in_full(reserved)
            });
            let task_id = record.task_id.as_deref();
            let journal = self.journal.of(&record.job, &record.role, task_id);
            journal.append(turns.map(Event::Turn)).await?;
        }
        Ok(())
    }
}

/// What is held for one request. If it is never settled, it is charged in full.
#[must_use]
pub struct Reservation {
    journal: Journal,
    reserved: Reserved,
    price: Option<Price>,
}

impl Reservation {
    /// Charges what was `billed`, or the worst case if that is unknown.
    ///
    /// `ending` is the stop reason or the error. What was `bought` is stored in the same
    /// transaction, so that it is never paid for twice.
    pub async fn settle(
        self,
        billed: Option<Usage>,
        ending: Result<String, String>,
        bought: Option<Event>,
    ) -> Result<(), Stopped> {
        let mut turn = charged_in_full(&self.reserved);
        if let Some(usage) = billed {
            turn.input_tokens = Some(usage.input_tokens);
            turn.cache_read_tokens = Some(usage.cache_read_tokens);
            turn.cache_write_tokens = Some(usage.cache_write_tokens);
            turn.output_tokens = Some(usage.output_tokens);
            turn.charged = usage.total();
            turn.cost_usd = self.price.map(|price| price.cost(usage));
        }
        (turn.stop, turn.error) = (ending.clone().ok(), ending.err());
        let events = [Event::Turn(turn)].into_iter().chain(bought);
        self.journal.append(events).await
    }
}
