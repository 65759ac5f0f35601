//! One `update --recursive` beside `copier update` in each project, and on ten times the projects.

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::common::{medians, table};
use crate::measure::Bench;
use crate::peers;
use crate::workload::{self, lines};

const PROJECTS: usize = 40;
const FILES: usize = 60;
const COMMIT: &str = "git init -q; git add -A; git commit -qm change";

pub fn run() {
    peers::install_python_tool(peers::COPIER);
    let bench = Bench::new();
    let cache = format!("XDG_CACHE_HOME={}", bench.path("cache").display());
    release(&bench, 1);
    let edit = format!("echo '// mine' >> src/m0/f0.rs; {COMMIT}");
    bench.shell(&format!(
        "{cache} groundplan new one-ours --from \"file://$PWD/ours#^1\" --base work --no-git
        copier copy --quiet --defaults $PWD/copier one-copier
        for tool in ours copier; do (cd one-$tool; {edit}); done"
    ));
    release(&bench, 2);
    let copies = |tool: &str, count: usize| {
        bench.shell(&format!(
            "rm -rf all cache; mkdir all; for n in $(seq {count}); do cp -a one-{tool} all/$n; done"
        ));
    };

    let ours = medians(&[PROJECTS, PROJECTS * 10], 7, |&count| {
        copies("ours", count);
        timed(&bench, &[format!("env {cache} groundplan -C all update --recursive --trust")])
    });
    let expected = bench.files("all/1");
    bench.shell(
        "cd all/1; grep -q 'version 2' src/m0/f0.rs; grep -q mine src/m0/f0.rs; ls migrated",
    );
    copies("copier", PROJECTS);
    bench.shell("for project in all/*; do git -C $project status -s; done");
    let each = (1..=PROJECTS).map(|n| format!("copier update --quiet --defaults --trust all/{n}"));
    let copier = timed(&bench, &each.collect::<Vec<_>>());
    assert!(bench.files(&format!("all/{PROJECTS}")) == expected, "Copier made something else");

    table("A fleet", &["tool", "projects", "ms", "times", "CPU ms", "times"]);
    let rows = [("groundplan", 1, ours[0]), ("groundplan", 10, ours[1]), ("Copier", 1, copier)];
    for (tool, factor, [time, cpu]) in rows {
        let (count, times, cpu_times) = (PROJECTS * factor, time / ours[0][0], cpu / ours[0][1]);
        println!("| {tool} | {count} | {time:.0} | {times:.1} | {cpu:.0} | {cpu_times:.1} |");
    }
}

/// The second version changes every tenth file and has a migration.
fn release(bench: &Bench, version: u32) {
    workload::write_base(bench, "work", FILES, version);
    workload::write_templates(bench, "copier", FILES, "", version);
    let asked = lines(|name, value| format!("{name}: {value}"));
    bench.write("copier/copier.yml", &format!("_templates_suffix: ''\n{asked}"));
    bench.write("copier/.copier-answers.yml", "{{ _copier_answers | to_nice_yaml }}");
    if version == 2 {
        bench.shell(
            "echo 'migrations: [{ id: mark, run: touch migrated }]' >> ours/work/blueprint.yaml
            echo '_migrations: [[touch, migrated]]' >> copier/copier.yml",
        );
    }
    bench.shell(&format!(
        "for t in ours copier; do (cd $t; {COMMIT}; git tag v1.{version}.0); done"
    ));
}

/// Milliseconds on the clock and of processor time, for the commands one after another.
fn timed(bench: &Bench, commands: &[String]) -> [f64; 2] {
    let used = || {
        let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
        (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1000.0
    };
    let before = used();
    let time = commands.iter().map(|command| bench.time(command)[0]).sum();
    [time, used() - before]
}
