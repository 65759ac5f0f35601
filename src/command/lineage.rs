//! The moves that blueprints declare.

use crate::formats::blueprint::Moved;
use crate::formats::tree::TreePath;
use crate::steps::catalogue::Entry;
use crate::steps::render::rules;
use crate::steps::resolve::Selection;
use crate::support::error::{Error, Result};
use crate::template::{Context, condition};

/// The `moved` entries whose conditions hold, as paths in the project.
pub fn declared_moves(
    selection: &Selection,
    context: &Context,
) -> Result<Vec<(TreePath, TreePath)>> {
    let declared = |entry: &Entry, index: usize, Moved { from, to, when }: &Moved| {
        let at = |field: &str, error: Error| {
            error.at(entry.document.place(&format!("moved.{index}.{field}")))
        };
        let holds = when.as_ref().map_or(Ok(true), |when| condition::holds(when, context));
        if !holds.map_err(|error| at("when", error))? {
            return Ok(None);
        }
        let path = |field: &str, text: &str| {
            let path =
                rules::expand(entry, text, context).and_then(|path| rules::in_project(&path));
            path.map_err(|error| at(field, error))
        };
        Ok(Some((path("from", from)?, path("to", to)?)))
    };
    let all = selection.entries.iter().flat_map(|entry| {
        entry.moved.iter().enumerate().map(|(index, moved)| declared(entry, index, moved))
    });
    Ok(Error::gather(all)?.into_iter().flatten().collect())
}
