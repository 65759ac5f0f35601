//! Spans, as a collector on loopback receives them.

mod collector;

use std::collections::BTreeSet;
use std::fs;
use std::net::TcpListener;
use std::time::Duration;

use serde_json::json;

use self::collector::{Collector, Span};
use crate::audit::{Run, assert_contains, assert_lacks, number, text};
use crate::scenario::{GOAL, Scenario, done, in_order, no_model, read, write};
use crate::support::model::{Latch, Protocol, Reply};
use crate::support::process::{ClosedPort, DUMMY_KEY, eventually};
use crate::support::team::{briefs, finding, report, team_of};

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

fn agent_for(collector: &Collector) -> Scenario {
    Scenario::agent(Protocol::Anthropic).env(ENDPOINT, &collector.url)
}

fn doing<'a>(spans: &'a [Span], operation: &str) -> Vec<&'a Span> {
    spans.iter().filter(|span| span.attributes["gen_ai.operation.name"] == operation).collect()
}

/// The spans of `run`, which must be one connected trace with the outcome's tokens.
#[track_caller]
fn trace_of(collector: &Collector, run: &Run) -> Vec<Span> {
    let mut spans = collector.spans();
    spans.retain(|span| span.attributes["gen_ai.conversation.id"] == run.id());
    let traces = BTreeSet::from_iter(spans.iter().map(|span| &span.trace));
    let ids = BTreeSet::from_iter(spans.iter().map(|span| &span.id));
    assert_eq!((traces.len(), ids.len()), (1, spans.len()), "{spans:#?}\n{}", run.finished);
    let roots = Vec::from_iter(spans.iter().filter(|span| !ids.contains(&span.parent)));
    assert!(matches!(roots[..], [root] if root.parent.is_empty()), "{roots:#?}");
    assert!(spans.iter().all(|span| roots[0].start <= span.start && span.start <= span.end));
    let counts = spans.iter().flat_map(|span| {
        ["input", "output"].map(|side| &span.attributes[format!("gen_ai.usage.{side}_tokens")])
    });
    assert_eq!(counts.filter_map(|count| count.as_u64()).sum::<u64>(), run.spent());
    spans
}

#[test]
fn a_team_is_one_trace_with_its_tokens_and_without_content() {
    let collector = Collector::start();
    let run = Scenario::team(Protocol::OpenAi)
        .env(ENDPOINT, &collector.url)
        .goal("a confidential goal")
        .file("private.txt", "a confidential text")
        .run(team_of(briefs(2), |part, request| match request.turn() {
            0 => read("private.txt").and_call("read_file", json!({"path": "confidential.txt"})),
            _ => report(part),
        }));

    let spans = trace_of(&collector, &run);
    let operations = ["invoke_workflow", "invoke_agent", "chat", "execute_tool"];
    let [runs, jobs, turns, calls] = operations.map(|it| doing(&spans, it));
    assert_eq!([runs.len(), jobs.len(), turns.len(), calls.len()], [1, 4, 6, 4]);
    assert_eq!(collector.spans().len(), spans.len());
    assert_eq!(number(&runs[0].attributes["agent.run.tokens_spent"]), run.spent());
    assert_eq!(runs[0].attributes["service.name"], "features-app");
    assert!(turns.iter().chain(&calls).all(|it| jobs.iter().any(|job| job.id == it.parent)));
    assert_eq!(turns[0].name, format!("chat {}", run.request(0).model()));
    assert_eq!(turns[0].attributes["gen_ai.provider.name"], "openai");
    assert_eq!(spans.iter().filter(|span| span.has_failed).count(), 2);
    let received = collector.received();
    assert_contains(&received, "post /v1/traces ");
    for content in ["confidential", "private.txt", DUMMY_KEY, &finding(1)] {
        assert_lacks(&received, content);
    }
    assert_lacks(&received, &run.request(0).system[..40]);
}

#[test]
fn a_trace_is_whole_during_a_pause_and_after_it() {
    let collector = Collector::start();
    let scenario = agent_for(&collector).set("AGENT_SANDBOX_MODE", "ask");
    let mut stage = scenario.stage(in_order([write("a.md"), done(), done()]));
    let paused = stage.run(GOAL, &[]);
    trace_of(&collector, &paused);

    let run = stage.carry_on(&["approve", paused.id(), text(&paused.pending()[0]["id"])]);
    let spans = trace_of(&collector, &run);
    let statuses = doing(&spans, "invoke_workflow").into_iter();
    let statuses = Vec::from_iter(statuses.map(|span| text(&span.attributes["agent.status"])));
    assert_eq!(statuses, ["paused", "ok"]);
    assert_eq!(doing(&spans, "execute_tool")[0].attributes["agent.call.decision"], "allow");

    let follow_up = stage.run(GOAL, &["--after", run.id()]);
    assert_ne!(trace_of(&collector, &follow_up)[0].trace, spans[0].trace);
}

#[test]
fn the_process_that_resumes_a_killed_run_ends_its_spans() {
    let (collector, asked) = (Collector::start(), Latch::default());
    let latch = asked.clone();
    let scenario = agent_for(&collector).env("OTEL_BSP_SCHEDULE_DELAY", "20").file("a.txt", "A");
    let mut stage = scenario.stage(move |request| match latch.arrive() {
        _ if request.turn() == 0 => read("a.txt"),
        _ if request.index == 1 => done().after(Duration::from_secs(60)),
        _ => done(),
    });
    let process = stage.begin(GOAL, &[]);
    asked.wait_for(2);
    eventually("a turn and a call", || (collector.spans().len() == 2).then_some(()));
    let id = stage.kill(process);
    let run = stage.finish(&mut stage.resume(&id));

    let spans = trace_of(&collector, &run);
    let lost = &doing(&spans, "chat")[1].attributes;
    assert!(lost["error.type"] == "lost" && lost["agent.turn.estimated"] == true, "{lost}");
    assert_eq!(doing(&spans, "invoke_agent").len(), 1);
}

#[test]
fn an_env_file_can_name_the_collector_and_ask_for_content() {
    let collector = Collector::start();
    let scenario = Scenario::agent(Protocol::Anthropic).file("a.txt", "The ferry leaves at noon.");
    let file = scenario.workspace().with_file_name("otel.env");
    let lines = [
        &format!("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT={}/own/path", collector.url),
        "OTEL_EXPORTER_OTLP_HEADERS=authorization=Bearer%20dummy-collector-token",
        "OTEL_SERVICE_NAME=support",
        "OTEL_RESOURCE_ATTRIBUTES=team=north",
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true",
    ];
    fs::write(&file, lines.join("\n")).unwrap();
    let replies = [read("a.txt"), Reply::text("At noon, says dummy-collector-token.")];
    let run = scenario.flags(&["--env-file", file.to_str().unwrap()]).run(in_order(replies));

    let spans = trace_of(&collector, &run);
    let [job, call] = ["invoke_agent", "execute_tool"].map(|it| &doing(&spans, it)[0].attributes);
    assert_eq!([&job["service.name"], &job["team"]], ["support", "north"]);
    assert_contains(text(&job["gen_ai.input.messages"]), GOAL);
    assert_contains(text(&call["gen_ai.tool.call.arguments"]), "a.txt");
    assert_contains(text(&call["gen_ai.tool.call.result"]), "The ferry leaves");
    let answer = &doing(&spans, "chat")[1].attributes["gen_ai.output.messages"];
    assert_contains(text(answer), "At noon, says [secret].");
    assert_contains(&collector.received(), "post /own/path ");
    assert_contains(&collector.received(), "authorization: bearer dummy-collector-token");
}

#[test]
fn a_collector_that_is_down_or_silent_holds_nothing_up() {
    let (down, silent) = (ClosedPort::reserve(), TcpListener::bind("127.0.0.1:0").unwrap());
    for address in [down.address, silent.local_addr().unwrap()] {
        // A program that waited for one request to time out would take ten minutes.
        let run = Scenario::agent(Protocol::Anthropic)
            .env(ENDPOINT, format!("http://{address}"))
            .env("OTEL_EXPORTER_OTLP_TIMEOUT", "600000")
            .env("OTEL_BSP_SCHEDULE_DELAY", "1")
            .run(in_order([read("a.txt"), done()]));

        assert_eq!((run.status(), run.finished.code), ("ok", Some(0)));
        let after_the_answer = run.exchanges[1].answered.unwrap().elapsed();
        assert!(after_the_answer < Duration::from_secs(20), "{after_the_answer:?}");
    }
}

#[test]
fn the_standard_switches_turn_it_off() {
    let collector = Collector::start();
    for (name, value) in [("OTEL_SDK_DISABLED", "true"), ("OTEL_TRACES_SAMPLER", "always_off")] {
        let run = agent_for(&collector).env(name, value).run(in_order([done()]));
        assert_eq!((run.status(), collector.received().as_str()), ("ok", ""));
    }
}

#[test]
fn a_bad_setting_stops_the_program_by_name() {
    let collector = Collector::start();
    for (name, value) in [(ENDPOINT, "localhost:4318"), ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")] {
        let (finished, _) = agent_for(&collector).env(name, value).output(&["run", GOAL], no_model);
        assert_eq!(finished.code, Some(2), "{finished}");
        assert_contains(&finished.stderr, name);
    }
}
