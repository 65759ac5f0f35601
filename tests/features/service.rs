//! The run routes of the service bases.

use std::collections::BTreeSet;
use std::sync::Barrier;
use std::{fs, thread};

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::PROJECT;
use crate::audit::{assert_contains, assert_lacks, assert_no_crash, number, text};
use crate::scenario::{no_model, read};
use crate::service_client::{JSON, Service};
use crate::support::model::{
    Exchange, Fault, Latch, Reply, Request, Role, Server, bill, peak_exposure,
};
use crate::support::process::{RUN_DEADLINE, Running, eventually};
use crate::support::team::{brief, part_of, report};

fn goal(run: usize) -> String {
    format!("Goal of run-{run}.")
}

/// Run N has the one brief N, so that every request can be put down to its run.
fn run_of(request: &Request) -> usize {
    let in_goal =
        || request.opening().split_once("Goal of run-")?.1.split('.').next()?.parse().ok();
    part_of(request).or_else(in_goal).expect("a goal or a brief")
}

fn model(worker: impl Fn(usize, &Request) -> Reply + Send + Sync + 'static) -> Server {
    Server::start(1, move |request| {
        let run = run_of(request);
        match request.role() {
            Role::Planner => Reply::plan([brief(run)]),
            Role::Synthesizer => Reply::text(format!("Answer {run}.")),
            _ => worker(run, request),
        }
    })
}

/// The worker of run 1 never gets an answer. The latch counts its requests.
fn model_that_hangs_on_run_1() -> (Server, Latch) {
    let stuck = Latch::default();
    let in_flight = stuck.clone();
    let server = model(move |run, _| {
        if run != 1 {
            return report(run);
        }
        in_flight.arrive();
        Reply::fault(Fault::Silent)
    });
    (server, stuck)
}

fn exchanges_of(model: &Server, run: usize) -> Vec<Exchange> {
    assert_eq!(model.violations(), [""; 0]);
    let mut exchanges = model.exchanges();
    exchanges.retain(|exchange| run_of(&exchange.request) == run);
    exchanges
}

#[track_caller]
fn assert_covers_its_bill(outcome: &Value, status: &str, exchanges: &[Exchange]) {
    assert_eq!(outcome["status"], status, "{outcome}");
    let allowed = bill(exchanges)..=number(&outcome["token_budget"]);
    assert!(allowed.contains(&number(&outcome["tokens_spent"])), "not in {allowed:?}: {outcome}");
}

#[test]
fn a_run_streams_its_trace_and_ends_with_its_outcome() {
    let seen_live = Latch::default();
    let gate = seen_live.clone();
    let model = model(move |run, _| {
        gate.wait_for(1);
        report(run)
    });
    let data = tempdir().unwrap();
    let service = Service::start(&model, data.path(), &[("AGENT_PROVIDER", "openai")]);
    assert_eq!(service.send("GET /health", &[], ""), (200, json!({"status": "ok"})));

    let id = service.submit(&goal(1));
    let mut stream = service.events(&id);
    let mut events = Vec::from_iter(stream.next());
    assert_eq!(service.get(&id)["status"], "running");
    seen_live.arrive();
    events.extend(stream);

    let outcome = service.get(&id);
    assert_eq!((text(&outcome["status"]), text(&outcome["answer"])), ("ok", "Answer 1."));
    assert_eq!(outcome["tokens_spent"], bill(&exchanges_of(&model, 1)));
    assert_eq!(events.last(), Some(&("outcome".to_owned(), outcome)));
    assert_eq!(events.iter().filter(|(_, data)| data["event"] == "turn").count(), 3);
    assert!(events.iter().all(|(_, data)| data["run_id"] == id));
    assert_eq!(Vec::from_iter(service.events(&id)), events, "a late reader gets the same");
    assert_eq!(service.cancel(&id), 200);
    assert_eq!(service.get(&id)["status"], "ok");
    for route in ["GET /runs/unknown", "DELETE /runs/unknown", "GET /runs/unknown/events"] {
        assert_eq!(service.send(route, &[], "").0, 404, "{route}");
    }
}

#[test]
fn two_hundred_runs_at_once_all_end_or_get_429() {
    const RUNS: usize = 200;
    let submitted = Latch::default();
    let gate = submitted.clone();
    let model = model(move |run, request| {
        gate.wait_for(RUNS);
        let reply = if request.is_last_turn() { report(run) } else { read("absent.md") };
        reply.reasoning(u64::MAX)
    });
    let data = tempdir().unwrap();
    let settings = [("AGENTS_RUN_TOKEN_BUDGET", "40000"), ("AGENTS_WORKER_TOKEN_BUDGET", "40000")];
    let service = Service::start(&model, data.path(), &settings);

    let together = Barrier::new(RUNS);
    let submit = |run| {
        together.wait();
        let id = service.try_submit(&goal(run));
        submitted.arrive();
        id
    };
    let ids = thread::scope(|scope| {
        let threads = Vec::from_iter((0..RUNS).map(|run| scope.spawn(move || submit(run))));
        Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()))
    });

    let accepted = BTreeSet::from_iter(ids.iter().flatten()).len();
    assert!((64..=68).contains(&accepted), "{accepted} fit four slots and a queue of 64");
    let outcomes = Vec::from_iter(ids.iter().map(|id| id.as_ref().map(|id| service.outcome(id))));
    for (run, outcome) in outcomes.iter().enumerate() {
        let exchanges = exchanges_of(&model, run);
        let Some(outcome) = outcome else {
            assert!(exchanges.is_empty(), "run {run} was refused and ran");
            continue;
        };
        assert_eq!(outcome["status"], "ok", "{outcome}");
        assert_eq!(outcome["answer"], format!("Answer {run}."));
        assert_eq!(outcome["tokens_spent"], bill(&exchanges));
        assert!(peak_exposure(&exchanges) <= 40_000);
    }
    assert_eq!(service.outcome(&service.submit(&goal(RUNS)))["status"], "ok");
}

#[test]
fn cancelling_stops_the_spending() {
    let (model, stuck) = model_that_hangs_on_run_1();
    let data = tempdir().unwrap();
    let service = Service::start(&model, data.path(), &[("SERVICE_CONCURRENCY", "1")]);
    let [running, queued, next] = [1, 2, 3].map(|run| service.submit(&goal(run)));
    stuck.wait_for(1);
    assert_eq!(service.get(&queued)["status"], "queued");

    assert!([200, 202].contains(&service.cancel(&queued)));
    assert_covers_its_bill(&service.outcome(&queued), "cancelled", &[]);
    assert_eq!(service.cancel(&running), 202);
    assert_eq!(service.outcome(&next)["status"], "ok");

    assert_covers_its_bill(&service.outcome(&running), "cancelled", &exchanges_of(&model, 1));
    assert_eq!([1, 2].map(|run| exchanges_of(&model, run).len()), [2, 0]);
}

#[test]
fn a_run_past_its_deadline_fails() {
    let (model, _) = model_that_hangs_on_run_1();
    let data = tempdir().unwrap();
    let service = Service::start(&model, data.path(), &[("SERVICE_RUN_TIMEOUT_SECONDS", "2")]);

    let outcome = service.outcome(&service.submit(&goal(1)));
    assert_covers_its_bill(&outcome, "failed", &exchanges_of(&model, 1));
    assert!(!text(&outcome["error"]).is_empty());
}

#[test]
fn no_record_is_lost_to_a_crash_or_a_shutdown() {
    for (signal, code, status) in
        [(Signal::SIGKILL, None, "failed"), (Signal::SIGTERM, Some(0), "cancelled")]
    {
        let (model, stuck) = model_that_hangs_on_run_1();
        let data = tempdir().unwrap();
        let mut service = Service::start(&model, data.path(), &[("SERVICE_CONCURRENCY", "1")]);
        let finished = service.outcome(&service.submit(&goal(0)));
        let [running, queued] = [1, 2].map(|run| service.submit(&goal(run)));
        stuck.wait_for(1);
        // An open stream must not hold up the shutdown.
        let _reader = service.events(&running);

        service.process.signal_group(signal);
        let ended = service.process.wait(RUN_DEADLINE);
        assert_eq!(ended.code, code, "{ended}");
        assert_no_crash(&ended);

        let service = Service::start(&model, data.path(), &[]);
        assert_eq!(service.get(text(&finished["run_id"])), finished);
        assert_covers_its_bill(&service.get(&running), status, &exchanges_of(&model, 1));
        assert_covers_its_bill(&service.get(&queued), status, &[]);
        assert_eq!(service.events(&running).last().unwrap().0, "outcome");
        assert_eq!(service.outcome(&service.submit(&goal(3)))["status"], "ok");
    }
}

#[test]
fn a_second_process_does_not_fail_the_runs_of_the_first() {
    let (model, stuck) = model_that_hangs_on_run_1();
    let data = tempdir().unwrap();
    let service = Service::start(&model, data.path(), &[]);
    let id = service.submit(&goal(1));
    stuck.wait_for(1);

    let mut second = Running::start(&mut Service::command(&model, data.path(), &[]));
    eventually("the second process to start or refuse", || {
        (second.has_ended() || second.stderr().contains("listening on")).then_some(())
    });
    assert_eq!(service.get(&id)["status"], "running");
}

#[test]
fn bad_requests_and_web_pages_start_no_run() {
    let (model, data) = (Server::start(1, no_model), tempdir().unwrap());
    let service = Service::start(&model, data.path(), &[("SERVICE_BODY_LIMIT_BYTES", "1000")]);
    let sound = r#"{"goal": "Anything"}"#;
    let large = json!({"goal": "x".repeat(1000)}).to_string();
    let post = |headers: &[(&str, &str)], body: &str| service.send("POST /runs", headers, body);

    for (header, status) in [
        (("origin", "https://example.invalid"), 403),
        (("origin", "null"), 403),
        (("host", "example.invalid"), 403),
        (("host", "localhost.example.invalid"), 403),
        (("host", "127.0.0.1.example.invalid:8080"), 403),
    ] {
        assert_eq!(post(&[JSON, header], sound).0, status, "{header:?}");
        assert_eq!(service.send("GET /runs/unknown", &[header], "").0, status, "{header:?}");
    }
    for host in ["localhost:8080", "[::1]:8080"] {
        assert_eq!(service.send("GET /runs/unknown", &[("host", host)], "").0, 404, "{host}");
    }
    for kind in ["text/plain", "text/plain; application/json", "application/x-www-form-urlencoded"]
    {
        assert_eq!(post(&[("content-type", kind)], sound).0, 415, "{kind}");
    }
    assert_eq!(post(&[JSON], &large).0, 413);
    assert_eq!(post(&[JSON, ("transfer-encoding", "chunked")], &large).0, 413);
    for (body, named) in [
        ("{}", "goal"),
        (r#"{"goal": 7}"#, "goal"),
        (r#"{"goal": " "}"#, "goal"),
        (r#"{"goal": "Anything", "budget": 1}"#, "budget"),
        (r#"{"goal": "#, ""),
        ("null", ""),
        ("", ""),
    ] {
        let (status, answer) = post(&[("content-type", "application/json; charset=utf-8")], body);
        assert_eq!(status, 400, "{body}: {answer}");
        assert_contains(text(&answer["error"]), named);
    }
    assert!(model.exchanges().is_empty());
}

#[test]
fn a_token_guards_every_run_route() {
    let (model, data) = (model(|run, _| report(run)), tempdir().unwrap());
    let service = Service::start(&model, data.path(), &[("SERVICE_TOKEN", "dummy-service-token")]);
    let body = json!({"goal": goal(1)}).to_string();
    let bearer = ("authorization", "Bearer dummy-service-token");

    let (status, accepted) =
        service.send("POST /runs", &[JSON, bearer, ("host", "agents.example.invalid")], &body);
    assert_eq!(status, 202);
    let run = format!("/runs/{}", text(&accepted["run_id"]));
    for route in [
        "POST /runs".to_owned(),
        format!("GET {run}"),
        format!("DELETE {run}"),
        format!("GET {run}/events"),
    ] {
        assert_eq!(service.send(&route, &[JSON], &body).0, 401, "{route}");
        for wrong in ["Bearer dummy-service-toke", "Bearer dummy-service-token2", "Bearer"] {
            assert_eq!(
                service.send(&route, &[JSON, ("authorization", wrong)], &body).0,
                401,
                "{route}"
            );
        }
    }
    assert_eq!(service.send(&format!("GET {run}"), &[bearer], "").0, 200);
    assert_eq!(service.send("GET /health", &[], "").0, 200);
}

#[test]
fn bad_settings_stop_the_service_before_it_listens() {
    let (model, data) = (Server::start(1, no_model), tempdir().unwrap());
    for (setting, named) in [
        (("HOST", "0.0.0.0"), "SERVICE_TOKEN"),
        (("PORT", "70000"), "PORT"),
        (("SERVICE_QUEUE_LIMIT", "many"), "SERVICE_QUEUE_LIMIT"),
        (("AGENTS_RUN_TOKEN_BUDGET", "0"), "AGENTS_RUN_TOKEN_BUDGET"),
    ] {
        let mut process = Running::start(&mut Service::command(&model, data.path(), &[setting]));
        eventually("a refusal", || {
            assert_lacks(&process.stderr(), "listening on");
            process.has_ended().then_some(())
        });
        let finished = process.wait(RUN_DEADLINE);
        assert_eq!(finished.code, Some(2), "{finished}");
        assert_contains(&finished.stderr, &PROJECT.setting(named));
    }
}

#[test]
fn file_tools_see_nothing_until_a_workspace_is_set() {
    let model = model(|run, request| match request.turn() {
        0 => read("README.md")
            .and_call("list_files", json!({}))
            .and_call("search_files", json!({"query": "features"})),
        _ => report(run),
    });
    let data = tempdir().unwrap();
    let service = Service::start(&model, data.path(), &[]);
    assert_eq!(service.outcome(&service.submit(&goal(1)))["status"], "ok");

    let results = format!("{:?}", exchanges_of(&model, 1)[2].request.results());
    assert_lacks(&results, "features-app");
    assert_lacks(&results, "docs/");
}

#[test]
fn offline_it_answers_from_the_workspace() {
    let (model, data, documents) =
        (Server::start(1, no_model), tempdir().unwrap(), tempdir().unwrap());
    fs::write(documents.path().join("lamp.md"), "The lamp is cleaned every 11 days.").unwrap();
    let settings =
        [("SERVICE_OFFLINE", "true"), ("AGENT_WORKSPACE", documents.path().to_str().unwrap())];
    let service = Service::start(&model, data.path(), &settings);

    let outcome = service.outcome(&service.submit("When is the lamp cleaned?"));
    assert!(text(&outcome["answer"]).starts_with("Offline run"), "{outcome}");
    assert_contains(text(&outcome["answer"]), "every 11 days");
    assert!(model.exchanges().is_empty());
}
