use crate::agent::model::Reply;
use crate::agent::run::Status;
use crate::script::Script;
use crate::stage;

#[tokio::test]
async fn an_invalid_plan_goes_back_with_the_reason() {
    let script = Script::new(|request| match request.role.as_str() {
        "lead-planner" if request.messages.len() == 1 => Ok(stage::plan(request, &[])),
        "lead-planner" => Ok(stage::plan(request, &["timetable"])),
        _ => Ok(Reply::saying("At noon.")),
    });
    let outcome = stage::run(stage::settings(), Some(&script)).await;
    assert_eq!(outcome.run.status, Status::Ok);
    let second = &script.requests()[1];
    assert!(second.results().next().unwrap().text.contains("no tasks"));
}

#[tokio::test]
async fn a_second_invalid_plan_fails_the_run() {
    let script = Script::new(|_| Ok(Reply::saying("I would rather not plan.")));
    let outcome = stage::run(stage::settings(), Some(&script)).await;
    assert_eq!(outcome.run.status, Status::Failed);
    assert_eq!(script.requests().len(), 2);
}
