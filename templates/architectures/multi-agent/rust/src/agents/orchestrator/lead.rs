//! A run from start to end: plan, divide the budget, fan out, synthesize.

use super::fanout::fan_out;
use super::findings::{Findings, RunOutcome};
use super::team::Team;
use crate::agent::run::{Run, Stopped};
use crate::agent::toolbox::Toolbox;
use crate::agent::trace::Event;
use crate::agents::config::PLANNER_ROLE;

/// Gives `goal` to the team. Whatever goes wrong is in the outcome, with what it cost.
pub async fn run_lead(team: &Team, goal: &str, run: &Run) -> RunOutcome {
    let mut findings = Findings::new(goal);
    let answer = lead(team, &mut findings, run).await;
    let (answer, stopped) = findings.conclude(answer);
    findings.into_outcome(run.outcome(answer, stopped))
}

async fn lead(team: &Team, findings: &mut Findings, run: &Run) -> Result<String, Stopped> {
    let config = &team.config;
    Toolbox::with(config, run, |tools| gather(team, findings, tools, run)).await?;
    if let Some(stopped) = run.halted().or_else(|| findings.all_failed()) {
        return Err(stopped);
    }
    let answer = team.synthesize(findings, run).await;
    answer.map_err(|stopped| run.halted().unwrap_or(Findings::unsynthesized(stopped)))
}

async fn gather(
    team: &Team,
    findings: &mut Findings,
    tools: Toolbox,
    run: &Run,
) -> Result<(), Stopped> {
    let plan = team.plan(&findings.goal, &tools, run).await?;
    let division = findings.adopt(&plan, &team.limits, run.ledger.left());
    let trace = run.trace.of(PLANNER_ROLE, None);
    let division = division.inspect_err(|_| trace.emit(Event::Cap { cap: "tokens" }))?;
    let results = fan_out(team, &plan.tasks, division.share, &tools, run).await;
    findings.reports = plan.tasks.into_iter().zip(results).collect();
    Ok(())
}
