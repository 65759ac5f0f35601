//! `when` conditions: Jinja expressions that also take `||`, `&&`, `!` and `===`.

use minijinja::machinery::tokenize;

use super::outline::Outline;
use super::{Context, PLAIN, check_field_depth, explain};
use crate::support::error::{Error, Result};

pub fn holds(condition: &str, context: &Context) -> Result<bool> {
    let jinja = checked(condition)?;
    let value = PLAIN
        .compile_expression(&jinja)
        .and_then(|expression| expression.eval(context.clone()))
        .map_err(|error| explain(&error, condition, context))?;
    if value.is_undefined() {
        return Err(explain::undefined(condition.trim(), context));
    }
    Ok(value.is_true())
}

pub fn outline(condition: &str) -> Result<Outline> {
    let jinja = checked(condition)?;
    let outline =
        PLAIN.compile_expression(&jinja).and_then(|_| Outline::of(&PLAIN, &as_template(&jinja)));
    outline.map_err(|error| explain(&error, condition, &Context::UNDEFINED))
}

fn checked(condition: &str) -> Result<String> {
    let jinja = translate(condition);
    check_field_depth(&as_template(&jinja))?;
    // The engine's parser takes a bad character after a string for the end of the expression.
    let fault = tokenize(&jinja, true, PLAIN.syntax().clone()).find_map(|token| token.err());
    fault.map_or(Ok(jinja), |error| Err(explain(&error, condition, &Context::UNDEFINED)))
}

fn as_template(expression: &str) -> String {
    format!("{{{{ {expression} }}}}")
}

fn explain(error: &minijinja::Error, condition: &str, context: &Context) -> Error {
    explain::in_field(error, context).context(format!("in the condition `{condition}`"))
}

/// Rewrites the JavaScript spellings, outside quotes.
pub fn translate(condition: &str) -> String {
    const SPELLINGS: [(&str, &str); 6] = [
        ("||", " or "),
        ("&&", " and "),
        ("===", "=="),
        ("!==", "!="),
        ("!=", "!="),
        ("!", " not "),
    ];
    let mut jinja = String::with_capacity(condition.len());
    let mut rest = condition;
    while let Some(first) = rest.chars().next() {
        let (read, written) = match SPELLINGS.iter().find(|(from, _)| rest.starts_with(from)) {
            Some(spelling) => *spelling,
            None if matches!(first, '\'' | '"') => (string_literal(rest), string_literal(rest)),
            None => (&rest[..first.len_utf8()], &rest[..first.len_utf8()]),
        };
        jinja.push_str(written);
        rest = &rest[read.len()..];
    }
    jinja
}

/// The literal that `text` starts with, or all of it if the quote is never closed.
fn string_literal(text: &str) -> &str {
    let bytes = text.as_bytes();
    let mut at = 1;
    while at < bytes.len() && bytes[at] != bytes[0] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    text.get(..=at).unwrap_or(text)
}
