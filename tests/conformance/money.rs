//! Prices, `cost_usd` and one run's limit in dollars. The audit holds every cost to the bill.

use serde_json::{Value, json};

use crate::PROJECT;
use crate::audit::{assert_contains, list, number};
use crate::budget::dense_text;
use crate::scenario::{GOAL, PRICED_MODEL, Scenario, done, in_order, next_turn, no_model, read};
use crate::support::model::{Prices, Protocol, Reply, Request, Tokens, cost, money, peak_cost};
use crate::support::team::{SYNTHESIS, briefs, report, team_of};

on_each_protocol!(each_kind_of_token_has_its_price_and_a_tier_reprices_the_whole_request);

pub const CENT: u64 = 10_000_000;

pub fn list_price() -> Value {
    json!({"input": 2, "output": 10, "cache_read": 0.1, "cache_write": 2.5})
}

fn each_kind_of_token_has_its_price_and_a_tier_reprices_the_whole_request(protocol: Protocol) {
    let tier = json!({"above": 5000, "input": 7.1, "output": 45, "cache_read": 0.7});
    let entry = json!({"input": 0.15, "output": 0.6, "cache_read": 0.0375, "cache_write": 0.1875, "tiers": [tier]});
    let run = Scenario::agent(protocol)
        .priced(entry)
        .file("data.txt", dense_text())
        .run(in_order([next_turn(), read("data.txt").reasoning(777), read("data.txt"), done()]));

    assert!(run.exchanges[1].input < 5000 && run.exchanges[3].input > 5000);
    for (exchange, turn) in run.exchanges.iter().zip(run.events("turn")) {
        let counts = ["input", "cache_read", "cache_write", "output"];
        let [input, cache_read, cache_write, output] =
            counts.map(|it| number(&turn[format!("{it}_tokens")]));
        assert_eq!(exchange.tokens, Some(Tokens { input, cache_read, cache_write, output }));
        assert_eq!(exchange.cost, Some(money(&turn["cost_usd"])));
        assert_eq!(turn["model"], PRICED_MODEL);
    }
}

#[test]
fn a_named_file_wins_over_the_projects_prices_and_each_worker_has_its_cost() {
    let shipped: Value = serde_json::from_str(&PROJECT.read("models.json")).unwrap();
    let entries = shipped.as_object().unwrap();
    assert!(entries.values().all(|entry| entry["as_of"].is_string()));
    let dearer = entries.keys().map(|model| (model.clone(), json!({"input": 30, "output": 150})));
    let run = Scenario::team(Protocol::Anthropic)
        .models(Value::Object(dearer.collect()))
        .run(team_of(briefs(2), |part, _| report(part).reasoning(100 * part as u64)));

    for (part, worker) in (1..).zip(run.workers()) {
        assert_eq!(Some(money(&worker["cost_usd"])), cost(&run.part(part)));
    }
}

#[test]
fn the_closing_line_has_the_cost() {
    let scenario = Scenario::agent(Protocol::OpenAi).priced(json!({"input": 0, "output": 125}));
    let (finished, _) = scenario.output(&["run", GOAL], in_order([done().output_tokens(10_000)]));

    assert_contains(finished.stderr.lines().last().unwrap(), "$1.25");
}

#[test]
fn a_model_with_no_price_has_no_cost_and_cannot_be_limited_unless_it_is_offline() {
    let scenario =
        Scenario::team(Protocol::Anthropic).set("AGENT_MODEL_RESEARCH_WORKER", "unpriced");
    let mut stage = scenario.stage(team_of(briefs(1), |part, _| report(part)));
    assert_eq!(stage.run(GOAL, &[]).outcome["cost_usd"], Value::Null);

    stage.set("AGENT_MONTH_LIMIT_USD", 0.000_001);
    let reason = stage.refused(&["run", GOAL]);
    assert_contains(&reason, "unpriced");
    assert_contains(&reason, "models.json");

    stage.expect_losses();
    let offline = stage.run(GOAL, &["--offline"]);
    assert_eq!((offline.status(), money(&offline.outcome["cost_usd"])), ("ok", 0));
}

#[test]
fn bad_prices_stop_the_program_and_say_where() {
    for (content, place) in [
        ("{\n\"m\": {\"input\": 2,\n\"output\": ten}}", "line 3"),
        (r#"{"m": {"input": 2}}"#, "output"),
        (r#"{"odd-model": {"input": -2, "output": 10}}"#, "odd-model"),
        (r#"{"m": {"input": 2, "output": 10, "cache_wirte": 4}}"#, "cache_wirte"),
    ] {
        let scenario = Scenario::agent(Protocol::Anthropic).file("prices.json", content);
        let file = scenario.workspace().join("prices.json");
        let reason =
            scenario.set("AGENT_MODELS", file.display()).stage(no_model).refused(&["run", GOAL]);

        assert_contains(&reason, "prices.json");
        assert_contains(&reason, place);
    }
}

fn spender(scenario: Scenario, limit: u64) -> Scenario {
    let scenario = scenario.priced(list_price()).budget(50_000_000).file("data.txt", dense_text());
    scenario.limit("AGENT_RUN_LIMIT_USD", limit).set("AGENT_MAX_TURNS", 1000)
}

/// Takes all the output and all the results that it can get, until it is told to give `ending`.
fn greedy(request: &Request, ending: Reply) -> Reply {
    if request.is_last_turn() { ending } else { read("data.txt") }.reasoning(u64::MAX)
}

#[test]
fn dollars_lower_the_allowance_and_force_an_answer_as_tokens_do() {
    let run = spender(Scenario::agent(Protocol::Anthropic), 15 * CENT)
        .run(|request| if request.is_last_turn() { done() } else { read("data.txt") });

    assert_eq!((run.status(), run.answer(), run.caps()), ("partial", "Done.", vec!["dollars"]));
    run.assert_blames("AGENT_RUN_LIMIT_USD");
    assert!(run.request(0).allowance < 16_384);
    // Well under all of it, since cached input is reserved at 25 times what it then costs.
    assert!(cost(&run.exchanges) > Some(5 * CENT));
}

#[test]
fn the_worst_case_takes_input_at_its_dearest_price_and_in_its_tier() {
    let dear_writes = json!({"input": 1, "output": 1, "cache_write": 100});
    let dear_tier =
        json!({"input": 1, "output": 1, "tiers": [{"above": 1000, "input": 100, "output": 1}]});
    for entry in [dear_writes, dear_tier] {
        let scenario = Scenario::agent(Protocol::Responses).priced(entry);
        let run = scenario.limit("AGENT_RUN_LIMIT_USD", 10 * CENT).run(no_model);

        assert_eq!((run.status(), run.caps()), ("budget-exceeded", vec!["dollars"]));
        run.assert_blames("AGENT_RUN_LIMIT_USD");
    }
}

#[test]
fn dollars_are_divided_in_a_team_so_that_everyone_is_paid_for() {
    let limit = 100 * CENT;
    let run = spender(Scenario::team(Protocol::OpenAi), limit)
        .set("AGENTS_WORKER_TOKEN_BUDGET", 50_000_000)
        .flags(&["--parallel"])
        .run(team_of(briefs(4), |part, request| greedy(request, report(part))));

    assert_eq!((run.answer(), run.worker_statuses()), (SYNTHESIS, vec!["partial"; 4]));
    assert!(list(&run.outcome["dropped"]).is_empty());
    for part in 1..=4 {
        let seen = run.part(part);
        assert!(peak_cost(&seen) <= limit / 4 && cost(&seen) > Some(limit / 25), "part {part}");
    }
}

#[test]
fn caching_the_history_cuts_the_cost_of_input_to_a_third() {
    let run = Scenario::agent(Protocol::Anthropic)
        .priced(list_price())
        .budget(1_000_000)
        .file("data.txt", "Plain words. ".repeat(600))
        .run(|request| if request.is_last_turn() { done() } else { read("data.txt") });
    assert_eq!(run.exchanges.len(), 12);

    let entry = list_price();
    let (mut paid, mut with_the_prompt_alone) = (0, 0);
    for (turn, exchange) in run.exchanges.iter().enumerate() {
        let input = Tokens { output: 0, ..exchange.tokens.unwrap() };
        let fixed = exchange.fixed_input;
        let (cache_read, cache_write) = if turn == 0 { (0, fixed) } else { (fixed, 0) };
        paid += Prices(&entry).cost(input);
        with_the_prompt_alone += Prices(&entry).cost(Tokens { cache_read, cache_write, ..input });
    }
    println!("input cost {paid} billionths of a dollar, against {with_the_prompt_alone}");
    assert!(3 * paid <= with_the_prompt_alone);
}
