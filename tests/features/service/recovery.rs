//! No accepted run is lost: to a crash, a deploy, a second process or a store that is out of use.

use std::os::unix::fs::symlink;
use std::thread;
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::json;
use tempfile::tempdir;

use super::{
    assert_answered, assert_covers_its_bill, exchanges_of, goal, model, model_that_hangs_on_run_1,
    team,
};
use crate::PROJECT;
use crate::audit::{assert_contains, assert_no_crash, list, text};
use crate::service_client::{Service, store_in};
use crate::support::model::{Latch, Request, Role, Server, bill};
use crate::support::process::{RUN_DEADLINE, Running, eventually};
use crate::support::store::Store;
use crate::support::team::report;

const ONE_SLOT: (&str, &str) = ("SERVICE_CONCURRENCY", "1");
const SHORT_LEASE: (&str, &str) = ("AGENT_LEASE_SECONDS", "2");

#[test]
fn the_next_process_carries_on_after_a_crash_or_a_stop() {
    for (signal, code) in [(Signal::SIGKILL, None), (Signal::SIGTERM, Some(0))] {
        let (model, stuck) = model_that_hangs_on_run_1();
        let data = tempdir().unwrap();
        // A process that stops lets go of its runs, so nobody waits for its leases.
        let lease = if code.is_some() { ("AGENT_LEASE_SECONDS", "3600") } else { SHORT_LEASE };
        let settings = [ONE_SLOT, lease, ("SERVICE_STOP_GRACE_SECONDS", "0.2")];
        let mut service = Service::start(&model, data.path(), &settings);
        let finished = service.outcome(&service.submit(&goal(0)));
        let [running, queued] = [1, 2].map(|run| service.submit(&goal(run)));
        stuck.wait_for(1);
        let reader = service.events(&running);

        service.process.signal_group(signal);
        let ended = service.process.wait(RUN_DEADLINE);
        assert_eq!(ended.code, code, "{ended}");
        assert_no_crash(&ended);
        if code.is_some() {
            assert!(reader.into_iter().all(|event| event.name != "outcome"));
        }

        let service = Service::start(&model, data.path(), &[]);
        assert_eq!(service.get(text(&finished["run_id"])), finished);
        for (run, id, requests) in [(1, running, 4), (2, queued, 3)] {
            let (outcome, exchanges) = (service.outcome(&id), exchanges_of(&model, run));
            assert_answered(&outcome, run);
            assert_covers_its_bill(&outcome, "ok", &exchanges);
            assert_eq!(exchanges.len(), requests);
        }
    }
}

#[test]
fn a_stop_lets_the_request_in_flight_finish_and_sends_no_other() {
    let steps = Latch::default();
    let gate = steps.clone();
    let model = model(move |run, _| {
        gate.arrive();
        gate.wait_for(2);
        report(run)
    });
    let data = tempdir().unwrap();
    let mut service = Service::start(&model, data.path(), &[("SERVICE_STOP_GRACE_SECONDS", "600")]);
    let id = service.submit(&goal(1));
    steps.wait_for(1);
    service.process.signal(Signal::SIGTERM);
    let address = service.url.trim_start_matches("http://");
    eventually("the port to close", || std::net::TcpStream::connect(address).err());
    steps.arrive();
    assert_eq!(service.process.wait(RUN_DEADLINE).code, Some(0));
    assert_eq!(model.exchanges().len(), 2);

    let outcome = Service::start(&model, data.path(), &[]).outcome(&id);
    assert_answered(&outcome, 1);
    assert_eq!(model.exchanges().len(), 3);
    assert_eq!(outcome["tokens_spent"], bill(&model.exchanges()));
}

#[test]
fn a_second_process_follows_and_cancels_a_run_that_the_first_holds() {
    let (model, stuck) = model_that_hangs_on_run_1();
    let (data, linked) = (tempdir().unwrap(), tempdir().unwrap());
    let first = Service::start(&model, data.path(), &[]);
    let id = first.submit(&goal(1));
    stuck.wait_for(1);

    let link = linked.path().join("link.sqlite3");
    symlink(store_in(data.path()), &link).unwrap();
    let second =
        Service::start(&model, data.path(), &[("SERVICE_DATABASE", link.to_str().unwrap())]);
    let stream = second.events(&id);
    assert_answered(&second.outcome(&second.submit(&goal(2))), 2);
    assert_eq!(second.get(&id)["status"], "running");

    assert_eq!(second.cancel(&id), 202);
    let events = Vec::from_iter(stream);
    assert_eq!(events, Vec::from_iter(first.events(&id)));
    assert_eq!(events.last().unwrap().data["status"], "cancelled");
    assert_eq!(exchanges_of(&model, 1).len(), 2);
}

#[test]
fn a_paid_answer_is_stored_once_the_store_can_be_written() {
    for is_locked in [true, false] {
        let steps = Latch::default();
        let (gate, script) = (steps.clone(), team(|run, _| report(run)));
        let model = Server::start(1, move |request: &Request| {
            if request.role() == Role::Synthesizer {
                gate.arrive();
                gate.wait_for(2);
            }
            script(request)
        });
        let data = tempdir().unwrap();
        // Both have free slots, and see the lease lapse.
        let settings = [("AGENT_LEASE_SECONDS", "4")];
        let services = [(); 2].map(|()| Service::start(&model, data.path(), &settings));
        let id = services[0].submit(&goal(1));
        steps.wait_for(1);
        let store = Store::open(&store_in(data.path()));
        match is_locked {
            true => store.execute("BEGIN IMMEDIATE"),
            false => store.jam(&json!({"event": "turn"})),
        }
        steps.arrive();

        let is_waiting = |it: &Service| it.process.stderr().contains("waiting for the store");
        eventually("a warning", || services.iter().any(is_waiting).then_some(()));
        for service in &services {
            assert_eq!(service.view("/health")["status"], "ok");
            assert_eq!(service.get(&id)["status"], "running");
        }
        if is_locked {
            assert_eq!(services[0].post("/runs", json!({"goal": goal(2)})).0, 503);
            store.execute("ROLLBACK");
        }
        store.unjam();
        let outcome = services[0].outcome(&id);
        assert_answered(&outcome, 1);
        assert_eq!(model.exchanges().len(), 3);
        assert_eq!(outcome["tokens_spent"], bill(&model.exchanges()));
    }
}

#[test]
fn a_run_stays_offline_or_not_whichever_process_carries_it_on() {
    for (accepts, carries_on) in [("true", "false"), ("false", "true")] {
        let (model, data) = (model(|run, _| report(run)), tempdir().unwrap());
        let store = {
            drop(Service::start(&model, data.path(), &[]));
            Store::open(&store_in(data.path()))
        };
        store.jam(&json!({"event": "taken"}));
        let settings = [SHORT_LEASE, ("SERVICE_OFFLINE", accepts)];
        let id = Service::start(&model, data.path(), &settings).submit(&goal(1));
        store.unjam();

        let next = Service::start(&model, data.path(), &[("SERVICE_OFFLINE", carries_on)]);
        let outcome = next.outcome(&id);
        assert_eq!(text(&outcome["answer"]).starts_with("Offline run"), accepts == "true");
        assert_eq!(model.exchanges().is_empty(), accepts == "true");
    }
}

#[test]
fn a_run_that_this_process_cannot_work_on_holds_up_no_other() {
    let (model, stuck) = model_that_hangs_on_run_1();
    let data = tempdir().unwrap();
    let id = {
        let first = Service::start(&model, data.path(), &[SHORT_LEASE]);
        let id = first.submit(&goal(1));
        stuck.wait_for(1);
        id
    };
    // Only the stand-in needs no price under a limit.
    let unpriced = [("AGENT_DAY_LIMIT_USD", "100"), ("AGENT_MODEL_DEFAULT", "unpriced")];
    let settings = [[ONE_SLOT, ("SERVICE_OFFLINE", "true")], unpriced].concat();
    let mut unfit = Service::start(&model, data.path(), &settings);
    assert_contains(&unfit.process.announced("has to wait"), "no price");
    assert_contains(text(&unfit.outcome(&unfit.submit(&goal(2)))["answer"]), "Offline run");

    assert_answered(&Service::start(&model, data.path(), &[]).outcome(&id), 1);
}

#[test]
fn the_runs_of_a_command_are_left_alone() {
    let (model, stuck) = model_that_hangs_on_run_1();
    let data = tempdir().unwrap();
    let mut command = Service::beside(PROJECT.program("agents"), &model, data.path(), &[]);
    let killed = Running::start(command.args(["run", &goal(1)]));
    stuck.wait_for(1);
    drop(killed);
    Store::open(&store_in(data.path())).advance_clock(60);

    let service = Service::start(&model, data.path(), &[ONE_SLOT]);
    assert_answered(&service.outcome(&service.submit(&goal(2))), 2);
    thread::sleep(Duration::from_secs(1));
    assert_eq!(list(&service.view("/runs")["runs"])[1]["status"], "running");
    assert_eq!(exchanges_of(&model, 1).len(), 2);
}
