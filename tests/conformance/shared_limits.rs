//! The limits that hold across runs and processes: by day, by month and by account.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::PROJECT;
use crate::audit::{assert_contains, assert_no_crash, text};
use crate::money::{CENT, list_price};
use crate::resume::killed_in_turn;
use crate::scenario::{GOAL, Scenario, done, next_turn};
use crate::stage::{LEASE_SECONDS, Stage};
use crate::support::model::{Latch, Protocol, cost, dollars, money, peak_cost};
use crate::support::process::{Running, eventually};
use crate::support::store::Store;
use crate::views::spending;

const DAY_LIMIT: &str = "AGENT_DAY_LIMIT_USD";

fn agent_at(time: &str) -> Scenario {
    let scenario = Scenario::agent(Protocol::Anthropic).priced(list_price());
    Store::create(&scenario.store()).set_clock(time);
    scenario
}

/// A store in which one run, with these flags, has used up the limit `name`.
fn used_up(name: &str, flags: &[&str]) -> Stage {
    let mut stage = agent_at("2031-03-30 23:00").stage(|request| match request.index {
        0 => done().reasoning(u64::MAX),
        _ => done(),
    });
    let spent = cost(&stage.run(GOAL, flags).exchanges).unwrap();
    stage.set(name, dollars(spent + CENT / 10));
    stage
}

#[track_caller]
fn assert_stopped_by(name: &str, stage: &mut Stage, flags: &[&str]) {
    let run = stage.run(GOAL, flags);
    assert_eq!((run.status(), run.exchanges.len()), ("budget-exceeded", 0));
    run.assert_blames(name);
}

#[test]
fn a_months_limit_holds_for_every_account_until_the_month_ends() {
    let name = "AGENT_MONTH_LIMIT_USD";
    let mut stage = used_up(name, &[]);
    stage.store().set_clock("2031-03-31 23:00");
    assert_stopped_by(name, &mut stage, &["--account", "ada"]);

    stage.store().set_clock("2031-04-01 00:01");
    assert_eq!(stage.run(GOAL, &[]).status(), "ok");
}

#[test]
fn an_accounts_limit_holds_for_that_account_alone_and_runs_with_none_count_as_one() {
    let (name, ada) = ("AGENT_ACCOUNT_DAY_LIMIT_USD", ["--account", "ada"]);
    for (spender, other) in [(&ada[..], &[][..]), (&[], &ada)] {
        let mut stage = used_up(name, spender);
        assert_stopped_by(name, &mut stage, spender);
        assert_eq!(stage.run(GOAL, other).status(), "ok");
    }
}

/// Enough for the worst case of one first request, and too little for the input of a second.
const ROOM_FOR_ONE: u64 = 18 * CENT;

#[test]
fn a_request_that_would_fit_once_another_has_settled_waits_for_it() {
    let latch = Latch::default();
    let held = latch.clone();
    let stage = agent_at("2031-03-15 12:00").limit(DAY_LIMIT, ROOM_FOR_ONE).stage(move |_| {
        held.arrive();
        held.wait_for(2);
        done()
    });
    let first = stage.start(&["run", GOAL]);
    latch.wait_for(1);
    let second = stage.start(&["run", GOAL]);
    eventually("the second run", || stage.store().texts("SELECT id FROM runs").get(1).cloned());
    let reserved = money(&spending(&stage, "day")["reserved_usd"]);
    thread::sleep(Duration::from_millis(500));
    assert!(Some(reserved) >= stage.server.exchanges()[0].worst_cost);
    latch.arrive();

    for mut process in [first, second] {
        let (finished, exchanges) = stage.output(&mut process);
        assert_eq!(finished.code, Some(0), "{finished}");
        assert!(peak_cost(&exchanges) <= ROOM_FOR_ONE);
    }
}

#[test]
fn the_reservation_of_a_dead_process_is_charged_in_full_once_and_nobody_waits_for_it() {
    let scenario = agent_at("2031-03-15 12:00").limit(DAY_LIMIT, ROOM_FOR_ONE);
    let (stage, run_id) = killed_in_turn(0, scenario);
    stage.store().advance_clock(LEASE_SECONDS);
    let other = stage.without_model(1, &mut stage.command(&["run", GOAL]));
    assert_contains(&other.stderr, &PROJECT.setting(DAY_LIMIT));

    let resumed = stage.without_model(1, &mut stage.command(&["resume", &run_id, "--json"]));
    let outcome: Value = serde_json::from_str(&resumed.stdout).unwrap();
    let day = spending(&stage, "day");
    assert_eq!((&day["spent_usd"], money(&day["reserved_usd"])), (&outcome["cost_usd"], 0));
    assert!(Some(money(&day["spent_usd"])) >= cost(&stage.server.exchanges()));
}

/// Moves the clock past midnight, and returns a run's id for each request reserved before that.
fn strike_midnight(store: PathBuf) -> Vec<String> {
    let store = Store::open(&store);
    store.execute("BEGIN IMMEDIATE");
    let reserved = store.texts("SELECT run_id FROM journal WHERE record ->> 'event' = 'reserved'");
    store.set_clock("2031-03-16 00:00:01");
    store.execute("COMMIT");
    reserved
}

/// The runs never stop by themselves. Midnight comes when the first day is nine tenths spent, by
/// which time none of them may have given up. The second day's limit then ends them all.
#[test]
fn fifty_processes_spend_nearly_all_of_a_days_limit_on_both_sides_of_midnight() {
    const RUNS: usize = 50;
    const LIMIT: u64 = 150 * CENT;
    const TURN: u64 = CENT;
    let scenario = agent_at("2031-03-15 23:00")
        .priced(json!({"input": 0.2, "output": 10, "cache_read": 0.01, "cache_write": 0.25}))
        .limit(DAY_LIMIT, LIMIT)
        .budget(50_000_000)
        .set("AGENT_MAX_TURNS", 1000)
        .set("AGENT_MAX_OUTPUT_TOKENS", 1000)
        .set("AGENT_LEASE_SECONDS", 7200);
    let (store, all_started, asked) = (scenario.store(), Latch::default(), Latch::default());
    let before_midnight = Arc::new(Mutex::new(Vec::new()));
    let reserved = Arc::clone(&before_midnight);
    let stage = scenario.stage(move |request| {
        if request.turn() == 0 {
            all_started.arrive();
            all_started.wait_for(RUNS);
        }
        if asked.arrive() as u64 == LIMIT * 9 / 10 / TURN {
            *reserved.lock().unwrap() = strike_midnight(store.clone());
        }
        next_turn().reasoning(u64::MAX)
    });
    let start =
        |run| Running::start(&mut stage.command(&["run", &format!("Run {run}."), "--json"]));
    let processes = Vec::from_iter((0..RUNS).map(start));

    let mut by_day = BTreeMap::new();
    for (run, mut process) in processes.into_iter().enumerate() {
        let (finished, mut exchanges) = stage.output(&mut process);
        assert_no_crash(&finished);
        let outcome: Value = serde_json::from_str(&finished.stdout).expect("an outcome");
        assert_eq!(outcome["status"], "budget-exceeded", "{finished}");
        assert_contains(text(&outcome["error"]), &PROJECT.setting(DAY_LIMIT));
        exchanges.retain(|exchange| exchange.request.opening() == format!("Run {run}."));
        assert_eq!(Some(money(&outcome["cost_usd"])), cost(&exchanges));

        let reserved = before_midnight.lock().unwrap();
        let early = reserved.iter().filter(|id| outcome["run_id"] == **id).count();
        let (first, second) = exchanges.split_at(early);
        *by_day.entry("2031-03-15").or_insert(0) += cost(first).unwrap();
        *by_day.entry("2031-03-16").or_insert(0) += cost(second).unwrap();
    }
    println!("billed in billionths of a dollar, of {LIMIT} a day: {by_day:?}");
    assert!(by_day.values().all(|billed| (LIMIT * 9 / 10..=LIMIT).contains(billed)));
    for (day, billed) in by_day {
        stage.store().set_clock(&format!("{day} 12:00"));
        assert_eq!(money(&spending(&stage, "day")["spent_usd"]), billed, "{day}");
    }
}
