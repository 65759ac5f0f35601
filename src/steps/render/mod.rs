//! Step 4: the project as a tree in memory.

mod combine;
pub mod imports;
pub mod rules;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

pub use combine::{Policy, Render, combine};
use rayon::prelude::*;
use rules::Job;

use crate::formats::blueprint::{Kind, OnConflict};
use crate::formats::tree::archive::Origin;
use crate::formats::tree::{Content, File, Tree, TreePath};
use crate::steps::answers::{self, Answers};
use crate::steps::catalogue::Entry;
use crate::steps::resolve::Selection;
use crate::support::error::{Error, Result};
use crate::support::layout::{Files, Layout};
use crate::support::limits;
use crate::template::{Context, Work};

/// What each blueprint adds, before those that share a path are combined.
pub struct Layers<'a> {
    pub layers: Vec<Layer<'a>>,
    pub layout: Layout,
    pub context: Context,
    pub items: Items,
    /// The files that are created and then left to the project's owner.
    pub once: BTreeSet<TreePath>,
    /// Folders to create even if no file lands in them, each with its blueprint.
    pub folders: Vec<(&'a Entry, TreePath)>,
    pub origins: Origins,
}

/// For each path, the first template that was rendered to it.
pub type Origins = HashMap<TreePath, Origin>;

/// The paths that `forEach` made, by list and item.
pub type Items = BTreeMap<(String, String), Vec<TreePath>>;

pub struct Layer<'a> {
    pub entry: &'a Entry,
    pub files: Vec<(TreePath, File, OnConflict)>,
}

impl Layer<'_> {
    pub fn to_tree(&self) -> Tree {
        self.files.iter().map(|(path, file, _)| (path.clone(), file.clone())).collect()
    }
}

/// `found` is the layout of a project that no base made.
pub fn render<'a>(
    selection: &Selection<'a>,
    answers: &Answers,
    found: Option<&Layout>,
) -> Result<Layers<'a>> {
    let values = &answers.values;
    let usual = answers::first_layout(selection, values, found);
    let for_base = answers::context(selection, answers, &usual);
    let render_with = |entries: &[&'a Entry], layout: &Layout| {
        let context = answers::context(selection, answers, layout);
        render_layers(entries, &selection.stack, &for_base, context, layout.clone())
    };
    // Overlays learn the layout from the base's files, as they would from a project on disk. It is
    // nearly always the usual one, so they do not wait for the base but start again if it is not.
    let rendered: Result<Layers> = render_with(&selection.entries, &usual);
    let bases = selection.bases();
    // A template alone has no use for a layout, and its manifest need not be one that we can read.
    if bases.is_empty() || selection.entries.iter().all(|entry| entry.reader.is_some()) {
        return rendered;
    }
    let read = |files: BTreeMap<&str, &File>| {
        let layout =
            Layout::read(Files::Rendered(&files), &selection.stack, answers::project_name(values))?;
        // To an overlay, what a template makes is a project that was there before.
        Ok(Layout { existing: selection.template().is_some(), ..layout })
    };
    let layout_of = |rendered: &Layers| match bases.len() {
        1 => read(
            rendered.layers[0].files.iter().map(|(path, file, _)| (path.as_str(), file)).collect(),
        ),
        _ => {
            let Render { tree, .. } = combine(render_with(&bases, &usual)?.layers)?;
            read(tree.iter().map(|(path, file)| (path.as_str(), file)).collect())
        }
    };
    let layout = match &rendered {
        Ok(rendered) => layout_of(rendered)?,
        Err(_) => layout_of(&render_with(&bases, &usual)?)?,
    };
    if layout == usual {
        return rendered;
    }
    drop(rendered);
    render_with(&selection.entries, &layout)
}

#[derive(Default)]
struct Tally {
    bytes: AtomicU64,
    work: Work,
}

fn render_layers<'a>(
    entries: &[&'a Entry],
    stack: &str,
    for_base: &Context,
    context: Context,
    layout: Layout,
) -> Result<Layers<'a>> {
    let jobs_of = |entry: &&Entry| {
        rules::jobs(entry, stack, if entry.kind == Kind::Base { for_base } else { &context })
    };
    let (mut jobs, mut counts, mut items) = (Vec::new(), Vec::new(), Items::new());
    let (mut once, mut folders, mut origins) = (BTreeSet::new(), Vec::new(), Origins::new());
    for (&entry, own) in entries.iter().zip(entries.par_iter().map(jobs_of).collect::<Vec<_>>()) {
        let mut own = own?;
        rules::check_count(entry, jobs.len() + own.len())?;
        let empty = own.extract_if(.., |job| job.source.ends_with('/'));
        folders.extend(empty.map(|job| (entry, job.path)));
        once.extend(own.iter().filter(|job| job.once).map(|job| job.path.clone()));
        counts.push(own.len());
        for Job { path, source, item, .. } in &own {
            let (blueprint, template) = (entry.id.clone(), source.clone());
            let item = item.as_ref().map(|(_, item)| item.clone());
            origins.entry(path.clone()).or_insert(Origin { blueprint, template, item });
        }
        for (item, job) in own.iter_mut().filter_map(|job| Some((job.item.take()?, job))) {
            items.entry(item).or_default().push(job.path.clone());
        }
        jobs.extend(own.into_iter().map(|job| (entry, job)));
    }
    let tally = &Tally::default();
    // Jobs after a failed one are skipped and those before it are not, so the error is always
    // the first in order.
    let first_failure = AtomicUsize::new(usize::MAX);
    let attempt = |(index, (entry, job))| {
        let failed = |_: &Error| _ = first_failure.fetch_min(index, Ordering::Relaxed);
        (index < first_failure.load(Ordering::Relaxed))
            .then(|| run(entry, job, tally).inspect_err(failed))
    };
    // The slow files, such as docs, stand side by side, so any job may go to any thread.
    let results: Vec<_> = jobs.into_par_iter().with_max_len(1).enumerate().map(attempt).collect();
    let mut files = results.into_iter().flatten();
    let layer = |(&entry, count)| {
        Ok(Layer { entry, files: files.by_ref().take(count).collect::<Result<_>>()? })
    };
    let layers = entries.iter().zip(counts).map(layer).collect::<Result<_>>()?;
    Ok(Layers { layers, layout, context, items, once, folders, origins })
}

fn run(entry: &Entry, job: Job, tally: &Tally) -> Result<(TreePath, File, OnConflict)> {
    let mut file = match &entry.reader {
        Some(reader) => reader.render(&job, &tally.work)?,
        None => entry.folder.read(&job.source)?,
    };
    match &mut file.content {
        Content::Text(text) if job.render && entry.reader.is_none() => {
            if let Some(rendered) =
                entry.engine().file(&job.source, text, &job.context, &tally.work)?
            {
                *text = rendered.into();
            }
        }
        Content::Link(target) if job.path.follow(target).is_none_or(|to| to.is_in_record()) => {
            let link = entry.folder.display(&job.source);
            return Err(Error::new(format!("the link {link} would lead out of the project")));
        }
        _ => {}
    }
    imports::adapt_file(&job, &mut file);
    let size = file.content.bytes().len() as u64;
    if tally.bytes.fetch_add(size, Ordering::Relaxed) + size > limits::OUTPUT_BYTES {
        return Err(Error::new("the project is over the limit of 1 GiB of output"));
    }
    Ok((job.path, file, job.on_conflict))
}
