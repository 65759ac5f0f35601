//! Reads `mcp.json`.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::constants::{LEAST_MILLISECONDS, SECRET_WORDS};
use super::program::{self, Program};
use crate::agent::constants::LEAST_KEY_CHARS;
use crate::agent::endpoints::is_key_variable;
use crate::agent::environment::{Env, project_folder, variable};
use crate::agent::model::client::web_address;

const SETTING: &str = "AGENT_MCP_CONFIG";

#[derive(Default)]
pub struct List {
    /// In the order of their names, less those that are disabled.
    pub servers: Vec<Server>,
    pub secrets: Vec<String>,
    /// A variable that is not set. It stops only the programs that would start a server.
    fault: Option<String>,
}

impl List {
    pub fn check(&self) -> Result<()> {
        self.fault.as_ref().map_or(Ok(()), |it| bail!("{it}"))
    }
}

pub struct Server {
    pub name: String,
    pub transport: Transport,
    /// The server's own names of the tools to offer. With `None`, all are.
    pub tools: Option<Vec<String>>,
    pub read_only: ReadOnly,
    pub timeout: Option<Duration>,
}

pub enum Transport {
    Stdio(Program),
    Http {
        url: String,
        headers: HashMap<String, String>,
    },
}

/// The owner's word on which tools only read. A server's own hints are not trusted.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected true, false or a list of tool names")]
pub enum ReadOnly {
    All(bool),
    Tools(Vec<String>),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with mcpServers")]
struct File {
    mcp_servers: BTreeMap<String, serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Entry {
    r#type: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: HashMap<String, String>,
    cwd: Option<String>,
    url: Option<String>,
    headers: HashMap<String, String>,
    tools: Option<Vec<String>>,
    read_only: Option<ReadOnly>,
    timeout: Option<f64>,
    disabled: bool,
    description: String,
}

pub fn read(env: &Env) -> Result<List> {
    let path = std::path::absolute(path_of(env)?)?;
    let text = std::fs::read_to_string(&path).with_context(|| {
        let variable = variable(SETTING);
        format!("cannot read {} ({variable} sets the path)", path.display())
    })?;
    let file = serde_json::from_str(text.trim_start_matches('\u{feff}'));
    let file: File = file.with_context(|| format!("{} is not valid", path.display()))?;
    let mut list = List::default();
    for (name, entry) in file.mcp_servers {
        // Nothing else of it is looked at, so that a faulty entry too can be switched off.
        if entry["disabled"] == true {
            continue;
        }
        let place = format!("{}: the server {name}", path.display());
        let mut variables = Variables {
            env,
            secrets: &mut list.secrets,
            unset: None,
        };
        let server = resolve(name, entry, &path, &mut variables).context(place.clone())?;
        let fault = variables
            .unset
            .map(|it| format!("{place}: {it} is not set"));
        list.fault = list.fault.or(fault);
        list.servers.push(server);
    }
    Ok(list)
}

/// Never a list in the current folder, which could be a stranger's, and names programs.
fn path_of(env: &Env) -> Result<PathBuf> {
    let own = || Some(project_folder()?.join("mcp.json"));
    let path = env.text(SETTING)?.map(PathBuf::from).or_else(own);
    path.with_context(|| {
        let variable = variable(SETTING);
        format!("this program is installed without its mcp.json: set {variable} to the path of one")
    })
}

fn resolve(
    name: String,
    entry: serde_json::Value,
    list_path: &Path,
    variables: &mut Variables,
) -> Result<Server> {
    let mut entry: Entry = serde_path_to_error::deserialize(entry)?;
    let texts = [&mut entry.command, &mut entry.cwd, &mut entry.url];
    for text in texts.into_iter().flatten().chain(&mut entry.args) {
        *text = variables.expand(text)?;
    }
    for (name, text) in entry.env.iter_mut().chain(&mut entry.headers) {
        *text = variables.expand(text)?;
        let name = name.to_lowercase();
        if SECRET_WORDS.iter().any(|word| name.contains(word)) {
            // The last word, since a server repeats a token without its "Bearer".
            variables.keep_secret(text.split_whitespace().last().unwrap_or_default());
        }
    }
    let has_local_fields = !entry.args.is_empty() || !entry.env.is_empty() || entry.cwd.is_some();
    let transport = match (entry.r#type.as_deref(), entry.command, entry.url) {
        (None | Some("stdio" | "local"), Some(command), None)
            if !command.is_empty() && entry.headers.is_empty() =>
        {
            let folder = list_path.parent().unwrap_or(list_path);
            Transport::Stdio(Program {
                command,
                args: entry.args,
                env: program::inherited(variables.env).chain(entry.env).collect(),
                folder: folder.join(entry.cwd.unwrap_or_default()),
            })
        }
        (None | Some("http" | "streamable-http"), None, Some(url)) if !has_local_fields => {
            let is_sound = variables.unset.is_some() || web_address(&url).is_some();
            ensure!(is_sound, "url must start with http:// or https://");
            let headers = entry.headers;
            Transport::Http { url, headers }
        }
        _ => bail!(
            "give either command, args, env and cwd (type stdio), or url and headers (type http)"
        ),
    };
    Ok(Server {
        name,
        transport,
        tools: entry.tools.filter(|names| names != &["*"]),
        read_only: entry.read_only.unwrap_or(ReadOnly::All(false)),
        timeout: entry.timeout.map(duration_of).transpose()?,
    })
}

fn duration_of(timeout: f64) -> Result<Duration> {
    let is_millis = timeout >= LEAST_MILLISECONDS as f64;
    let seconds = if is_millis { timeout / 1000.0 } else { timeout };
    let time = Duration::try_from_secs_f64(seconds).ok();
    let time = time.filter(|it| !it.is_zero());
    time.context("timeout must be a number above 0")
}

/// Fills in `${NAME}` and `${NAME:-default}`.
struct Variables<'a> {
    env: &'a Env,
    secrets: &'a mut Vec<String>,
    unset: Option<String>,
}

impl Variables<'_> {
    fn expand(&mut self, text: &str) -> Result<String> {
        let mut pieces = text.split("${");
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (reference, rest) = piece.split_once('}').context("a ${ is not closed")?;
            expanded.extend([&self.value_of(reference)?, rest]);
        }
        Ok(expanded)
    }

    fn value_of(&mut self, reference: &str) -> Result<String> {
        let (name, default) = reference.split_once(":-").unzip();
        let name = name.unwrap_or(reference);
        let name = name.strip_prefix("env:").unwrap_or(name);
        let is_key = is_key_variable(&name.to_uppercase());
        ensure!(!is_key, "{name} is a model's key, which no server gets");
        let value = self.env.non_empty(name);
        self.keep_secret(value.unwrap_or_default());
        Ok(value.or(default).map(str::to_owned).unwrap_or_else(|| {
            self.unset.get_or_insert(name.to_owned());
            ["${", name, "}"].concat()
        }))
    }

    /// A path is no secret, and a model that is not shown it cannot name the files there.
    fn keep_secret(&mut self, value: &str) {
        let is_path = Path::new(value).is_absolute() && Path::new(value).exists();
        if value.len() >= LEAST_KEY_CHARS && !is_path {
            self.secrets.push(value.to_owned());
        }
    }
}
