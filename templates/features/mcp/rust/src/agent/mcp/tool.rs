//! Makes a server's tools into tools like any other.

use anyhow::{Context, Result};
use rmcp::model::{self, CallToolRequestParams, ContentBlock, ResourceContents};
use rmcp::{Peer, RoleClient};

use super::list::{ReadOnly, Secrets, Server};
use crate::agent::tools::{Effect, Tool, ToolOutput, ToolSpec};

/// The longest name that both protocols take.
const NAME_CHARS: usize = 64;

pub async fn offered_by(server: &Server, peer: &Peer<RoleClient>) -> Result<Vec<Tool>> {
    let offered = peer.list_all_tools().await?;
    let tools = offered.into_iter().map(|tool| adapt(tool, server, peer));
    tools.collect()
}

fn adapt(remote: model::Tool, server: &Server, peer: &Peer<RoleClient>) -> Result<Tool> {
    let name = remote.name;
    let mut schema = (*remote.input_schema).clone();
    let validator = jsonschema::validator_for(&schema.clone().into());
    let validator = validator.with_context(|| format!("the schema of {name} is not valid"))?;
    schema.shift_remove("$schema");
    let spec = ToolSpec {
        name: name_for_model(&server.name, &name),
        description: remote.description.unwrap_or_default().into_owned(),
        input_schema: schema.into(),
    };
    let effect = match &server.read_only {
        ReadOnly::All(true) => Effect::Read,
        ReadOnly::Tools(names) if names.iter().any(|listed| *listed == name) => Effect::Read,
        _ => Effect::Write,
    };
    let (peer, secrets) = (peer.clone(), server.secrets.clone());
    Ok(Tool::from_spec(spec, effect, move |arguments| {
        if let Err(error) = validator.validate(arguments) {
            let place = error.instance_path();
            return Err(format!("invalid arguments: {place} {error}"));
        }
        let mut request = CallToolRequestParams::new(name.clone());
        request.arguments = arguments.as_object().cloned();
        let running = call(peer.clone(), request, secrets.clone());
        Ok(Box::new(|_| Box::pin(running)))
    }))
}

fn name_for_model(server: &str, tool: &str) -> String {
    let is_foreign = |char: char| !char.is_ascii_alphanumeric() && char != '-';
    let mut name = format!("{server}__{tool}").replace(is_foreign, "_");
    name.truncate(NAME_CHARS);
    name
}

async fn call(
    peer: Peer<RoleClient>,
    request: CallToolRequestParams,
    secrets: Secrets,
) -> Result<ToolOutput> {
    let failed = |message: &str| anyhow::anyhow!(secrets.hide(message));
    let result = peer.call_tool(request).await;
    let result = result.map_err(|error| failed(&format!("the MCP server failed: {error}")))?;
    let mut parts: Vec<String> = result.content.into_iter().map(as_text).collect();
    if parts.is_empty() {
        parts.extend(result.structured_content.map(|data| data.to_string()));
    }
    match result.is_error {
        Some(true) => Err(failed(&parts.join("\n"))),
        _ => Ok(ToolOutput::new(parts.join("\n"))),
    }
}

fn as_text(block: ContentBlock) -> String {
    // As text, an image or a sound would cost thousands of tokens and say nothing.
    const OMITTED: &str = "[binary content omitted]";
    match block {
        ContentBlock::Text(content) => content.text,
        ContentBlock::ResourceLink(link) => link.uri,
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("{uri}\n{text}"),
            _ => OMITTED.to_owned(),
        },
        _ => OMITTED.to_owned(),
    }
}
