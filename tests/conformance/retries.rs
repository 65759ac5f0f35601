//! Which failures are tried again, when, and what each one costs.

use std::time::Duration;

use serde_json::json;

use crate::audit::{Run, assert_contains, reservation_of};
use crate::scenario::{Scenario, in_order, no_model};
use crate::support::model::{Fault, Protocol, Reply, Request, Server};
use crate::support::process::{ClosedPort, DUMMY_KEY};

on_both_protocols!(
    refusals_are_free_and_tried_again,
    a_turn_gets_three_attempts_and_no_sdk_adds_its_own,
    a_lost_attempt_is_charged_its_whole_reservation,
    an_unreadable_reply_is_charged_its_whole_reservation,
    the_time_out_covers_the_whole_attempt,
    retries_stop_at_the_ceiling,
    a_bad_key_is_not_tried_again_or_shown,
    no_connection_costs_nothing,
    a_retry_waits_as_long_as_it_is_told,
    a_long_wait_fails_the_run_at_once,
    the_server_may_overrule_the_status,
    a_redirect_is_not_followed,
);

fn next_turn() -> Reply {
    Reply::call("current_time", json!({}))
}

fn done() -> Reply {
    Reply::text("Done.")
}

fn refusals_are_free_and_tried_again(protocol: Protocol) {
    let [a, b, c, d, e] = [408, 409, 429, 503, 529].map(Reply::brief_error);
    let run = Scenario::agent(protocol).set("AGENT_MAX_TURNS", 3).run(in_order([
        a,
        b,
        next_turn(),
        c,
        d,
        next_turn(),
        e,
        done(),
    ]));

    assert_eq!((run.status(), run.spent()), ("ok", run.bill()));
}

fn a_turn_gets_three_attempts_and_no_sdk_adds_its_own(protocol: Protocol) {
    let run = Scenario::agent(protocol).run(|_| Reply::brief_error(529).spoilt(Fault::Garbled));

    assert_eq!((run.status(), run.exchanges.len(), run.spent()), ("failed", 3, 0));
    assert_contains(run.error(), "529");
}

/// What the run should have been charged: the bill where it was told, else the reservation.
fn assert_charged_exactly(run: &Run) {
    let attempts = run.exchanges.iter().zip(run.events("turn"));
    let due = attempts
        .map(|(seen, turn)| if seen.cost_known { seen.billed } else { reservation_of(turn) });
    assert_eq!(run.spent(), due.sum::<u64>());
}

fn a_lost_attempt_is_charged_its_whole_reservation(protocol: Protocol) {
    let [a, b, c] = [500, 502, 504].map(Reply::brief_error);
    let [d, e] = [Fault::HungUp, Fault::CutShort].map(Reply::fault);
    let run =
        Scenario::agent(protocol).run(in_order([a, b, next_turn(), d, c, next_turn(), e, done()]));

    assert_eq!(run.status(), "ok");
    assert_charged_exactly(&run);
}

fn an_unreadable_reply_is_charged_its_whole_reservation(protocol: Protocol) {
    let run = Scenario::agent(protocol).run(|_| Reply::fault(Fault::Garbled));

    assert_eq!(run.status(), "failed");
    assert_charged_exactly(&run);
}

fn the_time_out_covers_the_whole_attempt(protocol: Protocol) {
    let run = Scenario::agent(protocol)
        .request_timeout(1)
        .run(|request| Reply::fault([Fault::Dripping, Fault::Silent][request.index % 2]));

    assert_eq!((run.status(), run.events("turn").len()), ("failed", 3));
    assert!(run.finished.elapsed >= Duration::from_secs(3));
}

fn retries_stop_at_the_ceiling(protocol: Protocol) {
    let run =
        Scenario::agent(protocol).budget(9_000).bytes_per_token(1).run(|_| Reply::brief_error(500));

    assert!((1..3).contains(&run.exchanges.len()));
    assert_eq!(run.status(), "budget-exceeded");
}

fn a_bad_key_is_not_tried_again_or_shown(protocol: Protocol) {
    let echo = Reply::error(401, format!("Incorrect API key provided: {DUMMY_KEY}"));
    let run = Scenario::agent(protocol).flags(&["-v"]).run(in_order([echo]));

    assert_eq!((run.status(), run.spent()), ("failed", 0));
    assert_contains(run.error(), "Incorrect API key provided");
}

fn no_connection_costs_nothing(protocol: Protocol) {
    let closed = ClosedPort::reserve();
    let run =
        Scenario::agent(protocol).model_at(format!("http://{}", closed.address)).run(no_model);

    assert_eq!((run.status(), run.spent(), run.events("turn").len()), ("failed", 0, 3));
}

fn a_retry_waits_as_long_as_it_is_told(protocol: Protocol) {
    let busy = || Reply::error(429, "slow down");
    let run = Scenario::agent(protocol).run(in_order([
        busy().header("retry-after", "1"),
        busy().header("retry-after", "600").header("retry-after-ms", "10"),
        next_turn(),
        busy().header("retry-after", "when it suits"),
        busy().header("retry-after", "Thu, 01 Jan 2015 00:00:00 GMT"),
        done(),
    ]));

    assert_eq!(run.status(), "ok");
    let wait_after = |index: usize| run.exchanges[index + 1].arrived - run.exchanges[index].arrived;
    assert!(wait_after(0) >= Duration::from_millis(990), "{:?}", wait_after(0));
    assert!(wait_after(3) >= Duration::from_millis(200), "no backoff: {:?}", wait_after(3));
}

fn a_long_wait_fails_the_run_at_once(protocol: Protocol) {
    let wait = match protocol {
        Protocol::Anthropic => "Fri, 01 Jan 2100 00:00:00 GMT",
        Protocol::OpenAi => "121",
    };
    let run = Scenario::agent(protocol)
        .run(in_order([Reply::error(429, "slow down").header("retry-after", wait)]));

    assert_eq!(run.status(), "failed");
    assert_contains(run.error(), "wait");
}

fn the_server_may_overrule_the_status(protocol: Protocol) {
    let run = Scenario::agent(protocol).run(in_order([
        Reply::brief_error(400).header("x-should-retry", "true"),
        Reply::brief_error(503).header("x-should-retry", "false"),
    ]));

    assert_eq!((run.status(), run.exchanges.len()), ("failed", 2));
}

fn a_redirect_is_not_followed(protocol: Protocol) {
    let other = Server::start(3, |_| done());
    let url = other.url();
    let run = Scenario::agent(protocol).losing_attempts().run(move |request: &Request| {
        let path = match request.protocol {
            Protocol::Anthropic => "messages",
            Protocol::OpenAi => "chat/completions",
        };
        Reply::error(307, "moved").header("location", format!("{url}/v1/{path}"))
    });

    assert_eq!(run.status(), "failed");
    assert!(other.exchanges().is_empty() && other.violations().is_empty());
}

#[test]
fn chat_completions_adapts_to_the_server_once_and_for_free() {
    let run = Scenario::agent(Protocol::OpenAi).run(|request| {
        if request.body.get("max_completion_tokens").is_some() {
            Reply::error(422, "Unknown field: max_completion_tokens")
        } else if request.body["reasoning_effort"] != "none" {
            Reply::error(400, "Function tools need reasoning_effort to be 'none'")
        } else if request.turn() == 0 {
            next_turn()
        } else {
            done()
        }
    });

    assert_eq!((run.status(), run.exchanges.len(), run.spent()), ("ok", 4, run.bill()));
}

#[test]
fn chat_completions_does_not_adapt_for_ever() {
    let run = Scenario::agent(Protocol::OpenAi)
        .run(|_| Reply::error(400, "Use max_completion_tokens and another reasoning_effort"));

    assert_eq!(run.status(), "failed");
    assert!(run.exchanges.len() <= 3);
}
