//! The template language: minijinja, made strict and bounded.

pub mod condition;
mod explain;
pub mod facts;
mod filters;
pub mod jinja;
pub mod outline;
pub mod path_token;
pub mod python;

use std::borrow::Cow;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Environment, State, UndefinedBehavior};
use outline::Outline;

use crate::support::error::{Error, Place, Result};
use crate::support::limits;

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
    /// `size` is that of the source whose render has left `state`.
    fn charge(&self, state: &State, size: u64) -> Result<()> {
        let fuel = state.fuel_levels().map_or(0, |(used, _)| used).saturating_sub(size);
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
    checks_depth: bool,
}

/// Turns a home and a path into the file name that its author knows.
type Locate = dyn Fn(&str, &str) -> String + Send + Sync;

impl Templates {
    /// A template's home is its blueprint's folder. `load` reads one by its home and path.
    ///
    /// Checking the depth is a pass of its own, which templates that `lint` has seen can go without.
    pub fn new(
        load: impl Fn(&str, &str) -> Result<Option<String>> + Send + Sync + 'static,
        locate: impl Fn(&str, &str) -> String + Send + Sync + 'static,
        checks_depth: bool,
    ) -> Self {
        let mut environment = PLAIN.clone();
        environment.set_path_join_callback(|path, parent| match parent.split_once(HOME_END) {
            Some((home, _)) if !is_partial(path) => format!("{home}{HOME_END}{path}").into(),
            _ => path.replace(HOME_END, "").into(),
        });
        let load = move |home: &str, path: &str| {
            let source = load(home, path)?;
            if let Some(source) = source.as_ref().filter(|_| checks_depth) {
                check_depth(source, || path.to_owned())?;
            }
            Ok::<_, Error>(source)
        };
        environment.set_loader(move |name| match name.split_once(HOME_END) {
            Some((home, path)) => load(home, path).map_err(python::invalid),
            None if is_partial(name) => load("", name).map_err(python::invalid),
            None => Err(python::invalid(format!("a partial includes only partials, not `{name}`"))),
        });
        Self { environment, locate: Box::new(locate), checks_depth }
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
        if self.templates.checks_depth {
            check_depth(source, || locate(name))?;
        }
        let explained = |error| explain::in_file(&error, (name, source), &locate, context);
        let template = environment.template_from_named_str(name, source).map_err(explained)?;
        let rendered = template.render_captured(context.clone()).map_err(explained)?;
        work.charge(rendered.state(), size)?;
        let mut text = rendered.into_output();
        text.shrink_to_fit();
        Ok(Some(text))
    }

    /// Renders a field of `blueprint.yaml`. The caller knows its place.
    pub fn field<'a>(&self, source: &'a str, context: &Context) -> Result<Cow<'a, str>> {
        if !has_tags(source) {
            return Ok(source.into());
        }
        check_field_depth(source)?;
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

/// What a template reads and calls, in all of its branches.
pub fn outline(name: &str, source: &str) -> Result<Outline> {
    check_depth(source, || name.to_owned())?;
    Outline::of(&PLAIN, source).map_err(|error| {
        explain::in_file(&error, (name, source), &|_| name.to_owned(), &Context::UNDEFINED)
    })
}

/// Whether the language has a filter of this name.
pub fn is_filter(name: &str) -> bool {
    outline::has(&PLAIN, "filter", name)
}

fn check_depth(source: &str, file: impl Fn() -> String) -> Result<()> {
    match outline::too_deep_at(source, PLAIN.syntax()) {
        Some(at) => Err(Error::new(outline::TOO_DEEP).at(Place::at_byte(file(), source, at))),
        None => Ok(()),
    }
}

/// The caller knows the field's place.
fn check_field_depth(source: &str) -> Result<()> {
    check_depth(source, String::new).map_err(|_| Error::new(outline::TOO_DEEP))
}

/// `context` with one more name.
pub fn with(context: &Context, name: &str, value: impl Into<Context>) -> Context {
    minijinja::value::merge_maps([context.clone(), Context::from_pairs([(name, value.into())])])
}
