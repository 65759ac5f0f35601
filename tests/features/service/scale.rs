//! The service under load. `GROUNDPLAN_LOAD=full` runs these at full size; `--nocapture` shows their figures.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use nix::sys::signal::Signal;
use serde_json::json;
use tempfile::tempdir;

use super::approvals::asking;
use super::{
    assert_answered, assert_covers_its_bill, decide, goal, model, note, run_of, team, writes_a_note,
};
use crate::audit::{assert_contains, assert_lacks, assert_no_crash, list, text};
use crate::service_client::{Service, store_in};
use crate::support::model::{
    Exchange, Provider, Request, Server, cost, dollars, money, peak_cost, peak_exposure,
};
use crate::support::process::{RUN_DEADLINE, succeed};
use crate::support::store::Store;
use crate::support::team::report;

pub fn size(small: usize, full: usize) -> usize {
    match env::var("GROUNDPLAN_LOAD").as_deref() {
        Err(_) => small,
        Ok("full") => full,
        Ok(other) => panic!("GROUNDPLAN_LOAD={other}: use full, or leave it unset"),
    }
}

#[test]
fn every_run_ends_while_two_processes_are_killed_and_stopped() {
    const TOKEN_BUDGET: u64 = 120_000;
    /// Twelve cents pay for one run and some losses, but not for all that share an account.
    const ACCOUNT_LIMIT: u64 = 120_000_000;
    let (runs, stops) = (size(24, 500), size(4, 20));
    // Each run has an account of its own, and is joined by one of the crowd's now and then.
    let crowd = runs..runs + size(12, 40);

    let data = tempdir().unwrap();
    let prices = json!({"priced": {"input": 1, "output": 10}});
    let models = data.path().join("models.json");
    fs::write(&models, prices.to_string()).unwrap();
    let script = team(writes_a_note);
    let provider = Provider { bytes_per_token: 1, models: prices, ..Provider::default() };
    let model = Server::start_as(provider, move |request: &Request| {
        let delay = fastrand::Rng::with_seed(request.index as u64).u64(0..80);
        script(request).reasoning(200).after(Duration::from_millis(delay))
    });
    let (budget, limit) = (TOKEN_BUDGET.to_string(), dollars(ACCOUNT_LIMIT));
    let settings = [
        ("AGENT_MODELS", models.to_str().unwrap()),
        ("AGENT_MODEL_DEFAULT", "priced"),
        ("AGENT_MAX_OUTPUT_TOKENS", "1024"),
        ("AGENTS_RUN_TOKEN_BUDGET", &budget),
        ("AGENT_ACCOUNT_DAY_LIMIT_USD", &limit),
        ("AGENT_SANDBOX_MODE", "allow"),
        ("AGENT_WORKSPACE", data.path().to_str().unwrap()),
        ("AGENT_LEASE_SECONDS", "3"),
        ("SERVICE_QUEUE_LIMIT", "1000"),
        ("SERVICE_STOP_GRACE_SECONDS", "0.05"),
    ];
    let start = || Service::start(&model, data.path(), &settings);
    let mut services = [start(), start()];
    let store = Store::open(&store_in(data.path()));
    store.set_clock("2031-03-15 12:00");

    let (mut random, started) = (fastrand::Rng::with_seed(16), Instant::now());
    let mut order = Vec::from_iter(0..crowd.end);
    random.shuffle(&mut order);
    let mut ids = vec![String::new(); crowd.end];
    for (round, batch) in order.chunks(order.len().div_ceil(stops)).enumerate() {
        for run in batch {
            let account = if crowd.contains(run) { "crowd".to_owned() } else { run.to_string() };
            let body = json!({"goal": goal(*run), "account": account});
            let (status, accepted) = services[random.usize(0..2)].post("/runs", body);
            assert_eq!(status, 202, "{accepted}");
            ids[*run] = text(&accepted["run_id"]).to_owned();
        }
        thread::sleep(Duration::from_millis(random.u64(0..150)));
        let victim = &mut services[random.usize(0..2)];
        victim.process.signal_group([Signal::SIGKILL, Signal::SIGTERM][round % 2]);
        let mut stopped = std::mem::replace(victim, start());
        assert_no_crash(&stopped.process.wait(RUN_DEADLINE));
    }
    let outcomes = Vec::from_iter(ids.iter().map(|id| services[0].outcome(id)));

    assert_eq!(model.violations(), [""; 0]);
    let mut exchanges: Vec<Vec<Exchange>> = vec![Vec::new(); crowd.end];
    model.exchanges().into_iter().for_each(|it| exchanges[run_of(&it.request)].push(it));
    let (mut carried_on, mut lost) = (0, 0);
    for (run, (outcome, exchanges)) in outcomes.iter().zip(&exchanges).enumerate() {
        let journal = store.journal(&ids[run]);
        let count = |event: &str| journal.iter().filter(|it| it["event"] == event).count();
        // The tool refuses a note that exists, so the model would hear of a second attempt.
        let results =
            format!("{:?}", Vec::from_iter(exchanges.iter().map(|it| it.request.results())));
        assert_lacks(&results, "cannot create");
        assert!(count("write_started") <= 1);
        assert!(peak_exposure(exchanges) <= TOKEN_BUDGET);
        assert!(Some(money(&outcome["cost_usd"])) >= cost(exchanges), "{outcome}");
        if !crowd.contains(&run) {
            assert_answered(outcome, run);
            assert_covers_its_bill(outcome, "ok", exchanges);
            if !data.path().join("notes").join(note(run)).exists() {
                assert_contains(&results, "unknown");
            }
        }
        carried_on += usize::from(count("taken") > 1);
        lost += journal
            .iter()
            .filter(|it| it["event"] == "turn" && it["output_tokens"].is_null())
            .count();
    }
    let crowds_peak = peak_cost(&exchanges[crowd.clone()].concat());
    assert!(crowds_peak <= ACCOUNT_LIMIT);
    assert!(
        outcomes[crowd].iter().any(|it| it["status"] == "budget-exceeded"),
        "the limit was met"
    );
    assert!(carried_on > 0, "no stop met a run");
    let spending = services[0].view("/spend");
    assert!(Some(money(&spending["limits"][0]["spent_usd"])) >= cost(&model.exchanges()));
    assert_eq!(money(&spending["limits"][0]["reserved_usd"]), 0);
    println!(
        "{runs} runs, {stops} stops, {:.0?}: {carried_on} changed hands, {lost} requests lost; the crowd's peak was {} of {limit}",
        started.elapsed(),
        dollars(crowds_peak),
    );
}

#[test]
fn paused_runs_hold_no_slot_and_go_on_after_a_restart() {
    let runs = size(10, 100);
    let (model, data) = (model(writes_a_note), tempdir().unwrap());
    // There is room for one run at a time.
    let start = || asking(&model, data.path(), &[("SERVICE_QUEUE_LIMIT", "0")]);
    let service = start();
    let paused = Vec::from_iter((0..runs).map(|run| service.outcome(&service.submit(&goal(run)))));
    assert!(paused.iter().all(|outcome| outcome["status"] == "paused"));
    drop(service);

    let service = start();
    for outcome in &paused {
        assert_eq!(&service.get(text(&outcome["run_id"])), outcome);
        assert_eq!(decide(&service, outcome, json!({"approve": true})), 202);
    }
    for (run, outcome) in paused.iter().enumerate() {
        assert_answered(&service.outcome(text(&outcome["run_id"])), run);
    }
    assert_eq!(fs::read_dir(data.path().join("notes")).unwrap().count(), runs);
    assert_eq!(model.exchanges().len(), 4 * runs);
    println!("{runs} paused runs went on");
}

#[test]
fn memory_is_flat() {
    const BATCH: usize = 5;
    // Node may go 2,000 runs before its first full collection.
    let quarter = size(20, 1000);
    let (model, data) = (model(|run, _| report(run)), tempdir().unwrap());
    let service = Service::start(&model, data.path(), &[]);
    let resident_kib = || {
        let pid = service.process.pid.to_string();
        let shown = succeed(Command::new("ps").args(["-o", "rss=", "-p", &pid]));
        shown.stdout.trim().parse::<usize>().unwrap()
    };
    let after_each_quarter = [(); 4].map(|()| {
        for _ in 0..quarter / BATCH {
            let ids = [0; BATCH].map(|run| service.submit(&goal(run)));
            ids.iter().for_each(|id| assert_answered(&service.events(id).last().unwrap().data, 0));
        }
        resident_kib()
    });
    println!("resident KiB after each {quarter} runs: {after_each_quarter:?}");
    // Heaps and caches fill during the first half.
    let [_, warm, _, last] = after_each_quarter;
    assert!(last <= warm + warm / size(3, 10), "{after_each_quarter:?}");
}

/// Judged by the bytes that the process reads, which a busy machine does not change.
#[test]
#[cfg(target_os = "linux")]
fn a_large_store_starts_and_lists_like_a_small_one() {
    let runs = size(40_000, 100_000);
    let (model, data) = (model(|run, _| report(run)), tempdir().unwrap());
    let start_and_list = || {
        let started = Instant::now();
        let service = Service::start(&model, data.path(), &[]);
        let listening = started.elapsed();
        assert_eq!(list(&service.view("/runs")["runs"]).len(), 20);
        let listed = started.elapsed() - listening;
        assert_eq!(list(&service.view("/runs?before=30")["runs"]).len(), 20);
        service.view("/spend");
        assert_answered(&service.outcome(&service.submit(&goal(1))), 1);
        let io = fs::read_to_string(format!("/proc/{}/io", service.process.pid)).unwrap();
        let read: usize = io.split_whitespace().nth(1).unwrap().parse().unwrap();
        (read, format!("listening in {listening:.0?}, listed in {listed:.1?}, read {read} bytes"))
    };
    let first = Service::start(&model, data.path(), &[]);
    first.outcome(&first.submit(&goal(1)));
    drop(first);
    let copy_the_first_run = |numbers: std::ops::Range<usize>| {
        Store::open(&store_in(data.path())).execute(&format!(
            "WITH RECURSIVE copies(n) AS (SELECT {} UNION ALL SELECT n + 1 FROM copies WHERE n < {})
             INSERT INTO runs (id, number, created_at, origin, account, terms, status, ended_at, outcome)
             SELECT 'copy-' || n, n, created_at, origin, account, terms, status, ended_at, outcome
             FROM copies, runs WHERE number = 1;
             INSERT OR IGNORE INTO journal SELECT runs.id, 1, record FROM runs,
                (SELECT record FROM journal WHERE rowid = 1);
             PRAGMA wal_checkpoint(TRUNCATE)",
            numbers.start, numbers.end,
        ));
    };

    copy_the_first_run(2..50);
    let (small, small_figures) = start_and_list();
    copy_the_first_run(100..runs + 50);
    let (large, large_figures) = start_and_list();
    println!("50 runs: {small_figures}\n{runs} runs: {large_figures}");
    // Even a pass over an index reads ten bytes a run.
    assert!(large < small + 10 * runs, "{small} and {large} bytes");
}
