use std::time::Duration;

use crate::agent::model::{ModelError, Retry, Scripted};
use crate::agent::money::Usd;
use crate::agent::runtime::open_store;
use crate::agent::{Env, Status};
use crate::support::*;

/// A dollar for a million tokens, of any kind.
fn with_prices(env: Env, folder: &tempfile::TempDir) -> Env {
    let file = folder.path().join("prices.json");
    std::fs::write(&file, r#"{"test-model": {"input": 1, "output": 1}}"#).unwrap();
    env.with("AGENT_MODEL_DEFAULT", "test-model")
        .with("AGENT_MODELS", file.display())
}

#[tokio::test]
async fn the_model_is_warned_before_the_tokens_run_out() {
    let (env, _folder) = with_long_file(settings().with("AGENT_MAX_TOTAL_TOKENS", 40_000));
    let outcome = answer(parts(&env, &reader())).await;
    assert_eq!(outcome.status, Status::Partial);
    assert!((20_000..=40_000).contains(&outcome.tokens_spent));
}

#[tokio::test]
async fn an_attempt_of_unknown_cost_is_charged_its_worst_case() {
    let model = Scripted::answering(|_| Err(ModelError::costly("cut", Retry::Never)));
    let outcome = answer(parts(&settings(), &model)).await;
    assert_eq!(outcome.status, Status::Failed);
    assert!(outcome.tokens_spent > model.requests()[0].allowance);
}

#[tokio::test]
async fn runs_share_a_days_limit_until_midnight() {
    let (env, folder) = with_long_file(settings().with("AGENT_DAY_LIMIT_USD", 0.05));
    let store = folder.path().join("runs.sqlite3");
    let parts = parts(
        &with_prices(env, &folder).with("AGENT_STORE", store.display()),
        &reader(),
    );

    let mut outcomes = Vec::new();
    for _ in 0..20 {
        outcomes.push(answer(parts.clone()).await);
    }
    let spent = Usd(outcomes.iter().map(|it| it.cost_usd.unwrap().0).sum());
    assert!((Usd::from(0.045)..=Usd::from(0.05)).contains(&spent));
    let refused = outcomes.pop().unwrap();
    assert_eq!(refused.status, Status::BudgetExceeded);
    assert!(refused.error.unwrap().contains("AGENT_DAY_LIMIT_USD"));

    let day = Duration::from_secs(24 * 60 * 60);
    open_store(&parts)
        .unwrap()
        .advance_clock(day)
        .await
        .unwrap();
    assert_eq!(answer(parts).await.answer, "At noon.");
}
