//! Step 4: the project as a tree in memory.

mod combine;
pub mod rules;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

pub use combine::{Policy, Render, combine};
use rayon::prelude::*;
use rules::Job;

use crate::answers::{self, Values};
use crate::blueprint::{Kind, OnConflict};
use crate::catalogue::Entry;
use crate::error::{Error, Result};
use crate::layout::{Files, Layout};
use crate::limits;
use crate::resolve::Selection;
use crate::template::{Context, Work};
use crate::tree::{Content, File, Tree, TreePath};

/// What each blueprint adds, before those that share a path are combined.
pub struct Layers<'a> {
    pub layers: Vec<Layer<'a>>,
    pub layout: Layout,
    pub context: Context,
    pub items: Items,
}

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
    values: &Values,
    found: Option<&Layout>,
) -> Result<Layers<'a>> {
    let mut layout = answers::first_layout(selection, values, found);
    let mut context = answers::context(selection, values, &layout);
    let mut tally = Tally::default();
    let bases = selection.entries.iter().take_while(|entry| entry.kind == Kind::Base).count();
    let (base, overlays) = selection.entries.split_at(bases);

    // Overlays learn the layout from the base's files, just as they would from a project on disk.
    let mut layers = render_layers(base, &selection.stack, &context, &mut tally)?;
    if let Some(base) = layers.first() {
        let files = Files::Rendered(&base.files.iter().map(|(p, f, _)| (p.as_str(), f)).collect());
        let read = Layout::read(files, &selection.stack, answers::project_name(values))?;
        if read != layout {
            context = answers::context(selection, values, &read);
            layout = read;
        }
    }
    layers.extend(render_layers(overlays, &selection.stack, &context, &mut tally)?);
    Ok(Layers { layers, layout, context, items: tally.items })
}

#[derive(Default)]
struct Tally {
    files: usize,
    bytes: AtomicU64,
    work: Work,
    items: Items,
}

fn render_layers<'a>(
    entries: &[&'a Entry],
    stack: &str,
    context: &Context,
    tally: &mut Tally,
) -> Result<Vec<Layer<'a>>> {
    let (mut jobs, mut counts) = (Vec::new(), Vec::new());
    for &entry in entries {
        let own = rules::jobs(entry, stack, context, limits::FILES - tally.files)?;
        tally.files += own.len();
        counts.push(own.len());
        for (item, job) in own.iter().filter_map(|job| Some((job.item.clone()?, job))) {
            tally.items.entry(item).or_default().push(job.path.clone());
        }
        jobs.extend(own.into_iter().map(|job| (entry, job)));
    }
    // Jobs after a failed one are skipped and those before it are not, so the error is always
    // the first in order.
    let first_failure = AtomicUsize::new(usize::MAX);
    let attempt = |(index, (entry, job))| {
        let failed = |_: &Error| _ = first_failure.fetch_min(index, Ordering::Relaxed);
        (index < first_failure.load(Ordering::Relaxed))
            .then(|| run(entry, job, tally).inspect_err(failed))
    };
    let results: Vec<_> = jobs.into_par_iter().enumerate().map(attempt).collect();
    let mut files = results.into_iter().flatten();
    let layer = |(&entry, count)| {
        Ok(Layer { entry, files: files.by_ref().take(count).collect::<Result<_>>()? })
    };
    entries.iter().zip(counts).map(layer).collect()
}

fn run(entry: &Entry, job: Job, tally: &Tally) -> Result<(TreePath, File, OnConflict)> {
    let mut file = entry.folder.read(&job.source)?;
    match &mut file.content {
        Content::Text(text) if job.render => {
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
    let size = file.content.bytes().len() as u64;
    if tally.bytes.fetch_add(size, Ordering::Relaxed) + size > limits::OUTPUT_BYTES {
        return Err(Error::new("the project is over the limit of 1 GiB of output"));
    }
    Ok((job.path, file, job.on_conflict))
}
