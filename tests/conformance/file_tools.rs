//! What `list_files`, `search_files` and `read_file` see.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::audit::{assert_contains, assert_lacks};
use crate::scenario::Scenario;
use crate::support::model::Protocol;
use crate::support::process::{succeed, toolchain};
use crate::tools::{calling, errors, read, search, texts};

#[test]
fn file_tools_see_only_the_visible_workspace() {
    const PRIVATE: [&str; 8] = [
        "../outside/private.txt",
        "../workspace-twin/private.txt",
        ".env",
        ".private/inner.txt",
        "private.log",
        "private-build/inner.txt",
        "sub/private.txt",
        "private.above",
    ];
    const LINKS: [(&str, &str); 4] = [
        ("to-file.txt", "../outside/private.txt"),
        ("to-folder", "../outside"),
        ("to-hidden.txt", ".env"),
        ("to-ignored.txt", "private.log"),
    ];
    for in_repository in [false, true] {
        let mut scenario = Scenario::agent(Protocol::Anthropic)
            .file("../.gitignore", "*.above\n")
            .file(".gitignore", "*.log\n!wanted.log\nprivate-build/\n")
            .file("sub/.gitignore", "/private.txt\n")
            .file("wanted.log", "marker one")
            .file("sub/open.txt", "marker two");
        for path in PRIVATE {
            scenario = scenario.file(path, "marker SECRET");
        }
        let workspace = scenario.workspace();
        for (link, target) in LINKS {
            symlink(target, workspace.join(link)).unwrap();
        }
        if in_repository {
            succeed(toolchain("git").args(["init", "-q", ".."]).current_dir(&workspace));
        }
        let detours = ["to-folder/private.txt", "sub/../.env", "./sub//private.txt"];
        let reads = PRIVATE.into_iter().chain(LINKS.map(|(link, _)| link)).chain(detours).map(read);
        let lists = ["..", "to-folder", ".private", "private-build"]
            .map(|path| ("list_files", json!({"path": path})));
        let open = [
            ("list_files", json!({})),
            ("list_files", json!({"path": "sub"})),
            search("marker"),
            read("wanted.log"),
        ];
        let absolute = read(workspace.with_file_name("outside").join("private.txt"));
        let run = calling(scenario, open.into_iter().chain(reads).chain(lists).chain([absolute]));

        let (texts, errors) = (texts(&run), errors(&run));
        assert_lacks(&texts.concat(), "SECRET");
        assert!(errors[4..].iter().all(|failed| *failed), "{:#?}", run.request(1).results());
        for unseen in ["private", ".env", ".git"] {
            assert_lacks(&texts[..3].concat(), unseen);
        }
        assert_contains(texts[0], "wanted.log");
        assert_contains(texts[1], "open.txt");
        assert_contains(texts[2], "marker one");
        assert_contains(texts[2], "marker two");
        assert_contains(texts[3], "marker one");
    }
}

#[test]
fn search_is_literal_and_ignores_case() {
    let scenario = Scenario::agent(Protocol::Anthropic)
        .file("docs/a b.md", "Nothing.\r\nThe COST (a.*b) of Äpfel.\r\n")
        .file("decoy.md", "The cost axxb.\n");
    let run =
        calling(scenario, [search("cost (a.*b)"), search("äPFEL"), search("invented/source.md")]);

    for found in &texts(&run)[..2] {
        assert_eq!(found.trim_end_matches('\n'), "docs/a b.md:2: The COST (a.*b) of Äpfel.");
    }
    assert_lacks(texts(&run)[2], "invented");
    assert_eq!(errors(&run), [false; 3]);
}

#[test]
fn only_regular_text_files_are_read() {
    let scenario = Scenario::agent(Protocol::Anthropic)
        .file("image.png", b"\x89PNG\0\0\0needle\0")
        .file("latin1.txt", b"caf\xe9 needle\n")
        .file("sub/long.txt", format!("{}The last needle.\n", "Filler line.\n".repeat(500_000)));
    succeed(toolchain("mkfifo").arg(scenario.workspace().join("pipe")));
    symlink("loop", scenario.workspace().join("loop")).unwrap();
    let far_in = ("read_file", json!({"path": "sub/long.txt", "start_line": 500_001}));
    let run = calling(
        scenario,
        [read("image.png"), read("pipe"), read("loop"), read("sub"), far_in, search("needle")],
    );

    assert_eq!(errors(&run), [true, true, true, true, false, false]);
    assert_contains(texts(&run)[4], "The last needle.");
    assert_contains(texts(&run)[5], "sub/long.txt:500001: The last needle.");
    assert_lacks(texts(&run)[5], "image.png");
}

#[test]
fn the_ignore_rules_are_those_of_git() {
    let rules = "\u{feff}first.txt\r\n/rooted.txt\r\nbuild/\r\n!build/kept.txt\r\ndeep/**/x.txt\r\n\\#hash.txt\r\n[a-c]?.md\r\nspace.txt  \r\n!.env\r\n*.gen\r\n";
    let files = "first.txt rooted.txt sub/rooted.txt build/kept.txt sub/build deep/x.txt deep/a/b/x.txt deep/y.txt #hash.txt b1.md d1.md space.txt a.gen sub/b.gen";
    let scenario = Scenario::agent(Protocol::Anthropic)
        .file(".gitignore", rules)
        .file("sub/.gitignore", "!*.gen\n")
        .file(".env", "x");
    let scenario = files.split(' ').fold(scenario, |scenario, file| scenario.file(file, "x"));
    let workspace = scenario.workspace();
    let git =
        |args: &str| succeed(toolchain("git").args(args.split(' ')).current_dir(&workspace)).stdout;
    git("init -q");
    let by_git = git("ls-files --others --exclude-per-directory=.gitignore");
    let visible = BTreeSet::from_iter(
        by_git.lines().filter(|file| files.split(' ').any(|ours| ours == *file)),
    );
    let run = calling(
        scenario,
        files.split(' ').map(read).chain([read(".env"), ("list_files", json!({}))]),
    );

    let readable = files.split(' ').chain([".env"]).zip(errors(&run)).filter(|(_, failed)| !failed);
    assert_eq!(BTreeSet::from_iter(readable.map(|(file, _)| file)), visible);
    assert_eq!(BTreeSet::from_iter(texts(&run).last().unwrap().lines()), visible);
}

#[test]
fn links_that_stay_inside_work_and_odd_names_do_no_harm() {
    let scenario =
        Scenario::agent(Protocol::OpenAi).file("..dots/no.md", "").file("a..b.md", "A needle.");
    let (workspace, alias) = (scenario.workspace(), scenario.workspace().with_file_name("alias"));
    symlink(&workspace, &alias).unwrap();
    symlink("a..b.md", workspace.join("link.md")).unwrap();
    fs::write(workspace.join(OsStr::from_bytes(b"caf\xe9.md")), "A needle.").unwrap();
    let calls = [read("link.md"), read("a..b.md"), search("needle"), ("list_files", json!({}))];
    let run = calling(scenario.set("AGENT_WORKSPACE", alias.display()), calls);

    assert_eq!(errors(&run), [false; 4]);
    assert_contains(texts(&run)[2], "a..b.md:1: A needle.");
}

#[test]
fn search_finds_a_match_wherever_a_buffer_ends_and_counts_only_newlines() {
    let mut scenario = Scenario::agent(Protocol::Anthropic).file(
        "breaks.txt",
        format!("\u{feff}{}\u{c}\u{2028}\u{85}\rsame line\nThe needle.\n", "İ".repeat(40)),
    );
    let powers = 13..=21;
    for power in powers.clone() {
        scenario = scenario.file(
            &format!("{power}.txt"),
            format!("{}needle{}\n", "x".repeat((1 << power) - 3), "y".repeat(9000)),
        );
    }
    let second_line = ("read_file", json!({"path": "breaks.txt", "start_line": 2}));
    let run = calling(scenario, [search("needle"), second_line]);

    assert_contains(texts(&run)[0], "breaks.txt:2: The needle.");
    assert_eq!(texts(&run)[1].trim(), "The needle.");
    for power in powers {
        let line =
            texts(&run)[0].lines().find(|line| line.starts_with(&format!("{power}.txt:1: ")));
        assert!(
            line.is_some_and(|line| line.contains("needle")),
            "{power}.txt in {}",
            texts(&run)[0]
        );
    }
}

/// People keep their home folder in a repository that ignores everything.
#[test]
fn ignore_rules_from_above_stop_at_the_nearest_repository() {
    let scenario = Scenario::agent(Protocol::Anthropic)
        .file("../.gitignore", "*\n")
        .file(".gitignore", "*.log\n")
        .file("docs/open.md", "A needle.")
        .file("docs/private.log", "A needle.");
    let repository = scenario.workspace();
    for folder in ["..", "."] {
        succeed(toolchain("git").args(["init", "-q", folder]).current_dir(&repository));
    }
    let scenario = scenario.set("AGENT_WORKSPACE", repository.join("docs").display());
    let run = calling(scenario, [search("needle"), read("open.md"), read("private.log")]);

    assert_eq!(texts(&run)[0].trim_end(), "open.md:1: A needle.");
    assert_eq!(errors(&run), [false, false, true]);
}
