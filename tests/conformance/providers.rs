//! The servers that speak Chat Completions, each with its habits. The profiles say which.

use serde_json::json;

use crate::audit::{Run, assert_contains, is_error};
use crate::budget::dense_text;
use crate::retries::assert_charged_exactly;
use crate::scenario::{Scenario, done, in_order, read};
use crate::support::model::{Latch, Profile, Protocol, Reply, Request};
use crate::support::team::{SYNTHESIS, briefs, finding, team_of};

/// Runs the core of the suite on each profile.
macro_rules! on_profiles {
    ($($name:ident: $profile:ident),+ $(,)?) => {$(
        mod $name {
            use crate::support::model::Profile;

            #[test]
            fn the_ceiling_holds() {
                super::the_ceiling_holds(Profile::$profile);
            }

            #[test]
            fn a_team_gets_through_calls_and_faults() {
                super::a_team_gets_through_calls_and_faults(Profile::$profile);
            }
        }
    )+};
}

on_profiles!(
    openai: OpenAi,
    gemini: Gemini,
    xai: XAi,
    ollama: Ollama,
    deepseek: DeepSeek,
    mistral: Mistral,
    openrouter: OpenRouter,
    groq: Groq,
    together: Together,
);

fn agent() -> Scenario {
    Scenario::agent(Protocol::OpenAi)
}

/// A model that reads on, and thinks all that it may, until it is told to answer.
fn the_ceiling_holds(profile: Profile) {
    let scenario = agent().profile(profile).budget(40_000).file("data.txt", dense_text());
    let scenario = scenario.set("AGENT_MAX_OUTPUT_TOKENS", 1000).set("AGENT_MAX_TURNS", 100);
    let script = |request: &Request| {
        if request.is_last_turn() { done() } else { read("data.txt") }.reasoning(u64::MAX)
    };
    if profile == Profile::XAi {
        return assert_ended_by_its_first_overrun(&scenario.overbilled().run(script));
    }
    let run = scenario.run(script);

    assert_eq!((run.status(), run.answer(), run.spent()), ("partial", "Done.", run.bill()));
    assert!(run.exchanges.iter().all(|exchange| exchange.request.allowance <= 1000));
    let refused = run.exchanges.iter().filter(|exchange| exchange.was_refused()).count();
    let habits = match profile {
        Profile::Mistral => 3,
        Profile::OpenAi | Profile::Gemini => 1,
        _ => 0,
    };
    assert!(refused <= habits, "{refused} refusals: a habit is learnt once");
}

fn assert_ended_by_its_first_overrun(run: &Run) {
    assert_eq!(
        (run.status(), run.exchanges.len(), run.spent()),
        ("budget-exceeded", 1, run.bill())
    );
    assert_contains(run.error(), "billed");
}

fn a_team_gets_through_calls_and_faults(profile: Profile) {
    let attempts = Latch::default();
    let script = team_of(briefs(2), move |part, request| match (part, request.results()) {
        (1, []) => match attempts.arrive() {
            0 => Reply::brief_error(429),
            1 => Reply::empty().and_raw_call("read_file", "{path: a.md}"),
            _ => both_files(),
        },
        (_, [_, _]) => Reply::report(&finding(part), &["a.md", "漢字.md"]).reasoning(300),
        _ => both_files(),
    });
    let scenario = Scenario::team(Protocol::OpenAi).profile(profile);
    let run = scenario.file("a.md", "Alpha.").file("漢字.md", "Beta.").run(script);

    assert_eq!((run.status(), run.answer()), ("ok", SYNTHESIS));
    for worker in run.workers() {
        assert_eq!(worker["citations"], json!(["a.md", "漢字.md"]));
    }
}

fn both_files() -> Reply {
    read("a.md").and_call("read_file", json!({"path": "漢字.md"})).reasoning(300)
}

#[test]
fn a_whole_reply_may_end_with_any_of_the_usual_words_or_with_none() {
    let endings: [fn(Reply) -> Reply; 3] =
        [Reply::no_stop_reason, |it| it.stop_reason(""), |it| it.stop_reason("eos_token")];
    for ending in endings {
        let run = agent().file("a.md", "Alpha.").run(in_order([read("a.md"), done()].map(ending)));

        assert_eq!((run.status(), run.answer()), ("ok", "Done."));
        assert!(!is_error(&run.request(1).results()[0]));
    }
}

#[test]
fn a_lasting_error_keeps_the_servers_words_whatever_its_shape() {
    const WORDS: &str = "No such deployment.";
    for (status, body) in [
        (200, json!({"error": {"code": 402, "message": WORDS}})),
        (404, json!({"detail": WORDS})),
        (400, json!([{"error": {"code": 400, "message": WORDS}}])),
        (403, json!({"error": WORDS})),
    ] {
        let run = agent().run(in_order([Reply::error_body(status, body)]));

        assert_eq!(run.status(), "failed");
        assert_contains(run.error(), WORDS);
        assert_charged_exactly(&run);
    }
}

#[test]
fn a_malformed_call_that_the_server_catches_is_tried_again_at_an_unknown_cost() {
    let malformed = Reply::empty().and_raw_call("read_file", "<function=read_file>");
    let run = agent().profile(Profile::Groq).run(in_order([malformed, done()]));

    assert_eq!(run.status(), "ok");
    assert_charged_exactly(&run);
}

#[test]
fn a_model_whose_tools_need_the_responses_protocol_gets_an_error_that_names_the_setting() {
    let words = "Function tools with reasoning_effort are not supported for this model in \
                 /v1/chat/completions. To use function tools, use /v1/responses or set \
                 reasoning_effort to 'none'.";
    let run = agent().set("AGENT_EFFORT_DEFAULT", "high").run(move |_| Reply::error(400, words));

    assert_eq!((run.status(), run.spent()), ("failed", 0));
    run.assert_blames("AGENT_PROVIDER");
    assert_contains(run.error(), "openai-responses");
    assert!(run.exchanges.iter().all(|exchange| exchange.request.effort() == Some("high")));
}

/// The server counts a request with no cap as a violation.
#[test]
fn a_server_that_refuses_every_cap_is_never_sent_none() {
    let run = agent().run(|request| {
        let has_newer = request.body.get("max_completion_tokens").is_some();
        let field = if has_newer { "max_completion_tokens" } else { "max_tokens" };
        Reply::error(400, format!("Unknown field: {field}"))
    });

    assert_eq!(run.status(), "failed");
    assert!(run.exchanges.len() <= 3);
}

#[test]
fn a_cap_whose_value_is_refused_is_not_dropped() {
    let words = "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]";
    let run = agent().profile(Profile::DeepSeek).run(in_order([Reply::error(400, words)]));

    assert_eq!(run.status(), "failed");
    assert_contains(run.error(), words);
}
