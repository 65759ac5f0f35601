//! How a worker ends, and what may come back from it.

use serde_json::json;

use crate::audit::{assert_contains, assert_lacks, is_error, list, text};
use crate::scenario::{Scenario, read};
use crate::support::model::{Protocol, Reply};
use crate::support::team::{briefs, finding, report, team_of};

#[test]
fn a_worker_is_told_to_report_before_its_steps_run_out() {
    // The single agent's limits do not apply in a team.
    let team = |protocol| {
        Scenario::team(protocol).set("AGENT_MAX_TURNS", 1).set("AGENT_MAX_TOTAL_TOKENS", 1000)
    };
    assert_workers_take(15, team(Protocol::Anthropic));
    assert_workers_take(3, team(Protocol::OpenAi).set("AGENTS_WORKER_MAX_STEPS", 3));
}

fn assert_workers_take(steps: usize, team: Scenario) {
    let run = team.run(team_of(briefs(4), |part, request| match part {
        1 if request.is_last_turn() => report(part),
        3 => Reply::text("Plain words."),
        4 => Reply::report(" ", &[]),
        _ => Reply::call("current_time", json!({})),
    }));

    assert_eq!(run.worker_statuses(), ["partial", "failed", "ok", "failed"]);
    assert_contains(text(&run.workers()[0]["error"]), "AGENTS_WORKER_MAX_STEPS");
    assert!(run.caps().contains(&"turns"));
    for part in [1, 2] {
        assert_eq!(
            (run.part(part).len(), &run.workers()[part - 1]["steps"]),
            (steps, &json!(steps))
        );
    }
    assert_eq!(run.workers()[2]["summary"], "Plain words.");
}

#[test]
fn a_report_is_cut_to_size() {
    assert_reports_are_cut_to(4000, Scenario::team(Protocol::Anthropic));
    let team = Scenario::team(Protocol::Responses).set("AGENTS_SUMMARY_CHAR_LIMIT", 301);
    assert_reports_are_cut_to(301, team);
}

fn assert_reports_are_cut_to(limit: usize, team: Scenario) {
    let long_path = format!("{0}/{0}.md", "long".repeat(40));
    let files: Vec<String> =
        [long_path].into_iter().chain((0..30).map(|n| format!("f{n}.md"))).collect();
    let team = files.iter().fold(team, |team, file| team.file(file, "A needle."));
    let long = format!("{}{}THE END", "🦀".repeat(400), "word ".repeat(900));
    let run = team.run(team_of(briefs(3), move |part, request| match (part, request.turn()) {
        (1, 0) => Reply::call("search_files", json!({"query": "needle"})),
        (1, _) => Reply::report(&long, &Vec::from_iter(files.iter().map(String::as_str))),
        (2, _) => Reply::text(&long),
        (_, 0) => Reply::call(
            "submit_report",
            json!({"summary": "Short.", "citations": [], "transcript": "SMUGGLED"}),
        ),
        _ => report(part),
    }));

    assert_eq!(run.worker_statuses(), ["ok"; 3]);
    for worker in &run.workers()[..2] {
        let length = text(&worker["summary"]).chars().count();
        assert!((limit * 2 / 3..=limit).contains(&length), "{length} characters");
    }
    let citations = list(&run.workers()[0]["citations"]);
    assert!((19..=20).contains(&citations.len()));
    assert!(citations.iter().all(|citation| text(citation).chars().count() <= 200));
    for leak in ["THE END", "SMUGGLED"] {
        assert!(!run.synthesis().mentions(leak), "{leak}");
        assert_lacks(&run.finished.stdout, leak);
    }
}

#[test]
fn a_citation_must_name_what_that_worker_saw() {
    const SEEN: [&str; 4] =
        ["./docs/opened.md", "found one.md:1", "docs/opened.md:1-2", "docs/opened.md#L2"];
    const UNSEEN: [&str; 7] = [
        "invented.md",
        "opened.md",
        "docs",
        "absent.md",
        "mentioned.md",
        "sibling.md",
        "queried.md",
    ];
    let script = team_of(briefs(2), |part, request| match (part, request.turn()) {
        (1, 0) => read("sibling.md"),
        (1, _) => report(part),
        (_, 0) => read("docs/opened.md")
            .and_call("read_file", json!({"path": "absent.md"}))
            .and_call("search_files", json!({"query": "needle"}))
            .and_call("search_files", json!({"query": "queried.md"})),
        _ => Reply::report(&finding(part), &[&UNSEEN[..], &SEEN[..]].concat()),
    });
    let run = Scenario::team(Protocol::OpenAi)
        .file("docs/opened.md", "See\nmentioned.md for more.")
        .file("found one.md", "A needle.")
        .file("mentioned.md", "Never opened.")
        .file("sibling.md", "Opened by another worker.")
        .flags(&["--sequential"])
        .run(script);

    let removed = run.events("citation_removed");
    assert_eq!(Vec::from_iter(removed.iter().map(|line| text(&line["citation"]))), UNSEEN);
    assert_eq!(list(&run.workers()[1]["citations"]).len(), SEEN.len());
    assert!(!run.synthesis().mentions("invented.md"));
}

#[test]
fn a_report_that_is_cut_off_or_invalid_may_be_made_again() {
    let run = Scenario::team(Protocol::Responses).run(team_of(briefs(3), |part, request| {
        match (part, request.turn()) {
            (1, 0) => Reply::report("It looks whole.", &[]).cut_off(),
            (2, 0) => Reply::call("submit_report", json!({"summary": 7, "citations": "a.md"})),
            (3, 0) => read("absent.md")
                .and_call("submit_report", json!({"summary": finding(part), "citations": []})),
            _ => report(part),
        }
    }));

    assert_eq!(
        Vec::from_iter(run.workers().iter().map(|worker| text(&worker["summary"]))),
        [1, 2, 3].map(finding)
    );
    assert!([1, 2].iter().all(|part| is_error(&run.part(*part)[1].request.results()[0])));
}

#[test]
fn a_file_beyond_the_cut_of_a_listing_cannot_be_cited() {
    let files = Vec::from_iter((100..200).map(|n| format!("folder/file-{n}.md")));
    let scenario = Scenario::team(Protocol::Anthropic).set("AGENT_TOOL_RESULT_CHAR_LIMIT", 300);
    let scenario = files.iter().fold(scenario, |scenario, file| scenario.file(file, "A needle."));
    let run =
        scenario.run(team_of(briefs(2), move |part, request| match (part, request.results()) {
            (1, []) => Reply::call("list_files", json!({})),
            (_, []) => Reply::call("search_files", json!({"query": "needle"})),
            (_, results) => {
                let unseen = files.iter().filter(|file| !results[0].text.contains(*file));
                Reply::report(&finding(part), &Vec::from_iter(unseen.map(String::as_str).take(20)))
            }
        }));

    assert!(run.workers().iter().all(|worker| worker["citations"] == json!([])));
}
