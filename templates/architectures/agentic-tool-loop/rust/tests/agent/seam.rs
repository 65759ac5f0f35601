//! What `setup` can put in.

use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::agent::events::Event;
use crate::agent::model::Reply;
use crate::agent::sandbox::Decision;
use crate::agent::tools::{Effect, Tool, ToolContext, ToolOutput};
use crate::agent::{Status, Submit};
use crate::support::*;

#[derive(Deserialize, JsonSchema)]
struct Departure {
    hour: u8,
}

struct Timetable(&'static str);

fn tool<Running>(run: fn(Departure, ToolContext) -> Running) -> Tool
where
    Running: std::future::Future<Output = anyhow::Result<ToolOutput>> + 'static,
{
    Tool::new("look_up", "Looks up a departure.", Effect::Read, run)
}

fn look_up() -> Reply {
    Reply::calling([("look_up", json!({ "hour": 12 }))])
}

#[tokio::test]
async fn an_invalid_result_goes_back_with_the_reason() {
    let submit = |hour| Reply::calling([("submit_result", json!({ "hour": hour }))]);
    let model = in_order([submit(1200), submit(12)]);
    let mut parts = parts(&settings(), &model);
    parts.result_type = Some(Submit::result::<Departure>());
    assert_eq!(answer(parts).await.result, Some(json!({ "hour": 12 })));
    assert!(last_results(&model)[0].contains("hour"));
}

#[tokio::test]
async fn the_offline_stand_in_hands_in_a_result_too() {
    let mut parts = parts(&settings(), &in_order([]));
    (parts.config.offline, parts.result_type) = (true, Some(Submit::result::<Departure>()));
    assert!(answer(parts).await.result.unwrap()["hour"].is_u64());
}

#[tokio::test]
async fn a_tool_gets_the_services() {
    let model = in_order([look_up(), Reply::saying("Done.")]);
    let mut parts = parts(&settings(), &model);
    parts.services.insert(Timetable("pier 3"));
    parts
        .tools
        .push(tool(|Departure { hour }, context| async move {
            Ok(ToolOutput::new(format!(
                "{hour} from {}",
                context.service::<Timetable>()?.0
            )))
        }));
    answer(parts).await;
    assert_eq!(last_results(&model), ["12 from pier 3"]);
}

#[tokio::test]
async fn a_tool_that_panics_fails_only_its_call() {
    let model = in_order([look_up(), Reply::saying("Done.")]);
    let mut parts = parts(&settings(), &model);
    parts
        .tools
        .push(tool(|_, _| async { panic!("on purpose") }));
    assert_eq!(answer(parts).await.status, Status::Ok);
    assert_eq!(last_results(&model), ["Error: the tool panicked"]);
}

#[tokio::test]
async fn a_denied_write_is_in_the_outcome() {
    let (env, folder) = with_long_file(settings());
    let mut parts = parts(
        &env,
        &in_order([write_note(), Reply::saying("Not allowed.")]),
    );
    parts.policy = |_, _| Box::pin(async { Decision::Deny });
    assert_eq!(answer(parts).await.denied[0].call.tool, "write_note");
    assert!(!folder.path().join("notes").exists());
}

#[tokio::test]
async fn a_sink_gets_the_text_as_it_comes() {
    let mut parts = parts(&settings(), &in_order([Reply::saying("One.\nTwo.")]));
    let pieces = Arc::new(Mutex::new(Vec::new()));
    let seen = pieces.clone();
    parts.sinks.push(Arc::new(move |record| {
        if let Event::Text { text } = &record.event {
            seen.lock().unwrap().push(text.clone());
        }
    }));
    answer(parts).await;
    assert_eq!(*pieces.lock().unwrap(), ["One.\n", "Two."]);
}
