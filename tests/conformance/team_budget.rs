//! How one budget is divided among a team.

use serde_json::json;

use crate::PROJECT;
use crate::audit::{assert_contains, text, usage_of};
use crate::budget::dense_text;
use crate::scenario::{Scenario, in_order, no_model, read};
use crate::support::model::{Latch, Protocol, Reply, Request, Role, peak_exposure};
use crate::support::team::{SYNTHESIS, briefs, report, team_of};

fn readers(protocol: Protocol) -> Scenario {
    Scenario::team(protocol).bytes_per_token(1).file("data.txt", dense_text())
}

/// Takes all the output and all the tool results that it can get, until it is told to report.
fn greedy(part: usize, request: &Request) -> Reply {
    if request.is_last_turn() {
        let length = request.allowance.saturating_sub(200).min(3900);
        let summary = format!("Start of {part}. {} End of {part}.", "7".repeat(length as usize));
        return Reply::report(&summary, &["data.txt"]).reasoning(u64::MAX);
    }
    read("data.txt").and_call("search_files", json!({"query": "quoted"})).reasoning(u64::MAX)
}

#[test]
fn the_default_five_all_start_and_all_report_however_greedy() {
    let run = readers(Protocol::Responses).flags(&["--parallel"]).run(team_of(briefs(5), greedy));

    assert_eq!((run.status(), run.answer()), ("partial", SYNTHESIS));
    assert_eq!(run.worker_statuses(), ["partial"; 5]);
    assert_eq!(run.synthesis().allowance, 16_384);
    for (part, worker) in (1..).zip(run.workers()) {
        assert!(peak_exposure(&run.part(part)) <= 75_000, "more than a fifth of the run");
        assert!(usage_of(worker) > 25_000, "most of a share went unused");
        assert!(run.synthesis().mentions(text(&worker["summary"])));
    }
}

#[test]
fn a_small_share_still_buys_a_report() {
    let run = readers(Protocol::Anthropic)
        .set("AGENTS_WORKER_TOKEN_BUDGET", 16_000)
        .run(team_of(briefs(1), greedy));

    assert_eq!((run.answer(), run.worker_statuses()), (SYNTHESIS, vec!["partial"]));
    let seen = run.part(1);
    assert!(peak_exposure(&seen) <= 16_000);
    assert!(seen.len() >= 2 && seen.last().unwrap().request.allowance >= 1024);
}

#[test]
fn a_lost_attempt_does_not_take_the_report_turn() {
    let attempts = Latch::default();
    let script = team_of(briefs(1), move |part, request| {
        if attempts.arrive() < 2 && !request.is_last_turn() {
            return Reply::brief_error(500);
        }
        greedy(part, request)
    });
    let run = readers(Protocol::OpenAi).set("AGENTS_WORKER_TOKEN_BUDGET", 18_000).run(script);

    assert_eq!((run.answer(), run.worker_statuses()), (SYNTHESIS, vec!["partial"]));
    assert!(peak_exposure(&run.part(1)) <= 18_000);
}

#[test]
fn summaries_are_clipped_evenly_when_synthesis_cannot_afford_them() {
    // At four bytes a token a summary is cheap to write, but its bound as input is its bytes.
    let script = team_of(briefs(3), |part, request| {
        let crabs = "🦀".repeat(request.allowance as usize - 50);
        Reply::text(format!("Start of {part}. {crabs}"))
    });
    let run = Scenario::team(Protocol::Responses)
        .bytes_per_token(4)
        .budget(150_000)
        .set("AGENT_MAX_OUTPUT_TOKENS", 30_000)
        .set("AGENTS_WORKER_TOKEN_BUDGET", 150_000)
        .set("AGENTS_SUMMARY_CHAR_LIMIT", 30_000)
        .set("AGENTS_WORKER_MAX_STEPS", 1)
        .run(script);

    assert_eq!((run.status(), run.answer()), ("partial", SYNTHESIS));
    let crabs = |text: &str| text.matches('🦀').count();
    let kept = Vec::from_iter(run.synthesis().opening().split("Start of").skip(1).map(crabs));
    assert_eq!(kept.len(), 3);
    assert!(kept[0] < crabs(text(&run.workers()[0]["summary"])), "nothing had to be clipped");
    assert!(kept.iter().all(|count| *count > 1000 && count.abs_diff(kept[0]) < 50), "{kept:?}");
}

#[test]
fn a_plan_that_cannot_be_paid_for_is_refused_before_any_worker_starts() {
    let small_run = Scenario::team(Protocol::Anthropic)
        .budget(20_000)
        .set("AGENTS_WORKER_TOKEN_BUDGET", 20_000);
    let small_cap = Scenario::team(Protocol::Anthropic).set("AGENTS_WORKER_TOKEN_BUDGET", 4_000);
    for (scenario, to_raise) in
        [(small_run, "AGENTS_RUN_TOKEN_BUDGET"), (small_cap, "AGENTS_WORKER_TOKEN_BUDGET")]
    {
        let run = scenario.run(in_order([Reply::plan(briefs(5))]));

        assert_eq!((run.status(), run.caps()), ("budget-exceeded", vec!["tokens"]));
        assert_contains(run.error(), &PROJECT.setting(to_raise));
    }
}

#[test]
fn a_budget_too_small_to_plan_sends_nothing() {
    let run = Scenario::team(Protocol::Anthropic).budget(1000).run(no_model);

    assert_eq!((run.status(), run.spent()), ("budget-exceeded", 0));
}

#[test]
fn workers_that_never_report_run_out_of_tokens() {
    let run =
        readers(Protocol::OpenAi).budget(100_000).run(team_of(briefs(2), |_, _| read("data.txt")));

    assert_eq!(
        (run.status(), run.worker_statuses()),
        ("budget-exceeded", vec!["budget-exceeded"; 2])
    );
    assert!(run.requests_of(Role::Synthesizer).is_empty());
    assert!(peak_exposure(&run.part(1)) <= 20_000, "more than a fifth of the run");
}

#[test]
fn one_overbilled_worker_halts_the_whole_run() {
    let script = team_of(briefs(3), |part, _| match part {
        1 => report(part),
        _ => read("data.txt").output_tokens(30_000),
    });
    let run = readers(Protocol::Anthropic).overbilled().flags(&["--sequential"]).run(script);

    assert_eq!(
        (run.status(), run.exchanges.len(), run.spent()),
        ("budget-exceeded", 3, run.bill())
    );
    assert_contains(run.error(), "billed");
    assert_contains(run.error(), "reserved");
}

#[test]
fn a_wordy_worker_keeps_its_report_turn() {
    let script = team_of(briefs(3), |part, request| {
        let bytes = (request.allowance as usize - 40) * 4;
        match part {
            _ if request.is_last_turn() => report(part),
            1 => Reply::text("🦀".repeat(bytes / 4))
                .and_call("read_file", json!({"path": "data.txt"})),
            2 => Reply::call("search_files", json!({"query": "é".repeat(bytes / 2)})),
            _ => (0..8).fold(Reply::empty(), |reply, _| {
                reply.and_call("read_file", json!({"path": "data.txt"}))
            }),
        }
    });
    let run = readers(Protocol::Responses)
        .bytes_per_token(4)
        .set("AGENTS_WORKER_TOKEN_BUDGET", 30_000)
        .run(script);

    assert_eq!(run.worker_statuses(), ["partial"; 3]);
}

#[test]
fn an_overbilled_synthesis_is_reported_too() {
    let replies =
        [Reply::plan(briefs(1)), report(1), Reply::text(SYNTHESIS).output_tokens(500_000)];
    let run = Scenario::team(Protocol::OpenAi).overbilled().run(in_order(replies));

    assert_eq!((run.status(), run.spent()), ("budget-exceeded", run.bill()));
    assert_contains(run.error(), "billed");
}
