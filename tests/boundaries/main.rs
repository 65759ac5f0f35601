//! Runs the boundary checkers of real generated projects. `GROUNDPLAN_STACK` picks the language.

#![cfg(unix)]

mod cases;
mod checker;
#[path = "../support/process.rs"]
pub mod process;
#[path = "../support/project.rs"]
pub mod project;

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use cases::Case;
use checker::{Architecture, Checkers, Fresh, package_dir};
use process::{run, succeed};
use project::Stack;

static STACK: LazyLock<Stack> = LazyLock::new(Stack::from_env);
static CHECKERS: LazyLock<Checkers> = LazyLock::new(|| Checkers::install(*STACK));

const TEAM_RULES: &str = "tests/architecture/agent-boundaries.toml";

#[test]
fn hard_cases_are_judged_right() {
    judge(&cases::hard(*STACK));
}

#[test]
fn cases_from_the_grammar_are_judged_right() {
    judge(&cases::from_the_grammar(*STACK));
}

#[test]
fn fresh_projects_pass_and_every_rule_fires() {
    let everything = ["--base", STACK.service_base(), "--with", "mcp", "--with", "temporal"];
    let grown = ["--set", "workers=review,web-search", "--set", "tools=word-count"];
    for args in [&[][..], &everything, &grown] {
        let project = CHECKERS.fresh(Architecture::Team, args);
        for architecture in Architecture::BOTH {
            succeed(&mut CHECKERS.check(&project.dir, architecture));
            succeed(&mut CHECKERS.self_test(&project.dir, architecture));
        }
    }
    let single = CHECKERS.fresh(Architecture::Loop, &everything[..4]);
    succeed(&mut CHECKERS.check(&single.dir, Architecture::Loop));
    succeed(&mut CHECKERS.self_test(&single.dir, Architecture::Loop));
    assert!(!single.dir.join(TEAM_RULES).exists());
}

#[test]
fn all_findings_are_listed_with_their_place_and_what_to_do() {
    let code = by_language(
        "\n  use reqwest::Client;\n  use crate::agents::orchestrator;\n",
        "if True:\n  import anthropic\n  from ... import orchestrator\n",
        "\n  import 'openai';\n  import '../../orchestrator/index.js';\n",
    );
    let file = source("agents/workers/research/probe");
    let output = team_failure(&[(file.clone(), code.to_owned())]);
    let [first, second] = by_language([16, 22], [10, 19], [3, 3]);
    for expected in [
        format!("\n{file}:2:{first}: model-sdk-outside-runtime: go through AgentRunner"),
        format!("\n{file}:3:{second}: worker-imports-orchestrator: report back"),
    ] {
        assert!(output.contains(&expected), "no {expected} in {output}");
    }
}

#[test]
fn a_needed_file_that_does_not_parse_fails() {
    let code = by_language("\nfanout ) (", "\nfanout ) (", "\n'./agents/orchestrator/fanout' ) (");
    for (file, code) in [(source("agents/runtime/probe"), "\n) ("), (source("probe"), code)] {
        let output = team_failure(&[(file.clone(), code.to_owned())]);
        assert!(output.contains(&format!("{file}:2:")), "{output}");
        assert!(output.contains(": parse-error: "), "{output}");
    }
}

#[test]
fn an_empty_or_wrong_root_fails() {
    let project = CHECKERS.fresh(Architecture::Team, &[]);
    let moved = edited_rules(&project, "root = \"", "root = \"elsewhere/");
    let output = project.with(&moved, || failure(CHECKERS.check(&project.dir, Architecture::Team)));
    assert!(output.contains("no source at elsewhere/"), "{output}");

    let package = project.dir.join(package_dir(*STACK));
    fs::remove_dir_all(&package).unwrap();
    fs::create_dir_all(package.join("agents/workers")).unwrap();
    for architecture in Architecture::BOTH {
        let output = failure(CHECKERS.check(&project.dir, architecture));
        assert!(output.contains("no source at "), "{output}");
    }
}

#[test]
fn a_missing_result_type_fails() {
    let output = team_failure(&[(source("agents/contracts/result"), String::new())]);
    assert!(output.contains("result-carries-transcript: declare WorkerResult"), "{output}");
}

#[test]
fn a_mistake_in_the_rule_file_is_named() {
    let project = CHECKERS.fresh(Architecture::Team, &[]);
    for (old, new, named) in [
        ("exempt =", "exmept =", "exmept"),
        ("check = \"siblings\"", "check = \"sibling\"", "siblings"),
        ("orchestrator/fanout\",", "orchestrator/fan_out\",", "orchestrator/fan_out"),
        ("[[rule]]", "[[rule", "agent-boundaries.toml"),
    ] {
        let check = CHECKERS.check(&project.dir, Architecture::Team);
        let output = project.with(&edited_rules(&project, old, new), || failure(check));
        assert!(output.contains(named), "{output}");
    }
}

#[test]
fn the_self_test_names_a_rule_that_no_longer_fires() {
    let project = CHECKERS.fresh(Architecture::Team, &[]);
    let weakened = edited_rules(&project, "\"history\", ", "");
    let self_test = CHECKERS.self_test(&project.dir, Architecture::Team);
    let output = project.with(&weakened, || failure(self_test));
    assert!(output.contains("result-carries-transcript does not fire"), "{output}");
}

#[test]
fn the_owner_can_exempt_a_module() {
    let project = CHECKERS.fresh(Architecture::Team, &[]);
    let mut files =
        edited_rules(&project, "[\"agents/runtime\"", "[\"agents/runtime\", \"agents/probe\"");
    let code = by_language("use reqwest::Client;", "import anthropic", "import 'openai';");
    files.push((source("agents/probe"), code.to_owned()));
    project.with(&files, || succeed(&mut CHECKERS.check(&project.dir, Architecture::Team)));
}

/// Each stack's other way in: pytest and import-linter, vitest and the npm scripts, or cargo.
#[test]
fn the_documented_commands_pass() {
    let lines: &[&str] = by_language(
        &["cargo test --test agent_loop --test agent_boundaries"],
        &["uv run pytest tests/architecture", "uv run lint-imports --no-cache"],
        &["npm test -- tests/architecture", "npm run check:agent", "npm run check:agents"],
    );
    let installed = &CHECKERS.installed;
    let _lock = (*STACK == Stack::Rust).then(|| {
        let lock = project::lock(&project::target_dir().join("groundplan.lock"));
        installed.touch_sources();
        lock
    });
    for line in lines {
        succeed(&mut installed.command(line));
    }
}

#[test]
fn import_linter_catches_a_violation_of_each_contract() {
    let checkers = match *STACK {
        Stack::Python => &*CHECKERS,
        _ => return eprintln!("import-linter is tested with GROUNDPLAN_STACK=python"),
    };
    let project = checkers.fresh(Architecture::Team, &["--set", "workers=research,review"]);
    let broken = [
        ("model-sdk-outside-model", "agent/turn", "httpcore2"),
        ("tools-are-leaves", "agent/tools/current_time", "demo_app.agent.loop"),
        ("config-is-the-floor", "agent/settings", "demo_app.agent.trace"),
        (
            "worker-imports-orchestrator",
            "agents/workers/review/prompt",
            "demo_app.agents.orchestrator",
        ),
        (
            "worker-imports-worker",
            "agents/workers/review/worker",
            "demo_app.agents.workers.research",
        ),
        ("orchestrator-internals-private", "agents_cli", "demo_app.agents.orchestrator.fanout"),
        ("workers-only-via-fanout", "agents_cli", "demo_app.agents.workers.research"),
        ("contracts-are-leaves", "agents/contracts/task", "demo_app.agents.config"),
        ("model-sdk-outside-runtime", "agents/config", "openai"),
    ];
    let lint = || {
        let mut lint = checkers.installed.program("lint-imports");
        lint.current_dir(&project.dir).env("PYTHONPATH", "src").arg("--no-cache");
        lint
    };
    succeed(&mut lint());
    for (contract, module, import) in broken {
        let file = source(module);
        let text = format!("{}\nimport {import}\n", project.read(&file));
        let output = project.with(&[(file, text)], || failure(lint()));
        assert!(output.contains(&format!("{contract} BROKEN")), "{output}");
    }
}

/// A violation must fail and name its rule in one of the case's files; anything else must pass.
fn judge(cases: &[Case]) {
    assert!(!cases.is_empty());
    let mut wrong = Vec::new();
    for architecture in Architecture::BOTH {
        let project = CHECKERS.fresh(architecture, &[]);
        for case in cases.iter().filter(|case| case.arch == architecture) {
            let files = case.files_for(&project);
            let ran = project.with(&files, || run(&mut CHECKERS.check(&project.dir, architecture)));
            let is_reported = ran.stdout.lines().any(|line| {
                line.contains(&format!(": {}: ", case.rule))
                    && files.iter().any(|(path, _)| line.starts_with(&format!("{path}:")))
            });
            if (ran.code != Some(0), is_reported) != (case.violates, case.violates) {
                wrong.push(format!("=== {} (violates: {})\n{ran}", case.id, case.violates));
            }
        }
    }
    assert!(wrong.is_empty(), "{} of {} are wrong\n{}", wrong.len(), cases.len(), wrong.join("\n"));
    let violations = cases.iter().filter(|case| case.violates).count();
    println!("{violations} violations caught, {} others allowed", cases.len() - violations);
}

fn by_language<T>(rust: T, python: T, typescript: T) -> T {
    match *STACK {
        Stack::Rust => rust,
        Stack::Python => python,
        Stack::TypeScript | Stack::Node => typescript,
    }
}

fn source(module: &str) -> String {
    format!("{}/{module}.{}", package_dir(*STACK), by_language("rs", "py", "ts"))
}

fn edited_rules(project: &Fresh, old: &str, new: &str) -> Vec<(String, String)> {
    let rules = project.read(TEAM_RULES);
    assert!(rules.contains(old), "the rule file has no {old}");
    vec![(TEAM_RULES.to_owned(), rules.replacen(old, new, 1))]
}

/// The output of a command that must fail.
#[track_caller]
fn failure(mut command: Command) -> String {
    let ran = run(&mut command);
    assert!(ran.code.is_some_and(|code| code != 0), "{ran}");
    ran.to_string()
}

#[track_caller]
fn team_failure(files: &[(String, String)]) -> String {
    let project = CHECKERS.fresh(Architecture::Team, &[]);
    project.with(files, || failure(CHECKERS.check(&project.dir, Architecture::Team)))
}
