//! Writes that wait for a person.

use std::fs;

use serde_json::json;

use crate::PROJECT;
use crate::audit::{
    Run, assert_contains, assert_lacks, assert_no_control_characters, is_error, text,
};
use crate::scenario::{GOAL, HOSTILE, Scenario, done, in_order, write};
use crate::support::model::{Protocol, Reply, Role};
use crate::support::process::Running;
use crate::support::team::{SYNTHESIS, brief, brief_after, brief_with, report, team_of};
use crate::support::terminal::Terminal;

pub fn asking(scenario: Scenario) -> Scenario {
    scenario.set("AGENT_SANDBOX_MODE", "ask")
}

/// The id of the first call that waits.
pub fn pending_id(run: &Run) -> &str {
    text(&run.pending()[0]["id"])
}

fn notes(run: &Run) -> usize {
    fs::read_dir(run.workspace().join("notes")).map_or(0, Iterator::count)
}

#[test]
fn a_run_pauses_and_the_call_that_was_shown_runs_once_it_is_approved() {
    let calls = write("note").and_call("read_file", json!({"path": "notes/note"}));
    let mut stage = asking(Scenario::agent(Protocol::Anthropic)).stage(in_order([calls, done()]));
    let paused = stage.run(GOAL, &[]);

    assert_eq!((paused.status(), notes(&paused)), ("paused", 0));
    let (call, shown) = (&paused.pending()[0], json!({"name": "note", "text": "Text of note."}));
    assert_eq!((text(&call["tool"]), &call["arguments"]), ("write_note", &shown));
    assert_eq!(paused.events("sandbox")[0]["decision"], "ask");
    assert_eq!(stage.carry_on(&["resume", paused.id()]).pending(), paused.pending());
    assert_contains(&stage.refused(&["approve", paused.id(), "no-such-call"]), "no-such-call");

    stage.store().advance_clock(90 * 24 * 3600);
    let approval = ["approve", paused.id(), pending_id(&paused)];
    let run = stage.carry_on(&approval);
    assert_eq!((run.status(), run.id(), notes(&run)), ("ok", paused.id(), 1));
    assert_contains(&run.request(1).results()[1].text, "Text of note.");
    stage.refused(&approval);
    stage.refused(&["deny", paused.id(), pending_id(&paused)]);
}

#[test]
fn each_call_is_decided_by_itself_and_a_reason_for_denial_goes_to_the_model() {
    let calls = write("first").and_call("write_note", json!({"name": "second", "text": "x"}));
    let mut stage = asking(Scenario::agent(Protocol::Responses)).stage(in_order([calls, done()]));
    let paused = stage.run(GOAL, &[]);
    let reason = "Not before Friday.";
    let again = stage.carry_on(&["deny", paused.id(), pending_id(&paused), "--reason", reason]);
    assert_eq!((again.status(), notes(&again)), ("paused", 0));
    assert_eq!(again.pending()[0]["arguments"]["name"], "second");
    let run = stage.carry_on(&["approve", paused.id(), pending_id(&again)]);

    let results = run.request(1).results();
    assert_eq!((results.iter().map(is_error).collect(), notes(&run)), (vec![true, false], 1));
    assert_contains(&results[0].text, reason);
    let [denied] = run.denied() else { panic!("{:?}", run.denied()) };
    assert_eq!(text(&denied["id"]), pending_id(&paused));
    assert_contains(text(&denied["reason"]), reason);
    assert_lacks(&run.trace_text, reason);
}

#[test]
fn an_approval_covers_no_later_call_that_is_equal_and_has_the_same_id() {
    let same = || write("note").call_id("same");
    let mut stage = asking(Scenario::agent(Protocol::OpenAi)).stage(in_order([same(), same()]));
    let paused = stage.run(GOAL, &[]);
    let again = stage.carry_on(&["approve", paused.id(), pending_id(&paused)]);

    assert_eq!(again.status(), "paused");
    assert_ne!(pending_id(&again), pending_id(&paused));
}

#[test]
fn of_two_people_who_approve_at_once_one_is_refused() {
    let replies = in_order([write("note"), done()]);
    let mut stage = asking(Scenario::agent(Protocol::OpenAi)).stage(replies);
    let paused = stage.run(GOAL, &[]);
    let both = [(); 2].map(|()| stage.start(&["approve", paused.id(), pending_id(&paused)]));

    let mut codes = both.map(|mut process| stage.output(&mut process).0.code);
    codes.sort_unstable();
    assert_eq!(codes, [Some(0), Some(2)]);
    assert!(!is_error(&stage.server.exchanges()[1].request.results()[0]), "it ran twice");
}

#[test]
fn at_a_terminal_the_person_is_shown_all_of_the_call_and_asked() {
    let note = |name: &str| {
        let text = format!("{HOSTILE} {} The end of {name}.", "Filler. ".repeat(100));
        Reply::call("write_note", json!({"name": name, "text": text}))
    };
    let replies = in_order([note("wanted"), note("unwanted"), note("unanswered"), done()]);
    let (stage, terminal) =
        (asking(Scenario::agent(Protocol::Anthropic)).stage(replies), Terminal::open());
    let streams = [terminal.stream(), None, terminal.stream()];
    let mut process = Running::start_with(&mut stage.command(&["run", GOAL]), streams);
    for (name, answer) in [("wanted", "y"), ("unwanted", "n"), ("unanswered", "")] {
        assert_no_control_characters(&terminal.wait_for(&format!("The end of {name}.")));
        assert!(!stage.workspace().join("notes").join(name).exists());
        terminal.type_line(answer);
    }
    let (finished, exchanges) = stage.output(&mut process);

    assert_eq!((finished.code, finished.stdout.as_str()), (Some(0), "Done.\n"));
    let refused = exchanges[1..].iter().map(|it| is_error(&it.request.results()[0]));
    assert_eq!(Vec::from_iter(refused), [false, true, true]);
    assert_eq!(fs::read_dir(stage.workspace().join("notes")).unwrap().count(), 1);
}

#[test]
fn a_worker_waits_without_a_slot_while_its_siblings_go_on() {
    let scribe = |part| brief_with(part, "worker", json!("scribe"));
    let tasks = vec![scribe(1), scribe(2), brief(3), brief_after(4, &[1])];
    let script = team_of(tasks, |part, request| match (part, request.turn()) {
        (1 | 2, 0) => write(&format!("note-{part}")),
        _ => report(part),
    });
    let scenario = asking(Scenario::team(Protocol::Anthropic));
    let mut stage = scenario.set("AGENTS_WORKER_CONCURRENCY", 1).stage(script);
    let paused = stage.run(GOAL, &[]);

    assert_eq!(paused.status(), "paused");
    assert_eq!(paused.worker_statuses()[..3], ["paused", "paused", "ok"]);
    let waiting = paused.pending().iter().map(|call| text(&call["task_id"]));
    assert_eq!(Vec::from_iter(waiting), ["task-1", "task-2"]);
    assert!(paused.part(4).is_empty() && paused.requests_of(Role::Synthesizer).is_empty());

    let second = text(&paused.pending()[1]["id"]);
    let again = stage.carry_on(&["deny", paused.id(), second]);
    assert_eq!((again.pending(), notes(&again)), (&paused.pending()[..1], 0));

    stage.expect_losses();
    let approval = ["approve", paused.id(), pending_id(&paused), "--json"];
    let mut single = stage.command_of(&PROJECT.program("agent"), &approval);
    let run = stage.finish(&mut Running::start(&mut single));
    assert_eq!((run.status(), run.answer(), notes(&run)), ("ok", SYNTHESIS, 1));
    assert_eq!([1, 2, 3, 4].map(|part| run.part(part).len()), [2, 2, 1, 1]);
    assert_eq!(run.denied()[0]["task_id"], "task-2");
}
