//! `yaml.dump`, to the byte: Copier's answers file is written with it.

use std::collections::HashSet;

use minijinja::Value;
use minijinja::value::ValueKind;

use super::collection::{Dict, List, items, pairs};
use super::print::{self, type_name};
use super::{Result, unsupported, yaml_load};

pub struct Style {
    pub indent: usize,
    pub width: usize,
    /// `None` puts a collection on one line if it holds only scalars.
    pub flow: Option<bool>,
    pub sorts_keys: bool,
    pub marks_start: bool,
    pub marks_end: bool,
}

pub fn dump(value: &Value, mut style: Style) -> Result<String> {
    style.indent = if (2..10).contains(&style.indent) { style.indent } else { 2 };
    style.width = if style.width > 2 * style.indent { style.width } else { 80 };
    let mut writer = Writer {
        style,
        out: String::new(),
        column: 0,
        after_space: true,
        in_indent: true,
        seen: HashSet::new(),
    };
    if writer.style.marks_start {
        writer.sign("---", true, false);
    }
    writer.node(value, Position { indent: None, in_flow: false, in_mapping: false })?;
    let is_scalar = !matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable | ValueKind::Map);
    let is_quoted = writer.out.trim_start_matches("--- ").starts_with(['\'', '"']);
    let is_open_ended = is_scalar && !is_quoted;
    writer.new_line(0);
    Ok(writer.out + if is_open_ended || writer.style.marks_end { "...\n" } else { "" })
}

/// An item, after its key if it has one.
type Entry = (Option<Value>, Value);

struct Writer {
    style: Style,
    out: String,
    column: usize,
    after_space: bool,
    /// Whether the line so far is indentation, which the signs of blocks count as.
    in_indent: bool,
    /// The addresses of the collections written so far.
    seen: HashSet<usize>,
}

#[derive(Clone, Copy)]
struct Position {
    /// Of the collection around it.
    indent: Option<usize>,
    in_flow: bool,
    in_mapping: bool,
}

impl Writer {
    fn write(&mut self, text: &str) {
        self.out.push_str(text);
        self.column += text.chars().count();
    }

    fn sign(&mut self, sign: &str, needs_space: bool, is_indent: bool) {
        self.write(if needs_space && !self.after_space { " " } else { "" });
        self.write(sign);
        self.after_space = matches!(sign, "[" | "{");
        self.in_indent &= is_indent;
    }

    fn line_break(&mut self, line_break: char) {
        self.out.push(line_break);
        (self.column, self.after_space, self.in_indent) = (0, true, true);
    }

    fn new_line(&mut self, indent: usize) {
        if !self.in_indent || self.column > indent || (self.column == indent && !self.after_space) {
            self.line_break('\n');
        }
        self.write(&" ".repeat(indent - self.column));
        self.after_space = true;
    }

    fn node(&mut self, value: &Value, at: Position) -> Result<()> {
        print::check_size(&self.out)?;
        let step = self.style.indent;
        let deeper = at.indent.map_or(step, |indent| indent + step);
        let Some(entries) = self.entries(value)? else {
            return self.scalar(value, deeper, at.in_flow, false);
        };
        let is_map = value.kind() == ValueKind::Map;
        let is_flat = || entries.iter().all(|(_, item)| item.as_object().is_none());
        if at.in_flow || entries.is_empty() || self.style.flow.unwrap_or_else(is_flat) {
            return self.flow(&entries, is_map, deeper);
        }
        let indent = match at.indent {
            None => 0,
            // A list that is the value of a key is not indented.
            Some(indent) if !is_map && at.in_mapping && !self.in_indent => indent,
            Some(_) => deeper,
        };
        let inside = Position { indent: Some(indent), in_flow: false, in_mapping: is_map };
        for (key, item) in &entries {
            self.new_line(indent);
            match key {
                Some(key) => self.key(key, false)?,
                None => self.sign("-", true, true),
            }
            self.node(item, inside)?;
        }
        Ok(())
    }

    /// `None` for a scalar.
    fn entries(&mut self, value: &Value) -> Result<Option<Vec<Entry>>> {
        let list = value.downcast_object_ref::<List>().map(|list| std::ptr::from_ref(list).addr());
        let dict = value.downcast_object_ref::<Dict>().map(|dict| std::ptr::from_ref(dict).addr());
        if list.or(dict).is_some_and(|address| !self.seen.insert(address)) {
            return Err(unsupported("YAML that holds one list or dictionary twice, as an alias"));
        }
        Ok(match value.kind() {
            ValueKind::Map => {
                let mut pairs = pairs(value)?;
                if self.style.sorts_keys {
                    pairs.sort_by(|one, other| one.0.cmp(&other.0));
                }
                Some(pairs.into_iter().map(|(key, item)| (Some(key), item)).collect())
            }
            ValueKind::Seq | ValueKind::Iterable if !value.is_tuple() => {
                Some(items(value)?.into_iter().map(|item| (None, item)).collect())
            }
            _ => None,
        })
    }

    fn flow(&mut self, entries: &[Entry], is_map: bool, indent: usize) -> Result<()> {
        self.sign(if is_map { "{" } else { "[" }, true, false);
        for (index, (key, item)) in entries.iter().enumerate() {
            if index > 0 {
                self.sign(",", false, false);
            }
            if self.column > self.style.width {
                self.new_line(indent);
            }
            key.iter().try_for_each(|key| self.key(key, true))?;
            self.node(item, Position { indent: Some(indent), in_flow: true, in_mapping: is_map })?;
        }
        self.sign(if is_map { "}" } else { "]" }, false, false);
        Ok(())
    }

    fn key(&mut self, key: &Value, in_flow: bool) -> Result<()> {
        // With its tag, `!!str`, a simple key has under 128 characters.
        if key.as_str().is_some_and(|key| {
            key.is_empty() || key.chars().count() >= 123 || key.contains(is_break)
        }) {
            return Err(unsupported("YAML with a key that is empty, long or of several lines"));
        }
        self.scalar(key, 0, in_flow, true)?;
        self.sign(":", false, false);
        Ok(())
    }

    fn scalar(&mut self, value: &Value, indent: usize, in_flow: bool, is_key: bool) -> Result<()> {
        let width = if is_key { usize::MAX } else { self.style.width };
        let Some(text) = value.as_str().filter(|_| !value.is_safe()) else {
            self.sign(&spelling(value)?, true, false);
            return Ok(());
        };
        let chars: Vec<char> = text.chars().collect();
        let has_space_at_break =
            chars.windows(2).any(|pair| pair.contains(&' ') && pair.iter().copied().any(is_break));
        if has_space_at_break || text.contains(is_special) {
            self.double_quoted(&chars, indent, width);
        } else if can_be_plain(text, in_flow) {
            self.sign("", true, false);
            self.folded(&chars, indent, width);
        } else {
            self.sign("'", true, false);
            self.folded(&text.replace('\'', "''").chars().collect::<Vec<_>>(), indent, width);
            self.sign("'", false, false);
        }
        Ok(())
    }

    /// Past the width, a single space between words becomes a new line.
    fn folded(&mut self, text: &[char], indent: usize, width: usize) {
        let mut start = 0;
        for run in text.chunk_by(|one, other| {
            (*one == ' ', is_break(*one)) == (*other == ' ', is_break(*other))
        }) {
            let is_inner = start > 0 && start + run.len() < text.len();
            start += run.len();
            if is_break(run[0]) {
                run.first()
                    .filter(|c| **c == '\n')
                    .into_iter()
                    .chain(run)
                    .for_each(|c| self.line_break(*c));
                self.new_line(indent);
            } else if run == [' '] && is_inner && self.column > width {
                self.new_line(indent);
            } else {
                self.write(&run.iter().collect::<String>());
                (self.after_space, self.in_indent) = (false, false);
            }
        }
    }

    /// Past the width, the line ends in a backslash: before a space, or just after an escape.
    fn double_quoted(&mut self, text: &[char], indent: usize, width: usize) {
        self.sign("\"", true, false);
        let mut pending = String::new();
        for (at, &c) in text.iter().enumerate() {
            let escape = escape(c);
            if let Some(escape) = &escape {
                self.write(&(std::mem::take(&mut pending) + escape));
            }
            let may_fold = at > 0 && at + 1 < text.len() && (c == ' ' || pending.is_empty());
            if may_fold
                && self.column + pending.chars().count() - usize::from(escape.is_some()) > width
            {
                self.write(&(std::mem::take(&mut pending) + "\\"));
                self.new_line(indent);
                (self.after_space, self.in_indent) = (false, false);
                self.write(if text[at + usize::from(escape.is_some())] == ' ' { "\\" } else { "" });
            }
            pending.extend(escape.is_none().then_some(c));
        }
        self.write(&pending);
        self.sign("\"", false, false);
    }
}

fn spelling(value: &Value) -> Result<String> {
    match value.kind() {
        ValueKind::None => Ok("null".into()),
        ValueKind::Bool => Ok(value.is_true().to_string()),
        ValueKind::Number => {
            let number = print::repr(value)?.replace("inf", ".inf").replace("nan", ".nan");
            Ok(if number.contains('.') { number } else { number.replace('e', ".0e") })
        }
        _ => Err(unsupported(format!(
            "YAML that holds a Python {}",
            if value.is_safe() { "Markup" } else { type_name(value) }
        ))),
    }
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_special(c: char) -> bool {
    (c.is_control() && !is_break(c))
        || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}' | '\u{10ffff}')
}

fn can_be_plain(text: &str, in_flow: bool) -> bool {
    let starts_with_sign = text.starts_with(|c| "#,[]{}&*!|>'\"%@` ".contains(c))
        || ["---", "...", "- ", "? "].iter().any(|start| text.starts_with(start));
    let holds_sign = text.contains(": ") || text.contains(" #") || text.ends_with([':', ' ']);
    let ends_flow = in_flow && text.contains(|c| ",?[]{}:".contains(c));
    let is_other_value =
        matches!(text, "-" | "?" | "<<" | "=") || yaml_load::resolve(text).as_str().is_none();
    !(starts_with_sign || holds_sign || ends_flow || is_other_value || text.contains(is_break))
}

fn escape(c: char) -> Option<String> {
    const SHORT: [(char, char); 14] = [
        ('\0', '0'),
        ('\x07', 'a'),
        ('\x08', 'b'),
        ('\t', 't'),
        ('\n', 'n'),
        ('\x0b', 'v'),
        ('\x0c', 'f'),
        ('\r', 'r'),
        ('\x1b', 'e'),
        ('"', '"'),
        ('\\', '\\'),
        ('\u{85}', 'N'),
        ('\u{2028}', 'L'),
        ('\u{2029}', 'P'),
    ];
    match (SHORT.iter().find(|(own, _)| *own == c), c as u32) {
        (Some((_, letter)), _) => Some(format!("\\{letter}")),
        (_, code @ 0x1_0000..) => Some(format!("\\U{code:08X}")),
        _ if !is_special(c) => None,
        (_, code @ ..0x100) => Some(format!("\\x{code:02X}")),
        (_, code) => Some(format!("\\u{code:04X}")),
    }
}
