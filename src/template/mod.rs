//! The template language: minijinja, made strict and bounded.

pub mod condition;
mod explain;
pub mod facts;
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

/// The folder of a source that each of its blueprints sees as its own.
pub const PARTIALS: &str = "partials";
/// Stands between a template's home and its path. No path holds it.
const HOME_END: char = '\0';

/// The templates of one source. Each is compiled once, however many blueprints include it.
pub struct Templates {
    environment: Environment<'static>,
    locate: Box<Locate>,
}

/// Turns a home and a path into the file name that its author knows.
type Locate = dyn Fn(&str, &str) -> String + Send + Sync;

impl Templates {
    /// A template's home is its blueprint's folder. `load` reads one by its home and path.
    pub fn new(
        load: impl Fn(&str, &str) -> Result<Option<String>> + Send + Sync + 'static,
        locate: impl Fn(&str, &str) -> String + Send + Sync + 'static,
    ) -> Self {
        let mut environment = PLAIN.clone();
        environment.set_path_join_callback(|path, parent| match parent.split_once(HOME_END) {
            Some((home, _)) if !is_partial(path) => format!("{home}{HOME_END}{path}").into(),
            _ => path.replace(HOME_END, "").into(),
        });
        environment.set_loader(move |name| match name.split_once(HOME_END) {
            Some((home, path)) => load(home, path).map_err(filters::invalid),
            None if is_partial(name) => load("", name).map_err(filters::invalid),
            None => {
                Err(filters::invalid(format!("a partial includes only partials, not `{name}`")))
            }
        });
        Self { environment, locate: Box::new(locate) }
    }
}

pub fn is_partial(path: &str) -> bool {
    path.split('/').next() == Some(PARTIALS)
}

/// The templates of a source as one blueprint sees them.
#[derive(Clone, Copy)]
pub struct Engine<'a> {
    pub templates: &'a Templates,
    pub home: &'a str,
}

impl Engine<'_> {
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
        let mut environment = Cow::Borrowed(&self.templates.environment);
        if size > limits::TEMPLATE_FUEL / 2 {
            environment.to_mut().set_fuel(Some(limits::TEMPLATE_FUEL + size));
        }
        let locate = |name: &str| {
            let (home, path) = name.split_once(HOME_END).unwrap_or(("", name));
            (self.templates.locate)(home, path)
        };
        let name = &format!("{}{HOME_END}{name}", self.home);
        let explained = |error| explain::in_file(&error, (name, source), &locate, context);
        let template = environment.template_from_named_str(name, source).map_err(explained)?;
        let rendered = template.render_captured(context.clone()).map_err(explained)?;
        let fuel = rendered.state().fuel_levels().map_or(0, |(used, _)| used);
        work.charge(fuel.saturating_sub(size))?;
        let mut text = rendered.into_output();
        text.shrink_to_fit();
        Ok(Some(text))
    }

    /// Renders a field of `blueprint.yaml`. The caller knows its place.
    pub fn field<'a>(&self, source: &'a str, context: &Context) -> Result<Cow<'a, str>> {
        if !has_tags(source) {
            return Ok(source.into());
        }
        self.templates
            .environment
            .render_named_str(&format!("{}{HOME_END}", self.home), source, context.clone())
            .map(Cow::Owned)
            .map_err(|error| explain::in_field(&error, context))
    }
}

pub fn has_tags(source: &str) -> bool {
    memchr::memchr_iter(b'{', source.as_bytes())
        .any(|at| matches!(source.as_bytes()[at + 1..], [b'{' | b'%', ..] | [b'#', b'#', ..]))
}

/// Each `{{ }}` and `{% %}` tag with its offset, less those in comments and raw blocks.
pub fn tags(source: &str) -> Vec<(usize, &str)> {
    let (mut tags, mut at, mut is_raw) = (Vec::new(), 0, false);
    while let Some(start) = memchr::memchr(b'{', &source.as_bytes()[at..]).map(|found| at + found) {
        at = start + 1;
        let closing = match source.as_bytes()[at..] {
            [b'%', ..] => "%}",
            [b'{', ..] if !is_raw => "}}",
            [b'#', b'#', ..] if !is_raw => "##}",
            _ => continue,
        };
        let Some(length) = source[at + 1..].find(closing) else { break };
        let tag = &source[start..at + 1 + length + closing.len()];
        match tag.trim_matches(['{', '%', '}', '-', '+', ' ']) {
            "raw" | "endraw" if closing == "%}" => is_raw = !tag.contains("end"),
            _ if is_raw => continue,
            _ if closing == "##}" => {}
            _ => tags.push((start, tag)),
        }
        at = start + tag.len();
    }
    tags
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
pub fn with(context: &Context, name: &str, value: impl Into<Context>) -> Context {
    minijinja::value::merge_maps([context.clone(), Context::from_pairs([(name, value.into())])])
}
