//! Makes a server's schema into one that can be validated, and one that every provider takes.

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::{Map, Value, json};

use super::constants::{BRANCH_DEPTH, HOLD_SCHEMAS, NAME_SCHEMAS, REFUSED_AT_ROOT, SCHEMA_BYTES};
use super::names;
use crate::agent::text::json_bytes;

type Object = Map<String, Value>;

pub struct Schema {
    /// What the model is told. It may allow more than the validator does.
    pub shown: Value,
    validator: jsonschema::Validator,
    /// The server's names of the arguments, by those that the model is shown.
    own_names: Vec<(String, String)>,
}

impl Schema {
    /// An error says why the schema is past mending.
    pub fn new(given: &Value) -> Result<Self> {
        let fits = json_bytes(given) <= SCHEMA_BYTES;
        ensure!(fits, "its schema is larger than {SCHEMA_BYTES} bytes");
        let mut root = match given {
            Value::Null => json!({}),
            Value::Object(fields) if fields.get("type").is_none_or(allows_object) => given.clone(),
            _ => bail!("its schema is not that of an object"),
        };
        mend(&mut root, given);
        let validator = jsonschema::draft202012::new(&root);
        let validator = validator.map_err(|error| anyhow!("its schema is not valid: {error}"))?;
        let Fields {
            properties,
            required,
        } = Fields::of(&root, &root, 0)?;
        let all: Vec<String> = properties.keys().cloned().collect();
        let show = |name: &String| match is_legal_argument(name) {
            true => name.clone(),
            false => names::legal(name, &all),
        };
        let mut shown = root.as_object().cloned().unwrap_or_default();
        shown.retain(|key, _| key != "required" && !REFUSED_AT_ROOT.contains(&key.as_str()));
        shown.insert("type".to_owned(), json!("object"));
        let properties = properties.into_iter().map(|(name, it)| (show(&name), it));
        shown.insert("properties".to_owned(), properties.collect());
        if !required.is_empty() {
            shown.insert("required".to_owned(), required.iter().map(show).collect());
        }
        Ok(Self {
            shown: shown.into(),
            validator,
            own_names: all.iter().map(|it| (show(it), it.clone())).collect(),
        })
    }

    /// The arguments as the server takes them.
    pub fn parse(&self, arguments: &Value) -> Result<Object, String> {
        let Some(given) = arguments.as_object() else {
            return Err("invalid arguments: they are not an object".to_owned());
        };
        let own_name = |name: &String| {
            let pair = self.own_names.iter().find(|(shown, _)| shown == name);
            pair.map_or(name, |(_, own)| own).clone()
        };
        let own = given.iter().map(|(name, it)| (own_name(name), it.clone()));
        let own: Object = own.collect();
        match self.validator.validate(&own.clone().into()) {
            Ok(()) => Ok(own),
            Err(it) => Err(format!("invalid arguments: {} {it}", it.instance_path())),
        }
    }
}

fn allows_object(kind: &Value) -> bool {
    kind == "object" || items(kind).iter().any(|it| it == "object")
}

fn is_legal_argument(name: &str) -> bool {
    let dotless = name.replace('.', "_");
    names::legal(&dotless, &[]) == dotless
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// What a `$ref` within the schema stands for. No other is ever fetched.
fn target<'a>(reference: &Value, root: &'a Value) -> Option<&'a Value> {
    root.pointer(reference.as_str()?.strip_prefix('#')?)
}

fn is_pattern(pattern: &Value) -> bool {
    jsonschema::draft202012::new(&json!({ "pattern": pattern })).is_ok()
}

/// Rewrites older drafts as 2020-12, and drops the rules that only the server can check.
fn mend(schema: &mut Value, root: &Value) {
    let Value::Object(fields) = schema else {
        if let Value::Array(schemas) = schema {
            schemas.iter_mut().for_each(|it| mend(it, root));
        }
        return;
    };
    fields.retain(|keyword, value| match keyword.as_str() {
        "$schema" | "$id" | "id" => false,
        "$ref" => target(value, root).is_some(),
        "pattern" => is_pattern(value),
        "required" => value.is_array(),
        "const" | "default" => true,
        _ => !value.is_null(),
    });
    let bounds = [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ];
    for (flag, bound) in bounds {
        if let Some(is_exclusive) = fields.get(flag).and_then(Value::as_bool) {
            fields.shift_remove(flag);
            let number = is_exclusive.then(|| fields.shift_remove(bound)).flatten();
            fields.extend(number.map(|it| (flag.to_owned(), it)));
        }
    }
    if let Some(Value::Array(tuple)) = fields.get("items").cloned() {
        fields.insert("prefixItems".to_owned(), tuple.into());
        let rest = fields.shift_remove("additionalItems");
        fields.insert("items".to_owned(), rest.unwrap_or(json!({})));
    }
    if fields.get("type").is_some_and(|kind| kind == "array") {
        fields.entry("items").or_insert(json!({}));
    }
    let patterns = fields.get("patternProperties").and_then(Value::as_object);
    if patterns.is_some_and(|it| !it.keys().all(|key| is_pattern(&json!(key)))) {
        fields.shift_remove("patternProperties");
        fields.shift_remove("additionalProperties");
    }
    for (keyword, value) in fields {
        if HOLD_SCHEMAS.contains(&keyword.as_str()) {
            mend(value, root);
        } else if NAME_SCHEMAS.contains(&keyword.as_str()) {
            let named = value.as_object_mut().into_iter().flatten();
            named.for_each(|(_, it)| mend(it, root));
        }
    }
}

/// The arguments of a schema, with those of all its branches.
#[derive(Default)]
struct Fields {
    properties: Object,
    required: Vec<String>,
}

impl Fields {
    fn of(schema: &Value, root: &Value, depth: usize) -> Result<Self> {
        ensure!(depth <= BRANCH_DEPTH, "its schema refers to itself");
        let required = items(&schema["required"]).iter().filter_map(Value::as_str);
        let properties = schema["properties"].as_object();
        let mut fields = Self {
            properties: properties.cloned().unwrap_or_default(),
            required: required.map(str::to_owned).collect(),
        };
        let referred = target(&schema["$ref"], root);
        for part in items(&schema["allOf"]).iter().chain(referred) {
            fields.add(Self::of(part, root, depth + 1)?);
        }
        for keyword in ["anyOf", "oneOf"] {
            let branches = items(&schema[keyword]).iter();
            let branches = branches.map(|it| Self::of(it, root, depth + 1));
            fields.add(Self::either(&branches.collect::<Result<Vec<_>>>()?));
        }
        Ok(fields)
    }

    /// Every argument of any branch. Only those that all require are required.
    fn either(branches: &[Self]) -> Self {
        let mut properties = Object::new();
        for (name, _) in branches.iter().flat_map(|it| &it.properties) {
            let mut forms: Vec<&Value> = Vec::new();
            for form in branches.iter().filter_map(|it| it.properties.get(name)) {
                if !forms.contains(&form) {
                    forms.push(form);
                }
            }
            let merged = match forms[..] {
                [only] => only.clone(),
                _ => json!({ "anyOf": forms }),
            };
            properties.insert(name.clone(), merged);
        }
        let first = branches.iter().take(1).flat_map(|it| it.required.clone());
        let required = first.filter(|name| branches.iter().all(|it| it.required.contains(name)));
        Self {
            properties,
            required: required.collect(),
        }
    }

    fn add(&mut self, more: Self) {
        for (name, schema) in more.properties {
            self.properties.entry(name).or_insert(schema);
        }
        for name in more.required {
            if !self.required.contains(&name) {
                self.required.push(name);
            }
        }
    }
}
