//! One model turn: fit the request to the budget, reserve, send, settle, and retry.

use std::time::Duration;

use super::config::{FIRST_BACKOFF, LEAST_RESULT_BYTES, MAX_ATTEMPTS, MAX_RETRY_WAIT};
use super::job::{Job, LastTurn};
use super::ledger::Usage;
use super::model::{Conversation, Model, ModelError, Reply, Retry};
use super::pacing::{Allowance, InputBound, Size};
use super::run::{Run, Status, Stopped};
use super::text::clip_evenly;
use super::trace::{Event, TurnEnd};

/// A conversation, and the means to pay for its turns.
pub struct Turns<'a> {
    pub conversation: Conversation,
    model: &'a dyn Model,
    run: &'a Run,
    allowance: Allowance,
    last_turn: Option<LastTurn>,
    bound: InputBound,
}

pub struct Turn {
    pub reply: Reply,
    /// The budget did not allow the full output allowance.
    pub was_lowered: bool,
}

impl<'a> Turns<'a> {
    pub fn new(job: &Job, model: &'a dyn Model, allowance: Allowance, run: &'a Run) -> Self {
        Self {
            conversation: Conversation::new(job),
            model,
            run,
            allowance,
            last_turn: job.last_turn,
            bound: InputBound::default(),
        }
    }

    pub async fn take(&mut self, is_last: bool) -> Result<Turn, Stopped> {
        let mut failures = 0;
        loop {
            // A failed attempt may have cost tokens, so each one is fitted afresh.
            let (size, worst_case) = self.fit(is_last).ok_or_else(|| self.out_of_tokens())?;
            let error = match self.attempt(worst_case).await? {
                Ok(reply) => {
                    let charged = reply.usage.unwrap_or(worst_case);
                    self.bound.learn(size, charged.total());
                    let was_lowered = worst_case.output_tokens < self.allowance.full;
                    return Ok(Turn { reply, was_lowered });
                }
                Err(error) => error,
            };
            if error.retry != Retry::Reworded {
                failures += 1;
                let pause = tokio::time::sleep(wait_before_retry(error, failures)?);
                self.run.unless_cancelled(pause).await?;
            }
        }
    }

    /// The size and the worst case of the next request, or `None` if nothing useful fits.
    fn fit(&mut self, is_last: bool) -> Option<(Size, Usage)> {
        let (allowance, left) = (self.allowance, self.run.ledger.left());
        let held_back = self.last_turn.is_some_and(|last| last.held_back);
        let working = |input| allowance.working(left, input, held_back);

        let mut size = self.size();
        let input = self.bound.of(size);
        if !is_last && !held_back && working(input).is_none() {
            // Shorter results and a further turn waste less of the budget than stopping here.
            let results = self.conversation.unseen_results().concat().len() as u64;
            let shortest = input.saturating_sub(results) + LEAST_RESULT_BYTES;
            if working(shortest).is_some() {
                size = self.clip_results(|input| working(input).is_some());
            }
        }
        let mut output = working(self.bound.of(size)).filter(|_| !is_last);
        if output.is_none() {
            if let Some(last) = self.last_turn {
                self.conversation.say(last.notice);
            }
            size = self.clip_results(|input| input + allowance.closing <= left);
            output = allowance.last(left, self.bound.of(size));
        }
        let worst_case = Usage {
            input_tokens: self.bound.of(size),
            output_tokens: output?,
        };
        Some((size, worst_case))
    }

    /// Clips the results that the model has not seen yet, until the input bound `fits`.
    fn clip_results(&mut self, fits: impl Fn(u64) -> bool) -> Size {
        let clipped = clip_evenly(&self.conversation.unseen_results(), |texts| {
            self.conversation.replace_unseen_results(texts);
            fits(self.bound.of(self.size()))
        });
        self.conversation.replace_unseen_results(&clipped);
        self.size()
    }

    fn size(&self) -> Size {
        Size {
            bytes: self.model.request_bytes(&self.conversation),
            parts: self.conversation.parts(),
        }
    }

    /// The only place where a request is sent, and it cannot be reached without a reservation.
    async fn attempt(&self, worst_case: Usage) -> Result<Result<Reply, ModelError>, Stopped> {
        if let Some(stopped) = self.run.halted() {
            return Err(stopped);
        }
        let reservation = self.run.ledger.reserve(worst_case);
        let reservation = reservation.ok_or_else(|| self.out_of_tokens())?;
        let allowance = worst_case.output_tokens;
        let request = self.model.send(&self.conversation, allowance);
        let result = self.run.unless_cancelled(request).await;

        let (billed, end) = match &result {
            Ok(Ok(reply)) => (reply.usage, TurnEnd::Stop(reply.stop_reason.clone())),
            Ok(Err(error)) => (error.cost(), TurnEnd::Error(error.message.clone())),
            Err(stopped) => (None, TurnEnd::Error(stopped.error.clone())),
        };
        let charged = billed.unwrap_or(worst_case);
        reservation.settle(charged);
        self.run.trace.emit(Event::Turn {
            reserved_input: worst_case.input_tokens,
            reserved_output: allowance,
            input_tokens: billed.map(|usage| usage.input_tokens),
            output_tokens: billed.map(|usage| usage.output_tokens),
            charged: charged.total(),
            end,
        });
        result
    }

    fn out_of_tokens(&self) -> Stopped {
        let (left, budget) = (self.run.ledger.left(), self.run.ledger.budget());
        let error = format!("another turn does not fit: {left} of {budget} tokens are left");
        let otherwise = Stopped::new(Status::BudgetExceeded, error);
        self.run.halted().unwrap_or(otherwise)
    }
}

fn wait_before_retry(error: ModelError, failures: u32) -> Result<Duration, Stopped> {
    let ModelError { message, retry, .. } = error;
    match retry {
        Retry::Never => Err(Stopped::failed(message)),
        _ if failures >= MAX_ATTEMPTS => {
            let error = format!("{message} (after {failures} attempts)");
            Err(Stopped::failed(error))
        }
        Retry::After(wait) if wait > MAX_RETRY_WAIT => {
            let seconds = wait.as_secs();
            let error = format!("{message} (told to wait {seconds} s, which is too long)");
            Err(Stopped::failed(error))
        }
        Retry::After(wait) => Ok(wait),
        Retry::Backoff | Retry::Reworded => {
            let jitter = 1.0 - fastrand::f64() / 4.0;
            Ok((FIRST_BACKOFF * 2_u32.pow(failures - 1)).mul_f64(jitter))
        }
    }
}
