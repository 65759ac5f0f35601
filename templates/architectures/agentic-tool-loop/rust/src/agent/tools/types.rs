//! What a tool is, and what goes into and comes out of a call.

use std::future::Future;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use futures_util::future::LocalBoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::agent::config::{self, Config};
use crate::agent::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    /// Changes something, so the sandbox decides on each call.
    Write,
}

/// What the model is told about a tool. It is paid for on every turn.
#[derive(Clone, Debug, serde::Serialize)]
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

#[derive(Clone)]
pub struct ToolContext {
    /// A longer result is cut, so a tool may stop there.
    pub char_limit: usize,
    /// Set on a time-out or a cancelled run. A long blocking loop should look at it.
    pub abandoned: CancellationToken,
    root: Option<PathBuf>,
}

impl ToolContext {
    pub fn new(config: &Config) -> Self {
        Self {
            char_limit: config.tool_result_char_limit,
            abandoned: CancellationToken::new(),
            root: config.workspace.clone(),
        }
    }

    pub fn workspace(&self) -> anyhow::Result<Workspace<'_>> {
        let root = self.root.as_deref().with_context(|| {
            let variable = config::variable("AGENT_WORKSPACE");
            format!("there is no workspace until {variable} is set")
        })?;
        Ok(Workspace { root })
    }
}

#[derive(Clone, Debug)]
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
            sources.push(source);
        }
        if shown.is_empty() {
            shown.push("Nothing found.".to_owned());
        }
        Self::new(shown.join("\n")).citing(sources)
    }
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: Value,
    /// Why the call must not run. The model gets this as its result.
    pub fault: Option<String>,
}

impl ToolCall {
    /// Arguments that are no JSON object make a faulty call, and are never sent back.
    pub fn new(id: &str, name: &str, arguments: Value) -> Self {
        let mut call = Self {
            id: id.to_owned(),
            name: if name.is_empty() { "unnamed" } else { name }.to_owned(),
            arguments,
            fault: None,
        };
        if !call.arguments.is_object() {
            call.discard("invalid arguments: they are not a JSON object");
        }
        call
    }

    pub fn discard(&mut self, fault: &str) {
        self.arguments = serde_json::json!({});
        self.fault = Some(fault.to_owned());
    }
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct ToolResult {
    pub call_id: String,
    pub text: String,
    pub is_error: bool,
}

impl ToolResult {
    pub fn new(call: &ToolCall, result: &Result<ToolOutput, String>) -> Self {
        let text = match result {
            Ok(output) => &output.text,
            Err(error) => error,
        };
        let is_blank = text.trim().is_empty();
        Self {
            call_id: call.id.clone(),
            text: if is_blank { "(empty)" } else { text }.to_owned(),
            is_error: result.is_err(),
        }
    }
}
