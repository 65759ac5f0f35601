//! Two services and three workers on Temporal and PostgreSQL, under one limit for the day.
//!
//! `GROUNDPLAN_LOAD=full` runs it at full size; `--nocapture` shows its figures.

use std::collections::HashMap;
use std::fs;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::{Cluster, IMPATIENT};
use crate::PROJECT;
use crate::audit::{assert_lacks, list, text};
use crate::servers::Postgres;
use crate::service::scale::size;
use crate::service::{assert_answered, goal, run_of, team, writes_a_note};
use crate::support::model::{
    Exchange, Fault, Provider, Reply, Request, Role, Server, cost, dollars, money, peak_cost,
};
use crate::support::process::{RUN_DEADLINE, eventually};

/// About twice what a run of this test costs.
const ALLOWED_PER_RUN: u64 = 50_000_000;

#[test]
fn every_run_ends_and_the_limit_holds_while_workers_are_killed_and_the_database_restarts() {
    let (batch, rounds) = (size(3, 10), size(1, 3));
    let stages = [Role::Planner, Role::Worker, Role::Synthesizer].repeat(rounds);
    let limit = ALLOWED_PER_RUN * (batch * stages.len()) as u64;

    // The next request of the doomed role gets no answer, and its key names the worker to kill.
    let (doomed, (report_victim, victims)) = (Arc::new(Mutex::new(None)), mpsc::channel());
    let prices = json!({"priced": {"input": 1, "output": 10}});
    let provider = Provider { bytes_per_token: 1, models: prices.clone(), ..Provider::default() };
    let (script, awaited) = (team(writes_a_note), doomed.clone());
    let model = Server::start_as(provider, move |request: &Request| {
        if awaited.lock().unwrap().take_if(|role| *role == request.role()).is_some() {
            report_victim.send(request.key().unwrap().to_owned()).unwrap();
            return Reply::fault(Fault::Silent);
        }
        script(request).reasoning(200).after(Duration::from_millis(100))
    });

    let mut database = Postgres::started();
    let mut cluster = Cluster::start(model, IMPATIENT);
    let models = cluster.data.path().join("models.json");
    fs::write(&models, prices.to_string()).unwrap();
    let settings = [
        ("SERVICE_DATABASE", database.url()),
        ("AGENT_MODELS", models.display().to_string()),
        ("AGENT_MODEL_DEFAULT", "priced".into()),
        ("AGENT_MAX_OUTPUT_TOKENS", "1024".into()),
        ("AGENT_DAY_LIMIT_USD", dollars(limit)),
        ("AGENT_SANDBOX_MODE", "allow".into()),
        ("SERVICE_QUEUE_LIMIT", "1000".into()),
    ];
    cluster.settings.extend(settings.map(|(name, value)| (name.to_owned(), value)));
    let services = [cluster.service(), cluster.service()];
    // Noon, so that the day cannot end in between.
    let to_noon = "43200000 - CAST(EXTRACT(EPOCH FROM now()) * 1000 AS BIGINT) % 86400000";
    database.rows(&format!("UPDATE meta SET clock_offset_ms = {to_noon}"));
    let worker = |key: String| {
        let variable = PROJECT.setting("AGENT_API_KEY_DEFAULT");
        let process = cluster.worker_as(|command| command.env(variable, &key));
        (key, process)
    };
    let mut workers: HashMap<_, _> = (0..3).map(|n| worker(format!("dummy-key-{n}"))).collect();

    let (mut ids, started) = (Vec::new(), Instant::now());
    let submit_batch = |ids: &mut Vec<String>| {
        for run in ids.len()..ids.len() + batch {
            ids.push(services[run % 2].submit(&goal(run)));
        }
    };
    for (kill, stage) in stages.iter().enumerate() {
        *doomed.lock().unwrap() = Some(*stage);
        submit_batch(&mut ids);
        let victim = workers.remove(&victims.recv_timeout(RUN_DEADLINE).unwrap());
        // A request can outlive the worker that sent it.
        if let Some(victim) = victim {
            victim.signal_group(Signal::SIGKILL);
            workers.extend([worker(format!("dummy-key-{}", 3 + kill))]);
        }
        if kill == 1 {
            submit_batch(&mut ids);
            database.stop();
            database.start("on");
        }
    }
    for (run, id) in ids.iter().enumerate() {
        assert_answered(&services[0].outcome(id), run);
    }
    let (answered, took) = (ids.len(), started.elapsed());
    eventually("the limit to be met", || {
        submit_batch(&mut ids);
        let latest = ids[ids.len() - batch..].iter().map(|id| services[1].outcome(id));
        Vec::from_iter(latest).iter().any(|it| it["status"] == "budget-exceeded").then_some(())
    });

    assert_eq!(cluster.model.violations(), [""; 0]);
    let all = cluster.model.exchanges();
    let mut lost_requests = 0;
    for (run, id) in ids.iter().enumerate() {
        let shown = services[1].view(&format!("/runs/{id}/journal"));
        let exchanges = Vec::from_iter(all.iter().filter(|it| run_of(&it.request) == run).cloned());
        lost_requests += audit_losses(&shown, &exchanges);
    }
    let day = &services[0].view("/spend")["limits"][0];
    let (spent, bill) = (money(&day["spent_usd"]), cost(&all).unwrap());
    assert!(lost_requests >= stages.len());
    assert!(peak_cost(&all) <= limit && (bill..=limit).contains(&spent), "{day}");
    assert_eq!(money(&day["reserved_usd"]), 0);
    println!(
        "{answered} runs answered in {took:.0?}, through {} kills and a restart, with {lost_requests} \
         requests lost; after {} runs the bill was {}, and {} of {} was counted",
        stages.len(),
        ids.len(),
        dollars(bill),
        dollars(spent),
        dollars(limit),
    );
}

/// Checks that each change of hands cost the run one reservation at most, and counts those.
fn audit_losses(shown: &Value, exchanges: &[Exchange]) -> usize {
    let events = |name| list(&shown["journal"]).iter().filter(move |it| it["event"] == name);
    let lost = Vec::from_iter(events("turn").filter(|it| it["output_tokens"].is_null()));
    let outcome = &shown["outcome"];
    assert!(lost.len() < events("taken").count(), "{shown}");
    let lost_cost: u64 = lost.iter().map(|it| money(&it["cost_usd"])).sum();
    let bill = cost(exchanges).unwrap();
    assert!((bill..=bill + lost_cost).contains(&money(&outcome["cost_usd"])), "{outcome}");
    assert!(["ok", "partial", "budget-exceeded"].contains(&text(&outcome["status"])), "{outcome}");

    // The tool refuses a note that exists, so the model would hear of a second attempt.
    let results = Vec::from_iter(exchanges.iter().map(|it| it.request.results()));
    assert_lacks(&format!("{results:?}"), "cannot create");
    assert!(events("write_started").count() <= 1);
    lost.len()
}
