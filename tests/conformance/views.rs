//! `runs`, `show`, `spend` and `prune`.

use serde_json::{Value, json};

use crate::PROJECT;
use crate::approvals::asking;
use crate::audit::{
    assert_contains, assert_fields, assert_lacks, assert_no_control_characters, list, number, text,
};
use crate::resume::killed_in_turn;
use crate::scenario::{GOAL, HOSTILE, Scenario, done, in_order, read, write};
use crate::stage::Stage;
use crate::support::model::{Protocol, Reply, cost, money};
use crate::support::process::Running;
use crate::support::store::Store;
use crate::support::team::{SYNTHESIS, briefs, finding, report, team_of};

const DAY: u64 = 24 * 3600;

/// The first line of `spend` for this limit.
pub fn spending(stage: &Stage, limit: &str) -> Value {
    let spend = stage.view(&["spend"]);
    let line = list(&spend["limits"]).iter().find(|line| line["limit"] == limit);
    line.unwrap_or_else(|| panic!("no {limit} in {spend}")).clone()
}

fn ids(page: &Value) -> Vec<&str> {
    list(&page["runs"]).iter().map(|run| text(&run["run_id"])).collect()
}

#[test]
fn runs_are_listed_newest_first_and_in_pages() {
    let replies = in_order([done(), Reply::error(400, "scripted failure"), write("note")]);
    let mut stage = asking(Scenario::agent(Protocol::Anthropic)).stage(replies);
    assert_eq!(stage.view(&["runs"]), json!({"runs": [], "next": null}));
    let first = stage.run(GOAL, &["--account", "ada"]);
    let second = stage.run("And then?", &["--account", "ada", "--after", first.id()]);
    let third = stage.run("Write it down.", &[]);

    let page = stage.view(&["runs", "--limit", "2"]);
    assert_eq!(ids(&page), [third.id(), second.id()]);
    let cursor = page["next"].to_string();
    let rest = stage.view(&["runs", "--limit", "2", "--before", cursor.trim_matches('"')]);
    assert_eq!((ids(&rest), &rest["next"]), (vec![first.id()], &Value::Null));

    let items = list(&page["runs"]).iter().chain(list(&rest["runs"]));
    for (item, run) in items.zip([&third, &second, &first]) {
        let of_outcome = "run_id status tokens_spent token_budget cost_usd wall_ms";
        assert_fields(item, &format!("{of_outcome} kind goal account after created_at"));
        of_outcome
            .split(' ')
            .for_each(|field| assert_eq!(item[field], run.outcome[field], "{field}"));
    }
    let told = ["goal", "account", "after"].map(|field| text(&page["runs"][1][field]));
    assert_eq!(told, ["And then?", "ada", first.id()]);
}

#[test]
fn either_program_shows_a_team_with_its_messages_calls_errors_and_costs() {
    let long = format!("Alpha. {} Omega.", "Filler. ".repeat(800));
    let script = team_of(briefs(2), |part, request| match (part, request.turn()) {
        (1, 0) => read("a.md"),
        (1, _) => report(part),
        _ => Reply::error(400, "scripted failure"),
    });
    let mut stage = Scenario::team(Protocol::Anthropic).file("a.md", long).stage(script);
    let run = stage.run(GOAL, &[]);

    let shown = stage.view(&["show", run.id()]);
    assert_fields(&shown, "run outcome journal");
    assert_eq!((text(&shown["run"]["run_id"]), &shown["outcome"]), (run.id(), &run.outcome));
    for (record, seq) in list(&shown["journal"]).iter().zip(1..) {
        assert_eq!((number(&record["seq"]), text(&record["run_id"])), (seq, run.id()));
        assert_ne!(record["event"], "text", "pieces of text are not stored");
    }
    for turn in run.events("turn") {
        assert_eq!(shown["journal"][number(&turn["seq"]) as usize - 1], *turn);
    }
    for content in [GOAL, "Alpha.", "Study part-1.", &finding(1), SYNTHESIS] {
        assert_lacks(&run.trace_text, content);
    }

    let single = PROJECT.program("agent");
    let page = |args: &[&str]| stage.without_model(0, &mut stage.command_of(&single, args)).stdout;
    let (short, full) = (page(&["show", run.id()]), page(&["show", run.id(), "--full"]));
    for fact in [GOAL, "read_file", "Alpha.", "scripted failure", SYNTHESIS, "partial", "$"] {
        assert_contains(&short, fact);
    }
    assert_contains(&full, "Omega.");
    assert!(short.len() < full.len());
    assert_contains(&stage.refused(&["show", "no-such-run"]), "no-such-run");
}

#[test]
fn control_sequences_stay_text_in_every_view() {
    let hostile_write = Reply::text(HOSTILE)
        .and_call(HOSTILE, json!({HOSTILE: HOSTILE}))
        .and_call("read_file", json!({"path": "a.md"}))
        .and_call("write_note", json!({"name": "note", "text": HOSTILE}));
    let replies = in_order([Reply::error(429, HOSTILE), hostile_write]);
    let stage = asking(Scenario::agent(Protocol::Anthropic)).file("a.md", HOSTILE).stage(replies);
    let goal = format!("{HOSTILE}\rforged\nline");
    let (paused, _) = stage.output(&mut Running::start(&mut stage.command(&["run", &goal, "-v"])));
    assert_eq!(paused.code, Some(1), "{paused}");
    let run_id = stage.store().latest_run();
    assert_contains(&paused.stderr, &run_id);
    assert_no_control_characters(&(paused.stdout + &paused.stderr));

    for args in [&["runs"][..], &["show", &run_id, "--full"]] {
        let page = stage.without_model(0, &mut stage.command(args)).stdout;
        assert_contains(&page, "title");
        assert_no_control_characters(&page);
        assert_lacks(&page, "\r");
    }
    assert_eq!(stage.view(&["show", &run_id])["run"]["goal"], goal);
}

#[test]
fn spend_shows_each_limit_and_prune_keeps_the_spending_and_the_runs_that_have_not_ended() {
    let scenario = asking(Scenario::agent(Protocol::Anthropic)).set("AGENT_MONTH_LIMIT_USD", 40.5);
    Store::create(&scenario.store()).set_clock("2031-03-02 12:00");
    let mut stage = scenario.stage(in_order([done(), write("note"), done()]));
    let (old, paused) = (stage.run(GOAL, &[]), stage.run(GOAL, &[]));
    stage.store().advance_clock(20 * DAY);
    let recent = stage.run(GOAL, &["--account", "ada"]);

    stage.refused(&["prune"]);
    assert_eq!(stage.view(&["prune", "--older-than", "7"]), json!({"pruned": 1}));
    assert_eq!(ids(&stage.view(&["runs"])), [recent.id(), paused.id()]);
    assert!(stage.store().journal(old.id()).is_empty());

    let spend = stage.view(&["spend"]);
    let (today, month) = (cost(&recent.exchanges), cost(&stage.server.exchanges()));
    for (limit, variable, period, amount, spent) in [
        ("day", "AGENT_DAY_LIMIT_USD", "2031-03-22", None, today),
        ("month", "AGENT_MONTH_LIMIT_USD", "2031-03", Some(40.5), month),
        ("account-day", "AGENT_ACCOUNT_DAY_LIMIT_USD", "2031-03-22", None, today),
    ] {
        let is_its = |line: &&Value| {
            line["limit"] == limit && (limit != "account-day" || line["account"] == "ada")
        };
        let line = list(&spend["limits"]).iter().find(is_its).expect(limit);
        assert_fields(line, "limit period account variable limit_usd spent_usd reserved_usd");
        assert_eq!(
            (text(&line["variable"]), text(&line["period"])),
            (&*PROJECT.setting(variable), period)
        );
        assert_eq!((line["limit_usd"].as_f64(), Some(money(&line["spent_usd"]))), (amount, spent));
    }
    assert_contains(&stage.without_model(0, &mut stage.command(&["spend"])).stdout, "40.5");
}

#[test]
fn a_run_that_was_killed_is_shown_without_an_outcome_and_with_its_worst_case() {
    let (stage, run_id) = killed_in_turn(0, Scenario::agent(Protocol::Anthropic));

    let shown = stage.view(&["show", &run_id]);
    assert_eq!((text(&shown["run"]["status"]), &shown["outcome"]), ("running", &Value::Null));
    assert!(number(&shown["run"]["tokens_spent"]) >= stage.server.exchanges()[0].worst_case());
}
