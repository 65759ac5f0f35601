//! Lays the blueprints' files over one another.

use std::collections::btree_map::Entry as Slot;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::Layer;
use crate::blueprint::OnConflict;
use crate::catalogue::Entry;
use crate::error::{Error, Result};
use crate::lines;
use crate::manifest::{self, Format, Versions};
use crate::tree::{self, Content, File, Tree, TreePath};

#[derive(Default)]
pub struct Render {
    pub tree: Tree,
    /// Only for the paths that some rule gave an `onConflict`.
    policies: HashMap<TreePath, Policy>,
    /// The paths that blueprints from outside groundplan wrote to.
    pub from_sources: Vec<TreePath>,
    pub notices: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Policy {
    /// How the file meets one that the user already has.
    pub on_disk: OnConflict,
    /// The rule of the last blueprint that wrote it.
    pub latest: OnConflict,
}

impl Render {
    pub fn policy(&self, path: &TreePath) -> Policy {
        self.policies.get(path).copied().unwrap_or_default()
    }
}

impl Policy {
    /// The format by which the file merges key by key, if it does.
    pub fn format(self, path: &TreePath) -> Option<Format> {
        let declared = [self.on_disk, self.latest].contains(&OnConflict::MergeJson);
        Format::of(path.as_str()).or(declared.then_some(Format::Json))
    }
}

pub fn combine(layers: Vec<Layer>) -> Result<Render> {
    let mut render = Render::default();
    let mut written: BTreeMap<TreePath, (File, &Entry)> = BTreeMap::new();
    let mut errors = Vec::new();
    for Layer { entry, files } in layers {
        for (path, file, rule) in files {
            if entry.source.is_some() {
                render.from_sources.push(path.clone());
            }
            if rule != OnConflict::Error {
                let on_disk = if written.contains_key(&path) { OnConflict::Error } else { rule };
                let first = Policy { on_disk, latest: rule };
                render.policies.entry(path.clone()).or_insert(first).latest = rule;
            }
            match written.entry(path) {
                Slot::Vacant(slot) => _ = slot.insert((opened(file, rule), entry)),
                Slot::Occupied(mut slot) => {
                    let (path, (earlier, author)) = (slot.key(), slot.get());
                    match lay_over(path, earlier, file, rule, &mut render.notices) {
                        Ok(Some(combined)) => slot.get_mut().0 = combined,
                        Ok(None) => errors.push(clash(path, author, entry)),
                        Err(error) => errors.push(error.context(format!("in `{}`", entry.id))),
                    }
                }
            }
        }
    }
    Error::all(errors)?;
    render.tree = written.into_iter().map(|(path, (file, _))| (path, file)).collect();
    tree::check_portable(render.tree.keys())?;
    Ok(render)
}

/// Lines to append may open with a blank one, which has nothing to set off in a new file.
fn opened(mut file: File, rule: OnConflict) -> File {
    if let (Content::Text(text), OnConflict::Append) = (&mut file.content, rule)
        && text.starts_with('\n')
    {
        text.to_mut().remove(0);
    }
    file
}

/// `None` says that the rule does not let the two share the path.
fn lay_over(
    path: &TreePath,
    earlier: &File,
    later: File,
    rule: OnConflict,
    notices: &mut Vec<String>,
) -> Result<Option<File>> {
    let (current, new) = match (rule, earlier.text().zip(later.text())) {
        (OnConflict::Skip, _) => return Ok(Some(earlier.clone())),
        (OnConflict::Overwrite, _) => return Ok(Some(later)),
        (OnConflict::Error, _) | (_, None) => return Ok(None),
        (_, Some(texts)) => texts,
    };
    let text = match Sharing::of(path, rule)? {
        Sharing::Lines => lines::append("", current, new, &mut BTreeSet::new()),
        Sharing::Keys(format) => {
            let (claimed, workspace) = (BTreeSet::new(), &Value::Null);
            let versions =
                Versions { path: path.as_str(), last: "", current, new, claimed, workspace };
            let merged = manifest::merge(format, versions)?;
            notices.extend(merged.notices.iter().map(|notice| format!("{path}: {notice}")));
            merged.text
        }
    };
    Ok(Some(File { executable: earlier.executable || later.executable, ..File::plain(text) }))
}

/// How two authors share one text file.
pub enum Sharing {
    Lines,
    Keys(Format),
}

impl Sharing {
    /// `rule` is `append` or one of the merges.
    pub fn of(path: &TreePath, rule: OnConflict) -> Result<Self> {
        let is_yaml = [".yml", ".yaml"].iter().any(|suffix| path.as_str().ends_with(suffix));
        match (rule, Format::of(path.as_str())) {
            (OnConflict::MergeJson, _) => Ok(Self::Keys(Format::Json)),
            (OnConflict::Merge, Some(format)) => Ok(Self::Keys(format)),
            (OnConflict::Merge, None) if is_yaml => {
                Err(Error::new(format!("`{path}` is YAML, which `onConflict: merge` cannot merge"))
                    .help("give the blueprint a file of its own"))
            }
            _ => Ok(Self::Lines),
        }
    }
}

fn clash(path: &TreePath, earlier: &Entry, later: &Entry) -> Error {
    if earlier.id == later.id {
        return later.fault("files", format!("`{}` writes `{path}` twice", later.id));
    }
    let message = format!("`{}` and `{}` both write `{path}`", earlier.id, later.id);
    later.fault("files", message).help(format!(
        "give the rule of `{}` an `onConflict`; only text can be merged or appended",
        later.id
    ))
}
