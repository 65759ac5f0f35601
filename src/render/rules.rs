//! From a blueprint's file rules to a list of what to render where.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use crate::blueprint::{FILE_NAME, FileRule, Kind, OnConflict};
use crate::catalogue::{Entry, SNAPSHOTS};
use crate::error::{Error, Result};
use crate::limits;
use crate::template::{self, Context, condition, path_token};
use crate::tree::TreePath;

const SUFFIX: &str = ".tmpl";
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

#[derive(Clone)]
pub struct Job {
    /// The index of its file rule.
    pub rule: usize,
    pub source: String,
    pub path: TreePath,
    pub context: Context,
    pub render: bool,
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
        let files: Vec<String> = candidates.filter(|path| takes(from, path)).cloned().collect();
        if files.is_empty() {
            return Err(fault(format!("`{from}` matches no file of `{}`", entry.id)));
        }
        let root = tidy(rule.root.as_deref().unwrap_or("files"));
        let prefix = if root.is_empty() { String::new() } else { format!("{root}/") };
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
    names(path) || path.strip_suffix(SUFFIX).is_some_and(names)
}

/// Whether the rule of `job` would also take a file at `source`.
pub fn takes_too(entry: &Entry, job: &Job, source: &str) -> bool {
    takes(tidy(&rules_of(entry)[job.rule].from), source)
}

pub fn check_count(entry: &Entry, files: usize) -> Result<()> {
    if files > limits::FILES {
        return Err(entry.fault("files", "the project is over the limit of 100,000 files"));
    }
    Ok(())
}

pub fn jobs(entry: &Entry, stack: &str, context: &Context) -> Result<Vec<Job>> {
    let rules = rules_of(entry);
    let place = |index: usize, field: &str| entry.document.place(&format!("files.{index}.{field}"));
    let mut matcher = Matcher::new(entry);
    // Of the rules that take a file to the same `to`, the last one counts.
    let mut taken: BTreeMap<(String, &str), (usize, usize)> = BTreeMap::new();
    let mut passes: Vec<Vec<(Context, String)>> = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        let is_active = rule.when.as_ref().map_or(Ok(true), |when| condition::holds(when, context));
        if !is_active.map_err(|error| error.at(place(index, "when")))? {
            passes.push(Vec::new());
            continue;
        }
        let to = rule.to.as_deref().unwrap_or(".");
        let (files, root_length) = matcher.matches(index, rule)?;
        taken.extend(files.into_iter().map(|file| ((file, tidy(to)), (index, root_length))));
        let contexts = contexts(rule, context).map_err(|e| e.at(place(index, "forEach")))?;
        let with_folder = |context: Context| {
            let folder = folder(entry, to, &context).map_err(|e| e.at(place(index, "to")))?;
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
    for ((source, _), (index, root_length)) in taken {
        let rule = &rules[index];
        for (context, folder) in &passes[index] {
            let path = destination(folder, &source[root_length..], context).map_err(|error| {
                error.context(entry.folder.display(&source)).at(place(index, "from"))
            })?;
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
    Ok(items.map(|item| template::with(context, rule.item_name(), &item.to_string())).collect())
}

/// `to` has tags or tokens, never both, so that an answer is not expanded a second time.
fn folder(entry: &Entry, to: &str, context: &Context) -> Result<String> {
    if template::has_tags(to) {
        return Ok(entry.engine().field(to, context)?.into_owned());
    }
    path_token::expand(to, context)
}

fn destination(folder: &str, below_root: &str, context: &Context) -> Result<TreePath> {
    let below_root = below_root.strip_suffix(SUFFIX).unwrap_or(below_root);
    let folder = if folder.is_empty() { "." } else { folder };
    let path = TreePath::new(&format!("{folder}/{}", path_token::expand(below_root, context)?))?;
    if path.is_in_record() {
        return Err(Error::new(format!("`{path}` is inside the project's record")));
    }
    Ok(path)
}
