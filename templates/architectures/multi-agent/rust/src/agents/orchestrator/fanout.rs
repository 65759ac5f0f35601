//! Each brief goes to a worker with a context and a share of its own, once those it needs have ended.

use futures_util::future::{BoxFuture, FutureExt, Shared, join_all};
use tokio::sync::Semaphore;

use super::condense::{condense, result_of};
use super::crew::Crew;
use super::findings::{Findings, section};
use super::jobs::{role_of, worker_job};
use super::planning::Plan;
use crate::agent::budget::usage::Budget;
use crate::agent::text::clip_evenly;
use crate::agents::contracts::result::WorkerResult;
use crate::agents::contracts::task::{DroppedBrief, WorkerTask};

#[derive(Clone)]
enum Fate {
    Ran(Box<WorkerResult>),
    /// What it needs was broken off, and may yet report.
    Waiting,
    Dropped(String),
}

/// Adds to `findings` what became of each task, in their order.
pub async fn fan_out(crew: &Crew<'_>, plan: &Plan, findings: &mut Findings) {
    let slots = &Semaphore::new(crew.limits.worker_concurrency.min(plan.tasks.len()));
    let mut fates: Vec<Shared<BoxFuture<Fate>>> = Vec::new();
    for task in &plan.tasks {
        let earlier = plan.tasks.iter().zip(&fates);
        let needed = earlier.filter(|(other, _)| task.needs.contains(&other.task_id));
        let needed: Vec<_> = needed.map(|(other, fate)| (other, fate.clone())).collect();
        fates.push(
            when_ready(crew, task, needed, &plan.share, slots)
                .boxed()
                .shared(),
        );
    }
    findings.admitted += plan.tasks.len();
    for (task, fate) in plan.tasks.iter().zip(join_all(fates).await) {
        match fate {
            Fate::Ran(result) => findings.reports.push((task.clone(), *result)),
            Fate::Dropped(why) => findings
                .dropped
                .push(DroppedBrief::new(task.brief.clone(), why)),
            Fate::Waiting => {}
        }
    }
}

async fn when_ready<'a>(
    crew: &Crew<'_>,
    task: &WorkerTask,
    needed: Vec<(&'a WorkerTask, Shared<BoxFuture<'a, Fate>>)>,
    share: &Option<Budget>,
    slots: &Semaphore,
) -> Fate {
    let mut reports = Vec::new();
    for (other, fate) in needed {
        match fate.await {
            Fate::Ran(result) if result.has_report() => reports.push((other, *result)),
            Fate::Ran(result) if result.status.is_interruption() => return Fate::Waiting,
            Fate::Waiting => return Fate::Waiting,
            _ => return Fate::Dropped(format!("it needs {}, which has no report", other.task_id)),
        }
    }
    // Taken only now, so that a brief which waits keeps no other from starting.
    let _slot = slots.acquire().await;
    work(crew, task, reports, share.clone()).await
}

async fn work(
    crew: &Crew<'_>,
    task: &WorkerTask,
    needed: Vec<(&WorkerTask, WorkerResult)>,
    share: Option<Budget>,
) -> Fate {
    let Some(role) = role_of(&task.brief) else {
        return Fate::Dropped("its worker is no longer in the team".to_owned());
    };
    let run = crew.run.of(
        &task.task_id,
        &role.model_role(),
        Some(&task.task_id),
        share,
    );
    let room = run.ledger.room_in(run.ledger.remaining());
    let reports: Vec<String> = needed
        .iter()
        .map(|(task, it)| section(task, it, &it.summary))
        .collect();
    let reports = clip_evenly(&reports, |reports| {
        let input = worker_job(crew, role, &task.brief, reports).opening_bound();
        crew.allowance().working(&room, input, true).is_some()
    });
    let job = worker_job(crew, role, &task.brief, &reports);
    let needed: Vec<WorkerResult> = needed.into_iter().map(|(_, result)| result).collect();
    let condensed = run.once(async {
        let finished = crew.carry_out(&job, &run).await;
        condense(finished, &needed, crew.limits.summary_char_limit, &run).await
    });
    Fate::Ran(Box::new(result_of(task, condensed.await, &run)))
}
