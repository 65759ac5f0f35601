//! Runs that wait for a person.

use std::path::Path;
use std::thread;
use std::time::Duration;

use serde_json::json;
use tempfile::tempdir;

use super::{assert_answered, decide, exchanges_of, goal, model, note, writes_a_note};
use crate::audit::{assert_contains, text};
use crate::service_client::Service;
use crate::support::model::{Fault, Latch, Reply, Server};

/// A service with one slot, whose runs ask before they write into `data`.
pub fn asking(model: &Server, data: &Path, more: &[(&str, &str)]) -> Service {
    let settings = [
        ("AGENT_SANDBOX_MODE", "ask"),
        ("AGENT_WORKSPACE", data.to_str().unwrap()),
        ("SERVICE_CONCURRENCY", "1"),
    ];
    Service::start(model, data, &[&settings, more].concat())
}

#[test]
fn a_call_is_decided_once_and_its_run_goes_on() {
    let (model, data) = (model(writes_a_note), tempdir().unwrap());
    let service = asking(&model, data.path(), &[]);
    let ids = [1, 2].map(|run| service.submit(&goal(run)));
    let pauses = ids.each_ref().map(|id| service.events(id).last().unwrap());
    let [approved, denied] = pauses.each_ref().map(|event| &event.data);
    assert_eq!(approved["status"], "paused");
    assert_eq!(approved["pending"][0]["arguments"]["name"], note(1));

    for unclear in [json!({}), json!({"approve": "true"}), json!({"approve": 1}), json!([true])] {
        assert_eq!(decide(&service, approved, unclear), 400);
    }
    let unknown = format!("/runs/{}/approvals/unknown", ids[0]);
    assert_eq!(service.post(&unknown, json!({"approve": true})).0, 404);
    assert_eq!(decide(&service, approved, json!({"approve": true})), 202);
    assert_eq!(decide(&service, denied, json!({"approve": false, "reason": "Not today."})), 202);

    let seen = pauses[0].id.unwrap().to_string();
    let rest = service.stream(&format!("/runs/{}/events", ids[0]), &[("last-event-id", &seen)]);
    assert_answered(&rest.last().unwrap().data, 1);
    assert_eq!(service.outcome(&ids[1])["denied"][0]["reason"], "Not today.");
    assert_contains(&exchanges_of(&model, 2)[2].request.results()[0].text, "Not today.");
    assert_eq!([1, 2].map(|run| data.path().join("notes").join(note(run)).exists()), [true, false]);
    assert_eq!(decide(&service, denied, json!({"approve": true})), 409);
}

#[test]
fn a_paused_run_is_cancelled_while_every_slot_is_taken() {
    let stuck = Latch::default();
    let in_flight = stuck.clone();
    let model = model(move |run, request| {
        if run == 1 {
            return writes_a_note(run, request);
        }
        in_flight.arrive();
        Reply::fault(Fault::Silent)
    });
    let data = tempdir().unwrap();
    let service = asking(&model, data.path(), &[]);
    let paused = service.outcome(&service.submit(&goal(1)));
    service.submit(&goal(2));
    stuck.wait_for(1);

    let id = text(&paused["run_id"]);
    assert_eq!(service.cancel(id), 202);
    assert_eq!(service.outcome(id)["status"], "cancelled");
    assert_eq!(decide(&service, &paused, json!({"approve": true})), 409);
    assert!(!data.path().join("notes").exists());
}

#[test]
fn a_pause_does_not_count_towards_the_deadline() {
    let (model, data) = (model(writes_a_note), tempdir().unwrap());
    let service = asking(&model, data.path(), &[("SERVICE_RUN_TIMEOUT_SECONDS", "10")]);
    let id = service.submit(&goal(1));
    let paused = service.outcome(&id);
    thread::sleep(Duration::from_secs(10));
    assert_eq!(decide(&service, &paused, json!({"approve": true})), 202);
    assert_answered(&service.outcome(&id), 1);
}
