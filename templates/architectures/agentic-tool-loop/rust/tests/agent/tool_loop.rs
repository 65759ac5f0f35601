use serde_json::json;

use crate::agent::model::{Reply, Stop};
use crate::agent::{Agent, Config, Status};
use crate::script::{self, Script};

#[tokio::test]
async fn every_call_gets_one_result_in_order() {
    let script = Script::new(|request| match request.messages.len() {
        1 => Ok(Reply::calling([
            ("no_such_tool", json!({})),
            ("current_time", json!({})),
            ("current_time", json!({ "zone": "UTC" })),
            ("current_time", json!("not an object")),
        ])),
        _ => Ok(Reply::saying("Done.")),
    });
    let outcome = crate::answer(script::settings(), &script).await;
    assert_eq!(outcome.status, Status::Ok);

    let request = &script.requests()[1];
    let errors: Vec<bool> = request.results().map(|it| it.is_error).collect();
    assert_eq!(errors, [true, false, true, true]);
    for (call, result) in request.calls().zip(request.results()) {
        assert_eq!(call.id, result.call_id);
        assert!(call.arguments.is_object());
    }
}

#[tokio::test]
async fn a_cut_off_call_is_not_run_and_a_cut_off_answer_is_not_ok() {
    let script = Script::new(|request| {
        let mut reply = match request.messages.len() {
            1 => Reply::calling([("current_time", json!({}))]),
            _ => Reply::saying("It is nearly"),
        };
        reply.stop = Stop::CutOff;
        Ok(reply)
    });
    let outcome = crate::answer(script::settings(), &script).await;
    assert!(script.requests()[1].results().next().unwrap().is_error);
    assert_eq!(outcome.status, Status::Failed);
    assert_eq!(outcome.answer, "It is nearly");
}

#[tokio::test]
async fn an_empty_reply_is_nudged_once_and_never_sent_back() {
    let script = Script::new(|_| Ok(Reply::saying(" ")));
    let outcome = crate::answer(script::settings(), &script).await;
    assert_eq!(outcome.status, Status::Failed);
    let second = script.requests().pop().unwrap();
    assert_eq!((second.messages.len(), second.texts().count()), (2, 2));
}

#[tokio::test]
async fn the_last_turn_is_announced_and_is_the_last() {
    let script = Script::new(|_| Ok(Reply::calling([("current_time", json!({}))])));
    let env = script::settings().with("AGENT_MAX_TURNS", 3);
    assert_eq!(crate::answer(env, &script).await.status, Status::TurnCap);
    let warned: Vec<bool> = script.requests().iter().map(script::was_warned).collect();
    assert_eq!(warned, [false, false, true]);
}

#[tokio::test]
async fn a_cancelled_run_still_reports_its_cost() {
    let config = Config::from_env(&script::settings()).unwrap();
    let mut agent = Agent::connect(config, true).unwrap();
    let run = agent.new_run();
    let cancel = run.cancel.clone();
    agent.model = Script::new(move |_| {
        cancel.cancel();
        Ok(script::read_long_file())
    });
    let outcome = agent.answer("the goal", &run).await;
    assert_eq!(outcome.status, Status::Cancelled);
    assert!(outcome.tokens_spent > 0);
}

#[tokio::test]
async fn the_offline_stand_in_quotes_the_workspace() {
    let (env, _folder) = script::with_long_file(script::settings());
    let agent = Agent::connect(Config::from_env(&env).unwrap(), true).unwrap();
    let run = agent.new_run();
    let answer = agent.answer("When is the ferry?", &run).await.answer;
    assert!(answer.starts_with("Offline run: no model was used."));
    assert!(answer.contains("at noon.\" [long.txt:1]"), "{answer}");
}
