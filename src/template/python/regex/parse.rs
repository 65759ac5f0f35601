//! Reads a regular expression in the syntax of Python's `re`.

use super::super::string::is_digit;
use super::super::{Result, invalid, is_space, is_word, unsupported};
use crate::support::limits;

#[derive(Debug, Clone, Copy, Default)]
pub struct Flags {
    pub ignores_case: bool,
    pub is_multiline: bool,
    pub dot_takes_newline: bool,
    pub is_ascii: bool,
    pub is_verbose: bool,
}

#[derive(Debug, Clone)]
pub enum Node {
    Set(Set),
    /// `^`, `$`, or the letter of `\A`, `\Z`, `\b` or `\B`.
    Anchor(char, Flags),
    Sequence(Vec<Node>),
    Either(Vec<Node>),
    Group(usize, Box<Node>),
    SameAsGroup(usize, Flags),
    Repeat {
        node: Box<Node>,
        least: usize,
        most: Option<usize>,
        is_lazy: bool,
    },
    Look {
        node: Box<Node>,
        is_behind: bool,
        is_negated: bool,
    },
}

#[derive(Debug, Clone)]
pub struct Set {
    members: Vec<Member>,
    is_negated: bool,
    flags: Flags,
}

#[derive(Debug, Clone, Copy)]
enum Member {
    Range(char, char),
    /// The letter of `\d`, `\w`, `\s` or one of their opposites.
    Class(char),
}

impl Set {
    pub fn has(&self, c: char) -> bool {
        let has = |c: char| {
            self.members.iter().any(|member| match *member {
                Member::Range(first, last) => (first..=last).contains(&c),
                Member::Class(class) => in_class(class, c, self.flags),
            })
        };
        let in_other_case = || {
            c.to_lowercase().any(has) || (c.to_uppercase().len() == 1 && c.to_uppercase().any(has))
        };
        (has(c) || (self.flags.ignores_case && in_other_case())) != self.is_negated
    }
}

pub fn in_class(class: char, c: char, flags: Flags) -> bool {
    let is_member = match class.to_ascii_lowercase() {
        'd' => is_digit(c),
        'w' => is_word(c),
        _ => is_space(c),
    };
    (is_member && (c.is_ascii() || !flags.is_ascii)) != class.is_ascii_uppercase()
}

pub struct Parser<'a> {
    rest: &'a str,
    flags: Flags,
    /// The name of each group. The first is the whole match.
    pub groups: Vec<Option<String>>,
}

impl<'a> Parser<'a> {
    pub fn parse(pattern: &'a str, flags: Flags) -> Result<(Node, Vec<Option<String>>)> {
        let mut parser = Self { rest: pattern, flags, groups: vec![None] };
        let node = parser.alternatives(0)?;
        if !parser.rest.is_empty() {
            return Err(invalid("the pattern closes a group that is not open"));
        }
        Ok((node, parser.groups))
    }

    fn takes(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Result<char> {
        let c = self.rest.chars().next().ok_or_else(|| invalid("the pattern ends too soon"))?;
        self.rest = &self.rest[c.len_utf8()..];
        Ok(c)
    }

    fn until(&mut self, end: char) -> Result<&'a str> {
        let (text, rest) = self
            .rest
            .split_once(end)
            .ok_or_else(|| invalid(format!("the pattern lacks a `{end}`")))?;
        self.rest = rest;
        Ok(text)
    }

    fn alternatives(&mut self, depth: usize) -> Result<Node> {
        if depth > limits::VALUE_DEPTH {
            return Err(invalid("the pattern is over the limit of 64 levels"));
        }
        let (mut alternatives, mut sequence) = (Vec::new(), Vec::new());
        while !self.rest.is_empty() && !self.rest.starts_with(')') {
            if self.takes("|") {
                alternatives.push(Node::Sequence(std::mem::take(&mut sequence)));
            } else if self.flags.is_verbose && self.takes("#") {
                self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
            } else if self.flags.is_verbose && self.rest.starts_with(is_space) {
                self.next()?;
            } else if let Some((least, most)) = self.bounds() {
                let node = sequence.pop().filter(|node| !matches!(node, Node::Repeat { .. }));
                let node =
                    node.ok_or_else(|| unsupported("a repeat of nothing, or of a repeat"))?;
                sequence.push(Node::Repeat {
                    node: node.into(),
                    least,
                    most,
                    is_lazy: self.takes("?"),
                });
            } else {
                sequence.push(self.atom(depth)?);
            }
        }
        alternatives.push(Node::Sequence(sequence));
        Ok(Node::Either(alternatives))
    }

    fn bounds(&mut self) -> Option<(usize, Option<usize>)> {
        for (sign, bounds) in [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))] {
            if self.takes(sign) {
                return Some(bounds);
            }
        }
        // A brace that starts no bounds stands for itself.
        let (inside, rest) = self
            .rest
            .strip_prefix('{')?
            .split_once('}')
            .filter(|(inside, _)| !inside.is_empty())?;
        let (least, most) = inside.split_once(',').unwrap_or((inside, inside));
        let number =
            |text: &str| if text.is_empty() { Some(None) } else { text.parse().ok().map(Some) };
        let bounds = (number(least)?.unwrap_or(0), number(most)?);
        self.rest = rest;
        Some(bounds)
    }

    fn atom(&mut self, depth: usize) -> Result<Node> {
        let flags = self.flags;
        let set = |members, is_negated| Node::Set(Set { members, is_negated, flags });
        Ok(match self.next()? {
            '(' => self.group(depth + 1)?,
            '[' => {
                let is_negated = self.takes("^");
                set(self.members()?, is_negated)
            }
            '.' if flags.dot_takes_newline => set(Vec::new(), true),
            '.' => set(vec![Member::Range('\n', '\n')], true),
            anchor @ ('^' | '$') => Node::Anchor(anchor, flags),
            '\\' if self.rest.starts_with(['A', 'Z', 'b', 'B']) => {
                Node::Anchor(self.next()?, flags)
            }
            '\\' if self.rest.starts_with(|c| matches!(c, '1'..='9')) => {
                let digits = self.rest.bytes().take_while(u8::is_ascii_digit).count();
                let number = self.rest[..digits].parse().ok();
                self.rest = &self.rest[digits..];
                self.same_as(number)?
            }
            '\\' => set(vec![self.escape()?], false),
            c => set(vec![Member::Range(c, c)], false),
        })
    }

    fn same_as(&self, group: Option<usize>) -> Result<Node> {
        let group = group.filter(|group| *group < self.groups.len());
        Ok(Node::SameAsGroup(
            group.ok_or_else(|| invalid("the pattern has no such group"))?,
            self.flags,
        ))
    }

    fn group(&mut self, depth: usize) -> Result<Node> {
        for (start, is_behind, is_negated) in
            [("?=", false, false), ("?!", false, true), ("?<=", true, false), ("?<!", true, true)]
        {
            if self.takes(start) {
                return Ok(Node::Look { node: self.inside(depth)?.into(), is_behind, is_negated });
            }
        }
        if self.takes("?#") {
            return self.until(')').map(|_| Node::Sequence(Vec::new()));
        }
        if self.takes("?P=") {
            let name = self.until(')')?;
            return self.same_as(self.groups.iter().position(|own| own.as_deref() == Some(name)));
        }
        let name = if self.takes("?P<") { Some(self.until('>')?.to_owned()) } else { None };
        if name.is_none() && self.takes("?") {
            return self.with_flags(depth);
        }
        let number = self.groups.len();
        self.groups.push(name);
        Ok(Node::Group(number, self.inside(depth)?.into()))
    }

    /// `(?i)`, `(?i-s:...)` or `(?:...)`.
    fn with_flags(&mut self, depth: usize) -> Result<Node> {
        let (outer, mut is_on) = (self.flags, true);
        loop {
            match self.next()? {
                'i' => self.flags.ignores_case = is_on,
                'm' => self.flags.is_multiline = is_on,
                's' => self.flags.dot_takes_newline = is_on,
                'x' => self.flags.is_verbose = is_on,
                'a' => self.flags.is_ascii = true,
                'u' => self.flags.is_ascii = false,
                '-' => is_on = false,
                ')' => return Ok(Node::Sequence(Vec::new())),
                ':' => return self.inside(depth).inspect(|_| self.flags = outer),
                other => return Err(unsupported(format!("`(?{other}` in a pattern"))),
            }
        }
    }

    fn inside(&mut self, depth: usize) -> Result<Node> {
        let node = self.alternatives(depth)?;
        self.until(')').map(|_| node)
    }

    fn members(&mut self) -> Result<Vec<Member>> {
        let mut members = Vec::new();
        while members.is_empty() || !self.takes("]") {
            let first = self.member()?;
            if self.rest.starts_with("-]") || !self.takes("-") {
                members.push(first);
                continue;
            }
            match (first, self.member()?) {
                (Member::Range(first, _), Member::Range(last, _)) if first <= last => {
                    members.push(Member::Range(first, last));
                }
                _ => return Err(invalid("the pattern has a bad range of characters")),
            }
        }
        Ok(members)
    }

    fn member(&mut self) -> Result<Member> {
        match self.next()? {
            '\\' => self.escape(),
            c => Ok(Member::Range(c, c)),
        }
    }

    fn escape(&mut self) -> Result<Member> {
        if self.rest.starts_with(['d', 'D', 'w', 'W', 's', 'S']) {
            return self.next().map(Member::Class);
        }
        let c = match super::super::unescape(self.rest)? {
            Some((c, rest)) => {
                self.rest = rest;
                c
            }
            None if self.rest.starts_with(|c: char| c.is_ascii_alphanumeric()) => {
                return Err(invalid(format!(
                    "the pattern has the bad escape `\\{}`",
                    self.next()?
                )));
            }
            None => self.next()?,
        };
        Ok(Member::Range(c, c))
    }
}
