//! Tools from the MCP servers in `mcp.json`. The servers start with a run and stop with it.

mod connection;
mod constants;
mod list;
mod names;
mod program;
mod schema;
mod tool;

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use futures_util::future::{BoxFuture, join_all};

use self::connection::Connection;
use self::list::List;
use super::constants::ERROR_CHARS;
use super::events::Event;
use super::outcome::Stopped;
use super::parts::{OpenSource, Parts, ToolSource};
use super::run::Run;
use super::secrets::Secrets;
use super::text::clip;
use super::tools::Tool;

pub fn plug_in(parts: &mut Parts) -> Result<()> {
    let list = list::read(&parts.config.env)?;
    list.secrets.iter().for_each(|it| parts.secrets.add(it));
    if !list.servers.is_empty() {
        parts.tool_sources.push(Arc::new(Servers {
            list,
            secrets: parts.secrets.clone(),
            own_names: parts.tools.iter().map(|it| it.spec.name.clone()).collect(),
        }));
    }
    Ok(())
}

struct Servers {
    list: List,
    secrets: Secrets,
    /// Those of the agent's own tools, which no server may take.
    own_names: HashSet<String>,
}

impl ToolSource for Servers {
    fn check(&self) -> Result<()> {
        self.list.check()
    }

    fn open<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, Result<OpenSource, Stopped>> {
        Box::pin(self.start(run))
    }

    fn may_offer(&self, name: &str) -> bool {
        let mut servers = self.list.servers.iter();
        servers.any(|server| names::may_offer(server, name))
    }
}

impl Servers {
    /// If one server fails to start, none is left running.
    async fn start(&self, run: &Run) -> Result<OpenSource, Stopped> {
        let servers = &self.list.servers;
        let open = |server| Connection::open(server, &self.secrets, &run.halt);
        let (mut connections, mut failure) = (Vec::new(), None);
        for opened in join_all(servers.iter().map(open)).await {
            match opened {
                Ok(connection) => connections.push(connection),
                Err(stopped) => failure = failure.or(Some(stopped)),
            }
        }
        if let Some(stopped) = failure {
            close(connections).await;
            return Err(stopped);
        }
        Ok(OpenSource {
            tools: self.tools_of(&connections, run),
            close: Box::pin(close(connections)),
        })
    }

    fn tools_of(&self, connections: &[Connection], run: &Run) -> Vec<Tool> {
        let (mut tools, mut taken) = (Vec::new(), self.own_names.clone());
        for (server, connection) in self.list.servers.iter().zip(connections) {
            let warn = |problem: String| {
                let text = format!("the MCP server {}: {problem}", server.name);
                let text = clip(&self.secrets.hide(&text), ERROR_CHARS);
                run.journal.announce(Event::Warning { text });
            };
            tools.extend(tool::offered_by(server, connection, &mut taken, warn));
        }
        tools
    }
}

async fn close(connections: Vec<Connection>) {
    join_all(connections.into_iter().map(Connection::close)).await;
    // A program whose start was cut short is killed by a task, which needs a turn to run.
    tokio::task::yield_now().await;
}
