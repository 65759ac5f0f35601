//! `add multi-agent` on projects that other tools really made.
//!
//! Hono's starter is not here: `create-hono` takes its templates from GitHub, and this suite uses
//! package registries only. `GROUNDPLAN_STARTER=NAME` runs one starter.

use std::{env, thread};

use crate::language::Language;
use crate::printed::{follow, front_page, next_steps};
use crate::project::Project;
use crate::support::process::run;
use crate::support::project::Stack;

struct Starter {
    name: &'static str,
    create: &'static str,
    folder: &'static str,
    /// Lines of the manifest that must change: an empty list, or a minimum that is too low.
    rewritten: &'static [&'static str],
    /// The starter's own commands, each with something that it prints.
    commands: &'static [(&'static str, &'static str)],
    /// A command that serves on `$PORT`, and something on its front page.
    server: Option<(&'static str, &'static str)>,
    team_checker: &'static str,
}

const CARGO_BINARY: Starter = Starter {
    name: "binary",
    create: "cargo new ace",
    folder: "ace",
    rewritten: &[],
    commands: &[("cargo build", ""), ("cargo run", "Hello, world!")],
    server: None,
    team_checker: "cargo test --test agent_boundaries",
};

const RUST: [Starter; 3] = [
    CARGO_BINARY,
    Starter {
        name: "library",
        create: "cargo new --lib --edition 2021 ace",
        commands: &[("cargo build", ""), ("cargo test --lib", "it_works ... ok")],
        ..CARGO_BINARY
    },
    Starter {
        name: "member",
        create: r#"git init mono && cd mono && printf '[workspace]\nresolver = "3"\n' > Cargo.toml \
            && cargo new --vcs none --lib crates/other && cargo new --vcs none crates/ace"#,
        folder: "mono/crates/ace",
        commands: &[("cd ../.. && cargo build && cargo run --package ace", "Hello, world!")],
        ..CARGO_BINARY
    },
];

const UV_SCRIPT: Starter = Starter {
    name: "script",
    create: "uv init --no-package ace-app",
    folder: "ace-app",
    rewritten: &["dependencies = []"],
    commands: &[("uv run main.py", "Hello from ace-app!")],
    server: None,
    team_checker: "uv run python tests/architecture/test_agent_boundaries.py",
};

const PYTHON: [Starter; 3] = [
    Starter {
        name: "poetry",
        create: "poetry new ace-app && git init ace-app",
        rewritten: &[],
        commands: &[("poetry check --lock", ""), ("poetry build", "Built ace_app")],
        team_checker: "poetry run python tests/architecture/test_agent_boundaries.py",
        ..UV_SCRIPT
    },
    UV_SCRIPT,
    Starter {
        name: "package",
        create: "uv init --package ace-app",
        commands: &[("uv build", ""), ("uv run ace-app", "Hello from ace-app!")],
        ..UV_SCRIPT
    },
];

const VITE: Starter = Starter {
    name: "vite",
    create: "npx --yes create-vite@9 ace --template react-ts --no-interactive && git init ace",
    folder: "ace",
    rewritten: &[],
    commands: &[("npm run build", "built in"), ("npm run lint", "")],
    server: Some(("npm run dev -- --host 127.0.0.1 --port $PORT", "/src/main.tsx")),
    team_checker: "npm run check:agents",
};

/// CommonJS and Jest.
const NEST_11: Starter = Starter {
    name: "nest-11",
    create: "npx --yes @nestjs/cli@11 new ace --skip-install --package-manager npm",
    commands: &[("npm run build", ""), ("npm test", "")],
    server: Some(("npm run start:prod", "Hello World!")),
    ..VITE
};

const TYPESCRIPT: [Starter; 4] = [
    Starter {
        name: "next",
        // The page that `--empty` leaves out fetches its fonts from Google during the build.
        create: "npx --yes create-next-app@16 ace --yes --empty --skip-install --disable-git \
            --use-npm && git init ace",
        rewritten: &[r#"    "@types/node": "^20","#],
        commands: &[("npm run build", "Compiled successfully")],
        server: Some(("npm start -- --hostname 127.0.0.1", "Hello world!")),
        ..VITE
    },
    NEST_11,
    // ES modules and Vitest. `--no-observe` leaves out a telemetry client.
    Starter {
        name: "nest-12",
        create: "npx --yes @nestjs/cli@12 new ace --skip-install --package-manager npm \
            --no-observe --skip-skills",
        ..NEST_11
    },
    VITE,
];

#[test]
fn each_takes_a_team_and_still_works() {
    let starters: &[Starter] = match Language::from_env().stack {
        Stack::Rust => &RUST,
        Stack::Python => &PYTHON,
        Stack::TypeScript | Stack::Node => &TYPESCRIPT,
    };
    let only = env::var("GROUNDPLAN_STARTER").ok();
    let is_chosen = |starter: &&Starter| only.as_deref().is_none_or(|name| name == starter.name);
    let chosen: Vec<&Starter> = starters.iter().filter(is_chosen).collect();
    assert!(!chosen.is_empty(), "GROUNDPLAN_STARTER names no starter of this language");
    thread::scope(|scope| {
        for starter in chosen {
            let named = thread::Builder::new().name(starter.name.to_owned());
            named.spawn_scoped(scope, || adopt(starter)).unwrap();
        }
    });
}

fn adopt(starter: &Starter) {
    let project = Project::at(starter.folder);
    project.run_beside(starter.create);
    project.commit("Start");

    let templates = project.lane.templates();
    let templates = shlex::try_quote(templates.to_str().unwrap()).unwrap();
    let added = project.run(&format!("groundplan add multi-agent --from {templates}"));
    assert_eq!(lines_taken_away(&project.run("git diff").stdout), starter.rewritten);

    let steps = next_steps(&added);
    assert!(steps.iter().any(|step| step.ends_with("--offline")), "{added}");
    steps.iter().for_each(|step| follow(&project, step));
    for (line, expected) in starter.commands {
        let finished = project.run(line);
        assert!(finished.stdout.contains(expected), "{finished}");
    }
    if let Some((line, expected)) = starter.server {
        let page = front_page(&project, line);
        assert!(page.contains(expected), "{page}");
    }
    project.run("groundplan update --check");
    checker_sees_the_team(&project, starter.team_checker);
}

/// The lines that a diff removes, less those that come back with a comma.
fn lines_taken_away(diff: &str) -> Vec<&str> {
    let removed = diff.lines().filter(|line| !line.starts_with("--- "));
    let removed = removed.filter_map(|line| line.strip_prefix('-'));
    removed.filter(|line| !diff.contains(&format!("\n+{line},\n"))).collect()
}

/// A checker that looked in the wrong folder would pass too, so it must also find a fault.
fn checker_sees_the_team(project: &Project, checker: &str) {
    project.run(checker);
    let import = match project.language.stack {
        Stack::Rust => "use crate::agents::orchestrator::run_lead;\n",
        Stack::Python => "from ...orchestrator import run_lead\n",
        _ => "export { runLead } from \"../../orchestrator/index.js\";\n",
    };
    project.write(&project.source("agents/workers/research/shortcut"), import);
    let checked = run(&mut project.shell(checker));
    let said = format!("{}{}", checked.stdout, checked.stderr);
    assert!(
        checked.code != Some(0) && said.contains(": worker-imports-orchestrator: "),
        "{checked}"
    );
}
