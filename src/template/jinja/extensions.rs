//! The Jinja extensions that groundplan provides: those of the two tools and of Jinja itself.

use deunicode::deunicode_char;
use minijinja::{Environment, State, Value};

use super::helpers::{add_function, draw, draw_below};
use super::path::PurePath;
use super::{add_filters, ansible};
use crate::template::python::arguments::{self, as_text, bind};
use crate::template::python::collection::items;
use crate::template::python::regex::{Flags, Regex};
use crate::template::python::time::Moment;
use crate::template::python::{Operation, Result, invalid, json, print, unsupported};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extension {
    /// Ansible's filters, and Copier's own functions.
    Copier,
    Cookiecutter,
    /// Only tags, which the rewriter either knows or refuses.
    Tags,
}

impl Extension {
    /// The extension that a template's settings name, as `module.Class` or `module:Class`.
    pub fn named(name: &str) -> Option<Self> {
        match name.rsplit_once(['.', ':'])? {
            ("jinja2_ansible_filters", "AnsibleCoreFiltersExtension") => Some(Self::Copier),
            ("cookiecutter.extensions", _) => Some(Self::Cookiecutter),
            ("jinja2.ext", _) | ("jinja2_time" | "jinja2_time.jinja2_time", "TimeExtension") => {
                Some(Self::Tags)
            }
            _ => None,
        }
    }

    pub fn register(self, environment: &mut Environment<'static>) {
        match self {
            Self::Copier => {
                add_filters(environment, ansible::REGEX_YAML_AND_DATES);
                add_filters(environment, ansible::FILTERS);
                add_function(environment, "pathjoin", path_join);
                add_function(environment, "now", |state, given| {
                    arguments::none(given).and(Moment::now(state, "utc")).map(Value::from_object)
                });
                add_function(environment, "make_secret", |state, _| {
                    (0..4)
                        .map(|_| Ok(format!("{:032x}", draw(state)?)))
                        .collect::<Result<String>>()
                        .map(Value::from)
                });
            }
            Self::Cookiecutter => {
                add_filters(environment, COOKIECUTTER_FILTERS);
                add_function(environment, "uuid4", |state, _| Ok(ansible::uuid(draw(state)?, 4)));
                add_function(environment, "random_ascii_string", random_ascii_string);
            }
            Self::Tags => {}
        }
    }
}

const COOKIECUTTER_FILTERS: &[(&str, Operation)] = &[
    ("jsonify", |_, value, given| {
        let indent = json::Style::indent_of(&bind(given, ["indent"])?[0], Some(4))?;
        json::Style { indent, sorts_keys: true, ..Default::default() }.dump(value).map(Value::from)
    }),
    ("slugify", slugify),
];

fn path_join(_: &mut State, given: &[Value]) -> Result {
    let parts = arguments::split(given)?.0;
    let parts = parts.iter().map(print::text).collect::<Result<Vec<_>>>()?;
    let path = parts.iter().fold(PurePath::new(""), |path, part| path.join(part)).to_string();
    Ok(match bind(&given[parts.len()..], ["mode"])?[0].text_or("posix")? {
        "windows" => path.replace('/', "\\"),
        "native" => path.replace('/', std::path::MAIN_SEPARATOR_STR),
        _ => path,
    }
    .into())
}

fn random_ascii_string(state: &mut State, given: &[Value]) -> Result {
    let [length, punctuation] = bind(given, ["length", "punctuation"])?;
    let is_wanted = |c: &char| {
        c.is_ascii_alphabetic() || (punctuation.flag_or(false) && c.is_ascii_punctuation())
    };
    let corpus: Vec<char> = ('!'..='~').filter(is_wanted).collect();
    let drawn = (0..length.integer()?)
        .map(|_| Ok(corpus[draw_below(state, corpus.len() as u128)? as usize]));
    drawn.collect::<Result<String>>().map(Value::from)
}

/// python-slugify, which cookiecutter calls.
fn slugify(state: &mut State, value: &Value, given: &[Value]) -> Result {
    let names =
        ["separator", "lowercase", "max_length", "replacements", "stopwords", "regex_pattern"];
    if !arguments::split(given)?.0.is_empty() {
        return Err(unsupported("arguments of `slugify` that have no names"));
    }
    let [separator, lowercase, most, replacements, stopwords, pattern] = bind(given, names)?;
    let replacements = replacements.given().map(items).transpose()?.unwrap_or_default();
    let replaced = |state: &mut State, text: String| {
        replacements.iter().try_fold(Value::from(text), |text, pair| {
            text.call_method(state, "replace", &items(pair)?)
        })
    };
    let search = |state: &State, pattern: &str| Regex::new(state, pattern, Flags::default());

    let text = replaced(state, as_text(value)?.to_owned())?.to_string();
    if !search(state, r"&#?\w+;")?.find(state, &text, 1)?.is_empty() {
        return Err(unsupported("an HTML entity in the text of `slugify`"));
    }
    let text = text.replace('\'', "-").chars().map(in_ascii).collect::<Result<String>>()?;
    let text = if lowercase.flag_or(true) { text.to_lowercase() } else { text };
    let text = search(state, r"(?<=\d),(?=\d)")?.replace(state, &text.replace('\'', ""), "")?;
    let text = search(state, pattern.text_or("[^-a-zA-Z0-9]+")?)?.replace(state, &text, "-")?;

    let stopwords = stopwords.given().map(items).transpose()?.unwrap_or_default();
    let stops = |word: &str| {
        let spelt = |stop: &Value| {
            if lowercase.flag_or(true) { stop.to_string().to_lowercase() } else { stop.to_string() }
        };
        stopwords.iter().any(|stop| spelt(stop) == word)
    };
    let words: Vec<&str> =
        text.split('-').filter(|word| !word.is_empty() && !stops(word)).collect();
    let slug = replaced(state, words.join("-"))?.to_string();
    let separator = separator.text_or("-")?;
    let slug = match most.size_or(0)? {
        0 => slug,
        _ if separator.chars().count() != 1 => {
            return Err(invalid("`max_length` needs a separator of one character"));
        }
        most => slug.chars().take(most).collect::<String>().trim_matches('-').to_owned(),
    };
    Value::from(slug).call_method(state, "replace", &["-".into(), separator.into()])
}

/// Only the characters that our table and Python's are known to spell alike.
fn in_ascii(c: char) -> Result<String> {
    match c {
        '\0'..='\x7f' => Ok(c.into()),
        '\u{300}'..='\u{34e}' | '\u{fe00}'..='\u{fe0f}' | '\u{1f300}'..='\u{1faff}' => {
            Ok(String::new())
        }
        'À'..='Ö'
        | 'Ø'..='ö'
        | 'ø'..='ľ'
        | 'Ł'..='ň'
        | 'Ō'..='ž'
        | 'Ș'..='ț'
        | 'Ạ'..='ỹ'
        | 'Ơ'
        | 'ơ'
        | 'Ư'
        | 'ư'
        | '\u{a0}'
        | '–'
        | '—'
        | '‘'
        | '’'
        | '“'
        | '”'
        | '…' => Ok(deunicode_char(c).unwrap_or_default().into()),
        _ => Err(unsupported(format!(
            "`{c}` in the text of `slugify`; give the slug yourself with `--set`"
        ))),
    }
}
