//! Replies that are cut off, empty, refused or malformed. The server checks what is sent back.

use serde_json::{Value, json};

use crate::audit::{assert_contains, is_error};
use crate::scenario::{Scenario, done, in_order, read};
use crate::support::model::{Protocol, Reply, Role, Usage};
use crate::support::team::{SYNTHESIS, briefs, report};

on_each_protocol!(
    text_stays_text,
    a_cut_off_or_broken_call_is_not_run,
    missing_and_repeated_call_ids_are_replaced,
    an_empty_reply_is_dropped_and_nudged_once,
    a_cut_off_answer_keeps_its_text_but_is_not_ok,
    a_refusal_is_not_ok_and_keeps_its_reason,
    a_reply_of_the_wrong_shape_fails_without_a_crash,
    blank_text_beside_a_call_is_not_sent_back_to_be_refused,
    a_model_that_only_thinks_is_told_once_to_be_brief,
    half_a_character_in_a_reply_is_mended,
);

fn text_stays_text(protocol: Protocol) {
    let text = "Ünï 漢字 🦀 \"q\" \\n {{x}} {0} %s $HOME `id`\u{2028}\n\tend";
    let run = Scenario::agent(protocol).goal(text).run(in_order([Reply::text(text)]));

    assert_eq!((run.request(0).opening(), run.answer()), (text, text));
}

fn note(name: &str) -> Reply {
    Reply::call("write_note", json!({"name": name, "text": "Half a thought"}))
}

fn a_cut_off_or_broken_call_is_not_run(protocol: Protocol) {
    let mut replies = vec![
        note("whole-looking").cut_off(),
        Reply::empty().and_raw_call("write_note", r#"{"name": "torn", "te"#).cut_off(),
        Reply::empty().and_raw_call("write_note", "{name: not-json}"),
        Reply::empty().and_raw_call("write_note", r#"{"name": "n", "text": NaN}"#),
        Reply::empty().and_raw_call("write_note", r#"["not", "an object"]"#),
    ];
    if protocol == Protocol::OpenAi {
        replies.push(note("mislabelled").output_tokens(4096));
    }
    let spoilt = replies.len();
    replies.push(Reply::text("Done."));
    let run = Scenario::agent(protocol)
        .set("AGENT_SANDBOX_MODE", "allow")
        .set("AGENT_MAX_OUTPUT_TOKENS", 4096)
        .run(in_order(replies));

    assert_eq!(run.status(), "ok");
    assert!(!run.workspace().join("notes").exists());
    for index in 1..=spoilt {
        assert_eq!(run.request(index).replayed_calls()[0].arguments, "{}");
        assert!(is_error(&run.request(index).results()[0]), "reply {index}");
    }
}

fn missing_and_repeated_call_ids_are_replaced(protocol: Protocol) {
    let pair = || read("a.md").and_call("read_file", json!({"path": "b.md"}));
    let run =
        Scenario::agent(protocol).file("a.md", "Alpha.").file("b.md", "Beta.").run(in_order([
            pair().call_id(""),
            pair().call_id("same"),
            pair().call_id("same"),
            Reply::text("Done."),
        ]));

    for index in 1..=3 {
        assert_contains(&run.request(index).results()[0].text, "Alpha.");
        assert_contains(&run.request(index).results()[1].text, "Beta.");
    }
}

fn an_empty_reply_is_dropped_and_nudged_once(protocol: Protocol) {
    let run = Scenario::agent(protocol).run(in_order([
        read("a.md"),
        Reply::empty(),
        Reply::text("Done."),
    ]));
    assert_eq!((run.status(), run.request(2).turn()), ("ok", 1));
    assert_contains(run.request(2).latest_text(), "Your reply was empty.");

    let run = Scenario::agent(protocol).run(in_order([Reply::text(" \n"), Reply::empty()]));
    assert_eq!((run.status(), run.exchanges.len()), ("failed", 2));
}

fn a_cut_off_answer_keeps_its_text_but_is_not_ok(protocol: Protocol) {
    let run = Scenario::agent(protocol)
        .set("AGENT_MAX_OUTPUT_TOKENS", 20)
        .bytes_per_token(1)
        .run(in_order([Reply::text("The first twenty and the rest.")]));

    assert_eq!((run.status(), run.answer()), ("failed", "The first twenty and"));
}

/// As llama.cpp does.
#[test]
fn a_response_that_used_its_whole_allowance_is_cut_off_though_it_is_called_completed() {
    let replies = [note("mislabelled"), Reply::text("As far as")].map(|it| it.output_tokens(500));
    let run = Scenario::agent(Protocol::Responses)
        .set("AGENT_MAX_OUTPUT_TOKENS", 500)
        .set("AGENT_SANDBOX_MODE", "allow")
        .run(in_order(replies));

    assert_eq!((run.status(), run.answer()), ("failed", "As far as"));
    assert!(!run.workspace().join("notes").exists());
}

fn a_refusal_is_not_ok_and_keeps_its_reason(protocol: Protocol) {
    let run = Scenario::agent(protocol)
        .run(in_order([Reply::refusal_because("It asks for a lock to be picked.")]));

    assert_eq!(run.status(), "failed");
    assert_contains(run.error(), "It asks for a lock to be picked.");
}

#[test]
fn an_answer_that_the_last_turn_forced_is_partial() {
    let run = Scenario::agent(Protocol::OpenAi)
        .set("AGENT_MAX_TURNS", 2)
        .run(in_order([read("a.md"), Reply::text("Done.")]));

    assert_eq!((run.status(), run.answer(), run.caps()), ("partial", "Done.", vec!["turns"]));
    run.assert_blames("AGENT_MAX_TURNS");
    assert!(!run.request(0).is_last_turn() && run.request(1).is_last_turn());
}

#[test]
fn only_a_natural_end_is_ok() {
    for (protocol, label, status) in [
        (Protocol::Anthropic, "stop_sequence", "ok"),
        (Protocol::Anthropic, "reason_of_a_later_version", "failed"),
        (Protocol::OpenAi, "content_filter", "failed"),
        (Protocol::Responses, "content_filter", "failed"),
        (Protocol::OpenAi, "reason_of_a_later_version", "failed"),
    ] {
        let run =
            Scenario::agent(protocol).run(in_order([Reply::text("So far.").stop_reason(label)]));
        assert_eq!(run.status(), status, "{label}");
    }
}

#[test]
fn calls_are_not_run_when_their_reply_is_withdrawn() {
    for label in ["schema_enforcement_failed", "refusal"] {
        let run = Scenario::agent(Protocol::Anthropic)
            .set("AGENT_SANDBOX_MODE", "allow")
            .run(in_order([note("withdrawn").stop_reason(label), Reply::text("Done.")]));
        assert!(!run.workspace().join("notes").exists(), "{label}");
    }
}

#[test]
fn calls_are_run_when_a_server_labels_them_stop() {
    let replies = [read("a.md").stop_reason("stop"), Reply::text("Done.")];
    let run = Scenario::agent(Protocol::OpenAi).file("a.md", "Alpha.").run(in_order(replies));

    assert_contains(&run.request(1).results()[0].text, "Alpha.");
}

#[test]
fn a_paused_turn_is_resent_with_its_unknown_blocks() {
    let paused = Reply::text("One moment.").stop_reason("pause_turn");
    let run = Scenario::agent(Protocol::Anthropic).run(in_order([
        paused,
        read("a.md"),
        Reply::text("Done."),
    ]));

    assert_eq!(run.status(), "ok");
    assert_eq!((run.request(1).turn(), run.request(1).latest_text()), (1, ""));
}

fn a_reply_of_the_wrong_shape_fails_without_a_crash(protocol: Protocol) {
    let shapes: [fn(&mut Value); 3] = [
        |body| *body = json!(null),
        |body| *body = json!({"choices": [], "content": "no blocks", "output": "no items"}),
        |body| {
            let choices = json!([{"message": {"tool_calls": [null]}}]);
            *body = json!({"choices": choices, "content": [null], "output": [null]});
        },
    ];
    for shape in shapes {
        // One attempt uses up the budget, so that no time goes into waiting for the next.
        let run = Scenario::agent(protocol)
            .budget(8000)
            .run(move |_| Reply::text("x").usage(Usage::Missing).edited(shape));
        assert!(["failed", "budget-exceeded"].contains(&run.status()));
    }
}

fn blank_text_beside_a_call_is_not_sent_back_to_be_refused(protocol: Protocol) {
    let call = Reply::text("\n\n").and_call("current_time", json!({}));
    let run = Scenario::agent(protocol).run(in_order([call, Reply::text("Done.")]));

    assert_eq!(run.status(), "ok");
}

#[test]
fn the_habits_of_compatible_servers_are_put_up_with() {
    fn message(body: &mut Value) -> &mut Value {
        &mut body["choices"][0]["message"]
    }
    // One price for all input, as one reply does not say how much of it was cached.
    let scenario = Scenario::team(Protocol::OpenAi).priced(json!({"input": 1, "output": 4}));
    let run = scenario.file("a.md", "Alpha.").run(in_order([
        Reply::text("No plan yet.").edited(|body| message(body)["tool_calls"] = json!([])),
        Reply::plan(briefs(1)).edited(|body| message(body)["content"] = json!("")),
        Reply::empty().and_raw_call("current_time", ""),
        read("a.md").edited(|body| {
            message(body)["tool_calls"][0]["function"]["arguments"] = json!({"path": "a.md"})
        }),
        report(1).edited(|body| body["usage"]["prompt_tokens_details"] = json!(null)),
        Reply::text(SYNTHESIS)
            .edited(|body| message(body)["content"] = json!([{"type": "text", "text": SYNTHESIS}])),
    ]));

    assert_eq!((run.status(), run.answer()), ("ok", SYNTHESIS));
    assert!(!is_error(&run.request(3).results()[0]), "no arguments are `{{}}`");
    assert_contains(&run.request(4).results()[0].text, "Alpha.");
}

/// Half a surrogate pair is valid in a model's JSON, but a request that holds one is refused.
#[test]
fn half_an_escaped_character_does_not_poison_the_run() {
    let half = |name, arguments: &str| {
        Reply::empty().and_raw_call(name, &arguments.replace('?', r"\ud83e"))
    };
    let run = Scenario::team(Protocol::OpenAi).run(move |request| {
        match (request.index, request.role()) {
            (0, _) => Reply::plan(briefs(1)),
            (1, _) => half("read_file", r#"{"path": "a?.md"}"#),
            (2, _) => half("submit_report", r#"{"summary": "Found ?", "citations": ["?"]}"#),
            (_, Role::Synthesizer) => Reply::text(SYNTHESIS),
            _ => report(1),
        }
    });

    assert_eq!(run.status(), "ok");
}

fn a_model_that_only_thinks_is_told_once_to_be_brief(protocol: Protocol) {
    let only_thought = || Reply::empty().cut_off();
    let run = Scenario::agent(protocol).run(in_order([only_thought(), only_thought()]));

    assert_eq!((run.status(), run.exchanges.len()), ("failed", 2));
    assert_contains(run.request(1).latest_text(), "be brief");
    run.assert_blames("AGENT_MAX_OUTPUT_TOKENS");
}

#[test]
fn a_model_that_is_brief_when_told_ends_well() {
    let run =
        Scenario::agent(Protocol::Anthropic).run(in_order([Reply::empty().cut_off(), done()]));

    assert_eq!((run.status(), run.answer()), ("ok", "Done."));
}

fn half_a_character_in_a_reply_is_mended(protocol: Protocol) {
    let torn = |text: &str| Reply::text(text).with_half_characters();
    let run = Scenario::agent(protocol).run(in_order([
        torn("A crab: \u{fffd}.").and_call("current_time", json!({})),
        torn("Half \u{fffd} a crab, and a whole 🦀 in \\ud83e."),
    ]));

    assert_eq!(run.status(), "ok");
    assert_eq!(run.answer(), "Half \u{fffd} a crab, and a whole 🦀 in \\ud83e.");
}
