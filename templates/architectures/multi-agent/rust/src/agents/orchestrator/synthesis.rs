//! From the reports to one answer, or to the briefs of a further round.

use super::budget::has_room_for_round;
use super::crew::Crew;
use super::findings::Findings;
use super::jobs::synthesis_job;
use super::planning::briefs_in;
use crate::agent::Run;
use crate::agent::job::Finished;
use crate::agent::money::Usd;
use crate::agent::outcome::{Status, Stopped};
use crate::agent::text::clip_evenly;
use crate::agents::contracts::task::{Brief, SUBMIT_PLAN};

pub enum Synthesis {
    Answer(Finished),
    MoreBriefs(Vec<Brief>),
}

pub async fn synthesize(
    crew: &Crew<'_>,
    findings: &Findings,
    may_plan: bool,
    run: &Run,
) -> Result<Synthesis, Stopped> {
    // As it stood before this job, so that a resumed job is offered the same tools.
    let (mut left, spent) = (run.ledger.remaining(), run.ledger.spent());
    left.tokens += spent.usage.total();
    left.usd = left.usd.map(|usd| Usd(usd.0 + spent.priced.0));

    let more_briefs = crew.limits.fan_out_cap - findings.admitted;
    let mut job = synthesis_job(crew, &findings.input(&findings.summaries()), more_briefs);
    if !(may_plan && more_briefs > 0 && has_room_for_round(crew, &job, findings, &left)) {
        let job_with = |summaries: &[String]| synthesis_job(crew, &findings.input(summaries), 0);
        let room = run.ledger.room_in(left);
        let fits = |summaries: &[String]| {
            crew.allowance()
                .can_close(&room, job_with(summaries).opening_bound())
        };
        job = job_with(&clip_evenly(&findings.summaries(), fits));
    }

    let finished = run.once(crew.carry_out(&job, run)).await;
    let ending = match finished.stopped.clone() {
        Some(stopped) => Err(stopped),
        None if finished.submitted_to.as_deref() != Some(SUBMIT_PLAN) => {
            Ok(Synthesis::Answer(finished))
        }
        None => briefs_in(crew, finished).map(Synthesis::MoreBriefs),
    };
    ending.map_err(|stopped| match run.halt.reason() {
        Some(halted) => halted,
        None if findings.reports.is_empty() => stopped,
        // With reports to show, this is a hole in the run and not its end.
        None => Stopped::new(
            Status::Partial,
            format!("synthesis failed: {}", stopped.error),
        ),
    })
}
