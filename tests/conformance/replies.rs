//! Replies that are cut off, empty, refused or malformed. The server checks what is sent back.

use serde_json::json;

use crate::audit::{assert_contains, is_error};
use crate::scenario::{Scenario, in_order, read};
use crate::support::model::{Protocol, Reply};

on_both_protocols!(
    text_stays_text,
    a_cut_off_or_broken_call_is_not_run,
    missing_and_repeated_call_ids_are_replaced,
    an_empty_reply_is_dropped_and_nudged_once,
    a_cut_off_answer_keeps_its_text_but_is_not_ok,
    a_refusal_is_not_ok,
    an_agent_may_answer_on_its_last_turn,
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
        Reply::empty().and_raw_call("write_note", r#"["not", "an object"]"#),
    ];
    if protocol == Protocol::OpenAi {
        replies.push(note("mislabelled").output_tokens(4096));
    }
    let spoilt = replies.len();
    replies.push(Reply::text("Done."));
    let run = Scenario::agent(protocol).set("AGENT_SANDBOX_MODE", "allow").run(in_order(replies));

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

fn a_refusal_is_not_ok(protocol: Protocol) {
    let run = Scenario::agent(protocol).run(in_order([Reply::refusal()]));

    assert_eq!(run.status(), "failed");
}

fn an_agent_may_answer_on_its_last_turn(protocol: Protocol) {
    let run = Scenario::agent(protocol)
        .set("AGENT_MAX_TURNS", 2)
        .run(in_order([read("a.md"), Reply::text("Done.")]));

    assert_eq!(run.status(), "ok");
    assert!(!run.request(0).is_last_turn() && run.request(1).is_last_turn());
}

#[test]
fn only_a_natural_end_is_ok() {
    for (protocol, label, status) in [
        (Protocol::Anthropic, "stop_sequence", "ok"),
        (Protocol::Anthropic, "model_context_window_exceeded", "failed"),
        (Protocol::Anthropic, "reason_of_a_later_version", "failed"),
        (Protocol::OpenAi, "content_filter", "failed"),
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
