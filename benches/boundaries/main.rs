//! Times the boundary checkers on a large code base, side by side with their peers.
//!
//!     cargo bench --bench boundaries [-- rust|python|typescript...]
//!
//! Needs `uv`, and Node 22 or later for dependency-cruiser. Before it is timed, every tool must
//! pass the clean project and fail on a violation planted in the large code base.

#[path = "../../tests/boundaries/checker.rs"]
pub mod checker;
#[path = "../common/mod.rs"]
pub mod common;
#[path = "../../tests/support/process.rs"]
pub mod process;
#[path = "../../tests/support/project.rs"]
pub mod project;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use checker::{Architecture, Checkers, Fresh};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use process::{isolated, run, succeed, toolchain};
use project::Stack;
use serde_json::Value;
use walkdir::WalkDir;

const ROUNDS: usize = 9;
const PYTHON_PACKAGES: [&str; 4] =
    ["django==5.2.20", "sympy==1.14.0", "import-linter==2.18", "tach==0.35.3"];
const NPM_PACKAGES: [&str; 3] = ["effect@4.2.3", "dependency-cruiser@18.9.1", "typescript@5.9"];
/// Dependencies of the generated project, so cargo has their sources already.
const CRATES: [&str; 3] = ["tokio", "rustls", "syn"];

/// What is put into a fresh project, and who else checks it.
struct Trial {
    /// Folders of real code, copied beside the agents.
    code: Vec<(String, PathBuf)>,
    extension: &'static str,
    /// A file that crosses a boundary, and its text.
    violation: (&'static str, &'static str),
    peers: Vec<(&'static str, Command)>,
}

type Prepare = fn(&Checkers, &Fresh) -> Trial;

const SECTIONS: [(&str, Stack, Prepare); 3] = [
    ("rust", Stack::Rust, rust),
    ("python", Stack::Python, python),
    ("typescript", Stack::TypeScript, typescript),
];

fn main() -> ExitCode {
    let wanted = Vec::from_iter(env::args().skip(1).filter(|arg| !arg.starts_with('-')));
    let names = SECTIONS.map(|(name, ..)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("There is no section `{unknown}`. Choose from: {}", names.join(", "));
        return ExitCode::from(2);
    }
    for (name, stack, prepare) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            report(stack, prepare);
        }
    }
    ExitCode::SUCCESS
}

fn rust(checkers: &Checkers, _: &Fresh) -> Trial {
    let metadata = succeed(&mut checkers.installed.command("cargo metadata --format-version=1"));
    let metadata: Value = serde_json::from_str(&metadata.stdout).unwrap();
    let source_of = |name: &str| {
        let packages = metadata["packages"].as_array().unwrap();
        let package = packages.iter().rfind(|package| package["name"] == name).unwrap();
        let manifest = Path::new(package["manifest_path"].as_str().unwrap());
        (format!("src/{name}"), manifest.with_file_name("src"))
    };
    Trial {
        code: CRATES.map(source_of).into(),
        extension: "rs",
        violation: ("src/tokio/net/planted.rs", "use crate::agents::orchestrator::fanout;"),
        peers: Vec::new(),
    }
}

fn python(checkers: &Checkers, project: &Fresh) -> Trial {
    let tools = project::work_dir().join("boundaries-peers-python");
    let interpreter = checkers.installed.dir.join(".venv/bin/python");
    let mut install = toolchain("uv");
    install.args(["pip", "install", "--python"]).arg(&interpreter).arg("--target").arg(&tools);
    succeed(install.args(PYTHON_PACKAGES));
    fs::write(project.dir.join("tach.toml"), include_str!("tach.toml")).unwrap();
    fs::write(project.dir.join("one.ini"), include_str!("one-contract.ini")).unwrap();
    let peer = |program: &str, args: &[&str]| {
        let mut command = isolated(tools.join("bin").join(program));
        let path = env::join_paths([&tools, &project.dir.join("src")]).unwrap();
        command.args(args).env("PYTHONPATH", path).current_dir(&project.dir);
        command
    };
    Trial {
        code: ["django", "sympy"].map(|it| (format!("src/demo_app/{it}"), tools.join(it))).into(),
        extension: "py",
        violation: (
            "src/demo_app/django/db/planted.py",
            "import demo_app.agents.orchestrator.fanout",
        ),
        peers: vec![
            ("import-linter", peer("lint-imports", &["--no-cache"])),
            ("import-linter, one contract", peer("lint-imports", &["--no-cache", "one.ini"])),
            ("tach", peer("tach", &["check"])),
        ],
    }
}

fn typescript(_: &Checkers, project: &Fresh) -> Trial {
    let tools = project::work_dir().join("boundaries-peers-typescript");
    let mut install = toolchain("npm");
    install.args(["install", "--no-audit", "--no-fund", "--prefix"]).arg(&tools);
    succeed(install.args(NPM_PACKAGES));
    let config = project.dir.join(".dependency-cruiser.json");
    fs::write(config, include_str!("dependency-cruiser.json")).unwrap();
    let mut cruiser = isolated(tools.join("node_modules/.bin/depcruise"));
    cruiser.args(["src", "--no-cache"]).current_dir(&project.dir);
    Trial {
        code: vec![("src/effect".to_owned(), tools.join("node_modules/effect/src"))],
        extension: "ts",
        violation: ("src/effect/planted.ts", "import '../agents/orchestrator/fanout.js';"),
        peers: vec![("dependency-cruiser", cruiser)],
    }
}

fn report(stack: Stack, prepare: Prepare) {
    let checkers = Checkers::install(stack);
    let project = checkers.fresh(Architecture::Team, &[]);
    let trial = prepare(&checkers, &project);
    let copied = trial.code.iter().flat_map(|(to, from)| copy(from, &project.dir.join(to)));
    let sources = copied.filter(|file| file.extension().is_some_and(|it| it == trial.extension));
    let sizes = Vec::from_iter(sources.map(|file| fs::metadata(file).unwrap().len()));
    let megabytes = sizes.iter().sum::<u64>() as f64 / 1e6;
    let title = format!("{stack:?}, with {} more source files ({megabytes:.1} MB)", sizes.len());

    let mut tools = vec![("team check", checkers.check(&project.dir, Architecture::Team))];
    tools.extend(trial.peers);
    let planted = [(trial.violation.0.to_owned(), trial.violation.1.to_owned())];
    for (name, command) in &mut tools {
        succeed(command);
        let ran = project.with(&planted, || run(command));
        assert!(ran.code != Some(0) && ran.to_string().contains("planted"), "{name}: {ran}");
    }
    tools.insert(1, ("loop check", checkers.check(&project.dir, Architecture::Loop)));

    let tools = Vec::from_iter(tools.into_iter().map(|(name, it)| (name, RefCell::new(it))));
    let figures = common::medians(&tools, ROUNDS, |(_, command)| {
        let before = children_cpu_ms();
        let wall = succeed(&mut command.borrow_mut()).elapsed;
        [common::milliseconds(wall), children_cpu_ms() - before]
    });
    common::table(&title, &["tool", "wall ms", "CPU ms"]);
    for ((name, _), [wall, cpu]) in tools.iter().zip(figures) {
        println!("| {name} | {wall:.0} | {cpu:.0} |");
    }
}

/// Copies a folder, and returns the new files.
fn copy(from: &Path, to: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in WalkDir::new(from).into_iter().map(Result::unwrap) {
        let target = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(target).unwrap();
        } else {
            fs::copy(entry.path(), &target).unwrap();
            files.push(target);
        }
    }
    files
}

fn children_cpu_ms() -> f64 {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
    (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e3
}
