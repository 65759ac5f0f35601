//! Scripts for a team whose briefs are numbered parts of one goal. Needs `model` beside it.

use serde_json::{Value, json};

use super::model::{Reply, Request, Role};

pub const SYNTHESIS: &str = "The parts, put together.";

pub fn brief(part: usize) -> Value {
    json!({
        "worker": "research",
        "objective": format!("Study part-{part}."),
        "output_format": "One paragraph.",
        "tools": [],
        "boundaries": [],
    })
}

/// `brief(part)` with one field replaced.
pub fn brief_with(part: usize, field: &str, value: Value) -> Value {
    let mut brief = brief(part);
    brief[field] = value;
    brief
}

/// A brief that builds on the briefs at these positions of its plan.
pub fn brief_after(part: usize, needs: &[usize]) -> Value {
    brief_with(part, "needs", json!(needs))
}

/// Briefs for the parts 1 to `count`.
pub fn briefs(count: usize) -> Vec<Value> {
    (1..=count).map(brief).collect()
}

/// The part that a worker's request is about.
pub fn part_of(request: &Request) -> Option<usize> {
    let (_, rest) = request.opening().split_once("Study part-")?;
    let part = rest.split('.').next()?.parse().ok();
    part.filter(|_| request.role() == Role::Worker)
}

pub fn finding(part: usize) -> String {
    format!("Finding number {part}.")
}

pub fn report(part: usize) -> Reply {
    Reply::report(&finding(part), &[])
}

/// A lead that plans `tasks` and answers `SYNTHESIS`, around workers that follow `worker`.
pub fn team_of(
    tasks: Vec<Value>,
    worker: impl Fn(usize, &Request) -> Reply + Send + Sync + 'static,
) -> impl Fn(&Request) -> Reply + Send + Sync + 'static {
    move |request| match request.role() {
        Role::Planner => Reply::plan(tasks.clone()),
        Role::Synthesizer => Reply::text(SYNTHESIS),
        _ => worker(part_of(request).expect("a brief of this plan"), request),
    }
}
