//! One agent's budget is a ceiling, and not a wasteful one. The audit checks the ceiling itself.

use serde_json::json;

use crate::audit::{assert_contains, number, reservation_of};
use crate::scenario::{Scenario, in_order, no_model, read};
use crate::support::model::{Protocol, Reply, Usage};

on_each_protocol!(
    an_agent_that_never_stops_is_stopped_with_most_of_its_budget_used,
    the_bound_grows_from_what_the_provider_reported,
    usage_that_cannot_be_believed_costs_the_whole_reservation,
);

/// Text that costs a token a byte with real tokenizers, and more bytes than characters.
pub fn dense_text() -> String {
    "[3,1,4,1,5,9,2,6] 漢字🦀 \"quoted\"\n".repeat(600)
}

fn reader(protocol: Protocol, budget: u64, bytes_per_token: u64) -> Scenario {
    Scenario::agent(protocol)
        .budget(budget)
        .bytes_per_token(bytes_per_token)
        .set("AGENT_MAX_TURNS", 1000)
        .file("data.txt", dense_text())
}

fn an_agent_that_never_stops_is_stopped_with_most_of_its_budget_used(protocol: Protocol) {
    for (budget, bytes_per_token, reasoning) in [(20_000, 4, 0), (60_000, 1, u64::MAX)] {
        let calls = read("data.txt").and_call("search_files", json!({"query": "quoted"}));
        let run = reader(protocol, budget, bytes_per_token)
            .run(move |_| calls.clone().reasoning(reasoning));

        assert_eq!(run.status(), "budget-exceeded");
        assert!(run.bill() > budget / 2, "only {} of {budget} were used", run.bill());
        assert_eq!(run.caps(), ["tokens"]);
    }
}

#[test]
fn an_agent_is_told_in_time_to_give_its_answer() {
    for (budget, bytes_per_token) in [(20_000, 1), (20_000, 4), (100_000, 3)] {
        let run = reader(Protocol::Anthropic, budget, bytes_per_token).run(|request| {
            if request.is_last_turn() { Reply::text("What I have.") } else { read("data.txt") }
        });

        assert_eq!((run.status(), run.answer()), ("partial", "What I have."));
        assert_eq!(run.caps(), ["tokens"]);
        run.assert_blames("AGENT_MAX_TOTAL_TOKENS");
        assert!(run.bill() > budget / 2, "told to stop at {} of {budget}", run.bill());
    }
}

#[test]
fn nothing_is_sent_when_the_goal_alone_could_pass_the_budget() {
    // 6,000 characters, 12,000 UTF-16 units and 24,000 bytes: only the last is a bound.
    let run =
        Scenario::agent(Protocol::OpenAi).budget(20_000).goal("🦀".repeat(6000)).run(no_model);

    assert_eq!((run.status(), run.spent()), ("budget-exceeded", 0));
}

#[test]
fn the_allowance_is_lowered_to_fit() {
    let run = Scenario::agent(Protocol::Responses)
        .budget(20_000)
        .bytes_per_token(1)
        .set("AGENT_MAX_OUTPUT_TOKENS", 100_000)
        .run(in_order([Reply::text("As far as I got").cut_off()]));

    assert!(run.request(0).allowance >= 256);
    assert_eq!((run.status(), run.answer()), ("budget-exceeded", "As far as I got"));
}

fn the_bound_grows_from_what_the_provider_reported(protocol: Protocol) {
    let replies = [read("data.txt"), read("small.txt").reasoning(3000), Reply::text("Done.")];
    let run = reader(protocol, 200_000, 4).file("small.txt", "A line.").run(in_order(replies));

    let size = |index| run.request(index).body.to_string().len() as u64;
    let reserved = |index: usize| number(&run.events("turn")[index]["reserved_input"]);
    assert!(reserved(0) <= size(0) + 1600, "{} for {} bytes", reserved(0), size(0));
    for turn in 1..3 {
        let tight = run.exchanges[turn - 1].billed + size(turn) - size(turn - 1) + 400;
        assert!(reserved(turn) <= tight, "turn {turn} reserved {}, above {tight}", reserved(turn));
    }
}

fn usage_that_cannot_be_believed_costs_the_whole_reservation(protocol: Protocol) {
    let usages = [
        Usage::Missing,
        Usage::Claimed(json!(0), json!(0)),
        Usage::Claimed(json!(900), json!(-5000)),
        Usage::Claimed(json!(900.5), json!(10)),
        Usage::Claimed(json!("many"), json!(10)),
        Usage::Claimed(json!(900), json!(null)),
        Usage::Claimed(json!(900), json!(0)),
    ];
    let wordy = Reply::text("Many words. ".repeat(50)).and_call("current_time", json!({}));
    let untold = usages.map(|usage| wordy.clone().reasoning(u64::MAX).usage(usage));
    let count = untold.len();
    let run = reader(protocol, 400_000, 1)
        .set("AGENT_MAX_OUTPUT_TOKENS", 4096)
        .run(in_order(untold.into_iter().chain([Reply::text("Done.")])));

    assert_eq!(run.status(), "ok");
    let reserved: u64 = run.events("turn")[..count].iter().copied().map(reservation_of).sum();
    assert_eq!(run.spent(), reserved + run.exchanges[count].billed);
}

#[test]
fn a_bill_above_the_reservation_ends_the_run() {
    let run = reader(Protocol::Anthropic, 200_000, 3)
        .overbilled()
        .run(in_order([read("data.txt").output_tokens(30_000)]));

    assert_eq!((run.status(), run.spent()), ("budget-exceeded", run.bill()));
    assert_contains(run.error(), "billed");
    assert_contains(run.error(), "reserved");
}
