//! What templates expect of Python: its values, their methods, and parts of its standard library.
//!
//! Each function gives Python's result or an error. None of them guesses.

pub mod arguments;
pub mod collection;
pub mod format;
pub mod json;
pub mod methods;
pub mod print;
pub mod random;
pub mod regex;
mod string;
pub mod time;
pub mod wrap;
pub mod yaml_dump;
mod yaml_events;
pub mod yaml_load;

use std::fmt::Display;

use minijinja::{Error, ErrorKind, State, Value};

pub type Result<T = Value> = std::result::Result<T, Error>;

/// A filter, or a method of a value: the value, then its arguments.
pub type Operation = fn(&mut State, &Value, &[Value]) -> Result;

pub fn invalid(why: impl Display) -> Error {
    Error::new(ErrorKind::InvalidOperation, why.to_string())
}

/// What an operation has said, for use outside a template.
pub fn message(error: &Error) -> crate::support::error::Error {
    crate::support::error::Error::new(
        error.detail().map_or_else(|| error.to_string(), str::to_owned),
    )
}

/// For what the real tool can do and groundplan cannot.
pub fn unsupported(feature: impl Display) -> Error {
    invalid(format!("groundplan does not support {feature}"))
}

/// Pays for bytes or steps before they are spent, so that no single call can outrun the limit.
pub fn afford(state: &State, bytes: usize) -> Result<()> {
    state.consume_fuel(bytes as u64 / 64)
}

/// Python also counts four control characters as white space.
pub fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

/// What `\w` matches.
pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Reads what follows a backslash, if it names a character. Returns that and the rest.
pub fn unescape(text: &str) -> Result<Option<(char, &str)>> {
    let number = |digits: Option<&str>, radix: u32| {
        let code = digits.and_then(|digits| u32::from_str_radix(digits, radix).ok());
        code.and_then(char::from_u32).ok_or_else(|| invalid("an escape names no character"))
    };
    let octal_digits =
        text.bytes().take(3).take_while(|digit| (b'0'..b'8').contains(digit)).count();
    let (c, length) = match text.chars().next() {
        Some('x') => (number(text.get(1..3), 16)?, 3),
        Some('u') => (number(text.get(1..5), 16)?, 5),
        Some('U') => (number(text.get(1..9), 16)?, 9),
        Some('0'..='7') => (number(text.get(..octal_digits), 8)?, octal_digits),
        Some('N') => return Err(unsupported("`\\N{...}`")),
        Some('a') => ('\x07', 1),
        Some('b') => ('\x08', 1),
        Some('f') => ('\x0c', 1),
        Some('n') => ('\n', 1),
        Some('r') => ('\r', 1),
        Some('t') => ('\t', 1),
        Some('v') => ('\x0b', 1),
        Some('\\') => ('\\', 1),
        _ => return Ok(None),
    };
    Ok(Some((c, &text[length..])))
}
