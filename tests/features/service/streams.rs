//! The event stream of a run.

use serde_json::Value;
use tempfile::tempdir;

use super::{answer, assert_answered, exchanges_of, goal, model, model_that_hangs_on_run_1, team};
use crate::audit::{assert_lacks, list, text};
use crate::service_client::{Event, Service};
use crate::support::model::{Latch, Request, Role, Server, bill};
use crate::support::team::report;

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
    let id = service.submit(&goal(1));
    let mut stream = service.events(&id);
    let mut events = Vec::from_iter(stream.next());
    assert_eq!(service.get(&id)["status"], "running");
    seen_live.arrive();
    events.extend(stream);

    let (outcome, (last, trace)) = (service.get(&id), events.split_last().unwrap());
    assert_answered(&outcome, 1);
    assert_eq!(outcome["tokens_spent"], bill(&exchanges_of(&model, 1)));
    assert_eq!((last.name.as_str(), &last.data), ("outcome", &outcome));
    assert_eq!(trace.iter().filter(|it| it.data["event"] == "turn").count(), 3);
    assert!(trace.iter().all(|it| it.name.is_empty() && it.data["run_id"] == id));
    assert_lacks(&format!("{trace:?}"), &goal(1));
    assert_eq!(Vec::from_iter(service.events(&id)), events, "a late reader gets the same");

    let path = format!("/runs/{id}/events");
    for (position, event) in events.iter().enumerate() {
        let rest = service.stream(&path, &[("last-event-id", &event.id.unwrap().to_string())]);
        assert_eq!(Vec::from_iter(rest), events[trace.len().min(position + 1)..]);
    }
    let whole =
        Vec::from_iter(service.stream(&format!("{path}?journal=true"), &[]).map(|it| it.data));
    let journal = service.view(&format!("/runs/{id}/journal"));
    assert_eq!(whole, [list(&journal["journal"]), &[outcome]].concat());
}

#[test]
fn text_comes_while_it_is_written_and_before_its_turn() {
    let steps = Latch::default();
    let (gate, script) = (steps.clone(), team(|run, _| report(run)));
    let model = Server::start(1, move |request: &Request| {
        gate.wait_for(1);
        let gate = gate.clone();
        match request.role() {
            Role::Synthesizer => script(request).midway(move || gate.wait_for(2)),
            _ => script(request),
        }
    });
    let data = tempdir().unwrap();
    let service = Service::start(&model, data.path(), &[]);
    let stream = service.stream(&format!("/runs/{}/events", service.submit(&goal(1))), &[]);
    steps.arrive();
    let go_on = |event: &Event| {
        if event.name == "text" {
            steps.arrive();
        }
    };
    let events = Vec::from_iter(stream.inspect(go_on).filter(|it| !it.data.is_null()));

    let [.., last_piece, turn, _outcome] = &events[..] else { panic!("{events:?}") };
    assert_eq!((last_piece.name.as_str(), last_piece.id), ("text", None));
    assert_eq!(turn.data["event"], "turn");
    let pieces = events.iter().filter(|it| it.name == "text");
    assert_eq!(String::from_iter(pieces.map(|it| text(&it.data["text"]))), answer(1));
}

#[test]
fn a_quiet_stream_is_kept_alive() {
    let (model, _) = model_that_hangs_on_run_1();
    let data = tempdir().unwrap();
    let service = Service::start(&model, data.path(), &[]);
    let mut stream = service.stream(&format!("/runs/{}/events", service.submit(&goal(1))), &[]);
    assert!(stream.any(|event| event.data == Value::Null));
}
