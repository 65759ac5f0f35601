//! The answer goes to stdout, and everything about the run to stderr.

use std::io::{self, IsTerminal, Write};

use serde_json::Value;

use crate::agent::{Outcome, Status};

/// Prints an outcome, less an answer that `was_shown` as it came, and says whether it is `ok`.
pub fn report(outcome: &Outcome, as_json: bool, was_shown: bool) -> bool {
    if as_json {
        print_json(outcome);
    } else if !outcome.answer.is_empty() && !was_shown {
        print(&outcome.answer);
    }
    report_ending(outcome)
}

pub fn report_ending(outcome: &Outcome) -> bool {
    let id = &outcome.run_id;
    for denied in &outcome.denied {
        note(&format!("denied: {}", denied.call.tool));
    }
    for call in &outcome.pending {
        note(&format!(
            "pending: {} {}",
            call.tool,
            visible_json(&call.arguments)
        ));
        note(&format!(
            "  decide with `approve {id} {0}` or `deny {id} {0}`",
            call.id
        ));
    }
    if let Some(error) = outcome
        .error
        .as_ref()
        .filter(|_| outcome.pending.is_empty())
    {
        note(&format!("error: {error}"));
    }
    note(&format!("run {id}"));
    note(&closing_line(outcome));
    outcome.status == Status::Ok
}

pub fn closing_line(outcome: &Outcome) -> String {
    let Outcome {
        status,
        tokens_spent,
        token_budget,
        ..
    } = outcome;
    let cost = outcome
        .cost_usd
        .map_or("no price".to_owned(), |usd| usd.to_string());
    let (crew, seconds) = (crew(outcome), outcome.wall_ms as f64 / 1000.0);
    format!("{status}: {crew}, {tokens_spent} of {token_budget} tokens, {cost}, {seconds:.2} s")
}

/// How many workers there were, and what became of them.
fn crew(outcome: &Outcome) -> String {
    let has_failed = |status: &str| !["ok", "partial", "paused"].contains(&status);
    let list = |name| outcome.details.get(name).and_then(Value::as_array);
    let (Some(workers), Some(dropped)) = (list("workers"), list("dropped")) else {
        return format!(
            "1 worker, {} failed",
            u8::from(has_failed(&outcome.status.to_string()))
        );
    };
    let failed = workers
        .iter()
        .filter(|it| it["status"].as_str().is_some_and(has_failed));
    let plural = if workers.len() == 1 { "" } else { "s" };
    format!(
        "{} worker{plural}, {} failed, {} dropped",
        workers.len(),
        failed.count(),
        dropped.len()
    )
}

/// Unlike `println!`, does not panic when the reader has gone.
pub fn print(text: &str) {
    let mut stdout = io::stdout();
    let _ = if stdout.is_terminal() {
        writeln!(stdout, "{}", harmless(text))
    } else {
        writeln!(stdout, "{text}")
    };
}

pub fn print_json(value: &impl serde::Serialize) {
    print(&visible_json(&serde_json::json!(value)));
}

pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", harmless(text));
}

/// Text from a model or a server must not be able to steer the terminal.
pub fn harmless(text: &str) -> String {
    let is_plain = |char: &char| !steers(*char) || matches!(char, '\n' | '\t');
    text.chars().filter(is_plain).collect()
}

/// JSON that means the same, with such characters escaped and not dropped: a person who approves
/// a call must see all of it.
pub fn visible_json(value: &Value) -> String {
    let shown = |char| match steers(char) {
        true => format!("\\u{:04x}", u32::from(char)),
        false => char.to_string(),
    };
    value.to_string().chars().map(shown).collect()
}

/// Control characters, and those that turn the direction of text around.
fn steers(char: char) -> bool {
    char.is_control() || matches!(char, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
