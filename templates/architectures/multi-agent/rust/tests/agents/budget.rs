use crate::agent::model::Conversation;
use crate::agent::run::Status;
use crate::script::{self, Answer};
use crate::stage;

const FIVE: &[&str] = &["a", "b", "c", "d", "e"];

fn read_until_warned(request: &Conversation) -> Answer {
    match script::was_warned(request) {
        true => stage::report(&"It leaves at noon. ".repeat(40), &[]),
        false => Ok(script::read_long_file()),
    }
}

#[tokio::test]
async fn greedy_workers_all_get_to_report_within_the_budget() {
    for budget in [100_000, 150_000, 375_000] {
        let script = stage::script(FIVE, read_until_warned);
        let env = stage::settings().with("AGENTS_RUN_TOKEN_BUDGET", budget);
        let outcome = stage::run(env, Some(&script)).await;
        assert_eq!(outcome.run.status, Status::Ok, "{outcome:?}");
        assert!(outcome.run.tokens_spent <= budget);
        for worker in outcome.workers {
            assert!(worker.usage.total() <= budget / 5);
        }
    }
}

#[tokio::test]
async fn a_plan_that_cannot_be_paid_for_starts_no_worker() {
    let script = stage::script(FIVE, read_until_warned);
    let env = stage::settings().with("AGENTS_RUN_TOKEN_BUDGET", 20_000);
    let outcome = stage::run(env, Some(&script)).await;
    assert_eq!(outcome.run.status, Status::BudgetExceeded);
    assert!(outcome.run.error.unwrap().contains("RUN_TOKEN_BUDGET"));
    assert_eq!(script.requests().len(), 1);
}
