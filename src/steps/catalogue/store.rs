//! Reading blueprints' files, from the binary or from disk, and never from outside them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use walkdir::WalkDir;

use crate::formats::blueprint::FILE_NAME;
use crate::formats::tree::{Content, File, TreePath};
use crate::formats::yaml::Document;
use crate::support::error::{Error, IoContext, Result};
use crate::support::limits;
use crate::template::{self, Engine, Templates};

pub const SNAPSHOTS: &str = "snapshots";

static EMBEDDED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/templates.rs"));

/// The files of one source.
#[derive(Debug, Clone)]
pub enum Store {
    BuiltIn,
    Disk(Arc<Path>),
}

/// The files of one blueprint.
#[derive(Clone)]
pub struct Folder {
    store: Store,
    templates: Arc<OnceLock<Templates>>,
    /// From the store's root: empty, or ending in `/`.
    prefix: String,
}

impl Store {
    /// A repository may keep its blueprints at the top or under `templates/`.
    pub fn at(folder: &Path) -> Self {
        let templates = folder.join("templates");
        let is_real_folder = fs::symlink_metadata(&templates).is_ok_and(|found| found.is_dir());
        let nested = Self::Disk(templates.into());
        if is_real_folder && !is_blueprint(folder) && nested.blueprints().is_ok() {
            return nested;
        }
        Self::Disk(folder.into())
    }

    pub fn blueprints(&self) -> Result<Vec<Folder>> {
        let templates = Arc::new(OnceLock::new());
        let folder =
            |prefix: String| Folder { store: self.clone(), templates: templates.clone(), prefix };
        let Self::Disk(root) = self else {
            let prefixes = EMBEDDED.iter().filter_map(|(path, _)| path.strip_suffix(FILE_NAME));
            return Ok(prefixes.map(str::to_owned).map(folder).collect());
        };
        let mut found = Vec::new();
        let mut walk = WalkDir::new(root).max_depth(4).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.doing("read", root)?;
            let name = entry.file_name().to_string_lossy();
            if entry.depth() > 0 && !entry.file_type().is_dir() {
                continue;
            }
            if entry.path().join(FILE_NAME).is_file() {
                let below = relative(entry.path(), root)?;
                found.push(folder(if below.is_empty() { below } else { below + "/" }));
                walk.skip_current_dir();
            } else if entry.depth() > 0
                && (name.starts_with('.') || matches!(&*name, "node_modules" | "target"))
            {
                walk.skip_current_dir();
            }
        }
        if found.is_empty() {
            return Err(Error::new(format!(
                "{} holds no {FILE_NAME}, copier.yml or cookiecutter.json",
                root.display()
            ))
            .help("name the folder of a blueprint, or a folder above several"));
        }
        Ok(found)
    }
}

impl Folder {
    /// A folder on disk as a whole.
    pub(super) fn whole(path: &Path) -> Self {
        Self { store: Store::Disk(path.into()), templates: Arc::default(), prefix: String::new() }
    }

    pub fn name(&self) -> &str {
        self.prefix.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }

    pub fn engine(&self) -> Engine<'_> {
        let templates = self.templates.get_or_init(|| {
            let (reader, namer) = (self.store.clone(), self.store.clone());
            let at = |store: &Store, home: &str| Self {
                store: store.clone(),
                templates: Arc::default(),
                prefix: home.into(),
            };
            Templates::new(
                move |home, path| at(&reader, home).included(path),
                move |home, path| at(&namer, home).display(path),
                !matches!(self.store, Store::BuiltIn),
            )
        });
        Engine { templates, home: &self.prefix }
    }

    /// The name of one of its files, for messages.
    pub fn display(&self, path: &str) -> String {
        match &self.store {
            Store::BuiltIn => format!("(built in) {}", self.in_store(path)),
            Store::Disk(root) => root.join(self.in_store(path)).display().to_string(),
        }
    }

    /// The folder of its source, and the path of one of its files from there.
    pub fn on_disk(&self, path: &str) -> Result<(PathBuf, TreePath)> {
        match &self.store {
            Store::BuiltIn => Err(Error::new(format!("{} is not on disk", self.display(path)))),
            Store::Disk(root) => Ok((root.to_path_buf(), TreePath::new(&self.in_store(path))?)),
        }
    }

    pub fn document(&self) -> Result<Document> {
        match &self.store {
            Store::Disk(root) => Document::read(&self.confined(root, FILE_NAME)?),
            Store::BuiltIn => {
                let text = self.included(FILE_NAME)?.unwrap_or_default();
                Ok(Document::new(self.display(FILE_NAME), &text))
            }
        }
    }

    /// The files and links at or below `top`, a name in the blueprint's folder. Empty means all.
    ///
    /// An empty folder is listed too, with a `/` at its end. Litter is left out.
    pub fn list(&self, top: &str) -> Result<Vec<String>> {
        let start = self.in_store(top);
        let hidden = start.len() - top.len();
        let Store::Disk(root) = &self.store else {
            let first = EMBEDDED.partition_point(|(path, _)| *path < start.as_str());
            let paths = EMBEDDED[first..].iter().take_while(|(path, _)| path.starts_with(&start));
            let paths = paths.map(|(path, _)| &path[hidden..]);
            let below = paths.filter(|path| top.is_empty() || path.split('/').next() == Some(top));
            return Ok(below.map(str::to_owned).collect());
        };
        if !root.join(&start).exists() {
            return Ok(Vec::new());
        }
        let start = self.confined(root, top)?;
        let mut paths = Vec::new();
        let is_wanted = |at: &walkdir::DirEntry| {
            at.depth() == 0 || !is_litter(&at.file_name().to_string_lossy())
        };
        for entry in WalkDir::new(&start).into_iter().filter_entry(is_wanted) {
            let entry = entry.doing("read", &start)?;
            if entry.depth() > 0 || start.is_file() {
                let path = relative(entry.path(), root)?.split_off(hidden);
                paths.pop_if(|last: &mut String| last.ends_with('/') && path.starts_with(&*last));
                paths.push(if entry.file_type().is_dir() { path + "/" } else { path });
            }
            if paths.len() > limits::FILES {
                return Err(Error::io("read", &start, "it is over the limit of 100,000 files"));
            }
        }
        paths.sort_unstable();
        Ok(paths)
    }

    /// Reads a path that [`Folder::list`] returned.
    pub fn read(&self, path: &str) -> Result<File> {
        let in_store = self.in_store(path);
        let Store::Disk(root) = &self.store else {
            return embedded(&in_store).ok_or_else(|| Error::new(format!("{path} is missing")));
        };
        let file = read_bounded(&root.join(in_store))?;
        if let Content::Link(target) = &file.content
            && TreePath::new(path)?.follow(target).is_none()
        {
            return Err(self.outside(path));
        }
        Ok(file)
    }

    /// The text of a template that another includes or imports.
    pub fn included(&self, name: &str) -> Result<Option<String>> {
        let name = TreePath::new(name).map_err(|_| self.outside(name))?;
        let in_store = self.in_store(name.as_str());
        let file = match &self.store {
            Store::BuiltIn => embedded(&in_store),
            Store::Disk(root) if !root.join(in_store).exists() => None,
            Store::Disk(root) => {
                let path = self.confined(root, name.as_str())?;
                Some(read_bounded(&path.canonicalize().doing("read", &path)?)?)
            }
        };
        let text = file.map(|file| match file.content {
            Content::Text(text) => Ok(crate::support::text::without_bom(&text).to_owned()),
            _ => Err(Error::new(format!("{} is not UTF-8 text", self.display(name.as_str())))),
        });
        text.transpose()
    }

    fn in_store(&self, path: &str) -> String {
        let shared = template::is_partial(path);
        format!("{}{path}", if shared { "" } else { &self.prefix })
    }

    /// The path on disk, once it is known that no link leads it out of the blueprint or into `.git`.
    fn confined(&self, root: &Path, path: &str) -> Result<PathBuf> {
        let in_store = self.in_store(path);
        let on_disk = root.join(&in_store);
        let real = on_disk.canonicalize().doing("read", &on_disk)?;
        let home = root.canonicalize().doing("read", root)?;
        match real.strip_prefix(home.join(&in_store[..in_store.len() - path.len()])) {
            Ok(inside) if !inside.iter().any(|part| part == ".git") => Ok(on_disk),
            _ => Err(self.outside(path)),
        }
    }

    fn outside(&self, path: &str) -> Error {
        Error::new(format!("{} leads out of its blueprint", self.display(path)))
            .help("a blueprint reads only its own folder and its source's `partials/`")
    }
}

/// What git, editors, Python and file managers leave lying about.
fn is_litter(name: &str) -> bool {
    let is_swap =
        name.starts_with('.') && [".swp", ".swo", ".swx"].iter().any(|end| name.ends_with(end));
    matches!(name, ".git" | ".DS_Store" | "Thumbs.db" | "desktop.ini" | "__pycache__")
        || is_swap
        || name.ends_with('~')
        || name.starts_with("._")
        || name.starts_with(".#")
        || (name.starts_with('#') && name.ends_with('#'))
}

/// Whether a folder is one blueprint, in our format or another tool's.
fn is_blueprint(folder: &Path) -> bool {
    [FILE_NAME, "copier.yml", "copier.yaml", "cookiecutter.json"]
        .iter()
        .any(|name| folder.join(name).is_file())
}

pub(super) fn is_copier_template(folder: &Path) -> bool {
    ["copier.yml", "copier.yaml"].iter().any(|name| folder.join(name).is_file())
        && !folder.join(FILE_NAME).exists()
}

/// Whether a blueprint of the source in `folder` could read `path`.
pub(super) fn is_in_blueprint(folder: &Path, path: &Path) -> bool {
    let mut inside = path.ancestors().take_while(|above| above.starts_with(folder));
    inside.any(|above| is_blueprint(above) || above.ends_with(template::PARTIALS))
}

fn embedded(path: &str) -> Option<File> {
    let index = EMBEDDED.binary_search_by_key(&path, |(path, _)| path).ok()?;
    Some(File::without_mode(EMBEDDED[index].1.into()))
}

pub(super) fn read_bounded(path: &Path) -> Result<File> {
    let metadata = fs::symlink_metadata(path).doing("read", path)?;
    if metadata.len() > limits::OUTPUT_BYTES {
        return Err(Error::io("read", path, "it is over the limit of 1 GiB"));
    }
    File::read(path, &metadata).doing("read", path)
}

fn relative(path: &Path, root: &Path) -> Result<String> {
    let below = path.strip_prefix(root).unwrap_or(path).to_str();
    let below = below.ok_or_else(|| Error::io("read", path, "its name is not UTF-8"))?;
    Ok(if cfg!(windows) { below.replace('\\', "/") } else { below.to_owned() })
}
