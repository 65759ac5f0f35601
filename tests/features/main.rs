//! The HTTP service, MCP tools and Temporal, seen from outside one project that has all three.
//!
//! `GROUNDPLAN_STACK` picks the stack. Needs `npm` and `temporal` on the PATH.

#[path = "../conformance/audit.rs"]
pub mod audit;
#[path = "../conformance/scenario.rs"]
pub mod scenario;
#[path = "../conformance/stage.rs"]
pub mod stage;
#[path = "../support/mod.rs"]
pub mod support;

mod mcp;
mod service;
mod service_client;
mod temporal;

use std::sync::LazyLock;

use support::process::succeed;
use support::project::{Project, Stack, lock, target_dir};

static PROJECT: LazyLock<Project> = LazyLock::new(|| {
    let stack = Stack::from_env();
    let base = stack.service_base();
    let args = ["--base", base, "--arch", "multi-agent", "--with", "mcp", "--with", "temporal"];
    Project::build(stack, "features", "features-app", &args)
});

#[test]
fn the_project_passes_its_own_checks_untouched() {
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
