//! Files that the author has added to the project. Each becomes a template beside its neighbours'.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::origin::{self, Origin};
use super::{Pull, drafts, needs_tag, not_in_folder};
use crate::formats::tree::{Content, File, TreePath};
use crate::steps::render::rules::{self, Job};
use crate::support::disk::{self, Found};
use crate::support::error::{Error, IoContext, Result, listed};

impl<'a> Pull<'a> {
    /// Only the files that are named are taken: a project also holds lock files and secrets.
    pub(super) fn new_files(&mut self, named: &[PathBuf]) -> Result<()> {
        let mut paths = BTreeSet::new();
        for name in named {
            paths.extend(files_below(self.root, name)?);
        }
        paths.retain(|path| !self.origins.contains_key(path));
        for path in &paths {
            if let Found::File(file) = disk::read(self.root, path)?
                && let Some(reason) = self.new_file(path, file)?
            {
                self.leave(path, None, reason);
            }
        }
        let others: Vec<TreePath> = self.strangers().filter(|path| !paths.contains(path)).collect();
        if !others.is_empty() {
            let notice = format!("no template makes {}; `--new PATH` pulls one", listed(others));
            self.report.notices.push(notice);
        }
        Ok(())
    }

    /// Returns why the file was left, if it was.
    fn new_file(&mut self, path: &TreePath, file: File) -> Result<Option<String>> {
        let Some((neighbour, source)) = self.place_for(path) else {
            return Ok(Some(
                "its neighbours do not tell which template folder it belongs in".into(),
            ));
        };
        if !self.is_in_folder(neighbour) {
            return Ok(Some(not_in_folder(neighbour)));
        }
        let Origin { entry, job } = neighbour;
        let origin = Origin { entry, job: Job { source, path: path.clone(), ..job.clone() } };
        if drafts::is_taken(&origin)? {
            return Ok(Some(format!("{} exists, but is not rendered here", origin.name())));
        }
        let mut template = file.clone();
        if let Content::Text(text) = &mut template.content {
            if let Some(name) = origin.name_in(text, "") {
                return Ok(Some(needs_tag(&name, &origin.name())));
            }
            let written = self.with_written_imports(&origin, path, text);
            *text = if job.render { origin::escaped(&written) } else { written }.into();
        }
        self.take(path, &origin, template)?;
        self.caught_up.insert(path.clone(), file);
        Ok(None)
    }

    /// In the nearest folder that has generated files: the template folder that most of them come
    /// from, of those whose rule would take one more. Returns one such file and the new template.
    fn place_for(&self, path: &TreePath) -> Option<(&'a Origin<'a>, String)> {
        for folder in path.folders().rev().chain([""]) {
            let below = path.as_str()[folder.len()..].trim_start_matches('/');
            let is_here =
                |(at, _): &(&TreePath, _)| at.folders().next_back().unwrap_or("") == folder;
            let mut neighbours = self.origins.iter().filter(is_here).peekable();
            if neighbours.peek().is_none() {
                continue;
            }
            let mut votes: BTreeMap<(&str, String), Vec<&Origin>> = BTreeMap::new();
            for origin in neighbours.flat_map(|(_, origins)| origins) {
                let Origin { entry, job } = origin;
                let home = job.source.rfind('/').map_or("", |slash| &job.source[..=slash]);
                let source = format!("{home}{below}");
                if rules::takes_too(entry, job, &source) {
                    votes.entry((&entry.id, source)).or_default().push(origin);
                }
            }
            let most = votes.values().map(Vec::len).max()?;
            votes.retain(|_, origins| origins.len() == most);
            let ((_, source), origins) = votes.pop_first()?;
            return votes.is_empty().then(|| (origins[0], source));
        }
        None
    }

    /// Files that stand among generated ones. The top folder is left out, as tools fill it.
    fn strangers(&self) -> impl Iterator<Item = TreePath> {
        let folders: BTreeSet<&str> =
            self.origins.keys().filter_map(|path| path.folders().next_back()).collect();
        let files_in = |folder: &str| -> BTreeSet<TreePath> {
            let entries = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
            let names = entries.filter(|entry| entry.path().is_file()).map(|e| e.file_name());
            let names = names.filter_map(|name| name.into_string().ok());
            let shown = names.filter(|name| !name.starts_with('.'));
            shown.filter_map(|name| TreePath::new(&format!("{folder}/{name}")).ok()).collect()
        };
        folders.into_iter().flat_map(files_in).filter(|path| !self.origins.contains_key(path))
    }
}

/// `name` is a path from the project's folder.
fn files_below(root: &Path, name: &Path) -> Result<Vec<TreePath>> {
    let start = disk::resolved(&root.join(name));
    if !start.starts_with(root) || start == root || !start.exists() {
        return Err(Error::new(format!("the project has no {}", name.display()))
            .help("`--new` takes a file or a folder, by its path from the project's folder"));
    }
    let mut paths = Vec::new();
    let walk = WalkDir::new(&start).into_iter();
    for entry in walk.filter_entry(|at| at.file_name() != "__pycache__") {
        let entry = entry.doing("read", &start)?;
        if !entry.file_type().is_dir() {
            let below = entry.path().strip_prefix(root).unwrap_or(entry.path());
            paths.push(TreePath::new(&below.to_string_lossy().replace('\\', "/"))?);
        }
    }
    paths.retain(|path| !path.is_in_record());
    Ok(paths)
}
