//! Makes a server's tools into tools like any other.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::connection::{Caller, Connection};
use super::constants::DESCRIPTION_CHARS;
use super::list::{ReadOnly, Server};
use super::names;
use super::schema::Schema;
use crate::agent::text::clip;
use crate::agent::tools::{Effect, Tool, ToolOutput, ToolSpec};

/// The tools to offer, whose names are added to those `taken`. An odd one costs only itself.
pub fn offered_by(
    server: &Server,
    connection: &Connection,
    taken: &mut HashSet<String>,
    warn: impl Fn(String),
) -> Vec<Tool> {
    let listed = &connection.listed;
    let own_names: Vec<&str> = listed.iter().filter_map(|it| it["name"].as_str()).collect();
    let read_only = match &server.read_only {
        ReadOnly::Tools(names) => names.as_slice(),
        ReadOnly::All(_) => &[],
    };
    for wanted in server.tools.iter().flatten().chain(read_only) {
        if !own_names.contains(&wanted.as_str()) {
            warn(format!("it has no tool {wanted}"));
        }
    }
    let siblings = Vec::from_iter(own_names.iter().map(|it| names::full(server, it)));
    let mut tools = Vec::new();
    for remote in listed {
        let Some(own_name) = remote["name"].as_str() else {
            warn("a tool with no name is left out".to_owned());
            continue;
        };
        let chosen = server.tools.as_ref();
        if chosen.is_some_and(|names| !names.iter().any(|it| it == own_name)) {
            continue;
        }
        let name = names::legal(&names::full(server, own_name), &siblings);
        let reads = matches!(server.read_only, ReadOnly::All(true))
            || read_only.iter().any(|it| it == own_name);
        let effect = if reads { Effect::Read } else { Effect::Write };
        match adapt(remote, name, effect, &connection.caller, taken) {
            Ok(tool) => tools.push(tool),
            Err(error) => warn(format!("the tool {own_name} is left out: {error}")),
        }
    }
    tools
}

fn adapt(
    remote: &Value,
    name: String,
    effect: Effect,
    caller: &Caller,
    taken: &mut HashSet<String>,
) -> Result<Tool> {
    let schema = Schema::new(&remote["inputSchema"])?;
    ensure!(taken.insert(name.clone()), "another has the name {name}");
    let (own_name, caller) = (text(&remote["name"]).to_owned(), caller.clone());
    let description = match text(&remote["description"]) {
        "" => &own_name,
        description => description,
    };
    let spec = ToolSpec {
        name,
        description: clip(description, DESCRIPTION_CHARS),
        input_schema: schema.shown.clone(),
    };
    Ok(Tool::from_spec(spec, effect, move |arguments| {
        let (caller, own_name) = (caller.clone(), own_name.clone());
        let arguments = schema.parse(arguments)?;
        let calling = async move { output_of(&caller.call(own_name, arguments).await?) };
        Ok(Box::new(|_| Box::pin(calling)))
    }))
}

fn output_of(result: &Value) -> Result<ToolOutput> {
    let blocks = result["content"].as_array().into_iter().flatten();
    let mut parts: Vec<String> = blocks.map(text_of).collect();
    let data = &result["structuredContent"];
    if !data.is_null() && !parts.iter().any(|part| repeats(part, data)) {
        parts.push(data.to_string());
    }
    if result["isError"] == true {
        bail!(parts.join("\n"));
    }
    Ok(ToolOutput::new(parts.join("\n")))
}

/// Most servers give their data twice: as text too, whole or without a wrapper of one field.
fn repeats(text: &str, data: &Value) -> bool {
    let wrapper = data.as_object().filter(|fields| fields.len() == 1);
    let inner = wrapper.and_then(|fields| fields.values().next());
    let parsed = serde_json::from_str::<Value>(text).ok();
    let mut forms = std::iter::once(data).chain(inner);
    forms.any(|form| form == text || Some(form) == parsed.as_ref())
}

fn text_of(block: &Value) -> String {
    let resource = &block["resource"];
    match (text(&block["type"]), resource["text"].as_str()) {
        ("text", _) => text(&block["text"]).to_owned(),
        ("resource_link", _) => text(&block["uri"]).to_owned(),
        ("resource", Some(content)) => format!("{}\n{content}", text(&resource["uri"])),
        // As text, an image or a sound would cost thousands of tokens and say nothing.
        (kind, _) => format!("[{kind} left out]"),
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
