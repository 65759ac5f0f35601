//! Copies entries out of a rendered YAML text, indented and styled for where they are going.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::source::{Entry, Node, Source};
use crate::merge::manifest::Format;
use crate::merge::manifest::edit::Step;
use crate::merge::manifest::keys::Items;

pub struct Template<'a> {
    pub source: &'a Source,
    /// The comment that opens the file that is merged into, which need not come a second time.
    heading: HashSet<&'a str>,
}

/// An entry of the render.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub parent: &'a Node,
    pub index: usize,
}

impl<'a> Found<'a> {
    fn entry(self) -> &'a Entry {
        &self.parent.entries[self.index]
    }

    /// The entries below it that `part` has, with their values there.
    fn parts(self, part: &Value) -> impl Iterator<Item = (Self, &Value)> {
        let parent = &self.entry().node;
        parent.entries.iter().enumerate().filter_map(move |(index, entry)| {
            Some((Self { parent, index }, part.get(entry.key.as_ref()?)?))
        })
    }
}

impl<'a> Template<'a> {
    pub fn new(source: &'a Source, current: &'a Source) -> Self {
        let heading = current.text.lines().take_while(|line| line.starts_with('#'));
        Self { source, heading: heading.map(str::trim_end).collect() }
    }

    /// The entry with this key and value below `path`, whose indexes are the current document's
    /// and so say nothing here. Below a key that the user deleted, `value` is only the new part.
    pub fn find(&self, path: &[Step], key: Option<&str>, value: &Value) -> Option<Found<'a>> {
        let mut parents = vec![&self.source.root];
        for step in path {
            let key = if let Step::Key(key) = step { Some(key) } else { None };
            let entries = parents.iter().flat_map(|parent| &parent.entries);
            parents = entries
                .filter(|entry| entry.key.as_ref() == key)
                .map(|entry| &entry.node)
                .collect();
        }
        let candidates = parents
            .iter()
            .flat_map(|&parent| (0..parent.entries.len()).map(move |index| Found { parent, index }))
            .filter(|found| found.entry().key.as_deref() == key);
        let mut whole = candidates.clone().filter(|found| found.entry().node.data == *value);
        whole
            .next()
            .or_else(|| candidates.clone().find(|found| found.parts(value).next().is_some()))
    }

    pub fn follows_blank_line(&self, found: Found) -> bool {
        let top = self.source.comments_above(found.entry().start, |_| true);
        self.source.follows_blank_line(top)
    }

    /// Whole lines that start at `column`, with the comments above the entry.
    pub fn block_entry(&self, found: Found, value: &Value, column: usize) -> Option<String> {
        let (source, entry, indent) = (self.source, found.entry(), " ".repeat(column));
        let sign = if entry.key.is_some() { self.key(entry) } else { "-" };
        if entry.node.data != *value {
            let parts =
                found.parts(value).map(|(part, value)| self.block_entry(part, value, column + 2));
            return Some(format!("{indent}{sign}\n{}", parts.collect::<Option<String>>()?));
        }
        let mut text = String::new();
        if source.opens_line(entry.start) {
            let top = source.comments_above(entry.start, |comment| !self.heading.contains(comment));
            let comments = source.text[top..source.line_start(entry.start)].lines();
            text.extend(comments.map(|comment| format!("{indent}{}\n", comment.trim_start())));
        }
        let (value, comment) = self.block_value(found, column);
        Some(format!("{text}{indent}{sign}{value}{comment}\n"))
    }

    /// What follows the colon or dash of an entry at `column`, and the comment on its last line.
    pub fn block_value(&self, found: Found, column: usize) -> (String, &'a str) {
        let (source, Entry { start, value_start, node, .. }) = (self.source, found.entry());
        if found.parent.is_flow {
            return (format!(" {}", self.flow_value(node)), "");
        }
        let (old_column, indent) = (source.column(*start), " ".repeat(column));
        let mut lines = source.text[*value_start..node.end].split('\n');
        let mut text = lines.next().unwrap_or_default().to_owned();
        for line in lines {
            let spaces = line.len() - line.trim_start_matches(' ').len();
            let line = &line[spaces.min(old_column)..];
            text.extend(["\n", if line.is_empty() { "" } else { &indent }, line]);
        }
        (text, source.text[node.end..source.line_end(node.end)].trim_end())
    }

    /// An entry as it stands between brackets or braces.
    pub fn flow_entry(&self, found: Found, value: &Value) -> Option<String> {
        let entry = found.entry();
        let text = if entry.node.data == *value {
            self.flow_value(&entry.node)
        } else {
            let parts = found.parts(value).map(|(part, value)| self.flow_entry(part, value));
            bracketed(value, &parts.collect::<Option<Vec<_>>>()?)
        };
        Some(if entry.key.is_some() { format!("{} {text}", self.key(entry)) } else { text })
    }

    fn flow_value(&self, node: &Node) -> String {
        let spelt = &self.source.text[node.start..node.end];
        let is_one_line = !spelt.is_empty() && !spelt.contains('\n');
        match &node.data {
            Value::Array(_) | Value::Object(_) if !(node.is_flow && is_one_line) => {
                let entry = |(index, entry): (usize, &Entry)| {
                    self.flow_entry(Found { parent: node, index }, &entry.node.data)
                };
                let entries: Vec<String> =
                    node.entries.iter().enumerate().filter_map(entry).collect();
                bracketed(&node.data, &entries)
            }
            Value::String(text) if text == spelt && text.contains([',', '[', ']', '{', '}']) => {
                node.data.to_string()
            }
            _ if is_one_line => spelt.to_owned(),
            data => data.to_string(),
        }
    }

    /// The key as it is spelt, with its colon.
    fn key(&self, entry: &Entry) -> &'a str {
        &self.source.text[entry.start..entry.value_start]
    }
}

pub fn bracketed(like: &Value, entries: &[String]) -> String {
    let entries = entries.join(", ");
    if like.is_array() { format!("[{entries}]") } else { format!("{{{entries}}}") }
}

/// For each entry of the render, the index in `current` of the next one that is there too.
pub fn successors(rendered: &Node, current: &Node) -> Vec<Option<usize>> {
    let [rendered_items, current_items] =
        [rendered, current].map(|node| Items::of(Some(&node.data), Format::Yaml));
    let keys: HashMap<_, _> = current
        .entries
        .iter()
        .enumerate()
        .filter_map(|(index, entry)| Some((entry.key.as_ref()?, index)))
        .collect();
    let in_current = |index: usize| match &rendered.entries[index].key {
        Some(key) => keys.get(key).copied(),
        None => Some(current_items.find(rendered_items.in_order[index].0)?.0),
    };
    let mut successors = vec![None; rendered.entries.len()];
    for index in (1..rendered.entries.len()).rev() {
        successors[index - 1] = in_current(index).or(successors[index]);
    }
    successors
}
