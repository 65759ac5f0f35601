//! Divides what is left between the briefs, a further round and the synthesis.
//!
//! Tokens and dollars are divided alike, each on its own.

use super::crew::Crew;
use super::findings::Findings;
use super::jobs::{role_of, synthesis_job, worker_job};
use crate::agent::budget::ledger::RUN_LIMIT_SETTING;
use crate::agent::budget::usage::{Budget, Usage};
use crate::agent::config::variable;
use crate::agent::job::Job;
use crate::agent::money::Usd;
use crate::agent::outcome::{Status, Stopped};
use crate::agent::text::json_bytes;
use crate::agents::config::{RUN_BUDGET_SETTING, SYNTHESIZER_ROLE, WORKER_BUDGET_SETTING};
use crate::agents::constants::REPORT_MARGIN;
use crate::agents::contracts::task::{Brief, WorkerTask};
use crate::agents::workers::ROLES;

/// Why no brief of a plan can be paid.
pub struct Refusal {
    pub cap: &'static str,
    pub error: String,
}

/// What a plan needs of one meter.
struct Needs {
    left: u64,
    /// One synthesis, if every summary is as long as it may be.
    synthesis: u64,
    /// One turn and a report, for the dearest of the briefs.
    least_share: u64,
}

impl Needs {
    /// What each of `briefs` gets. Summaries can be clipped, so synthesis need not starve them.
    fn share(&self, briefs: u64, may_plan_again: bool) -> u64 {
        let plain = (self.left - self.synthesis.min(self.left / 3)) / briefs;
        // A further round is one more brief and one more synthesis.
        let provident = (self.left - (2 * self.synthesis).min(self.left / 2)) / (briefs + 1);
        // It may never come, so it must not cost the first round more than it can spare.
        if may_plan_again && provident >= 2 * self.least_share {
            provident
        } else {
            plain
        }
    }
}

/// The share of each of `tasks`, or the refusal of a plan that no worker could carry out.
pub fn divide(crew: &Crew, tasks: &[WorkerTask], findings: &Findings) -> Result<Budget, Refusal> {
    let briefs: Vec<Brief> = tasks.iter().map(|task| task.brief.clone()).collect();
    share_of(crew, &briefs, findings, crew.run.ledger.remaining())
}

/// Whether, out of `left`, the synthesis `job` and then a round of one brief could be paid.
pub fn has_room_for_round(crew: &Crew, job: &Job, findings: &Findings, left: &Budget) -> bool {
    let usage = Usage::new(job.opening_bound(), crew.allowance().full);
    let (tokens, usd) = worst_case(crew, &job.role, usage);
    let rest = Budget {
        tokens: left.tokens.saturating_sub(tokens),
        setting: left.setting.clone(),
        usd: left.usd.map(|left| Usd(left.0.saturating_sub(usd))),
    };
    let can_pay = |worker| share_of(crew, &[Brief::blank(worker)], findings, rest.clone()).is_ok();
    ROLES.iter().any(|role| can_pay(role.name))
}

/// Refuses, before a plan is paid for, a worker whose tools from sources alone are too many.
pub fn check_tools_fit(crew: &Crew) -> Result<(), Stopped> {
    let most = crew.limits.worker_token_budget;
    let least = |job: &Job| crew.allowance().least_budget(job.opening_bound()).total();
    let is_own = |name: &str| crew.parts.tools.iter().any(|tool| tool.spec.name == name);
    for role in ROLES {
        let job = worker_job(crew, role, &Brief::blank(role.name), &[]);
        let own = Job {
            tools: job.tools.only(|tool| is_own(&tool.spec.name)),
            ..job.clone()
        };
        if least(&job) > most && least(&own) <= most {
            let (worker, count, setting) = (
                role.name,
                job.tools.tools().len(),
                variable(WORKER_BUDGET_SETTING),
            );
            let error = format!(
                "the {count} tools of the worker {worker} do not fit in its {most} tokens: choose some with `tools`, for the worker or for the server that offers them, or raise {setting}"
            );
            return Err(Stopped::new(Status::BudgetExceeded, error));
        }
    }
    Ok(())
}

fn share_of(
    crew: &Crew,
    briefs: &[Brief],
    findings: &Findings,
    left: Budget,
) -> Result<Budget, Refusal> {
    let (count, most) = (briefs.len() as u64, crew.limits.worker_token_budget);
    let may_plan_again = findings.admitted + briefs.len() < crew.limits.fan_out_cap;
    let synthesis = worst_case(
        crew,
        SYNTHESIZER_ROLE,
        synthesis_usage(crew, briefs, findings),
    );
    let least: Vec<(u64, u64)> = briefs
        .iter()
        .map(|brief| least_share(crew, brief))
        .collect();

    let least_share = least.iter().map(|it| it.0).max().unwrap_or_default();
    let needs = Needs {
        left: left.tokens,
        synthesis: synthesis.0,
        least_share,
    };
    let equal_part = needs.share(count, may_plan_again);
    let (tokens, setting) = (equal_part, RUN_BUDGET_SETTING).min((most, WORKER_BUDGET_SETTING));
    if tokens < least_share {
        let mut remedy = variable(RUN_BUDGET_SETTING);
        if most < least_share {
            remedy = format!(
                "{}, which is a fifth of {remedy} unless set",
                variable(WORKER_BUDGET_SETTING)
            );
        }
        return Err(refusal(
            "tokens",
            &format!("{tokens} tokens"),
            &least_share,
            &remedy,
        ));
    }

    let least_share = least.iter().map(|it| it.1).max().unwrap_or_default();
    let needs = left.usd.map(|left| Needs {
        left: left.0,
        synthesis: synthesis.1,
        least_share,
    });
    let usd = needs.map(|needs| Usd(needs.share(count, may_plan_again)));
    if let Some(usd) = usd.filter(|usd| usd.0 < least_share) {
        return Err(refusal(
            "dollars",
            &usd.to_string(),
            &Usd(least_share),
            &variable(RUN_LIMIT_SETTING),
        ));
    }
    Ok(Budget {
        tokens,
        setting: setting.to_owned(),
        usd,
    })
}

fn refusal(cap: &'static str, share: &str, least: &dyn std::fmt::Display, remedy: &str) -> Refusal {
    let error =
        format!("a share of {share} cannot buy one turn and a report ({least}): raise {remedy}");
    Refusal { cap, error }
}

fn synthesis_usage(crew: &Crew, briefs: &[Brief], findings: &Findings) -> Usage {
    let report = |brief: &Brief| {
        json_bytes(&brief.objective) + crew.limits.summary_char_limit as u64 + REPORT_MARGIN
    };
    let so_far = synthesis_job(crew, &findings.input(&findings.summaries()), 0).opening_bound();
    Usage::new(
        so_far + briefs.iter().map(report).sum::<u64>(),
        crew.allowance().full,
    )
}

/// The reports that a brief needs are clipped to fit its share, so each counts at its shortest.
fn least_share(crew: &Crew, brief: &Brief) -> (u64, u64) {
    let Some(job) = role_of(brief).map(|role| worker_job(crew, role, brief, &[])) else {
        return (0, 0);
    };
    let input = job.opening_bound() + REPORT_MARGIN * brief.needs.len() as u64;
    worst_case(crew, &job.role, crew.allowance().least_budget(input))
}

/// The tokens of `usage`, and the most that they can cost on the model of `role`.
fn worst_case(crew: &Crew, role: &str, usage: Usage) -> (u64, u64) {
    let price = crew.run.ledger.tariff(role).price.unwrap_or_default();
    (usage.total(), price.worst_cost(usage).0)
}
