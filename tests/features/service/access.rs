//! What the service refuses: callers, requests and settings.

use serde_json::json;
use tempfile::tempdir;

use super::{exchanges_of, goal, model};
use crate::PROJECT;
use crate::audit::{assert_contains, assert_lacks, text};
use crate::scenario::{no_model, read};
use crate::service_client::{JSON, Service};
use crate::support::model::Server;
use crate::support::process::{RUN_DEADLINE, Running, eventually};
use crate::support::team::report;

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
        (("origin", "http://127.0.0.1:1"), 403),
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
    for (host, origin, status) in [
        ("localhost:8080", "http://localhost:8080", 200),
        ("localhost", "https://localhost", 200),
        ("localhost", "http://localhost.example.invalid", 403),
        ("example.invalid", "http://example.invalid", 403),
    ] {
        let headers = [("host", host), ("origin", origin)];
        assert_eq!(service.send("GET /runs", &headers, "").0, status, "{origin}");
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
        (r#"{"goal": "Anything", "after": 7}"#, "after"),
        (r#"{"goal": "Anything", "account": ""}"#, "account"),
        (r#"{"goal": "Half \ud83e"}"#, ""),
        (r#"["x"]"#, ""),
        ("null", ""),
        ("", ""),
    ] {
        let (status, answer) = post(&[("content-type", "application/json; charset=utf-8")], body);
        assert_eq!(status, 400, "{body}: {answer}");
        assert_contains(text(&answer["error"]), named);
    }
    assert_eq!(post(&[JSON, ("idempotency-key", &"k".repeat(256))], sound).0, 400);
    for (path, named) in [
        ("/runs?limit=0", "limit"),
        ("/runs?limit=1001", "limit"),
        ("/runs?before=-1", "before"),
        ("/runs/unknown/journal?after=99999999999999999999", "after"),
        ("/runs/unknown/events?journal=yes", "journal"),
    ] {
        let (status, answer) = service.send(&format!("GET {path}"), &[], "");
        assert_eq!(status, 400, "{path}");
        assert_contains(text(&answer["error"]), named);
    }
    assert_eq!(service.send("GET /runs/unknown/events", &[("last-event-id", "x")], "").0, 400);
    assert_eq!(service.view("/runs"), json!({"runs": [], "next": null}));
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
        format!("GET {run}/journal"),
        format!("POST {run}/approvals/1"),
        "GET /runs".to_owned(),
        "GET /spend".to_owned(),
        "GET /openapi.json".to_owned(),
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
    for route in ["GET /docs", "GET /redoc"] {
        assert_eq!(service.send(route, &[], "").0, 404, "{route}");
    }
    assert_eq!(service.open("GET /runs", &[], "").headers()["www-authenticate"], "Bearer");

    let console = service.open("GET /console", &[], "");
    if !PROJECT.dir.join("docs/console.md").exists() {
        return assert_eq!(console.status(), 404);
    }
    assert_eq!(console.body().mime_type(), Some("text/html"));
    let headers = ["content-security-policy", "x-content-type-options", "referrer-policy"];
    let sent = headers.map(|name| console.headers()[name].to_str().unwrap());
    assert_eq!(sent, ["frame-ancestors 'none'", "nosniff", "no-referrer"]);
}

#[test]
fn bad_settings_stop_the_service_before_it_listens() {
    let (model, data) = (Server::start(1, no_model), tempdir().unwrap());
    for (setting, named) in [
        (("HOST", "0.0.0.0"), "SERVICE_TOKEN"),
        (("SERVICE_TOKEN", ""), "SERVICE_TOKEN"),
        (("SERVICE_CARRIER", "pigeon"), "SERVICE_CARRIER"),
        (("AGENT_STORE", "memory"), "SERVICE_DATABASE"),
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
        0 => read("README.md"),
        _ => report(run),
    });
    let data = tempdir().unwrap();
    let service = Service::start(&model, data.path(), &[]);
    assert_eq!(service.outcome(&service.submit(&goal(1)))["status"], "ok");

    let results = format!("{:?}", exchanges_of(&model, 1)[2].request.results());
    assert_lacks(&results, "features-app");
    assert_contains(&results, &PROJECT.setting("AGENT_WORKSPACE"));
}
