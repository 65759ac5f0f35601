//! Adapts the relative imports of JavaScript and TypeScript source to a project's suffix.

use std::borrow::Cow;
use std::ops::Range;

use super::rules::Job;
use crate::formats::tree::{Content, File};

/// The suffix that templates are written with.
const WRITTEN_SUFFIX: &str = ".js";
const SOURCE_EXTENSIONS: [&str; 8] = ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"];
/// Functions whose first argument names a module.
const LOADERS: [&str; 7] =
    ["import", "require", "mock", "doMock", "unmock", "importActual", "requireActual"];

/// The suffix that a job's imports take in place of `.js`, if they change at all.
pub fn suffix_for(job: &Job) -> Option<String> {
    let (_, extension) = job.path.as_str().rsplit_once('.').filter(|_| job.adapt_imports)?;
    let suffix = job.context.get_attr("project").ok()?.get_attr("importSuffix").ok()?;
    let suffix = suffix.as_str().filter(|suffix| *suffix != WRITTEN_SUFFIX)?;
    SOURCE_EXTENSIONS.contains(&extension).then(|| suffix.to_owned())
}

pub fn adapt_file(job: &Job, file: &mut File) {
    if let (Content::Text(text), Some(suffix)) = (&mut file.content, suffix_for(job)) {
        *text = adapt(text, &suffix).into_owned().into();
    }
}

/// Gives each relative import that ends in `.js` this suffix instead.
pub fn adapt<'a>(source: &'a str, suffix: &str) -> Cow<'a, str> {
    rewrite(source, |module| Some(format!("{}{suffix}", module.strip_suffix(WRITTEN_SUFFIX)?)))
}

/// Undoes [`adapt`]. `is_module` tells a file's name without its suffix from a folder's or an asset's.
pub fn as_written<'a>(
    source: &'a str,
    suffix: &str,
    is_module: impl Fn(&str) -> bool,
) -> Cow<'a, str> {
    rewrite(source, |module| {
        let stem = module.strip_suffix(suffix).filter(|stem| is_module(stem))?;
        Some(format!("{stem}{WRITTEN_SUFFIX}"))
    })
}

fn rewrite(source: &str, renamed: impl Fn(&str) -> Option<String>) -> Cow<'_, str> {
    let mut text = Cow::from(source);
    for range in module_names(source).into_iter().rev() {
        let module = &source[range.clone()];
        if (module.starts_with("./") || module.starts_with("../"))
            && let Some(name) = renamed(module)
        {
            text.to_mut().replace_range(range, &name);
        }
    }
    text
}

/// Where the source names a module, without the quotes. Comments and other strings are passed over.
fn module_names(source: &str) -> Vec<Range<usize>> {
    let (mut names, mut at) = (Vec::new(), 0);
    let (mut second_last, mut last) = ("", "");
    // For each open brace, whether it is the `${` of a template literal.
    let mut braces: Vec<bool> = Vec::new();
    while let Some(first) = source[at..].chars().next() {
        let rest = &source[at..];
        if let Some(length) = blank_or_comment(rest) {
            at += length;
            continue;
        }
        let length = match first {
            '"' | '\'' => {
                let length = quoted(rest, first);
                let is_loaded = last == "(" && LOADERS.contains(&second_last);
                if length > 1 && (is_loaded || matches!(last, "from" | "import")) {
                    names.push(at + 1..at + length - 1);
                }
                length
            }
            '/' if !last.ends_with(|c| is_word(c) || ")]<\"'`".contains(c)) || last == "return" => {
                quoted(rest, '/')
            }
            '{' => {
                braces.push(false);
                1
            }
            '}' if braces.pop() != Some(true) => 1,
            '`' | '}' => {
                let length = template_part(rest);
                braces.extend(rest[..length].ends_with("${").then_some(true));
                length
            }
            _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        (second_last, last) = (last, &rest[..length]);
        at += length;
    }
    names
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

fn blank_or_comment(rest: &str) -> Option<usize> {
    if rest.starts_with("//") {
        Some(rest.find('\n').unwrap_or(rest.len()))
    } else if let Some(inside) = rest.strip_prefix("/*") {
        Some(inside.find("*/").map_or(rest.len(), |end| end + "/**/".len()))
    } else {
        Some(rest.len() - rest.trim_start().len()).filter(|length| *length > 0)
    }
}

/// The length of a string or a regular expression. One that its line does not close is a lone
/// character, such as an apostrophe in JSX text.
fn quoted(rest: &str, closer: char) -> usize {
    let (mut characters, mut is_in_class) = (rest.char_indices().skip(1), false);
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '\n' => break,
            '[' | ']' if closer == '/' => is_in_class = character == '[',
            _ if character == closer && !is_in_class => return at + 1,
            _ => {}
        }
    }
    1
}

/// The length of a template literal's text, up to and with its closing backtick or next `${`.
fn template_part(rest: &str) -> usize {
    let mut characters = rest.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '`' => return at + 1,
            '$' if rest[at..].starts_with("${") => return at + 2,
            _ => {}
        }
    }
    rest.len()
}
