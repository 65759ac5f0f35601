//! What the lead has gathered so far, and what that makes of the run. Nothing here does I/O.

use serde::{Deserialize, Serialize};

use super::planning::{Division, Plan};
use crate::agent::run::{Outcome, Status, Stopped};
use crate::agents::config::TeamConfig;
use crate::agents::contracts::result::{WorkerResult, WorkerStatus};
use crate::agents::contracts::task::{DroppedBrief, WorkerTask};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunOutcome {
    #[serde(flatten)]
    pub run: Outcome,
    pub dropped: Vec<DroppedBrief>,
    /// In the order of the plan.
    pub workers: Vec<WorkerResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Findings {
    pub goal: String,
    pub reports: Vec<(WorkerTask, WorkerResult)>,
    pub dropped: Vec<DroppedBrief>,
}

impl Findings {
    pub fn new(goal: &str) -> Self {
        Self {
            goal: goal.to_owned(),
            reports: Vec::new(),
            dropped: Vec::new(),
        }
    }

    /// Takes on `plan` and divides what is `left`, or drops all of its briefs.
    pub fn adopt(
        &mut self,
        plan: &Plan,
        limits: &TeamConfig,
        left: u64,
    ) -> Result<Division, Stopped> {
        self.dropped.clone_from(&plan.dropped);
        plan.needs.divide(limits, left).inspect_err(|_| {
            let briefs = plan.tasks.iter().map(|task| task.brief.clone());
            let refused = briefs.map(|brief| DroppedBrief::new(brief, "the budget is too small"));
            self.dropped.extend(refused);
        })
    }

    /// Ends a run that has nothing to synthesize.
    pub fn all_failed(&self) -> Option<Stopped> {
        if self.results().any(WorkerResult::is_ok) {
            return None;
        }
        let ran_out = |result: &WorkerResult| result.status == WorkerStatus::BudgetExceeded;
        let status = if self.results().all(ran_out) {
            Status::BudgetExceeded
        } else {
            Status::Failed
        };
        let first = self.results().next()?.error.as_deref().unwrap_or_default();
        let error = format!("every worker failed, the first with: {first}");
        Some(Stopped::new(status, error))
    }

    /// A failed synthesis is a hole in the run, not its end.
    pub fn unsynthesized(stopped: Stopped) -> Stopped {
        let error = format!("synthesis failed: {}", stopped.error);
        Stopped::new(Status::Partial, error)
    }

    /// The run's answer, and why it is not `ok`. Without a synthesis the summaries are the answer.
    pub fn conclude(&self, synthesis: Result<String, Stopped>) -> (String, Option<Stopped>) {
        let failed = self.results().filter(|result| !result.is_ok()).count();
        match (synthesis, self.dropped.len()) {
            (Ok(answer), 0) if failed == 0 => (answer, None),
            (Ok(answer), dropped) => {
                let error = format!("of the briefs, {failed} failed and {dropped} went unrun");
                (answer, Some(Stopped::new(Status::Partial, error)))
            }
            (Err(stopped), _) if failed == self.reports.len() => (String::new(), Some(stopped)),
            (Err(stopped), _) => (self.digest(&self.summaries()), Some(stopped)),
        }
    }

    pub fn into_outcome(self, run: Outcome) -> RunOutcome {
        RunOutcome {
            run,
            dropped: self.dropped,
            workers: self.reports.into_iter().map(|(_, result)| result).collect(),
        }
    }

    pub(super) fn summaries(&self) -> Vec<String> {
        self.results().map(|it| it.summary.clone()).collect()
    }

    /// Every brief by name, with one of `summaries` or with what became of it.
    pub(super) fn digest(&self, summaries: &[String]) -> String {
        let mut sections = Vec::new();
        for ((task, result), summary) in self.reports.iter().zip(summaries) {
            let (id, worker, objective) = (&task.task_id, &result.worker_id, &task.brief.objective);
            let mut lines = vec![format!("## {id} ({worker}): {objective}")];
            lines.extend(result.error.iter().map(|error| format!("Failed: {error}")));
            lines.extend((!summary.is_empty()).then(|| summary.clone()));
            if !result.citations.is_empty() {
                lines.push(format!("Citations: {}", result.citations.join(", ")));
            }
            sections.push(lines.join("\n"));
        }
        for brief in &self.dropped {
            let (worker, objective, reason) = (&brief.worker, &brief.objective, &brief.reason);
            sections.push(format!("## Dropped ({worker}): {objective}\nWhy: {reason}"));
        }
        sections.join("\n\n")
    }

    fn results(&self) -> impl Iterator<Item = &WorkerResult> {
        self.reports.iter().map(|(_, result)| result)
    }
}
