//! Lays the blueprints' files over one another.

use std::collections::btree_map::Entry as Slot;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Layer;
use crate::formats::blueprint::OnConflict;
use crate::formats::tree::archive::Sharing;
use crate::formats::tree::{self, Content, File, Tree, TreePath};
use crate::merge::lines;
use crate::merge::manifest::{self, Format, Occasion};
use crate::steps::catalogue::Entry;
use crate::support::error::{Error, Result};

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
    /// How it is put together, if some rule appends to it or merges into it.
    pub sharing: Option<Sharing>,
    /// Whether its lines opened with a blank one, to set them off from any before them.
    pub gap: bool,
}

impl Render {
    pub fn policy(&self, path: &TreePath) -> Policy {
        self.policies.get(path).copied().unwrap_or_default()
    }

    pub fn shared_paths(&self) -> impl Iterator<Item = (&TreePath, Sharing)> {
        self.policies.iter().filter_map(|(path, policy)| Some((path, policy.sharing?)))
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
            let sharing = sharing(&path, &file, rule);
            let gap = rule == OnConflict::Append
                && sharing == Some(Sharing::Lines)
                && file.text().is_some_and(|text| text.starts_with('\n'));
            if rule != OnConflict::Error {
                let on_disk = if written.contains_key(&path) { OnConflict::Error } else { rule };
                let policy =
                    render.policies.entry(path.clone()).or_insert(Policy { on_disk, sharing, gap });
                policy.sharing = policy.sharing.or(sharing);
            }
            match written.entry(path) {
                Slot::Vacant(slot) => _ = slot.insert((opened(file, gap), entry)),
                Slot::Occupied(mut slot) => {
                    let (path, (earlier, author)) = (slot.key(), slot.get());
                    match lay_over(path, earlier, file, (rule, sharing), &mut render.notices) {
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

/// In a file of their own, lines have nothing to be set off from.
fn opened(mut file: File, gap: bool) -> File {
    if let (Content::Text(text), true) = (&mut file.content, gap) {
        text.to_mut().remove(0);
    }
    file
}

/// `None` says that the rule does not let the two share the path.
fn lay_over(
    path: &TreePath,
    earlier: &File,
    later: File,
    (rule, sharing): (OnConflict, Option<Sharing>),
    notices: &mut Vec<String>,
) -> Result<Option<File>> {
    let (Some(sharing), Some(current), Some(new)) = (sharing, earlier.text(), later.text()) else {
        return Ok(match rule {
            OnConflict::Skip => Some(earlier.clone()),
            OnConflict::Overwrite => Some(later),
            _ => None,
        });
    };
    let text = match sharing {
        Sharing::Lines => lines::append(path.as_str(), ["", current, new], &mut BTreeSet::new()).0,
        Sharing::Keys(format) => {
            let occasion =
                if rule == OnConflict::Override { Occasion::Override } else { Occasion::Combine };
            let merged =
                manifest::merge_texts(format, path.as_str(), ["", current, new], occasion)?;
            notices.extend(merged.notices.iter().map(|notice| format!("{path}: {notice}")));
            merged.text
        }
    };
    Ok(Some(File { executable: earlier.executable || later.executable, ..File::plain(text) }))
}

fn sharing(path: &TreePath, file: &File, rule: OnConflict) -> Option<Sharing> {
    let format = Format::of(path.as_str());
    match rule {
        OnConflict::Error | OnConflict::Skip | OnConflict::Overwrite => None,
        // Appended as text, a second `services:` would hide the first.
        OnConflict::Append if format == Some(Format::Yaml) && has_top_level_keys(file) => {
            Some(Sharing::Keys(Format::Yaml))
        }
        OnConflict::Append => Some(Sharing::Lines),
        OnConflict::MergeJson => Some(Sharing::Keys(Format::Json)),
        OnConflict::Merge | OnConflict::Override => {
            Some(format.map_or(Sharing::Lines, Sharing::Keys))
        }
    }
}

/// False for YAML that is indented to continue another file, or that opens a document of its own.
fn has_top_level_keys(file: &File) -> bool {
    let text = file.text().unwrap_or_default();
    let first = text.lines().find(|line| !line.trim().is_empty() && !line.trim().starts_with('#'));
    first.is_some_and(|line| !line.starts_with([' ', '-']))
        && Format::Yaml.parse("", text).is_ok_and(|data| data.is_object())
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
