//! What the lead has gathered so far, and what that makes of the run. Nothing here does I/O.

use serde_json::json;

use crate::agent::job::Finished;
use crate::agent::lifecycle::Conclusion;
use crate::agent::outcome::{Status, Stopped};
use crate::agents::contracts::result::WorkerResult;
use crate::agents::contracts::task::{DroppedBrief, WorkerTask};
use crate::agents::prompts;

pub struct Findings {
    pub goal: String,
    /// How many briefs count towards the fan-out cap.
    pub admitted: usize,
    pub reports: Vec<(WorkerTask, WorkerResult)>,
    pub dropped: Vec<DroppedBrief>,
}

impl Findings {
    pub fn new(goal: String) -> Self {
        Self {
            goal,
            admitted: 0,
            reports: Vec::new(),
            dropped: Vec::new(),
        }
    }

    /// Stops a run that waits for a person, or has nothing to synthesize.
    pub fn check(&self) -> Result<(), Stopped> {
        if self.results().any(|result| result.status == Status::Paused) {
            return Err(Stopped::paused());
        }
        let Some(first) = self.results().next().filter(|_| !self.has_report()) else {
            return Ok(());
        };
        let ran_out = self
            .results()
            .all(|result| result.status == Status::BudgetExceeded);
        let status = if ran_out {
            Status::BudgetExceeded
        } else {
            Status::Failed
        };
        let error = first.error.as_deref().unwrap_or_default();
        Err(Stopped::new(
            status,
            format!("every worker failed, the first with: {error}"),
        ))
    }

    /// The run's answer, and why it is not `ok`. Without a synthesis the summaries are the answer.
    pub fn conclude(self, synthesis: Result<Finished, Stopped>) -> Conclusion {
        let finished = match synthesis {
            Ok(answer) => Finished {
                stopped: self.holes(),
                ..answer
            },
            Err(stopped) if stopped.status == Status::Paused || !self.has_report() => {
                stopped.into()
            }
            Err(stopped) => Finished {
                text: self.digest(&self.summaries()),
                ..stopped.into()
            },
        };
        let workers: Vec<&WorkerResult> = self.results().collect();
        let details = [
            ("dropped", json!(self.dropped)),
            ("workers", json!(workers)),
        ];
        let details = details
            .into_iter()
            .map(|(name, list)| (name.to_owned(), list))
            .collect();
        Conclusion { finished, details }
    }

    pub fn summaries(&self) -> Vec<String> {
        self.results().map(|it| it.summary.clone()).collect()
    }

    /// The synthesizer's first message.
    pub fn input(&self, summaries: &[String]) -> String {
        let digest = self.digest(summaries);
        let reports = if digest.is_empty() {
            prompts::NO_RESEARCH
        } else {
            &digest
        };
        format!("Goal: {}\n\n{reports}", self.goal)
    }

    /// Every brief by name, with one of `summaries` or with what became of it.
    fn digest(&self, summaries: &[String]) -> String {
        let reports = self.reports.iter().zip(summaries);
        let reports = reports.map(|((task, result), summary)| section(task, result, summary));
        let dropped = self.dropped.iter().map(
            |DroppedBrief {
                 worker,
                 objective,
                 reason,
             }| { format!("## Dropped ({worker}): {objective}\nWhy: {reason}") },
        );
        reports.chain(dropped).collect::<Vec<_>>().join("\n\n")
    }

    /// Why a run that has an answer is only `partial`, if it is.
    fn holes(&self) -> Option<Stopped> {
        let (failed, dropped) = (
            self.results().filter(|it| !it.has_report()).count(),
            self.dropped.len(),
        );
        let missing = (failed + dropped > 0)
            .then(|| format!("of the briefs, {failed} failed and {dropped} went unrun"));
        let cut_short = self.results().find(|it| it.status == Status::Partial);
        let cut_short = cut_short.map(|it| {
            format!(
                "in {}, {}",
                it.task_id,
                it.error.as_deref().unwrap_or_default()
            )
        });
        let holes: Vec<String> = missing.into_iter().chain(cut_short).collect();
        (!holes.is_empty()).then(|| Stopped::new(Status::Partial, holes.join("; ")))
    }

    fn has_report(&self) -> bool {
        self.results().any(WorkerResult::has_report)
    }

    fn results(&self) -> impl Iterator<Item = &WorkerResult> {
        self.reports.iter().map(|(_, result)| result)
    }
}

/// One report, as the synthesizer or a later brief reads it.
pub fn section(task: &WorkerTask, result: &WorkerResult, summary: &str) -> String {
    let mut lines = vec![format!(
        "## {} ({}): {}",
        task.task_id, result.worker_id, task.brief.objective
    )];
    let label = if result.has_report() {
        "Cut short"
    } else {
        "Failed"
    };
    lines.extend(result.error.iter().map(|error| format!("{label}: {error}")));
    lines.extend((!summary.is_empty()).then(|| summary.to_owned()));
    if !result.citations.is_empty() {
        lines.push(format!("Citations: {}", result.citations.join(", ")));
    }
    lines.join("\n")
}
