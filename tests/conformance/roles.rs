//! Each role's provider, server, model, key and effort, and the way to the server.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;
use std::thread;

use serde_json::json;

use crate::audit::assert_lacks;
use crate::money::list_price;
use crate::scenario::{Scenario, done, in_order, no_model};
use crate::support::model::{Protocol, Role, Server};
use crate::support::process::{ClosedPort, DUMMY_KEY};
use crate::support::team::{brief, brief_with, report, team_of};

on_each_protocol!(a_role_takes_its_own_model_key_and_effort_before_the_default);

fn a_role_takes_its_own_model_key_and_effort_before_the_default(protocol: Protocol) {
    let tasks = vec![brief(1), brief_with(2, "worker", json!("review"))];
    let run = Scenario::team(protocol)
        .set("AGENT_MODEL_DEFAULT", "common-model")
        .set("AGENT_MODEL_LEAD_PLANNER", "planner-model")
        .set("AGENT_MODEL_REVIEW_WORKER", "review-model")
        .set("AGENT_API_KEY_DEFAULT", "dummy-common-key")
        .set("AGENT_API_KEY_LEAD_SYNTHESIZER", "dummy-synthesis-key")
        .set("AGENT_API_KEY_RESEARCH_WORKER", "dummy-research-key")
        .set("AGENT_API_KEY_REVIEW_WORKER", "")
        .set("AGENT_EFFORT_DEFAULT", "low")
        .set("AGENT_EFFORT_LEAD_PLANNER", "high")
        .env("ANTHROPIC_AUTH_TOKEN", "dummy-last-resort")
        .base_urls_end_in_a_slash()
        .flags(&["--sequential", "-v"])
        .run(team_of(tasks, |part, _| report(part)));

    let requests = run.exchanges.iter().map(|exchange| &exchange.request);
    let seen = requests.map(|it| (it.role(), it.model(), it.key().unwrap(), it.effort().unwrap()));
    assert_eq!(
        seen.collect::<Vec<_>>(),
        [
            (Role::Planner, "planner-model", "dummy-common-key", "high"),
            (Role::Worker, "common-model", "dummy-research-key", "low"),
            (Role::Worker, "review-model", "dummy-common-key", "low"),
            (Role::Synthesizer, "common-model", "dummy-synthesis-key", "low"),
        ]
    );
    assert_eq!(run.request(0).protocol, protocol);
    assert_lacks(&format!("{:?}", run.request(0).headers), "last-resort");
    run.assert_never_shows("dummy-");
}

#[test]
fn each_role_may_have_its_own_provider_and_server_and_a_key_goes_only_to_its_own() {
    let workers = ["research", "review", "scribe"];
    let tasks =
        Vec::from_iter((1..).zip(workers).map(|(n, it)| brief_with(n, "worker", json!(it))));
    let other = Server::start(3, team_of(Vec::new(), |part, _| report(part)));
    let run = Scenario::team(Protocol::Anthropic)
        .priced(list_price())
        .set("AGENT_API_KEY_DEFAULT", "dummy-common-key")
        .env("OPENAI_API_KEY", "dummy-openai-key")
        .set("AGENT_PROVIDER_RESEARCH_WORKER", "openai-responses")
        .set("AGENT_PROVIDER_REVIEW_WORKER", "openai")
        .set("AGENT_BASE_URL_REVIEW_WORKER", format!("{}/v1", other.url()))
        .set("AGENT_API_KEY_REVIEW_WORKER", "dummy-review-key")
        .set("AGENT_BASE_URL_SCRIBE_WORKER", other.url())
        .flags(&["--sequential"])
        .losing_attempts()
        .run(team_of(tasks, |part, _| report(part)));

    assert_eq!((run.status(), other.violations()), ("ok", Vec::new()));
    let elsewhere = other.exchanges();
    let seen =
        run.exchanges.iter().chain(&elsewhere).map(|it| (it.request.protocol, it.request.key()));
    assert_eq!(
        Vec::from_iter(seen),
        [
            (Protocol::Anthropic, Some("dummy-common-key")),
            (Protocol::Responses, Some("dummy-openai-key")),
            (Protocol::Anthropic, Some("dummy-common-key")),
            (Protocol::OpenAi, Some("dummy-review-key")),
            (Protocol::Anthropic, None),
        ]
    );
}

#[test]
fn the_key_of_one_provider_is_never_sent_to_the_other() {
    for (protocol, own_key) in
        [(Protocol::Anthropic, "ANTHROPIC_API_KEY"), (Protocol::OpenAi, "OPENAI_API_KEY")]
    {
        let run = Scenario::agent(protocol).env(own_key, "").run(in_order([done()]));

        assert_eq!(run.status(), "ok", "a server of one's own needs no key");
        assert_lacks(&format!("{:?}", run.request(0).headers), DUMMY_KEY);
    }
}

#[test]
fn anthropics_token_serves_when_there_is_no_key() {
    let run = Scenario::agent(Protocol::Anthropic)
        .env("ANTHROPIC_API_KEY", "")
        .env("ANTHROPIC_AUTH_TOKEN", "dummy-gateway-token")
        .run(in_order([done()]));

    assert_eq!(run.request(0).headers["authorization"], "Bearer dummy-gateway-token");
}

/// The proxy refuses the tunnel, so the test needs no certificate.
#[test]
fn requests_go_through_the_proxy_of_the_environment() {
    let (proxy, model) = (TcpListener::bind("127.0.0.1:0").unwrap(), ClosedPort::reserve());
    let url = format!("http://{}", proxy.local_addr().unwrap());
    let (sender, heads) = mpsc::channel();
    thread::spawn(move || {
        for mut stream in proxy.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            sender.send(Vec::from_iter(lines.take_while(|line| !line.is_empty()))).ok();
            stream.write_all(b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n").ok();
        }
    });
    let run = Scenario::agent(Protocol::Anthropic)
        .env("HTTPS_PROXY", url)
        .set("AGENT_RETRY_SECONDS", 1)
        .model_at(format!("https://{}", model.address))
        .run(no_model);

    assert_eq!(run.status(), "failed");
    let head = heads.try_recv().expect("the proxy was not asked");
    assert_eq!(head[0], format!("CONNECT {} HTTP/1.1", model.address));
    assert_lacks(&head.concat(), DUMMY_KEY);
}
