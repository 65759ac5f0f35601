//! Sets up a run of the generated project, with a workspace and a store of its own.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::PROJECT;
use crate::audit::{Expectations, Run};
use crate::stage::Stage;
use crate::support::model::{
    Exchange, Profile, Protocol, Provider, Reply, Request, Server, dollars,
};
use crate::support::process::{Finished, RUN_DEADLINE, Running};

pub const GOAL: &str = "Explain the whole matter.";
/// The model of `Scenario::priced`.
pub const PRICED_MODEL: &str = "priced-model";
/// Text that would retitle a terminal and clear it.
pub const HOSTILE: &str = "\u{1b}]0;title\u{7}\u{9b}2J";

pub trait Script: Fn(&Request) -> Reply + Send + Sync + 'static {}
impl<F: Fn(&Request) -> Reply + Send + Sync + 'static> Script for F {}

/// Answers with these replies in turn. One request more is a violation.
pub fn in_order(replies: impl IntoIterator<Item = Reply>) -> impl Script {
    let (replies, asked) = (Vec::from_iter(replies), AtomicUsize::new(0));
    move |_| replies[asked.fetch_add(1, Ordering::SeqCst)].clone()
}

pub fn no_model(_: &Request) -> Reply {
    panic!("no request was expected")
}

pub fn read(path: &str) -> Reply {
    Reply::call("read_file", json!({"path": path}))
}

pub fn write(name: &str) -> Reply {
    Reply::call("write_note", json!({"name": name, "text": format!("Text of {name}.")}))
}

/// A call that changes nothing and has a short result.
pub fn next_turn() -> Reply {
    Reply::call("current_time", json!({}))
}

pub fn done() -> Reply {
    Reply::text("Done.")
}

pub struct Scenario {
    pub command: Command,
    /// Holds the workspace, the store and the trace, and room for files that must stay out of reach.
    pub root: Arc<TempDir>,
    pub flags: Vec<String>,
    pub deadline: Duration,
    pub expected: Expectations,
    goal: String,
    provider: Provider,
    elsewhere: Option<String>,
    url_ending: &'static str,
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
            root: Arc::new(tempfile::tempdir().unwrap()),
            goal: GOAL.to_owned(),
            flags: Vec::new(),
            provider: Provider {
                bytes_per_token: 3,
                models: serde_json::from_str(&PROJECT.read("models.json")).unwrap(),
                ..Provider::default()
            },
            elsewhere: None,
            url_ending: "",
            deadline: RUN_DEADLINE,
            expected: Expectations {
                team,
                budget: if team { 375_000 } else { 200_000 },
                every_attempt_arrives: true,
                overbilled: false,
                dollar_limit: None,
            },
        };
        let (workspace, store) = (scenario.workspace(), scenario.store());
        fs::create_dir(&workspace).unwrap();
        scenario
            .set("AGENT_PROVIDER", protocol.provider())
            .set("AGENT_WORKSPACE", workspace.display())
            .set("AGENT_STORE", store.display())
    }

    pub fn workspace(&self) -> PathBuf {
        self.root.path().join("workspace")
    }

    pub fn store(&self) -> PathBuf {
        self.root.path().join("runs.sqlite3")
    }

    pub fn trace(&self) -> PathBuf {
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

    /// Sets one of the limits in dollars, to so many billionths. The run is held to the lowest.
    pub fn limit(mut self, name: &str, money: u64) -> Self {
        let limit = &mut self.expected.dollar_limit;
        *limit = Some(limit.map_or(money, |other| other.min(money)));
        self.set(name, dollars(money))
    }

    /// Gives the server and the project these entries, over those of `models.json`.
    pub fn models(mut self, entries: Value) -> Self {
        let file = self.root.path().join("models.json");
        fs::write(&file, entries.to_string()).unwrap();
        for (model, entry) in entries.as_object().unwrap() {
            self.provider.models[model] = entry.clone();
        }
        self.set("AGENT_MODELS", file.display())
    }

    /// Gives every role one model, with this entry.
    pub fn priced(self, entry: Value) -> Self {
        self.models(json!({PRICED_MODEL: entry})).set("AGENT_MODEL_DEFAULT", PRICED_MODEL)
    }

    pub fn bytes_per_token(mut self, bytes_per_token: u64) -> Self {
        self.provider.bytes_per_token = bytes_per_token;
        self
    }

    /// The server's window, which the project is not told.
    pub fn window(mut self, tokens: u64) -> Self {
        self.provider.window = Some(tokens);
        self
    }

    pub fn profile(mut self, profile: Profile) -> Self {
        self.provider.profile = profile;
        self
    }

    pub fn taking_bare_replies(mut self) -> Self {
        self.provider.takes_bare_replies = true;
        self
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
        let goal = self.goal.clone();
        let mut stage = self.stage(script);
        Started { process: stage.begin(&goal, &[]), stage }
    }

    /// Runs with exactly these arguments, for output that is not one outcome.
    pub fn output(self, args: &[&str], script: impl Script) -> (Finished, Vec<Exchange>) {
        let stage = self.stage(script);
        stage.output(&mut Running::start(stage.command(args).args(&stage.scenario.flags)))
    }

    /// Starts the server alone, for a test that runs several programs.
    pub fn stage(mut self, script: impl Script) -> Stage {
        let server = Server::start_as(self.provider.clone(), script);
        let url = self.elsewhere.take().unwrap_or_else(|| server.url());
        let ending = self.url_ending;
        self.command.env("ANTHROPIC_BASE_URL", format!("{url}{ending}"));
        self.command.env("OPENAI_BASE_URL", format!("{url}/v1{ending}"));
        Stage::new(server, self)
    }
}

pub struct Started {
    pub process: Running,
    pub stage: Stage,
}

impl Started {
    pub fn finish(mut self) -> Run {
        self.stage.finish(&mut self.process)
    }
}
