//! Cuts a template into text and tags by Jinja's own rules, which differ from minijinja's in
//! raw blocks, line ends and the escapes of strings.

use std::borrow::Cow;

use super::Syntax;
use crate::support::limits;
use crate::template::python::{is_space, is_word, unescape};

/// What is wrong, and at which byte.
pub type Fault = (String, usize);

pub enum Piece<'a> {
    Text(&'a str),
    /// `{{ }}`, and where it starts.
    Print(Vec<Token<'a>>, usize),
    /// `{% %}`, and where it starts.
    Statement(Vec<Token<'a>>, usize),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Token<'a> {
    Name(&'a str),
    Number(&'a str),
    Text(String),
    Sign(&'a str),
    /// The opening bracket, and all up to the closing one.
    Group(char, Vec<Token<'a>>),
}

#[derive(Clone, Copy, PartialEq)]
enum Tag {
    Print,
    Statement,
    Comment,
}

/// Jinja reads every line end as LF.
pub fn with_plain_line_ends<'a>(source: &'a str, syntax: &Syntax) -> Cow<'a, str> {
    let source = match source.strip_suffix("\r\n").or_else(|| source.strip_suffix(['\r', '\n'])) {
        Some(without_last) if !syntax.keeps_trailing_newline => without_last,
        _ => source,
    };
    if source.contains('\r') {
        source.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        source.into()
    }
}

pub fn pieces<'a>(source: &'a str, syntax: &Syntax) -> Result<Vec<Piece<'a>>, Fault> {
    let mut lexer = Lexer { source, at: 0, syntax };
    let mut pieces = Vec::new();
    while let Some((start, tag)) = lexer.next_tag() {
        pieces.push(lexer.text_before(start, tag));
        match tag {
            Tag::Comment => lexer.comment(start)?,
            Tag::Print => pieces.push(Piece::Print(lexer.tokens(tag, None, 0)?, start)),
            Tag::Statement if lexer.takes_bare_tag("raw") => pieces.push(lexer.raw(start)?),
            Tag::Statement => pieces.push(Piece::Statement(lexer.tokens(tag, None, 0)?, start)),
        }
    }
    pieces.push(Piece::Text(lexer.rest()));
    Ok(pieces)
}

struct Lexer<'a, 's> {
    source: &'a str,
    at: usize,
    syntax: &'s Syntax,
}

impl<'a, 's> Lexer<'a, 's> {
    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn takes(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    fn take_while(&mut self, holds: impl Fn(char) -> bool) {
        self.at = self.source.len() - self.rest().trim_start_matches(holds).len();
    }

    fn delimiters(&self, tag: Tag) -> &'s (String, String) {
        match tag {
            Tag::Print => &self.syntax.variable,
            Tag::Statement => &self.syntax.block,
            Tag::Comment => &self.syntax.comment,
        }
    }

    /// Of two openings at one place, the longer one counts.
    fn next_tag(&self) -> Option<(usize, Tag)> {
        let tags = [Tag::Print, Tag::Statement, Tag::Comment];
        let opening = |tag: &Tag| self.delimiters(*tag).0.as_bytes();
        let ([a, b, c], rest) = (tags.map(|tag| opening(&tag)[0]), self.rest().as_bytes());
        memchr::memchr3_iter(a, b, c, rest).find_map(|found| {
            let opens = tags.iter().filter(|tag| rest[found..].starts_with(opening(tag)));
            Some((self.at + found, *opens.max_by_key(|tag| opening(tag).len())?))
        })
    }

    /// The text up to a tag, less the space that the tag strips. Moves into the tag.
    fn text_before(&mut self, start: usize, tag: Tag) -> Piece<'a> {
        let text = &self.source[self.at..start];
        self.at = start + self.delimiters(tag).0.len();
        if self.takes("-") {
            return Piece::Text(text.trim_end_matches(is_space));
        }
        let keeps_indent = self.takes("+") || tag == Tag::Print || !self.syntax.lstrip_blocks;
        let bare = text.trim_end_matches(|c| c != '\n' && is_space(c));
        let before = &self.source[..start - text.len() + bare.len()];
        let starts_line = before.is_empty() || before.ends_with('\n');
        Piece::Text(if starts_line && !keeps_indent { bare } else { text })
    }

    /// Moves past the end of a tag, and past the space that it strips.
    fn takes_end(&mut self, tag: Tag, trims: bool) -> bool {
        let (end, rest) = (&self.delimiters(tag).1, self.rest());
        let is_end_after =
            |sign: char| rest.strip_prefix(sign).is_some_and(|rest| rest.starts_with(end));
        if tag != Tag::Print && is_end_after('+') {
            self.at += 1 + end.len();
        } else if is_end_after('-') {
            self.at += 1 + end.len();
            self.take_while(is_space);
        } else if !self.takes(end) {
            return false;
        } else if trims && tag != Tag::Print && self.syntax.trim_blocks {
            self.takes("\n");
        }
        true
    }

    /// `trim_blocks` spares the line end after `raw`, but not that after `endraw`.
    fn takes_bare_tag(&mut self, name: &str) -> bool {
        let start = self.at;
        self.take_while(is_space);
        let is_named = self.takes(name);
        self.take_while(is_space);
        let is_there = is_named && self.takes_end(Tag::Statement, name != "raw");
        self.at = if is_there { self.at } else { start };
        is_there
    }

    fn raw(&mut self, opened_at: usize) -> Result<Piece<'a>, Fault> {
        let (start, opening) = (self.at, self.syntax.block.0.as_str());
        let mut from = start;
        while let Some(found) = self.source[from..].find(opening) {
            self.at = start;
            let text = self.text_before(from + found, Tag::Statement);
            if self.takes_bare_tag("endraw") {
                return Ok(text);
            }
            from = self.source.ceil_char_boundary(from + found + 1);
        }
        Err(("this raw block has no `endraw`".into(), opened_at))
    }

    fn comment(&mut self, opened_at: usize) -> Result<(), Fault> {
        let end = self.rest().find(&self.syntax.comment.1);
        let inside = &self.rest()[..end.ok_or(("this comment has no end".into(), opened_at))?];
        self.at += inside.strip_suffix(['-', '+']).unwrap_or(inside).len();
        self.takes_end(Tag::Comment, true);
        Ok(())
    }

    /// The tokens up to a closing bracket, or with none up to the end of the tag.
    fn tokens(
        &mut self,
        tag: Tag,
        closing: Option<&str>,
        depth: usize,
    ) -> Result<Vec<Token<'a>>, Fault> {
        let mut tokens = Vec::new();
        loop {
            self.take_while(is_space);
            if match closing {
                Some(closing) => self.takes(closing),
                None => self.takes_end(tag, true),
            } {
                return Ok(tokens);
            }
            let start = self.at;
            let fault = |message: &str| Err((message.to_owned(), start));
            let Some(first) = self.rest().chars().next() else { return fault("a tag has no end") };
            self.at += first.len_utf8();
            tokens.push(match first {
                '(' | '[' | '{' if depth >= limits::VALUE_DEPTH => {
                    return fault("the brackets are over the limit of 64 levels");
                }
                '(' => Token::Group(first, self.tokens(tag, Some(")"), depth + 1)?),
                '[' => Token::Group(first, self.tokens(tag, Some("]"), depth + 1)?),
                '{' => Token::Group(first, self.tokens(tag, Some("}"), depth + 1)?),
                '\'' | '"' => Token::Text(self.string(first).map_err(|why| (why, start))?),
                '0'..='9' => Token::Number(self.number(start)),
                _ if is_word(first) => {
                    self.take_while(is_word);
                    Token::Name(&self.source[start..self.at])
                }
                _ if "+-*/%~=<>!.:|,".contains(first) => {
                    let pairs = ["//", "**", "==", "!=", "<=", ">="];
                    self.at += usize::from(
                        pairs.iter().any(|pair| self.source[start..].starts_with(pair)),
                    );
                    Token::Sign(&self.source[start..self.at])
                }
                _ => return fault(&format!("unexpected `{first}`")),
            });
        }
    }

    fn number(&mut self, start: usize) -> &'a str {
        let has_digit_after = |lexer: &Self, signs: &[char]| {
            let after = lexer.rest().strip_prefix(signs);
            after.is_some_and(|after| after.starts_with(|c: char| c.is_ascii_digit()))
        };
        self.take_while(is_word);
        // `a.0.1` is two lookups.
        if !self.source[..start].ends_with('.') && has_digit_after(self, &['.']) {
            self.at += 1;
            self.take_while(is_word);
        }
        if self.source[..self.at].ends_with(['e', 'E']) && has_digit_after(self, &['+', '-']) {
            self.at += 1;
            self.take_while(is_word);
        }
        &self.source[start..self.at]
    }

    fn string(&mut self, quote: char) -> Result<String, String> {
        let mut text = String::new();
        loop {
            let length = self.rest().find([quote, '\\']).ok_or("this string has no end")?;
            text.push_str(&self.rest()[..length].replace('\n', &self.syntax.newline));
            self.at += length;
            if !self.takes("\\") {
                self.at += 1;
                return Ok(text);
            }
            match unescape(self.rest())
                .map_err(|error| error.detail().unwrap_or_default().to_owned())?
            {
                Some((c, rest)) => {
                    text.push(c);
                    self.at = self.source.len() - rest.len();
                }
                None if self.takes("\n") => {}
                None if self.takes("'") => text.push('\''),
                None if self.takes("\"") => text.push('"'),
                None => text.push('\\'),
            }
        }
    }
}
