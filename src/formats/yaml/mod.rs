//! All YAML goes through here, so that limits, byte order marks and places are handled once.

mod outline;

use std::fs;
use std::io::Read;
use std::path::Path;
use std::sync::OnceLock;

pub use outline::{Node, Shape};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::support::error::{Error, IoContext, Place, Result};
use crate::support::{limits, text};

#[derive(Debug, Default)]
pub struct Document {
    name: String,
    text: String,
    outline: OnceLock<Result<Node>>,
}

impl Document {
    pub fn new(name: impl Into<String>, text: &str) -> Self {
        let text = text::without_bom(text).to_owned();
        Self { name: name.into(), text, outline: OnceLock::new() }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        fs::File::open(path)
            .and_then(|file| file.take(limits::YAML_BYTES + 1).read_to_end(&mut bytes))
            .doing("read", path)?;
        if bytes.len() as u64 > limits::YAML_BYTES {
            return Err(Error::io("read", path, "it is over the limit of 1 MiB"));
        }
        let text = String::from_utf8(bytes)
            .map_err(|cause| Error::io("read", path, cause).help("save it as UTF-8"))?;
        Ok(Self::new(path.display().to_string(), &text))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Parses the document. Also returns the dotted paths of the fields that `T` does not know.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<(T, Vec<String>)> {
        // serde_yaml hangs on wide aliases and deep nesting. The outline refuses both, but costs
        // a second pass, so it is made only for a document that could hold either.
        let brackets = memchr::memchr2_iter(b'[', b'{', self.text.as_bytes()).count();
        if self.text.contains('&') || brackets > 500 {
            self.outline()?;
        }
        let mut unknown = Vec::new();
        let deserializer = serde_yaml::Deserializer::from_str(&self.text);
        match serde_ignored::deserialize(deserializer, |path| unknown.push(path.to_string())) {
            Ok(value) => Ok((value, unknown)),
            Err(error) => Err(self.outline().err().unwrap_or_else(|| self.explain(&error))),
        }
    }

    /// The document's structure, with each scalar as it was spelt and where it stands.
    pub fn outline(&self) -> Result<&Node> {
        let outline = self.outline.get_or_init(|| outline::of(&self.name, &self.text));
        outline.as_ref().map_err(Error::clone)
    }

    /// The place of the field at a dotted path such as `files.2.from`, or of its nearest parent.
    pub fn place(&self, path: &str) -> Option<Place> {
        let mut node = self.outline().ok()?;
        for key in path.split('.') {
            node = node.get(key).unwrap_or(node);
        }
        Some(self.place_of(node))
    }

    pub fn place_of(&self, node: &Node) -> Place {
        Place::at(&self.name, &self.text, node.line, node.column)
    }

    fn explain(&self, error: &serde_yaml::Error) -> Error {
        let (line, column) = error.location().map_or((1, 1), |at| (at.line(), at.column()));
        let message = error.to_string().replace(&format!(" at line {line} column {column}"), "");
        Error::new(message).at(Place::at(&self.name, &self.text, line, column))
    }
}

pub fn to_string(value: &impl Serialize) -> Result<String> {
    serde_yaml::to_string(value).map_err(|cause| Error::new(format!("cannot write YAML: {cause}")))
}
