//! From a blueprint's file rules to a list of what to render where.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use crate::formats::blueprint::{FILE_NAME, FileRule, Kind, OnConflict};
use crate::formats::tree::TreePath;
use crate::steps::catalogue::{Entry, SNAPSHOTS};
use crate::support::error::{Error, Result};
use crate::support::limits;
use crate::template::{self, Context, condition, path_token};

const SUFFIX: &str = ".tmpl";
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

#[derive(Clone)]
pub struct Job {
    /// The index of its file rule.
    pub rule: usize,
    /// Ends in `/` if it is an empty folder.
    pub source: String,
    pub path: TreePath,
    pub context: Context,
    pub render: bool,
    pub once: bool,
    pub adapt_imports: bool,
    pub on_conflict: OnConflict,
    /// The list and the item that it is rendered for.
    pub item: Option<(String, String)>,
}

pub fn rules_of(entry: &Entry) -> Cow<'_, [FileRule]> {
    entry.blueprint.files.as_deref().map_or_else(|| vec![FileRule::everything()].into(), Cow::from)
}

/// Finds the files of rules, listing each top folder of the blueprint once.
pub struct Matcher<'a> {
    entry: &'a Entry,
    listings: HashMap<String, Rc<Vec<String>>>,
}

impl<'a> Matcher<'a> {
    pub fn new(entry: &'a Entry) -> Self {
        Self { entry, listings: HashMap::new() }
    }

    /// The files that a rule takes, each with the length of the root that is left off its path.
    pub fn matches(&mut self, index: usize, rule: &FileRule) -> Result<(Vec<String>, usize)> {
        let entry = self.entry;
        let fault = |message: String| entry.fault(&format!("files.{index}.from"), message);
        let from = tidy(&rule.from);
        if from.starts_with('/') || from.split('/').any(|part| part == "..") {
            return Err(fault(format!("`{from}` leads out of the blueprint")));
        }
        let listing = self.listing(top_folder(from))?;
        let literal = &from[..from.find(WILDCARDS).unwrap_or(from.len())];
        let candidates = &listing[listing.partition_point(|path| path.as_str() < literal)..];
        let candidates = candidates.iter().take_while(|path| path.starts_with(literal));
        let mut files: Vec<String> = candidates.filter(|path| takes(from, path)).cloned().collect();
        if files.is_empty() {
            return Err(fault(format!("`{from}` matches no file of `{}`", entry.id)));
        }
        let prefix = root_prefix(rule);
        let root = prefix.trim_end_matches('/');
        files.retain(|path| !excludes(rule, path));
        if rule.name.is_some() && (files.len() > 1 || files.iter().any(|path| path.ends_with('/')))
        {
            let message = format!("`name` goes with a single file, which `{from}` is not");
            return Err(entry.fault(&format!("files.{index}.name"), message));
        }
        match files.iter().find(|path| !path.starts_with(&prefix)) {
            Some(stray) => Err(fault(format!("`{stray}` is not below the root `{root}`"))
                .help("set the rule's `root` to the part of the path that is left off")),
            None => Ok((files, prefix.len())),
        }
    }

    pub fn listing(&mut self, top: &str) -> Result<Rc<Vec<String>>> {
        if !self.listings.contains_key(top) {
            let mut paths = self.entry.folder.list(top)?;
            paths.retain(|path| path != FILE_NAME && top_folder(path) != SNAPSHOTS);
            self.listings.insert(top.to_owned(), paths.into());
        }
        Ok(self.listings[top].clone())
    }
}

/// The first part of a path or glob; empty if a wildcard makes it unknown.
pub fn top_folder(from: &str) -> &str {
    let first = tidy(from).split('/').next().unwrap_or_default();
    if first.contains(WILDCARDS) { "" } else { first }
}

fn tidy(path: &str) -> &str {
    let path = path.trim_start_matches("./").trim_end_matches('/');
    if path == "." { "" } else { path }
}

fn takes(from: &str, path: &str) -> bool {
    let names = |path: &str| {
        let rest = path.strip_prefix(from);
        rest.is_some_and(|rest| from.is_empty() || rest.is_empty() || rest.starts_with('/'))
            || fast_glob::glob_match(from, path)
    };
    names(path.trim_end_matches('/')) || path.strip_suffix(SUFFIX).is_some_and(names)
}

pub fn root_prefix(rule: &FileRule) -> String {
    let root = tidy(rule.root.as_deref().unwrap_or("files"));
    if root.is_empty() { String::new() } else { format!("{root}/") }
}

/// Whether one of the rule's `exclude` globs names the file, or a folder above it.
pub fn excludes(rule: &FileRule, path: &str) -> bool {
    let names = |glob: &str, path: &str| {
        takes(glob, path) || path.match_indices('/').any(|(end, _)| takes(glob, &path[..end]))
    };
    rule.exclude.iter().map(|glob| tidy(glob)).any(|glob| {
        names(glob, path)
            || path.strip_prefix(&root_prefix(rule)).is_some_and(|below| names(glob, below))
    })
}

/// Whether the rule of `job` would also take a file at `source`.
pub fn takes_too(entry: &Entry, job: &Job, source: &str) -> bool {
    let rule = &rules_of(entry)[job.rule];
    takes(tidy(&rule.from), source) && !excludes(rule, source) && rule.name.is_none()
}

pub fn check_count(entry: &Entry, files: usize) -> Result<()> {
    if files > limits::FILES {
        return Err(entry.fault("files", "the project is over the limit of 100,000 files"));
    }
    Ok(())
}

pub fn jobs(entry: &Entry, stack: &str, context: &Context) -> Result<Vec<Job>> {
    if let Some(reader) = &entry.reader {
        return reader.jobs(context);
    }
    let rules = rules_of(entry);
    let place = |index: usize, field: &str| entry.document.place(&format!("files.{index}.{field}"));
    let mut matcher = Matcher::new(entry);
    // Of the rules that take a file to the same `to` and `name`, the last one counts.
    let mut taken: BTreeMap<(String, &str, Option<&str>), (usize, usize)> = BTreeMap::new();
    let mut passes: Vec<Vec<(Context, String)>> = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        let is_active = rule.when.as_ref().map_or(Ok(true), |when| condition::holds(when, context));
        if !is_active.map_err(|error| error.at(place(index, "when")))? {
            passes.push(Vec::new());
            continue;
        }
        let to = rule.to.as_deref().unwrap_or(".");
        let (files, root_length) = matcher.matches(index, rule)?;
        for file in files.iter().filter(|_| rule.name.is_some()) {
            taken.remove(&(file.clone(), tidy(to), None));
        }
        let name = rule.name.as_deref();
        taken.extend(files.into_iter().map(|file| ((file, tidy(to), name), (index, root_length))));
        let contexts = contexts(rule, context).map_err(|e| e.at(place(index, "forEach")))?;
        let with_folder = |context: Context| {
            let folder = expand(entry, to, &context).map_err(|e| e.at(place(index, "to")))?;
            Ok((context, folder))
        };
        passes.push(contexts.into_iter().map(with_folder).collect::<Result<_>>()?);
    }
    if taken.is_empty() && entry.kind != Kind::Base && !rules.is_empty() {
        let message = format!("`{}` has no files for the stack `{stack}`", entry.id);
        return Err(entry.fault("files", message).help("list the stacks it serves in `stacks`"));
    }
    check_count(entry, taken.values().map(|(index, _)| passes[*index].len()).sum())?;

    let mut jobs = Vec::with_capacity(taken.len());
    for ((source, ..), (index, root_length)) in taken {
        let rule = &rules[index];
        for (context, folder) in &passes[index] {
            let path = destination(entry, rule, folder, &source[root_length..], context).map_err(
                |error| error.context(entry.folder.display(&source)).at(place(index, "from")),
            )?;
            let (render, on_conflict) = (rule.render != Some(false), rule.on_conflict);
            let item = rule.for_each.clone().map(|list| {
                (list, context.get_attr(rule.item_name()).unwrap_or_default().to_string())
            });
            jobs.push(Job {
                rule: index,
                item,
                source: source.clone(),
                path,
                context: context.clone(),
                render,
                once: rule.once,
                adapt_imports: rule.adapt_imports,
                on_conflict,
            });
        }
    }
    Ok(jobs)
}

fn contexts(rule: &FileRule, context: &Context) -> Result<Vec<Context>> {
    let Some(list) = &rule.for_each else { return Ok(vec![context.clone()]) };
    let items = context.get_attr(list).unwrap_or_default();
    if items.kind() != minijinja::value::ValueKind::Seq {
        return Err(Error::new(format!("`forEach` names `{list}`, which is no list variable")));
    }
    let items = items.try_iter().into_iter().flatten();
    Ok(items.map(|item| template::with(context, rule.item_name(), item.to_string())).collect())
}

/// `to` and `name` have tags or tokens, never both, so that an answer is not expanded twice.
pub fn expand(entry: &Entry, field: &str, context: &Context) -> Result<String> {
    if template::has_tags(field) {
        return Ok(entry.engine().field(field, context)?.into_owned());
    }
    path_token::expand(field, context)
}

fn destination(
    entry: &Entry,
    rule: &FileRule,
    folder: &str,
    below_root: &str,
    context: &Context,
) -> Result<TreePath> {
    let below_root = match &rule.name {
        Some(name) => {
            let above = &below_root[..below_root.rfind('/').map_or(0, |slash| slash + 1)];
            let name = expand(entry, name, context)?;
            if matches!(name.as_str(), "" | ".") || name.contains('/') {
                return Err(Error::new(format!("{name:?} is not the name of a file"))
                    .help("the folder belongs in `to`"));
            }
            path_token::expand(above, context)? + &name
        }
        None if rule.render == Some(false) => path_token::expand(below_root, context)?,
        None => path_token::expand(below_root.strip_suffix(SUFFIX).unwrap_or(below_root), context)?,
    };
    let folder = if folder.is_empty() { "." } else { folder };
    in_project(&format!("{folder}/{below_root}"))
}

/// A path that a blueprint may write to.
pub fn in_project(path: &str) -> Result<TreePath> {
    let path = TreePath::new(path)?;
    if path.is_in_record() {
        return Err(Error::new(format!("`{path}` is inside the project's record")));
    }
    Ok(path)
}
