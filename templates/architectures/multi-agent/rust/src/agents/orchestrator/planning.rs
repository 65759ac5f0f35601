//! From a goal to briefs, and from briefs to the tasks that will be run.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::budget::{check_tools_fit, divide};
use super::crew::Crew;
use super::findings::Findings;
use super::jobs::{check_briefs, planner_job, roster};
use crate::agent::Run;
use crate::agent::budget::usage::Budget;
use crate::agent::events::Event;
use crate::agent::job::Finished;
use crate::agent::outcome::Stopped;
use crate::agent::tools::parse_arguments;
use crate::agents::contracts::task::{Brief, DroppedBrief, SubmittedPlan, WorkerTask, task_id};
use crate::agents::workers::ROLES;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub tasks: Vec<WorkerTask>,
    pub dropped: Vec<DroppedBrief>,
    /// What each task may spend.
    pub share: Option<Budget>,
    /// Why the budget allowed none of the briefs, if it did not.
    pub refusal: Option<String>,
}

pub async fn first_briefs(
    crew: &Crew<'_>,
    findings: &Findings,
    run: &Run,
) -> Result<Vec<Brief>, Stopped> {
    // A tool source knows its tools only once it is open.
    for role in ROLES {
        if let Some(tool) = role.unknown_tool(|name| crew.tools.has(name)) {
            let error = format!(
                "the worker {} lists the tool {tool}, which no source offers",
                role.name
            );
            return Err(Stopped::failed(error));
        }
    }
    check_tools_fit(crew)?;
    let job = planner_job(crew, &findings.goal);
    briefs_in(crew, run.once(crew.carry_out(&job, run)).await)
}

/// Checks a plan again, as a runner of the owner's may not have.
pub fn briefs_in(crew: &Crew, finished: Finished) -> Result<Vec<Brief>, Stopped> {
    if let Some(stopped) = finished.stopped {
        return Err(stopped);
    }
    let plan = parse_arguments(&finished.submitted.unwrap_or_default());
    let SubmittedPlan { tasks } = plan.map_err(Stopped::failed)?;
    check_briefs(&tasks, &roster(crew)).map_err(Stopped::failed)?;
    Ok(tasks)
}

/// Decides which briefs are run and on what share, once: a resumed run keeps to it.
pub async fn admit(
    crew: &Crew<'_>,
    briefs: Vec<Brief>,
    findings: &Findings,
    author: &Run,
) -> Result<Plan, Stopped> {
    let journal = &author.journal;
    if let Some(plan) = journal.read(|state| state.plans.get(&journal.job).cloned()) {
        return parse_arguments(&plan).map_err(Stopped::failed);
    }
    let (mut plan, is_capped) = select(briefs, findings.admitted, crew.limits.fan_out_cap);
    let mut caps = Vec::from_iter(is_capped.then_some("fan-out"));
    if !plan.tasks.is_empty() {
        match divide(crew, &plan.tasks, findings) {
            Ok(share) => plan.share = Some(share),
            Err(refusal) => {
                let refused = plan.tasks.drain(..).map(|task| task.brief);
                plan.dropped
                    .extend(refused.map(|it| DroppedBrief::new(it, "the budget is too small")));
                caps.push(refusal.cap);
                plan.refusal = Some(refusal.error);
            }
        }
    }
    let caps = caps.into_iter().map(|cap| Event::Cap {
        cap: cap.to_owned(),
        error: None,
    });
    let events: Vec<Event> = caps.chain([Event::Planned { plan: json!(plan) }]).collect();
    journal.append(events).await?;
    Ok(plan)
}

/// Drops the repeats and what is past the cap, and says whether anything was.
fn select(briefs: Vec<Brief>, admitted: usize, cap: usize) -> (Plan, bool) {
    let (mut plan, mut is_capped) = (Plan::default(), false);
    // For each position, the task that does its work. A repeat's is that of the first.
    let (mut ids, mut seen) = (Vec::<String>::new(), HashMap::new());
    for brief in briefs {
        let words: Vec<&str> = brief.objective.split_whitespace().collect();
        let key = (brief.worker.clone(), words.join(" ").to_lowercase());
        let number = admitted + plan.tasks.len() + 1;
        let is_repeat = seen.contains_key(&key);
        ids.push(seen.entry(key).or_insert(task_id(number)).clone());
        if is_repeat {
            plan.dropped
                .push(DroppedBrief::new(brief, "a repeat of an earlier brief"));
        } else if number > cap {
            is_capped = true;
            plan.dropped.push(DroppedBrief::new(
                brief,
                format!("past the fan-out cap of {cap}"),
            ));
        } else {
            let is_needed = |id: &String| brief.needs.iter().any(|need| ids[need - 1] == *id);
            let needs = plan
                .tasks
                .iter()
                .map(|it| it.task_id.clone())
                .filter(is_needed)
                .collect();
            plan.tasks.push(WorkerTask {
                task_id: task_id(number),
                brief,
                needs,
            });
        }
    }
    (plan, is_capped)
}
