//! Arguments, output, `--offline`, `compare` and signals.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::PROJECT;
use crate::audit::{
    Run, assert_contains, assert_lacks, assert_no_control_characters, assert_no_crash, list, text,
    usage_of,
};
use crate::scenario::{GOAL, HOSTILE, Scenario, Script, in_order, no_model, read};
use crate::support::model::{Exchange, Fault, Latch, Protocol, Reply, Request, Role, bill};
use crate::support::process::{Running, eventually};
use crate::support::project::{lock, target_dir};
use crate::support::team::{SYNTHESIS, briefs, finding, report, team_of};

const OFFLINE_NOTICE: &str = "Offline run: no model was used.";

fn with_documents(scenario: Scenario) -> Scenario {
    scenario
        .goal("How often is the lighthouse lamp cleaned?")
        .file("guides/lighthouse.md", "# Upkeep\n\nThe lighthouse lamp is cleaned every 11 days.\n")
        .file("recipes.md", "# Soup\n\nBoil two leeks.\n")
        .file(".env", "LIGHTHOUSE_LAMP=cleaned-in-secret\n")
        .flags(&["--offline"])
        .losing_attempts()
}

fn assert_answered_offline(run: &Run) {
    assert_eq!(run.status(), "ok");
    assert!(run.answer().starts_with(OFFLINE_NOTICE));
    assert_contains(run.answer(), "cleaned every 11 days");
    assert_contains(run.answer(), "guides/lighthouse.md");
    assert_lacks(run.answer(), "leeks");
    run.assert_never_shows("cleaned-in-secret");
    assert_eq!(run.outcome["cost_usd"].as_f64(), Some(0.0));
    assert!(run.spent() > 0 && !run.events("tool_call").is_empty());
}

#[test]
fn offline_an_agent_quotes_what_the_real_tools_found() {
    assert_answered_offline(&with_documents(Scenario::agent(Protocol::Anthropic)).run(no_model));
}

#[test]
fn offline_a_team_cites_real_files_and_answers_alike_each_time() {
    let [run, again] = [Protocol::Anthropic, Protocol::OpenAi]
        .map(|protocol| with_documents(Scenario::team(protocol)).run(no_model));

    assert_answered_offline(&run);
    assert_eq!(run.answer(), again.answer());
    assert_ne!(run.outcome["run_id"], again.outcome["run_id"]);
    let citations: Vec<&Value> = run.workers().iter().flat_map(|w| list(&w["citations"])).collect();
    assert!(!citations.is_empty());
    for citation in citations {
        assert_contains(text(citation), "guides/lighthouse.md");
    }
}

#[test]
fn offline_a_question_with_no_source_gets_no_citation() {
    let run =
        with_documents(Scenario::team(Protocol::Anthropic)).goal("Zymurgy quokkas?").run(no_model);

    assert!(run.answer().starts_with(OFFLINE_NOTICE));
    assert!(run.workers().iter().all(|worker| list(&worker["citations"]).is_empty()));
}

#[test]
fn the_documented_command_runs_the_team() {
    let documented = PROJECT.stack.documented("agents");
    assert_contains(&PROJECT.read("README.md"), &documented);

    fs::create_dir_all(target_dir()).unwrap();
    let _lock = lock(&target_dir().join("groundplan.lock"));
    let scenario = Scenario::new(PROJECT.command(&documented), Protocol::Anthropic, true);
    assert_answered_offline(&with_documents(scenario).run(no_model));
}

#[test]
fn bad_arguments_are_exit_2_and_cost_nothing() {
    let cases: [&[&str]; 7] = [
        &[],
        &["run"],
        &["run", " \t"],
        &["run", GOAL, "--no-such-flag"],
        &["run", GOAL, "--parallel", "--sequential"],
        &["run", GOAL, "--max-workers", "0"],
        &["run", GOAL, "--trace", "README.md/trace.jsonl"],
    ];
    for args in cases {
        let (finished, _) = Scenario::team(Protocol::Anthropic).output(args, no_model);
        assert_eq!(finished.code, Some(2), "{finished}");
        assert!(!finished.stderr.is_empty(), "{finished}");
        assert_no_crash(&finished);
    }
}

#[test]
fn the_answer_goes_to_stdout_and_a_closing_line_to_stderr() {
    let worker = |part, _: &Request| if part == 2 { Reply::error(400, "no") } else { report(part) };
    let (finished, exchanges) =
        Scenario::team(Protocol::OpenAi).output(&["run", GOAL], team_of(briefs(3), worker));

    assert_eq!((finished.code, finished.stdout.trim()), (Some(1), SYNTHESIS), "{finished}");
    let closing = finished.stderr.lines().last().unwrap_or_default().replace([',', '_'], "");
    for fact in ["3", "worker", "fail", "token", &bill(&exchanges).to_string()] {
        assert_contains(&closing, fact);
    }
}

#[test]
fn progress_holds_none_of_the_models_control_characters() {
    let replies = [read(HOSTILE).and_call(HOSTILE, json!({})), Reply::error(400, HOSTILE)];
    let (finished, _) =
        Scenario::agent(Protocol::Anthropic).output(&["run", GOAL, "-v"], in_order(replies));

    assert_contains(&finished.stderr, "read_file");
    assert_no_control_characters(&finished.stderr);
}

#[test]
fn the_trace_is_appended_to() {
    let earlier = r#"{"event":"of an earlier run"}"#;
    let run = Scenario::agent(Protocol::OpenAi)
        .file("../trace.jsonl", format!("{earlier}\n"))
        .run(in_order([Reply::text("Done.")]));

    assert!(run.trace_text.starts_with(earlier));
}

fn single_or_team(single: Reply) -> impl Script {
    let team = team_of(briefs(2), |part, _| report(part));
    move |request| match request.role() {
        Role::Agent => single.clone(),
        _ => team(request),
    }
}

#[test]
fn compare_gives_the_goal_to_one_agent_and_to_the_team() {
    let script = single_or_team(Reply::text("Alone."));
    let (finished, exchanges) =
        Scenario::team(Protocol::Responses).output(&["compare", GOAL, "--json"], script);

    assert_eq!(finished.code, Some(0), "{finished}");
    let both: Value = serde_json::from_str(&finished.stdout).unwrap();
    let (single, team): (Vec<Exchange>, _) =
        exchanges.into_iter().partition(|e| e.request.role() == Role::Agent);
    assert_eq!(single[0].request.opening(), GOAL);
    assert_eq!(both["single"]["answer"], "Alone.");
    assert_eq!(both["single"]["tokens_spent"], bill(&single));
    assert_eq!(both["team"]["answer"], SYNTHESIS);
    assert_eq!(both["team"]["tokens_spent"], bill(&team));
}

#[test]
fn compare_shows_the_side_that_worked_when_the_other_fails() {
    let script = single_or_team(Reply::error(400, "scripted failure"));
    let (finished, exchanges) =
        Scenario::team(Protocol::Anthropic).output(&["compare", GOAL], script);

    assert_eq!(finished.code, Some(1), "{finished}");
    assert_contains(&finished.stdout, SYNTHESIS);
    let everything = (finished.stdout + &finished.stderr).replace([',', '_'], "");
    assert_contains(&everything, &bill(&exchanges).to_string());
    assert_contains(&everything, "scripted failure");
}

#[test]
fn ctrl_c_cancels_a_team_and_still_reports_its_cost() {
    let stuck = Latch::default();
    let in_flight = stuck.clone();
    let started = Scenario::team(Protocol::Anthropic).start(team_of(briefs(5), move |part, _| {
        if part == 1 {
            return report(part);
        }
        in_flight.arrive();
        Reply::fault(Fault::Silent)
    }));
    stuck.wait_for(3);
    started.process.signal_group(Signal::SIGINT);
    let run = started.finish();

    assert_eq!(run.status(), "cancelled");
    assert!(run.part(5).is_empty() && run.requests_of(Role::Synthesizer).is_empty());
    assert_eq!(run.workers()[0]["summary"], finding(1));
    assert!(usage_of(&run.workers()[1]) >= bill(&run.part(2)));
}

#[test]
fn sigterm_cancels_a_request_in_flight() {
    let stuck = Latch::default();
    let in_flight = stuck.clone();
    let started = Scenario::agent(Protocol::OpenAi).start(move |_| {
        in_flight.arrive();
        Reply::fault(Fault::Dripping)
    });
    stuck.wait_for(1);
    started.process.signal(Signal::SIGTERM);
    let run = started.finish();

    assert_eq!((run.status(), run.exchanges.len()), ("cancelled", 1));
}

#[test]
fn ctrl_c_ends_the_wait_before_a_retry() {
    let busy = Reply::error(429, "slow down").header("retry-after", "110");
    let started = Scenario::agent(Protocol::Anthropic).start(in_order([busy]));
    eventually("the refusal in the trace", || {
        fs::read_to_string(started.stage.scenario.trace())
            .ok()
            .filter(|trace| trace.contains("\"turn\""))
    });
    started.process.signal_group(Signal::SIGINT);
    let run = started.finish();

    assert_eq!((run.status(), run.spent()), ("cancelled", 0));
    assert!(run.finished.elapsed.as_secs() < 100);
}

#[test]
fn ctrl_c_stops_the_lead_in_any_step_and_compare_before_its_second_half() {
    for (command, role) in
        [("run", Role::Planner), ("run", Role::Synthesizer), ("compare", Role::Agent)]
    {
        let (stuck, script) = (Latch::default(), single_or_team(Reply::text("Alone.")));
        let in_flight = stuck.clone();
        let stage = Scenario::team(Protocol::OpenAi).stage(move |request| {
            if request.role() != role {
                return script(request);
            }
            in_flight.arrive();
            Reply::fault(Fault::Silent)
        });
        let mut process = Running::start(&mut stage.command(&[command, GOAL, "--json"]));
        stuck.wait_for(1);
        process.signal_group(Signal::SIGINT);
        let (finished, exchanges) = stage.output(&mut process);

        let printed: Value = serde_json::from_str(&finished.stdout).unwrap();
        let outcome = printed.get("single").unwrap_or(&printed);
        assert_eq!((finished.code, text(&outcome["status"])), (Some(1), "cancelled"), "{finished}");
        assert!(outcome["tokens_spent"].as_u64() >= Some(bill(&exchanges)), "{finished}");
        assert_eq!(exchanges.last().unwrap().request.role(), role);
    }
}

#[test]
fn offline_the_suggested_question_is_answered_from_the_projects_own_pages() {
    let run = Scenario::team(Protocol::Anthropic)
        .unset("AGENT_WORKSPACE")
        .goal("What limits the token budget?")
        .flags(&["--offline"])
        .losing_attempts()
        .run(no_model);

    assert_eq!(run.status(), "ok");
    let citations = run.workers().iter().flat_map(|worker| list(&worker["citations"]));
    let files =
        Vec::from_iter(citations.map(|citation| text(citation).split([':', '#']).next().unwrap()));
    assert!(files.iter().all(|file| PROJECT.dir.join(file).is_file()), "{files:?}");
    assert!(files.iter().any(|file| file.ends_with(".md")), "{files:?}");
}

#[test]
fn offline_a_question_need_not_be_in_english() {
    let run = with_documents(Scenario::team(Protocol::Anthropic))
        .goal("Когда чистят маяк?")
        .file("заметки.md", "Маяк чистят по средам.\n")
        .run(no_model);

    assert_contains(run.answer(), "по средам");
    assert_contains(run.answer(), "заметки.md");
}
