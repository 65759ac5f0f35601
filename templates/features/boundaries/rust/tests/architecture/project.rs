//! The project's files, parsed on demand.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::fs;

use super::layout::{self, is_inside, module_of, parent};
use super::rules::{self, RuleFile};
use super::source::Source;

pub struct Project {
    /// By module.
    files: BTreeMap<String, Vec<File>>,
    pub crate_names: HashMap<String, String>,
    /// Every path in another crate that a rule names.
    pub watched: Vec<String>,
    telltales: Vec<String>,
}

pub struct File {
    pub path: String,
    text: OnceCell<std::io::Result<String>>,
    spells_telltale: OnceCell<bool>,
    source: OnceCell<Source>,
}

impl Project {
    pub fn load(rule_file: &RuleFile) -> super::Result<Self> {
        let rules = || rule_file.rules.iter();
        let project_wide = || rules().filter(|rule| rule.within.0.is_empty());
        let private = project_wide().flat_map(|rule| rule.modules.stems());
        let last_parts = private.map(|module| module[parent(module).len()..].replace('/', ""));
        let mut project = Self {
            files: BTreeMap::new(),
            crate_names: layout::crate_names(&rule_file.root)?,
            watched: rules().flat_map(|rule| rule.packages.0.clone()).collect(),
            telltales: last_parts.collect(),
        };
        project.telltales.dedup();
        project.add_folder("", &rule_file.skip)?;
        Ok(project)
    }

    /// Adds a file that is not on disk.
    pub fn add(&mut self, path: String, text: String) {
        self.insert(path, OnceCell::from(Ok(text)));
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.files.values().flatten()
    }

    pub fn sources_of(&self, module: &str) -> Vec<&Source> {
        let files = self.files.get(module);
        files.into_iter().flatten().map(File::source).collect()
    }

    pub fn has(&self, module: &str) -> bool {
        self.files.contains_key(module) || self.is_folder(module)
    }

    pub fn is_folder(&self, module: &str) -> bool {
        let below = self.files.range(format!("{module}/")..).next();
        let mut own = self.files.get(module).into_iter().flatten();
        below.is_some_and(|(other, _)| is_inside(other, module))
            || own.any(|file| parent(&file.path) == module)
    }

    /// Whether the file, or a `mod` line above it, is under `#[cfg(test)]`.
    pub fn is_test(&self, file: &File) -> bool {
        let module = module_of(&file.path);
        let lineage = std::iter::successors(Some(module), |it| Some(parent(it)));
        let sources = lineage
            .take_while(|it| !it.is_empty())
            .flat_map(|it| self.sources_of(it));
        let mut tests = sources.flat_map(|source| &source.test_modules);
        tests.any(|test| is_inside(module, test))
    }

    /// The shortcut. To reach a module a file must spell its name, lie inside it, or take it from
    /// another file that does so and is reported itself. Any other file needs no parse.
    pub fn may_spell_telltale(&self, file: &File) -> bool {
        let spells = |text: &String| self.telltales.iter().any(|word| text.contains(word));
        let compute = || spells(&file.path) || file.text().as_ref().map_or(true, spells);
        *file.spells_telltale.get_or_init(compute)
    }

    fn insert(&mut self, path: String, text: OnceCell<std::io::Result<String>>) {
        let files = self.files.entry(module_of(&path).to_owned()).or_default();
        files.push(File {
            path,
            text,
            spells_telltale: OnceCell::new(),
            source: OnceCell::new(),
        });
    }

    fn add_folder(&mut self, folder: &str, skip: &[String]) -> super::Result<()> {
        for entry in fs::read_dir(format!(".{folder}"))? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let path = format!("{folder}/{name}");
            let subject = |pattern: &str| {
                if pattern.starts_with('/') {
                    &path
                } else {
                    &name
                }
            };
            if skip.iter().any(|it| rules::matches(it, subject(it))) {
                continue;
            }
            if entry.file_type()?.is_dir() {
                self.add_folder(&path, skip)?;
            } else if name.ends_with(".rs") {
                self.insert(path, OnceCell::new());
            }
        }
        Ok(())
    }
}

impl File {
    pub fn source(&self) -> &Source {
        let parse = || Source::parse(&self.path, self.text());
        self.source.get_or_init(parse)
    }

    pub fn source_if_parsed(&self) -> Option<&Source> {
        self.source.get()
    }

    fn text(&self) -> &std::io::Result<String> {
        let read = || fs::read_to_string(format!(".{}", self.path));
        self.text.get_or_init(read)
    }
}
