//! The three-way merge of dependencies, for any dialect.

use std::collections::HashMap;

use serde_json::Value;

use super::edit::{Edit, Step, below, dotted, lookup};
use super::{Author, Merge};
use crate::error::{Error, Result};

/// What sits here is installed wherever the project runs, so it serves any need.
const RUNTIME_SECTIONS: [&str; 3] =
    ["dependencies", "project.dependencies", "tool.poetry.dependencies"];

#[derive(Debug, Clone)]
pub struct Dependency<'a> {
    /// The same for every spelling of its name.
    pub id: String,
    pub name: String,
    /// Its section, then its key or index.
    pub path: Vec<Step>,
    pub value: &'a Value,
    /// `None` where any version goes, or where it comes from a path or a repository.
    pub range: Option<String>,
    /// Features or extras.
    pub features: Vec<String>,
}

impl Dependency<'_> {
    pub fn section(&self) -> &[Step] {
        &self.path[..self.path.len() - 1]
    }
}

pub trait Dialect {
    /// The tables and arrays that may hold dependencies.
    fn sections(&self, manifest: &Value) -> Vec<Vec<Step>>;

    fn read<'a>(
        &self,
        manifest: &Value,
        path: Vec<Step>,
        value: &'a Value,
    ) -> Option<Dependency<'a>>;

    /// Whether some version is in both ranges. Ranges that it cannot read are taken on trust.
    fn overlap(&self, one: &str, other: &str) -> bool;

    /// Whether code that needs `wanted` can use `present`, given where each sits.
    fn serves(&self, _present: &Dependency, _wanted: &Dependency) -> Result<bool> {
        Ok(true)
    }

    /// Whether two entries of one package have to agree at all.
    fn concerns(&self, _present: &Dependency, _wanted: &Dependency) -> bool {
        true
    }

    /// Refuses a manifest of the user's that has no place for `wanted`.
    fn check_room(&self, _manifest: &Value, _wanted: &Dependency) -> Result<()> {
        Ok(())
    }

    /// Adds `wanted`. `elsewhere` is the same package in a place that does not serve.
    fn add(&self, manifest: &Value, wanted: &Dependency, elsewhere: Option<&Dependency>) -> Edit;

    /// Gives `present` the range of `range_of`, if any, and further features.
    fn amend(
        &self,
        present: &Dependency,
        range_of: Option<&Dependency>,
        features: &[String],
    ) -> Vec<Edit>;

    /// Moves a render's other keys to where this manifest keeps them.
    fn relocate(&self, _render: &mut Value, _manifest: &Value) {}
}

pub fn all<'a>(dialect: &dyn Dialect, manifest: &'a Value) -> Vec<Dependency<'a>> {
    let mut found = Vec::new();
    for section in dialect.sections(manifest) {
        let entries: Vec<(Step, &Value)> = match lookup(manifest, &section) {
            Some(Value::Object(table)) => {
                table.iter().map(|(k, v)| (k.as_str().into(), v)).collect()
            }
            Some(Value::Array(items)) => (0..).map(Step::Index).zip(items).collect(),
            _ => Vec::new(),
        };
        let read = |(step, value)| dialect.read(manifest, below(&section, step), value);
        found.extend(entries.into_iter().filter_map(read));
    }
    found
}

/// Takes the dependencies out of a render, and with them the tables that they leave empty.
pub fn strip(dialect: &dyn Dialect, render: &mut Value) {
    let paths: Vec<Vec<Step>> = all(dialect, render).into_iter().map(|found| found.path).collect();
    paths.iter().rev().for_each(|path| remove(render, path));
}

fn remove(parent: &mut Value, path: &[Step]) {
    let is_empty = |value: &Value| {
        value.as_object().is_some_and(|o| o.is_empty())
            || value.as_array().is_some_and(Vec::is_empty)
    };
    match (parent, path) {
        (Value::Array(items), [Step::Index(index)]) => _ = items.remove(*index),
        (Value::Object(table), [Step::Key(key), rest @ ..]) => {
            let Some(child) = table.get_mut(key) else { return };
            remove(child, rest);
            if rest.is_empty() || is_empty(child) {
                table.shift_remove(key);
            }
        }
        _ => {}
    }
}

pub fn merge(
    dialect: &dyn Dialect,
    last: &Value,
    current: &Value,
    new: &Value,
    out: &mut Merge,
) -> Result<()> {
    let [last_all, current_all, new_all] = [last, current, new].map(|data| all(dialect, data));
    let [in_last, in_current, in_new] = [&last_all, &current_all, &new_all].map(|all| by_id(all));
    let mut errors = Vec::new();
    for wanted in &new_all {
        let formers = of(&in_last, wanted);
        let is_here = |was: &&&Dependency| was.section() == wanted.section();
        if formers.iter().filter(is_here).any(|was| was.value == wanted.value) {
            continue;
        }
        let has_left =
            |was: &&&Dependency| of(&in_new, was).iter().all(|now| now.section() != was.section());
        let former = formers.iter().find(is_here).or(formers.iter().find(has_left)).copied();
        let mut present = of(&in_current, wanted).to_vec();
        present.retain(|present| dialect.concerns(present, wanted));
        let is_ours = |present: &&&Dependency| {
            former
                .is_some_and(|was| was.section() == present.section() && was.value == present.value)
                && !out.result.claimed.contains(&claim(&wanted.id))
        };
        match present.iter().find(is_ours) {
            Some(ours) if ours.section() == wanted.section() => {
                out.edits.push(Edit::SetDependency(ours.path.clone(), wanted.value.clone()));
            }
            Some(ours) => {
                out.edits
                    .extend([Edit::Remove(ours.path.clone()), dialect.add(current, wanted, None)]);
            }
            None => errors.extend(meet(dialect, current, former, &present, wanted, out).err()),
        }
    }
    for id in last_all.iter().map(|was| &*was.id).filter(|id| !in_new.contains_key(id)) {
        let was_the_users = out.result.claimed.remove(&claim(id));
        if let (Some(present), false) = (in_current.get(id), was_the_users) {
            out.result.unneeded.push(present[0].name.clone());
        }
    }
    Error::all(errors)
}

fn meet(
    dialect: &dyn Dialect,
    manifest: &Value,
    former: Option<&Dependency>,
    candidates: &[&Dependency],
    wanted: &Dependency,
    out: &mut Merge,
) -> Result<()> {
    if former.is_some() && candidates.is_empty() {
        let notice = format!("`{}` stays deleted, though a blueprint needs it", wanted.name);
        out.result.notices.push(notice);
        return Ok(());
    }
    let mut serving = Vec::new();
    for candidate in candidates {
        if dialect.serves(candidate, wanted)? {
            serving.push(*candidate);
        }
    }
    let fits = |present: &Dependency| {
        present
            .range
            .as_ref()
            .zip(wanted.range.as_ref())
            .is_none_or(|(has, needs)| dialect.overlap(has, needs))
    };
    serving.sort_by_key(|present| (!fits(present), present.section() != wanted.section()));
    let Some(&present) = serving.first().or(candidates.first()) else {
        if out.author == Author::User {
            dialect.check_room(manifest, wanted)?;
        }
        out.edits.push(dialect.add(manifest, wanted, None));
        return Ok(());
    };
    if former.is_none() {
        out.result.claimed.insert(claim(&wanted.id));
    }
    let range_moved = former.is_none_or(|former| former.range != wanted.range);
    let range_is_ours = former.is_some_and(|former| former.range == present.range)
        && !out.result.claimed.contains(&claim(&wanted.id));
    if let (true, Some(has), Some(needs)) = (range_moved, &present.range, &wanted.range)
        && !range_is_ours
        && !fits(present)
    {
        let (name, section) = (&present.name, dotted(present.section()));
        let message = format!("`{name}` is at `{has}` in `{section}`, but `{needs}` is needed");
        return Err(
            Error::new(message).help(format!("move `{name}` to `{needs}`, then run this again"))
        );
    }
    let (sits, belongs) = (dotted(present.section()), dotted(wanted.section()));
    let is_misplaced = former.is_none() && sits != belongs && !RUNTIME_SECTIONS.contains(&&*sits);
    if out.author == Author::Blueprint && is_misplaced && RUNTIME_SECTIONS.contains(&&*belongs) {
        let covers = |feature| wanted.features.contains(feature);
        out.edits.extend(
            present.features.iter().all(covers).then(|| Edit::Remove(present.path.clone())),
        );
        serving.clear();
    }
    if serving.is_empty() {
        out.edits.push(dialect.add(manifest, wanted, Some(present)));
        return Ok(());
    }
    if is_misplaced {
        let name = &present.name;
        out.result
            .notices
            .push(format!("`{name}` stays in `{sits}`; a blueprint has it in `{belongs}`"));
    }
    if former.is_some_and(|former| former.range.is_none() || wanted.range.is_none()) {
        let notice = format!(
            "`{}` stays as you have it; a blueprint now has {}",
            present.name, wanted.value
        );
        out.result.notices.push(notice);
        return Ok(());
    }
    let is_new = |feature: &&String| {
        !present.features.contains(feature) && former.is_none_or(|f| !f.features.contains(feature))
    };
    let features: Vec<String> = wanted.features.iter().filter(is_new).cloned().collect();
    let range_of = Some(wanted).filter(|_| range_moved && range_is_ours);
    if range_of.is_some() || !features.is_empty() {
        out.edits.extend(dialect.amend(present, range_of, &features));
    }
    Ok(())
}

fn by_id<'a, 'v>(all: &'a [Dependency<'v>]) -> HashMap<&'a str, Vec<&'a Dependency<'v>>> {
    let mut by_id: HashMap<&str, Vec<&Dependency>> = HashMap::new();
    all.iter().for_each(|dependency| by_id.entry(&dependency.id).or_default().push(dependency));
    by_id
}

fn of<'m, 'a, 'v>(
    by_id: &'m HashMap<&str, Vec<&'a Dependency<'v>>>,
    like: &Dependency,
) -> &'m [&'a Dependency<'v>] {
    by_id.get(like.id.as_str()).map_or(&[], Vec::as_slice)
}

fn claim(id: &str) -> String {
    format!("dependency {id}")
}

pub fn strings(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}

/// Amends an entry that is either `"1.2"` or `{ version = "1.2", LIST = [...] }`.
pub fn amend_entry(
    present: &Dependency,
    range: Option<&str>,
    list: &str,
    more: &[String],
) -> Vec<Edit> {
    let path = &present.path;
    let Some(own_range) = present.value.as_str() else {
        let version = range.map(|range| Edit::Set(below(path, "version"), range.into()));
        if present.value.get(list).is_none() && !more.is_empty() {
            return version
                .into_iter()
                .chain([Edit::Set(below(path, list), more.into())])
                .collect();
        }
        let pushes = more.iter().map(|item| Edit::Push(below(path, list), item.as_str().into()));
        return version.into_iter().chain(pushes).collect();
    };
    vec![Edit::SetDependency(path.clone(), entry(range.unwrap_or(own_range), list, more))]
}

pub fn entry(range: &str, list: &str, items: &[String]) -> Value {
    if items.is_empty() {
        range.into()
    } else {
        serde_json::json!({ "version": range, list: items })
    }
}
