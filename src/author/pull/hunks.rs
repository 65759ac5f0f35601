//! Follows a run of lines from one text into another: a later render, or the template behind it.

use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag};

/// One edit: the lines `old` of a text became the lines `new` of its edited copy.
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

fn operations(one: &str, other: &str) -> Vec<DiffOp> {
    similar::capture_diff_slices(Algorithm::Patience, &lines(one), &lines(other))
}

pub fn between(text: &str, edited: &str) -> Vec<Hunk> {
    let changes = operations(text, edited).into_iter().filter(|op| op.tag() != DiffTag::Equal);
    changes.map(|op| Hunk { old: op.old_range(), new: op.new_range() }).collect()
}

pub fn replace(text: &str, range: Range<usize>, new: &str) -> String {
    let mut lines = lines(text);
    lines.splice(range, [new]);
    lines.concat()
}

/// Where the lines of `text` stand in `other`, if they are there unchanged. The place between two
/// lines needs both of them.
pub fn in_render(range: &Range<usize>, text: &str, other: &str) -> Option<Range<usize>> {
    if text == other {
        return Some(range.clone());
    }
    let ends = (lines(text).len(), lines(other).len());
    let has_both_sides = |op: &DiffOp| {
        let (old, new) = (op.old_range(), op.new_range());
        (old.start < range.start || (old.start, new.start) == (0, 0))
            && (range.end < old.end || (old.end, new.end) == ends)
    };
    let same = operations(text, other).into_iter().filter(|op| op.tag() == DiffTag::Equal);
    same.filter(|op| !range.is_empty() || has_both_sides(op)).find_map(|op| shifted(range, &op))
}

/// Where rendered lines stand in their template, if no tag has a part in them.
///
/// New lines may go next to a `{{ value }}`, but not next to a `{% block %}`: nothing tells whether
/// they are meant for its inside.
pub fn in_template(range: &Range<usize>, rendered: &str, template: &str) -> Option<Range<usize>> {
    let template_lines = lines(template);
    let has_block = |range: Range<usize>| {
        template_lines.iter().take(range.end).skip(range.start).any(|line| line.contains("{%"))
    };
    let is_line_for_line = |op: &DiffOp| {
        op.tag() == DiffTag::Equal
            || range.is_empty()
                && op.old_range().len() == op.new_range().len()
                && !has_block(op.new_range())
    };
    let operations = operations(rendered, template);
    if operations.is_empty() {
        return Some(0..0);
    }
    let found =
        operations.iter().filter(|op| is_line_for_line(op)).find_map(|op| shifted(range, op));
    found.filter(|at| !at.is_empty() || !has_block(at.start.saturating_sub(1)..at.start + 1))
}

fn shifted(range: &Range<usize>, op: &DiffOp) -> Option<Range<usize>> {
    let old = op.old_range();
    (old.start <= range.start && range.end <= old.end).then(|| {
        let start = op.new_range().start + range.start - old.start;
        start..start + range.len()
    })
}
