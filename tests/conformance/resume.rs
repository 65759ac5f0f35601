//! A run is killed at each kind of moment, and carried on from its journal.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::PROJECT;
use crate::audit::{Run, assert_contains, is_error, text};
use crate::retries::assert_charged_exactly;
use crate::scenario::{GOAL, Scenario, Script, done, in_order, no_model, read, write};
use crate::stage::{LEASE_SECONDS, Stage};
use crate::support::model::{Fault, Latch, Protocol, Reply, Request, Role};
use crate::support::process::{Running, eventually};
use crate::support::store::Store;
use crate::support::team::{SYNTHESIS, briefs, finding, part_of, report, team_of};

on_each_protocol!(a_request_in_flight_is_charged_its_reservation_and_made_again);

pub fn writer(protocol: Protocol) -> Scenario {
    Scenario::agent(protocol).set("AGENT_SANDBOX_MODE", "allow").file("a.md", "Alpha.")
}

/// Reads, writes and answers. It has no memory, so it answers a repeated request alike.
pub fn errand(request: &Request) -> Reply {
    [read("a.md"), write("note"), done()][request.turn()].clone()
}

/// Follows `script`, but never finishes its first reply to a request that `is_due`. The latch
/// counts those requests.
pub fn stalling(
    is_due: impl Fn(&Request) -> bool + Send + Sync + 'static,
    script: impl Script,
) -> (impl Script, Latch) {
    let latch = Latch::default();
    let due = latch.clone();
    let script = move |request: &Request| match script(request) {
        reply if is_due(request) && due.arrive() == 0 => reply.spoilt(Fault::Dripping),
        reply => reply,
    };
    (script, latch)
}

/// Starts the errand, and kills it while it waits for the reply to `turn`.
pub fn killed_in_turn(turn: usize, scenario: Scenario) -> (Stage, String) {
    let (script, stalled) = stalling(move |request| request.turn() == turn, errand);
    let mut stage = scenario.stage(script);
    let process = stage.begin(GOAL, &[]);
    stalled.wait_for(1);
    let run_id = stage.kill(process);
    (stage, run_id)
}

/// Starts a run that cannot get past the first record with these fields.
fn held_at(fields: Value, scenario: Scenario, script: impl Script) -> (Stage, Running) {
    Store::create(&scenario.store()).jam(&fields);
    let mut stage = scenario.stage(script);
    let process = stage.begin(GOAL, &[]);
    eventually("the run in the store", || stage.store().texts("SELECT id FROM runs").pop());
    (stage, process)
}

fn kill_and_resume(stage: &mut Stage, process: Running) -> Run {
    let run_id = stage.kill(process);
    stage.finish(&mut stage.resume(&run_id))
}

#[track_caller]
pub fn assert_errand_done(run: &Run, requests: usize) {
    assert_eq!((run.status(), run.answer(), run.exchanges.len()), ("ok", "Done.", requests));
    let calls = run.events("tool_call");
    let calls = calls.iter().map(|call| (text(&call["tool"]), call["ok"] == true));
    assert_eq!(Vec::from_iter(calls), [("read_file", true), ("write_note", true)]);
    assert_contains(&fs::read_to_string(run.workspace().join("notes/note")).unwrap(), "Text");
}

fn a_request_in_flight_is_charged_its_reservation_and_made_again(protocol: Protocol) {
    let (stage, run_id) = killed_in_turn(2, writer(protocol));
    fs::write(stage.workspace().join("a.md"), "Changed since.").unwrap();
    let run = stage.finish(&mut stage.resume(&run_id));

    assert_errand_done(&run, 4);
    assert_eq!((run.id(), &run.request(3).body), (&*run_id, &run.request(2).body));
    assert_charged_exactly(&run);
    let lines = run.trace_text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let untold = lines.filter(|line| line.get("input_tokens") == Some(&Value::Null));
    assert_eq!(untold.count(), 1, "the lost request is traced by the process that resumes");
}

#[test]
fn a_stored_reply_is_not_paid_for_again() {
    for (held_before, turns) in [
        (json!({"event": "tool_call", "tool": "read_file"}), 1),
        (json!({"event": "write_started"}), 2),
        (json!({"event": "ended"}), 3),
    ] {
        let (mut stage, process) = held_at(held_before, writer(Protocol::Anthropic), errand);
        stage.store().wait_for(turns, "turn");
        assert_eq!(stage.workspace().join("notes").exists(), turns == 3, "a write ran unrecorded");
        let run = kill_and_resume(&mut stage, process);

        assert_errand_done(&run, 3);
        assert_eq!(run.spent(), run.bill());
    }
}

#[test]
fn a_write_with_no_result_is_not_run_again_and_an_equal_one_needs_approval() {
    let reordered = Reply::call("write_note", json!({"text": "Text of note.", "name": "note"}));
    let replies = in_order([write("note"), write("other"), reordered, done()]);
    let (mut stage, process) =
        held_at(json!({"event": "tool_call"}), writer(Protocol::OpenAi), replies);
    let note = stage.workspace().join("notes/note");
    eventually("the write", || fs::remove_file(&note).ok());
    let run = kill_and_resume(&mut stage, process);

    let told = &run.request(1).results()[0];
    assert!(is_error(told));
    assert_contains(&told.text, "unknown");
    assert_eq!((run.status(), run.exchanges.len()), ("paused", 3));
    assert!(!note.exists() && note.with_file_name("other").exists());

    let run = stage.carry_on(&["approve", run.id(), text(&run.pending()[0]["id"])]);
    assert!(run.status() == "ok" && note.exists());
}

#[test]
fn a_run_that_was_waiting_to_retry_has_lost_nothing() {
    let busy = Reply::error(429, "slow down").header("retry-after", "50");
    let mut stage = Scenario::agent(Protocol::Responses).stage(in_order([busy, done()]));
    let process = stage.begin(GOAL, &[]);
    eventually("a request", || stage.server.exchanges().pop());
    stage.store().wait_for(1, "turn");
    let run = kill_and_resume(&mut stage, process);

    assert_eq!((run.status(), run.spent()), ("ok", run.bill()));
}

#[test]
fn a_cancelled_or_failed_run_goes_on_within_its_own_budget_and_an_ended_one_stays_ended() {
    let stalled = Latch::default();
    let in_flight = stalled.clone();
    let replies = [
        read("a.md"),
        write("note").spoilt(Fault::Dripping).midway(move || _ = in_flight.arrive()),
        write("note"),
        Reply::error(400, "Your credit is used up."),
        done(),
    ];
    let mut stage = writer(Protocol::Anthropic).budget(90_000).stage(in_order(replies));
    let mut process = stage.begin(GOAL, &[]);
    stalled.wait_for(1);
    process.signal(Signal::SIGTERM);
    let run = stage.finish(&mut process);
    assert_eq!(run.status(), "cancelled");

    stage.set("AGENT_MAX_TOTAL_TOKENS", 5_000_000);
    let resume = ["resume", run.id()];
    assert_eq!(stage.carry_on(&resume).status(), "failed");
    let ended = stage.carry_on(&resume);
    assert_errand_done(&ended, 5);
    assert_eq!(stage.carry_on(&resume).outcome, ended.outcome);
    assert_contains(&stage.refused(&["resume", "no-such-run"]), "no-such-run");
}

#[test]
fn a_run_keeps_its_workspace() {
    let (mut stage, run_id) = killed_in_turn(0, writer(Protocol::OpenAi));
    let other = tempfile::tempdir().unwrap();
    stage.set("AGENT_WORKSPACE", other.path().display());

    assert_errand_done(&stage.finish(&mut stage.resume(&run_id)), 4);
}

#[test]
fn an_offline_run_stays_offline() {
    let scenario = writer(Protocol::Anthropic).goal("Alpha?").flags(&["--offline"]);
    let (mut stage, process) = held_at(json!({"event": "tool_call"}), scenario, no_model);
    stage.store().wait_for(1, "turn");
    let run = kill_and_resume(&mut stage, process);

    assert_contains(run.answer(), "Offline run");
}

#[test]
fn under_another_model_no_thinking_is_replayed() {
    for protocol in Protocol::ALL {
        let (mut stage, run_id) = killed_in_turn(1, writer(protocol).taking_bare_replies());
        stage.set("AGENT_MODEL_DEFAULT", "another-model");
        let run = stage.finish(&mut stage.resume(&run_id));

        assert_errand_done(&run, 4);
        assert!(!run.request(2).replays_reasoning() && run.request(3).replays_reasoning());
    }
}

#[test]
fn a_team_is_carried_on_from_any_step_by_either_program() {
    let team = team_of(briefs(3), |part, request| match request.turn() {
        0 => read("a.md"),
        _ => Reply::report(&finding(part), &["a.md"]),
    });
    let (script, planning) = stalling(|it| it.role() == Role::Planner, team);
    let (script, working) = stalling(|it| part_of(it) == Some(2) && it.turn() == 1, script);
    let (script, synthesis) = stalling(|it| it.role() == Role::Synthesizer, script);
    let scenario = Scenario::team(Protocol::Responses).file("a.md", "Alpha.");
    let mut stage = scenario.set("AGENTS_WORKER_CONCURRENCY", 1).stage(script);

    let mut process = stage.begin(GOAL, &[]);
    for step in [planning, working] {
        step.wait_for(1);
        let run_id = stage.kill(process);
        process = stage.resume(&run_id);
    }
    synthesis.wait_for(1);
    let run_id = stage.kill(process);
    stage.store().advance_clock(LEASE_SECONDS);
    let mut single = stage.command_of(&PROJECT.program("agent"), &["resume", &run_id, "--json"]);
    let run = stage.finish(&mut Running::start(&mut single));

    assert_eq!((run.status(), run.answer()), ("ok", SYNTHESIS));
    assert_eq!([1, 2, 3].map(|part| run.part(part).len()), [2, 3, 2]);
    assert_eq!(run.exchanges.len(), 11);
    assert!(run.workers().iter().all(|worker| worker["citations"] == json!(["a.md"])));
    assert_charged_exactly(&run);
}

#[test]
fn a_team_whose_workers_all_failed_tries_them_again_under_the_same_plan() {
    let outage = || Reply::error(401, "The key has expired.");
    let replies = [Reply::plan(briefs(1)), outage(), report(1), Reply::text(SYNTHESIS)];
    let mut stage = Scenario::team(Protocol::Anthropic).stage(in_order(replies));
    let failed = stage.run(GOAL, &[]);
    assert_eq!(failed.status(), "failed");

    assert_eq!(stage.carry_on(&["resume", failed.id()]).status(), "ok");
}
