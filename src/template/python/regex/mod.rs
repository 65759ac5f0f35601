//! Python's `re`, by backtracking, with each step paid for in fuel.
//!
//! regex-lite has no look-around and no Unicode classes, and templates use both. The crates that
//! have them take a sixth of groundplan's whole build.

mod parse;

use std::ops::Range;

use minijinja::State;
pub use parse::Flags;
use parse::{Node, Parser, Set, in_class};

use super::{Result, afford, invalid, unescape};

const MOST_STEPS_IN_PROGRAM: usize = 20_000;
/// What one step of a match costs, in the bytes that [`afford`] counts.
const STEP_COST: usize = 8;

pub struct Regex {
    program: Vec<Step>,
    names: Vec<Option<String>>,
    /// Two for each group, then one for each loop.
    slots: usize,
}

enum Step {
    Take(Set),
    Anchor(char, Flags),
    /// Goes on at the first, and failing that at the second.
    Fork(usize, usize),
    Jump(usize),
    Save(usize),
    /// Leaves a loop whose last round took nothing, as it would never end.
    LeaveIfStill {
        slot: usize,
        exit: usize,
    },
    SameAsGroup(usize, Flags),
    /// Its own steps follow, up to a `Done` before `next`.
    Look {
        behind: usize,
        is_negated: bool,
        next: usize,
    },
    Done,
}

/// The byte positions at which groups start and end.
#[derive(Clone)]
pub struct Match<'t> {
    text: &'t str,
    slots: Vec<Option<usize>>,
}

impl<'t> Match<'t> {
    pub fn group(&self, number: usize) -> Option<&'t str> {
        self.text.get(self.slots[2 * number]?..self.slots[2 * number + 1]?)
    }

    fn range(&self) -> Range<usize> {
        self.slots[0].unwrap_or(0)..self.slots[1].unwrap_or(0)
    }
}

impl Regex {
    pub fn new(state: &State, pattern: &str, flags: Flags) -> Result<Self> {
        let (node, names) = Parser::parse(pattern, flags)?;
        let mut regex = Self { program: Vec::new(), slots: 2 * names.len(), names };
        regex.compile(&Node::Group(0, node.into()))?;
        regex.program.push(Step::Done);
        afford(state, regex.program.len() * STEP_COST).map(|()| regex)
    }

    /// Not counting the whole match.
    pub fn group_count(&self) -> usize {
        self.names.len() - 1
    }

    /// The group with this name or number.
    pub fn group_number(&self, name: &str) -> Result<usize> {
        let named = || self.names.iter().position(|own| own.as_deref() == Some(name));
        let number = name.parse().ok().filter(|number| *number < self.names.len()).or_else(named);
        number.ok_or_else(|| invalid(format!("the pattern has no group `{name}`")))
    }

    /// The first matches, up to `most` of them.
    pub fn find<'t>(&self, state: &State, text: &'t str, most: usize) -> Result<Vec<Match<'t>>> {
        let mut run = Run { program: &self.program, state, steps: 0 };
        let (mut matches, mut start, mut may_be_empty) = (Vec::new(), 0, true);
        while start <= text.len() && matches.len() < most {
            let mut found = Match { text, slots: vec![None; self.slots] };
            if run.matches(&mut found, 0, start, may_be_empty)? {
                (start, may_be_empty) = (found.range().end, !found.range().is_empty());
                matches.push(found);
            } else {
                let width = text[start..].chars().next().map_or(1, char::len_utf8);
                (start, may_be_empty) = (start + width, true);
            }
        }
        Ok(matches)
    }

    /// `re.sub`
    pub fn replace(&self, state: &State, text: &str, replacement: &str) -> Result<String> {
        let (mut out, mut copied) = (String::new(), 0);
        for found in self.find(state, text, usize::MAX)? {
            out.push_str(&text[copied..found.range().start]);
            copied = found.range().end;
            let mut rest = replacement;
            while let Some((plain, escaped)) = rest.split_once('\\') {
                let (piece, after) = self.expand(escaped, &found)?;
                afford(state, 64 + piece.len())?;
                out.extend([plain, &piece]);
                rest = after;
            }
            afford(state, replacement.len())?;
            out.push_str(rest);
        }
        Ok(out + &text[copied..])
    }

    /// What follows a backslash in a replacement stands for, and the rest.
    fn expand<'r>(&self, escaped: &'r str, found: &Match) -> Result<(String, &'r str)> {
        let digits = escaped.bytes().take(2).take_while(u8::is_ascii_digit).count();
        let is_octal = escaped.starts_with('0')
            || escaped.bytes().take_while(|digit| (b'0'..b'8').contains(digit)).count() > 2;
        let group = match escaped.strip_prefix("g<") {
            Some(named) => named.split_once('>'),
            None => (digits > 0 && !is_octal).then(|| escaped.split_at(digits)),
        };
        if let Some((name, rest)) = group {
            return Ok((found.group(self.group_number(name)?).unwrap_or_default().into(), rest));
        }
        Ok(unescape(escaped)?.map_or(("\\".into(), escaped), |(c, rest)| (c.into(), rest)))
    }

    fn compile(&mut self, node: &Node) -> Result<()> {
        if self.program.len() > MOST_STEPS_IN_PROGRAM {
            return Err(invalid("the pattern is too large"));
        }
        match node {
            Node::Set(set) => self.program.push(Step::Take(set.clone())),
            Node::Anchor(anchor, flags) => self.program.push(Step::Anchor(*anchor, *flags)),
            Node::SameAsGroup(group, flags) => self.program.push(Step::SameAsGroup(*group, *flags)),
            Node::Sequence(nodes) => nodes.iter().try_for_each(|node| self.compile(node))?,
            Node::Group(number, node) => {
                self.program.push(Step::Save(2 * number));
                self.compile(node)?;
                self.program.push(Step::Save(2 * number + 1));
            }
            Node::Either(nodes) => {
                let mut jumps = Vec::new();
                for node in &nodes[..nodes.len() - 1] {
                    let fork = self.leave_gap();
                    self.compile(node)?;
                    jumps.push(self.leave_gap());
                    self.program[fork] = Step::Fork(fork + 1, self.program.len());
                }
                self.compile(&nodes[nodes.len() - 1])?;
                jumps.into_iter().for_each(|at| self.program[at] = Step::Jump(self.program.len()));
            }
            Node::Look { node, is_behind, is_negated } => {
                let behind = if *is_behind { width(node) } else { Some(0) };
                let behind = behind.ok_or_else(|| invalid("a look behind needs a fixed width"))?;
                let look = self.leave_gap();
                self.compile(node)?;
                self.program.push(Step::Done);
                self.program[look] =
                    Step::Look { behind, is_negated: *is_negated, next: self.program.len() };
            }
            Node::Repeat { node, least, most, is_lazy } => {
                self.repeat(node, *least, *most, *is_lazy)?
            }
        }
        Ok(())
    }

    fn repeat(
        &mut self,
        node: &Node,
        least: usize,
        most: Option<usize>,
        is_lazy: bool,
    ) -> Result<()> {
        for _ in 0..least {
            // A step of its own makes even a repeat of nothing count towards the limit.
            self.program.push(Step::Jump(self.program.len() + 1));
            self.compile(node)?;
        }
        let mut forks = Vec::new();
        for _ in least..most.unwrap_or(least) {
            forks.push(self.leave_gap());
            self.compile(node)?;
        }
        if most.is_none() {
            let (fork, slot) = (self.leave_gap(), self.slots);
            self.slots += 1;
            self.program.push(Step::Save(slot));
            self.compile(node)?;
            self.program.push(Step::LeaveIfStill { slot, exit: self.program.len() + 2 });
            self.program.push(Step::Jump(fork));
            forks.push(fork);
        }
        let exit = self.program.len();
        for fork in forks {
            self.program[fork] =
                if is_lazy { Step::Fork(exit, fork + 1) } else { Step::Fork(fork + 1, exit) };
        }
        Ok(())
    }

    /// Keeps the place of a step whose target is not known yet.
    fn leave_gap(&mut self) -> usize {
        self.program.push(Step::Done);
        self.program.len() - 1
    }
}

/// How many characters a node takes, if that is always the same.
fn width(node: &Node) -> Option<usize> {
    match node {
        Node::Set(_) => Some(1),
        Node::Anchor(..) | Node::Look { .. } => Some(0),
        Node::Sequence(nodes) => {
            nodes.iter().try_fold(0usize, |sum, node| sum.checked_add(width(node)?))
        }
        Node::Either(nodes) => {
            nodes.iter().map(width).reduce(|one, other| one.filter(|_| one == other))?
        }
        Node::Group(_, node) => width(node),
        Node::Repeat { node, least, most, .. } if *most == Some(*least) => {
            width(node)?.checked_mul(*least)
        }
        Node::Repeat { .. } | Node::SameAsGroup(..) => None,
    }
}

struct Run<'a, 't, 'e> {
    program: &'a [Step],
    state: &'a State<'t, 'e>,
    steps: usize,
}

enum WayBack {
    Resume { step: usize, at: usize },
    Restore { slot: usize, value: Option<usize> },
}

impl Run<'_, '_, '_> {
    fn matches(
        &mut self,
        found: &mut Match,
        step: usize,
        start: usize,
        may_be_empty: bool,
    ) -> Result<bool> {
        let mut ways_back = vec![WayBack::Resume { step, at: start }];
        while let Some(way) = ways_back.pop() {
            match way {
                WayBack::Restore { slot, value } => found.slots[slot] = value,
                WayBack::Resume { step, at } => {
                    let end = self.follow(found, step, at, &mut ways_back)?;
                    if end.is_some_and(|end| may_be_empty || end > start) {
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }

    /// Takes the first way at each fork. Returns where the match ends, if it gets that far.
    fn follow(
        &mut self,
        found: &mut Match,
        mut step: usize,
        mut at: usize,
        ways_back: &mut Vec<WayBack>,
    ) -> Result<Option<usize>> {
        let (text, program) = (found.text, self.program);
        loop {
            self.steps += 1;
            if self.steps.is_multiple_of(64) {
                afford(self.state, 64 * STEP_COST)?;
            }
            step += 1;
            match &program[step - 1] {
                Step::Done => return Ok(Some(at)),
                Step::Jump(target) => step = *target,
                Step::Take(set) => match text[at..].chars().next().filter(|c| set.has(*c)) {
                    Some(c) => at += c.len_utf8(),
                    None => return Ok(None),
                },
                Step::Anchor(anchor, flags) if is_at(*anchor, *flags, &text[..at], &text[at..]) => {
                }
                Step::Anchor(..) => return Ok(None),
                Step::Fork(first, second) => {
                    ways_back.push(WayBack::Resume { step: *second, at });
                    step = *first;
                }
                Step::Save(slot) => {
                    ways_back.push(WayBack::Restore {
                        slot: *slot,
                        value: found.slots[*slot].replace(at),
                    });
                }
                Step::LeaveIfStill { slot, exit } if found.slots[*slot] == Some(at) => step = *exit,
                Step::LeaveIfStill { .. } => {}
                Step::SameAsGroup(number, flags) => {
                    let Some(group) = found.group(*number) else { return Ok(None) };
                    let is_same = |here: &str| {
                        here == group
                            || (flags.ignores_case && here.to_lowercase() == group.to_lowercase())
                    };
                    if !text.get(at..at + group.len()).is_some_and(is_same) {
                        return Ok(None);
                    }
                    at += group.len();
                }
                Step::Look { behind, is_negated, next } => {
                    let earlier = text[..at].char_indices().rev().map(|(byte, _)| byte);
                    let start = [at].into_iter().chain(earlier).nth(*behind);
                    let mut inner = found.clone();
                    let holds = start
                        .map_or(Ok(false), |start| self.matches(&mut inner, step, start, true))?;
                    if holds == *is_negated {
                        return Ok(None);
                    }
                    for (slot, (own, new)) in found.slots.iter_mut().zip(inner.slots).enumerate() {
                        if *own != new {
                            ways_back.push(WayBack::Restore {
                                slot,
                                value: std::mem::replace(own, new),
                            });
                        }
                    }
                    step = *next;
                }
            }
        }
    }
}

fn is_at(anchor: char, flags: Flags, before: &str, after: &str) -> bool {
    let is_word = |c: char| in_class('w', c, flags);
    match anchor {
        '^' => before.is_empty() || (flags.is_multiline && before.ends_with('\n')),
        '$' => matches!(after, "" | "\n") || (flags.is_multiline && after.starts_with('\n')),
        'A' => before.is_empty(),
        'Z' => after.is_empty(),
        _ => (before.ends_with(is_word) != after.starts_with(is_word)) == (anchor == 'b'),
    }
}
