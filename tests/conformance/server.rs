//! The judge is tested too: the server must catch a client that breaks the rules or the ceiling.

use std::thread;

use serde_json::{Value, json};

use crate::audit::assert_contains;
use crate::support::model::{Latch, Reply, Server, bill, peak_exposure};

fn post(server: &Server, body: &Value) -> Option<Value> {
    let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let request = agent.post(format!("{}/v1/messages", server.url()));
    let response = request.header("anthropic-version", "2026-10-21").send(body.to_string());
    serde_json::from_reader(response.ok()?.into_body().into_reader()).ok()
}

fn opening() -> Value {
    json!({"model": "m", "max_tokens": 1000, "messages": [{"role": "user", "content": "Hello"}]})
}

#[test]
fn it_notices_each_change_to_a_sound_conversation() {
    let server = Server::start(1, |_| Reply::call("lookup", json!({"word": "a"})));
    let reply = post(&server, &opening()).unwrap();
    let mut sound = opening();
    sound["messages"].as_array_mut().unwrap().extend([
        json!({"role": "assistant", "content": reply["content"]}),
        json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call_0_0", "content": "b"}]}),
    ]);
    post(&server, &sound).unwrap();
    assert_eq!(server.violations(), [""; 0]);

    for (place, value, violation) in [
        ("/max_tokens", json!(0), "output cap"),
        ("/messages/0/content", json!("Goodbye"), "append-only"),
        ("/messages/1/content", json!([]), "empty"),
        ("/messages/1/content/0/signature", json!(""), "reasoning"),
        ("/messages/1/content/2/input/word", json!("z"), "changed"),
        ("/messages/1/content/2/input", json!("{"), "JSON object"),
        ("/messages/2/content", json!("No result"), "one result"),
    ] {
        let mut spoilt = sound.clone();
        *spoilt.pointer_mut(place).unwrap() = value;
        post(&server, &spoilt);
        assert_contains(server.violations().last().unwrap(), violation);
    }
}

#[test]
fn exposure_counts_the_worst_case_of_requests_in_flight() {
    let arrived = Latch::default();
    let server = Server::start(1, move |_| {
        arrived.arrive();
        arrived.wait_for(2);
        Reply::text("Hi")
    });
    thread::scope(|scope| {
        scope.spawn(|| post(&server, &opening()));
        post(&server, &opening());
    });

    let exchanges = server.exchanges();
    assert_eq!(peak_exposure(&exchanges), 2 * (exchanges[0].input + 1000));
    assert_eq!(bill(&exchanges), 2 * (exchanges[0].input + 3));
}
