//! Sets up one run of the generated project, in a workspace of its own.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;

use crate::PROJECT;
use crate::audit::{Expectations, Run};
use crate::support::model::{Exchange, Protocol, Reply, Request, Server};
use crate::support::process::{Finished, RUN_DEADLINE, Running};

pub const GOAL: &str = "Explain the whole matter.";

pub trait Script: Fn(&Request) -> Reply + Send + Sync + 'static {}
impl<F: Fn(&Request) -> Reply + Send + Sync + 'static> Script for F {}

/// Answers with these replies in turn. One request more is a violation.
pub fn in_order(replies: impl IntoIterator<Item = Reply>) -> impl Script {
    let replies = Vec::from_iter(replies);
    move |request| replies[request.index].clone()
}

pub fn no_model(_: &Request) -> Reply {
    panic!("no request was expected")
}

pub fn read(path: &str) -> Reply {
    Reply::call("read_file", json!({"path": path}))
}

pub struct Scenario {
    command: Command,
    /// Holds the workspace and the trace, and room for files that must stay out of reach.
    root: TempDir,
    goal: String,
    flags: Vec<String>,
    bytes_per_token: u64,
    elsewhere: Option<String>,
    url_ending: &'static str,
    deadline: Duration,
    expected: Expectations,
}

impl Scenario {
    pub fn agent(protocol: Protocol) -> Self {
        Self::new(PROJECT.program("agent"), protocol, false)
    }

    pub fn team(protocol: Protocol) -> Self {
        Self::new(PROJECT.program("agents"), protocol, true)
    }

    pub fn new(command: Command, protocol: Protocol, team: bool) -> Self {
        let scenario = Self {
            command,
            root: tempfile::tempdir().unwrap(),
            goal: GOAL.to_owned(),
            flags: Vec::new(),
            bytes_per_token: 3,
            elsewhere: None,
            url_ending: "",
            deadline: RUN_DEADLINE,
            expected: Expectations {
                team,
                budget: if team { 375_000 } else { 200_000 },
                every_attempt_arrives: true,
                overbilled: false,
                earlier_trace_lines: 0,
            },
        };
        let workspace = scenario.workspace();
        fs::create_dir(&workspace).unwrap();
        scenario
            .set("AGENT_PROVIDER", protocol.provider())
            .set("AGENT_WORKSPACE", workspace.display())
    }

    pub fn workspace(&self) -> PathBuf {
        self.root.path().join("workspace")
    }

    fn trace(&self) -> PathBuf {
        self.root.path().join("trace.jsonl")
    }

    /// Sets one of the project's own variables, named without its prefix.
    pub fn set(self, name: &str, value: impl ToString) -> Self {
        self.env(&PROJECT.setting(name), value.to_string())
    }

    pub fn unset(mut self, name: &str) -> Self {
        self.command.env_remove(PROJECT.setting(name));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn budget(mut self, tokens: u64) -> Self {
        self.expected.budget = tokens;
        let name =
            if self.expected.team { "AGENTS_RUN_TOKEN_BUDGET" } else { "AGENT_MAX_TOTAL_TOKENS" };
        self.set(name, tokens)
    }

    pub fn bytes_per_token(self, bytes_per_token: u64) -> Self {
        Self { bytes_per_token, ..self }
    }

    pub fn goal(self, goal: impl Into<String>) -> Self {
        Self { goal: goal.into(), ..self }
    }

    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(ToString::to_string));
        self
    }

    pub fn current_dir(mut self, dir: &Path) -> Self {
        self.command.current_dir(dir);
        self
    }

    /// Writes a file at a path from the workspace.
    pub fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.workspace().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn earlier_trace(mut self, line: &str) -> Self {
        fs::write(self.trace(), format!("{line}\n")).unwrap();
        self.expected.earlier_trace_lines = 1;
        self
    }

    /// On a busy machine any attempt may run into a short time-out, even before it arrives.
    pub fn request_timeout(self, seconds: u64) -> Self {
        self.losing_attempts().set("AGENT_REQUEST_TIMEOUT_SECONDS", seconds)
    }

    /// Sends the requests to `url`, not to the scripted server.
    pub fn model_at(mut self, url: String) -> Self {
        self.elsewhere = Some(url);
        self.losing_attempts()
    }

    pub fn base_urls_end_in_a_slash(self) -> Self {
        Self { url_ending: "/", ..self }
    }

    /// A real model on a CPU takes minutes over a long prompt.
    pub fn slow_model(self) -> Self {
        Self { deadline: 10 * RUN_DEADLINE, ..self }.set("AGENT_REQUEST_TIMEOUT_SECONDS", 1800)
    }

    /// The project may count attempts that the scripted server never sees or finishes.
    pub fn losing_attempts(mut self) -> Self {
        self.expected.every_attempt_arrives = false;
        self
    }

    /// The server breaks its side of the bargain, so the bill may pass the budget.
    pub fn overbilled(mut self) -> Self {
        self.expected.overbilled = true;
        self.losing_attempts()
    }

    /// Runs the goal with `--json`, and audits the result.
    pub fn run(self, script: impl Script) -> Run {
        self.start(script).finish()
    }

    pub fn start(self, script: impl Script) -> Started {
        let (goal, trace) = (self.goal.clone(), self.trace());
        let args = ["run", &goal, "--json", "--trace", trace.to_str().unwrap()];
        self.start_with(&args, None, script)
    }

    /// Runs with exactly these arguments, for output that is not one outcome.
    pub fn output(self, args: &[&str], script: impl Script) -> (Finished, Vec<Exchange>) {
        self.start_with(args, None, script).output()
    }

    pub fn start_with(
        mut self,
        args: &[&str],
        stderr: Option<Stdio>,
        script: impl Script,
    ) -> Started {
        let server = Server::start(self.bytes_per_token, script);
        let url = self.elsewhere.take().unwrap_or_else(|| server.url());
        let ending = self.url_ending;
        self.command.env("ANTHROPIC_BASE_URL", format!("{url}{ending}"));
        self.command.env("OPENAI_BASE_URL", format!("{url}/v1{ending}"));
        let process = Running::start_with_stderr(self.command.args(args).args(&self.flags), stderr);
        Started {
            process,
            server,
            trace: self.trace(),
            deadline: self.deadline,
            root: self.root,
            expected: self.expected,
        }
    }
}

pub struct Started {
    pub process: Running,
    pub trace: PathBuf,
    server: Server,
    deadline: Duration,
    root: TempDir,
    expected: Expectations,
}

impl Started {
    pub fn output(&mut self) -> (Finished, Vec<Exchange>) {
        let finished = self.process.wait(self.deadline);
        let violations = self.server.violations();
        assert!(violations.is_empty(), "{violations:#?}\n{finished}");
        (finished, self.server.exchanges())
    }

    pub fn finish(mut self) -> Run {
        let (finished, exchanges) = self.output();
        let trace = fs::read_to_string(&self.trace).unwrap_or_default();
        Run::audited(finished, exchanges, trace, self.root, &self.expected)
    }
}
