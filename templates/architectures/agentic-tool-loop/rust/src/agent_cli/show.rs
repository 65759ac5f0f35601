//! Runs, journals and spending as text for a person.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::output::{closing_line, visible_json};
use crate::agent::events::{Event, Record, Turn};
use crate::agent::messages::Call;
use crate::agent::money::Usd;
use crate::agent::store::database::timestamp;
use crate::agent::store::{Page, Spending, StoredRun};
use crate::agent::text::clip;

/// How much of a text fits on a line beside its label.
const SHORT_CHARS: usize = 100;
const GOAL_CHARS: usize = 50;

pub fn runs(page: &Page) -> String {
    let line = |run: &StoredRun| {
        let (id, status, tokens) = (&run.id, run.status.to_string(), run.tokens_spent);
        let (time, cost) = (minute_of(run.created_at), dollars(run.cost));
        let goal = one_line(&run.terms.goal, GOAL_CHARS);
        format!("{id}  {time}  {status:15}  {tokens:>9} tokens  {cost:>9}  {goal}")
    };
    let mut lines: Vec<String> = page.runs.iter().map(line).collect();
    lines.extend(
        page.next
            .map(|next| format!("There are more: add --before {next}")),
    );
    if lines.is_empty() {
        "No runs yet.".to_owned()
    } else {
        lines.join("\n")
    }
}

pub fn spending(limits: &[Spending]) -> String {
    let line = |it: &Spending| {
        let Spending {
            limit,
            period,
            variable,
            spent_usd,
            reserved_usd,
            ..
        } = it;
        let account = it
            .account
            .as_ref()
            .map(|name| format!(" of {name}"))
            .unwrap_or_default();
        let cap = it
            .limit_usd
            .map_or("no limit".to_owned(), |usd| format!("limit {usd}"));
        format!(
            "{limit} {period}{account}: {spent_usd} spent, {reserved_usd} reserved, {cap} ({variable})"
        )
    };
    limits.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// A run, job by job. Unless `full`, each text is cut to a line and the prompts are left out.
pub fn run(run: &StoredRun, records: &[Record], full: bool) -> String {
    let mut view = View {
        full,
        calls: HashMap::new(),
    };
    let mut jobs: Vec<(&str, Vec<String>)> = Vec::new();
    for record in records.iter().filter(|record| !record.job.is_empty()) {
        let position = jobs
            .iter()
            .position(|(job, _)| *job == record.job)
            .unwrap_or_else(|| {
                jobs.push((
                    &record.job,
                    vec![format!("\n{} ({})", record.job, record.role)],
                ));
                jobs.len() - 1
            });
        jobs[position].1.extend(
            view.lines(&record.event)
                .iter()
                .map(|line| format!("  {line}")),
        );
    }
    let mut lines = vec![
        format!("run {}, {}", run.id, minute_of(run.created_at)),
        view.field("goal", &run.terms.goal),
    ];
    lines.extend(run.terms.after.iter().map(|id| format!("after: {id}")));
    lines.extend(
        run.terms
            .account
            .iter()
            .map(|name| format!("account: {name}")),
    );
    lines.extend(jobs.into_iter().flat_map(|(_, lines)| lines));
    lines.push(String::new());
    let Some(outcome) = &run.outcome else {
        lines.push(format!(
            "{}: {} tokens and {} so far",
            run.status,
            run.tokens_spent,
            dollars(run.cost)
        ));
        return lines.join("\n");
    };
    lines.extend(outcome.pending.iter().map(|it| {
        format!(
            "pending {}: {} {}",
            it.id,
            it.tool,
            visible_json(&it.arguments)
        )
    }));
    lines.extend(
        outcome
            .details
            .get("dropped")
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .map(|it| view.field("dropped", &it.to_string())),
    );
    lines.extend((!outcome.answer.is_empty()).then(|| view.field("answer", &outcome.answer)));
    lines.extend(outcome.error.iter().map(|error| format!("error: {error}")));
    lines.push(closing_line(outcome));
    lines.join("\n")
}

/// A line of the trace, while the run is under way.
pub fn progress(line: &Record) -> String {
    let what = View {
        full: false,
        calls: HashMap::new(),
    }
    .lines(&line.event)
    .join(" ");
    match &line.task_id {
        Some(task) => format!("[{} {task}] {what}", line.role),
        None => format!("[{}] {what}", line.role),
    }
}

struct View<'a> {
    full: bool,
    /// By id, to show each result beside its arguments.
    calls: HashMap<&'a str, &'a Call>,
}

impl<'a> View<'a> {
    fn lines(&mut self, event: &'a Event) -> Vec<String> {
        match event {
            Event::JobStarted { input } => vec![self.field("input", input)],
            Event::Preamble(preamble) if self.full => vec![self.field("system", &preamble.system)],
            Event::Said { text } => vec![self.field("notice", text)],
            Event::Clipped { bytes } => {
                vec![format!("results cut to {bytes} bytes to fit the budget")]
            }
            Event::Turn(turn) => vec![turn_line(turn)],
            Event::Replied { reply, .. } => {
                self.calls
                    .extend(reply.calls.iter().map(|call| (call.id.as_str(), call)));
                Vec::from_iter((!reply.text.is_empty()).then(|| self.field("said", &reply.text)))
            }
            Event::Restarted { input } => vec![self.field("summarised", input)],
            Event::Sandbox {
                tool,
                decision,
                reason,
                ..
            } => {
                let reason = reason
                    .as_ref()
                    .map(|it| format!(" ({it})"))
                    .unwrap_or_default();
                let decision = json!(decision).as_str().unwrap_or_default().to_owned();
                vec![self.field(&format!("sandbox on {tool}"), &(decision + &reason))]
            }
            Event::ToolCall {
                call_id,
                tool,
                ok,
                ms,
                output,
                ..
            } => {
                let ending = if *ok {
                    format!(", {ms} ms")
                } else {
                    " failed".to_owned()
                };
                let arguments = self
                    .calls
                    .get(call_id.as_str())
                    .map(|it| self.field("  with", &it.arguments.to_string()));
                // An error is what its reader came for, so it is never cut.
                let result = output.as_ref().map(|it| match ok {
                    true => self.field("  gave", &it.text),
                    false => whole("  error", &it.text),
                });
                [one_line(tool, SHORT_CHARS) + &ending]
                    .into_iter()
                    .chain(arguments)
                    .chain(result)
                    .collect()
            }
            Event::Cap { cap, .. } => vec![format!("reached the cap on {cap}")],
            Event::CitationRemoved { citation } => {
                vec![self.field("removed the citation", citation)]
            }
            Event::Planned { plan } => plan["tasks"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|task| self.task(task))
                .collect(),
            Event::JobEnded(finished) => {
                let submitted = finished
                    .submitted
                    .iter()
                    .map(|it| self.field("handed in", &it.to_string()));
                submitted
                    .chain(
                        finished
                            .stopped
                            .iter()
                            .map(|it| whole(&it.status.to_string(), &it.error)),
                    )
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    fn task(&self, task: &Value) -> String {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let needs = task["needs"].as_array().into_iter().flatten();
        let needs: String = needs.map(|id| format!(", after {}", text(id))).collect();
        let label = format!(
            "{} for {}{needs}",
            text(&task["task_id"]),
            text(&task["brief"]["worker"])
        );
        self.field(&label, &text(&task["brief"]["objective"]))
    }

    fn field(&self, label: &str, text: &str) -> String {
        if self.full {
            whole(label, text)
        } else {
            format!("{label}: {}", one_line(text, SHORT_CHARS))
        }
    }
}

fn turn_line(turn: &Turn) -> String {
    let cost = format!(
        "{} tokens, {}, {}",
        turn.charged,
        dollars(turn.cost_usd),
        turn.model
    );
    match &turn.error {
        Some(error) => whole(&format!("failed attempt, {cost}"), error),
        None => whole(
            &format!("turn, {cost}"),
            turn.stop.as_deref().unwrap_or_default(),
        ),
    }
}

/// Further lines are marked, so that no text can pass for one of ours.
fn whole(label: &str, text: &str) -> String {
    format!("{label}: {}", text.trim_end().replace('\n', "\n      | "))
}

fn one_line(text: &str, limit: usize) -> String {
    clip(
        &text.split_whitespace().collect::<Vec<_>>().join(" "),
        limit,
    )
}

fn dollars(cost: Option<Usd>) -> String {
    cost.map_or("no price".to_owned(), |usd| usd.to_string())
}

fn minute_of(millis: u64) -> String {
    format!(
        "{} UTC",
        &timestamp(millis).replace('T', " ")[.."YYYY-MM-DD hh:mm".len()]
    )
}
