//! Times the generator beside `cp -r` and other scaffolders, and each command on large inputs.
//!
//!     cargo bench --bench generator [-- copy|fleet|moves|peers|team|wide...]
//!
//! `fleet` and `peers` need `uv`, and on its first run `peers` compiles kickstart and cargo-generate.

#[path = "../common/mod.rs"]
pub mod common;
mod fleet;
mod measure;
mod moves;
mod peers;
mod wide;
mod workload;

use std::process::ExitCode;

use common::{medians, table};
use measure::Bench;

const SECTIONS: [(&str, fn()); 6] = [
    ("copy", peers::run_with_copy),
    ("fleet", fleet::run),
    ("moves", moves::run),
    ("peers", peers::run),
    ("team", team),
    ("wide", wide::run),
];

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let Some((_, command)) = arguments.split_first().filter(|(flag, _)| *flag == measure::FLAG) {
        return measure::launch(command);
    }
    let wanted: Vec<&String> = arguments.iter().filter(|word| !word.starts_with('-')).collect();
    if let Some(unknown) =
        wanted.iter().find(|word| !SECTIONS.iter().any(|(name, _)| name == *word))
    {
        let names = SECTIONS.map(|(name, _)| name).join(", ");
        eprintln!("There is no section `{unknown}`. Choose from: {names}");
        return ExitCode::from(2);
    }
    for (name, section) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|word| *word == name) {
            section();
        }
    }
    ExitCode::SUCCESS
}

/// The main job, against copying its result.
fn team() {
    table(
        "new --arch multi-agent --no-git",
        &["stack", "files", "ms", "cp -r ms", "times cp", "MB"],
    );
    for stack in ["rust", "python", "typescript", "node"] {
        let bench = Bench::new();
        let new = format!("groundplan new out/app --arch multi-agent --no-git --stack {stack}");
        bench.shell(&format!("mkdir out && {new} && mv out/app made"));
        let figures = medians(&[&*new, "cp -r made out/app"], 201, |line| {
            bench.shell("rm -rf out/app");
            bench.time(line)
        });
        let ([ours, memory], [copy, _]) = (figures[0], figures[1]);
        let files = bench.files("made").len();
        println!(
            "| {stack} | {files} | {ours:.1} | {copy:.1} | {:.2} | {memory:.0} |",
            ours / copy
        );
    }
}
