//! Python's Jinja, which Copier and cookiecutter templates are written in, on minijinja.
//!
//! [`lexer`] reads a template by Jinja's rules and [`rewrite`] gives it to minijinja, whose filters
//! are all replaced. What is missing here is refused where it is used.

pub mod ansible;
mod extensions;
mod helpers;
mod lexer;
mod list_filters;
mod path;
mod rewrite;
mod text_filters;

use std::borrow::Cow;
use std::sync::Arc;

pub use extensions::Extension;
use helpers::Run;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Rest, ValueOrKwargs, merge_maps};
use minijinja::{AutoEscape, Environment, State, UndefinedBehavior, Value};
pub use path::PurePath;

use super::outline::{self, Outline};
use super::python::{self, Operation, invalid, print};
use super::{Context, Work, explain};
use crate::support::error::{Error, Place, Result};
use crate::support::limits;

/// The settings of a Jinja environment that a template may change.
#[derive(Debug, Clone)]
pub struct Syntax {
    pub block: (String, String),
    pub variable: (String, String),
    pub comment: (String, String),
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub keeps_trailing_newline: bool,
    pub newline: String,
    /// Whether an undefined name is an error wherever it is used.
    pub is_strict: bool,
}

impl Syntax {
    /// `settings` are the arguments of `jinja2.Environment`.
    pub fn new(settings: &serde_json::Value, is_strict: bool) -> Result<Self> {
        let pair = |open: &str, close: &str| (open.to_owned(), close.to_owned());
        let mut syntax = Self {
            block: pair("{%", "%}"),
            variable: pair("{{", "}}"),
            comment: pair("{#", "#}"),
            trim_blocks: false,
            lstrip_blocks: false,
            keeps_trailing_newline: true,
            newline: "\n".into(),
            is_strict,
        };
        for (name, value) in settings.as_object().into_iter().flatten() {
            let is_on = python::collection::shared(value).is_true();
            match (name.as_str(), value.as_str().filter(|text| !text.is_empty())) {
                ("block_start_string", Some(text)) => syntax.block.0 = text.into(),
                ("block_end_string", Some(text)) => syntax.block.1 = text.into(),
                ("variable_start_string", Some(text)) => syntax.variable.0 = text.into(),
                ("variable_end_string", Some(text)) => syntax.variable.1 = text.into(),
                ("comment_start_string", Some(text)) => syntax.comment.0 = text.into(),
                ("comment_end_string", Some(text)) => syntax.comment.1 = text.into(),
                ("newline_sequence", Some(text @ ("\n" | "\r\n" | "\r"))) => {
                    syntax.newline = text.into()
                }
                ("undefined", Some("jinja2.StrictUndefined")) => syntax.is_strict = true,
                ("trim_blocks", _) => syntax.trim_blocks = is_on,
                ("lstrip_blocks", _) => syntax.lstrip_blocks = is_on,
                ("keep_trailing_newline", _) => syntax.keeps_trailing_newline = is_on,
                ("undefined", Some("jinja2.Undefined"))
                | ("optimized" | "cache_size" | "auto_reload", _) => {}
                ("autoescape" | "line_statement_prefix" | "line_comment_prefix", _) if !is_on => {}
                _ => {
                    return Err(Error::new(format!(
                        "groundplan does not support the Jinja setting `{name}: {value}`"
                    )));
                }
            }
        }
        Ok(syntax)
    }

    pub fn has_tags(&self, source: &str) -> bool {
        [&self.variable, &self.block, &self.comment].iter().any(|(open, _)| source.contains(open))
    }

    /// The minijinja template, or what is wrong and on which line.
    fn rewrite(&self, source: &str) -> std::result::Result<String, (String, usize)> {
        let source = lexer::with_plain_line_ends(source, self);
        let line_at = |text: &str, at: usize| Place::at_byte("", text, at).line;
        let rewritten =
            rewrite::rewrite(&source, self).map_err(|(why, at)| (why, line_at(&source, at)))?;
        match outline::too_deep_at(&rewritten, &rewritten_syntax()) {
            Some(at) => Err((outline::TOO_DEEP.into(), line_at(&rewritten, at))),
            None => Ok(rewritten),
        }
    }
}

fn rewritten_syntax() -> SyntaxConfig {
    static SYNTAX: std::sync::LazyLock<SyntaxConfig> = std::sync::LazyLock::new(|| {
        let mut syntax = SyntaxConfig::builder();
        syntax.variable_delimiters(rewrite::PRINT.0, rewrite::PRINT.1);
        syntax.block_delimiters(rewrite::STATEMENT.0, rewrite::STATEMENT.1);
        syntax.comment_delimiters(rewrite::COMMENT.0, rewrite::COMMENT.1);
        syntax.keep_trailing_newline(true).build().expect("the delimiters are distinct")
    });
    SYNTAX.clone()
}

/// A template with the name by which messages know it.
pub struct Included {
    pub file: String,
    pub text: String,
}

type Load = dyn Fn(&str) -> Result<Option<Included>> + Send + Sync;

pub struct Jinja {
    environment: Environment<'static>,
    pub syntax: Syntax,
    load: Arc<Load>,
}

/// What a template gave.
pub struct Rendered {
    pub text: String,
    /// The name and the items of its `yield` tag, if it met one.
    pub yielded: Option<(String, Vec<Value>)>,
}

impl Jinja {
    /// `load` reads a template that another includes.
    pub fn new(
        syntax: Syntax,
        extensions: &[Extension],
        load: impl Fn(&str) -> Result<Option<Included>> + Send + Sync + 'static,
    ) -> Self {
        let mut environment = Environment::new();
        environment.set_syntax(rewritten_syntax());
        environment.set_undefined_behavior(if syntax.is_strict {
            UndefinedBehavior::Strict
        } else {
            UndefinedBehavior::Lenient
        });
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_formatter(|out, _, value| match value.as_str() {
            Some(text) => Ok(out.write_str(text)?),
            None => Ok(out.write_str(&print::text(value)?)?),
        });
        environment.set_debug(true);
        environment.set_fuel(Some(limits::TEMPLATE_FUEL));
        for name in ["attr", "bool", "chain", "lines", "split", "zip"] {
            environment.remove_filter(name);
        }
        add_filters(&mut environment, text_filters::FILTERS);
        add_filters(&mut environment, list_filters::FILTERS);
        helpers::register(&mut environment);
        extensions.iter().for_each(|extension| extension.register(&mut environment));

        let load: Arc<Load> = Arc::new(load);
        let (plain, own_syntax, own_load) = (environment.clone(), syntax.clone(), load.clone());
        environment.set_loader(move |name| {
            let path = name.trim_start_matches(rewrite::WITHOUT_CONTEXT);
            let Some(Included { file, text }) = own_load(path).map_err(invalid)? else {
                return Ok(None);
            };
            let rewritten = own_syntax
                .rewrite(&text)
                .map_err(|(why, line)| invalid(format!("{file}:{line}: {why}")))?;
            Ok(Some(if path == name { rewritten } else { without_context(&plain, rewritten) }))
        });
        Self { environment, syntax, load }
    }

    /// `file` names the template in errors. `label` sets its random values apart from all others'.
    pub fn render(
        &self,
        file: &str,
        label: &str,
        source: &str,
        context: &Context,
        work: &Work,
    ) -> Result<Rendered> {
        if !self.syntax.has_tags(source) {
            let text = lexer::with_plain_line_ends(source, &self.syntax);
            let text = if self.syntax.newline == "\n" {
                text.into()
            } else {
                text.replace('\n', &self.syntax.newline)
            };
            return Ok(Rendered { text, yielded: None });
        }
        let rewritten = self.rewrite(file, source)?;
        let size = rewritten.len() as u64;
        let mut environment = Cow::Borrowed(&self.environment);
        if size > limits::TEMPLATE_FUEL / 2 {
            environment.to_mut().set_fuel(Some(limits::TEMPLATE_FUEL + size));
        }
        let run = Arc::new(Run::new(label));
        let explained = |error| self.explain(&error, file, source, context);
        let template =
            environment.template_from_named_str(OWN_NAME, &rewritten).map_err(explained)?;
        let with_run = merge_maps([
            context.clone(),
            Context::from_pairs([(helpers::RUN, Value::from_dyn_object(run.clone()))]),
        ]);
        let rendered = template.render_captured(with_run).map_err(explained)?;
        work.charge(rendered.state(), size)?;
        Ok(Rendered { text: rendered.into_output(), yielded: run.yielded.get().cloned() })
    }

    /// Renders a name or a setting. The caller knows its place.
    pub fn field(
        &self,
        label: &str,
        source: &str,
        context: &Context,
        work: &Work,
    ) -> Result<Rendered> {
        self.render("", label, source, context, work).map_err(|mut error| {
            error.problems[0].place.take_if(|place| place.file.is_empty());
            error
        })
    }

    /// What a template reads and calls, in all of its branches.
    pub fn outline(&self, file: &str, source: &str) -> Result<Outline> {
        let rewritten = self.rewrite(file, source)?;
        let outline = Outline::of(&self.environment, &rewritten);
        let mut outline =
            outline.map_err(|error| self.explain(&error, file, source, &Context::UNDEFINED))?;
        for include in &mut outline.includes {
            include.name.retain(|c| c != rewrite::WITHOUT_CONTEXT);
        }
        Ok(outline)
    }

    pub fn included(&self, name: &str) -> Result<Option<Included>> {
        (self.load)(name)
    }

    fn rewrite(&self, file: &str, source: &str) -> Result<String> {
        self.syntax
            .rewrite(source)
            .map_err(|(why, line)| Error::new(why).at(Place::at(file, source, line, 1)))
    }

    fn explain(
        &self,
        error: &minijinja::Error,
        file: &str,
        source: &str,
        context: &Context,
    ) -> Error {
        let error = explain::innermost(error);
        let name = error.name().filter(|name| !name.starts_with('<'));
        let included = name.and_then(|name| {
            self.included(name.trim_start_matches(rewrite::WITHOUT_CONTEXT)).ok()?
        });
        let (file, source) = included.as_ref().map_or((file, source), |own| (&own.file, &own.text));
        let explained = match error.kind() {
            minijinja::ErrorKind::UnknownFilter
            | minijinja::ErrorKind::UnknownTest
            | minijinja::ErrorKind::UnknownFunction
            | minijinja::ErrorKind::UnknownMethod => explain::in_field(error, context).help(
                "the guide \"Coming from Copier or cookiecutter\" lists what is not supported",
            ),
            _ => explain::in_field(error, context),
        };
        explained.at(Place::at(file, source, error.line().unwrap_or(1), 1))
    }
}

/// Of the template being rendered. No template that it includes can have this name.
const OWN_NAME: &str = "<template>";

/// Jinja hides the answers from a template that is imported, and minijinja does not.
fn without_context(environment: &Environment, rewritten: String) -> String {
    let names = environment
        .template_from_str(&rewritten)
        .map(|template| template.undeclared_variables(false));
    let hidden = names
        .into_iter()
        .flatten()
        .filter(|name| environment.globals().all(|(global, _)| global != name));
    let (open, close) = rewrite::STATEMENT;
    hidden.map(|name| format!("{open} set {name} = __hidden {close}")).collect::<String>()
        + &rewritten
}

pub fn add_filters(
    environment: &mut Environment<'static>,
    filters: &'static [(&'static str, Operation)],
) {
    for &(name, filter) in filters {
        environment.add_filter(name, move |state: &mut State, given: Rest<ValueOrKwargs>| {
            let given = given.into_values();
            let Some((value, given)) = given.split_first() else {
                return Err(invalid("there is no value"));
            };
            // Printing it is an error exactly where using it is one.
            if value.is_undefined() && !matches!(name, "default" | "d" | "items" | "mandatory") {
                state.format(value.clone())?;
            }
            if value.as_object().is_some()
                && !matches!(name, "length" | "count" | "first" | "default" | "d")
            {
                python::afford(state, value.len().unwrap_or(0).saturating_mul(size_of::<Value>()))?;
            }
            filter(state, value, given)
        });
    }
}
