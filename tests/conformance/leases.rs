//! A run has one holder at a time.

use std::thread;
use std::time::Duration;

use nix::sys::signal::Signal;

use crate::audit::assert_no_crash;
use crate::resume::{assert_errand_done, errand, killed_in_turn, writer};
use crate::scenario::{GOAL, write};
use crate::stage::Stage;
use crate::support::model::{Latch, Protocol, Reply, cost, money};
use crate::support::process::Running;
use crate::support::store::Store;
use crate::views::spending;

/// No lease of this length lapses or is renewed unless a test moves the clock.
const LONG_LEASE: u64 = 3600;

#[test]
fn resumes_wait_for_the_lease_and_only_one_of_them_carries_the_run_on() {
    let scenario = writer(Protocol::Anthropic).set("AGENT_LEASE_SECONDS", LONG_LEASE);
    let (stage, run_id) = killed_in_turn(1, scenario);
    let mut rivals = [(); 2].map(|()| stage.start(&["resume", &run_id]));
    thread::sleep(Duration::from_secs(2));
    assert!(!rivals.iter_mut().any(Running::has_ended));
    assert_eq!(stage.server.exchanges().len(), 2);

    stage.store().advance_clock(LONG_LEASE + 1);
    for rival in &mut rivals {
        assert_errand_done(&stage.finish(rival), 4);
    }
}

/// Starts the errand, and holds back the first reply to its second turn until the latch is at 2.
fn held_in_flight(lease: u64, reply: Reply) -> (Stage, Running, Latch) {
    let scenario = writer(Protocol::Anthropic).set("AGENT_LEASE_SECONDS", lease);
    Store::create(&scenario.store()).set_clock("2031-03-15 12:00");
    let latch = Latch::default();
    let held = latch.clone();
    let mut stage = scenario.stage(move |request| {
        if request.index != 1 {
            return errand(request);
        }
        held.arrive();
        held.wait_for(2);
        reply.clone()
    });
    let process = stage.begin(GOAL, &[]);
    latch.wait_for(1);
    (stage, process, latch)
}

#[test]
fn a_living_holder_renews_its_lease_during_a_long_request() {
    let (stage, mut holder, release) = held_in_flight(4, write("note"));
    let mut rival = stage.start(&["resume", &stage.store().latest_run()]);
    thread::sleep(Duration::from_secs(6));
    release.arrive();

    assert_errand_done(&stage.finish(&mut holder), 3);
    let (finished, exchanges) = stage.output(&mut rival);
    assert_eq!(exchanges.len(), 3);
    assert_no_crash(&finished);
}

#[test]
fn a_lapsed_lease_that_nobody_took_is_still_its_holders() {
    let (stage, mut holder, release) = held_in_flight(LONG_LEASE, write("note"));
    stage.store().advance_clock(2 * LONG_LEASE);
    release.arrive();

    assert_errand_done(&stage.finish(&mut holder), 3);
}

#[test]
fn a_holder_that_was_replaced_only_settles_its_cost() {
    let stale = write("stale").and_call("current_time", serde_json::json!({}));
    let (mut stage, mut sleeper, release) = held_in_flight(LONG_LEASE, stale);
    sleeper.signal(Signal::SIGSTOP);
    stage.store().advance_clock(2 * LONG_LEASE);
    stage.expect_losses();
    let run_id = stage.store().latest_run();
    let run = stage.carry_on(&["resume", &run_id]);
    assert_errand_done(&run, 4);
    let journal = stage.store().journal(&run_id);

    release.arrive();
    sleeper.signal(Signal::SIGCONT);
    let (finished, exchanges) = stage.output(&mut sleeper);
    assert_no_crash(&finished);
    assert_ne!(finished.code, Some(0), "{finished}");
    assert_eq!((exchanges.len(), stage.store().journal(&run_id)), (4, journal));
    assert!(!stage.workspace().join("notes/stale").exists());
    assert_eq!(stage.view(&["show", &run_id])["outcome"], run.outcome);
    let day = spending(&stage, "day");
    assert_eq!(
        (money(&day["spent_usd"]), money(&day["reserved_usd"])),
        (cost(&exchanges).unwrap(), 0)
    );
}
