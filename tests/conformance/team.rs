//! Planning, fan-out and synthesis.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use crate::audit::{Run, assert_contains, is_error, list, text, usage_of};
use crate::scenario::{GOAL, Scenario, in_order, read};
use crate::support::model::{Latch, Protocol, Reply, Request, Role, bill};
use crate::support::team::{SYNTHESIS, brief, brief_with, briefs, finding, report, team_of};

on_each_protocol!(only_briefs_go_out_and_only_reports_come_back,);

fn only_briefs_go_out_and_only_reports_come_back(protocol: Protocol) {
    let mut detailed = brief_with(2, "worker", json!("review"));
    detailed["output_format"] = json!("A haiku.");
    detailed["boundaries"] = json!(["Leave the cellar alone."]);
    let second_reported = Latch::default();
    let script = team_of(vec![brief(1), detailed], move |part, request| {
        let file = format!("source-{part}.md");
        if request.turn() == 0 {
            return Reply::text("Thinking aloud.").and_call("read_file", json!({"path": file}));
        }
        let reply = Reply::report(&finding(part), &[&file]);
        if part == 2 {
            second_reported.arrive();
            return reply;
        }
        second_reported.wait_for(1);
        reply.after(Duration::from_millis(100))
    });
    let run = Scenario::team(protocol)
        .file("source-1.md", "Raw one.")
        .file("source-2.md", "Raw two.")
        .run(script);

    assert_eq!((run.status(), run.answer()), ("ok", SYNTHESIS));
    let planner = run.request(0);
    assert_eq!(Vec::from_iter(planner.tool_names()), ["submit_plan"]);
    for fact in [GOAL, "Fit the effort", "research", "review", "search_files", "5"] {
        assert_contains(&format!("{} {}", planner.system, planner.opening()), fact);
    }
    for (part, name, siblings) in
        [(1, "research", ["part-2", "Raw two."]), (2, "review", ["part-1", "Raw one."])]
    {
        let (worker, seen) = (&run.workers()[part - 1], run.part(part));
        let file = format!("source-{part}.md");
        assert_eq!((text(&worker["worker_id"]), text(&worker["summary"])), (name, &*finding(part)));
        assert_eq!((&worker["citations"], &worker["steps"]), (&json!([file]), &json!(2)));
        assert_eq!(worker["usage"]["input_tokens"], seen[0].input + seen[1].input);
        assert_eq!(usage_of(worker), bill(&seen));
        assert!(
            !seen[1].request.mentions(GOAL)
                && !siblings.iter().any(|s| seen[1].request.mentions(s))
        );
        assert!(run.synthesis().mentions(&finding(part)) && run.synthesis().mentions(&file));
        let is_its = |turn: &&&Value| {
            turn["role"] == format!("{name}-worker") && turn["task_id"] == worker["task_id"]
        };
        assert_eq!(run.events("turn").iter().filter(is_its).count(), 2);
    }
    assert_contains(run.part(2)[0].request.opening(), "A haiku.");
    assert_contains(run.part(2)[0].request.opening(), "Leave the cellar alone.");
    assert!(run.synthesis().mentions(GOAL));
    assert!(!run.synthesis().mentions("Raw one.") && !run.synthesis().mentions("Thinking aloud."));
    assert_contains(&run.synthesis().system, "disagreement");
    let turns = run.events("turn");
    assert_eq!(
        (&turns[0]["role"], &turns[5]["role"]),
        (&json!("lead-planner"), &json!("lead-synthesizer"))
    );
}

#[test]
fn an_invalid_plan_goes_back_once_with_the_reason() {
    let stranger = Reply::plan([brief(1), brief_with(2, "worker", json!("astronomer"))]);
    for (invalid, reason) in [
        (stranger, "astronomer"),
        (Reply::text("I would split it."), "submit_plan"),
        (Reply::plan([brief_with(1, "tools", json!(["sql"]))]), "sql"),
        (Reply::plan([brief_with(1, "tools", json!(["write_note"]))]), "write_note"),
        (Reply::plan([brief_with(1, "needs", json!([2])), brief(2)]), "needs"),
    ] {
        let replies = [invalid, Reply::plan(briefs(1)), report(1), Reply::text(SYNTHESIS)];
        let run = Scenario::team(Protocol::OpenAi).run(in_order(replies));

        assert_eq!(run.status(), "ok");
        let again = run.request(1);
        assert_contains(
            again.results().first().map_or(again.latest_text(), |result| &result.text),
            reason,
        );
    }
}

#[test]
fn a_second_invalid_plan_fails_the_run() {
    let with = |field, value| Reply::plan([brief_with(1, field, value)]);
    for plans in [
        [with("tools", json!("read_file")), with("needs", json!([1]))],
        [with("objective", json!(" ")), with("worker", json!("constructor"))],
    ] {
        let run = Scenario::team(Protocol::Responses).run(in_order(plans));

        assert_eq!((run.status(), run.exchanges.len(), run.workers().len()), ("failed", 2, 0));
    }
}

#[test]
fn repeats_and_briefs_past_the_cap_are_dropped() {
    let mut tasks = briefs(6);
    tasks.insert(1, brief_with(1, "objective", json!(" study  PART-1. ")));
    let run = Scenario::team(Protocol::Anthropic).run(team_of(tasks, |part, _| report(part)));

    assert_eq!((run.status(), run.answer()), ("partial", SYNTHESIS));
    let summaries: Vec<&str> =
        run.workers().iter().map(|worker| text(&worker["summary"])).collect();
    assert_eq!(summaries, [1, 2, 3, 4, 5].map(finding));
    let dropped = list(&run.outcome["dropped"]);
    assert_eq!((dropped.len(), run.caps()), (2, vec!["fan-out"]));
    assert_ne!(text(&dropped[0]["reason"]), text(&dropped[1]["reason"]));
    assert!(
        dropped
            .iter()
            .any(|brief| brief["objective"] == "Study part-6." && brief["worker"] == "research")
    );
    assert!(run.part(6).is_empty() && run.synthesis().mentions("Study part-6."));
}

#[test]
fn the_flag_replaces_the_fan_out_cap() {
    let capped = || Scenario::team(Protocol::OpenAi).set("AGENTS_FAN_OUT_CAP", 2);
    for (scenario, workers) in [(capped(), 2), (capped().flags(&["--max-workers", "3"]), 3)] {
        let run = scenario.run(team_of(briefs(4), |part, _| report(part)));
        assert_eq!(
            (run.workers().len(), list(&run.outcome["dropped"]).len()),
            (workers, 4 - workers)
        );
    }
}

fn most_at_once(run: &Run) -> usize {
    let in_flight_at =
        |now| run.exchanges.iter().filter(move |e| e.arrived <= now && Some(now) < e.answered);
    run.exchanges.iter().map(|exchange| in_flight_at(exchange.arrived).count()).max().unwrap()
}

#[test]
fn as_many_workers_run_at_once_as_are_allowed() {
    let team = || Scenario::team(Protocol::Anthropic);
    for (scenario, at_once) in [
        (team(), 3),
        (team().set("AGENTS_WORKER_CONCURRENCY", 2), 2),
        (team().flags(&["--sequential"]), 1),
        (team().flags(&["--parallel"]), 5),
    ] {
        let started = Latch::default();
        let run = scenario.run(team_of(briefs(5), move |part, _| {
            started.arrive();
            started.wait_for(at_once);
            report(part).after(Duration::from_millis(100))
        }));
        assert_eq!((run.status(), most_at_once(&run)), ("ok", at_once));
    }
}

#[test]
fn a_worker_has_the_tools_that_its_role_and_its_brief_allow() {
    let mut narrowed = brief_with(3, "worker", json!("scribe"));
    narrowed["tools"] = json!(["current_time"]);
    let tasks = vec![brief(1), brief_with(2, "tools", json!(["read_file"])), narrowed];
    let script = team_of(tasks, |part, request| match request.turn() {
        0 => Reply::call("list_files", json!({}))
            .and_call("write_note", json!({"name": "stray", "text": "x"}))
            .and_call("submit_plan", json!({"tasks": briefs(1)})),
        _ => report(part),
    });
    let run = Scenario::team(Protocol::OpenAi).set("AGENT_SANDBOX_MODE", "allow").run(script);

    let offered: [&[&str]; 3] = [
        &["current_time", "list_files", "read_file", "search_files", "submit_report"],
        &["read_file", "submit_report"],
        &["current_time", "submit_report"],
    ];
    for (part, tools) in (1..).zip(offered) {
        let second = &run.part(part)[1].request;
        assert_eq!(Vec::from_iter(second.tool_names()), tools);
        assert_eq!(Vec::from_iter(second.results().iter().map(is_error)), [part != 1, true, true]);
    }
    assert_eq!(run.worker_statuses(), ["ok"; 3]);
    assert!(!run.workspace().join("notes").exists());
}

#[test]
fn workers_share_cacheable_results_but_not_their_rights() {
    let scenario =
        Scenario::team(Protocol::Anthropic).file("a.md", "Old text.").flags(&["--sequential"]);
    let file = scenario.workspace().join("a.md");
    let tasks = vec![brief(1), brief(2), brief_with(3, "tools", json!(["current_time"]))];
    let run = scenario.run(team_of(tasks, move |part, request| {
        if request.turn() == 0 {
            return read("a.md").and_call("current_time", json!({}));
        }
        fs::write(&file, "New text.").unwrap();
        Reply::report(&finding(part), &["a.md"])
    }));

    assert_contains(&run.part(2)[1].request.results()[0].text, "Old text.");
    assert!(is_error(&run.part(3)[1].request.results()[0]));
    assert_eq!(run.workers()[1]["citations"], json!(["a.md"]));
    let hits = run.events("tool_call").into_iter().filter(|call| call["cached"] == true);
    assert_eq!(Vec::from_iter(hits.map(|call| text(&call["task_id"]))), ["task-2"]);
}

#[test]
fn a_failed_worker_is_a_result_and_holds_up_nobody() {
    let reported = Latch::default();
    let script = team_of(briefs(5), move |part, request| match (part, request.turn()) {
        (1, 0) => Reply::call("current_time", json!({})),
        (1, _) => {
            // Stuck until the others have all been through the one slot that is left.
            reported.wait_for(3);
            Reply::error(400, "x".repeat(50_000))
        }
        (2, _) => Reply::refusal(),
        _ => {
            reported.arrive();
            report(part)
        }
    });
    let run = Scenario::team(Protocol::Responses).set("AGENTS_WORKER_CONCURRENCY", 2).run(script);

    assert_eq!((run.status(), run.answer()), ("partial", SYNTHESIS));
    assert_eq!(run.worker_statuses(), ["failed", "failed", "ok", "ok", "ok"]);
    assert_eq!(usage_of(&run.workers()[0]), bill(&run.part(1)));
    assert!(text(&run.workers()[0]["error"]).len() < 5000, "an error is cut to size too");
    for named in ["Study part-1.", "Study part-2.", &finding(5)] {
        assert!(run.synthesis().mentions(named), "{named}");
    }
}

#[test]
fn when_every_worker_fails_there_is_no_synthesis() {
    let run = Scenario::team(Protocol::Anthropic).set("AGENT_MAX_OUTPUT_TOKENS", 4096).run(
        team_of(briefs(2), |part, _| match part {
            1 => Reply::brief_error(500),
            _ => Reply::text("Half a rep").cut_off(),
        }),
    );

    assert_eq!((run.status(), run.worker_statuses()), ("failed", vec!["failed"; 2]));
    assert!(run.requests_of(Role::Synthesizer).is_empty());
    assert!(usage_of(&run.workers()[0]) >= bill(&run.part(1)));
}

#[test]
fn when_synthesis_fails_the_summaries_are_the_answer() {
    for failure in [Reply::refusal(), Reply::error(400, "scripted failure")] {
        let team = team_of(briefs(2), |part, _| report(part));
        let run =
            Scenario::team(Protocol::OpenAi).run(move |request: &Request| match request.role() {
                Role::Synthesizer => failure.clone(),
                _ => team(request),
            });

        assert_eq!(run.status(), "partial");
        assert_contains(run.answer(), &finding(1));
        assert_contains(run.answer(), &finding(2));
    }
}

#[test]
fn a_plan_with_common_slips_is_understood() {
    let bare =
        json!({"worker": "research", "objective": "Study part-1.", "output_format": "Text."});
    let tasks = json!([bare, brief_with(2, "tools", json!(r#"["read_file"]"#))]);
    let run = Scenario::team(Protocol::OpenAi).file("a.md", "Alpha.").run(move |request| {
        match (request.role(), request.turn()) {
            (Role::Planner, 0) => Reply::call("submit_plan", json!({"tasks": tasks.to_string()})),
            (Role::Worker, 0) => read("a.md"),
            (Role::Worker, 1) => {
                Reply::call("submit_report", json!({"summary": "[1]", "citations": "[\"a.md\"]"}))
            }
            (Role::Synthesizer, 0) => Reply::text(SYNTHESIS),
            unexpected => panic!("{unexpected:?}"),
        }
    });

    assert_eq!(run.status(), "ok");
    assert_eq!([1, 2].map(|part| run.part(part)[0].request.tools.len()), [5, 2]);
    let worker = &run.workers()[0];
    assert_eq!((text(&worker["summary"]), &worker["citations"]), ("[1]", &json!(["a.md"])));
}
