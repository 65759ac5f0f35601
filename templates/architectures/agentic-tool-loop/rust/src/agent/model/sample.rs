//! A value that fits a JSON schema, so that the offline stand-in can hand in any result type.

use serde_json::{Value, json};

/// Free text in the value is `text`. Patterns are not followed.
pub fn sample(schema: &Value, text: &str) -> Value {
    let fixed = schema.get("const").or(schema["enum"].get(0));
    if let Some(value) = fixed {
        return value.clone();
    }
    if let Some(first) = schema["anyOf"].get(0).or(schema["oneOf"].get(0)) {
        return sample(first, text);
    }
    let kind = schema["type"].get(0).unwrap_or(&schema["type"]);
    let bound = |keyword: &str| schema[keyword].as_u64().map(|count| count as usize);
    match kind.as_str() {
        Some("object") => {
            let required = schema["required"].as_array().into_iter().flatten();
            let field = |name: &str| (name.to_owned(), sample(&schema["properties"][name], text));
            Value::Object(required.filter_map(Value::as_str).map(field).collect())
        }
        Some("array") => {
            vec![sample(&schema["items"], text); bound("minItems").unwrap_or(0)].into()
        }
        Some("string") => json!(
            text.chars()
                .take(bound("maxLength").unwrap_or(usize::MAX))
                .collect::<String>()
        ),
        Some("integer" | "number") => schema.get("minimum").cloned().unwrap_or(json!(1)),
        Some("boolean") => json!(false),
        _ => Value::Null,
    }
}
