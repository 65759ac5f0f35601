//! Starting, listing, following up and cancelling runs.

use std::collections::BTreeSet;
use std::sync::Barrier;
use std::{fs, thread};

use serde_json::{Value, json};
use tempfile::tempdir;

use super::{
    answer, assert_answered, assert_covers_its_bill, exchanges_of, goal, model,
    model_that_hangs_on_run_1, printed,
};
use crate::PROJECT;
use crate::audit::{assert_contains, list, text};
use crate::scenario::{no_model, read};
use crate::service_client::{JSON, Service};
use crate::support::model::{Latch, Server, bill, money, peak_exposure};
use crate::support::team::report;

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
    assert!(accepted == 68, "{accepted} fit four slots and a queue of 64");
    let outcomes = Vec::from_iter(ids.iter().map(|id| id.as_ref().map(|id| service.outcome(id))));
    for (run, outcome) in outcomes.iter().enumerate() {
        let exchanges = exchanges_of(&model, run);
        let Some(outcome) = outcome else {
            assert!(exchanges.is_empty(), "run {run} was refused and ran");
            continue;
        };
        assert_eq!(outcome["status"], "partial", "{outcome}");
        assert_eq!(outcome["answer"], answer(run));
        assert_eq!(outcome["tokens_spent"], bill(&exchanges));
        assert!(peak_exposure(&exchanges) <= 40_000);
    }
    assert_eq!(service.outcome(&service.submit(&goal(RUNS)))["answer"], answer(RUNS));
}

#[test]
fn cancelling_stops_the_spending() {
    let (model, stuck) = model_that_hangs_on_run_1();
    let data = tempdir().unwrap();
    let service = Service::start(&model, data.path(), &[("SERVICE_CONCURRENCY", "1")]);
    let [running, queued, next] = [1, 2, 3].map(|run| service.submit(&goal(run)));
    stuck.wait_for(1);
    assert_eq!(service.get(&queued)["status"], "queued");

    assert_eq!(service.cancel(&queued), 202);
    assert_covers_its_bill(&service.outcome(&queued), "cancelled", &[]);
    assert_eq!(service.cancel(&running), 202);
    assert_eq!(service.outcome(&next)["status"], "ok");

    assert_covers_its_bill(&service.outcome(&running), "cancelled", &exchanges_of(&model, 1));
    assert_eq!(service.cancel(&next), 200);
    assert_answered(&service.get(&next), 3);
    assert_eq!([1, 2].map(|run| exchanges_of(&model, run).len()), [2, 0]);
}

#[test]
fn a_run_past_its_deadline_fails() {
    let (model, _) = model_that_hangs_on_run_1();
    let data = tempdir().unwrap();
    let service = Service::start(&model, data.path(), &[("SERVICE_RUN_TIMEOUT_SECONDS", "2")]);

    let outcome = service.outcome(&service.submit(&goal(1)));
    assert_covers_its_bill(&outcome, "failed", &exchanges_of(&model, 1));
    assert_contains(text(&outcome["error"]), &PROJECT.setting("SERVICE_RUN_TIMEOUT_SECONDS"));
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

#[test]
fn the_list_the_journal_and_the_spending_are_those_of_the_commands() {
    let (model, data) = (model(|run, _| report(run)), tempdir().unwrap());
    let service = Service::start(&model, data.path(), &[]);
    let ids = [1, 2, 3].map(|run| {
        let (_, accepted) = service.post("/runs", json!({"goal": goal(run), "account": "acme"}));
        text(&service.outcome(text(&accepted["run_id"]))["run_id"]).to_owned()
    });

    let page = service.view("/runs?limit=2");
    assert_eq!(page, printed(&model, data.path(), &["runs", "--limit", "2"]));
    let last = service.view(&format!("/runs?limit=2&before={}", page["next"]));
    let listed = list(&page["runs"]).iter().chain(list(&last["runs"]));
    assert!(listed.map(|run| text(&run["run_id"])).eq(ids.iter().rev()));
    assert_eq!(last["next"], Value::Null);

    let shown = printed(&model, data.path(), &["show", &ids[0]]);
    assert_eq!(service.view(&format!("/runs/{}/journal", ids[0])), shown);
    let later = service.view(&format!("/runs/{}/journal?after=3", ids[0]));
    assert_eq!(list(&later["journal"]), &list(&shown["journal"])[3..]);

    let spending = service.view("/spend");
    assert_eq!(spending, printed(&model, data.path(), &["spend"]));
    assert_eq!(spending["limits"][2]["account"], "acme");
    let costs = ids.iter().map(|id| money(&service.get(id)["cost_usd"]));
    assert_eq!(money(&spending["limits"][2]["spent_usd"]), costs.sum::<u64>());

    for route in ["GET /runs/x", "DELETE /runs/x", "GET /runs/x/events", "GET /runs/x/journal"] {
        assert_eq!(service.send(route, &[], "").0, 404, "{route}");
    }
}

#[test]
fn a_follow_up_needs_an_ended_run_of_its_own_account() {
    let (model, stuck) = model_that_hangs_on_run_1();
    let data = tempdir().unwrap();
    let service = Service::start(&model, data.path(), &[]);
    let [running, ended] = [1, 2].map(|run| service.submit(&goal(run)));
    stuck.wait_for(1);
    service.outcome(&ended);
    let follow_up = |after: &str, account: Option<&str>| {
        service.post("/runs", json!({"goal": goal(3), "after": after, "account": account}))
    };

    assert_eq!(follow_up("unknown", None).0, 404);
    assert_eq!(follow_up(&running, None).0, 409);
    assert_eq!(follow_up(&ended, Some("another")).0, 409);
    assert_answered(&service.outcome(text(&follow_up(&ended, None).1["run_id"])), 3);
    assert_contains(exchanges_of(&model, 3)[0].request.opening(), &answer(2));
}

#[test]
fn an_idempotency_key_gives_one_run_in_each_account() {
    let (model, data) = (model(|run, _| report(run)), tempdir().unwrap());
    let settings = [("SERVICE_CONCURRENCY", "1"), ("SERVICE_QUEUE_LIMIT", "0")];
    let services = [(); 2].map(|()| Service::start(&model, data.path(), &settings));
    let post = |service: &Service, run: usize, account: &str| {
        let body = json!({"goal": goal(run), "account": account}).to_string();
        service.send("POST /runs", &[JSON, ("idempotency-key", "order 7")], &body)
    };

    // Repeats are answered though the first has filled the queue.
    let answers = thread::scope(|scope| {
        let racing = services.iter().cycle().take(8).map(|it| scope.spawn(|| post(it, 1, "acme")));
        Vec::from_iter(Vec::from_iter(racing).into_iter().map(|it| it.join().unwrap()))
    });
    let id = text(&answers[0].1["run_id"]);
    assert!(answers.iter().all(|(status, it)| *status == 202 && it["run_id"] == id), "{answers:?}");
    assert_answered(&services[0].outcome(id), 1);
    assert_eq!(post(&services[0], 1, "acme"), (202, json!({"run_id": id, "status": "ok"})));
    assert_eq!(exchanges_of(&model, 1).len(), 3);

    assert_eq!(post(&services[0], 2, "acme").0, 409);
    assert_answered(&services[0].outcome(text(&post(&services[0], 2, "other").1["run_id"])), 2);
}

#[test]
fn its_description_has_the_fields_of_its_real_answers() {
    let (model, data) = (model(|run, _| report(run)), tempdir().unwrap());
    let service = Service::start(&model, data.path(), &[]);
    let id = service.submit(&goal(1));
    let (early, outcome) = (service.get(&id), service.outcome(&id));
    let document = service.view("/openapi.json");
    let (page, spending) = (service.view("/runs"), service.view("/spend"));
    let names = |it: &Value| BTreeSet::from_iter(it.as_object().unwrap().keys().cloned());

    for (schema, real) in [
        ("Outcome", &early),
        ("Outcome", &outcome),
        ("Worker", &outcome["workers"][0]),
        ("Usage", &outcome["workers"][0]["usage"]),
        ("Page", &page),
        ("Run", &page["runs"][0]),
        ("Journal", &service.view(&format!("/runs/{id}/journal"))),
        ("Limit", &spending["limits"][0]),
    ] {
        assert_eq!(names(&document["components"]["schemas"][schema]["properties"]), names(real));
    }
    for path in names(&document["paths"]).iter().filter(|path| *path != "/console") {
        for method in names(&document["paths"][path]).iter().filter(|it| *it != "parameters") {
            let path = path.replace("{id}", &id).replace("{call_id}", "1");
            let status =
                service.open(&format!("{} {path}", method.to_uppercase()), &[JSON], "{}").status();
            assert_eq!(status, if method == "post" { 400 } else { 200 }, "{method} {path}");
        }
    }
}
