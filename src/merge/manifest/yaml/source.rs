//! A YAML text as a tree that knows where each of its entries starts and ends.
//!
//! The parser gives the structure. Its places leave out dashes, colons, anchors and comments, so a
//! cursor follows it through the text and finds those.

use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, Span, StrInput};
use serde_json::Value;

use crate::support::error::{Error, Place, Result};

pub struct Source {
    /// Always ends in a newline, unless it is empty.
    pub text: String,
    /// Where the text after an opening `---` starts.
    pub body_start: usize,
    pub root: Node,
    pub comments: Vec<Range<usize>>,
    pub anchors: Vec<String>,
}

#[derive(Default)]
pub struct Node {
    /// An alias or a tagged value is its own spelling here, so that it merges whole.
    pub data: Value,
    pub entries: Vec<Entry>,
    /// Whether it is in brackets or braces.
    pub is_flow: bool,
    /// Where its anchor or tag starts, or else its content.
    pub start: usize,
    /// Where its anchor and tag end, or else the token before it.
    pub after_properties: usize,
    pub end: usize,
}

/// A key with its value, or an item of a list.
pub struct Entry {
    pub key: Option<String>,
    /// Where its key or dash starts.
    pub start: usize,
    /// Just past its colon or dash.
    pub value_start: usize,
    pub node: Node,
}

impl Source {
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        // This refuses doubled keys, a second document and nesting that would overflow the stack.
        crate::formats::yaml::Document::new(name, text).outline()?;
        if let Some((at, _)) =
            text.match_indices('\r').find(|(at, _)| !text[at + 1..].starts_with('\n'))
        {
            let error = Error::new("a line ends in a bare carriage return");
            return Err(error
                .at(Place::at_byte(name, text, at))
                .help("save it with LF or CRLF line ends"));
        }
        if let Some(at) = text.find(|c: char| c.is_ascii_control() && !"\t\r\n".contains(c)) {
            let error = Error::new("YAML allows no control character");
            return Err(error.at(Place::at_byte(name, text, at)));
        }
        let newline = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        let text = format!("{text}{newline}");
        let mut reader = Reader {
            name,
            text: &text,
            offsets: text.char_indices().map(|(offset, _)| offset).collect(),
            parser: Parser::new_from_str(&text),
            cursor: 0,
            comments: Vec::new(),
            anchors: Vec::new(),
        };
        let (body_start, root) = reader.document()?;
        let Reader { comments, anchors, .. } = reader;
        Ok(Self { text, body_start, root, comments, anchors })
    }

    pub fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |newline| newline + 1)
    }

    /// Where the newline that ends this line stands.
    pub fn line_end(&self, at: usize) -> usize {
        self.text[at..].find('\n').map_or(self.text.len(), |length| at + length)
    }

    pub fn column(&self, at: usize) -> usize {
        at - self.line_start(at)
    }

    /// False for the first key of a list's item, which follows the dash.
    pub fn opens_line(&self, at: usize) -> bool {
        self.text[self.line_start(at)..at].trim().is_empty()
    }

    /// Where the comment lines right above `at` start, as far up as they are `wanted`.
    pub fn comments_above(&self, at: usize, wanted: impl Fn(&str) -> bool) -> usize {
        let mut start = self.line_start(at);
        let before = &self.comments[..self.comments.partition_point(|comment| comment.end < at)];
        for comment in before.iter().rev() {
            let is_above = comment.end + 1 == start
                && self.opens_line(comment.start)
                && self.column(comment.start) <= self.column(at);
            if !is_above || !wanted(self.text[comment.clone()].trim_end()) {
                break;
            }
            start = self.line_start(comment.start);
        }
        start
    }

    pub fn follows_blank_line(&self, line_start: usize) -> bool {
        self.text[..line_start].ends_with("\n\n")
    }
}

struct Reader<'a> {
    name: &'a str,
    text: &'a str,
    /// The byte offset of each character, which is what the parser counts.
    offsets: Vec<usize>,
    parser: Parser<'a, StrInput<'a>>,
    /// The end of the last token that was read.
    cursor: usize,
    comments: Vec<Range<usize>>,
    anchors: Vec<String>,
}

impl<'a> Reader<'a> {
    fn document(&mut self) -> Result<(usize, Node)> {
        self.next_event()?;
        let (Event::DocumentStart(has_dashes), span) = self.next_event()? else {
            self.next_token();
            return Ok((0, Node::default()));
        };
        self.next_token();
        if has_dashes {
            self.cursor = self.offset(span.end.index());
        }
        let (body_start, first) = (self.cursor, self.next_event()?);
        let root = self.node(first, false)?;
        self.next_token();
        Ok((body_start, root))
    }

    fn node(&mut self, (event, span): (Event<'a>, Span), in_flow: bool) -> Result<Node> {
        let (has_anchor, has_tag) = match &event {
            Event::Scalar(_, _, anchor, tag)
            | Event::SequenceStart(anchor, tag)
            | Event::MappingStart(anchor, tag) => (*anchor != 0, tag.is_some()),
            _ => (false, false),
        };
        let start = self.next_token();
        for _ in 0..usize::from(has_anchor) + usize::from(has_tag) {
            let property = self.word();
            self.anchors.extend(property.strip_prefix('&').map(str::to_owned));
        }
        let mut node = Node { start, after_properties: self.cursor, ..Node::default() };
        match event {
            Event::Scalar(text, style, ..) => node.data = self.scalar(&text, style, span),
            Event::Alias(_) => node.data = self.word().into(),
            Event::SequenceStart(..) => self.collection(&mut node, false, in_flow)?,
            _ => self.collection(&mut node, true, in_flow)?,
        }
        (node.start, node.end) = (start.min(self.cursor), self.cursor);
        // `[a: b]` holds a mapping with no braces to add to.
        if has_tag || (in_flow && !node.is_flow && node.data.is_object()) {
            (node.data, node.entries) = (self.text[start..node.end].into(), Vec::new());
        }
        Ok(node)
    }

    fn collection(&mut self, node: &mut Node, is_mapping: bool, in_flow: bool) -> Result<()> {
        node.is_flow = self.take(if is_mapping { '{' } else { '[' });
        let in_flow = in_flow || node.is_flow;
        loop {
            let event = self.next_event()?;
            if node.is_flow {
                self.take(',');
            }
            if matches!(event.0, Event::SequenceEnd | Event::MappingEnd) {
                break;
            }
            node.entries.push(self.entry(event, is_mapping, in_flow)?);
        }
        if node.is_flow && !self.take(if is_mapping { '}' } else { ']' }) {
            return Err(self.too_unusual());
        }
        let entries = node.entries.iter().map(|entry| (&entry.key, entry.node.data.clone()));
        node.data = match is_mapping {
            true => entries.map(|(key, data)| (key.clone().unwrap_or_default(), data)).collect(),
            false => entries.map(|(_, data)| data).collect(),
        };
        Ok(())
    }

    fn entry(
        &mut self,
        mut event: (Event<'a>, Span),
        has_key: bool,
        in_flow: bool,
    ) -> Result<Entry> {
        let (start, mut key) = (self.next_token(), None);
        if self.text[start..].starts_with("? ") {
            return Err(self.too_unusual());
        }
        if has_key {
            let data = self.node(event, in_flow)?.data;
            key = Some(data.as_str().map_or_else(|| data.to_string(), str::to_owned));
            event = self.next_event()?;
        }
        let has_sign = (has_key || !in_flow) && self.take(if has_key { ':' } else { '-' });
        if !has_sign && !in_flow {
            return Err(self.too_unusual());
        }
        Ok(Entry {
            key,
            start,
            value_start: self.cursor.max(start),
            node: self.node(event, in_flow)?,
        })
    }

    fn scalar(&mut self, value: &str, style: ScalarStyle, span: Span) -> Value {
        let start = self.next_token();
        let rest = &self.text[start..];
        let is_plain = style == ScalarStyle::Plain;
        if is_plain && (value.is_empty() || (value == "~" && !rest.starts_with('~'))) {
            return Value::Null;
        }
        let length = match style {
            ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => quoted_length(rest),
            _ if is_plain && rest.starts_with(value) => value.len(),
            _ => {
                let end = self.offset(span.end.index()).max(start + 1);
                self.text[start..self.text.ceil_char_boundary(end)].trim_ascii_end().len()
            }
        };
        self.cursor = start + length;
        match value {
            _ if !is_plain => value.into(),
            "~" | "null" | "Null" | "NULL" => Value::Null,
            "true" | "True" | "TRUE" => true.into(),
            "false" | "False" | "FALSE" => false.into(),
            _ => value.parse().map_or_else(|_| value.into(), Value::Number),
        }
    }

    fn next_event(&mut self) -> Result<(Event<'a>, Span)> {
        let event = self.parser.next_event().and_then(|event| event.ok());
        event.ok_or_else(|| self.too_unusual())
    }

    /// Where the next token starts. Notes the comments on the way, and leaves the cursor alone.
    fn next_token(&mut self) -> usize {
        let mut at = self.cursor;
        loop {
            let rest = self.text[at..].trim_ascii_start();
            at = self.text.len() - rest.len();
            if !rest.starts_with('#') {
                return at;
            }
            let end = at + rest.find('\n').unwrap_or(rest.len());
            if self.comments.last().is_none_or(|last| last.start < at) {
                self.comments.push(at..end);
            }
            at = end;
        }
    }

    fn take(&mut self, sign: char) -> bool {
        let at = self.next_token();
        let is_there = self.text[at..].starts_with(sign);
        if is_there {
            self.cursor = at + 1;
        }
        is_there
    }

    /// Reads an anchor, an alias or a tag.
    fn word(&mut self) -> &'a str {
        let rest = &self.text[self.next_token()..];
        let word =
            rest.split([' ', '\t', '\r', '\n', ',', '[', ']', '{', '}']).next().unwrap_or(rest);
        self.cursor = self.text.len() - rest.len() + word.len();
        word
    }

    fn offset(&self, characters: usize) -> usize {
        self.offsets.get(characters).copied().unwrap_or(self.text.len())
    }

    fn too_unusual(&self) -> Error {
        Error::new("this kind of YAML cannot be merged by key")
            .at(Place::at_byte(self.name, self.text, self.cursor))
            .help("write it as plain `key: value` lines")
    }
}

/// The length of the quoted scalar that `text` starts with.
fn quoted_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut at = 1;
    while at < bytes.len() {
        match (bytes[0], bytes[at], bytes.get(at + 1)) {
            (b'"', b'\\', _) | (b'\'', b'\'', Some(b'\'')) => at += 2,
            (quote, byte, _) if byte == quote => return at + 1,
            _ => at += 1,
        }
    }
    bytes.len()
}
