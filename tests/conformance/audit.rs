//! A finished run, and the promises that every run must keep whatever its scenario.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::model::{
    Exchange, Protocol, Request, Role, ToolResult, bill, cost, money, peak_cost, peak_exposure,
};
use crate::support::process::{DUMMY_KEY, Finished};
use crate::support::team::part_of;

pub struct Expectations {
    pub team: bool,
    pub budget: u64,
    pub every_attempt_arrives: bool,
    pub overbilled: bool,
    pub dollar_limit: Option<u64>,
}

/// All that a run left behind.
pub struct Evidence {
    pub finished: Finished,
    pub exchanges: Vec<Exchange>,
    pub trace_text: String,
    pub earlier_trace_lines: usize,
    /// Stands in for the trace after a kill, which may come between a record and its line.
    pub journal: Option<Vec<Value>>,
}

pub struct Run {
    pub finished: Finished,
    pub outcome: Value,
    pub exchanges: Vec<Exchange>,
    pub trace_text: String,
    trace: Vec<Value>,
    root: Arc<TempDir>,
}

#[track_caller]
pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is not a count"))
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

#[track_caller]
pub fn assert_contains(haystack: &str, needle: &str) {
    assert!(haystack.contains(needle), "no {needle:?} in {haystack:.2000}");
}

#[track_caller]
pub fn assert_lacks(haystack: &str, needle: &str) {
    assert!(!haystack.contains(needle), "{needle:?} is in {haystack:.2000}");
}

#[track_caller]
pub fn assert_no_crash(finished: &Finished) {
    for sign in ["panicked at", "Traceback (most", "\n    at "] {
        assert_lacks(&finished.stderr, sign);
    }
}

#[track_caller]
pub fn assert_no_control_characters(output: &str) {
    assert!(!output.contains(['\u{1b}', '\u{7}', '\u{9b}']), "{output:?}");
}

/// OpenAI's protocols have no error flag, so there the text has to say it.
pub fn is_error(result: &ToolResult) -> bool {
    result.is_error.unwrap_or_else(|| result.text.to_lowercase().starts_with("error"))
}

impl Run {
    pub fn audited(evidence: Evidence, root: Arc<TempDir>, expected: &Expectations) -> Self {
        let Evidence { finished, exchanges, trace_text, earlier_trace_lines, journal } = evidence;
        let parse = |json: &str| -> Value {
            serde_json::from_str(json)
                .unwrap_or_else(|error| panic!("{error} in {json:.300}\n{finished}"))
        };
        let outcome = parse(&finished.stdout);
        let trace = journal.unwrap_or_else(|| {
            let lines = trace_text.lines().skip(earlier_trace_lines).map(parse);
            lines.inspect(check_trace_line).collect()
        });
        let run = Self { outcome, trace, finished, exchanges, trace_text, root };
        run.check_outcome(expected);
        run.check_ceiling(expected);
        run.check_trace(expected);
        run.check_cost(expected);
        run.check_requests();
        run.assert_never_shows(DUMMY_KEY);
        assert_no_crash(&run.finished);
        run
    }

    pub fn id(&self) -> &str {
        text(&self.outcome["run_id"])
    }

    pub fn status(&self) -> &str {
        text(&self.outcome["status"])
    }

    pub fn answer(&self) -> &str {
        text(&self.outcome["answer"])
    }

    pub fn error(&self) -> &str {
        text(&self.outcome["error"])
    }

    pub fn spent(&self) -> u64 {
        number(&self.outcome["tokens_spent"])
    }

    pub fn bill(&self) -> u64 {
        bill(&self.exchanges)
    }

    pub fn pending(&self) -> &[Value] {
        list(&self.outcome["pending"])
    }

    pub fn denied(&self) -> &[Value] {
        list(&self.outcome["denied"])
    }

    pub fn workers(&self) -> &[Value] {
        list(&self.outcome["workers"])
    }

    pub fn worker_statuses(&self) -> Vec<&str> {
        self.workers().iter().map(|worker| text(&worker["status"])).collect()
    }

    pub fn workspace(&self) -> PathBuf {
        self.root.path().join("workspace")
    }

    pub fn request(&self, index: usize) -> &Request {
        &self.exchanges[index].request
    }

    pub fn last_request(&self) -> &Request {
        self.request(self.exchanges.len() - 1)
    }

    pub fn requests_of(&self, role: Role) -> Vec<&Request> {
        let requests = self.exchanges.iter().map(|exchange| &*exchange.request);
        requests.filter(|request| request.role() == role).collect()
    }

    /// The one request to the synthesizer.
    #[track_caller]
    pub fn synthesis(&self) -> &Request {
        let requests = self.requests_of(Role::Synthesizer);
        assert_eq!(requests.len(), 1, "synthesis requests");
        requests[0]
    }

    /// The exchanges of the worker that has this part.
    pub fn part(&self, part: usize) -> Vec<Exchange> {
        let is_its = |exchange: &&Exchange| part_of(&exchange.request) == Some(part);
        self.exchanges.iter().filter(is_its).cloned().collect()
    }

    pub fn events(&self, kind: &str) -> Vec<&Value> {
        self.trace.iter().filter(|line| line["event"] == kind).collect()
    }

    /// The caps that the trace says were reached.
    pub fn caps(&self) -> Vec<&str> {
        self.events("cap").iter().map(|line| text(&line["cap"])).collect()
    }

    /// The error must name the variable of this setting, so that its reader knows what to change.
    #[track_caller]
    pub fn assert_blames(&self, setting: &str) {
        assert_contains(self.error(), &crate::PROJECT.setting(setting));
    }

    #[track_caller]
    pub fn assert_never_shows(&self, secret: &str) {
        for output in [&self.finished.stdout, &self.finished.stderr, &self.trace_text] {
            assert_lacks(output, secret);
        }
    }

    fn check_outcome(&self, expected: &Expectations) {
        let statuses = "ok partial budget-exceeded turn-cap failed cancelled paused";
        assert!(statuses.split(' ').any(|status| status == self.status()));
        let fields = "run_id status answer error tokens_spent token_budget wall_ms cost_usd result";
        let of_a_team = if expected.team { " dropped workers" } else { "" };
        assert_fields(&self.outcome, &format!("{fields} pending denied{of_a_team}"));
        assert_eq!(self.outcome["result"], Value::Null, "the project has no result type");
        assert_eq!(self.pending().is_empty(), self.status() != "paused");
        self.pending().iter().for_each(|call| assert_fields(call, "id task_id tool arguments"));
        for call in self.denied() {
            assert_fields(call, "id task_id tool arguments reason");
        }
        assert_eq!(self.finished.code, Some(i32::from(self.status() != "ok")), "exit status");
        assert!(!text(&self.outcome["run_id"]).is_empty());
        assert!(self.outcome["wall_ms"].is_u64());
        assert_eq!(self.outcome["token_budget"], expected.budget);
        match self.status() {
            "ok" => {
                assert!(!self.answer().trim().is_empty(), "ok with no answer");
                assert_eq!(self.outcome.get("error"), Some(&Value::Null));
            }
            "failed" | "budget-exceeded" => assert!(!self.error().is_empty()),
            _ => assert!(self.outcome["answer"].is_string()),
        }
        if !expected.team {
            return;
        }
        self.check_task_ids();
        for worker in self.workers() {
            let fields = "task_id worker_id status summary citations usage steps error cost_usd";
            assert_fields(worker, fields);
            let counts = "input_tokens cache_read_tokens cache_write_tokens output_tokens";
            assert_fields(&worker["usage"], counts);
            match text(&worker["status"]) {
                "ok" => assert!(!text(&worker["summary"]).trim().is_empty()),
                "partial" | "failed" | "budget-exceeded" => {
                    assert!(!text(&worker["error"]).is_empty());
                }
                "paused" | "cancelled" => {}
                other => panic!("a worker has the status {other}"),
            }
        }
        assert!(self.workers().iter().map(usage_of).sum::<u64>() <= self.spent());
        let whole = list(&self.outcome["dropped"]).is_empty()
            && self.worker_statuses().iter().all(|status| *status == "ok");
        assert!(whole || self.status() != "ok", "a run with a hole is ok");
    }

    /// They count up from 1. Only a brief that was dropped or still waits may leave a gap.
    fn check_task_ids(&self) {
        let number = |worker: &Value| text(&worker["task_id"]).strip_prefix("task-")?.parse().ok();
        let numbers: Vec<usize> = self.workers().iter().map(|it| number(it).unwrap()).collect();
        assert!(numbers.is_sorted_by(|a, b| a < b), "{numbers:?}");
        let has_ended = !["paused", "cancelled"].contains(&self.status());
        let most = numbers.len() + list(&self.outcome["dropped"]).len();
        assert!(!has_ended || numbers.iter().all(|it| (1..=most).contains(it)), "{numbers:?}");
    }

    fn check_ceiling(&self, expected: &Expectations) {
        assert!(self.spent() >= self.bill(), "tokens_spent is below the bill");
        if expected.every_attempt_arrives && self.exchanges.iter().all(|e| e.cost_known) {
            assert_eq!(self.spent(), self.bill(), "every cost was known");
        }
        if !expected.overbilled {
            let exposure = peak_exposure(&self.exchanges);
            assert!(exposure <= expected.budget, "the bill could have reached {exposure}");
            assert!(self.spent() <= expected.budget, "tokens_spent is above the budget");
        }
    }

    fn check_cost(&self, expected: &Expectations) {
        let told = &self.outcome["cost_usd"];
        let Some(billed) = cost(&self.exchanges) else {
            assert!(told.is_null() || self.bill() == 0, "a model with no price cost {told}");
            return;
        };
        if self.exchanges.is_empty() && told.is_null() {
            return;
        }
        assert!(money(told) >= billed, "cost_usd is below the bill of {billed}");
        if expected.every_attempt_arrives && self.exchanges.iter().all(|e| e.cost_known) {
            assert_eq!(money(told), billed, "every cost was known");
        }
        if let Some(limit) = expected.dollar_limit.filter(|_| !expected.overbilled) {
            let exposure = peak_cost(&self.exchanges);
            assert!(exposure <= limit, "the bill could have reached {exposure} of {limit}");
            assert!(money(told) <= limit, "cost_usd is above the limit of {limit}");
        }
    }

    fn check_trace(&self, expected: &Expectations) {
        for line in &self.trace {
            assert_eq!(line["run_id"], self.outcome["run_id"]);
        }
        let turns = self.events("turn");
        assert!(turns.len() >= self.exchanges.len(), "an attempt is missing from the trace");
        if expected.every_attempt_arrives {
            assert_eq!(turns.len(), self.exchanges.len(), "turns traced and requests made");
        }
        let charged: u64 = turns.iter().map(|turn| number(&turn["charged"])).sum();
        assert_eq!(charged, self.spent(), "the trace does not add up to tokens_spent");

        // Requests carry no trace id, so they are paired with their reservations by size.
        let mut reserved: Vec<u64> = turns.iter().map(|t| number(&t["reserved_input"])).collect();
        let mut counted: Vec<u64> = self.exchanges.iter().map(|e| e.input).collect();
        reserved.sort_unstable();
        counted.sort_unstable();
        for (reserved, counted) in reserved.iter().rev().zip(counted.iter().rev()) {
            assert!(reserved >= counted, "reserved {reserved} for an input of {counted}");
        }

        let untold = turns.iter().filter(|turn| turn["input_tokens"].is_null());
        let unknown = self.exchanges.iter().filter(|exchange| !exchange.cost_known);
        assert!(untold.count() >= unknown.count(), "an unknown cost is traced as if it were known");
    }

    fn check_requests(&self) {
        let mark = json!({"type": "ephemeral"});
        for request in self.exchanges.iter().map(|exchange| &exchange.request) {
            assert_eq!(request.body["stream"], true, "requests stream");
            assert_ne!(request.effort(), Some("none"), "reasoning was turned off");
            let marks = request.body.to_string().matches("\"cache_control\"").count();
            if request.protocol != Protocol::Anthropic {
                assert_eq!(marks, 0);
            } else if request.role() != Role::Summarizer {
                let places = [&request.body["system"][0], &request.body];
                assert_eq!((marks, places.map(|it| &it["cache_control"])), (2, [&mark; 2]));
            }
        }
    }
}

#[track_caller]
pub fn assert_fields(object: &Value, listed: &str) {
    let fields = BTreeSet::from_iter(object.as_object().unwrap().keys().map(String::as_str));
    assert_eq!(fields, listed.split(' ').collect(), "{object}");
}

/// One reader must do for the traces of all three languages.
fn check_trace_line(line: &Value) {
    let own_fields = match text(&line["event"]) {
        "turn" => {
            let due = match (&line["input_tokens"], &line["output_tokens"]) {
                (Value::Null, Value::Null) => reservation_of(line),
                (input, output) => number(input) + number(output),
            };
            assert_eq!(line["charged"], due, "{line}");
            let ending = if line.get("stop").is_some() { "stop" } else { "error" };
            let reserved = "reservation model reserved_input reserved_output";
            let counts = "input_tokens cache_read_tokens cache_write_tokens output_tokens";
            &format!("{reserved} {counts} charged cost_usd {ending}")
        }
        "tool_call" => "call_id tool ok ms cached",
        "cap" => "cap",
        "sandbox" => "call_id tool decision",
        "citation_removed" => "citation",
        _ => panic!("an unknown event: {line}"),
    };
    assert_fields(line, &format!("seq ts run_id job role task_id event {own_fields}"));
    let shape = text(&line["ts"]).replace(|c: char| c.is_ascii_digit(), "0");
    assert_eq!(shape, "0000-00-00T00:00:00.000Z");
}

pub fn usage_of(worker: &Value) -> u64 {
    number(&worker["usage"]["input_tokens"]) + number(&worker["usage"]["output_tokens"])
}

pub fn reservation_of(turn: &Value) -> u64 {
    number(&turn["reserved_input"]) + number(&turn["reserved_output"])
}

/// Shows both sides of the run when an assertion about it fails.
impl Drop for Run {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{:.3000}\n--- the server saw", self.finished.to_string());
            for exchange in self.exchanges.iter().take(60) {
                eprintln!("{exchange}");
            }
            eprintln!("--- trace\n{:.5000}", self.trace_text);
        }
    }
}
