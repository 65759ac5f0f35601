//! The HTTP service and every feature, seen from outside one project that has them all.
//!
//! `GROUNDPLAN_STACK` picks the stack. `GROUNDPLAN_FEATURES=mcp,otel` builds a smaller project, for
//! work on those. Needs `npm`, `temporal` and PostgreSQL's programs on the PATH.

#[path = "../conformance/audit.rs"]
pub mod audit;
#[path = "../conformance/scenario.rs"]
pub mod scenario;
#[path = "../conformance/stage.rs"]
pub mod stage;
#[path = "../support/mod.rs"]
pub mod support;

mod browser;
mod console;
mod mcp;
mod otel;
mod postgres;
mod servers;
mod service;
mod service_client;
mod temporal;

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use support::process::succeed;
use support::project::{Project, Stack, lock, target_dir};

static PROJECT: LazyLock<Project> = LazyLock::new(|| {
    let stack = Stack::from_env();
    let (label, features) = match env::var("GROUNDPLAN_FEATURES") {
        Ok(some) => (format!("features-{}", some.replace(',', "-")), some),
        Err(_) => ("features".to_owned(), every_feature().join(",")),
    };
    let mut args = vec!["--base", stack.service_base(), "--arch", "multi-agent"];
    args.extend(["--set", "workers=research,scribe"]);
    args.extend(features.split_terminator(',').flat_map(|feature| ["--with", feature]));
    let edit = |folder: &Path| let_the_scribe_write(stack, folder);
    Project::install_edited(stack, &label, "features-app", &args, edit).built()
});

fn every_feature() -> Vec<String> {
    let folders = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/templates/features")).unwrap();
    let mut names =
        Vec::from_iter(folders.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

/// Workers only read, unless their owner says otherwise.
fn let_the_scribe_write(stack: Stack, folder: &Path) {
    let (file, old, new) = match stack {
        Stack::Rust => (
            "src/agents/workers/scribe/worker.rs",
            "tools: None,",
            r#"tools: Some(&["read_file", "write_note"]),"#,
        ),
        Stack::Python => (
            "src/features_app/agents/workers/scribe/worker.py",
            "tools=None,",
            r#"tools=["read_file", "write_note"],"#,
        ),
        Stack::TypeScript | Stack::Node => (
            "src/agents/workers/scribe/worker.ts",
            "prompt: PROMPT,",
            "prompt: PROMPT,\n  tools: [\"read_file\", \"write_note\"],",
        ),
    };
    let text = fs::read_to_string(folder.join(file)).unwrap();
    assert!(text.contains(old), "{file} has no `{old}` to edit");
    fs::write(folder.join(file), text.replacen(old, new, 1)).unwrap();
}

#[test]
fn the_project_passes_its_own_checks() {
    let checks: &[&str] = match PROJECT.stack {
        Stack::Rust => {
            &["cargo fmt --check", "cargo clippy --all-targets -- -D warnings", "cargo test"]
        }
        Stack::Python => {
            &["uv run ruff format --check", "uv run ruff check", "uv run mypy", "uv run pytest"]
        }
        Stack::TypeScript | Stack::Node => &["npm run lint", "npm run typecheck", "npm test"],
    };
    // Its tests start its binaries, which another project's build would replace.
    let _lock = (PROJECT.stack == Stack::Rust).then(|| lock(&target_dir().join("groundplan.lock")));
    for check in checks {
        succeed(&mut PROJECT.command(check));
    }
}
