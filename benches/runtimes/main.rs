//! Times the generated runtimes against a loopback model server, side by side with their peers.
//!
//!     cargo bench --bench runtimes [-- SECTION... [--debug]]
//!
//! The sections are `loop`, `growth`, `team`, `search` and `first-answer`. `--debug` leaves the
//! generated Rust unoptimised, which is quicker to build. Needs `uv`, `npm` and /proc.

#[path = "../common/mod.rs"]
pub mod common;
#[path = "../../tests/support/mod.rs"]
pub mod support;

mod first_answer;
mod measure;
mod search;
mod team;
mod tool_loop;

use std::env;
use std::process::ExitCode;
use std::sync::LazyLock;

use support::project::{Project, Stack};

const STACKS: [Stack; 3] = [Stack::Rust, Stack::Python, Stack::TypeScript];

const SECTIONS: [(&str, fn()); 5] = [
    ("loop", tool_loop::report),
    ("growth", tool_loop::report_growth),
    ("team", team::report),
    ("search", search::report),
    ("first-answer", first_answer::report),
];

static PROJECTS: LazyLock<[Project; 3]> = LazyLock::new(|| {
    let debug = env::args().any(|arg| arg == "--debug");
    STACKS.map(|stack| {
        eprintln!("Building the {stack:?} project");
        let args = ["--base", stack.base(), "--arch", "multi-agent"];
        let project = Project::install(stack, "bench", "bench-app", &args);
        if stack == Stack::Rust {
            project.build_binaries(if debug { "debug" } else { "release" });
        }
        project
    })
});

fn main() -> ExitCode {
    let wanted = Vec::from_iter(env::args().skip(1).filter(|arg| !arg.starts_with('-')));
    let names = SECTIONS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("There is no section `{unknown}`. Choose from: {}", names.join(", "));
        return ExitCode::from(2);
    }
    for (name, report) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            report();
        }
    }
    ExitCode::SUCCESS
}
