//! What the checks need to know of one file.

use std::collections::HashMap;

use proc_macro2::{LineColumn, Span};

use super::layout::module_of;
use super::visitor::Collector;

#[derive(Default)]
pub struct Source {
    pub file: String,
    pub module: String,
    pub error: Option<Mention>,
    /// By module path. A block's scope has a name of its own below its module.
    pub scopes: HashMap<String, Scope>,
    pub uses: Vec<Use>,
    /// The names that are given a fixed number.
    pub numbered: Vec<Mention>,
    pub shapes: Vec<Shape>,
    pub test_modules: Vec<String>,
}

pub struct Mention {
    pub text: String,
    pub at: LineColumn,
}

#[derive(Default)]
pub struct Scope {
    pub module: String,
    /// The scope around a block. A module inherits no names.
    pub outer: Option<String>,
    pub names: Vec<(String, Binding)>,
    pub globs: Vec<Use>,
}

pub enum Binding {
    Module(String),
    /// A `use`, an `extern crate` or a type alias.
    Alias(Use),
    Type,
    Value,
}

/// A path as written. It starts with `""` for a leading `::`, or with a module that is known.
#[derive(Clone)]
pub struct Use {
    pub scope: String,
    pub path: Vec<String>,
    /// False for a lone name in code, which may be anything but a module or a crate.
    pub may_be_module: bool,
    pub at: LineColumn,
}

/// A struct or enum.
#[derive(Default)]
pub struct Shape {
    pub name: String,
    pub fields: Vec<Mention>,
    /// Types whose fields count as its own: `#[serde(flatten)]` and tuple fields.
    pub flattened: Vec<Use>,
}

impl Source {
    pub fn parse(file: &str, text: &std::io::Result<String>) -> Self {
        let mut source = Self {
            file: file.to_owned(),
            module: module_of(file).to_owned(),
            ..Self::default()
        };
        let parsed = match text {
            Ok(text) => syn::parse_file(text),
            Err(error) => Err(syn::Error::new(Span::call_site(), error)),
        };
        match parsed {
            Ok(syntax) => Collector::collect(&syntax, &mut source),
            Err(error) => source.error = Some(Mention::new(error.to_string(), error.span())),
        }
        source
    }
}

impl Mention {
    pub fn new(text: String, span: Span) -> Self {
        let at = span.start();
        Self { text, at }
    }
}

/// An identifier without its `r#`.
pub fn name_of(ident: &syn::Ident) -> String {
    syn::ext::IdentExt::unraw(ident).to_string()
}
