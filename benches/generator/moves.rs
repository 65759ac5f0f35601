//! An update that moves every file, beside one that changes every file where it is.

use crate::common::{medians, table};
use crate::measure::Bench;
use crate::workload;

const FILES: usize = 5000;
const TEMPLATES: &str = "ours/work/files";
const CHANGE_ALL: &str = "find ours/work/files -type f | xargs sed -i '1s/.*/changed/'";

/// A label, what becomes of the templates, and the update's arguments.
const UPDATES: [(&str, &str, &str); 4] = [
    ("Every file changes in place", "true", ""),
    ("An answer moves their folder", "true", "--set solutionName=other"),
    ("The blueprint moves their folder", "mv __solutionName__ lib", ""),
    ("The blueprint renames each file", "for f in */*/*/*.rs; do mv $f ${f%.rs}_new.rs; done", ""),
];

pub fn run() {
    table("5,000 files that all change", &["update", "ms", "times in place", "MB"]);
    let prepare = |&(_, script, arguments): &(&str, &str, &'static str)| {
        let bench = Bench::new();
        workload::write_base(&bench, "work", FILES, 1);
        bench.shell(&format!(
            "mkdir {TEMPLATES}/__solutionName__; mv {TEMPLATES}/src {TEMPLATES}/__solutionName__
            groundplan new old --from ours --base work --no-git
            for f in old/old/src/m*/f*00.rs; do echo mine >> $f; done
            {CHANGE_ALL}; cd {TEMPLATES}; {script}"
        ));
        (bench, arguments)
    };
    let benches = UPDATES.each_ref().map(prepare);
    let figures = medians(&benches, 7, |(bench, arguments)| {
        bench.shell("rm -rf out; cp -a old out");
        let figures = bench.time(&format!("groundplan -C out update {arguments}"));
        bench.shell("test $(grep -rlx mine out | wc -l) = 49");
        figures
    });
    for ((label, ..), [time, memory]) in UPDATES.iter().zip(&figures) {
        println!("| {label} | {time:.0} | {:.2} | {memory:.0} |", time / figures[0][0]);
    }
}
