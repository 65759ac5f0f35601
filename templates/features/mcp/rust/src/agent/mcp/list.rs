//! Reads `mcp.json`.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::agent::config::{self, Config, Env};
use crate::agent::text;

/// The project's own list. One in the current folder could be a stranger's, and names programs.
const OWN_LIST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/mcp.json");

/// All that a child inherits. The last two are what Windows needs to start a program.
const INHERITED: [&str; 4] = ["PATH", "HOME", "Path", "SystemRoot"];

pub struct Server {
    pub name: String,
    pub transport: Transport,
    pub read_only: ReadOnly,
    pub secrets: Secrets,
}

pub enum Transport {
    Stdio(Program),
    Http {
        url: String,
        headers: HashMap<String, String>,
    },
}

pub struct Program {
    pub command: String,
    pub args: Vec<String>,
    pub env: HashMap<String, String>,
    /// That of the list, so that relative paths mean the same wherever a run starts.
    pub folder: PathBuf,
}

/// The owner's word on which tools only read. A server's own hints are not trusted.
#[derive(Deserialize)]
#[serde(untagged, expecting = "true, false or a list of tool names")]
pub enum ReadOnly {
    All(bool),
    Tools(Vec<String>),
}

/// The values that `${NAME}` stood for.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn hide(&self, message: &str) -> String {
        text::redact(message, self.0.iter().map(String::as_str))
    }

    fn expand(&mut self, text: &str, env: &Env) -> Result<String> {
        let mut pieces = text.split("${");
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once('}').context("a ${ is not closed")?;
            let is_key = config::is_key_variable(&name.to_uppercase());
            anyhow::ensure!(!is_key, "{name} is a model's key, which no server gets");
            let value = env.non_empty(name);
            let value = value.with_context(|| format!("{name} is not set"))?;
            self.0.push(value.to_owned());
            expanded.extend([value, rest]);
        }
        Ok(expanded)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct List {
    mcp_servers: BTreeMap<String, Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Entry {
    r#type: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: HashMap<String, String>,
    url: Option<String>,
    headers: HashMap<String, String>,
    read_only: Option<ReadOnly>,
}

pub fn read(config: &Config) -> Result<Vec<Server>> {
    let path = config.mcp_config.as_deref().unwrap_or(Path::new(OWN_LIST));
    let text = std::fs::read_to_string(path).with_context(|| {
        let variable = config::variable("AGENT_MCP_CONFIG");
        format!("cannot read {} ({variable} sets the path)", path.display())
    })?;
    let mut json = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    let list = serde_path_to_error::deserialize(&mut json);
    let list: List = list.with_context(|| format!("{} is not valid", path.display()))?;
    let mut folder = std::path::absolute(path)?;
    folder.pop();
    let servers = list.mcp_servers.into_iter().map(|(name, entry)| {
        let server = entry.resolve(&name, &folder, &config.env);
        server.with_context(|| format!("the MCP server {name} is not set up right"))
    });
    servers.collect()
}

impl Entry {
    fn resolve(mut self, name: &str, folder: &Path, env: &Env) -> Result<Server> {
        let mut secrets = Secrets::default();
        let texts = self.args.iter_mut().chain(&mut self.url);
        let maps = self.env.values_mut().chain(self.headers.values_mut());
        for text in texts.chain(maps) {
            *text = secrets.expand(text, env)?;
        }
        let transport = match (self.r#type.as_deref(), self.command, self.url) {
            (None | Some("stdio"), Some(command), None) => {
                let inherit = |name: &str| Some((name.to_owned(), env.non_empty(name)?.to_owned()));
                let inherited = INHERITED.into_iter().filter_map(inherit);
                Transport::Stdio(Program {
                    command,
                    args: self.args,
                    env: inherited.chain(self.env).collect(),
                    folder: folder.to_owned(),
                })
            }
            (None | Some("http" | "streamable-http"), None, Some(url)) => {
                let headers = self.headers;
                Transport::Http { url, headers }
            }
            _ => anyhow::bail!("it needs a command (type stdio) or else a url (type http)"),
        };
        Ok(Server {
            name: name.to_owned(),
            transport,
            read_only: self.read_only.unwrap_or(ReadOnly::All(false)),
            secrets,
        })
    }
}
