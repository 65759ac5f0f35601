//! Speaks to one server, through the official SDK.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use rmcp::model::{
    CallToolRequestParams, ClientRequest, ListToolsRequest, PaginatedRequestParams, ProtocolVersion,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, Peer, RoleClient, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig as HttpConfig;
use serde_json::{Map, Value};

use super::constants::{MOST_PAGES, START_TIMEOUT};
use super::list::{Server, Transport};
use super::program::Log;
use crate::agent::constants::{ERROR_CHARS, RESPONSE_BYTES};
use crate::agent::halt::Halt;
use crate::agent::model::client::{client_for, web_address};
use crate::agent::outcome::Stopped;
use crate::agent::secrets::Secrets;
use crate::agent::text::clip;

type Session = RunningService<RoleClient, ()>;

pub struct Connection {
    session: Session,
    /// The server's tools, as it describes them.
    pub listed: Vec<Value>,
    pub caller: Caller,
}

impl Connection {
    pub async fn open(server: &Server, secrets: &Secrets, halt: &Halt) -> Result<Self, Stopped> {
        let log = Log::new(secrets);
        let starting = tokio::time::timeout(START_TIMEOUT, async {
            let session = negotiate(&server.transport, &log).await?;
            let listed = list_tools(session.peer()).await?;
            Ok((session, listed))
        });
        let started = halt.unless_stopped(starting).await?;
        let started = started.unwrap_or_else(|_| Err(anyhow!("it did not answer")));
        let (session, listed) = started.map_err(|error| {
            let cause = clip(&secrets.hide(&format!("{error:#}")), ERROR_CHARS);
            let error = format!("the MCP server {} did not start: {cause}", server.name);
            Stopped::failed(log.explain(&error))
        })?;
        let caller = Caller {
            peer: session.peer().clone(),
            timeout: server.timeout,
        };
        Ok(Self {
            session,
            listed,
            caller,
        })
    }

    pub async fn close(self) {
        let _ = self.session.cancel().await;
    }
}

#[derive(Clone)]
pub struct Caller {
    peer: Peer<RoleClient>,
    timeout: Option<Duration>,
}

impl Caller {
    /// Dropping the future cancels the call at the server.
    pub async fn call(&self, tool: String, arguments: Map<String, Value>) -> Result<Value> {
        let mut request = CallToolRequestParams::new(tool);
        request.arguments = Some(arguments);
        let limit = self.timeout.unwrap_or(Duration::MAX);
        let result = tokio::time::timeout(limit, self.peer.call_tool(request)).await;
        let result = result.map_err(|_| anyhow!("timed out after {} s", limit.as_secs_f64()))?;
        let result = result.context("the MCP server failed")?;
        Ok(serde_json::to_value(result)?)
    }
}

/// Offers the current protocol first. Some older servers quit at that, so they get a new start.
async fn negotiate(transport: &Transport, log: &Log) -> Result<Session> {
    let any_version = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        legacy_version: Some(ProtocolVersion::V_2025_11_25),
    };
    match connect(transport, any_version, log).await {
        Ok(session) => Ok(session),
        Err(error) => {
            let older = connect(transport, ClientLifecycleMode::Initialize, log).await;
            older.map_err(|_| error)
        }
    }
}

async fn connect(transport: &Transport, mode: ClientLifecycleMode, log: &Log) -> Result<Session> {
    match transport {
        Transport::Stdio(program) => Ok(().serve_with_lifecycle(program.start(log)?, mode).await?),
        Transport::Http { url, headers } => {
            let address = web_address(url).context("its url is not http or https")?;
            let client = client_for(&address)?.default_headers(headers.try_into()?);
            let config = HttpConfig::with_uri(url.as_str())
                .max_sse_event_size(RESPONSE_BYTES)
                .max_json_response_size(RESPONSE_BYTES);
            let transport = StreamableHttpClientTransport::with_client(client.build()?, config);
            Ok(().serve_with_lifecycle(transport, mode).await?)
        }
    }
}

/// As plain JSON, since the SDK's own method refuses a whole page for one odd tool.
async fn list_tools(peer: &Peer<RoleClient>) -> Result<Vec<Value>> {
    let (mut listed, mut params) = (Vec::new(), PaginatedRequestParams::default());
    let info = peer.peer_info();
    if info.is_some_and(|it| it.capabilities.tools.is_none()) {
        return Ok(listed);
    }
    for _ in 0..MOST_PAGES {
        let request = ClientRequest::ListToolsRequest(ListToolsRequest::with_param(params.clone()));
        let page = serde_json::to_value(peer.send_request(request).await?)?;
        let tools = page["tools"].as_array();
        listed.extend_from_slice(tools.context("it gave no list of tools")?);
        match page["nextCursor"].as_str() {
            None | Some("") => return Ok(listed),
            Some(cursor) => params.cursor = Some(cursor.to_owned()),
        }
    }
    bail!("its list of tools has more than {MOST_PAGES} pages")
}
