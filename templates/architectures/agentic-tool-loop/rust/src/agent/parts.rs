//! The parts that `setup` names. A test or a host program can replace any of them.

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use serde_json::Value;

use super::config::{Config, SandboxMode};
use super::constants::UNSEEN_FILES;
use super::model::Model;
use super::outcome::{Pending, Stopped};
use super::run::Run;
use super::sandbox::Decision;
use super::secrets::Secrets;
use super::store::database::Database;
use super::store::{Store, Verdict};
use super::submit::Submit;
use super::tools::{Services, Tool, ToolCall};
use super::trace::{Record, Sink};

pub type Policy = for<'a> fn(SandboxMode, &'a ToolCall) -> BoxFuture<'a, Decision>;
/// Asks a person at once. With `None` for an answer, the run pauses.
pub type Approver = Arc<dyn Fn(Pending) -> BoxFuture<'static, Option<Verdict>> + Send + Sync>;
/// Makes a sink for one run, given the records that the run already has.
pub type RunSink = Arc<dyn Fn(&Parts, &[Record]) -> Sink + Send + Sync>;
pub type Driver = fn(&str) -> Result<Box<dyn Database>>;

#[derive(Clone)]
pub struct Parts {
    pub config: Config,
    pub tools: Vec<Tool>,
    /// Further tools, which are fetched anew for each run.
    pub tool_sources: Vec<Arc<dyn ToolSource>>,
    /// Decides on each write.
    pub policy: Policy,
    pub approver: Option<Approver>,
    /// Your own objects, such as a pool of connections, for tools and the policy.
    pub services: Services,
    /// With one, a run ends by handing in data, which the outcome has as `result`.
    pub result_type: Option<Submit>,
    /// Each is given every event of every run.
    pub sinks: Vec<Sink>,
    /// Each is called when this process takes a run. Its sink lasts until the run is let go.
    pub run_sinks: Vec<RunSink>,
    /// What the file tools do not see, in the syntax of `.gitignore`. Later lines win.
    pub unseen_files: Vec<String>,
    /// What is kept out of every tool result.
    pub secrets: Secrets,
    /// Your own settings under `AGENT_` or `AGENTS_`, without the project's prefix.
    pub settings: Vec<String>,
    /// In place of the configured servers.
    pub model: Option<Arc<dyn Model>>,
    /// In place of the configured store.
    pub store: Option<Store>,
    /// What opens a store that is named by a URL, for each scheme.
    pub drivers: Vec<(&'static str, Driver)>,
    /// Makes a web page of one run, for `show --html`.
    pub page: Option<fn(&Value) -> String>,
    /// Called before a program exits, for sinks that hold something back.
    pub on_exit: Vec<Arc<dyn Fn() + Send + Sync>>,
}

impl Parts {
    /// No tools, and a policy that refuses every write.
    pub fn new(config: Config) -> Self {
        Self {
            tools: Vec::new(),
            tool_sources: Vec::new(),
            policy: |_, _| Box::pin(async { Decision::Deny }),
            approver: None,
            services: Services::default(),
            result_type: None,
            sinks: Vec::new(),
            run_sinks: Vec::new(),
            unseen_files: UNSEEN_FILES.iter().map(ToString::to_string).collect(),
            secrets: Secrets::of(&config.env),
            settings: Vec::new(),
            model: None,
            store: None,
            drivers: Vec::new(),
            page: None,
            on_exit: Vec::new(),
            config,
        }
    }

    /// Whether a run could have a tool of this name.
    pub fn may_offer(&self, name: &str) -> bool {
        let is_own = self.tools.iter().any(|tool| tool.spec.name == name);
        is_own
            || self
                .tool_sources
                .iter()
                .any(|source| source.may_offer(name))
    }
}

/// Tools that exist only while a run does, such as those of a server.
pub trait ToolSource: Send + Sync {
    /// Finds a fault in its settings when an agent is made, before any run.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn open<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, Result<OpenSource, Stopped>>;

    /// Whether it could have a tool of this name, as far as can be told before it is opened.
    fn may_offer(&self, name: &str) -> bool;
}

pub struct OpenSource {
    pub tools: Vec<Tool>,
    /// Awaited when the run has no more use for the tools.
    pub close: BoxFuture<'static, ()>,
}
