//! What in a project would keep a new file from being imported, built, packaged or committed.

use std::collections::BTreeSet;
use std::io::{Seek, Write};
use std::path::Path;

use serde_json::Value;

use super::{Files, Layout};
use crate::formats::tree::{File, Tree, TreePath};
use crate::merge::manifest::strings;
use crate::support::error::{Error, IoContext, Result};
use crate::support::git;

const SOURCE_SUFFIXES: [&str; 9] = ["rs", "py", "ts", "tsx", "mts", "js", "jsx", "mjs", "cjs"];

/// The top-level folders that setuptools does not take for packages.
const NOT_PACKAGES: &str = "{[._]*,benchmark,benchmarks,bin,build,ci,debian,dist,doc,docs,\
    documentation,env,example,examples,news,python,requirements,scripts,src,tasks,test,tests,tools,\
    util,utils,venv}";

#[derive(Default)]
pub struct Obstacles {
    /// Each with the first new file that it affects.
    pub faults: Vec<(TreePath, Error)>,
    pub notices: Vec<String>,
}

/// What a command is about to do to a project.
pub struct Arrival<'a> {
    pub root: &'a Path,
    pub created: Vec<&'a TreePath>,
    pub deleted: BTreeSet<&'a str>,
    pub render: &'a Tree,
}

impl Arrival<'_> {
    pub fn obstacles(&self) -> Result<Obstacles> {
        let mut found = Obstacles::default();
        self.namesakes(&mut found);
        self.unbuilt_binaries(&mut found)?;
        self.unpackaged_modules(&mut found)?;
        self.second_top_level_package(&mut found)?;
        self.unlisted_requirements(&mut found)?;
        self.ignored_by_git(&mut found)?;
        found.faults.dedup_by(|one, other| one.1.problems == other.1.problems);
        Ok(found)
    }

    fn files(&self) -> Files<'_> {
        Files::Disk(self.root)
    }

    /// `agent.py` and `agent/__init__.py` are one module, and so are `agent.rs` and `agent/mod.rs`.
    fn namesakes(&self, found: &mut Obstacles) {
        for &path in &self.created {
            let swap =
                |from: &str, to: &str| Some(format!("{}{to}", path.as_str().strip_suffix(from)?));
            let forms = [("/__init__.py", ".py"), ("/mod.rs", ".rs")];
            let twin = forms
                .iter()
                .find_map(|(folder, file)| swap(folder, file).or_else(|| swap(file, folder)));
            if let Some(twin) =
                twin.filter(|twin| self.files().has(twin) && !self.deleted.contains(&**twin))
            {
                let error = Error::new(format!(
                    "`{path}` would be a second module with the name of `{twin}`"
                ));
                let help = match path.as_str().ends_with("/__init__.py") {
                    true => format!(
                        "rename `{twin}`, or move it to `{path}` if it is the project's own package"
                    ),
                    false => format!("rename `{twin}`"),
                };
                found.faults.push((path.clone(), error.help(help)));
            }
        }
    }

    fn unbuilt_binaries(&self, found: &mut Obstacles) -> Result<()> {
        let is_binary =
            |path: &&&TreePath| fast_glob::glob_match("src/bin/{*.rs,*/main.rs}", path.as_str());
        for &path in self.created.iter().filter(is_binary) {
            let manifest = self.files().data("Cargo.toml")?;
            let (kinds, library) = (strings(&manifest["lib"]["crate-type"]), &manifest["lib"]);
            let mut declared = manifest["bin"].as_array().into_iter().flatten();
            let rendered = self.render.get("Cargo.toml").and_then(File::text).unwrap_or_default();
            let is_declared = declared.any(|bin| bin["path"] == path.as_str())
                || rendered.contains(path.as_str());
            let (why, help) = if manifest["package"]["autobins"] == false && !is_declared {
                ("has `autobins = false`", "take that line away")
            } else if library["proc-macro"] == true {
                ("makes the library a `proc-macro`", "run this in another package")
            } else if !kinds.is_empty()
                && !kinds.iter().any(|kind| matches!(&**kind, "lib" | "rlib" | "dylib"))
            {
                ("has no `crate-type` that Rust code can link", "add \"rlib\" to it")
            } else {
                continue;
            };
            let error =
                Error::new(format!("the new binaries would not be built: Cargo.toml {why}"));
            found.faults.push((path.clone(), error.help(help)));
        }
        Ok(())
    }

    /// Setuptools, unlike other backends, leaves out the subpackages that it is not told of.
    fn unpackaged_modules(&self, found: &mut Obstacles) -> Result<()> {
        let mut modules =
            self.created.iter().filter(|path| path.as_str().ends_with(".py")).peekable();
        if modules.peek().is_none() {
            return Ok(());
        }
        let settings = &self.files().data("pyproject.toml")?["tool"]["setuptools"];
        if settings.is_null() {
            return Ok(());
        }
        let Layout { module, package_dir, .. } = Layout::read(self.files(), "python", "")?;
        let is_left_out = |path: &&&TreePath| {
            let below =
                path.as_str().strip_prefix(&package_dir).filter(|rest| rest.starts_with('/'));
            let folder = below.and_then(|rest| rest.rsplit_once('/'));
            folder.is_some_and(|(folder, _)| {
                !is_packaged(settings, &(module.clone() + &folder.replace('/', ".")))
            })
        };
        if let Some(&path) = modules.find(is_left_out) {
            let parent = package_dir.strip_suffix(&module.replace('.', "/")).unwrap_or_default();
            let parent = if parent.is_empty() { "." } else { parent.trim_end_matches('/') };
            let error = Error::new(format!(
                "`[tool.setuptools]` in pyproject.toml would leave `{path}` out of the wheel"
            ));
            let find =
                format!("packages.find = {{ where = [{parent:?}], include = [\"{module}*\"] }}");
            found
                .faults
                .push((path.clone(), error.help(format!("have it find the packages: `{find}`"))));
        }
        Ok(())
    }

    /// Left to find its package by itself, setuptools gives up if a second folder could be one.
    fn second_top_level_package(&self, found: &mut Obstacles) -> Result<()> {
        let could_be_package = |path: &&&TreePath| {
            path.as_str().split_once('/').is_some_and(|(top, _)| {
                !top.contains(['-', '.'])
                    && !fast_glob::glob_match(NOT_PACKAGES, top)
                    && !self.root.join(top).exists()
            })
        };
        let Some(&path) = self.created.iter().find(could_be_package) else { return Ok(()) };
        let manifest = self.files().data("pyproject.toml")?;
        let settings = &manifest["tool"]["setuptools"];
        let is_told = ["packages", "py-modules", "package-dir"]
            .iter()
            .any(|key| settings.get(key).is_some())
            || ["setup.py", "setup.cfg", "src"].iter().any(|name| self.root.join(name).exists());
        if manifest["build-system"]["build-backend"] != "setuptools.build_meta" || is_told {
            return Ok(());
        }
        let Layout { module, package_dir, .. } = Layout::read(self.files(), "python", "")?;
        if self.root.join(package_dir).is_dir() {
            let error = Error::new(format!(
                "setuptools would take the folder of `{path}` for a second package, and stop"
            ));
            let help = format!(
                "name the package under [tool.setuptools]: `packages.find.include = [\"{module}*\"]`"
            );
            found.faults.push((path.clone(), error.help(help)));
        }
        Ok(())
    }

    /// New modules run inside the user's package, so its own imports have to be installed too.
    fn unlisted_requirements(&self, found: &mut Obstacles) -> Result<()> {
        let module = self.created.iter().find(|path| path.as_str().ends_with(".py"));
        let is_at_stake =
            self.files().has("requirements.txt") && self.render.contains_key("pyproject.toml");
        let Some(&path) = module.filter(|_| is_at_stake) else { return Ok(()) };
        let manifest = self.files().data("pyproject.toml")?;
        if manifest["project"].is_object()
            && manifest["project"]["dependencies"].is_null()
            && manifest["tool"]["poetry"].is_null()
        {
            let error = Error::new(
                "the project's dependencies are in requirements.txt, but would be installed from pyproject.toml",
            );
            found.faults.push((
                path.clone(),
                error.help("copy them over with `uv add -r requirements.txt`"),
            ));
        }
        Ok(())
    }

    /// What a blueprint's own ignore files name is meant to be ignored.
    fn ignored_by_git(&self, found: &mut Obstacles) -> Result<()> {
        let ignore_files = self.render.iter().filter(|(path, _)| path.file_name() == ".gitignore");
        let intended: Vec<&str> =
            ignore_files.filter_map(|(_, file)| file.text()).flat_map(str::lines).collect();
        let mut rules_named = BTreeSet::new();
        for Ignored { path, rule, place } in self.ask_git()? {
            let is_source = path
                .as_str()
                .rsplit_once('.')
                .is_some_and(|(_, suffix)| SOURCE_SUFFIXES.contains(&suffix));
            let is_meant = intended.iter().any(|line| {
                line.trim() == rule || line.trim().trim_start_matches('/') == path.as_str()
            });
            let message = format!("git would ignore `{path}`, because of `{rule}` at {place}");
            if is_meant {
                continue;
            } else if !is_source {
                found.notices.push(message);
            } else if rules_named.insert(place) {
                let matches = |folder: &&str| {
                    fast_glob::glob_match(format!("**/{}", rule.trim_matches('/')), folder)
                };
                let hidden = path
                    .folders()
                    .find(matches)
                    .map_or(path.to_string(), |folder| format!("{folder}/"));
                let help =
                    format!("narrow that rule, or add `!/{hidden}` to the project's .gitignore");
                found.faults.push((path, Error::new(message).help(help)));
            }
        }
        Ok(())
    }

    /// Nothing is ignored where there is no git, and nothing stands out where all of the project is.
    fn ask_git(&self) -> Result<Vec<Ignored>> {
        let in_repository = git::is_in_repository(self.root);
        if self.created.is_empty() || !(in_repository || self.files().has(".gitignore")) {
            return Ok(Vec::new());
        }
        let scratch = std::env::temp_dir();
        let mut input = tempfile::tempfile().doing("write to", &scratch)?;
        let paths: String = self.created.iter().map(|path| format!("./{path}\0")).collect();
        write!(input, "./any-file\0{paths}")
            .and_then(|()| input.rewind())
            .doing("write to", &scratch)?;

        let mut command = git::command();
        // A folder that is not yet a repository borrows an empty one.
        let stand_in =
            (!in_repository).then(tempfile::tempdir).transpose().doing("write to", &scratch)?;
        if let Some(folder) = stand_in.as_ref().filter(|folder| git::init(folder.path()).is_ok()) {
            command.arg("--git-dir").arg(folder.path().join(".git")).args(["--work-tree", "."]);
        }
        command.args(["check-ignore", "--no-index", "--verbose", "-z", "--stdin"]);
        let output = git::output(command.current_dir(self.root).stdin(input)).unwrap_or_default();
        let fields: Vec<&str> = output.split('\0').collect();
        let mut ignored = Vec::new();
        for &[file, line, rule, path] in
            fields.as_chunks().0.iter().filter(|hit| !hit[2].starts_with('!'))
        {
            if path == "./any-file" {
                return Ok(Vec::new());
            }
            let path = TreePath::new(path.trim_start_matches("./"))?;
            ignored.push(Ignored { path, rule: rule.to_owned(), place: format!("{file}:{line}") });
        }
        Ok(ignored)
    }
}

struct Ignored {
    path: TreePath,
    rule: String,
    /// The file and line of the rule.
    place: String,
}

fn is_packaged(setuptools: &Value, package: &str) -> bool {
    let find = &setuptools["packages"]["find"];
    let matches =
        |list: &str| strings(&find[list]).iter().any(|glob| fast_glob::glob_match(glob, package));
    match &setuptools["packages"] {
        Value::Array(listed) => listed.iter().any(|name| name == package),
        Value::Null => setuptools.get("py-modules").is_none(),
        _ => (find["include"].is_null() || matches("include")) && !matches("exclude"),
    }
}
