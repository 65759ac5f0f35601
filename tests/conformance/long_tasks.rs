//! Conversations that outgrow the model's window.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::audit::{Run, assert_contains};
use crate::money::list_price;
use crate::resume::stalling;
use crate::scenario::{GOAL, Scenario, Script, done, in_order, next_turn, read, write};
use crate::support::model::{Protocol, Reply, Request, Role};
use crate::support::team::{SYNTHESIS, briefs, finding};

on_each_protocol!(when_the_server_says_that_the_window_is_passed_the_task_goes_on_from_a_summary);

const WINDOW: u64 = 30_000;
const SUMMARY: &str = "So far every page was dull.";

fn library(scenario: Scenario, pages: usize, bytes: usize) -> Scenario {
    let text = |page| format!("Page {page}: {}", "lorem ipsum ".repeat(bytes / 12));
    let scenario = scenario.window(WINDOW).budget(50_000_000).set("AGENT_SANDBOX_MODE", "allow");
    (1..=pages).fold(scenario, |scenario, page| scenario.file(&format!("{page}.md"), text(page)))
}

fn page_in(request: &Request) -> Option<usize> {
    request.results().first()?.text.strip_prefix("Page ")?.split(':').next()?.parse().ok()
}

/// Makes the `opening` call, reads each page once, and gives the `ending`. It keeps count of the
/// pages itself, as a summary may be asked for in place of showing it the last one.
fn reader(pages: usize, opening: Reply, ending: Reply) -> impl Script {
    let asked = AtomicUsize::new(0);
    move |request| {
        if request.role() == Role::Summarizer {
            return Reply::text(SUMMARY);
        }
        if request.turn() == 0 && !request.mentions(SUMMARY) {
            return opening.clone();
        }
        let next = 1 + page_in(request).unwrap_or_else(|| asked.load(Ordering::SeqCst));
        asked.store(next, Ordering::SeqCst);
        if next > pages { ending.clone() } else { read(&format!("{next}.md")) }
    }
}

/// The first request after each summary.
fn fresh_starts(run: &Run) -> Vec<&Request> {
    let requests = run.exchanges.iter().map(|exchange| &*exchange.request);
    requests
        .filter(|it| it.turn() == 0 && it.role() != Role::Summarizer && it.mentions(SUMMARY))
        .collect()
}

#[test]
fn two_hundred_turns_fit_a_small_window_across_three_kills() {
    let script = reader(200, write("begun.md"), done());
    let (script, early) = stalling(|request| page_in(request) == Some(20), script);
    let (script, summary) = stalling(|request| request.role() == Role::Summarizer, script);
    let (script, late) = stalling(|request| page_in(request) >= Some(170), script);
    let mut entry = list_price();
    entry["context_window"] = json!(WINDOW);
    // The write, the pages and the answer take 202 turns, so a summary must not count as one.
    let scenario = Scenario::agent(Protocol::Anthropic).priced(entry).set("AGENT_MAX_TURNS", 203);
    let mut stage = library(scenario, 200, 1200).stage(script);

    let mut process = stage.begin(GOAL, &[]);
    for moment in [early, summary, late] {
        moment.wait_for(1);
        let run_id = stage.kill(process);
        process = stage.resume(&run_id);
    }
    let run = stage.finish(&mut process);

    assert_eq!((run.status(), run.answer(), run.events("tool_call").len()), ("ok", "Done.", 201));
    assert!(!run.exchanges.iter().any(|it| it.was_refused()), "the window was known, and passed");
    let starts = fresh_starts(&run);
    assert!((3..=8).contains(&starts.len()), "{} summaries", starts.len());
    assert_eq!(run.exchanges.len(), 202 + starts.len() + 3, "a finished turn was repeated");
    assert!(starts.iter().all(|request| request.mentions(GOAL) && request.mentions("begun.md")));
}

fn when_the_server_says_that_the_window_is_passed_the_task_goes_on_from_a_summary(
    protocol: Protocol,
) {
    let scenario = Scenario::agent(protocol).set("AGENT_MAX_TURNS", 20);
    let run = library(scenario, 15, 7800).run(reader(15, write("begun.md"), done()));

    assert_eq!((run.status(), run.events("tool_call").len(), run.spent()), ("ok", 16, run.bill()));
    assert!(!fresh_starts(&run).is_empty());
    for request in run.requests_of(Role::Summarizer) {
        assert_eq!((request.tools.len(), request.messages.len()), (0, 1));
        assert!(request.mentions("lorem ipsum") && request.mentions(GOAL));
    }
}

#[test]
fn a_reply_that_ran_into_the_window_leads_to_a_summary_too() {
    let full = Reply::text("As I was say").stop_reason("model_context_window_exceeded");
    let replies = [read("1.md"), full, Reply::text(SUMMARY), done()];
    let run = library(Scenario::agent(Protocol::Anthropic), 1, 7800).run(in_order(replies));

    assert_eq!((run.status(), run.answer()), ("ok", "Done."));
    assert_eq!((run.request(2).role(), fresh_starts(&run).len()), (Role::Summarizer, 1));
}

#[test]
fn a_goal_that_is_itself_past_the_window_fails_at_little_cost() {
    let scenario = Scenario::agent(Protocol::Anthropic).goal("long ".repeat(20_000));
    let run = library(scenario, 0, 0).run(|_| Reply::text(SUMMARY));

    assert_eq!(run.status(), "failed");
    assert_contains(run.error(), "too long");
    assert!(run.bill() <= WINDOW);
}

#[test]
fn a_follow_up_that_passes_the_window_keeps_its_own_goal() {
    let (goal, long) = (format!("And now? {}", "More. ".repeat(7000)), "Words. ".repeat(6000));
    let replies = [Reply::text(long).reasoning(u64::MAX), Reply::text(SUMMARY), done()];
    let mut stage = library(Scenario::agent(Protocol::Anthropic), 0, 0).stage(in_order(replies));
    let first = stage.run(GOAL, &[]);
    let second = stage.run(&goal, &["--after", first.id()]);

    assert_eq!(second.status(), "ok");
    assert!(second.requests_of(Role::Summarizer).iter().all(|request| request.mentions(GOAL)));
    assert!(fresh_starts(&second)[0].mentions(goal.trim()));
}

#[test]
fn a_worker_may_cite_what_it_read_before_a_summary() {
    let worker = reader(15, next_turn(), Reply::report(&finding(1), &["1.md", "15.md", "16.md"]));
    let scenario = Scenario::team(Protocol::Responses)
        .set("AGENTS_WORKER_MAX_STEPS", 20)
        .set("AGENTS_WORKER_TOKEN_BUDGET", 5_000_000);
    let run = library(scenario, 16, 7800).run(move |request| match request.role() {
        Role::Planner => Reply::plan(briefs(1)),
        Role::Synthesizer => Reply::text(SYNTHESIS),
        _ => worker(request),
    });

    assert_eq!((run.status(), &run.workers()[0]["citations"]), ("ok", &json!(["1.md", "15.md"])));
    assert!(fresh_starts(&run)[0].mentions("Study part-1."));
}
