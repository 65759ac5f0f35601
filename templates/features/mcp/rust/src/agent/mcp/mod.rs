//! Tools from MCP servers. The servers start with a run and stop with it.

mod list;
mod tool;

use anyhow::{Context, Result};
use futures_util::future::join_all;
use rmcp::service::{RoleClient, RunningService, ServiceExt};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig as HttpConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};

use self::list::{Server, Transport};
use super::config::{self, Config};
use super::model::client;
use super::run::{Run, Stopped};
use super::tools::Tool;

type Session = RunningService<RoleClient, ()>;

/// Finds a fault in the list of servers when the program starts, not in its first run.
pub fn check_list(config: &Config) -> Result<()> {
    list::read(config).map(drop)
}

#[derive(Default)]
pub struct Servers(Vec<Session>);

impl Servers {
    /// Starts every listed server and returns its tools. If one fails, none is left running.
    pub async fn start(config: &Config, run: &Run) -> Result<(Self, Vec<Tool>), Stopped> {
        let listed = list::read(config).map_err(|error| Stopped::failed(format!("{error:#}")))?;
        let started = join_all(listed.iter().map(|server| start(server, run))).await;
        let (mut servers, mut tools, mut failure) = (Self::default(), Vec::new(), None);
        for result in started {
            match result {
                Ok((session, offered)) => {
                    servers.0.push(session);
                    tools.extend(offered);
                }
                Err(stopped) => failure = failure.or(Some(stopped)),
            }
        }
        if let Some(stopped) = failure.or_else(|| name_clash(&tools)) {
            servers.stop().await;
            return Err(stopped);
        }
        Ok((servers, tools))
    }

    /// Waits for each child to exit, and kills it with its descendants if it will not.
    pub async fn stop(self) {
        join_all(self.0.into_iter().map(Session::cancel)).await;
        // A child whose start was cut short is killed by a task, which needs a turn to run.
        tokio::task::yield_now().await;
    }
}

async fn start(server: &Server, run: &Run) -> Result<(Session, Vec<Tool>), Stopped> {
    let starting = tokio::time::timeout(config::MCP_START_TIMEOUT, async {
        let session = connect(&server.transport).await?;
        let tools = tool::offered_by(server, session.peer()).await?;
        Ok((session, tools))
    });
    let started = run.unless_cancelled(starting).await?;
    let started = started.context("it did not answer").and_then(|it| it);
    started.map_err(|error| {
        let (name, cause) = (&server.name, server.secrets.hide(&format!("{error:#}")));
        Stopped::failed(format!("the MCP server {name} did not start: {cause}"))
    })
}

async fn connect(transport: &Transport) -> Result<Session> {
    match transport {
        Transport::Stdio(program) => {
            let mut command = tokio::process::Command::new(&program.command);
            command.args(&program.args).current_dir(&program.folder);
            command.env_clear().envs(&program.env).kill_on_drop(true);
            let child = TokioChildProcess::new(command);
            let child = child.with_context(|| format!("cannot run {}", program.command))?;
            Ok(().serve(child).await?)
        }
        Transport::Http { url, headers } => {
            let address = client::web_address(url).context("its url is not http or https")?;
            let client = client::client_for(&address).default_headers(headers.try_into()?);
            let config = HttpConfig::with_uri(url.as_str());
            let transport = StreamableHttpClientTransport::with_client(client.build()?, config);
            Ok(().serve(transport).await?)
        }
    }
}

/// Names are cut and cleaned for the model, which can make two of them equal.
fn name_clash(tools: &[Tool]) -> Option<Stopped> {
    let mut seen = std::collections::HashSet::new();
    let mut names = tools.iter().map(|tool| &tool.spec.name);
    let name = names.find(|name| !seen.insert(*name))?;
    let error = format!("two MCP tools would be named {name}: rename a server");
    Some(Stopped::failed(error))
}
