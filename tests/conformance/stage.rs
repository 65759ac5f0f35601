//! A scenario under way: one server, store and workspace, and the programs that come and go on them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::PROJECT;
use crate::audit::{Evidence, Run, assert_no_crash};
use crate::scenario::Scenario;
use crate::support::model::{Exchange, Server};
use crate::support::process::{DUMMY_KEY, Finished, Running};
use crate::support::store::Store;

/// Longer than the default lease.
pub const LEASE_SECONDS: u64 = 16;

pub struct Stage {
    pub server: Server,
    pub scenario: Scenario,
    /// How many requests and lines of the trace came before the current run.
    earlier: (usize, usize),
    was_killed: bool,
}

impl Stage {
    pub fn new(server: Server, scenario: Scenario) -> Self {
        Self { server, scenario, earlier: (0, 0), was_killed: false }
    }

    pub fn store(&self) -> Store {
        Store::open(&self.scenario.store())
    }

    pub fn workspace(&self) -> PathBuf {
        self.scenario.workspace()
    }

    /// Changes a setting for the programs that start from now on.
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.scenario.command.env(PROJECT.setting(name), value.to_string());
    }

    /// The scenario's program with exactly these arguments.
    pub fn command(&self, args: &[&str]) -> Command {
        self.command_of(&self.scenario.command, args)
    }

    /// Another program, in the scenario's environment and folder.
    pub fn command_of(&self, program: &Command, args: &[&str]) -> Command {
        let own = &self.scenario.command;
        let mut command = Command::new(program.get_program());
        command.args(program.get_args()).args(args).env_clear();
        command.envs(own.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.current_dir(own.get_current_dir().unwrap());
        command
    }

    /// Starts a new run, with `--json`, `--trace` and the scenario's flags.
    pub fn begin(&mut self, goal: &str, flags: &[&str]) -> Running {
        self.earlier = (self.server.exchanges().len(), self.trace().lines().count());
        self.was_killed = false;
        let own = self.scenario.flags.iter().map(String::as_str);
        self.start(&Vec::from_iter(["run", goal].into_iter().chain(own).chain(flags.to_vec())))
    }

    /// Starts a command that carries on the current run.
    pub fn start(&self, args: &[&str]) -> Running {
        Running::start(self.command(args).args(["--json", "--trace"]).arg(self.scenario.trace()))
    }

    pub fn run(&mut self, goal: &str, flags: &[&str]) -> Run {
        let mut process = self.begin(goal, flags);
        self.finish(&mut process)
    }

    pub fn carry_on(&self, args: &[&str]) -> Run {
        self.finish(&mut self.start(args))
    }

    /// Kills a process as a power cut would, and returns the id of its run.
    pub fn kill(&mut self, mut process: Running) -> String {
        // It may have ended by itself a moment ago.
        nix::sys::signal::killpg(process.pid, Signal::SIGKILL).ok();
        process.wait(self.scenario.deadline);
        self.expect_losses();
        self.store().unjam();
        self.store().latest_run()
    }

    /// A process may have lost attempts, and lines of the trace that only the journal has.
    pub fn expect_losses(&mut self) {
        (self.was_killed, self.scenario.expected.every_attempt_arrives) = (true, false);
    }

    /// Resumes a run whose holder is dead, without the wait for its lease.
    pub fn resume(&self, run_id: &str) -> Running {
        self.store().advance_clock(LEASE_SECONDS);
        self.start(&["resume", run_id])
    }

    /// Waits for a process, and audits all that the current run has done so far.
    pub fn finish(&self, process: &mut Running) -> Run {
        let (finished, mut exchanges) = self.output(process);
        let journal = self.was_killed.then(|| self.store().journal(&self.store().latest_run()));
        let evidence = Evidence {
            finished,
            exchanges: exchanges.split_off(self.earlier.0),
            trace_text: self.trace(),
            earlier_trace_lines: self.earlier.1,
            journal,
        };
        Run::audited(evidence, self.scenario.root.clone(), &self.scenario.expected)
    }

    /// Waits for a process whose output is not one outcome.
    pub fn output(&self, process: &mut Running) -> (Finished, Vec<Exchange>) {
        let finished = process.wait(self.scenario.deadline);
        let violations = self.server.violations();
        assert!(violations.is_empty(), "{violations:#?}\n{finished}");
        (finished, self.server.exchanges())
    }

    /// Runs a command that must exit with `code`, and must ask no model.
    #[track_caller]
    pub fn without_model(&self, code: i32, command: &mut Command) -> Finished {
        let requests = self.server.exchanges().len();
        let (finished, exchanges) = self.output(&mut Running::start(command));
        assert_eq!((finished.code, exchanges.len()), (Some(code), requests), "{finished}");
        assert!(!finished.to_string().contains(DUMMY_KEY), "{finished}");
        assert_no_crash(&finished);
        finished
    }

    /// What a command such as `runs` prints with `--json`.
    #[track_caller]
    pub fn view(&self, args: &[&str]) -> Value {
        let finished = self.without_model(0, self.command(args).arg("--json"));
        serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("no JSON: {finished}"))
    }

    /// The reason given for a command that must be refused.
    #[track_caller]
    pub fn refused(&self, args: &[&str]) -> String {
        self.without_model(2, &mut self.command(args)).stderr
    }

    fn trace(&self) -> String {
        fs::read_to_string(self.scenario.trace()).unwrap_or_default()
    }
}
