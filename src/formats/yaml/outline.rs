//! What serde_yaml does not keep: where each field stands, and that `1.10` was not `1.1`.

use std::collections::{HashMap, HashSet};

use jsonc_parser::ast::Value as Json;
use jsonc_parser::common::Ranged;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput};
use serde_json::Value;

use crate::support::error::{Error, Place, Result};
use crate::support::limits;

#[derive(Debug, Clone)]
pub struct Node {
    pub shape: Shape,
    /// Whether it is a scalar with no quotes, which may thus be a number or a boolean.
    pub is_plain: bool,
    /// For the value of a field, the place of its key.
    pub line: usize,
    pub column: usize,
}

#[derive(Debug, Clone)]
pub enum Shape {
    Null,
    Scalar(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl Node {
    pub fn get(&self, key: &str) -> Option<&Node> {
        match &self.shape {
            Shape::List(items) => items.get(key.parse::<usize>().ok()?),
            Shape::Map(fields) => fields.iter().find(|(name, _)| name == key).map(|(_, node)| node),
            _ => None,
        }
    }

    pub fn find(&self, path: &str) -> Option<&Node> {
        path.split('.').try_fold(self, Node::get)
    }

    /// A number that would lose its spelling, such as `3.10` or `007`, stays text.
    pub fn to_data(&self) -> Value {
        self.to_data_with(&|text| match text.to_lowercase().parse::<Value>() {
            Ok(Value::Bool(truth)) => truth.into(),
            Ok(Value::Number(number)) if number.to_string() == text => number.into(),
            _ => text.into(),
        })
    }

    /// `plain` gives the value of a scalar with no quotes.
    pub fn to_data_with(&self, plain: &dyn Fn(&str) -> Value) -> Value {
        match &self.shape {
            Shape::Null => Value::Null,
            Shape::Scalar(text) if self.is_plain => plain(text),
            Shape::Scalar(text) => text.as_str().into(),
            Shape::List(items) => items.iter().map(|item| item.to_data_with(plain)).collect(),
            Shape::Map(fields) => {
                fields.iter().map(|(key, node)| (key, node.to_data_with(plain))).collect()
            }
        }
    }
}

pub fn of(name: &str, text: &str) -> Result<Node> {
    // JSON is nearly YAML, but for its surrogate escapes, its tabs and the comments people add.
    if name.ends_with(".json") {
        return of_json(name, text);
    }
    let parser = Parser::new_from_str(text);
    let mut reader = Reader { name, text, parser, anchors: HashMap::new(), weight: 0 };
    let mut root = NOTHING;
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(root),
            (Event::DocumentStart(_), at) => {
                let start = reader.next()?;
                let document = reader.node(start, 0)?;
                match (&root.shape, &document.shape) {
                    (Shape::Null, _) => root = document,
                    (_, Shape::Null) => {}
                    _ => return Err(reader.fail(at, "a second YAML document starts here")),
                }
            }
            _ => {}
        }
    }
}

const NOTHING: Node = Node { shape: Shape::Null, is_plain: false, line: 1, column: 1 };

struct Reader<'a> {
    name: &'a str,
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, (Node, usize)>,
    /// Roughly the bytes of what has been read, with aliases expanded.
    weight: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Marker)> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, span.start)),
            Some(Err(error)) => {
                Err(self.fail(*error.marker(), &format!("invalid YAML: {}", error.info())))
            }
            None => Ok((Event::StreamEnd, Marker::default())),
        }
    }

    fn node(&mut self, (event, at): (Event<'a>, Marker), depth: usize) -> Result<Node> {
        if depth > limits::YAML_DEPTH {
            return Err(self.fail(at, "the nesting is over the limit of 64 levels"));
        }
        let weight_before = self.weight;
        self.weight += 4;
        let is_plain = matches!(event, Event::Scalar(_, ScalarStyle::Plain, ..));
        let (shape, anchor) = match event {
            Event::Alias(anchor) => return self.alias(anchor, at),
            Event::Scalar(text, _, anchor, _) => {
                self.weight += text.len();
                let null = is_plain && matches!(&*text, "" | "~" | "null" | "Null" | "NULL");
                (if null { Shape::Null } else { Shape::Scalar(text.into_owned()) }, anchor)
            }
            Event::SequenceStart(anchor, _) => (Shape::List(self.children(depth)?), anchor),
            Event::MappingStart(anchor, _) => {
                let mut children = self.children(depth)?.into_iter();
                let pairs = std::iter::from_fn(|| children.next().zip(children.next()));
                (fields(self.name, self.text, pairs)?, anchor)
            }
            _ => return Err(self.fail(at, "a value is missing")),
        };
        let node = Node { shape, is_plain, line: at.line(), column: at.col() + 1 };
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), self.weight - weight_before));
        }
        Ok(node)
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Node>> {
        let mut children = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd | Event::MappingEnd, _) => return Ok(children),
                start => children.push(self.node(start, depth + 1)?),
            }
        }
    }

    fn alias(&mut self, anchor: usize, at: Marker) -> Result<Node> {
        let Some((node, weight)) = self.anchors.get(&anchor) else {
            return Err(self.fail(at, "this alias refers to itself"));
        };
        self.weight += weight;
        if self.weight > limits::YAML_EXPANDED_BYTES {
            return Err(self.fail(at, "the aliases expand past the limit of 4 MiB"));
        }
        Ok(node.clone())
    }

    fn fail(&self, at: Marker, message: &str) -> Error {
        Error::new(message).at(Place::at(self.name, self.text, at.line(), at.col() + 1))
    }
}

fn fields(name: &str, text: &str, pairs: impl Iterator<Item = (Node, Node)>) -> Result<Shape> {
    let (mut fields, mut seen) = (Vec::new(), HashSet::new());
    for (Node { shape: key, line, column, .. }, value) in pairs {
        let fail = |message: String| Error::new(message).at(Place::at(name, text, line, column));
        let Shape::Scalar(key) = key else {
            return Err(fail("a key must be plain text".into())
                .help("put quotes around a value that starts with `{{`"));
        };
        if !seen.insert(key.clone()) {
            return Err(fail(format!("duplicate key `{key}`")).help("keep one of the two"));
        }
        fields.push((key, Node { line, column, ..value }));
    }
    Ok(Shape::Map(fields))
}

fn of_json(name: &str, text: &str) -> Result<Node> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())
        .map_err(|error| {
            Error::new(format!("invalid JSON: {}", error.kind())).at(Place::at_byte(
                name,
                text,
                error.range().start,
            ))
        })?;
    let newlines: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    parsed.value.map_or(Ok(NOTHING), |value| json_node(name, text, &newlines, &value))
}

fn json_node(name: &str, text: &str, newlines: &[usize], value: &Json) -> Result<Node> {
    let at = |offset: usize, shape| {
        let line = newlines.partition_point(|newline| *newline < offset);
        let start = line.checked_sub(1).map_or(0, |before| newlines[before] + 1);
        let is_plain = matches!(value, Json::NumberLit(_) | Json::BooleanLit(_));
        Node { shape, is_plain, line: line + 1, column: offset - start + 1 }
    };
    let child = |value| json_node(name, text, newlines, value);
    let shape = match value {
        Json::NullKeyword(_) => Shape::Null,
        Json::StringLit(string) => Shape::Scalar(string.value.to_string()),
        Json::NumberLit(number) => Shape::Scalar(number.value.to_owned()),
        Json::BooleanLit(boolean) => Shape::Scalar(boolean.value.to_string()),
        Json::Array(array) => Shape::List(array.elements.iter().map(child).collect::<Result<_>>()?),
        Json::Object(object) => {
            let pairs = object.properties.iter().map(|property| {
                let key = Shape::Scalar(property.name.as_str().to_owned());
                Ok((at(property.start(), key), child(&property.value)?))
            });
            fields(name, text, pairs.collect::<Result<Vec<_>>>()?.into_iter())?
        }
    };
    Ok(at(value.start(), shape))
}
