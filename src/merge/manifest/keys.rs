//! The three-way merge of everything in a manifest but its dependencies.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;

use serde_json::Value;

use super::edit::{Edit, Step, below};
use super::{Format, Merge, Occasion};

type Version<'a> = Option<&'a Value>;

/// A place in the current document.
#[derive(Default)]
pub struct Location {
    path: Vec<Step>,
    /// What claims and notes call it. It has an item's identity for its index, which can shift.
    name: String,
}

impl Location {
    fn below(&self, step: Step, name: impl std::fmt::Display) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self { path: below(&self.path, step), name: format!("{}{dot}{name}", self.name) }
    }

    fn key(&self, key: &str) -> Self {
        self.below(key.into(), Step::from(key))
    }

    fn item(&self, index: usize, identity: Identity) -> Self {
        let repeat = if identity.1 == 0 { String::new() } else { format!("#{}", identity.1 + 1) };
        self.below(Step::Index(index), format_args!("{}{repeat}", identity.0))
    }
}

pub fn merge(at: &Location, last: Version, current: Version, new: Version, out: &mut Merge) {
    if last == new {
        return;
    }
    let Some(current) = current else {
        return merge_into_nothing(at, last, new, out);
    };
    let Location { path, name } = at;
    if last.is_none() && !path.is_empty() {
        out.result.claimed.insert(name.clone());
    }
    let is_claimed = out.result.claimed.contains(name);
    // In YAML, `services:` with nothing below it is waiting for entries.
    let is_vacant = out.format == Format::Yaml
        && last.is_none()
        && current.is_null()
        && new.is_some_and(|new| new.is_object() || new.is_array());
    // A render of another type than the user's value never got into it.
    let last = last.filter(|last| !is_claimed || discriminant(*last) == discriminant(current));
    let all_are = |is: fn(&Value) -> bool| last.into_iter().chain(new).chain([current]).all(is);
    let is_untouched = last == Some(current) && !is_claimed && !holds_claims(name, out);
    match new {
        None if is_untouched && !path.is_empty() => out.edits.push(Edit::Remove(path.clone())),
        _ if all_are(Value::is_object) => {
            for key in keys_of([new, last]) {
                let (last, new) = (last.and_then(|v| v.get(key)), new.and_then(|v| v.get(key)));
                merge(&at.key(key), last, current.get(key), new, out);
            }
        }
        Some(new) if new == current && !new.is_array() => {}
        Some(new) if is_untouched || is_vacant => {
            out.edits.push(Edit::Set(path.clone(), new.clone()))
        }
        _ if all_are(Value::is_array) => {
            let [last, current, new] = [last, Some(current), new].map(|v| Items::of(v, out.format));
            merge_arrays(at, &last, &current, &new, out);
        }
        Some(new) if out.occasion == Occasion::Override => {
            out.edits.push(Edit::Set(path.clone(), new.clone()));
        }
        Some(new) => {
            let notice = format!("`{name}` stays {current}, where a blueprint has {new}");
            out.result.notices.push(notice);
        }
        None if !is_claimed && last.is_some() => out.result.notices.push(left_behind(name)),
        None => {}
    }
    if new.is_none() {
        out.result.claimed.remove(name);
    }
}

/// What the user deleted stays deleted, but keys that are new below it still arrive.
fn merge_into_nothing(at: &Location, last: Version, new: Version, out: &mut Merge) {
    match (last, new) {
        (None, Some(new)) => out.edits.push(Edit::Set(at.path.clone(), new.clone())),
        (Some(Value::Object(last)), Some(Value::Object(new))) => {
            for (key, value) in new {
                merge(&at.key(key), last.get(key), None, Some(value), out);
            }
        }
        _ => {}
    }
}

fn keys_of<'a>(versions: [Version<'a>; 2]) -> impl Iterator<Item = &'a String> {
    let mut seen = HashSet::new();
    let keys = versions.into_iter().flatten().filter_map(Value::as_object).flat_map(|o| o.keys());
    keys.filter(move |key| seen.insert(*key))
}

fn holds_claims(name: &str, out: &Merge) -> bool {
    let prefix = format!("{name}.");
    let mut after = out.result.claimed.range(prefix.clone()..);
    after.next().is_some_and(|claim| claim.starts_with(&prefix))
}

/// What an item is known by, and how many before it are known by the same.
pub type Identity<'a> = (&'a Value, usize);

/// The items of an array. A table with a name, such as a `[[bin]]`, is known by that name.
pub struct Items<'a> {
    pub in_order: Vec<(Identity<'a>, &'a Value)>,
    indexes: HashMap<Identity<'a>, usize>,
}

impl<'a> Items<'a> {
    pub fn of(array: Version<'a>, format: Format) -> Self {
        let naming_keys: &[&str] =
            if format == Format::Yaml { &["id", "name", "repo"] } else { &["name"] };
        let mut counts: HashMap<&Value, usize> = HashMap::new();
        let identified = |item: &'a Value| {
            let name = naming_keys.iter().find_map(|key| item.get(key)).unwrap_or(item);
            ((name, *counts.entry(name).and_modify(|count| *count += 1).or_default()), item)
        };
        let in_order: Vec<_> =
            array.and_then(Value::as_array).into_iter().flatten().map(identified).collect();
        let indexes = in_order.iter().map(|(identity, _)| *identity).zip(0..).collect();
        Self { in_order, indexes }
    }

    pub fn find(&self, identity: Identity<'a>) -> Option<(usize, &'a Value)> {
        self.indexes.get(&identity).map(|&index| (index, self.in_order[index].1))
    }
}

fn merge_arrays<'a>(
    at: &Location,
    last: &Items<'a>,
    current: &Items<'a>,
    new: &Items<'a>,
    out: &mut Merge,
) {
    let claim = |identity: Identity| at.item(0, identity).name;
    // A claimed item with no claims below it is wholly the user's: nothing was merged into it.
    let is_wholly_users = |identity: Identity, out: &Merge| {
        out.result.claimed.contains(&claim(identity)) && !holds_claims(&claim(identity), out)
    };
    let mut replaced = HashSet::new();
    for (index, &(identity, item)) in new.in_order.iter().enumerate() {
        let was = last.find(identity).map(|(_, was)| was);
        let displaced = last.in_order.get(index).filter(|(former, _)| {
            new.find(*former).is_none() && !out.result.claimed.contains(&claim(*former))
        });
        match (was, current.find(identity), displaced) {
            // An item that takes another's place in the render takes it here: order may matter.
            (None, None, Some(&(former, as_rendered))) => match current.find(former) {
                Some((index, present)) if present == as_rendered => {
                    replaced.insert(former);
                    out.edits.push(Edit::Set(below(&at.path, Step::Index(index)), item.clone()));
                }
                _ => {
                    let name = &at.name;
                    let notice =
                        format!("`{name}` lacks {item}, which replaces an item you changed");
                    out.result.notices.push(notice);
                }
            },
            (None, None, None) => out.edits.push(Edit::Push(at.path.clone(), item.clone())),
            (_, Some((index, present)), _) if was.is_none() || !is_wholly_users(identity, out) => {
                merge(&at.item(index, identity), was, Some(present), Some(item), out);
            }
            _ => {}
        }
    }
    let is_dropped = |identity| new.find(identity).is_none() && !replaced.contains(&identity);
    for &(identity, was) in last.in_order.iter().filter(|(identity, _)| is_dropped(*identity)) {
        let (name, is_claimed) = (claim(identity), out.result.claimed.contains(&claim(identity)));
        match current.find(identity).filter(|_| !is_wholly_users(identity, out)) {
            Some((index, present)) if is_claimed || present == was => {
                merge(&at.item(index, identity), Some(was), Some(present), None, out);
            }
            Some(_) => out.result.notices.push(left_behind(&name)),
            None => {}
        }
        out.result.claimed.remove(&name);
    }
}

fn left_behind(name: &str) -> String {
    format!("`{name}` is no longer generated, but kept since you edited it")
}

/// Whether the user's changes and the blueprint's can both be had in full.
pub fn are_independent(format: Format, last: Version, current: Version, new: Version) -> bool {
    if last == new || last == current || current == new {
        return true;
    }
    let all_are = |is: fn(&Value) -> bool| {
        last.is_none_or(is) && current.is_some_and(is) && new.is_some_and(is)
    };
    if all_are(Value::is_object) {
        return keys_of([new, last]).all(|key| {
            let [last, current, new] = [last, current, new].map(|version| version?.get(key));
            are_independent(format, last, current, new)
        });
    }
    if !all_are(Value::is_array) {
        return false;
    }
    let [last, current, new] = [last, current, new].map(|array| Items::of(array, format));
    let keeps_order = new.in_order.iter().filter_map(|(id, _)| Some(last.find(*id)?.0)).is_sorted();
    keeps_order
        && last.in_order.iter().chain(&new.in_order).all(|&(identity, _)| {
            match [&last, &current, &new].map(|items| Some(items.find(identity)?.1)) {
                // Each may have changed it, into two items that nothing pairs.
                [Some(_), None, None] => false,
                [last, current, new] => are_independent(format, last, current, new),
            }
        })
}
