use crate::agent::Status;
use crate::agent::model::{Reply, Scripted};
use crate::agents::config::{PLANNER_ROLE, SYNTHESIZER_ROLE};
use crate::agents::{Team, TeamConfig, run_lead};
use crate::support::*;

#[tokio::test]
async fn a_worker_sees_only_the_reports_that_its_brief_needs() {
    let model = team_of(&[("first", &[]), ("second", &[]), ("third", &[1])]);
    assert_eq!(run(&settings(), &model).await.run.status, Status::Ok);
    let requests = model.requests();
    let third = requests
        .iter()
        .find(|it| it.task_id.as_deref() == Some("task-3"));
    let input = input_of(third.unwrap());
    assert!(input.contains("Report of task-1."));
    assert!(!input.contains("task-2") && !input.contains("the goal"));
}

#[tokio::test]
async fn a_citation_that_no_tool_backs_is_removed() {
    let outcome = run(&settings(), &team_of(&[("first", &[])])).await;
    assert_eq!(outcome.workers[0].summary, "Report of task-1.");
    assert!(outcome.workers[0].citations.is_empty());
}

#[tokio::test]
async fn a_failed_worker_takes_only_its_dependants_with_it() {
    let model = team_of(&[("fail", &[]), ("second", &[]), ("third", &[1])]);
    let outcome = run(&settings(), &model).await;
    assert_eq!(
        (outcome.run.status, &*outcome.run.answer),
        (Status::Partial, "The answer.")
    );
    assert_eq!(outcome.workers[1].status, Status::Ok);
    assert_eq!(outcome.dropped[0].objective, "third");
}

#[tokio::test]
async fn briefs_past_the_cap_are_dropped() {
    let model = team_of(&[("a", &[]), ("b", &[]), ("c", &[]), ("d", &[])]);
    let outcome = run(&settings(), &model).await;
    assert_eq!((outcome.workers.len(), outcome.dropped.len()), (3, 1));
    assert!(!model.requests().pop().unwrap().offers("submit_plan"));
}

#[tokio::test]
async fn a_plan_with_no_briefs_is_answered_directly() {
    let outcome = run(&settings(), &team_of(&[])).await;
    assert_eq!((outcome.run.status, outcome.workers.len()), (Status::Ok, 0));
}

#[tokio::test]
async fn further_rounds_end_at_the_cap() {
    let model = Scripted::answering(|request| match request.role.as_str() {
        PLANNER_ROLE | SYNTHESIZER_ROLE if request.offers("submit_plan") => {
            Ok(plan(request, &[("more", &[])]))
        }
        SYNTHESIZER_ROLE => Ok(Reply::saying("The answer.")),
        _ => work(request),
    });
    let outcome = run(&settings(), &model).await;
    assert_eq!((outcome.run.status, outcome.workers.len()), (Status::Ok, 3));
}

#[tokio::test]
async fn a_plan_that_cannot_be_paid_starts_no_worker() {
    let env = settings().with("AGENTS_WORKER_TOKEN_BUDGET", 1_000);
    let outcome = run(&env, &team_of(&[("first", &[])])).await;
    assert_eq!(
        (outcome.run.status, outcome.workers.len()),
        (Status::BudgetExceeded, 0)
    );
}

#[tokio::test]
async fn the_offline_team_answers() {
    let mut parts = parts(&settings());
    parts.config.offline = true;
    let team = Team::new(parts, TeamConfig::from_env(&settings()).unwrap()).unwrap();
    let outcome = run_lead(&team, "When does the ferry leave?", &team.new_run()).await;
    assert!(outcome.run.answer.starts_with("Offline run"), "{outcome:?}");
}
