use serde_json::json;

use crate::agent::model::Reply;
use crate::agent::{Status, prompts};
use crate::support::*;

#[tokio::test]
async fn a_result_goes_back_to_the_model() {
    let (env, _folder) = with_long_file(settings());
    let model = in_order([read_long_file(), Reply::saying("At noon.")]);
    let outcome = answer(parts(&env, &model)).await;
    assert_eq!((outcome.status, &*outcome.answer), (Status::Ok, "At noon."));
    assert!(last_results(&model)[0].starts_with("The ferry leaves"));
}

#[tokio::test]
async fn a_bad_call_goes_back_as_an_error() {
    let calls = Reply::calling([
        ("no_such_tool", json!({})),
        ("read_file", json!({ "path": 1 })),
    ]);
    let model = in_order([calls, Reply::saying("Sorry.")]);
    assert_eq!(answer(parts(&settings(), &model)).await.status, Status::Ok);
    let results = last_results(&model);
    assert!(results[0].starts_with("Error: unknown tool"));
    assert!(results[1].starts_with("Error: invalid arguments"));
}

#[tokio::test]
async fn an_empty_reply_is_forgiven_once() {
    let model = in_order([Reply::saying(""), Reply::saying("")]);
    assert_eq!(
        answer(parts(&settings(), &model)).await.status,
        Status::Failed
    );
    assert!(
        model.requests()[1]
            .texts()
            .any(|it| it == prompts::EMPTY_REPLY)
    );
}

#[tokio::test]
async fn an_answer_that_the_turn_cap_forced_is_partial() {
    let (env, _folder) = with_long_file(settings().with("AGENT_MAX_TURNS", 3));
    let outcome = answer(parts(&env, &reader())).await;
    assert_eq!(
        (outcome.status, &*outcome.answer),
        (Status::Partial, "At noon.")
    );
    assert!(outcome.error.unwrap().contains("AGENT_MAX_TURNS"));
}
