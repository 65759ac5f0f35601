//! `new` and `update` beside the other scaffolders, on equal work with equal results.

use std::cell::OnceCell;

use crate::common::{medians, table};
use crate::measure::{Bench, PEERS};
use crate::workload::{self, VARIABLES, lines};

pub const COPIER: &str = "copier==9.19.*";

const NEW: [(&str, &str); 6] = [
    ("groundplan", "groundplan new out --from ours --base work --no-git"),
    ("cp -r", "cp -r expected out"),
    ("kickstart", "kickstart kickstart --output-dir out --no-input"),
    ("cargo-generate", "cargo-generate generate --path generate --name out --vcs none --silent"),
    ("cookiecutter", "cookiecutter --no-input cookiecutter"),
    ("Copier", "copier copy --quiet --defaults copier out"),
];

/// Each with the command that makes its project at the first version.
const UPDATE: [(&str, &str, &str); 3] = [
    ("groundplan", "groundplan -C out update", NEW[0].1),
    (
        "cruft",
        "cruft update --skip-apply-ask --project-dir out",
        "cruft create --no-input $PWD/cookiecutter",
    ),
    (
        "Copier",
        "copier update --quiet --defaults out",
        "copier copy --quiet --defaults $PWD/copier out",
    ),
];

pub fn run() {
    install();
    for (files, rounds) in [(60, 11), (5000, 3)] {
        new(&NEW, files, rounds);
    }
    update(60, 5);
}

/// Beside `cp -r` alone, which is quick enough for many rounds.
pub fn run_with_copy() {
    for (files, rounds) in [(60, 201), (5000, 21)] {
        new(&NEW[..2], files, rounds);
    }
}

fn install() {
    Bench::new().shell(&format!(
        "test -e {PEERS}/bin/kickstart || cargo install --locked --root {PEERS} kickstart@0.6.0 --features cli
        test -e {PEERS}/bin/cargo-generate || cargo install --locked --root {PEERS} cargo-generate@0.23.14"
    ));
    ["cookiecutter==2.7.*", COPIER, "cruft"].into_iter().for_each(install_python_tool);
}

pub fn install_python_tool(tool: &str) {
    Bench::new().shell(&format!(
        "UV_TOOL_DIR={PEERS}/python UV_TOOL_BIN_DIR={PEERS}/bin uv tool install --compile-bytecode '{tool}'"
    ));
}

fn write_all(bench: &Bench, files: usize, version: u32) {
    workload::write_base(bench, "work", files, version);
    for (folder, prefix) in [
        ("kickstart", ""),
        ("generate", ""),
        ("copier", ""),
        ("cookiecutter/{{cookiecutter.name}}", "cookiecutter."),
    ] {
        workload::write_templates(bench, folder, files, prefix, version);
    }
    let asked = lines(|name, value| {
        format!("[[variables]]\nname = '{name}'\ndefault = '{value}'\nprompt = '?'")
    });
    bench.write(
        "kickstart/template.toml",
        &format!("name = 'work'\nkickstart_version = 1\n{asked}"),
    );
    let asked = lines(|name, value| {
        format!("{name} = {{ type = 'string', prompt = '?', default = '{value}' }}")
    });
    bench.write("generate/cargo-generate.toml", &format!("[placeholders]\n{asked}"));
    let asked: serde_json::Value = [("name", "out")].into_iter().chain(VARIABLES).collect();
    bench.write("cookiecutter/cookiecutter.json", &asked.to_string());
    let asked = lines(|name, value| format!("{name}: {value}"));
    bench.write("copier/copier.yml", &format!("_templates_suffix: ''\n{asked}"));
    bench.write("copier/.copier-answers.yml", "{{ _copier_answers | to_nice_yaml }}");
}

fn new(tools: &[(&str, &str)], files: usize, rounds: usize) {
    let bench = Bench::new();
    write_all(&bench, files, 1);
    bench.shell(&format!("{}; rm -r out/.groundplan; mv out expected", NEW[0].1));
    let expected = bench.files("expected");
    assert_eq!(expected.len(), files);
    let figures = medians(tools, rounds, |(name, line)| {
        bench.shell("rm -rf out");
        let figures = bench.time(line);
        assert!(bench.files("out") == expected, "{name} made something else");
        figures
    });
    report(&format!("new, {files} files"), &NEW.map(|(name, _)| name), &figures);
}

fn update(files: usize, rounds: usize) {
    let bench = Bench::new();
    let commit = "git init -q; git add -A; git commit -qm change";
    let release = |version: u32| {
        write_all(&bench, files, version);
        bench.shell(&format!(
            "for t in copier cookiecutter; do (cd $t; {commit}; git tag v{version}); done"
        ));
    };
    release(1);
    for (name, _, create) in UPDATE {
        bench.shell(&format!(
            "{create}; (cd out; echo '// mine' >> src/m0/f0.rs; {commit}); mv out old-{name}"
        ));
    }
    release(2);
    let expected = OnceCell::new();
    let figures = medians(&UPDATE, rounds, |(name, line, _)| {
        bench.shell(&format!("rm -rf out; cp -a old-{name} out; git -C out status -s"));
        let figures = bench.time(line);
        bench.shell("grep -q 'version 2' out/src/m0/f0.rs; grep -q mine out/src/m0/f0.rs");
        assert!(
            bench.files("out") == *expected.get_or_init(|| bench.files("out")),
            "{name} differs"
        );
        figures
    });
    report(&format!("update, {files} files"), &UPDATE.map(|(name, ..)| name), &figures);
}

fn report(title: &str, names: &[&str], figures: &[[f64; 2]]) {
    table(title, &["tool", "ms", "times groundplan", "MB"]);
    for (name, [time, memory]) in names.iter().zip(figures) {
        println!("| {name} | {time:.1} | {:.2} | {memory:.0} |", time / figures[0][0]);
    }
}
