//! Every command on an input, and on one ten times as large.

use crate::common::{medians, table};
use crate::measure::Bench;
use crate::workload;

const NEW: &str = "groundplan new out --from ours --base work --no-git";

struct Shape {
    name: &'static str,
    /// The larger of the two sizes.
    size: usize,
    /// Writes `ours/` at a version.
    write: fn(&Bench, usize, u32),
    /// What the user does to the project before the update.
    edit: &'static str,
    commands: &'static [Timed],
}

/// A label, what to prepare before each run, and the command. `old` is the project before the
/// second version of the blueprints, and `current` after it.
type Timed = (&'static str, &'static str, &'static str);

const CREATE: Timed = ("new", "", NEW);
const UPDATE: Timed = ("update", "cp -a old out", "groundplan -C out update");
const DIFF: Timed = ("update --dry-run --diff", "", "groundplan -C old update --dry-run --diff");
const CHECK: Timed = ("update --check", "", "groundplan -C current update --check");
const ADD: Timed = ("add", "cp -a current out", "groundplan -C out add team");
const ADD_WORKER: Timed = (
    "add worker",
    "cp -a current out; groundplan -C out add team",
    "groundplan -C out add worker b",
);
const LINT: Timed = ("blueprint lint", "", "groundplan blueprint lint ours");
const TEST: Timed = ("blueprint test", "", "groundplan blueprint test ours");
const LIST: Timed = ("list", "", "groundplan list --from ours");
const SHOW: Timed = ("show", "", "groundplan show work --from ours");

const SHAPES: [Shape; 5] = [
    Shape {
        name: "files",
        size: 50_000,
        write: |bench, files, version| workload::write_base(bench, "work", files, version),
        edit: "echo mine >> out/src/m0/f0.rs",
        commands: &[CREATE, UPDATE, DIFF, CHECK, ADD, ADD_WORKER, LINT, TEST, SHOW],
    },
    Shape {
        name: "KB in one file",
        size: 50_000,
        write: |bench, kilobytes, version| one_file(bench, kilobytes * 20, version, usize::MAX),
        edit: "",
        commands: &[CREATE, UPDATE, DIFF, CHECK, LINT, TEST],
    },
    Shape {
        name: "lines to merge",
        size: 20_000,
        write: |bench, lines, version| one_file(bench, lines, version, 20),
        edit: "sed -i '10~20s/$/ mine/' out/big.txt",
        commands: &[UPDATE, DIFF],
    },
    Shape {
        name: "manifest entries",
        size: 5000,
        write: manifests,
        edit: "sed -i 's/\"p1\"/\"mine\"/' out/package.json; echo '# mine' | tee -a out/*.toml",
        commands: &[CREATE, UPDATE],
    },
    Shape {
        name: "blueprints",
        size: 500,
        write: |bench, count, version| {
            (1..count).for_each(|n| workload::write_base(bench, &format!("b{n}"), 5, version));
            workload::write_base(bench, "work", 5, version);
        },
        edit: "",
        commands: &[LIST, SHOW, CREATE, LINT, TEST],
    },
];

/// Lines of 50 bytes. Every `changing`th one differs between versions, and so does the first.
fn one_file(bench: &Bench, lines: usize, version: u32, changing: usize) {
    let line = |n: usize| match n {
        _ if n.is_multiple_of(changing) => format!("{n:>40} version {version}\n"),
        _ if n % 40 == 1 => format!("{n:>45} {{{{ solutionName }}}}\n"),
        _ => format!("{n:>49}\n"),
    };
    bench.write("ours/work/blueprint.yaml", "id: work\nkind: base\ntests: [{ name: default }]\n");
    bench.write("ours/work/files/big.txt", &(0..lines).map(line).collect::<String>());
}

/// The second version moves every tenth range and adds a tenth more entries.
fn manifests(bench: &Bench, entries: usize, version: u32) {
    let each = |spell: fn(usize, u32) -> String, between: &str| {
        let count = entries + entries / 10 * (version as usize - 1);
        let entry = |n: usize| spell(n, if n.is_multiple_of(10) { version } else { 1 });
        (0..count).map(entry).collect::<Vec<_>>().join(between)
    };
    let npm = each(|n, major| format!("    \"p{n}\": \"^{major}\""), ",\n");
    let cargo = each(|n, major| format!("p{n} = \"{major}\""), "\n");
    let python = each(|n, major| format!("    \"p{n}>={major}\","), "\n");
    bench.write("ours/work/blueprint.yaml", "id: work\nkind: base\ntests: [{ name: default }]\n");
    bench.write(
        "ours/work/files/package.json",
        &format!("{{\n  \"dependencies\": {{\n{npm}\n  }}\n}}\n"),
    );
    bench.write("ours/work/files/Cargo.toml", &format!("[dependencies]\n{cargo}\n"));
    bench.write(
        "ours/work/files/pyproject.toml",
        &format!("[project]\ndependencies = [\n{python}\n]\n"),
    );
}

fn prepare(shape: &Shape, size: usize) -> Bench {
    let bench = Bench::new();
    let team = "id: team\nkind: feature\nfiles: [{ from: files, forEach: workers }]
variables: [{ name: workers, type: list, default: [a], addAs: worker }]";
    bench.write("ours/team/blueprint.yaml", team);
    bench.write("ours/team/files/__item.kebab__.txt", "{{ item }}");
    (shape.write)(&bench, size, 1);
    bench.shell(&format!("{NEW}\n{}\nmv out old", shape.edit));
    (shape.write)(&bench, size, 2);
    bench.shell(
        "cp -a old current; groundplan -C current update; groundplan blueprint test ours --update",
    );
    bench
}

pub fn run() {
    table("Every command", &["input", "command", "a tenth, ms", "ms", "growth", "MB", "output MB"]);
    for shape in &SHAPES {
        let benches = [shape.size / 10, shape.size].map(|size| prepare(shape, size));
        let output = benches[1].files("current").values().map(Vec::len).sum::<usize>() >> 20;
        for (label, before, line) in shape.commands {
            let figures = medians(&benches, 3, |bench| {
                bench.shell(&format!("rm -rf out\n{before}"));
                bench.time(line)
            });
            let ([small, _], [large, memory]) = (figures[0], figures[1]);
            let (input, growth) = (format!("{} {}", shape.size, shape.name), large / small);
            println!(
                "| {input} | `{label}` | {small:.1} | {large:.1} | {growth:.1} | {memory:.0} | {output} |"
            );
        }
    }
}
