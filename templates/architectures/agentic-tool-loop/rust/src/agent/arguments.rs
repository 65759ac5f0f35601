//! The arguments of a call: mending what models commonly get wrong, and comparing calls.

use serde_json::Value;

/// Equal for calls that differ only in the order of their fields.
pub fn call_key(tool: &str, arguments: &Value) -> String {
    let mut arguments = arguments.clone();
    arguments.sort_all_objects();
    format!("{tool} {arguments}")
}

/// Decodes each value that was written as a JSON string, where `schema` wants no string.
pub fn mend(value: &mut Value, schema: &Value) {
    let choices = alternatives(schema);
    let wants_text = choices.iter().copied().any(takes_text);
    let text = value.as_str().filter(|_| !wants_text);
    if let Some(Ok(decoded)) = text.map(serde_json::from_str) {
        *value = decoded;
    }
    // Among several shapes there is no telling which one was meant.
    let only = |keyword: &str| {
        let found: Vec<&Value> = choices.iter().filter_map(|it| it.get(keyword)).collect();
        (found.len() == 1).then(|| found[0])
    };
    match (value, only("items"), only("properties")) {
        (Value::Array(items), Some(schema), _) => items.iter_mut().for_each(|it| mend(it, schema)),
        (Value::Object(fields), _, Some(schemas)) => {
            for (name, field) in fields {
                mend(field, &schemas[name]);
            }
        }
        _ => {}
    }
}

fn alternatives(schema: &Value) -> Vec<&Value> {
    match schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        Some(choices) => choices.iter().flat_map(alternatives).collect(),
        None => vec![schema],
    }
}

fn takes_text(schema: &Value) -> bool {
    match &schema["type"] {
        Value::String(kind) => kind == "string",
        Value::Array(kinds) => kinds.iter().any(|kind| kind == "string"),
        _ => true,
    }
}
