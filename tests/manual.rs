//! Runs the commands that the README and docs/ show, one page in one shell.
//!
//! An `sh` block must succeed. In a `console` block each `$ ` line must print what follows it, where
//! `...` stands for any text. Blocks that only build, test or time groundplan itself are not run.
#![cfg(unix)]

#[path = "support/mod.rs"]
pub mod support;

use std::path::Path;
use std::{env, fs, panic};

use regex_lite::Regex;
use support::process::{succeed, toolchain};
use support::project::{lock, target_dir};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
const DIVIDER: &str = "@@ next command @@";

/// In a checkout, `cargo run -- ARGS` is the binary that this test was built with.
const PRELUDE: &str = r#"cargo() {
    if [ "$1 $2" = "run --" ]; then shift 2; groundplan "$@"; else command cargo "$@"; fi
}
"#;

/// The page as a script, and each of its `console` commands with the output shown for it.
fn script_of(page: &str) -> (String, Vec<(&str, String)>) {
    let (mut script, mut shown) = (String::new(), Vec::new());
    for block in page.split("```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap();
        let uses_it = body.contains("groundplan ") || body.contains("cargo run ");
        if language == "sh" && uses_it {
            script += &format!("set -e\n{{\n{body}}} >&2\nset +e\n");
        }
        for step in body.strip_prefix("$ ").iter().flat_map(|body| body.split("\n$ ")) {
            let (command, output) = step.split_once('\n').unwrap_or((step, ""));
            script +=
                &format!("{{ {command}; }} 2>&1\nstatus=$?; echo {DIVIDER}; (exit $status)\n");
            shown.push((command, output.trim_end().to_owned()));
        }
    }
    (script, shown)
}

/// Returns whether the page had anything to run.
fn check(path: &Path) -> bool {
    let page = fs::read_to_string(path).unwrap();
    let (script, shown) = script_of(&page);
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("here");
    fs::create_dir(&folder).unwrap();
    let binaries = Path::new(env!("CARGO_BIN_EXE_groundplan")).parent().unwrap();
    let mut shell = toolchain("sh");
    shell.args(["-c", &format!("{PRELUDE}{script}true")]).current_dir(folder);
    shell.env("PATH", format!("{}:{}", binaries.display(), env::var("PATH").unwrap()));
    shell.env("XDG_CACHE_HOME", scratch.path()).env("CARGO_TERM_QUIET", "true");
    shell.env("CARGO_TARGET_DIR", target_dir()).env("CARGO_PROFILE_DEV_DEBUG", "0");
    for role in ["AUTHOR", "COMMITTER"] {
        shell.env(format!("GIT_{role}_NAME"), "test");
        shell.env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
    }
    let stdout = succeed(&mut shell).stdout;
    let printed: Vec<&str> = stdout.split_terminator(&format!("{DIVIDER}\n")).collect();
    assert_eq!(printed.len(), shown.len(), "{}", path.display());
    for ((command, expected), printed) in shown.iter().zip(printed) {
        let pattern = regex_lite::escape(expected).replace(r"\.\.\.", ".*").replace(".*\n", ".*");
        let matches = Regex::new(&format!("(?s)^{pattern}$")).unwrap().is_match(printed.trim_end());
        assert!(matches, "{}: `{command}` printed:\n{printed}", path.display());
    }
    !script.is_empty()
}

#[test]
fn the_commands_in_the_manual_do_what_it_shows() {
    fs::create_dir_all(target_dir()).unwrap();
    let _lock = lock(&target_dir().join("groundplan.lock"));
    let docs = fs::read_dir(Path::new(CHECKOUT).join("docs")).unwrap();
    let pages =
        docs.map(|page| page.unwrap().path()).chain([Path::new(CHECKOUT).join("README.md")]);
    let pages = pages.filter(|path| path.extension().is_some_and(|it| it == "md"));
    // One page that is wrong does not hide the others.
    let checked = Vec::from_iter(pages.map(|page| panic::catch_unwind(|| check(&page)).ok()));
    assert!(!checked.contains(&None), "a page is wrong: see above");
    let with_commands = checked.iter().filter(|it| **it == Some(true)).count();
    assert!(with_commands >= 5, "only {with_commands} pages had commands");
}
