//! The run routes of the service bases, and the scripts that their tests share.

mod access;
mod approvals;
mod migration;
mod recovery;
mod routes;
pub mod scale;
mod streams;

use std::path::Path;

use serde_json::{Value, json};

use crate::PROJECT;
use crate::audit::{number, text};
use crate::scenario::{Script, write};
use crate::service_client::Service;
use crate::support::model::{Exchange, Fault, Latch, Reply, Request, Role, Server, bill};
use crate::support::process::succeed;
use crate::support::team::{brief_with, part_of, report};

pub fn goal(run: usize) -> String {
    format!("Goal of run-{run}.")
}

/// Run N has the one brief N, so that every request can be put down to its run.
pub fn run_of(request: &Request) -> usize {
    let in_goal =
        || request.opening().rsplit_once("Goal of run-")?.1.split('.').next()?.parse().ok();
    part_of(request).or_else(in_goal).expect("a goal or a brief")
}

pub fn answer(run: usize) -> String {
    format!("Answer {run}.")
}

/// A lead that gives each run's one brief to the scribe, who follows `worker`.
pub fn team(worker: impl Fn(usize, &Request) -> Reply + Send + Sync + 'static) -> impl Script {
    move |request: &Request| {
        let run = run_of(request);
        match request.role() {
            Role::Planner => Reply::plan([brief_with(run, "worker", json!("scribe"))]),
            Role::Synthesizer => Reply::text(answer(run)),
            _ => worker(run, request),
        }
    }
}

pub fn model(worker: impl Fn(usize, &Request) -> Reply + Send + Sync + 'static) -> Server {
    Server::start(1, team(worker))
}

pub fn note(run: usize) -> String {
    format!("note-{run}.md")
}

/// A worker that writes its run's note, and then reports whatever came of that.
pub fn writes_a_note(run: usize, request: &Request) -> Reply {
    if request.turn() == 0 { write(&note(run)) } else { report(run) }
}

/// The first request of run 1's worker never gets an answer. The latch counts its requests.
pub fn model_that_hangs_on_run_1() -> (Server, Latch) {
    let stuck = Latch::default();
    let in_flight = stuck.clone();
    let server = model(move |run, _| {
        if run == 1 && in_flight.arrive() == 0 { Reply::fault(Fault::Silent) } else { report(run) }
    });
    (server, stuck)
}

pub fn exchanges_of(model: &Server, run: usize) -> Vec<Exchange> {
    assert_eq!(model.violations(), [""; 0]);
    let mut exchanges = model.exchanges();
    exchanges.retain(|exchange| run_of(&exchange.request) == run);
    exchanges
}

#[track_caller]
pub fn assert_covers_its_bill(outcome: &Value, status: &str, exchanges: &[Exchange]) {
    assert_eq!(outcome["status"], status, "{outcome}");
    let allowed = bill(exchanges)..=number(&outcome["token_budget"]);
    assert!(allowed.contains(&number(&outcome["tokens_spent"])), "not in {allowed:?}: {outcome}");
}

#[track_caller]
pub fn assert_answered(outcome: &Value, run: usize) {
    assert_eq!(
        (text(&outcome["status"]), text(&outcome["answer"])),
        ("ok", &*answer(run)),
        "{outcome}"
    );
}

/// What a command prints about the store of the service in `data`.
pub fn printed(model: &Server, data: &Path, args: &[&str]) -> Value {
    let mut command = Service::beside(PROJECT.program("agents"), model, data, &[]);
    serde_json::from_str(&succeed(command.args(args).arg("--json")).stdout).unwrap()
}

/// Decides the first pending call of a paused run, and gives the status of the answer.
pub fn decide(service: &Service, paused: &Value, verdict: Value) -> u16 {
    let (run, call) = (text(&paused["run_id"]), text(&paused["pending"][0]["id"]));
    service.post(&format!("/runs/{run}/approvals/{call}"), verdict).0
}
