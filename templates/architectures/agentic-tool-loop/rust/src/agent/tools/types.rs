//! What a tool is, and what goes into and comes out of a call.

use std::any::{Any, TypeId, type_name};
use std::collections::HashMap;
use std::future::Future;
use std::sync::Arc;

use anyhow::Context;
use futures_util::future::LocalBoxFuture;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::agent::config::{self, Config};
use crate::agent::constants::UNSEEN_FILES;
use crate::agent::secrets::Secrets;
use crate::agent::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    /// Changes something, so the sandbox decides on each call.
    Write,
}

/// What the model is told about a tool. It is paid for on every turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
}

impl ToolSpec {
    /// Takes the schema from `Args`, whose field comments the model reads.
    pub fn new<Args: JsonSchema>(name: &str, description: &str) -> Self {
        let settings = schemars::generate::SchemaSettings::draft2020_12().with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
            settings
                .transforms
                .push(Box::new(RecursiveTransform(simplify)));
        });
        let mut schema = settings.into_generator().into_root_schema_for::<Args>();
        let fields = schema.ensure_object();
        fields.retain(|name, _| name != "title" && name != "description");
        // Some servers refuse an object schema that lacks this.
        fields.entry("properties").or_insert(serde_json::json!({}));
        Self {
            name: name.to_owned(),
            description: description.to_owned(),
            input_schema: schema.to_value(),
        }
    }
}

/// Drops what tells a model nothing, as a schema is paid for on every turn.
fn simplify(schema: &mut Schema) {
    if schema.get("type").is_some_and(|kind| kind != "string") {
        schema.remove("format");
    }
    if schema
        .get("default")
        .is_some_and(|it| it.is_null() || it.as_array().is_some_and(Vec::is_empty))
    {
        schema.remove("default");
    }
    // A field that may be left out need not also be offered as null.
    let kinds = schema.get("type").and_then(Value::as_array);
    match kinds.map(Vec::as_slice) {
        Some([kind, null]) if null == "null" && schema.get("enum").is_none() => {
            schema.insert("type".to_owned(), kind.clone());
        }
        _ => {}
    }
}

/// Validates by the type that the schema came from, so that the two cannot drift apart.
pub fn parse_arguments<Args: DeserializeOwned>(arguments: &Value) -> Result<Args, String> {
    let parsed = serde_path_to_error::deserialize(arguments);
    parsed.map_err(|error| format!("invalid arguments: {error}"))
}

/// A call whose arguments are valid, and which has not started.
pub type PreparedCall = Box<dyn FnOnce(ToolContext) -> Execution + Send>;
pub type Execution = LocalBoxFuture<'static, anyhow::Result<ToolOutput>>;
type Prepare = dyn Fn(&Value) -> Result<PreparedCall, String> + Send + Sync;

#[derive(Clone)]
pub struct Tool {
    pub spec: ToolSpec,
    pub effect: Effect,
    pub cacheable: bool,
    prepare: Arc<Prepare>,
}

impl Tool {
    /// Each call of `run` has a thread of its own, so it may block as well as await.
    pub fn new<Args, Run, Running>(name: &str, description: &str, effect: Effect, run: Run) -> Self
    where
        Args: DeserializeOwned + JsonSchema + Send + 'static,
        Run: Fn(Args, ToolContext) -> Running + Clone + Send + Sync + 'static,
        Running: Future<Output = anyhow::Result<ToolOutput>> + 'static,
    {
        let spec = ToolSpec::new::<Args>(name, description);
        Self::from_spec(spec, effect, move |arguments| {
            let (args, run) = (parse_arguments(arguments)?, run.clone());
            Ok(Box::new(move |context| Box::pin(run(args, context))))
        })
    }

    /// For a tool whose schema is known only at run time. `prepare` validates the arguments.
    pub fn from_spec(
        spec: ToolSpec,
        effect: Effect,
        prepare: impl Fn(&Value) -> Result<PreparedCall, String> + Send + Sync + 'static,
    ) -> Self {
        Self {
            spec,
            effect,
            cacheable: false,
            prepare: Arc::new(prepare),
        }
    }

    /// Lets equal calls within a run share one result, until something is written.
    pub fn cacheable(mut self) -> Self {
        self.cacheable = true;
        self
    }

    pub fn prepare(&self, arguments: &Value) -> Result<PreparedCall, String> {
        (self.prepare)(arguments)
    }
}

/// A valid call to a tool that writes, as the policy sees it.
#[derive(Clone)]
pub struct ToolCall {
    pub name: String,
    pub arguments: Value,
    pub context: ToolContext,
}

#[derive(Clone)]
pub struct ToolContext {
    pub run_id: String,
    /// In a team, the brief that is being worked on.
    pub task_id: Option<String>,
    pub account: Option<String>,
    /// Unique among all runs and the same after a resume, so it can serve as an idempotency key.
    pub call_id: String,
    pub config: Arc<Config>,
    pub services: Services,
    pub secrets: Secrets,
    /// A longer result is cut, so a tool may stop there.
    pub char_limit: usize,
    /// Set on a time-out or a cancelled run. A long blocking loop should look at it.
    pub abandoned: CancellationToken,
    pub workspace: Option<Arc<Workspace>>,
}

impl ToolContext {
    /// A context outside any run, for testing a tool.
    pub fn new(config: &Config) -> Self {
        let workspace = |root| Arc::new(Workspace::new(root, config, UNSEEN_FILES));
        Self {
            run_id: String::new(),
            task_id: None,
            account: None,
            call_id: String::new(),
            config: Arc::new(config.clone()),
            services: Services::default(),
            secrets: Secrets::default(),
            char_limit: config.tool_result_char_limit,
            abandoned: CancellationToken::new(),
            workspace: config.workspace.as_deref().map(workspace),
        }
    }

    pub fn workspace(&self) -> anyhow::Result<&Workspace> {
        self.workspace.as_deref().with_context(|| {
            let variable = config::variable("AGENT_WORKSPACE");
            format!("there is no workspace until {variable} is set")
        })
    }

    /// The `T` that `setup` put among the services.
    pub fn service<T: Any>(&self) -> anyhow::Result<&T> {
        let service = self.services.0.get(&TypeId::of::<T>());
        let service = service.and_then(|service| service.downcast_ref());
        service.with_context(|| format!("setup has no service of the type {}", type_name::<T>()))
    }
}

/// Objects for tools and the policy, one of each type.
#[derive(Clone, Default)]
pub struct Services(HashMap<TypeId, Arc<dyn Any + Send + Sync>>);

impl Services {
    pub fn insert<T: Any + Send + Sync>(&mut self, service: T) {
        self.0.insert(TypeId::of::<T>(), Arc::new(service));
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolOutput {
    pub text: String,
    /// What may be cited from this result. With `None`, any whole word of the text may be.
    pub sources: Option<Vec<String>>,
}

impl ToolOutput {
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            sources: None,
        }
    }

    pub fn citing(mut self, sources: impl IntoIterator<Item = String>) -> Self {
        self.sources = Some(sources.into_iter().collect());
        self
    }

    /// As many `(source, line)` pairs as fit in `limit` characters. The rest are never computed.
    pub fn listing(lines: impl Iterator<Item = (String, String)>, limit: usize) -> Self {
        const MORE: &str = "[cut: there is more]";
        let (mut shown, mut sources) = (Vec::new(), Vec::new());
        let mut size = MORE.len();
        for (source, line) in lines {
            size += line.chars().count() + 1;
            if size > limit && !shown.is_empty() {
                shown.push(MORE.to_owned());
                break;
            }
            shown.push(line);
            if !source.is_empty() && sources.last() != Some(&source) {
                sources.push(source);
            }
        }
        if shown.is_empty() {
            shown.push("Nothing found.".to_owned());
        }
        Self::new(shown.join("\n")).citing(sources)
    }
}
