use std::sync::atomic::{AtomicUsize, Ordering};

use tokio_util::sync::CancellationToken;

use crate::agent::model::{ModelError, Reply, Retry, Scripted};
use crate::agent::sandbox::Decision;
use crate::agent::{Agent, Status, Verdict, lifecycle, prompts};
use crate::support::*;

#[tokio::test]
async fn a_write_waits_for_approval_and_then_runs_once() {
    let (env, folder) = with_long_file(settings());
    let model = in_order([write_note(), Reply::saying("Saved.")]);
    let mut parts = parts(&env, &model);
    parts.policy = |_, _| Box::pin(async { Decision::Ask });
    let agent = Agent::new(parts).unwrap();
    let note = folder.path().join("notes/a.md");

    let paused = agent.answer("the goal", &agent.new_run()).await;
    assert_eq!(paused.status, Status::Paused);
    assert!(!note.exists());

    let (id, call, cancel) = (
        &paused.run_id,
        &paused.pending[0].id,
        CancellationToken::new(),
    );
    let approve = || lifecycle::decide(&agent, id, call, Verdict::approve(), &cancel);
    assert_eq!(approve().await.unwrap().answer, "Saved.");
    assert!(note.exists());
    assert!(approve().await.is_err());
}

#[tokio::test]
async fn a_failed_run_goes_on_where_it_stopped() {
    let (env, _folder) = with_long_file(settings());
    let count = AtomicUsize::new(0);
    let model = Scripted::answering(move |_| match count.fetch_add(1, Ordering::Relaxed) {
        0 => Ok(read_long_file()),
        1 => Err(ModelError::free("down", Retry::Never)),
        _ => Ok(Reply::saying("At noon.")),
    });
    let agent = Agent::new(parts(&env, &model)).unwrap();
    let failed = agent.answer("the goal", &agent.new_run()).await;
    assert_eq!(failed.status, Status::Failed);

    let resumed = lifecycle::resume(&agent, &failed.run_id, &CancellationToken::new()).await;
    assert_eq!(resumed.unwrap().status, Status::Ok);
    assert_eq!((model.requests().len(), last_results(&model).len()), (3, 1));
}

#[tokio::test]
async fn a_follow_up_knows_the_earlier_conversation() {
    let model = in_order([Reply::saying("At noon."), Reply::saying("At six.")]);
    let agent = Agent::new(parts(&settings(), &model)).unwrap();
    let first = agent.answer("When?", &agent.new_run()).await;
    agent
        .answer("And back?", &agent.new_run().after(&first.run_id))
        .await;
    assert_eq!(
        Vec::from_iter(model.requests()[1].texts()),
        ["When?", "And back?"]
    );
}

#[tokio::test]
async fn a_conversation_past_the_window_is_summarised() {
    let (env, _folder) = with_long_file(settings());
    let model = Scripted::answering(|request| {
        let has = |part: &str| request.texts().any(|text| text.contains(part));
        match request.results().count() {
            _ if has(prompts::SUMMARY_REQUEST) => Ok(Reply::saying("It leaves at noon.")),
            _ if has("It leaves at noon.") => Ok(Reply::saying("At noon.")),
            0 => Ok(read_long_file()),
            _ => Err(ModelError::free("too long", Retry::Shortened)),
        }
    });
    assert_eq!(answer(parts(&env, &model)).await.answer, "At noon.");
}
