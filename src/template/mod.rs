//! The template language: minijinja, made strict and bounded.

pub mod condition;
mod explain;
mod filters;
pub mod path_token;

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};

use crate::error::{Error, Result};
use crate::limits;

/// The names that a template sees.
pub type Context = minijinja::Value;

static PLAIN: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder()
        .keep_trailing_newline(true)
        // `{#` would swallow shell text such as `${#items[@]}`.
        .comment_delimiters("{##", "##}")
        .build();
    environment.set_syntax(syntax.expect("the delimiters are distinct"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_formatter(|out, state, value| match value.kind() {
        ValueKind::Bool => Ok(out.write_str(if value.is_true() { "true" } else { "false" })?),
        ValueKind::None => Ok(()),
        ValueKind::Seq | ValueKind::Map => {
            filters::defined(value).and_then(|()| minijinja::escape_formatter(out, state, value))
        }
        _ => minijinja::escape_formatter(out, state, value),
    });
    environment.set_debug(true);
    environment.set_fuel(Some(limits::TEMPLATE_FUEL));
    filters::register(&mut environment);
    environment
});

/// Fuel used beyond what the sources' sizes explain, over all engines of a render.
#[derive(Debug, Default)]
pub struct Work(AtomicU64);

impl Work {
    fn charge(&self, fuel: u64) -> Result<()> {
        if self.0.fetch_add(fuel, Ordering::Relaxed) > limits::RENDER_FUEL {
            return Err(Error::new("the templates together are over the limit on template work"));
        }
        Ok(())
    }
}

pub struct Engine {
    environment: Environment<'static>,
    /// Turns the name of an included template into the name that its author knows.
    locate: Box<dyn Fn(&str) -> String + Send + Sync>,
}

impl Engine {
    /// `load` reads the templates that others include or import.
    pub fn new(
        load: impl Fn(&str) -> Result<Option<String>> + Send + Sync + 'static,
        locate: impl Fn(&str) -> String + Send + Sync + 'static,
    ) -> Self {
        let mut environment = PLAIN.clone();
        environment.set_loader(move |name| load(name).map_err(filters::invalid));
        Self { environment, locate: Box::new(locate) }
    }

    /// Renders a file. `None` says that it holds no tag and stands as it is.
    pub fn file(
        &self,
        name: &str,
        source: &str,
        context: &Context,
        work: &Work,
    ) -> Result<Option<String>> {
        if !has_tags(source) {
            return Ok(None);
        }
        let size = source.len() as u64;
        let mut environment = Cow::Borrowed(&self.environment);
        if size > limits::TEMPLATE_FUEL / 2 {
            environment.to_mut().set_fuel(Some(limits::TEMPLATE_FUEL + size));
        }
        let explained = |error| explain::in_file(&error, (name, source), &self.locate, context);
        let template = environment.template_from_named_str(name, source).map_err(explained)?;
        let rendered = template.render_captured(context.clone()).map_err(explained)?;
        let fuel = rendered.state().fuel_levels().map_or(0, |(used, _)| used);
        work.charge(fuel.saturating_sub(size))?;
        Ok(Some(rendered.into_output()))
    }

    /// Renders a field of `blueprint.yaml`. The caller knows its place.
    pub fn field<'a>(&self, source: &'a str, context: &Context) -> Result<Cow<'a, str>> {
        if !has_tags(source) {
            return Ok(source.into());
        }
        self.environment
            .render_str(source, context.clone())
            .map(Cow::Owned)
            .map_err(|error| explain::in_field(&error, context))
    }
}

pub fn has_tags(source: &str) -> bool {
    memchr::memchr_iter(b'{', source.as_bytes())
        .any(|at| matches!(source.as_bytes()[at + 1..], [b'{' | b'%', ..] | [b'#', b'#', ..]))
}

/// The names that a template reads, such as `project.name`, in all of its branches.
pub fn names_read(name: &str, source: &str) -> Result<HashSet<String>> {
    let template = PLAIN.template_from_named_str(name, source).map_err(|error| {
        explain::in_file(&error, (name, source), &str::to_owned, &Context::UNDEFINED)
    })?;
    let mut names = template.undeclared_variables(true);
    names.retain(|name| PLAIN.globals().all(|(global, _)| global != name));
    Ok(names)
}

/// Whether the language has a filter of this name.
pub fn is_filter(name: &str) -> bool {
    let asked = PLAIN.compile_expression("name is filter");
    asked.and_then(|asked| asked.eval(minijinja::context! { name })).is_ok_and(|is| is.is_true())
}

/// `context` with one more name.
pub fn with(context: &Context, name: &str, value: &str) -> Context {
    minijinja::value::merge_maps([context.clone(), Context::from_pairs([(name, value)])])
}
