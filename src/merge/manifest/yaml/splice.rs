//! Turns edits into replacements of text, so that all other bytes stay as they are.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use serde_json::Value;

use super::snippet::{Found, Template};
use super::source::{Entry, Node, Source};
use crate::merge::manifest::edit::{Edit, Step};

pub struct Splicer<'a> {
    current: &'a Source,
    template: Template<'a>,
    own_comments: &'a BTreeSet<&'a str>,
    splices: Vec<(Range<usize>, String)>,
}

/// What one mapping or list gains and loses.
#[derive(Default)]
struct Changes {
    /// A mapping or a list of the new entries.
    added: Value,
    removed: BTreeSet<usize>,
}

/// A mapping or a list of the current text, and how it is reached.
#[derive(Clone, Copy)]
struct Collection<'a> {
    node: &'a Node,
    /// The entry whose value it is. The root has none.
    owner: Option<&'a Entry>,
    in_flow: bool,
}

/// A new entry, and the index of the present one that it goes before.
type Addition<'a, 'v> = (Found<'a>, &'v Value, Option<usize>);

impl<'a> Splicer<'a> {
    pub fn new(current: &'a Source, template: &'a Source, own: &'a BTreeSet<&'a str>) -> Self {
        let template = Template::new(template, current);
        Self { current, template, own_comments: own, splices: Vec::new() }
    }

    /// `None` if an edit has no place in the text, or no text in the render.
    pub fn apply(mut self, edits: &[Edit]) -> Option<String> {
        let mut changed: BTreeMap<&[Step], (Collection, Changes)> = BTreeMap::new();
        for edit in edits {
            let path = edit.path();
            let Some(last_step) = path.last() else {
                match edit {
                    Edit::Push(_, item) => {
                        push(changed.entry(path).or_insert((self.root(), Changes::default())), item)
                    }
                    _ => self.replace_root(),
                }
                continue;
            };
            let reached =
                if matches!(edit, Edit::Push(..)) { path } else { &path[..path.len() - 1] };
            let (depth, collection) = self.descend(reached);
            let index = position(collection.node, last_step).filter(|_| depth == reached.len());
            let slot = changed.entry(&path[..depth]).or_insert((collection, Changes::default()));
            match (edit, index) {
                (Edit::Push(_, item), _) => push(slot, item),
                (Edit::Remove(_), index) => _ = slot.1.removed.insert(index?),
                (Edit::Set(_, value) | Edit::SetDependency(_, value), Some(index)) => {
                    self.replace(collection, index, path, value)?;
                }
                (Edit::Set(_, value) | Edit::SetDependency(_, value), None) => {
                    *super::reach(&mut slot.1.added, &path[depth..])? = value.clone();
                }
            }
        }
        // Deeper collections first: where two end on one line, the inner one's new entries lead.
        for (path, (collection, changes)) in changed.iter().rev() {
            self.change(path, *collection, changes)?;
        }
        self.splices.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut text, mut done) = (String::new(), 0);
        for (range, replacement) in &self.splices {
            text.extend([&self.current.text[done..range.start.max(done)], replacement]);
            done = done.max(range.end);
        }
        Some(text + &self.current.text[done..])
    }

    fn root(&self) -> Collection<'a> {
        Collection { node: &self.current.root, owner: None, in_flow: false }
    }

    /// Follows a path as far as it exists, and says how many steps that was.
    fn descend(&self, path: &[Step]) -> (usize, Collection<'a>) {
        let mut at = self.root();
        for (depth, step) in path.iter().enumerate() {
            let Some(index) = position(at.node, step) else { return (depth, at) };
            let entry = &at.node.entries[index];
            at = Collection { node: &entry.node, owner: Some(entry), in_flow: at.node.is_flow };
        }
        (path.len(), at)
    }

    fn replace_root(&mut self) {
        let (current, template) = (self.current, self.template.source);
        let start = if current.root.data.is_null() { current.text.len() } else { 0 };
        let from = if start == 0 { 0 } else { template.body_start };
        let text = template.text[from..].trim_start_matches('\n');
        self.splices.push((start..current.text.len(), text.to_owned()));
    }

    fn replace(
        &mut self,
        within: Collection,
        index: usize,
        path: &[Step],
        value: &Value,
    ) -> Option<()> {
        let entry = &within.node.entries[index];
        let found = self.template.find(&path[..path.len() - 1], entry.key.as_deref(), value)?;
        if within.node.is_flow {
            self.splices
                .push((entry.start..entry.node.end, self.template.flow_entry(found, value)?));
            return Some(());
        }
        let (text, comment) = self.template.block_value(found, self.current.column(entry.start));
        let line_end = self.current.line_end(entry.node.end);
        let old_comment = &self.current.text[entry.node.end..line_end];
        let keeps_comment = comment.is_empty() || self.own_comments.contains(old_comment.trim());
        let text = match (keeps_comment, text.split_once('\n')) {
            (false, _) => text + comment,
            (true, None) => text + old_comment,
            (true, Some((first, rest))) => format!("{first}{old_comment}\n{rest}{comment}"),
        };
        self.splices.push((entry.value_start..line_end, text));
        Some(())
    }

    fn change(&mut self, path: &[Step], within: Collection, changes: &Changes) -> Option<()> {
        let additions = self.place(path, within.node, changes)?;
        let loses_all = changes.removed.len() == within.node.entries.len();
        match within.owner {
            _ if additions.is_empty() && changes.removed.is_empty() => Some(()),
            // `repos: []` only holds a place, and grows into a block.
            Some(owner)
                if loses_all
                    && !within.in_flow
                    && !additions.is_empty()
                    && !additions[0].0.parent.is_flow =>
            {
                let column = match within.node.is_flow {
                    true => self.current.column(owner.start) + 2,
                    false => self.current.column(within.node.entries[0].start),
                };
                let entries = additions
                    .iter()
                    .map(|&(found, value, _)| self.template.block_entry(found, value, column));
                let text: String = entries.collect::<Option<_>>()?;
                let next_line = self.current.line_end(within.node.end) + 1;
                let end = if within.node.is_flow { within.node.end } else { next_line - 1 };
                self.splices.push((within.node.after_properties..end, String::new()));
                self.splices.push((next_line..next_line, text));
                Some(())
            }
            _ if within.node.is_flow => self.change_flow(within.node, &additions, &changes.removed),
            Some(_) if loses_all => {
                let end = self.current.line_end(within.node.end);
                let text = self.bracketed(within.node, &additions)?;
                self.splices.push((within.node.after_properties..end, format!(" {text}")));
                Some(())
            }
            _ => self.change_block(within.node, &additions, &changes.removed),
        }
    }

    /// A new entry goes before the one that it precedes in the render, or else last. The order of
    /// steps matters, and an anchor has to come before its aliases.
    fn place<'v>(
        &self,
        path: &[Step],
        node: &Node,
        changes: &'v Changes,
    ) -> Option<Vec<Addition<'a, 'v>>> {
        let new: Vec<(Option<&str>, &Value)> = match &changes.added {
            Value::Object(fields) => {
                fields.iter().map(|(key, value)| (Some(&**key), value)).collect()
            }
            other => other.as_array().into_iter().flatten().map(|item| (None, item)).collect(),
        };
        let mut successors: HashMap<usize, Vec<Option<usize>>> = HashMap::new();
        let place = |(key, value)| {
            let found = self.template.find(path, key, value)?;
            let successors = successors
                .entry(found.parent.entries[0].start)
                .or_insert_with(|| super::snippet::successors(found.parent, node));
            let before = successors[found.index].filter(|&index| {
                node.is_flow || self.current.opens_line(node.entries[index].start)
            });
            Some((found, value, before))
        };
        new.into_iter().map(place).collect()
    }

    fn change_block(
        &mut self,
        node: &Node,
        additions: &[Addition],
        removed: &BTreeSet<usize>,
    ) -> Option<()> {
        let (current, last) = (self.current, node.entries.last()?);
        let column = current.column(last.start);
        let top = |entry: &Entry| current.comments_above(entry.start, |_| true);
        for &(found, value, before) in additions {
            let text = self.template.block_entry(found, value, column)?;
            let is_spaced = match node.entries.len() {
                1 => self.template.follows_blank_line(found),
                _ => current.follows_blank_line(top(last)),
            };
            let gap = if is_spaced { "\n" } else { "" };
            let (at, text) = match before.map(|index| &node.entries[index]) {
                // The comment that opens a file is about all of it.
                Some(next) if top(next) == 0 => (current.line_start(next.start), text + gap),
                Some(next) => (top(next), text + gap),
                None => (self.end_of_lines(last), format!("{gap}{text}")),
            };
            self.splices.push((at..at, text));
        }
        let first_kept = (0..node.entries.len()).find(|index| !removed.contains(index));
        for &index in removed {
            let entry = &node.entries[index];
            let is_leading = first_kept.is_some_and(|kept| index < kept);
            let range = match first_kept {
                Some(kept) if is_leading && !current.opens_line(node.entries[0].start) => {
                    node.entries[0].start..node.entries[kept].start
                }
                _ => self.lines_of(entry, is_leading),
            };
            self.splices.push((range, String::new()));
        }
        Some(())
    }

    /// An entry's lines, with the blueprint's comments on it and the blank line that sets it off.
    fn lines_of(&self, entry: &Entry, is_leading: bool) -> Range<usize> {
        let current = self.current;
        let start =
            current.comments_above(entry.start, |comment| !self.own_comments.contains(comment));
        let end = current.line_end(entry.node.end) + 1;
        match is_leading {
            true => start..end + usize::from(current.text[end..].starts_with('\n')),
            false => start - usize::from(current.follows_blank_line(start))..end,
        }
    }

    /// The start of the line after an entry and the comments that are indented below it.
    fn end_of_lines(&self, entry: &Entry) -> usize {
        let (current, column) = (self.current, self.current.column(entry.start));
        let end = current.line_end(entry.node.end) + 1;
        let is_inside = |line: &&str| {
            line.trim_start().starts_with('#') && line.len() - line.trim_start().len() > column
        };
        end + current.text[end..]
            .split_inclusive('\n')
            .take_while(is_inside)
            .map(str::len)
            .sum::<usize>()
    }

    fn change_flow(
        &mut self,
        node: &Node,
        additions: &[Addition],
        removed: &BTreeSet<usize>,
    ) -> Option<()> {
        let (current, entries) = (self.current, &node.entries);
        let Some(last_kept) = (0..entries.len()).rfind(|index| !removed.contains(index)) else {
            let start =
                node.after_properties + current.text[node.after_properties..].find(['[', '{'])?;
            self.splices.push((start..node.end, self.bracketed(node, additions)?));
            return Some(());
        };
        let last = &entries[entries.len() - 1];
        let separator = match current.opens_line(last.start) {
            true => format!(",\n{}", " ".repeat(current.column(last.start))),
            false => ", ".to_owned(),
        };
        for &(found, value, before) in additions {
            let text = self.template.flow_entry(found, value)?;
            let (at, text) = match before.filter(|index| *index <= last_kept) {
                Some(index) => (entries[index].start, text + &separator),
                None => (last.node.end, format!("{separator}{text}")),
            };
            self.splices.push((at..at, text));
        }
        for &index in removed {
            let range = match index < last_kept {
                true => entries[index].start..entries[index + 1].start,
                false => entries[index - 1].node.end..entries[index].node.end,
            };
            self.splices.push((range, String::new()));
        }
        Some(())
    }

    fn bracketed(&self, like: &Node, additions: &[Addition]) -> Option<String> {
        let entries =
            additions.iter().map(|&(found, value, _)| self.template.flow_entry(found, value));
        Some(super::snippet::bracketed(&like.data, &entries.collect::<Option<Vec<_>>>()?))
    }
}

fn position(node: &Node, step: &Step) -> Option<usize> {
    match step {
        Step::Key(key) => node.entries.iter().position(|entry| entry.key.as_ref() == Some(key)),
        Step::Index(index) => Some(*index).filter(|index| *index < node.entries.len()),
    }
}

fn push((_, changes): &mut (Collection, Changes), item: &Value) {
    match &mut changes.added {
        Value::Array(items) => items.push(item.clone()),
        nothing => *nothing = vec![item.clone()].into(),
    }
}
