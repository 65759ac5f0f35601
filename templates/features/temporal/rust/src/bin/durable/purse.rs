//! Pays for attempts that run in other processes, so that the ceiling holds when one is lost.

use std::cell::OnceCell;
use std::future::Future;

use serde::{Deserialize, Serialize};
use temporalio_sdk::WorkflowCancellationToken;

use super::settings::MAX_ATTEMPTS;
use crate::agent::ledger::{Ledger, Usage};
use crate::agent::run::{Status, Stopped};

/// What an attempt sends back.
#[derive(Serialize, Deserialize)]
pub struct Receipt<T> {
    pub result: Result<T, Stopped>,
    pub spent: Usage,
    /// The attempt was cancelled, or its server billed more than was reserved.
    pub halted: Option<Stopped>,
}

pub struct Purse {
    pub ledger: Ledger,
    /// Cancels every attempt in flight.
    pub cancel: WorkflowCancellationToken,
    overbilled: OnceCell<Stopped>,
}

impl Purse {
    pub fn new(budget: u64, cancel: WorkflowCancellationToken) -> Self {
        Self {
            ledger: Ledger::new(budget),
            cancel,
            overbilled: OnceCell::new(),
        }
    }

    /// Why the whole run must end, if it must.
    pub fn halted(&self) -> Option<Stopped> {
        let cancelled = || self.cancel.is_cancelled().then(Stopped::cancelled);
        self.overbilled.get().cloned().or_else(cancelled)
    }

    /// Runs `attempt` on the tokens of `grant`, and returns its result and all that it cost.
    ///
    /// A lost attempt is charged its whole grant. `regrant` sizes the next from what is left.
    pub async fn pay<T, Attempt>(
        &self,
        mut grant: Ledger,
        regrant: impl Fn(u64) -> Option<u64>,
        attempt: impl Fn(u64) -> Attempt,
    ) -> (Result<T, Stopped>, Usage)
    where
        Attempt: Future<Output = Result<Receipt<T>, String>>,
    {
        let (mut cost, mut attempts) = (Usage::default(), 0);
        loop {
            let result = self.once(&grant, &attempt).await;
            cost += grant.spent();
            // What the attempt did not spend must be back before the next grant is sized.
            drop(grant);
            attempts += 1;
            let cause = match (result, self.halted()) {
                (Ok(result), _) => return (result, cost),
                (Err(_), Some(stopped)) => return (Err(stopped), cost),
                (Err(cause), None) => cause,
            };
            let Some(tokens) = regrant(self.ledger.left()).filter(|_| attempts < MAX_ATTEMPTS)
            else {
                let error = format!("attempt {attempts} was lost, and none can follow: {cause}");
                return (Err(Stopped::failed(error)), cost);
            };
            grant = self.ledger.share(tokens);
        }
    }

    /// The step's own result, or why it has none.
    async fn once<T, Attempt>(
        &self,
        grant: &Ledger,
        attempt: impl Fn(u64) -> Attempt,
    ) -> Result<Result<T, Stopped>, String>
    where
        Attempt: Future<Output = Result<Receipt<T>, String>>,
    {
        if let Some(stopped) = self.halted() {
            return Ok(Err(stopped));
        }
        let everything = Usage {
            input_tokens: grant.left(),
            output_tokens: 0,
        };
        let reservation = grant.reserve(everything).ok_or("the run was overbilled")?;
        let receipt = attempt(everything.total()).await?;
        reservation.settle(receipt.spent);
        match receipt.halted {
            Some(stopped) if stopped.status == Status::BudgetExceeded => {
                self.overbilled.get_or_init(|| stopped);
                self.cancel.cancel();
            }
            Some(_) if self.halted().is_none() => return Err("its process stopped".to_owned()),
            _ => {}
        }
        Ok(receipt.result)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    type Answer = Result<Receipt<()>, String>;

    fn receipt(input_tokens: u64, halted: Option<Stopped>) -> Answer {
        let spent = Usage {
            input_tokens,
            output_tokens: 0,
        };
        Ok(Receipt {
            result: Ok(()),
            spent,
            halted,
        })
    }

    fn lost() -> Answer {
        Err("no heartbeat".to_owned())
    }

    /// Pays for one step with grants of 40 tokens. Returns whether it ended well, and its cost.
    async fn pay(purse: &Purse, answers: Vec<Answer>) -> (bool, u64) {
        let answers = RefCell::new(answers.into_iter());
        let attempt = |_| std::future::ready(answers.borrow_mut().next().unwrap());
        let regrant = |left| (left >= 40).then_some(40);
        let (result, cost) = purse.pay(purse.ledger.share(40), regrant, attempt).await;
        (result.is_ok(), cost.total())
    }

    fn purse(budget: u64) -> Purse {
        Purse::new(budget, WorkflowCancellationToken::new())
    }

    #[tokio::test]
    async fn a_lost_attempt_costs_its_whole_grant() {
        let answers = vec![lost(), receipt(5, None)];
        assert_eq!(pay(&purse(100), answers).await, (true, 45));
    }

    #[tokio::test]
    async fn attempts_end_with_the_budget_or_their_number() {
        assert_eq!(pay(&purse(100), vec![lost(), lost()]).await, (false, 80));
        let answers = vec![lost(), lost(), lost()];
        assert_eq!(pay(&purse(1_000), answers).await, (false, 120));
    }

    #[tokio::test]
    async fn a_process_that_stops_costs_only_what_it_spent() {
        let answers = vec![receipt(7, Some(Stopped::cancelled())), receipt(5, None)];
        assert_eq!(pay(&purse(100), answers).await, (true, 12));
    }

    #[tokio::test]
    async fn nothing_is_attempted_after_an_overbill() {
        let purse = purse(100);
        let overbilled = Stopped::new(Status::BudgetExceeded, "billed too much");
        pay(&purse, vec![receipt(9, Some(overbilled.clone()))]).await;
        assert_eq!(pay(&purse, Vec::new()).await, (false, 0));
        assert_eq!(purse.halted(), Some(overbilled));
    }
}
