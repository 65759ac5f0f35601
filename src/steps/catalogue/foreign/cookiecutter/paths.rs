//! Which of a cookiecutter template's files land where, and what they hold.

use std::collections::BTreeMap;
use std::sync::PoisonError;

use super::super::files::{Child, Count, joined};
use super::super::pattern::Patterns;
use super::variables::PATHS;
use super::{Cookiecutter, binary};
use crate::formats::tree::{Content, File, TreePath};
use crate::steps::answers::{FACTS, Facts};
use crate::steps::render::rules::Job;
use crate::support::error::{Error, Place, Result};
use crate::template::{Context, Work};

/// The fact that holds the patterns of cruft's `skip`.
pub const LEFT_ALONE: &str = "leftAlone";
/// Python learns a file's line ends from the first block that it reads.
const FIRST_BLOCK: usize = 8192;

struct Walk<'a> {
    reader: &'a Cookiecutter,
    context: &'a Context,
    count: Count,
    /// A later file takes the place of an earlier one.
    jobs: BTreeMap<TreePath, Job>,
}

fn facts_of(context: &Context) -> Option<std::sync::Arc<Facts>> {
    context.get_attr(FACTS).ok()?.downcast_object()
}

pub fn jobs(reader: &Cookiecutter, context: &Context) -> Result<Vec<Job>> {
    name(reader, &reader.top, &reader.top, context)?;
    let mut walk = Walk { reader, context, count: Count::default(), jobs: BTreeMap::new() };
    walk.folder(&reader.top)?;
    let left_alone = facts_of(context).and_then(|facts| facts.get(LEFT_ALONE)).unwrap_or_default();
    let left_alone = left_alone
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|glob| Some(format!("/{}", glob.as_str()?)));
    let left_alone =
        Patterns::gitignore(left_alone.collect::<Vec<_>>().iter().map(String::as_str))?;
    Ok(super::super::without_filled_folders(walk.jobs)
        .into_iter()
        .map(|job| Job { once: left_alone.picks(job.path.as_str()), ..job })
        .collect())
}

/// Renders `template`, which is the path of `source` or a part of it.
pub fn name(
    reader: &Cookiecutter,
    source: &str,
    template: &str,
    context: &Context,
) -> Result<String> {
    let place = || Place::at(reader.setting.files.display(source), template, 1, 1);
    let rendered = reader.jinja.field(template, template, context, &reader.work);
    rendered.map(|rendered| rendered.text).map_err(|error| error.context("in the name").at(place()))
}

impl Walk<'_> {
    fn folder(&mut self, folder: &str) -> Result<()> {
        let reader = self.reader;
        let (folders, files): (Vec<Child>, Vec<Child>) =
            reader.setting.files.children(folder)?.into_iter().partition(|child| child.is_folder);
        let below = |child: &Child| child.path[reader.top.len() + 1..].to_owned();
        let (copied, rendered): (Vec<_>, Vec<_>) =
            folders.iter().partition(|child| reader.copied.picks(&below(child)));
        for child in copied.iter().chain(&rendered) {
            let path = name(reader, &child.path, &below(child), self.context)?;
            if path.is_empty() || path.ends_with('/') {
                return Err(Error::new(format!(
                    "the name of the folder {} renders as nothing, which cookiecutter refuses too",
                    reader.setting.files.display(&child.path)
                )));
            }
            self.add(child, &path, false)?;
            if reader.copied.picks(&below(child)) {
                self.copy(&child.path, &path)?;
            }
        }
        for child in &files {
            let path = name(reader, &child.path, &below(child), self.context)?;
            let is_folder = path.is_empty()
                || path.ends_with('/')
                || self.jobs.get(path.as_str()).is_some_and(|job| job.source.ends_with('/'));
            if !is_folder {
                self.add(child, &path, !reader.copied.picks(&below(child)))?;
            }
        }
        // A link to a folder comes out as an empty folder.
        rendered
            .iter()
            .filter(|child| !child.is_link)
            .try_for_each(|child| self.folder(&child.path))
    }

    /// Inside a copied folder, not even names are rendered.
    fn copy(&mut self, folder: &str, to: &str) -> Result<()> {
        for child in self.reader.setting.files.children(folder)? {
            let path = joined(to, &child.name);
            self.add(&child, &path, false)?;
            if child.is_folder {
                self.copy(&child.path, &path)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, child: &Child, path: &str, render: bool) -> Result<()> {
        self.count.one_more()?;
        let source = if child.is_folder { format!("{}/", child.path) } else { child.path.clone() };
        let job = Job { render, ..self.reader.setting.job(source, path, self.context)? };
        self.jobs.insert(job.path.clone(), job);
        Ok(())
    }
}

pub fn render(reader: &Cookiecutter, job: &Job, work: &Work) -> Result<File> {
    let files = &reader.setting.files;
    let mut file = files.read_child(&job.source)?;
    let Content::Text(source) = &mut file.content else { return Ok(file) };
    let file_name = job.source.rsplit('/').next().unwrap_or_default();
    if !job.render || binary::is_taken_for_binary(file_name, source) {
        return Ok(file);
    }
    let mut text = reader
        .jinja
        .render(&files.display(&job.source), job.path.as_str(), source, &job.context, work)?
        .text;
    let newline = reader
        .variables
        .get("_new_lines")
        .and_then(|newline| newline.as_str())
        .filter(|newline| !newline.is_empty());
    match newline.unwrap_or_else(|| line_end(source)) {
        "\n" => {}
        newline => text = text.replace('\n', newline),
    }
    if text != *source {
        keep_shown_paths(source, &text, &job.context);
        if binary::is_in_doubt(source) {
            let notice = format!(
                "`{}` is rendered. cookiecutter 2.7 may take it for binary and leave its tags in, since its 512th byte is inside a character.",
                job.path
            );
            reader.notices.lock().unwrap_or_else(PoisonError::into_inner).insert(notice);
        }
    }
    *source = text.into();
    Ok(file)
}

/// Of those that a file has, the first of CR, LF and CRLF.
fn line_end(source: &str) -> &'static str {
    let first_line = source.find(['\r', '\n']).unwrap_or(0);
    let read = &source.as_bytes()[..source.len().min((first_line / FIRST_BLOCK + 1) * FIRST_BLOCK)];
    let pairs = memchr::memmem::find_iter(read, "\r\n").count();
    let is_cut = read.ends_with(b"\r") && read.len() < source.len();
    let count = |byte: u8| memchr::memchr_iter(byte, read).count();
    match () {
        () if count(b'\r') > pairs + usize::from(is_cut) => "\r",
        () if count(b'\n') > pairs || pairs == 0 => "\n",
        () => "\r\n",
    }
}

/// A path of this computer goes into the record only if the project's files have it anyway.
fn keep_shown_paths(source: &str, rendered: &str, context: &Context) {
    let (Some(facts), Ok(values)) = (facts_of(context), context.get_attr("cookiecutter")) else {
        return;
    };
    for (name, fact) in PATHS {
        let path = values.get_attr(name).unwrap_or_default().to_string();
        if source.contains(name) || (rendered.contains(name) && rendered.contains(&path)) {
            facts.get_or_keep(fact, || path.into());
        }
    }
}
