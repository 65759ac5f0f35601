//! The service's description of itself.

use anyhow::Result;
use serde_json::Value;

use crate::agent::Submit;

/// `openapi.json`, with the schema of the result type in it.
pub fn document(result_type: Option<&Submit>) -> Result<Value> {
    let mut document: Value = serde_json::from_str(include_str!("openapi.json"))?;
    if let Some(result_type) = result_type {
        // Its references start from its own root, which now lies deeper.
        let schema = result_type.spec.input_schema.to_string();
        let schema = schema.replace(r##""$ref":"#"##, r##""$ref":"#/components/schemas/Result"##);
        document["components"]["schemas"]["Result"] = serde_json::from_str(&schema)?;
    }
    Ok(document)
}
