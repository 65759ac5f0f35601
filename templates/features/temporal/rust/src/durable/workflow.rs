//! A run as a workflow: it has a worker carry the run on until it has ended.
//!
//! It is replayed from its history, so nothing here may do I/O, read a clock or read a setting.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_sdk::workflows::{select, workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityOptions, SyncWorkflowContext, WorkflowCancellationToken,
    WorkflowContext, WorkflowResult,
};

use super::activity::Activities;
use crate::agent::Status;

/// Temporal demands a limit. It is the heartbeat that finds a lost worker.
const LONGEST_ATTEMPT: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const LONGEST_RETRY_WAIT: Duration = Duration::from_secs(10);
/// A paused run is looked at this often at least, for news that reached only the store.
const LONGEST_NAP: Duration = Duration::from_secs(300);

/// All that Temporal is told of a run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    pub run_id: String,
    pub heartbeat_seconds: f64,
    /// How long workers may work on the run in all.
    pub deadline_seconds: Option<f64>,
    /// The workflow was cancelled, which the store has yet to learn.
    pub is_cancelled: bool,
}

#[workflow]
#[derive(Default)]
pub struct DurableRun {
    is_woken: bool,
}

#[workflow_methods]
impl DurableRun {
    #[run]
    pub async fn run(ctx: &mut WorkflowContext<Self>, order: Order) -> WorkflowResult<Status> {
        let (mut order, cancellation) = (order, ctx.cancellation_token());
        let mut nap = Duration::from_secs_f64(order.heartbeat_seconds);
        loop {
            ctx.state_mut(|run| run.is_woken = false);
            order.is_cancelled = cancellation.is_cancelled();
            let options = activity_options(&order, &cancellation);
            let carried = ctx.execute_activity(Activities::carry_on, order.clone(), options);
            let status = match carried.await {
                Err(_) if cancellation.is_cancelled() && !order.is_cancelled => continue,
                carried => carried?,
            };
            if status.has_ended() {
                return Ok(status);
            }
            if status == Status::Paused {
                select! {
                    _ = ctx.wait_condition(|run| run.is_woken) => {}
                    _ = ctx.timer(nap) => {}
                }
                nap = LONGEST_NAP.min(nap * 2);
            }
            if ctx.continue_as_new_suggested() && !cancellation.is_cancelled() {
                ctx.continue_as_new(order.clone(), Default::default())?;
            }
        }
    }

    /// The store has news for the run, such as a decision.
    #[signal]
    pub fn wake(&mut self, _ctx: &mut SyncWorkflowContext<Self>) {
        self.is_woken = true;
    }
}

fn activity_options(order: &Order, cancellation: &WorkflowCancellationToken) -> ActivityOptions {
    // Retries need no limit: each goes on from the journal, under the same budget.
    let retries = RetryPolicy::builder().maximum_interval(LONGEST_RETRY_WAIT);
    ActivityOptions::with_start_to_close_timeout(LONGEST_ATTEMPT)
        .heartbeat_timeout(Duration::from_secs_f64(order.heartbeat_seconds))
        .retry_policy(retries.build())
        // A cancellation reaches the run's holder through the store, by the next activity.
        .cancellation_type(ActivityCancellationType::Abandon)
        .cancellation_token(match order.is_cancelled {
            true => WorkflowCancellationToken::new(),
            false => cancellation.clone(),
        })
        .build()
}
