//! Every base, alone and with each architecture, under a short name and a long one.

use std::collections::HashSet;

use serde_json::Value;

use crate::language::Language;
use crate::printed::{follow, next_steps, serve, shell_blocks};
use crate::project::{Project, SHORT_NAME};
use crate::support::process::Finished;
use crate::support::project::Stack;

/// As long as names get, and sorted after whatever a template names.
const LONG_NAME: &str = "zygomorphic-warehouse-inventory-reconciliation-assistant-service";
const LONG_WORKER: &str = "zoological-classification-and-literature-scanner";
const LONG_TOOL: &str = "zoological-classification-and-literature-fetcher";

/// What would end or expand a string, a comment or a command if it were pasted in unquoted.
const FREE_TEXT: &str = r#"say "hi" \ {{ x }} $(id) ${y} `z` ''' """ */ é"#;

#[derive(Clone, Copy, PartialEq)]
enum Base {
    Plain,
    Service,
}

#[derive(Clone, Copy, PartialEq)]
enum Arch {
    None,
    Loop,
    Team,
}

#[derive(Clone, Copy, PartialEq)]
enum Name {
    Short,
    Long,
}

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    /// The formatter, the linter and the type checker.
    Static,
    /// Also the tests and every printed command.
    Full,
}

macro_rules! combinations {
    ($($test:ident: $base:ident, $arch:ident, $name:ident, $depth:ident;)+) => {$(
        #[test]
        fn $test() {
            check(Base::$base, Arch::$arch, Name::$name, Depth::$depth);
        }
    )+};
}

// Each pair of base and architecture gets the slow checks under one of its names.
combinations! {
    plain_alone_long: Plain, None, Long, Full;
    plain_alone_short: Plain, None, Short, Static;
    plain_loop_long: Plain, Loop, Long, Static;
    plain_loop_short: Plain, Loop, Short, Full;
    plain_team_long: Plain, Team, Long, Full;
    plain_team_short: Plain, Team, Short, Static;
    service_alone_long: Service, None, Long, Static;
    service_alone_short: Service, None, Short, Full;
    service_loop_long: Service, Loop, Long, Full;
    service_loop_short: Service, Loop, Short, Static;
    service_team_long: Service, Team, Long, Static;
    service_team_short: Service, Team, Short, Full;
}

fn check(base: Base, arch: Arch, name: Name, depth: Depth) {
    let project = Project::at(if name == Name::Long { LONG_NAME } else { SHORT_NAME });
    let created = project.create(&arguments(base, arch, name));
    project.run("actionlint");
    let workflow = project.read(".github/workflows/ci.yml");
    for line in project.language.static_checks.iter().chain([&project.language.test]) {
        assert!(workflow.contains(&format!("run: {line}\n")), "the workflow lacks `{line}`");
    }

    if depth == Depth::Full || crate::is_exhaustive() {
        follow_what_is_printed(&project, &created, base);
        project.passes_boundary_checks();
    } else {
        project.install();
        project.passes_static_checks();
    }
}

fn arguments(base: Base, arch: Arch, name: Name) -> String {
    let stack = Language::from_env().stack;
    let base = if base == Base::Service { stack.service_base() } else { stack.base() };
    let (worker, tool) = if name == Name::Long { (LONG_WORKER, LONG_TOOL) } else { ("a", "b") };
    let overlays = match arch {
        Arch::None => String::new(),
        Arch::Loop => format!("--arch agentic-tool-loop --set tools={tool}"),
        Arch::Team => {
            format!("--arch multi-agent --set tools={tool} --set workers=research,{worker}")
        }
    };
    format!("--base {base} {overlays}")
}

/// Runs the next steps and then the README, which between them must hold every check.
fn follow_what_is_printed(project: &Project, created: &Finished, base: Base) {
    let language = project.language;
    let mut lines = next_steps(created);
    assert_eq!(lines.remove(0), format!("cd {}", project.package));
    lines.extend(shell_blocks(&project.read("README.md")));

    let mut followed = HashSet::new();
    let mut served = false;
    for line in lines.iter().filter(|line| followed.insert(line.as_str())) {
        let starts = ["cargo run", "uv run serve", "npm start"].map(|start| line.ends_with(start));
        if base == Base::Service && starts.contains(&true) {
            serve(project, line);
            served = true;
        } else {
            follow(project, line);
        }
    }
    assert_eq!(served, base == Base::Service, "{lines:#?}");
    for line in language.static_checks.iter().chain([&language.test]) {
        assert!(followed.contains(line), "`{line}` is not among {lines:#?}");
    }
}

#[test]
fn free_text_arrives_as_typed() {
    for base in [Base::Plain, Base::Service] {
        let mut project = Project::at("folder");
        let arch = if base == Base::Service { Arch::Team } else { Arch::None };
        let text = shlex::try_quote(FREE_TEXT).unwrap();
        let answers = format!("--set solutionName={text} --set description={text}");
        project.create(&format!("{} {answers}", arguments(base, arch, Name::Short)));
        project.package = "say-hi-x-id-y-z-e".to_owned();

        project.install();
        project.passes_static_checks();
        project.run("actionlint");
        let manifest = manifest_as_its_tool_reads_it(&project);
        assert_eq!(manifest["name"], project.package);
        assert_eq!(manifest["description"], FREE_TEXT);
        let readme = project.read("README.md");
        assert!(readme.starts_with(&format!("# {FREE_TEXT}\n\n{FREE_TEXT}\n")), "{readme}");
    }
}

fn manifest_as_its_tool_reads_it(project: &Project) -> Value {
    const PYTHON: &str = "uv run python -c 'import json, tomllib; \
        print(json.dumps(tomllib.load(open(\"pyproject.toml\", \"rb\"))))'";
    let (line, pointer) = match project.language.stack {
        Stack::Rust => ("cargo metadata --no-deps --format-version 1", "/packages/0"),
        Stack::Python => (PYTHON, "/project"),
        Stack::TypeScript | Stack::Node => ("npm pkg get --json", ""),
    };
    let read: Value = serde_json::from_str(&project.run(line).stdout).unwrap();
    read.pointer(pointer).unwrap().clone()
}
