//! YAML 1.1 as PyYAML reads it: `no` is false, `010` is 8, and a key may stand twice.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use minijinja::Value;
use minijinja::value::{Object, ObjectRepr, ValueKind};
use regex_lite::Regex;

use super::collection::{dict, items, list, pairs};
use super::yaml_events::{Event, Kind, Mark, Parser};
use crate::support::error::{Error, Place, Result};
use crate::support::limits;

/// Gives the value of `!include PATTERN`.
pub type Include<'a> = &'a dyn Fn(&str) -> Result<Value>;

/// A scalar such as `2024-05-01`, which is no text to Python.
#[derive(Debug)]
struct Timestamp(String);

impl Object for Timestamp {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &Arc<Self>, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// `yaml.safe_load`
pub fn one(text: &str) -> Result<Value> {
    let mut documents = all("the YAML", text, None)?;
    if documents.len() > 1 {
        return Err(Error::new("a second YAML document is not expected here"));
    }
    Ok(documents.pop().unwrap_or_else(|| ().into()))
}

/// `yaml.safe_load_all`
pub fn all(name: &str, text: &str, include: Option<Include>) -> Result<Vec<Value>> {
    let parser = Parser::new(text);
    let mut reader = Reader { name, text, parser, include, anchors: HashMap::new(), weight: 0 };
    let mut documents = Vec::new();
    loop {
        match reader.next()?.kind {
            Kind::StreamEnd => return Ok(documents),
            Kind::DocumentStart => {
                let start = reader.next()?;
                documents.push(reader.value(start, 0)?);
            }
            _ => {}
        }
    }
}

struct Reader<'a> {
    name: &'a str,
    text: &'a str,
    parser: Parser<'a>,
    include: Option<Include<'a>>,
    anchors: HashMap<String, (Value, usize)>,
    /// Roughly the bytes of what has been read, with aliases expanded.
    weight: usize,
}

impl Reader<'_> {
    fn next(&mut self) -> Result<Event> {
        self.parser.next().map_err(|(problem, at)| {
            Error::new(format!("invalid YAML: {problem}")).at(self.place(at))
        })
    }

    fn place(&self, (line, column): Mark) -> Place {
        Place::at(self.name, self.text, line + 1, column + 1)
    }

    fn value(&mut self, event: Event, depth: usize) -> Result<Value> {
        let weight_before = self.weight;
        self.weight += 4;
        let Event { kind, anchor, tag, start } = event;
        let value = match kind {
            _ if depth > limits::YAML_DEPTH => {
                Err(Error::new("the nesting is over the limit of 64 levels"))
            }
            Kind::Alias(anchor) => self.alias(&anchor, depth),
            Kind::Scalar { text, is_plain } => {
                self.weight += text.len();
                self.scalar(&text, tag.as_deref(), is_plain)
            }
            Kind::SequenceStart if tag.is_none() => self.children(depth).map(list),
            Kind::MappingStart if tag.is_none() => self.children(depth).and_then(mapping),
            _ => Err(Error::new("groundplan does not support a tag on a list or a mapping")),
        };
        let value = value.map_err(|error| error.at(self.place(start)))?;
        self.anchors
            .extend(anchor.map(|anchor| (anchor, (value.clone(), self.weight - weight_before))));
        Ok(value)
    }

    fn alias(&mut self, anchor: &str, depth: usize) -> Result<Value> {
        let (value, weight) = self
            .anchors
            .get(anchor)
            .ok_or_else(|| Error::new(format!("there is no anchor `{anchor}`")))?;
        self.weight += weight;
        if self.weight > limits::YAML_EXPANDED_BYTES {
            return Err(Error::new("the aliases expand past the limit of 4 MiB"));
        }
        if depth + depth_of(value) > limits::YAML_DEPTH {
            return Err(Error::new("the nesting is over the limit of 64 levels"));
        }
        Ok(value.clone())
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Value>> {
        let mut children = Vec::new();
        loop {
            let event = self.next()?;
            if event.kind == Kind::End {
                return Ok(children);
            }
            children.push(self.value(event, depth + 1)?);
        }
    }

    fn scalar(&self, text: &str, tag: Option<&str>, is_plain: bool) -> Result<Value> {
        let standard = tag.and_then(|tag| tag.strip_prefix("tag:yaml.org,2002:"));
        match (tag, standard, self.include) {
            (None, ..) if is_plain => Ok(resolve(text)),
            (None, ..) | (_, Some("str"), _) => Ok(text.into()),
            (_, Some("int" | "bool" | "null"), _) => Ok(resolve(text)),
            (Some("!include"), _, Some(include)) => include(text),
            (Some(tag), ..) => {
                Err(Error::new(format!("groundplan does not support the YAML tag `{tag}`")))
            }
        }
    }
}

fn depth_of(value: &Value) -> usize {
    let children = match value.kind() {
        ValueKind::Map => pairs(value).into_iter().flatten().map(|(_, child)| child).collect(),
        ValueKind::Seq => items(value).unwrap_or_default(),
        _ => return 0,
    };
    1 + children.iter().map(depth_of).max().unwrap_or(0)
}

/// What `<<` merges in comes first, and gives way to the mapping's own keys.
fn mapping(children: Vec<Value>) -> Result<Value> {
    let (mut merged, mut own) = (Vec::new(), Vec::new());
    for [key, value] in children.as_chunks().0 {
        if matches!(key.kind(), ValueKind::Map | ValueKind::Seq) {
            return Err(Error::new("a key must be plain text")
                .help("put quotes around a value that starts with `{{`"));
        }
        if key.as_str() != Some("<<") {
            own.push((key.clone(), value.clone()));
            continue;
        }
        let sources = if value.kind() == ValueKind::Seq {
            items(value).unwrap_or_default()
        } else {
            vec![value.clone()]
        };
        for source in sources.iter().rev() {
            merged.extend(pairs(source).map_err(|_| Error::new("`<<` takes only mappings"))?);
        }
    }
    Ok(dict(merged.into_iter().chain(own)))
}

/// The value of a scalar with no quotes.
pub fn resolve(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => ().into(),
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        ".nan" | ".NaN" | ".NAN" => f64::NAN.into(),
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => text.into(),
        _ if is_timestamp(text) => Value::from_object(Timestamp(text.to_owned())),
        _ => number(text).unwrap_or_else(|| text.into()),
    }
}

fn is_timestamp(text: &str) -> bool {
    static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
        let time = r"([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?";
        Regex::new(&format!(r"^\d{{4}}-(\d\d-\d\d|\d\d?-\d\d?{time})$"))
            .expect("the pattern is valid")
    });
    text.get(4..5) == Some("-") && TIMESTAMP.is_match(text)
}

fn number(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let sign = if text.starts_with('-') { -1 } else { 1 };
    if matches!(unsigned, ".inf" | ".Inf" | ".INF") {
        return Some((f64::from(sign) * f64::INFINITY).into());
    }
    let Some((whole, after_point)) = unsigned.split_once('.') else {
        return Some((i128::from(sign) * integer(unsigned)?).into());
    };
    // An exponent counts only with its sign, and a number that starts with its point has none.
    let (fraction, exponent) = after_point.split_once(['e', 'E']).unwrap_or((after_point, "+0"));
    let is_digits = |text: &str| text.chars().all(|c| c.is_ascii_digit() || c == '_');
    let first_digit = if whole.is_empty() { &text[1..] } else { whole };
    if !first_digit.starts_with(|c: char| c.is_ascii_digit())
        || !is_digits(fraction)
        || !exponent.starts_with(['+', '-'])
    {
        return None;
    }
    let whole = if whole.contains(':') {
        base_60(whole)?.to_string()
    } else {
        Some(whole).filter(|whole| is_digits(whole))?.to_owned()
    };
    let number: f64 = format!("{whole}.{fraction}e{exponent}").replace('_', "").parse().ok()?;
    Some((f64::from(sign) * number).into())
}

fn integer(text: &str) -> Option<i128> {
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x', ..] => (&text[2..], 16),
        [b'0', b'b', ..] => (&text[2..], 2),
        [b'0', ..] => (text, 8),
        [b'1'..=b'9', ..] => return base_60(text),
        _ => return None,
    };
    i128::from_str_radix(&digits.replace('_', ""), radix)
        .ok()
        .filter(|_| !digits.contains(['+', '-']))
}

/// `1:30` is 90.
fn base_60(text: &str) -> Option<i128> {
    let mut parts = text.split(':');
    let first = parts.next()?.replace('_', "").parse().ok()?;
    parts.try_fold(first, |total: i128, part| {
        let is_short = part.len() <= 2 && !part.starts_with('+');
        let part = part.parse::<u8>().ok().filter(|part| *part < 60 && is_short)?;
        total.checked_mul(60)?.checked_add(part.into())
    })
}
