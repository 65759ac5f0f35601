//! `--after`: a new run that knows an earlier conversation.

use crate::approvals::asking;
use crate::audit::assert_contains;
use crate::scenario::{GOAL, Scenario, done, in_order, next_turn, read, write};
use crate::support::model::{Protocol, Reply, Role};
use crate::support::team::{SYNTHESIS, brief, report};

on_each_protocol!(
    a_follow_up_knows_the_whole_conversation_and_has_its_own_budget,
    a_follow_up_outlives_what_it_followed_and_replays_no_thinking_to_another_model,
);

const FOLLOW_UP: &str = "And what came of it?";

fn a_follow_up_knows_the_whole_conversation_and_has_its_own_budget(protocol: Protocol) {
    let replies = [read("a.md").reasoning(5000), Reply::text("It began well."), done()];
    let mut stage = Scenario::agent(protocol).file("a.md", "Alpha.").stage(in_order(replies));
    let first = stage.run(GOAL, &["--account", "ada"]);
    let second = stage.run(FOLLOW_UP, &["--after", first.id(), "--account", "ada"]);

    assert_eq!((second.status(), second.spent()), ("ok", second.bill()));
    assert_ne!(second.id(), first.id());
    let request = second.request(0);
    assert_eq!((request.opening(), request.latest_text()), (GOAL, FOLLOW_UP));
    assert!(request.mentions("Alpha.") && request.mentions("It began well."));
}

fn a_follow_up_outlives_what_it_followed_and_replays_no_thinking_to_another_model(
    protocol: Protocol,
) {
    let replies = [Reply::text("One."), Reply::text("Two."), done()];
    let scenario = Scenario::agent(protocol).taking_bare_replies();
    let mut stage = scenario.stage(in_order(replies));
    let first = stage.run(GOAL, &[]);
    stage.store().advance_clock(10 * 24 * 3600);
    let second = stage.run(FOLLOW_UP, &["--after", first.id()]);
    assert_eq!(stage.view(&["prune", "--older-than", "5"])["pruned"], 1);

    stage.set("AGENT_MODEL_DEFAULT", "another-model");
    let third = stage.run("And then?", &["--after", second.id()]);
    assert!([GOAL, "One.", FOLLOW_UP, "Two."].iter().all(|said| third.request(0).mentions(said)));
    assert!(!third.request(0).replays_reasoning());
}

/// The server refuses a history in which a call has no result.
#[test]
fn a_run_that_ended_on_a_call_can_be_followed_up() {
    let scenario = Scenario::agent(Protocol::Responses).set("AGENT_MAX_TURNS", 2);
    let mut stage = scenario.stage(in_order([next_turn(), next_turn(), done()]));
    let first = stage.run(GOAL, &[]);
    let second = stage.run(FOLLOW_UP, &["--after", first.id()]);

    assert_eq!((first.status(), second.status()), ("turn-cap", "ok"));
}

#[test]
fn the_earlier_run_must_exist_have_ended_and_be_of_the_same_account() {
    let replies = in_order([done(), write("note")]);
    let mut stage = asking(Scenario::agent(Protocol::Anthropic)).stage(replies);
    let (ended, paused) = (stage.run(GOAL, &["--account", "ada"]), stage.run(GOAL, &[]));

    for after in
        [&["no-such-run"][..], &[paused.id()], &[ended.id()], &[ended.id(), "--account", "bo"]]
    {
        assert_contains(
            &stage.refused(&[&["run", FOLLOW_UP, "--after"], after].concat()),
            after[0],
        );
    }
    assert_eq!(stage.store().texts("SELECT id FROM runs").len(), 2);
}

#[test]
fn in_a_team_only_the_lead_knows_the_earlier_conversation() {
    let round = |part| [Reply::plan([brief(part)]), report(part), Reply::text(SYNTHESIS)];
    let scenario = Scenario::team(Protocol::OpenAi);
    let mut stage = scenario.stage(in_order(round(1).into_iter().chain(round(2))));
    let first = stage.run(GOAL, &[]);
    let second = stage.run(FOLLOW_UP, &["--after", first.id()]);

    assert_eq!((second.status(), second.workers().len()), ("ok", 1));
    for request in second.exchanges.iter().map(|exchange| &exchange.request) {
        let known = [GOAL, SYNTHESIS, FOLLOW_UP].map(|said| request.mentions(said));
        assert_eq!(known, [request.role() != Role::Worker; 3], "{:?}", request.role());
    }
}
