//! A run that this process holds, as one of its jobs sees it.

use std::future::Future;
use std::sync::Arc;

use super::budget::ledger::Ledger;
use super::budget::usage::Budget;
use super::events::Event;
use super::halt::Halt;
use super::journal::Journal;
use super::outcome::{Finished, Status, Stopped};
use super::prompts;
use super::store::Terms;

#[derive(Clone)]
pub struct Run {
    pub id: String,
    pub terms: Arc<Terms>,
    pub journal: Journal,
    pub ledger: Ledger,
    pub halt: Halt,
}

impl Run {
    /// The same run, for the job named `job`, which may spend no more than its `share`.
    pub fn of(&self, job: &str, role: &str, task_id: Option<&str>, share: Option<Budget>) -> Self {
        let journal = self.journal.of(job, role, task_id);
        Self {
            ledger: self.ledger.of(journal.clone(), share),
            journal,
            ..self.clone()
        }
    }

    /// Does this job's `work`, unless the journal already holds how it ended.
    pub async fn once(&self, work: impl Future<Output = Finished>) -> Finished {
        if let Some(finished) = self.journal.transcript(|it| it.finished.clone()) {
            return finished;
        }
        let finished = work.await;
        // A job that was broken off has not ended: it goes on when the run does.
        let is_broken_off =
            |it: &Stopped| it.status == Status::Paused || self.halt.reason().as_ref() == Some(it);
        if finished.stopped.as_ref().is_some_and(is_broken_off) {
            return finished;
        }
        let stored = self
            .journal
            .append([Event::JobEnded(finished.clone())])
            .await;
        stored.map_or_else(Finished::from, |()| finished)
    }

    /// The goal, after the goals and answers of the runs that this one follows.
    pub fn goal_in_context(&self) -> String {
        let exchanges = self.journal.read(|state| state.exchanges.clone());
        if exchanges.is_empty() {
            return self.terms.goal.clone();
        }
        let mut text = prompts::EARLIER_CONVERSATION.to_owned();
        for exchange in exchanges {
            text += &format!(
                "\n\nAsked: {}\nAnswered: {}",
                exchange.goal, exchange.answer
            );
        }
        format!("{text}\n\nAsked now: {}", self.terms.goal)
    }
}
