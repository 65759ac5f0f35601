use std::sync::Arc;
use std::time::Duration;

use crate::agent::ledger::{Ledger, Usage};
use crate::agent::model::{ModelError, Reply, Retry};
use crate::agent::{Outcome, Status};
use crate::script::{self, Script};

fn input(input_tokens: u64) -> Usage {
    Usage {
        input_tokens,
        output_tokens: 0,
    }
}

async fn answer_within(budget: u64, script: &Arc<Script>) -> Outcome {
    let (env, _folder) = script::with_long_file(script::settings());
    crate::answer(env.with("AGENT_MAX_TOTAL_TOKENS", budget), script).await
}

#[test]
fn a_reservation_blocks_others_until_it_is_settled() {
    let ledger = Ledger::new(100);
    let (sender, observed) = std::sync::mpsc::channel();
    ledger.observe(move |tokens| sender.send(tokens).unwrap());
    let first = ledger.reserve(input(70)).unwrap();
    assert!(ledger.reserve(input(31)).is_none());
    first.settle(input(10));
    drop(ledger.reserve(input(31)).unwrap());
    assert_eq!(ledger.left(), 59, "unknown cost is charged in full");
    assert_eq!(Vec::from_iter(observed.try_iter()), [70, 10, 41, 41]);
}

#[test]
fn a_share_gives_back_what_it_did_not_spend() {
    let ledger = Ledger::new(100);
    let share = ledger.share(60);
    assert_eq!(ledger.left(), 40);
    share.reserve(input(50)).unwrap().settle(input(20));
    drop(share);
    assert_eq!((ledger.left(), ledger.spent().total()), (80, 20));
}

#[tokio::test]
async fn an_agent_that_never_stops_uses_most_of_its_budget_and_no_more() {
    for budget in [20_000, 33_333, 90_000] {
        let script = Script::new(|_| Ok(script::read_long_file()));
        let outcome = answer_within(budget, &script).await;
        assert_eq!(outcome.status, Status::BudgetExceeded);
        assert!((budget / 2..=budget).contains(&outcome.tokens_spent));
    }
}

#[tokio::test]
async fn an_agent_is_warned_in_time_to_answer() {
    let script = Script::new(|request| match script::was_warned(request) {
        true => Ok(Reply::saying("At noon.")),
        false => Ok(script::read_long_file()),
    });
    assert_eq!(answer_within(30_000, &script).await.answer, "At noon.");
}

#[tokio::test]
async fn a_refusal_is_free_and_a_lost_attempt_is_not() {
    for is_free in [true, false] {
        let error = ModelError {
            is_free,
            retry: Retry::After(Duration::ZERO),
            ..script::refusal()
        };
        let script = Script::new(move |_| Err(error.clone()));
        let outcome = answer_within(200_000, &script).await;
        assert_eq!(outcome.status, Status::Failed);
        assert_eq!(script.requests().len(), 3);
        assert_eq!(outcome.tokens_spent == 0, is_free);
    }
}

#[tokio::test]
async fn a_bill_above_its_reservation_ends_the_run() {
    let script = Script::new(|_| {
        let mut reply = script::read_long_file();
        reply.usage = Some(input(90_000));
        Ok(reply)
    });
    let outcome = answer_within(200_000, &script).await;
    assert_eq!(outcome.status, Status::BudgetExceeded);
    assert_eq!(outcome.tokens_spent, 90_000);
    assert!(outcome.error.unwrap().contains("billed"));
}
