//! Briefs that build on each other, plans with none, and second rounds.

use serde_json::{Value, json};

use crate::audit::{assert_contains, list, text};
use crate::budget::dense_text;
use crate::scenario::{GOAL, Scenario, Script, in_order, read};
use crate::support::model::{Latch, Protocol, Reply, Request, Role};
use crate::support::team::{
    SYNTHESIS, brief, brief_after, brief_with, briefs, finding, part_of, report, team_of,
};

on_each_protocol!(the_synthesizer_may_ask_for_a_second_round);

/// The parts from 1 to 9 whose reports are in `request`.
fn reports_in(request: &Request) -> Vec<usize> {
    (1..10).filter(|part| request.mentions(&finding(*part))).collect()
}

/// A lead that submits these plans one after another while it may, and then answers.
fn in_rounds(
    plans: Vec<Vec<Value>>,
    worker: impl Fn(usize, &Request) -> Reply + Send + Sync + 'static,
) -> impl Script {
    let rounds = Latch::default();
    move |request| match part_of(request) {
        Some(part) => worker(part, request),
        None => plans
            .get(rounds.arrive())
            .filter(|_| request.tool_names().contains("submit_plan"))
            .map_or(Reply::text(SYNTHESIS), |plan| Reply::plan(plan.clone())),
    }
}

#[test]
fn a_brief_starts_as_soon_as_those_that_it_needs_have_ended_and_sees_their_reports_alone() {
    let tasks = vec![brief(1), brief(2), brief_after(3, &[1]), brief_after(4, &[2, 3]), brief(5)];
    let third_started = Latch::default();
    let script = team_of(tasks, move |part, _| {
        match part {
            2 => third_started.wait_for(1),
            3 => _ = third_started.arrive(),
            _ => {}
        }
        report(part)
    });
    let run = Scenario::team(Protocol::Anthropic).set("AGENTS_WORKER_CONCURRENCY", 2).run(script);

    assert_eq!(run.status(), "ok");
    let seen = [1, 2, 3, 4, 5].map(|part| reports_in(&run.part(part)[0].request));
    assert_eq!(seen, [&[][..], &[], &[1], &[2, 3], &[]]);
    assert_eq!(reports_in(run.synthesis()), [1, 2, 3, 4, 5]);
}

#[test]
fn a_brief_gets_the_condensed_report_and_may_cite_what_that_cited() {
    let tasks = vec![brief(1), brief_after(2, &[1])];
    let script = team_of(tasks, |part, request| match (part, request.turn()) {
        (1, 0) => read("cited.md").and_call("read_file", json!({"path": "uncited.md"})),
        (1, _) => Reply::report(&format!("{} THE END", "word ".repeat(900)), &["cited.md"]),
        _ => Reply::report(&finding(part), &["cited.md", "uncited.md"]),
    });
    let scenario = Scenario::team(Protocol::OpenAi).file("cited.md", "Raw one.");
    let run = scenario.file("uncited.md", "Raw two.").run(script);

    let second = &run.part(2)[0].request;
    assert_contains(second.opening(), text(&run.workers()[0]["summary"]));
    assert!(!["Raw one.", "uncited.md", "THE END", GOAL].iter().any(|it| second.mentions(it)));
    assert_eq!(run.workers()[1]["citations"], json!(["cited.md"]));
}

#[test]
fn a_brief_that_needs_a_failed_one_is_dropped_and_named() {
    let tasks = vec![brief(1), brief(2), brief_after(3, &[1, 2]), brief_after(4, &[3])];
    let run = Scenario::team(Protocol::Responses).run(team_of(tasks, |part, _| match part {
        1 => report(part),
        2 => Reply::error(400, "scripted failure"),
        _ => panic!("part {part} was started"),
    }));

    assert_eq!((run.status(), run.answer()), ("partial", SYNTHESIS));
    let dropped = list(&run.outcome["dropped"]).iter().map(|brief| text(&brief["objective"]));
    assert_eq!(Vec::from_iter(dropped), ["Study part-3.", "Study part-4."]);
    assert!(run.synthesis().mentions("Study part-3.") && run.synthesis().mentions("Study part-4."));
}

#[test]
fn needs_count_positions_in_the_plan_as_it_was_written() {
    let repeat = brief_with(1, "objective", json!("study part-1."));
    let tasks = vec![brief(1), repeat, brief(3), brief_after(4, &[3])];
    let run = Scenario::team(Protocol::Anthropic).run(team_of(tasks, |part, _| report(part)));

    assert_eq!(reports_in(&run.part(4)[0].request), [3]);
}

#[test]
fn with_no_briefs_the_synthesizer_answers_alone() {
    let replies = [Reply::plan([]), Reply::text("You are welcome.")];
    let run = Scenario::team(Protocol::Anthropic).goal("Thanks!").run(in_order(replies));

    assert_eq!((run.status(), run.answer(), run.workers().len()), ("ok", "You are welcome.", 0));
    assert!(run.synthesis().mentions("Thanks!"));
}

fn the_synthesizer_may_ask_for_a_second_round(protocol: Protocol) {
    let plans = vec![briefs(2), vec![brief(3), brief_after(4, &[1])]];
    let run = Scenario::team(protocol).run(in_rounds(plans, |part, _| report(part)));

    assert_eq!((run.status(), run.answer(), run.workers().len()), ("ok", SYNTHESIS, 4));
    assert_eq!([3, 4].map(|part| reports_in(&run.part(part)[0].request)), [&[][..], &[3]]);
    assert_eq!(reports_in(run.last_request()), [1, 2, 3, 4]);
}

#[test]
fn all_rounds_share_one_cap_and_once_it_is_reached_no_plan_is_asked_for() {
    let plans = vec![briefs(2), vec![brief(3), brief(4)], vec![brief(5)]];
    let scenario = Scenario::team(Protocol::OpenAi).set("AGENTS_FAN_OUT_CAP", 3);
    let run = scenario.run(in_rounds(plans, |part, _| report(part)));

    assert_eq!((run.status(), run.workers().len(), run.caps()), ("partial", 3, vec!["fan-out"]));
    assert_eq!(run.outcome["dropped"][0]["objective"], "Study part-4.");
    let offered = run.requests_of(Role::Synthesizer).into_iter().map(|it| it.tools.len());
    assert_eq!(Vec::from_iter(offered), [1, 0]);
}

#[test]
fn greedy_workers_leave_enough_for_a_brief_that_waits_a_second_round_and_the_answer() {
    let plans = vec![vec![brief(1), brief_after(2, &[1]), brief_after(3, &[1, 2])], vec![brief(4)]];
    let script = in_rounds(plans, |part, request| {
        let length = request.allowance.saturating_sub(200).min(3900) as usize;
        let long_report = Reply::report(&format!("{} {}", finding(part), "7".repeat(length)), &[]);
        if request.is_last_turn() { long_report } else { read("data.txt") }.reasoning(u64::MAX)
    });
    let scenario = Scenario::team(Protocol::Anthropic).bytes_per_token(1);
    let run = scenario.file("data.txt", dense_text()).run(script);

    assert_eq!((run.answer(), run.worker_statuses()), (SYNTHESIS, vec!["partial"; 4]));
    assert_eq!(reports_in(run.last_request()), [1, 2, 3, 4]);
}

#[test]
fn no_second_round_is_offered_when_the_budget_has_no_room_for_one() {
    let script = in_rounds(vec![briefs(1), vec![brief(2)]], |part, request| {
        if request.is_last_turn() { report(part) } else { Reply::brief_error(500) }
    });
    let scenario = Scenario::team(Protocol::Anthropic).bytes_per_token(1).budget(24_000);
    let scenario = scenario.set("AGENT_MAX_OUTPUT_TOKENS", 4000).set("AGENTS_FAN_OUT_CAP", 2);
    let run = scenario.set("AGENTS_WORKER_TOKEN_BUDGET", 24_000).run(script);

    assert_eq!((run.answer(), run.synthesis().tools.len()), (SYNTHESIS, 0));
}
