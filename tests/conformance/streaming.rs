//! Replies arrive as streams, which may stop anywhere, and reach a terminal as they come.

use serde_json::json;

use crate::audit::{assert_contains, assert_lacks, assert_no_control_characters};
use crate::retries::assert_charged_exactly;
use crate::scenario::{GOAL, HOSTILE, Scenario, Script, done, in_order, next_turn, read, write};
use crate::support::model::{Fault, Protocol, Reply, Request, Role, THOUGHT};
use crate::support::process::{Finished, Running};
use crate::support::team::{briefs, team_of};
use crate::support::terminal::Terminal;

on_each_protocol!(
    a_stream_that_stops_early_has_an_unknown_cost_and_no_effect,
    a_lasting_error_in_a_stream_is_passed_on_and_not_tried_again,
    a_server_that_does_not_stream_is_understood,
    the_answer_reaches_a_terminal_as_it_comes,
);

fn a_stream_that_stops_early_has_an_unknown_cost_and_no_effect(protocol: Protocol) {
    let passing = if protocol == Protocol::Anthropic { "overloaded_error" } else { "server_error" };
    let run = Scenario::agent(protocol).set("AGENT_SANDBOX_MODE", "allow").run(in_order([
        write("lost").spoilt(Fault::EndsEarly),
        next_turn(),
        Reply::text("Never whole.").broken_off(passing, "Try again."),
        next_turn(),
        Reply::text("Never whole.").spoilt(Fault::EndsEarly),
        next_turn(),
        Reply::text("Never whole.").broken_off(passing, "Try again."),
        done(),
    ]));

    assert_eq!((run.status(), run.answer()), ("ok", "Done."));
    assert!(!run.workspace().join("notes").exists());
    assert_charged_exactly(&run);
}

fn a_lasting_error_in_a_stream_is_passed_on_and_not_tried_again(protocol: Protocol) {
    let broken = Reply::text("Never whole.").broken_off("billing_error", "Your credit is used up.");
    let run = Scenario::agent(protocol).run(in_order([broken]));

    assert_eq!(run.status(), "failed");
    assert_contains(run.error(), "Your credit is used up.");
    assert_charged_exactly(&run);
}

fn a_server_that_does_not_stream_is_understood(protocol: Protocol) {
    let replies = [read("a.md").unstreamed(), next_turn(), done().unstreamed()];
    let run = Scenario::agent(protocol).file("a.md", "Alpha.").run(in_order(replies));

    assert_eq!((run.status(), run.answer(), run.spent()), ("ok", "Done.", run.bill()));
    assert_contains(&run.request(1).results()[0].text, "Alpha.");
}

#[test]
fn a_body_of_400_megabytes_is_refused_before_its_end() {
    let flood = Reply::fault(Fault::Flood);
    for reply in [flood.clone(), flood.unstreamed()] {
        // One attempt uses up the budget, so that there is one flood.
        let run = Scenario::agent(Protocol::OpenAi).budget(8000).run(in_order([reply]));

        assert!(["failed", "budget-exceeded"].contains(&run.status()));
        assert_charged_exactly(&run);
    }
}

/// Runs the goal with stdout and stderr at `terminal`.
fn watched(terminal: &Terminal, scenario: Scenario, script: impl Script) -> Finished {
    let stage = scenario.stage(script);
    let streams = [None, terminal.stream(), terminal.stream()];
    stage.output(&mut Running::start_with(&mut stage.command(&["run", GOAL]), streams)).0
}

/// An answer whose second half is sent only once the first is on the screen.
fn answer_in_two_halves(terminal: &Terminal) -> Reply {
    let terminal = terminal.clone();
    let text = format!("The first words, which fill half of it. {HOSTILE} The last words.");
    Reply::text(text).midway(move || drop(terminal.wait_for("The first words")))
}

fn the_answer_reaches_a_terminal_as_it_comes(protocol: Protocol) {
    let terminal = Terminal::open();
    let replies = [answer_in_two_halves(&terminal)];
    let finished = watched(&terminal, Scenario::agent(protocol), in_order(replies));

    assert_eq!(finished.code, Some(0));
    let screen = terminal.wait_for("token");
    for half in ["The first words", "The last words."] {
        assert_eq!(screen.matches(half).count(), 1, "{screen}");
    }
    assert_lacks(&screen, THOUGHT);
    assert_no_control_characters(&screen);
}

#[test]
fn of_a_team_only_the_synthesis_is_streamed() {
    let terminal = Terminal::open();
    let answer = answer_in_two_halves(&terminal);
    let team = team_of(briefs(2), |_, _| Reply::text("A worker's words."));
    let finished = watched(&terminal, Scenario::team(Protocol::Anthropic), move |request| {
        if request.role() == Role::Synthesizer { answer.clone() } else { team(request) }
    });

    assert_eq!(finished.code, Some(0));
    assert_lacks(&terminal.wait_for("The last words."), "A worker's words.");
}

#[test]
fn at_a_terminal_progress_shows_while_the_run_goes_on() {
    let terminal = Terminal::open();
    let streams = [None, None, terminal.stream()];
    let stage = Scenario::agent(Protocol::Anthropic).stage(move |request: &Request| {
        if request.turn() == 0 {
            return read("absent.md");
        }
        terminal.wait_for("read_file");
        done()
    });
    let (finished, _) =
        stage.output(&mut Running::start_with(&mut stage.command(&["run", GOAL]), streams));

    assert_eq!((finished.code, finished.stdout.as_str()), (Some(0), "Done.\n"));
}

#[test]
fn a_pipe_gets_the_answer_alone() {
    let replies = [
        Reply::text("Let me look.").and_call("current_time", json!({})),
        Reply::fault(Fault::CutShort),
        done(),
    ];
    let (finished, _) = Scenario::agent(Protocol::OpenAi).output(&["run", GOAL], in_order(replies));

    assert_eq!((finished.code, finished.stdout.as_str()), (Some(0), "Done.\n"));
}
