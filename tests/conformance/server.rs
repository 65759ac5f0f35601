//! The judge is tested too: the server must catch a client that breaks the rules or the ceiling.

use std::thread;

use serde_json::{Value, json};

use crate::audit::assert_contains;
use crate::support::model::{Latch, Prices, Protocol, Reply, Server, Tokens, bill, peak_exposure};

fn post(server: &Server, body: &Value) -> Option<Value> {
    post_to(server, Protocol::Anthropic, body)
}

fn post_to(server: &Server, protocol: Protocol, body: &Value) -> Option<Value> {
    let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let request = agent.post(server.url() + protocol.path());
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

#[test]
fn it_holds_the_responses_protocol_to_its_rules() {
    let server = Server::start(1, |_| Reply::text("One moment.").and_call("lookup", json!({})));
    let input = json!([{"role": "user", "content": "Hello"}]);
    let mut sound = json!({"model": "m", "store": false, "max_output_tokens": 99, "input": input});
    let reply = post_to(&server, Protocol::Responses, &sound).unwrap();
    let result = json!({"type": "function_call_output", "call_id": "call_0_0", "output": "b"});
    let input = sound["input"].as_array_mut().unwrap();
    input.extend(reply["output"].as_array().unwrap().iter().cloned().chain([result]));
    post_to(&server, Protocol::Responses, &sound).unwrap();
    assert_eq!(server.violations(), [""; 0]);

    for (place, value, violation) in [
        ("/store", json!(true), "keeps the data"),
        ("/max_output_tokens", json!(15), "at least 16"),
        ("/input/1/encrypted_content", json!("partial"), "reasoning"),
        ("/input/2/phase", json!(null), "changed"),
        ("/input/4/call_id", json!("fc_0_0"), "one result"),
    ] {
        let mut spoilt = sound.clone();
        *spoilt.pointer_mut(place).unwrap() = value;
        post_to(&server, Protocol::Responses, &spoilt);
        assert_contains(server.violations().last().unwrap(), violation);
    }
}

#[test]
fn it_caches_as_far_as_the_last_mark_and_no_further() {
    let server = Server::start(1, |_| Reply::text("Hi"));
    let mark = json!({"type": "ephemeral"});
    let mut body = opening();
    body["system"] = json!([{"type": "text", "text": "x".repeat(2000), "cache_control": mark}]);
    for marks_the_history in [false, false, true, true] {
        if marks_the_history {
            body["cache_control"] = mark.clone();
        }
        post(&server, &body);
    }

    let exchanges = server.exchanges();
    let (prompt, all) = (exchanges[0].fixed_input, exchanges[0].input);
    let cached =
        exchanges.iter().flat_map(|it| it.tokens).map(|it| (it.cache_read, it.cache_write));
    assert_eq!(
        Vec::from_iter(cached),
        [(0, prompt), (prompt, 0), (prompt, all - prompt), (all, 0)]
    );
}

#[test]
fn it_bills_by_kind_and_by_tier() {
    let tier = json!({"above": 1000, "input": 4, "output": 15, "cache_write": 5});
    let entry = json!({"input": 2, "output": 10, "cache_read": 0.0375, "tiers": [tier]});
    let tokens = |input| Tokens { input, cache_read: 1, cache_write: 100, output: 10 };

    assert_eq!(Prices(&entry).cost(tokens(1000)), 999 * 2000 + 38 + 10 * 10_000);
    assert_eq!(Prices(&entry).cost(tokens(1001)), 901 * 4000 + 100 * 5000 + 10 * 15_000);
    assert_eq!(Prices(&entry).worst_case(1001, 10), 1001 * 5000 + 10 * 15_000);
}
