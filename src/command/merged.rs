//! A record in which git has merged two branches that each changed a list, such as the workers.

use std::path::Path;

use serde_json::Value;

use super::Inputs;
use crate::formats::record::Record;
use crate::formats::tree::Tree;
use crate::steps::answers::{Given, Values};

/// The answers without the items that a branch removed.
///
/// An item that one branch lacks was either added by the other or removed by this one. Git has
/// merged its files correctly, so they tell which.
pub fn answers(inputs: Inputs, root: &Path, record: &Record) -> Values {
    let mut answers = record.answers.clone();
    if record.branches.is_empty() {
        return answers;
    }
    let items =
        Inputs { given: &Given::default(), ..inputs }.render(None).map(|all| all.layers.items);
    // If it does not render, the command itself will say why, or mend it with the answers given.
    let items = items.unwrap_or_default();
    for (list, versions) in &record.branches {
        let is_removed = |item: &Value| {
            let files = items.get(&(list.clone(), item.as_str().unwrap_or_default().to_owned()));
            versions.iter().any(|version| !version.contains(item))
                && files.is_some_and(|files| {
                    !files.iter().any(|path| record.moved.place(path).below(root).exists())
                })
        };
        if let Some(Value::Array(items)) = answers.get_mut(list) {
            items.retain(|item| !is_removed(item));
        }
    }
    answers
}

/// What each branch would render now.
pub fn renders(inputs: Inputs, record: &Record) -> Vec<Tree> {
    let count = record.branches.values().map(Vec::len).max().unwrap_or(0);
    let render = |branch: usize| {
        let mut recorded = record.answers.clone();
        for (list, versions) in &record.branches {
            recorded.insert(list.clone(), versions[branch.min(versions.len() - 1)].clone().into());
        }
        let inputs = Inputs { recorded: &recorded, given: &Given::default(), ..inputs };
        Some(inputs.render(None).ok()?.combined().ok()?.files.tree)
    };
    (0..count).filter_map(render).collect()
}
