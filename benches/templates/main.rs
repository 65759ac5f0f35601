//! groundplan beside the real Copier and cookiecutter, on templates of your choice: are the files
//! equal, and how much faster is it? No hook, task or extension of a template runs.
//!
//! `cargo bench --bench templates -- FOLDER`. Each folder in FOLDER is a template. Its answers are
//! the files `NAME.CASE.json` beside it, and the first of them is the one that is timed.

#[path = "../common/mod.rs"]
mod common;
#[path = "../../tests/peers/tools.rs"]
mod tools;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use common::{medians, milliseconds, table};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use tools::{Files, Tool};

const ROUNDS: usize = 3;

struct Template {
    folder: PathBuf,
    tool: Tool,
    scratch: tempfile::TempDir,
}

/// Who makes the project.
#[derive(Clone, Copy, PartialEq)]
enum Maker {
    RealTool,
    Groundplan,
}

impl Template {
    fn new(folder: PathBuf) -> Self {
        let is_copier = ["copier.yml", "copier.yaml"].iter().any(|name| folder.join(name).exists());
        let scratch = tempfile::tempdir_in("/dev/shm").expect("the benchmark runs on tmpfs");
        Self { folder, tool: if is_copier { Tool::Copier } else { Tool::Cookiecutter }, scratch }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap())
            .env("HOME", self.scratch.path());
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    fn output(&self) -> PathBuf {
        self.scratch.path().join("output")
    }

    /// The project that was made last, whose folder cookiecutter names.
    fn project(&self) -> PathBuf {
        let first = fs::read_dir(self.output()).ok().and_then(|mut made| made.next());
        first.map_or(self.output().join("app"), |made| made.unwrap().path())
    }

    /// The milliseconds that it took on the clock and on the processors, unless it failed.
    fn make(&self, maker: Maker, source: &Path, answers: &Path) -> Option<[f64; 2]> {
        let project = self.project();
        let _ = fs::remove_dir_all(self.output());
        let mut command;
        if maker == Maker::RealTool {
            command = self.command(&self.tool.program());
            let own_answers = self.scratch.path().join("answers.json");
            fs::copy(answers, &own_answers).unwrap();
            self.tool.create(&mut command, source, &project, &own_answers, false);
        } else {
            command = self.command(env!("CARGO_BIN_EXE_groundplan"));
            command.args(["new", "--skip-hooks", "--no-git"]).arg(project);
            command.arg("--from").arg(source).arg("--answers").arg(answers);
        }
        let (start, busy_before) = (Instant::now(), busy_milliseconds());
        let is_made = command.status().unwrap().success();
        is_made.then(|| [milliseconds(start.elapsed()), busy_milliseconds() - busy_before])
    }

    fn files(&self, maker: Maker, answers: &Path) -> Option<Files> {
        self.make(maker, &self.folder, answers).map(|_| tools::files_in(&self.project()))
    }

    /// `None` if the real tool cannot make it either, and otherwise what is wrong, if anything.
    fn verdict(&self, answers: &Path) -> Option<Result<(), String>> {
        let theirs = self.files(Maker::RealTool, answers)?;
        let Some(ours) = self.files(Maker::Groundplan, answers) else {
            return Some(Err("refused".into()));
        };
        let Some(difference) = tools::difference(&theirs, &ours) else { return Some(Ok(())) };
        // A line with the time or a random value also differs between two runs of the real tool.
        std::thread::sleep(std::time::Duration::from_secs(1));
        let again = self.files(Maker::RealTool, answers)?;
        Some(if differing_lines(&theirs, &ours) == differing_lines(&theirs, &again) {
            Ok(())
        } else {
            Err(difference)
        })
    }

    /// A bare repository with one release, as a URL.
    fn as_git_source(&self) -> PathBuf {
        let bare = self.scratch.path().join("template.git");
        let lines = [
            "init --quiet",
            "add --all --force",
            "-c user.name=a -c user.email=a@example.invalid commit --message one",
            "tag v1.0.0",
            "config core.bare true",
            "config --unset core.worktree",
        ];
        for line in lines {
            let mut git = self.command("git");
            git.current_dir(&self.folder).env("GIT_DIR", &bare).env("GIT_WORK_TREE", &self.folder);
            assert!(git.args(line.split(' ')).status().unwrap().success(), "git {line}");
        }
        format!("file://{}", bare.display()).into()
    }

    /// The real tool's times, and groundplan's.
    fn times(&self, source: &Path, answers: &Path) -> Option<Vec<[f64; 2]>> {
        let make = |maker: &Maker| self.make(*maker, source, answers).unwrap_or([f64::NAN; 2]);
        let times = medians(&[Maker::RealTool, Maker::Groundplan], ROUNDS, make);
        times.iter().all(|time| time[0].is_finite()).then_some(times)
    }
}

fn busy_milliseconds() -> f64 {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
    (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1000.0
}

/// Each path that differs, with the numbers of its lines that do.
fn differing_lines(one: &Files, other: &Files) -> BTreeMap<PathBuf, Option<Vec<usize>>> {
    let lines = |path: &PathBuf| {
        let [(kind, one), (other_kind, other)] = [one.get(path)?, other.get(path)?];
        let [one, other] =
            [one, other].map(|bytes| Vec::from_iter(bytes.split(|byte| *byte == b'\n')));
        (kind == other_kind && one.len() == other.len())
            .then(|| (0..one.len()).filter(|at| one[*at] != other[*at]).collect())
    };
    let differing =
        one.keys().chain(other.keys()).filter(|path| one.get(*path) != other.get(*path));
    differing.map(|path| (path.clone(), lines(path))).collect()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() {
    let Some(folder) = env::args().skip(1).find(|argument| !argument.starts_with('-')) else {
        return println!("Name a folder of templates: cargo bench --bench templates -- FOLDER");
    };
    let mut paths = Vec::from_iter(
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path().canonicalize().unwrap()),
    );
    paths.sort();
    let (mut counts, mut times) = (BTreeMap::<_, usize>::new(), BTreeMap::<_, Vec<_>>::new());
    for folder in paths.iter().filter(|path| path.is_dir()) {
        let (template, start) = (Template::new(folder.clone()), format!("{}.", folder.display()));
        let cases = Vec::from_iter(
            paths
                .iter()
                .filter(|path| path.is_file() && path.to_string_lossy().starts_with(&start)),
        );
        assert!(
            !cases.is_empty(),
            "{} has no answers; `{{}}` takes the defaults",
            folder.display()
        );
        // The real tool would run a template's own Python extension, so it never sees one.
        let mut lint = template.command(env!("CARGO_BIN_EXE_groundplan"));
        let lint =
            lint.args(["blueprint", "lint"]).arg(folder).stderr(Stdio::piped()).output().unwrap();
        let needs_extension = String::from_utf8_lossy(&lint.stderr).contains("Python extension");
        let verdicts = cases.iter().map(|answers| template.verdict(answers));
        let result = match (!needs_extension).then(|| verdicts.collect::<Option<Result<(), _>>>()) {
            None => "needs a Python extension",
            Some(None) => "fails in the real tool",
            Some(Some(Ok(()))) => "equal",
            Some(Some(Err(difference))) => {
                println!("{difference}");
                "differs"
            }
        };
        println!("{}: {result}", folder.display());
        *counts.entry((template.tool, result)).or_default() += 1;
        if matches!(result, "equal" | "differs") {
            for (from, source) in [("a folder", folder.clone()), ("git", template.as_git_source())]
            {
                times
                    .entry((template.tool, from))
                    .or_default()
                    .extend(template.times(&source, cases[0]));
            }
        }
    }

    table("Templates", &["Tool", "Result", "Count"]);
    counts.iter().for_each(|((tool, result), count)| println!("| {tool:?} | {result} | {count} |"));
    for (figure, title) in
        ["Median ms on the clock", "Median ms of processor time"].into_iter().enumerate()
    {
        table(title, &["Tool", "From", "Templates", "The tool", "groundplan", "Median ratio"]);
        for ((tool, from), all) in times.iter().filter(|(_, all)| !all.is_empty()) {
            let [theirs, ours] =
                [0, 1].map(|maker| median(all.iter().map(|times| times[maker][figure])));
            let ratio = median(all.iter().map(|times| times[0][figure] / times[1][figure]));
            println!(
                "| {tool:?} | {from} | {} | {theirs:.0} | {ours:.1} | {ratio:.0} |",
                all.len()
            );
        }
    }
}
