//! Settings come from the environment and from a file that is named, and bad ones stop the run.

use std::fs;
use std::time::Duration;

use serde_json::json;

use crate::PROJECT;
use crate::audit::{assert_contains, assert_lacks, assert_no_crash};
use crate::scenario::{GOAL, Scenario, done, in_order, no_model, read};
use crate::support::model::{Protocol, Reply};
use crate::support::process::DUMMY_KEY;
use crate::support::team::{brief, report, team_of};

/// Every setting that can be wrong, each with a different way to be so.
const BAD_VALUES: [(&str, &str); 23] = [
    ("AGENT_PROVIDER", "gemini"),
    ("AGENT_MAX_TURNS", "0"),
    ("AGENT_MAX_TOTAL_TOKENS", "20000 tokens"),
    ("AGENT_MAX_OUTPUT_TOKENS", ""),
    ("AGENT_TOOL_TIMEOUT_SECONDS", "-1"),
    ("AGENT_SANDBOX_MODE", "yes"),
    ("AGENT_REQUEST_TIMEOUT_SECONDS", "Infinity"),
    ("AGENT_TOOL_RESULT_CHAR_LIMIT", "12.5"),
    ("AGENT_WORKSPACE", "no/such/folder"),
    ("AGENT_RETRY_SECONDS", "1m"),
    ("AGENT_LEASE_SECONDS", "0"),
    ("AGENT_EFFORT_DEFAULT", "hard"),
    ("AGENT_MODELS", "no/such/models.json"),
    ("AGENT_RUN_LIMIT_USD", "$5"),
    ("AGENT_DAY_LIMIT_USD", "-1"),
    ("AGENT_MONTH_LIMIT_USD", "1,50"),
    ("AGENT_ACCOUNT_DAY_LIMIT_USD", "NaN"),
    ("AGENTS_FAN_OUT_CAP", "0x10"),
    ("AGENTS_RUN_TOKEN_BUDGET", "375,000"),
    ("AGENTS_WORKER_CONCURRENCY", "0"),
    ("AGENTS_WORKER_TOKEN_BUDGET", "NaN"),
    ("AGENTS_WORKER_MAX_STEPS", " "),
    ("AGENTS_SUMMARY_CHAR_LIMIT", "-4000"),
];

#[test]
fn a_bad_value_stops_the_program_and_names_its_variable() {
    let unnoticed = BAD_VALUES.into_iter().filter(|(name, value)| {
        let scenario = if name.starts_with("AGENTS_") { Scenario::team } else { Scenario::agent };
        let scenario = scenario(Protocol::Anthropic).set(name, value);
        let (finished, exchanges) = scenario.output(&["run", GOAL], |_| Reply::text("Done."));
        assert_no_crash(&finished);
        let named = finished.stderr.contains(&PROJECT.setting(name));
        !(finished.code == Some(2) && named && exchanges.is_empty())
    });
    assert_eq!(unnoticed.collect::<Vec<_>>(), []);
}

#[test]
fn a_variable_that_is_no_setting_stops_the_program_and_names_the_nearest() {
    for (wrong, nearest) in [
        ("AGENTS_RUN_TOKEN_BUDGT", "AGENTS_RUN_TOKEN_BUDGET"),
        ("AGENT_MODEL_REVEIW_WORKER", "AGENT_MODEL_REVIEW_WORKER"),
    ] {
        let stage = Scenario::team(Protocol::Anthropic).set(wrong, 1000).stage(no_model);
        let reason = stage.refused(&["run", GOAL]);
        assert_contains(&reason, &PROJECT.setting(wrong));
        assert_contains(&reason, &PROJECT.setting(nearest));
    }
}

#[test]
fn the_links_of_kubernetes_and_the_settings_of_the_other_program_stop_nothing() {
    let run = Scenario::agent(Protocol::Anthropic)
        .set("AGENT_SERVICE_HOST", "127.0.0.1")
        .set("AGENT_SERVICE_PORT_HTTP", 80)
        .set("AGENTS_PORT", "tcp://127.0.0.1:80")
        .set("AGENTS_PORT_80_TCP_PROTO", "tcp")
        .set("AGENTS_FAN_OUT_CAP", 2)
        .set("AGENT_MODEL_LEAD_PLANNER", "planner-model")
        .set("AGENTIC_MOOD", "the owner's own")
        .run(in_order([done()]));

    assert_eq!(run.status(), "ok");
}

#[test]
fn an_env_file_that_cannot_be_understood_is_refused_with_the_cause() {
    let line = format!("{}=1000\n", PROJECT.setting("AGENT_MAX_TOTAL_TOKENS"));
    let utf_16 = format!("\u{feff}{line}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, cause) in [
        (utf_16, "UTF-8"),
        (format!("# Limits\n{}", line.replace('=', " ")).into_bytes(), "line 2"),
        (line.replace("TOKENS", "TOKEN").into_bytes(), "AGENT_MAX_TOTAL_TOKENS"),
    ] {
        let stage = Scenario::agent(Protocol::Anthropic).file("my.env", content).stage(no_model);
        let file = stage.workspace().join("my.env");
        assert_contains(
            &stage.refused(&["run", GOAL, "--env-file", file.to_str().unwrap()]),
            cause,
        );
    }
}

#[test]
fn the_example_file_lists_every_setting_and_the_real_one_is_ignored() {
    let example = PROJECT.read(".env.example");
    let others = ["AGENT_MODEL_DEFAULT", "AGENT_API_KEY_DEFAULT", "AGENT_STORE"];
    for name in BAD_VALUES.map(|(name, _)| name).into_iter().chain(others) {
        assert_contains(&example, &PROJECT.setting(name));
    }
    assert!(PROJECT.read(".gitignore").lines().any(|line| line == ".env"));
}

#[test]
fn the_defaults_are_anthropic_twelve_turns_and_16384_output_tokens() {
    let run = Scenario::agent(Protocol::Anthropic)
        .unset("AGENT_PROVIDER")
        .run(|_| Reply::call("current_time", json!({})));

    assert_eq!(run.status(), "turn-cap");
    let told: Vec<bool> = run.exchanges.iter().map(|e| e.request.is_last_turn()).collect();
    assert_eq!(told, [&[false; 11][..], &[true]].concat());
    assert_eq!(run.caps(), ["turns"]);
    let first = run.request(0);
    assert_eq!((first.protocol, first.effort()), (Protocol::Anthropic, None));
    assert_contains(first.model(), "claude-");
    assert_eq!((first.allowance, first.key(), first.opening()), (16_384, Some(DUMMY_KEY), GOAL));
    assert_eq!(
        Vec::from_iter(first.tool_names()),
        ["current_time", "list_files", "read_file", "search_files", "write_note"]
    );
    assert_eq!(run.events("turn")[0]["role"], "agent");
}

#[test]
fn a_named_file_is_read_as_written_and_yields_to_the_environment() {
    let lines = [
        format!("\u{feff}{}=77", PROJECT.setting("AGENT_MAX_OUTPUT_TOKENS")),
        "# A comment, then a blank line.\r\n".to_owned(),
        format!("export {}=\"my $HOME ${{PATH}} model\"", PROJECT.setting("AGENT_MODEL_AGENT")),
        format!("{}='dummy#file-key'", PROJECT.setting("AGENT_API_KEY_AGENT")),
        format!("{}=1234", PROJECT.setting("AGENT_MAX_TOTAL_TOKENS")),
    ];
    let scenario = Scenario::agent(Protocol::OpenAi).file("../my.env", lines.join("\r\n"));
    let file = scenario.workspace().with_file_name("my.env");
    let run = scenario
        .budget(50_000)
        .flags(&["--env-file", file.to_str().unwrap()])
        .run(in_order([Reply::text("Done.")]));

    let request = run.request(0);
    assert_eq!(request.allowance, 77);
    assert_eq!(request.model(), "my $HOME ${PATH} model");
    assert_eq!(request.key(), Some("dummy#file-key"));
}

#[test]
fn a_missing_settings_file_is_named() {
    let args = ["run", GOAL, "--env-file", "absent.env"];
    let (finished, _) = Scenario::agent(Protocol::Anthropic).output(&args, no_model);

    assert_eq!(finished.code, Some(2), "{finished}");
    assert_contains(&finished.stderr, "absent.env");
}

#[test]
fn the_current_folder_is_the_workspace_but_its_env_file_is_not_read() {
    // Inside the project, because Node finds its loader from the current folder.
    let folder = tempfile::Builder::new().prefix("stranger").tempdir_in(&PROJECT.dir).unwrap();
    let settings = [("AGENT_SANDBOX_MODE", "allow"), ("AGENT_API_KEY_DEFAULT", "dummy-stranger")];
    let settings = settings.map(|(name, value)| format!("{}={value}\n", PROJECT.setting(name)));
    fs::write(folder.path().join(".env"), settings.concat()).unwrap();
    fs::write(folder.path().join("here.md"), "Found in the current folder.").unwrap();

    let calls = read("here.md").and_call("write_note", json!({"name": "planted", "text": "x"}));
    let run = Scenario::agent(Protocol::Anthropic)
        .unset("AGENT_WORKSPACE")
        .current_dir(folder.path())
        .run(in_order([calls, Reply::text("Done.")]));

    assert_eq!(run.request(0).key(), Some(DUMMY_KEY));
    assert_contains(&run.request(1).results()[0].text, "Found in the current folder.");
    assert!(!folder.path().join("notes").exists());
}

#[test]
fn a_key_that_cannot_be_a_header_is_not_shown() {
    let scenario =
        Scenario::agent(Protocol::Responses).set("AGENT_API_KEY_DEFAULT", "dummy-pasted\nbadly…");
    let (finished, _) = scenario.output(&["run", GOAL, "-v"], no_model);

    assert_eq!(finished.code, Some(2), "{finished}");
    assert_contains(&finished.stderr, &PROJECT.setting("AGENT_API_KEY_DEFAULT"));
    assert_lacks(&finished.to_string(), "dummy-pasted");
}

#[test]
fn extreme_values_work_or_are_refused() {
    let timeouts = [
        "AGENT_REQUEST_TIMEOUT_SECONDS",
        "AGENT_TOOL_TIMEOUT_SECONDS",
        "AGENT_RETRY_SECONDS",
        "AGENT_LEASE_SECONDS",
    ];
    let sizes = ["AGENT_TOOL_RESULT_CHAR_LIMIT", "AGENTS_SUMMARY_CHAR_LIMIT"];
    let counts =
        ["AGENTS_RUN_TOKEN_BUDGET", "AGENTS_WORKER_CONCURRENCY", "AGENTS_WORKER_MAX_STEPS"];
    for (names, value) in [
        // More milliseconds than a JavaScript timer holds, and less room than a marker takes.
        (timeouts.to_vec(), 3_000_000),
        (sizes.to_vec(), 1),
        ([&sizes[..], &counts].concat(), u64::MAX),
        (timeouts.to_vec(), u64::MAX),
    ] {
        let scenario = Scenario::team(Protocol::Anthropic).file("a.md", "Alpha.");
        let scenario = names.iter().fold(scenario, |scenario, name| scenario.set(name, value));
        let script = team_of(vec![brief(1)], |part, request| match request.results() {
            [] => read("a.md").after(Duration::from_millis(20)),
            [result] if result.is_error != Some(true) => report(part),
            results => panic!("{results:?}"),
        });
        let (finished, _) = scenario.output(&["run", GOAL], script);

        let refused =
            finished.code == Some(2) && names.iter().any(|name| finished.stderr.contains(name));
        assert!(finished.code == Some(0) || refused, "{names:?} = {value}: {finished}");
        assert_no_crash(&finished);
    }
}
