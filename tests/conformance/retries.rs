//! Which failures are tried again, when, and what each one costs.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::audit::{Run, assert_contains, reservation_of};
use crate::scenario::{Scenario, done, in_order, next_turn, no_model};
use crate::support::model::{Fault, Protocol, Reply, Request, Server};
use crate::support::process::{ClosedPort, DUMMY_KEY};
use crate::support::team::{briefs, report, team_of};

on_each_protocol!(a_lost_attempt_is_charged_its_whole_reservation,);

#[test]
fn refusals_are_free_and_tried_again() {
    let [a, b, c, d, e] = [408, 409, 429, 503, 529].map(Reply::brief_error);
    let run = Scenario::agent(Protocol::OpenAi).set("AGENT_MAX_TURNS", 4).run(in_order([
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

#[test]
fn a_turn_gets_three_paid_attempts_and_no_sdk_adds_its_own() {
    let run = Scenario::agent(Protocol::Responses)
        .run(|_| Reply::brief_error(502).spoilt(Fault::Garbled));

    assert_eq!((run.status(), run.exchanges.len()), ("failed", 3));
    assert_contains(run.error(), "502");
}

/// What the run should have been charged: the bill where it was told, else the reservation.
pub fn assert_charged_exactly(run: &Run) {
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

#[test]
fn an_unreadable_reply_is_charged_its_whole_reservation() {
    let run = Scenario::agent(Protocol::Anthropic).run(|_| Reply::fault(Fault::Garbled));

    assert_eq!(run.status(), "failed");
    assert_charged_exactly(&run);
}

#[test]
fn the_time_out_covers_the_whole_attempt() {
    let run = Scenario::agent(Protocol::OpenAi)
        .request_timeout(1)
        .run(|request| Reply::fault([Fault::Dripping, Fault::Silent][request.index % 2]));

    assert_eq!((run.status(), run.events("turn").len()), ("failed", 3));
    assert!(run.finished.elapsed >= Duration::from_secs(3));
}

#[test]
fn retries_stop_at_the_ceiling() {
    let run = Scenario::agent(Protocol::Responses)
        .budget(9_000)
        .bytes_per_token(1)
        .run(|_| Reply::brief_error(500));

    assert!((1..3).contains(&run.exchanges.len()));
    assert_eq!(run.status(), "budget-exceeded");
}

#[test]
fn a_bad_key_is_not_tried_again_or_shown() {
    let echo = Reply::error(401, format!("Incorrect API key provided: {DUMMY_KEY}"));
    let run = Scenario::agent(Protocol::Anthropic).flags(&["-v"]).run(in_order([echo]));

    assert_eq!((run.status(), run.spent()), ("failed", 0));
    assert_contains(run.error(), "Incorrect API key provided");
}

#[test]
fn no_connection_costs_nothing() {
    let closed = ClosedPort::reserve();
    let run = Scenario::agent(Protocol::OpenAi)
        .set("AGENT_RETRY_SECONDS", 3)
        .model_at(format!("http://{}", closed.address))
        .run(no_model);

    assert_eq!((run.status(), run.spent()), ("failed", 0));
    assert!(run.events("turn").len() >= 2);
}

#[test]
fn a_retry_waits_as_long_as_it_is_told() {
    let busy = || Reply::error(429, "slow down");
    let run = Scenario::agent(Protocol::Responses).run(in_order([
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

#[test]
fn a_long_wait_fails_the_run_at_once() {
    for wait in ["Fri, 01 Jan 2100 00:00:00 GMT", "121"] {
        let run =
            Scenario::agent(Protocol::Anthropic)
                .run(in_order([Reply::error(429, "slow down").header("retry-after", wait)]));

        assert_eq!(run.status(), "failed");
        assert_contains(run.error(), "wait");
    }
}

#[test]
fn the_server_may_overrule_the_status() {
    let run = Scenario::agent(Protocol::OpenAi).run(in_order([
        Reply::brief_error(400).header("x-should-retry", "true"),
        Reply::brief_error(503).header("x-should-retry", "false"),
    ]));

    assert_eq!((run.status(), run.exchanges.len()), ("failed", 2));
}

#[test]
fn a_redirect_is_not_followed() {
    let other = Server::start(3, |_| done());
    let url = other.url();
    let run =
        Scenario::agent(Protocol::Responses).losing_attempts().run(move |request: &Request| {
            Reply::error(307, "moved")
                .header("location", format!("{url}{}", request.protocol.path()))
        });

    assert_eq!(run.status(), "failed");
    assert!(other.exchanges().is_empty() && other.violations().is_empty());
}

#[test]
fn a_team_outlasts_a_server_that_is_overloaded_for_two_seconds() {
    let since = OnceLock::new();
    let run = Scenario::team(Protocol::Anthropic).run(team_of(briefs(3), move |part, _| {
        if since.get_or_init(Instant::now).elapsed() < Duration::from_secs(2) {
            return Reply::error(529, "Overloaded").header("retry-after-ms", "200");
        }
        report(part)
    }));

    assert_eq!((run.status(), run.spent()), ("ok", run.bill()));
}

#[test]
fn free_refusals_are_counted_in_seconds_and_not_in_attempts() {
    let busy = std::iter::repeat_n(Reply::brief_error(529), 4);
    let run = Scenario::agent(Protocol::Anthropic).run(in_order(busy.chain([done()])));
    assert_eq!(run.status(), "ok");

    let run = Scenario::agent(Protocol::Anthropic)
        .set("AGENT_RETRY_SECONDS", 1)
        .run(|_| Reply::error(529, "Overloaded").header("retry-after-ms", "100"));
    assert_eq!((run.status(), run.spent()), ("failed", 0));
    assert_contains(run.error(), "529");
    assert!(run.exchanges.len() <= 12, "{} attempts in a second", run.exchanges.len());
}
