//! `search_files` for a word that occurs once, so that everything has to be read.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::PROJECTS;
use crate::common::{medians, milliseconds, table};
use crate::measure::{GOAL, Sample, time_per_call};
use crate::support::model::Reply;
use crate::support::process::{succeed, toolchain};

const ROUNDS: usize = 3;
const NEEDLE: &str = "The Quokka is here.";
const LINE: &str = "    let total = items.iter().map(Item::price).sum::<u64>(); // €\n";

/// Files of `bytes` each, a hundred to a folder. The last one ends with the needle.
fn write_repository(root: &Path, files: usize, bytes: usize) {
    fs::write(root.join(".gitignore"), "target/\nnode_modules/\n*.log\n*.tmp\n/dist\n").unwrap();
    let filler = LINE.repeat(bytes / LINE.len());
    for file in 0..files {
        let folder = root.join(format!("package-{:02}/module-{:03}", file / 1000, file / 100));
        let ending = if file + 1 == files { NEEDLE } else { "" };
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("file-{file:05}.rs")), format!("{filler}{ending}")).unwrap();
    }
}

pub fn report() {
    let projects = &*PROJECTS;
    table(
        &format!("search_files with a warm file cache, medians of {ROUNDS} runs:"),
        &["workspace", "grep -riF", "Rust", "Python", "TypeScript"],
    );
    for (name, files, bytes) in [
        ("5,000 files of 2 KB", 5_000, 2_000),
        ("50,000 files of 2 KB", 50_000, 2_000),
        ("one file of 50 MB", 1, 50_000_000),
    ] {
        let workspace = tempfile::tempdir().unwrap();
        write_repository(workspace.path(), files, bytes);
        let grep = medians(&[()], ROUNDS, |()| {
            [milliseconds(
                succeed(toolchain("grep").args(["-riFn", "quokka"]).arg(workspace.path())).elapsed,
            )]
        });
        let rows = medians(projects, ROUNDS, |project| {
            let mut command = project.program("agent");
            command.args(["run", GOAL]).env(project.setting("AGENT_WORKSPACE"), workspace.path());
            let sample = Sample::take(&mut command, (2, "Done."), |request| match request.index {
                0 => Reply::call("search_files", json!({"query": "quokka"})),
                _ => Reply::text("Done."),
            });
            let found = &sample.exchanges[1].request.results()[0].text;
            assert!(found.contains(NEEDLE), "{:?} answered: {found}", project.stack);
            [milliseconds(time_per_call(&sample.exchanges)), sample.megabytes]
        });
        let cells =
            rows.iter().map(|[time, megabytes]| format!(" {time:.0} ms, {megabytes:.0} MB |"));
        println!("| {name} | {:.0} ms |{}", grep[0][0], cells.collect::<String>());
    }
}
