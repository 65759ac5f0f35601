//! What the file tools must keep from the model, and what they must not lose.

use serde_json::{Value, json};

use crate::PROJECT;
use crate::audit::{assert_contains, assert_lacks};
use crate::scenario::{Scenario, done};
use crate::support::model::{Protocol, Reply, Request};
use crate::support::process::{DUMMY_KEY, succeed, toolchain};
use crate::tools::{calling, errors, read, search, texts};

fn agent() -> Scenario {
    Scenario::agent(Protocol::Anthropic)
}

/// Checks that no tool shows the `unseen` files, and that every tool shows the `seen` ones.
fn assert_sees_only(scenario: Scenario, seen: &[&str], unseen: &[&str]) {
    let all = || seen.iter().chain(unseen);
    let scenario = all().fold(scenario, |scenario, path| scenario.file(path, "A needle."));
    let overviews = [("list_files", json!({})), search("needle")];
    let run = calling(scenario, overviews.into_iter().chain(all().map(read)));

    let readable =
        all().zip(errors(&run).split_off(2)).filter(|(_, failed)| !failed).map(|it| *it.0);
    assert_eq!(Vec::from_iter(readable), seen);
    for overview in &texts(&run)[..2] {
        let mut named = Vec::from_iter(overview.lines().filter_map(|line| line.split(':').next()));
        named.sort_unstable();
        assert_eq!(named, seen);
    }
}

#[test]
fn what_git_ignores_is_not_seen_wherever_the_rule_is_and_however_it_is_written() {
    for (global_file, config) in [
        ("../home/.config/git/ignore", ""),
        ("../home/my ignores", "[core]\n\texcludesFile = ~/my ignores\n"),
    ] {
        let scenario = agent();
        succeed(toolchain("git").args(["init", "-q"]).current_dir(scenario.workspace()));
        let home = scenario.workspace().with_file_name("home");
        let scenario = scenario
            .env("HOME", home)
            .file("../home/.gitconfig", config)
            .file(global_file, "*.global\n")
            .file(".git/info/exclude", "*.excluded\n")
            .file(".gitignore", b"# caf\xe9\n*.after\n[[:digit:]]*.txt\n{a}.txt\n");

        let unseen = ["x.global", "x.excluded", "x.after", "1st.txt", "{a}.txt"];
        assert_sees_only(scenario, &["a.txt", "d.txt"], &unseen);
    }
}

/// The project under test adds `!.github` to the list.
#[test]
fn files_that_usually_hold_secrets_are_not_seen_unless_the_owner_says_so() {
    assert_sees_only(
        agent().file(".gitignore", "!*.pem\n"),
        &[".github/workflows/ci.yml", "env.md", "id_rsa.pub"],
        &[
            "id_rsa",
            "deploy/site.pem",
            "credentials.json",
            "prod.env",
            ".github/.env",
            ".hidden/a.md",
        ],
    );
}

#[test]
fn the_runs_own_env_file_is_not_seen_and_no_known_secret_is_in_any_result() {
    const FILE_KEY: &str = "dummy-key-of-the-file-91b2";
    let line = format!("{}={FILE_KEY}\n", PROJECT.setting("AGENT_API_KEY_DEFAULT"));
    let scenario = agent()
        .set("AGENT_TOOL_RESULT_CHAR_LIMIT", 300)
        .file("settings.txt", line)
        .file("leak.md", format!("One dummy is {FILE_KEY}.\nThe other dummy is {DUMMY_KEY}.\n"))
        .file("cut.md", format!("{DUMMY_KEY} ").repeat(100));
    let file = scenario.workspace().join("settings.txt");
    let scenario = scenario.flags(&["--env-file", file.to_str().unwrap()]);
    let calls = [read("settings.txt"), search("dummy"), read("leak.md"), read("cut.md")];
    let run = calling(scenario, calls);

    assert_eq!(
        (run.request(0).key(), errors(&run)),
        (Some(FILE_KEY), vec![true, false, false, false])
    );
    assert_lacks(texts(&run)[1], "settings.txt");
    assert_contains(texts(&run)[2], "The other dummy is");
    assert_lacks(&texts(&run).concat(), "dummy-k");
}

/// The arguments that a result's last line names, such as `start_line 7`.
fn advised_arguments(request: &Request) -> Value {
    let advice = request.results()[0].text.lines().last().unwrap();
    let words = Vec::from_iter(advice.split([' ', ',', '[', ']']));
    let mut arguments = json!({"path": "wide.txt"});
    for pair in words.windows(2).filter(|pair| pair[0].contains('_')) {
        arguments[pair[0]] = json!(pair[1].parse::<u64>().unwrap());
    }
    arguments
}

#[test]
fn a_line_longer_than_a_result_can_be_read_on() {
    let line = String::from_iter((0..4000).map(|number| format!("{number:04}é")));
    let scenario = agent().file("wide.txt", format!("Short.\n{line}\nThe end.\n"));
    let run = scenario.run(|request| match request.results() {
        [] => Reply::call("read_file", json!({"path": "wide.txt"})),
        [result] if result.text.contains("The end.") => done(),
        _ => Reply::call("read_file", advised_arguments(request)),
    });

    assert_eq!(run.status(), "ok");
    let pages = run.exchanges[1..].iter().map(|it| &it.request.results()[0].text);
    let read = String::from_iter(pages.map(|page| page.split("\n[").next().unwrap()));
    assert!(read.contains(&line), "the pages do not add up to the line");
}

#[test]
fn a_file_in_utf_16_is_named_as_skipped() {
    let content = "\u{feff}A needle.\n".encode_utf16().flat_map(u16::to_le_bytes);
    let scenario = agent().file("windows.txt", Vec::from_iter(content));
    let run = calling(scenario, [search("needle"), read("windows.txt")]);

    assert_contains(texts(&run)[0], "windows.txt");
    assert_contains(&texts(&run)[0].to_lowercase(), "skipped");
    assert_eq!(errors(&run), [false, true]);
}
