//! What a change to a project's answers leaves for its owner to know.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

use crate::formats::record::Record;
use crate::formats::tree::TreePath;
use crate::steps::answers;
use crate::steps::plan::Plan;
use crate::steps::render::{Items, Render};
use crate::steps::resolve::Selection;
use crate::support::case;

/// The project's name is also in text that no blueprint renders.
pub fn changed_name(old: &Record, new: &Record, render: &Render) -> Vec<String> {
    let [old, new] = [old, new].map(|record| case::snake(answers::project_name(&record.answers)));
    if old == new {
        return Vec::new();
    }
    let mut notices = vec![format!(
        "where code of your own names `{old}`, as in an import, change it to `{new}`"
    )];
    let [old, new] = [old, new].map(|name| name.to_uppercase() + "_");
    if render.tree.values().any(|file| file.text().is_some_and(|text| text.contains(&new))) {
        notices.push(format!(
            "the settings' prefix changed from `{old}` to `{new}`; change it in your `.env` files \
            too, and wherever else you set them"
        ));
    }
    notices
}

pub fn dropped_answers(selection: &Selection, old: &Record, new: &Record) -> Vec<String> {
    let is_dropped = |(name, _): &(&String, &Value)| {
        *name != answers::FACTS
            && !new.answers.contains_key(*name)
            && !selection
                .variables()
                .any(|known| known.name == **name || known.renamed_from.contains(name))
    };
    let notice =
        |(name, value)| format!("no blueprint asks for `{name}` any more; your answer was {value}");
    old.answers.iter().filter(is_dropped).map(notice).collect()
}

/// Deleting a worker's files by hand leaves it in the registry.
pub fn items_without_files(
    root: &Path,
    selection: &Selection,
    items: &Items,
    plan: &Plan,
    record: &Record,
) -> Vec<String> {
    let changed: HashSet<&TreePath> = plan.changes.iter().map(|change| &change.path).collect();
    let is_there = |path: &TreePath| {
        let place = record.moved.place(path);
        changed.contains(&place) || place.below(root).exists()
    };
    let notice = |((list, item), paths): (&(String, String), &Vec<TreePath>)| {
        let word =
            selection.variables().find(|variable| variable.name == *list)?.add_as.as_ref()?;
        let advice = format!("run `groundplan remove {word} {item}`");
        (!paths.iter().any(is_there))
            .then(|| format!("the {word} `{item}` has none of its files; {advice}"))
    };
    items.iter().filter_map(notice).collect()
}
