use serde_json::json;

use crate::agent::model::{Conversation, Reply};
use crate::agent::run::Status;
use crate::script::{self, Answer, Script};
use crate::stage;

fn fail_on_tides(request: &Conversation) -> Answer {
    match stage::input(request).contains("tides") {
        true => Err(script::refusal()),
        false => stage::report("It leaves at noon.", &[]),
    }
}

fn read_then_report(request: &Conversation) -> Answer {
    match request.messages.len() {
        1 => Ok(script::read_long_file()),
        _ => stage::report("Found it.", &["long.txt:1", "invented.txt"]),
    }
}

#[tokio::test]
async fn one_failure_does_not_end_the_run() {
    let script = stage::script(&["tides", "timetable"], fail_on_tides);
    let outcome = stage::run(stage::settings(), Some(&script)).await;
    assert_eq!(outcome.run.status, Status::Partial);
    assert_eq!(outcome.run.answer, "The answer.");
    assert!(!outcome.workers[0].is_ok() && outcome.workers[1].is_ok());
}

#[tokio::test]
async fn failures_are_named_to_the_synthesizer() {
    let script = stage::script(&["tides", "timetable"], fail_on_tides);
    stage::run(stage::settings(), Some(&script)).await;
    let synthesis = &stage::requests_of(&script, "synthesizer")[0];
    assert!(stage::input(synthesis).contains("tides\nFailed: the server said no"));
    assert!(stage::input(synthesis).contains("timetable\nIt leaves at noon."));
}

#[tokio::test]
async fn fan_out_is_bounded() {
    let script = stage::script(&["a", " A", "b", "c"], fail_on_tides);
    let env = stage::settings().with("AGENTS_FAN_OUT_CAP", 2);
    let outcome = stage::run(env, Some(&script)).await;
    assert_eq!(stage::requests_of(&script, "-worker").len(), 2);
    let dropped: Vec<_> = outcome.dropped.iter().map(|it| &it.objective).collect();
    assert_eq!(dropped, [" A", "c"]);
    assert_eq!(outcome.run.status, Status::Partial);
}

#[tokio::test]
async fn contexts_are_separate() {
    let script = stage::script(&["timetable", "weather"], read_then_report);
    let outcome = stage::run(stage::settings(), Some(&script)).await;
    assert_eq!(outcome.run.status, Status::Ok);
    for request in stage::requests_of(&script, "-worker") {
        let seen = json!(request.messages).to_string();
        assert_ne!(seen.contains("timetable"), seen.contains("weather"));
        assert!(!seen.contains(stage::GOAL));
    }
    let synthesis = json!(stage::requests_of(&script, "synthesizer"));
    assert!(!synthesis.to_string().contains("leaves at noon"));
}

#[tokio::test]
async fn tools_are_scoped() {
    let script = stage::script(&["timetable"], |request| match request.messages.len() {
        1 => Ok(Reply::calling([("list_files", json!({}))])),
        _ => stage::report("No luck.", &[]),
    });
    stage::run(stage::settings(), Some(&script)).await;
    let request = stage::requests_of(&script, "-worker").pop().unwrap();
    let offered: Vec<_> = request.tools.iter().map(|tool| &tool.name).collect();
    assert_eq!(offered, ["read_file", "submit_report"]);
    assert!(request.results().next().unwrap().is_error);
}

#[tokio::test]
async fn all_failed_skips_synthesis() {
    let script = stage::script(&["high tides", "low tides"], fail_on_tides);
    let outcome = stage::run(stage::settings(), Some(&script)).await;
    assert_eq!(outcome.run.status, Status::Failed);
    assert!(stage::requests_of(&script, "synthesizer").is_empty());
}

#[tokio::test]
async fn a_citation_must_be_something_that_the_worker_saw() {
    let script = stage::script(&["timetable"], read_then_report);
    let outcome = stage::run(stage::settings(), Some(&script)).await;
    assert_eq!(outcome.workers[0].citations, ["long.txt:1"]);
}

#[tokio::test]
async fn without_a_synthesis_the_summaries_are_the_answer() {
    let script = Script::new(|request| match request.role.as_str() {
        "lead-planner" => Ok(stage::plan(request, &["timetable"])),
        "lead-synthesizer" => Err(script::refusal()),
        _ => Ok(Reply::saying("It leaves at noon.")),
    });
    let outcome = stage::run(stage::settings(), Some(&script)).await;
    assert_eq!(outcome.run.status, Status::Partial);
    assert!(outcome.run.answer.contains("It leaves at noon."));
}

#[tokio::test]
async fn the_offline_team_answers_with_citations() {
    let outcome = stage::run(stage::settings(), None).await;
    assert_eq!(outcome.run.status, Status::Ok);
    assert!(outcome.run.answer.starts_with("Offline run"));
    assert!(outcome.run.answer.contains("[long.txt:1]"));
}
