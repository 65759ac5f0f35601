//! A run from start to end: plan, divide the budget, fan out, synthesize, and perhaps once more.
//!
//! A run that is resumed takes these same steps. Those that have ended answer from the journal.

use std::sync::Arc;

use super::crew::Crew;
use super::fanout::fan_out;
use super::findings::Findings;
use super::planning::{admit, first_briefs};
use super::synthesis::{Synthesis, synthesize};
use crate::agent::job::Finished;
use crate::agent::lifecycle::Conclusion;
use crate::agent::outcome::{Status, Stopped};
use crate::agent::toolbox::Toolbox;
use crate::agent::{Parts, Run};
use crate::agents::config::{PLANNER_ROLE, SYNTHESIZER_ROLE, TeamConfig};
use crate::agents::runtime::AgentRunner;

pub async fn lead(
    parts: &Arc<Parts>,
    runner: &dyn AgentRunner,
    limits: TeamConfig,
    run: &Run,
) -> Conclusion {
    let mut findings = Findings::new(run.goal_in_context());
    let work = |tools| {
        let (crew, findings) = (
            Crew {
                parts,
                runner,
                limits,
                tools,
                run,
            },
            &mut findings,
        );
        async move { rounds(&crew, findings).await }
    };
    let answer = Toolbox::with(parts, run, work).await;
    findings.conclude(answer)
}

async fn rounds(crew: &Crew<'_>, findings: &mut Findings) -> Result<Finished, Stopped> {
    // The job whose briefs the round carries out.
    let mut author = crew.run.of("plan", PLANNER_ROLE, None, None);
    let mut briefs = first_briefs(crew, findings, &author).await?;
    let mut round = 1;
    loop {
        let plan = admit(crew, briefs, findings, &author).await?;
        findings.dropped.extend_from_slice(&plan.dropped);
        if let Some(refusal) = plan.refusal.clone().filter(|_| round == 1) {
            return Err(Stopped::new(Status::BudgetExceeded, refusal));
        }
        fan_out(crew, &plan, findings).await;
        crew.run.halt.check()?;
        findings.check()?;

        author = crew
            .run
            .of(&format!("synthesis-{round}"), SYNTHESIZER_ROLE, None, None);
        // Each further round runs at least one brief, so the fan-out cap ends them.
        let may_plan = round == 1 || !plan.tasks.is_empty();
        match synthesize(crew, findings, may_plan, &author).await? {
            Synthesis::Answer(answer) => return Ok(answer),
            Synthesis::MoreBriefs(more) => (briefs, round) = (more, round + 1),
        }
    }
}
