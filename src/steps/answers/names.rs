//! Answers that become package, module and file names must work as such in the stack's language.

use serde_json::Value;

use super::same_item;
use crate::formats::blueprint::{NAME_VARIABLE, Variable};
use crate::steps::resolve::Selection;
use crate::support::case;
use crate::support::error::{Error, Result};
use crate::support::layout::Language;
use crate::template::{Context, condition};

const LONGEST_PROJECT: usize = 64;
const LONGEST_ITEM: usize = 48;

const RUST_KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn \
    else enum extern false final fn for gen if impl in let loop macro match mod move mut override \
    priv pub ref return self static struct super trait true try type typeof unsafe unsized use \
    virtual where while yield";
const PYTHON_KEYWORDS: &str = "and as assert async await break class continue def del elif else \
    except false finally for from global if import in is lambda none nonlocal not or pass raise \
    return true try while with yield";
const JAVASCRIPT_KEYWORDS: &str = "arguments await break case catch class const continue debugger \
    default delete do else enum eval export extends false finally for function if implements \
    import in instanceof interface let new null package private protected public return static \
    super switch this throw true try typeof var void while with yield";
const CARGO_NAMES: &str = "alloc build core deps examples incremental proc_macro std test";
const PYTHON_MODULES: &str = include_str!("python-modules.txt");
const NPM_NAMES: &str = "node_modules";
const WINDOWS_DEVICES: &str = "aux con nul prn com1 com2 com3 com4 lpt1 lpt2 lpt3";

/// `adopted` says that the project had its name before groundplan came to it.
pub fn check<'c>(
    variable: &Variable,
    value: &Value,
    selection: &Selection,
    adopted: bool,
    context: impl Fn() -> &'c Context,
) -> Result<()> {
    let is_project = variable.name == NAME_VARIABLE;
    let noun = if is_project { Some("project") } else { variable.add_as.as_deref() };
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let names: Vec<&str> = items.iter().filter_map(Value::as_str).collect();
    let language = Language::of(&selection.stack);
    for (index, name) in names.iter().enumerate() {
        let twin = names[..index].iter().find(|earlier| noun.is_some() && same_item(earlier, name));
        if let Some(twin) = twin {
            return Err(Error::new(format!(
                "in `{}`, `{twin}` and `{name}` are one name",
                variable.name
            )));
        }
        let language = language.filter(|_| !(is_project && adopted));
        let why = noun.and_then(|_| unusable(name, language, is_project));
        let why = match why {
            Some(why) => Some(why.to_owned()),
            None => reserved(variable, name, selection, &context)?,
        };
        if let Some(why) = why {
            let error = refusal(noun.unwrap_or(&variable.name), name, &why);
            return Err(error.help(alternative(name, noun.filter(|_| !is_project))));
        }
    }
    Ok(())
}

/// What can be said against a project's name before its blueprints are known.
pub fn check_project_name(name: &str, stack: &str) -> Result<()> {
    unusable(name, Language::of(stack), true).map_or(Ok(()), |why| {
        Err(refusal("project", name, why).help(alternative(name, Some("app"))))
    })
}

fn refusal(noun: &str, name: &str, why: &str) -> Error {
    Error::new(format!("the {noun} name `{name}` {why}"))
}

fn unusable(name: &str, language: Option<Language>, is_project: bool) -> Option<&'static str> {
    let snake = case::snake(name);
    let among = |words: &str| words.split_whitespace().any(|word| word == snake);
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | ' ');
    if snake.is_empty() {
        return Some("has no letter or digit");
    }
    if name.contains(char::is_control) {
        return Some("must stand on one line");
    }
    if name.starts_with(['/', '\\']) || name.split(['/', '\\']).any(|part| part == "..") {
        return Some("is a path that leads out of the project");
    }
    if !is_project && !name.chars().all(is_plain) {
        return Some("may hold only letters, digits, `-`, `_` and spaces");
    }
    match language? {
        _ if snake.starts_with(|first: char| first.is_ascii_digit()) => Some("starts with a digit"),
        _ if is_project && snake.len() > LONGEST_PROJECT => Some("is over 64 characters long"),
        _ if !is_project && snake.len() > LONGEST_ITEM => Some("is over 48 characters long"),
        _ if among(WINDOWS_DEVICES) => Some("is a device on Windows"),
        Language::Rust if among(RUST_KEYWORDS) => Some("is a keyword in Rust"),
        Language::Rust if is_project && among(CARGO_NAMES) => Some("is reserved by Rust or cargo"),
        Language::Python if among(PYTHON_KEYWORDS) => Some("is a keyword in Python"),
        Language::Python if is_project && among(PYTHON_MODULES) => {
            Some("would clash with a module that Python already has")
        }
        Language::JavaScript if is_project && among(NPM_NAMES) => Some("is reserved by npm"),
        Language::JavaScript if !is_project && among(JAVASCRIPT_KEYWORDS) => {
            Some("is a keyword in JavaScript")
        }
        _ => None,
    }
}

fn reserved<'c>(
    variable: &Variable,
    name: &str,
    selection: &Selection,
    context: impl Fn() -> &'c Context,
) -> Result<Option<String>> {
    for entry in &selection.entries {
        for rule in entry.reserved.iter().filter(|rule| rule.variable == variable.name) {
            let snake = case::snake(name);
            if !rule.names.iter().any(|reserved| case::snake(reserved) == snake) {
                continue;
            }
            let applies = rule.when.as_ref().map_or(Ok(true), |w| condition::holds(w, context()));
            if applies.map_err(|error| error.at(entry.document.place("reserved")))? {
                return Ok(Some(rule.why.clone()));
            }
        }
    }
    Ok(None)
}

/// Says which name would do. `noun` is `None` for the project's own name.
pub fn alternative(name: &str, noun: Option<&str>) -> String {
    let kebab: String = case::kebab(name).chars().take(32).collect();
    let (stem, word) = (kebab.trim_end_matches('-'), noun.unwrap_or("app"));
    let better = match stem.chars().next() {
        None => format!("my-{word}"),
        Some(first) if first.is_ascii_digit() => format!("{word}-{stem}"),
        Some(_) => format!("{stem}-{word}"),
    };
    match noun {
        Some(_) => format!("`{better}` would do"),
        None => format!("`{better}` would do; `--set {NAME_VARIABLE}={better}` keeps the folder"),
    }
}
