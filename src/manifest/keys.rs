//! The three-way merge of everything in a manifest but its dependencies.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;

use serde_json::Value;

use super::Merge;
use super::edit::{Edit, Step, below, dotted};

type Version<'a> = Option<&'a Value>;

pub fn merge(path: &mut Vec<Step>, last: Version, current: Version, new: Version, out: &mut Merge) {
    if last == new {
        return;
    }
    let Some(current) = current else {
        return merge_into_nothing(path, last, new, out);
    };
    let name = dotted(path);
    if last.is_none() && !path.is_empty() {
        out.result.claimed.insert(name.clone());
    }
    let is_claimed = out.result.claimed.contains(&name);
    // A render of another type than the user's value never got into it.
    let last = last.filter(|last| !is_claimed || discriminant(*last) == discriminant(current));
    let all_are = |is: fn(&Value) -> bool| last.into_iter().chain(new).chain([current]).all(is);
    let is_untouched = last == Some(current) && !is_claimed;
    match new {
        None if is_untouched && !path.is_empty() && !holds_claims(&name, out) => {
            out.edits.push(Edit::Remove(path.clone()));
        }
        _ if all_are(Value::is_object) => {
            let mut seen = HashSet::new();
            let keys = new.into_iter().chain(last).filter_map(Value::as_object).flatten();
            for key in keys.map(|(key, _)| key).filter(|key| seen.insert(*key)) {
                let (last, new) = (last.and_then(|v| v.get(key)), new.and_then(|v| v.get(key)));
                path.push(Step::Key(key.clone()));
                merge(path, last, current.get(key), new, out);
                path.pop();
            }
        }
        Some(new) if new == current && !new.is_array() => {}
        Some(new) if is_untouched => out.edits.push(Edit::Set(path.clone(), new.clone())),
        _ if all_are(Value::is_array) => {
            merge_arrays(path, items(last), items(Some(current)), items(new), out)
        }
        Some(new) => {
            let notice = format!("`{name}` stays {current}, where a blueprint has {new}");
            out.result.notices.push(notice);
        }
        None if !is_claimed && last.is_some() => out.result.notices.push(left_behind(&name)),
        None => {}
    }
    if new.is_none() {
        out.result.claimed.remove(&name);
    }
}

/// What the user deleted stays deleted, but keys that are new below it still arrive.
fn merge_into_nothing(path: &mut Vec<Step>, last: Version, new: Version, out: &mut Merge) {
    match (last, new) {
        (None, Some(new)) => out.edits.push(Edit::Set(path.clone(), new.clone())),
        (Some(Value::Object(last)), Some(Value::Object(new))) => {
            for (key, value) in new {
                path.push(Step::Key(key.clone()));
                merge(path, last.get(key), None, Some(value), out);
                path.pop();
            }
        }
        _ => {}
    }
}

fn holds_claims(name: &str, out: &Merge) -> bool {
    let prefix = format!("{name}.");
    let mut after = out.result.claimed.range(prefix.clone()..);
    after.next().is_some_and(|claim| claim.starts_with(&prefix))
}

fn items(version: Version<'_>) -> &[Value] {
    version.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Arrays merge item by item. A table with a `name`, such as a `[[bin]]`, is known by that name.
fn merge_arrays(path: &[Step], last: &[Value], current: &[Value], new: &[Value], out: &mut Merge) {
    fn identity(item: &Value) -> &Value {
        item.get("name").unwrap_or(item)
    }
    fn index(items: &[Value]) -> HashMap<&Value, usize> {
        items.iter().enumerate().rev().map(|(index, item)| (identity(item), index)).collect()
    }
    let (in_last, in_current, in_new) = (index(last), index(current), index(new));
    let claim = |item: &Value| format!("{}.{}", dotted(path), identity(item));
    let is_dropped = |item: &Value| !in_new.contains_key(identity(item));
    let is_ours = |item: &Value, out: &Merge| !out.result.claimed.contains(&claim(item));
    let mut replaced = HashSet::new();
    for (index, item) in new.iter().enumerate() {
        let former = last.get(index).filter(|former| is_dropped(former) && is_ours(former, out));
        match (in_last.get(identity(item)), in_current.get(identity(item)), former) {
            // An item that takes another's place in the render takes it here: order may matter.
            (None, None, Some(former)) => match in_current.get(identity(former)) {
                Some(&at) if current[at] == *former => {
                    replaced.insert(at);
                    out.edits.push(Edit::Set(below(path, Step::Index(at)), item.clone()));
                }
                _ => {
                    let notice = format!(
                        "`{}` lacks {item}, which replaces an item you changed",
                        dotted(path)
                    );
                    out.result.notices.push(notice);
                }
            },
            (None, None, None) => out.edits.push(Edit::Push(path.to_vec(), item.clone())),
            (None, Some(_), _) => _ = out.result.claimed.insert(claim(item)),
            (Some(&was), Some(&at), _) if is_ours(item, out) => {
                let mut path = below(path, Step::Index(at));
                merge(&mut path, Some(&last[was]), Some(&current[at]), Some(item), out);
            }
            _ => {}
        }
    }
    for was in last.iter().filter(|was| is_dropped(was)) {
        match (out.result.claimed.remove(&claim(was)), in_current.get(identity(was))) {
            (false, Some(at)) if replaced.insert(*at) => match current[*at] == *was {
                true => out.edits.push(Edit::Remove(below(path, Step::Index(*at)))),
                false => out.result.notices.push(left_behind(&claim(was))),
            },
            _ => {}
        }
    }
}

fn left_behind(name: &str) -> String {
    format!("`{name}` is no longer generated, but kept since you edited it")
}
