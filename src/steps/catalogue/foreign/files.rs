//! A template's files. Links are followed, as the tools do, but never out of the source.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::formats::tree::{Content, File, RECORD_FOLDER};
use crate::steps::catalogue::store::read_bounded;
use crate::support::error::{Error, IoContext, Result};
use crate::support::{git, limits};
use crate::template::jinja::Included;

#[derive(Clone)]
pub struct Files {
    /// As messages name it.
    folder: PathBuf,
    /// The source's top, with links worked out.
    bounds: PathBuf,
    /// If only the files that a clone would have count, those.
    known_to_git: Option<Arc<BTreeSet<String>>>,
}

pub struct Child {
    pub name: String,
    /// From the template's top.
    pub path: String,
    /// Also of a link to a folder.
    pub is_folder: bool,
    pub is_link: bool,
}

impl Files {
    pub fn new(folder: &Path, source: &Path) -> Result<Self> {
        let files = Self {
            folder: folder.to_owned(),
            bounds: source.canonicalize().doing("read", source)?,
            known_to_git: None,
        };
        files.confined("").map(|_| files)
    }

    /// Leaves out what git ignores. No command that the repository configures may run for this.
    pub fn without_ignored(self) -> Result<Self> {
        let listing =
            self.git(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
        let paths = listing.split('\0').map(|path| path.trim_end_matches('/').to_owned());
        Ok(Self { known_to_git: Some(Arc::new(paths.collect())), ..self })
    }

    pub fn git(&self, arguments: &[&str]) -> Result<String> {
        git::output(
            git::command()
                .current_dir(&self.folder)
                .args(["-c", "core.fsmonitor=false"])
                .args(arguments),
        )
        .map_err(|error| error.context(format!("git cannot read {}", self.folder.display())))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn absolute(&self) -> String {
        crate::support::disk::resolved(&self.folder).to_string_lossy().into_owned()
    }

    pub fn display(&self, path: &str) -> String {
        self.folder.join(path).display().to_string()
    }

    pub fn exists(&self, path: &str) -> bool {
        let stays_inside = !path.starts_with('/') && path.split('/').all(|part| part != "..");
        stays_inside && self.folder.join(path).exists()
    }

    /// By name. The folders of git and of groundplan are no part of a template.
    pub fn children(&self, folder: &str) -> Result<Vec<Child>> {
        if folder.matches('/').count() > limits::VALUE_DEPTH {
            return Err(Error::new(format!(
                "{} is over the limit of 64 levels",
                self.display(folder)
            )));
        }
        let on_disk = self.confined(folder)?;
        let mut children = Vec::new();
        for entry in fs::read_dir(&on_disk).doing("read", &on_disk)? {
            let entry = entry.doing("read", &on_disk)?;
            let name = entry
                .file_name()
                .into_string()
                .map_err(|_| Error::io("read", &entry.path(), "its name is not UTF-8"))?;
            let (path, kind) =
                (joined(folder, &name), entry.file_type().doing("read", &entry.path())?);
            if name != ".git" && name != RECORD_FOLDER && self.is_known_to_git(&path) {
                let is_folder = kind.is_dir() || (kind.is_symlink() && entry.path().is_dir());
                children.push(Child { name, path, is_folder, is_link: kind.is_symlink() });
            }
        }
        children.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(children)
    }

    /// The files and links at or below a folder, with no link followed.
    pub fn all_below(&self, folder: &str) -> Result<Vec<Child>> {
        let mut all = Vec::new();
        for child in self.children(folder)? {
            match child.is_folder && !child.is_link {
                true => all.extend(self.all_below(&child.path)?),
                false => all.push(child),
            }
        }
        Ok(all)
    }

    /// git lists a submodule or a link as one path, and no folder but by what is in it.
    fn is_known_to_git(&self, path: &str) -> bool {
        let Some(known) = &self.known_to_git else { return true };
        let as_folder = format!("{path}/");
        as_folder.match_indices('/').any(|(end, _)| known.contains(&path[..end]))
            || known
                .range(as_folder.clone()..)
                .next()
                .is_some_and(|next| next.starts_with(&as_folder))
    }

    pub fn read(&self, path: &str) -> Result<File> {
        read_bounded(&self.confined(path)?)
    }

    /// Reads a path from [`Files::children`], whose folders are known to be inside.
    pub fn read_child(&self, path: &str) -> Result<File> {
        match read_bounded(&self.folder.join(path))? {
            File { content: Content::Link(_), .. } => self.read(path),
            file => Ok(file),
        }
    }

    pub fn link_target(&self, path: &str) -> Result<String> {
        let link = self.folder.join(path);
        Ok(fs::read_link(&link).doing("read", &link)?.to_string_lossy().into_owned())
    }

    pub fn text(&self, path: &str) -> Result<String> {
        match self.read(path)?.content {
            Content::Text(text) => Ok(text.into_owned()),
            _ => Err(Error::new(format!("{} is not UTF-8 text", self.display(path)))),
        }
    }

    /// A template that another includes, from the first of `folders` that has it.
    pub fn included(&self, folders: &[&str], name: &str) -> Result<Option<Included>> {
        let mut paths = folders.iter().map(|folder| joined(folder, name.trim_start_matches('/')));
        let Some(path) = paths.find(|path| self.exists(path) && self.folder.join(path).is_file())
        else {
            return Ok(None);
        };
        Ok(Some(Included { file: self.display(&path), text: self.text(&path)? }))
    }

    fn confined(&self, path: &str) -> Result<PathBuf> {
        let on_disk = self.folder.join(path);
        let real = on_disk.canonicalize().doing("read", &on_disk)?;
        match real.strip_prefix(&self.bounds) {
            Ok(inside) if inside.iter().all(|part| part != ".git") => Ok(real),
            _ => Err(Error::new(format!("{} leads out of its template", self.display(path)))),
        }
    }
}

pub fn joined(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// Counts what a walk meets, since links can make a small folder endless.
#[derive(Default)]
pub struct Count(usize);

impl Count {
    pub fn one_more(&mut self) -> Result<()> {
        self.0 += 1;
        if self.0 > limits::FILES {
            return Err(Error::new("the template is over the limit of 100,000 files"));
        }
        Ok(())
    }
}
