//! The methods of `str`.

use minijinja::formatting::FormatStyle;
use minijinja::{State, Value};

use super::arguments::{Argument, as_text, bind, none};
use super::collection::{items, list, tuple};
use super::format::format;
use super::print::is_printable;
use super::{Result, afford, invalid, is_space, is_word};

type Method = fn(&State, &str, &[Value]) -> Result;

pub const METHODS: &[(&str, Method)] = &[
    ("lower", |_, text, given| none(given).map(|()| text.to_lowercase().into())),
    ("upper", |_, text, given| none(given).map(|()| text.to_uppercase().into())),
    ("casefold", |_, text, _| Ok(text.to_uppercase().to_lowercase().replace('ς', "σ").into())),
    ("capitalize", |_, text, given| none(given).map(|()| capitalize(text).into())),
    ("title", |_, text, given| none(given).map(|()| title(text).into())),
    ("swapcase", |_, text, given| none(given).map(|()| swap_case(text).into())),
    ("strip", |_, text, given| strip(text, given, (true, true))),
    ("lstrip", |_, text, given| strip(text, given, (true, false))),
    ("rstrip", |_, text, given| strip(text, given, (false, true))),
    ("removeprefix", |_, text, given| Ok(text.strip_prefix(only(given)?).unwrap_or(text).into())),
    ("removesuffix", |_, text, given| Ok(text.strip_suffix(only(given)?).unwrap_or(text).into())),
    ("startswith", |_, text, given| has_affix(text, given, |text, start| text.starts_with(start))),
    ("endswith", |_, text, given| has_affix(text, given, |text, end| text.ends_with(end))),
    ("find", |_, text, given| Ok(find(text, given, false)?.into())),
    ("rfind", |_, text, given| Ok(find(text, given, true)?.into())),
    ("index", |_, text, given| found(find(text, given, false)?)),
    ("rindex", |_, text, given| found(find(text, given, true)?)),
    ("count", count),
    ("replace", replace),
    ("split", |_, text, given| split(text, given, false)),
    ("rsplit", |_, text, given| split(text, given, true)),
    ("splitlines", |_, text, given| {
        Ok(list(lines(text, bind(given, ["keepends"])?[0].flag_or(false))))
    }),
    ("partition", |_, text, given| partition(text, only(given)?, false)),
    ("rpartition", |_, text, given| partition(text, only(given)?, true)),
    ("join", join),
    ("format", |state, text, given| format(state, FormatStyle::StrFormat, text, given)),
    ("ljust", |state, text, given| pad(state, text, given, |_, _| 0)),
    ("rjust", |state, text, given| pad(state, text, given, |missing, _| missing)),
    ("center", |state, text, given| {
        pad(state, text, given, |missing, width| missing / 2 + (missing & width & 1))
    }),
    ("zfill", zero_fill),
    ("isalpha", |_, text, _| all(text, char::is_alphabetic)),
    ("isalnum", |_, text, _| all(text, char::is_alphanumeric)),
    ("isdigit", |_, text, _| all(text, is_digit)),
    ("isdecimal", |_, text, _| all(text, is_digit)),
    ("isnumeric", |_, text, _| all(text, char::is_numeric)),
    ("isspace", |_, text, _| all(text, is_space)),
    ("isascii", |_, text, _| Ok(text.is_ascii().into())),
    ("isprintable", |_, text, _| Ok(text.chars().all(is_printable).into())),
    ("islower", |_, text, _| {
        Ok((text.contains(is_cased) && !text.contains(char::is_uppercase)).into())
    }),
    ("isupper", |_, text, _| {
        Ok((text.contains(is_cased) && !text.contains(char::is_lowercase)).into())
    }),
    ("istitle", |_, text, _| Ok((text.contains(is_cased) && title(text) == text).into())),
    ("isidentifier", |_, text, _| {
        Ok((!text.is_empty() && !text.starts_with(char::is_numeric) && text.chars().all(is_word))
            .into())
    }),
];

/// A digit of any script. The other numerals of Latin texts are fractions and Roman numbers.
pub fn is_digit(c: char) -> bool {
    c.is_numeric() && !matches!(c, '¼'..='¾' | '\u{2150}'..='\u{218f}')
}

fn is_cased(c: char) -> bool {
    c.is_lowercase() || c.is_uppercase()
}

fn all(text: &str, holds: fn(char) -> bool) -> Result {
    Ok((!text.is_empty() && text.chars().all(holds)).into())
}

fn only(given: &[Value]) -> Result<&str> {
    match given {
        [text] => as_text(text),
        _ => Err(invalid("expected one argument")),
    }
}

fn capitalize(text: &str) -> String {
    let mut rest = text.chars();
    let Some(first) = rest.next() else { return String::new() };
    // The title case of `ß` is `Ss`.
    let mut upper = first.to_uppercase();
    let title: String =
        upper.next().into_iter().chain(upper.flat_map(char::to_lowercase)).collect();
    title + &rest.as_str().to_lowercase()
}

fn title(text: &str) -> String {
    text.split_inclusive(|c| !is_cased(c)).map(capitalize).collect()
}

fn swap_case(text: &str) -> String {
    let swap = |c: char| match c.is_uppercase() {
        true => c.to_lowercase().to_string(),
        false => c.to_uppercase().to_string(),
    };
    text.chars().map(swap).collect()
}

fn strip(text: &str, given: &[Value], (at_start, at_end): (bool, bool)) -> Result {
    let [chars] = bind(given, ["chars"])?;
    let chars = chars.given().map(as_text).transpose()?;
    let goes = |c: char| chars.map_or(is_space(c), |chars| chars.contains(c));
    let text = if at_start { text.trim_start_matches(goes) } else { text };
    Ok(if at_end { text.trim_end_matches(goes) } else { text }.into())
}

/// `text[start:end]`, and where it starts.
fn window<'a>(text: &'a str, start: &Argument, end: &Argument) -> Result<(usize, &'a str)> {
    let length = text.chars().count() as i64;
    let clamp = |at: i64| if at < 0 { (at + length).max(0) } else { at.min(length) } as usize;
    let (start, end) = (clamp(start.integer_or(0)?), clamp(end.integer_or(length)?));
    let byte = |at: usize| text.char_indices().nth(at).map_or(text.len(), |(byte, _)| byte);
    Ok((start, &text[byte(start)..byte(end.max(start))]))
}

fn has_affix(text: &str, given: &[Value], has: fn(&str, &str) -> bool) -> Result {
    let [affix, start, end] = bind(given, ["affix", "start", "end"])?;
    let (_, text) = window(text, &start, &end)?;
    let affix = affix.value()?;
    let affixes = if affix.is_tuple() { items(affix)? } else { vec![affix.clone()] };
    let affixes = affixes.iter().map(as_text).collect::<Result<Vec<_>>>()?;
    Ok(affixes.iter().any(|affix| has(text, affix)).into())
}

fn find(text: &str, given: &[Value], from_end: bool) -> Result<i64> {
    let [part, start, end] = bind(given, ["sub", "start", "end"])?;
    let (offset, text) = window(text, &start, &end)?;
    let at = if from_end { text.rfind(part.text()?) } else { text.find(part.text()?) };
    Ok(at.map_or(-1, |at| (offset + text[..at].chars().count()) as i64))
}

fn found(at: i64) -> Result {
    if at < 0 { Err(invalid("the text does not hold that part")) } else { Ok(at.into()) }
}

fn count(_: &State, text: &str, given: &[Value]) -> Result {
    let [part, start, end] = bind(given, ["sub", "start", "end"])?;
    Ok(window(text, &start, &end)?.1.matches(part.text()?).count().into())
}

fn replace(state: &State, text: &str, given: &[Value]) -> Result {
    let [old, new, count] = bind(given, ["old", "new", "count"])?;
    let (old, new) = (old.text()?, new.text()?);
    afford(state, text.matches(old).count().saturating_mul(new.len()))?;
    Ok(text.replacen(old, new, count.limit()?).into())
}

fn split(text: &str, given: &[Value], from_end: bool) -> Result {
    let [separator, most] = bind(given, ["sep", "maxsplit"])?;
    let most = most.limit()?.saturating_add(1);
    let mut parts: Vec<&str> = match separator.given().map(as_text).transpose()? {
        Some("") => return Err(invalid("the separator is empty")),
        Some(separator) if from_end => text.rsplitn(most, separator).collect(),
        Some(separator) => text.splitn(most, separator).collect(),
        None => words(text, most, from_end),
    };
    if from_end {
        parts.reverse();
    }
    Ok(list(parts))
}

fn words(mut rest: &str, most: usize, from_end: bool) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        rest = if from_end {
            rest.trim_end_matches(is_space)
        } else {
            rest.trim_start_matches(is_space)
        };
        let cut = match from_end {
            true => rest.rsplit_once(is_space).map(|(rest, word)| (word, rest)),
            false => rest.split_once(is_space),
        };
        let Some((word, after)) = cut.filter(|_| words.len() + 1 < most) else {
            words.extend(Some(rest).filter(|rest| !rest.is_empty()));
            return words;
        };
        words.push(word);
        rest = after;
    }
}

pub fn lines(mut rest: &str, keeps_ends: bool) -> Vec<&str> {
    let is_end =
        |c| matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let mut lines = Vec::new();
    while !rest.is_empty() {
        let end = rest.find(is_end).unwrap_or(rest.len());
        let next = if rest[end..].starts_with("\r\n") {
            end + 2
        } else {
            rest.ceil_char_boundary(end + 1)
        };
        lines.push(&rest[..if keeps_ends { next } else { end }]);
        rest = &rest[next..];
    }
    lines
}

fn partition(text: &str, separator: &str, from_end: bool) -> Result {
    Ok(match if from_end { text.rsplit_once(separator) } else { text.split_once(separator) } {
        Some((before, after)) => tuple([before, separator, after]),
        None if from_end => tuple(["", "", text]),
        None => tuple([text, "", ""]),
    })
}

fn join(state: &State, separator: &str, given: &[Value]) -> Result {
    let parts = items(bind(given, ["iterable"])?[0].value()?)?;
    let parts = parts.iter().map(as_text).collect::<Result<Vec<_>>>()?;
    afford(state, parts.iter().map(|part| part.len() + separator.len()).sum())?;
    Ok(parts.join(separator).into())
}

/// `before` says how much of the missing width goes before the text.
fn pad(state: &State, text: &str, given: &[Value], before: fn(usize, usize) -> usize) -> Result {
    let [width, fill] = bind(given, ["width", "fillchar"])?;
    let (width, fill) = (width.size_or(80)?, fill.text_or(" ")?);
    afford(state, width.saturating_mul(fill.len()))?;
    let missing = width.saturating_sub(text.chars().count());
    let before = before(missing, width);
    Ok(format!("{}{text}{}", fill.repeat(before), fill.repeat(missing - before)).into())
}

fn zero_fill(state: &State, text: &str, given: &[Value]) -> Result {
    let width = bind(given, ["width"])?[0].size_or(0)?;
    afford(state, width)?;
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    Ok(format!("{sign}{}{digits}", "0".repeat(width.saturating_sub(text.chars().count()))).into())
}
