//! Edited files that are no longer generated. Their last render is remembered while they exist, so
//! that the edits can still be carried into a successor.

use std::path::Path;

use crate::formats::tree::{File, TreePath};
use crate::merge::lines;
use crate::steps::plan::{Action, Change, OVERLAP, Plan};
use crate::support::disk::{self, Found};
use crate::support::error::{Error, Result};

/// Plans to merge the edits of the file at `kept` into `successor`, and to delete it.
pub fn carry_edits(
    plan: &mut Plan,
    root: &Path,
    (kept, last): (&TreePath, &File),
    successor: &TreePath,
    may_hold_secrets: bool,
) -> Result<()> {
    let refusal = || {
        Error::new(format!("the edits in `{kept}` cannot be merged into `{successor}`"))
            .help("both must be text files")
    };
    let (Found::File(edited), Found::File(on_disk)) =
        (disk::read(root, kept)?, disk::read(root, successor)?)
    else {
        return Err(refusal());
    };
    let planned = plan.changes.iter().position(|change| change.path == *successor);
    let target = planned.and_then(|at| plan.changes[at].after.as_ref()).unwrap_or(&on_disk);
    let (Some(last), Some(mine), Some(theirs)) = (last.text(), edited.text(), target.text()) else {
        return Err(refusal());
    };
    let (text, has_markers) = lines::merge(last, mine, theirs);
    let after = Some(File { executable: target.executable, ..File::plain(text) });
    if has_markers {
        plan.conflict(successor.clone(), OVERLAP);
    }
    let action = if has_markers { Action::Conflict } else { Action::Merge };
    if may_hold_secrets {
        let unshown = || Some(File::plain(""));
        plan.masked.insert(successor.clone(), [unshown(), unshown()]);
        plan.masked.insert(kept.clone(), [unshown(), None]);
    }
    plan.changes.retain(|change| change.path != *successor);
    plan.changes.push(Change::new(successor.clone(), action, Some(on_disk), after));
    plan.changes.push(Change::new(kept.clone(), Action::Delete, Some(edited), None));
    Ok(())
}
