//! Divides what is left after planning between the workers and the synthesis.

use serde::{Deserialize, Serialize};

use super::planning::Division;
use super::team::Team;
use crate::agent::pacing::{self, Allowance};
use crate::agent::run::{Status, Stopped};
use crate::agent::text::json_bytes;
use crate::agent::toolbox::Toolbox;
use crate::agents::config::{self, TeamConfig};
use crate::agents::contracts::task::{DroppedBrief, WorkerTask};

/// The heading of a report, and citations of ordinary length.
const REPORT_MARGIN: u64 = 1024;

/// What a plan needs, in tokens.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Needs {
    /// Synthesis, if every summary is as long as it may be.
    synthesis: u64,
    /// One turn and a report, for the worker whose brief and tools are largest.
    least_share: u64,
    workers: u64,
}

impl Needs {
    pub fn of(
        team: &Team,
        goal: &str,
        tasks: &[WorkerTask],
        dropped: &[DroppedBrief],
        tools: &Toolbox,
    ) -> Self {
        let allowance = Allowance::new(team.config.max_output_tokens);
        let summary = team.limits.summary_char_limit as u64 + REPORT_MARGIN;
        let report = |task: &WorkerTask| json_bytes(&task.brief.objective) + summary;
        let reports = tasks.iter().map(report).sum::<u64>() + json_bytes(&dropped);
        let prompt = pacing::opening_bound(&team.synthesis_job(goal.to_owned()));

        let job = |task| team.worker_job(task, tools).ok();
        let jobs = tasks.iter().filter_map(job);
        let largest = jobs.map(|job| pacing::opening_bound(&job)).max();
        Self {
            synthesis: prompt + reports + allowance.full,
            least_share: allowance.least_budget(largest.unwrap_or_default()),
            workers: tasks.len() as u64,
        }
    }

    /// Divides `left`, or refuses a plan that no worker could carry out.
    pub fn divide(self, limits: &TeamConfig, left: u64) -> Result<Division, Stopped> {
        // Summaries can be clipped to fit, so synthesis need not starve the workers.
        let set_aside = self.synthesis.min(left / 3);
        let equal_part = (left - set_aside) / self.workers;
        let share = equal_part.min(limits.worker_token_budget);
        let least = self.least_share;
        if share >= least {
            return Ok(Division {
                share,
                least_share: least,
                set_aside,
            });
        }
        let variable = crate::agent::config::variable;
        let mut remedy = variable(config::RUN_BUDGET_SETTING);
        if limits.worker_token_budget < least {
            let own = variable(config::WORKER_BUDGET_SETTING);
            remedy = format!("{own}, which is a fifth of {remedy} unless set");
        }
        let error = format!(
            "a share of {share} tokens cannot buy one turn and a report ({least}): raise {remedy}"
        );
        Err(Stopped::new(Status::BudgetExceeded, error))
    }
}
