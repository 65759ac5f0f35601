//! A run as a workflow. It is replayed from its history, so nothing here may do I/O, read a clock
//! or read a setting.

use std::cell::RefCell;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_common::{ActivityDefinition, RetryPolicy};
use temporalio_sdk::workflows::{join_all, workflow, workflow_methods};
use temporalio_sdk::{ActivityCancellationType, ActivityOptions, WorkflowContext, WorkflowResult};

use super::activities::{Grant, Steps};
use super::purse::{Purse, Receipt};
use super::settings::{PLANNING_PARTS, STEP_TIME_LIMIT};
use crate::agent::ledger::Ledger;
use crate::agent::run::{Outcome, Status, Stopped};
use crate::agents::contracts::result::WorkerResult;
use crate::agents::contracts::task::WorkerTask;
use crate::agents::orchestrator::{Division, Findings};
use crate::agents::{RunOutcome, TeamConfig};

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub goal: String,
    pub limits: TeamConfig,
    pub heartbeat: Duration,
}

#[workflow]
#[derive(Default)]
pub struct TeamRun;

#[workflow_methods]
impl TeamRun {
    #[run]
    pub async fn run(ctx: &mut WorkflowContext<Self>, order: Order) -> WorkflowResult<RunOutcome> {
        let started = ctx.workflow_time();
        let token_budget = order.limits.run_token_budget;
        let purse = Purse::new(token_budget, ctx.cancellation_token().child_token());
        let mut findings = Findings::new(&order.goal);
        let lead = Lead { ctx, order, purse };
        let answer = lead.lead(&mut findings).await;
        let (answer, stopped) = findings.conclude(answer);

        let span = started.zip(ctx.workflow_time());
        let wall = span.and_then(|(start, end)| end.duration_since(start).ok());
        Ok(findings.into_outcome(Outcome {
            run_id: ctx.workflow_id().to_owned(),
            status: stopped.as_ref().map_or(Status::Ok, |why| why.status),
            answer,
            error: stopped.map(|why| why.error),
            tokens_spent: lead.purse.ledger.spent().total(),
            token_budget,
            wall_ms: wall.unwrap_or_default().as_millis() as u64,
        }))
    }
}

struct Lead<'a> {
    ctx: &'a WorkflowContext<TeamRun>,
    order: Order,
    purse: Purse,
}

impl Lead<'_> {
    async fn lead(&self, findings: &mut Findings) -> Result<String, Stopped> {
        let (purse, ledger) = (&self.purse, &self.purse.ledger);
        let part = |left| left / PLANNING_PARTS;
        let plan = |tokens| self.attempt(Steps::plan, findings.goal.clone(), tokens);
        let grant = ledger.share(part(ledger.left()));
        let plan = purse.pay(grant, |left| Some(part(left)), plan).await.0?;

        let division = findings.adopt(&plan, &self.order.limits, ledger.left())?;
        let set_aside = ledger.share(division.set_aside);
        let results = self.fan_out(&plan.tasks, division).await;
        findings.reports = plan.tasks.into_iter().zip(results).collect();
        drop(set_aside);
        if let Some(stopped) = purse.halted().or_else(|| findings.all_failed()) {
            return Err(stopped);
        }

        // Half is kept back for another attempt, where that leaves enough for this one.
        let part = |left: u64| division.set_aside.max(left / 2);
        let synthesize = |tokens| self.attempt(Steps::synthesize, findings.clone(), tokens);
        let grant = ledger.share(part(ledger.left()));
        let (answer, _) = purse.pay(grant, |left| Some(part(left)), synthesize).await;
        answer.map_err(|stopped| purse.halted().unwrap_or(Findings::unsynthesized(stopped)))
    }

    /// Lanes take briefs from one queue: a semaphore would wake the workflow from outside.
    async fn fan_out(&self, tasks: &[WorkerTask], division: Division) -> Vec<WorkerResult> {
        // Carved before any brief starts, so that a retry cannot take what is another's.
        let shares = tasks
            .iter()
            .map(|_| self.purse.ledger.share(division.share));
        let queue: Vec<_> = tasks.iter().zip(shares).enumerate().collect();
        let queue = RefCell::new(queue.into_iter());
        let next = || queue.borrow_mut().next();
        let lanes = self.order.limits.worker_concurrency.min(tasks.len());
        let lanes = (0..lanes).map(|_| async {
            let mut results = Vec::new();
            while let Some((place, (task, share))) = next() {
                results.push((place, self.work(task, share, division).await));
            }
            results
        });
        let mut results = join_all(lanes).await.concat();
        results.sort_by_key(|(place, _)| *place);
        results.into_iter().map(|(_, result)| result).collect()
    }

    async fn work(&self, task: &WorkerTask, share: Ledger, division: Division) -> WorkerResult {
        let regrant = |left| (left >= division.least_share).then_some(division.share);
        let work = |tokens| self.attempt(Steps::work, task.clone(), tokens);
        match self.purse.pay(share, regrant, work).await {
            (Ok(result), usage) => WorkerResult { usage, ..result },
            (Err(stopped), usage) => WorkerResult::failed(task, usage, stopped.error),
        }
    }

    async fn attempt<Input, Output>(
        &self,
        step: impl ActivityDefinition<Input = Grant<Input>, Output = Receipt<Output>>,
        input: Input,
        tokens: u64,
    ) -> Result<Receipt<Output>, String>
    where
        Output: serde::de::DeserializeOwned + 'static,
    {
        let grant = Grant {
            input,
            tokens,
            limits: self.order.limits.clone(),
        };
        let options = ActivityOptions::with_start_to_close_timeout(STEP_TIME_LIMIT)
            .heartbeat_timeout(self.order.heartbeat)
            // A retry of Temporal's own would spend the same grant twice.
            .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
            .cancellation_token(self.purse.cancel.clone())
            .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
            .build();
        let receipt = self.ctx.execute_activity(step, grant, options).await;
        receipt.map_err(|error| error.to_string())
    }
}
