//! `blueprint pull`: carries the edits made in a generated project back into its templates.

mod drafts;
mod hunks;
mod new_files;
mod origin;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use drafts::Drafts;
use origin::{Obstacle, Origin};
use serde::Serialize;

use crate::command::{self, Edited, Inputs, Pins};
use crate::formats::record::Record;
use crate::formats::tree::{File, Tree, TreePath};
use crate::merge::lines;
use crate::steps::answers::Given;
use crate::steps::catalogue::Catalogue;
use crate::steps::commit::Project;
use crate::steps::reconcile::Last;
use crate::steps::render::{self, imports, rules};
use crate::steps::resolve::{self, Tie};
use crate::support::error::{Error, Result};
use crate::support::text::Style;

pub struct PullOptions<'a> {
    /// Folders that stand in for the project's git sources or for built-in blueprints.
    pub sources: &'a [String],
    /// Files and folders of the project that are to become templates.
    pub new: &'a [PathBuf],
    pub dry_run: bool,
}

#[derive(Default, Serialize)]
pub struct PullReport {
    pub pulled: Vec<Pulled>,
    pub left: Vec<Left>,
    pub notices: Vec<String>,
    /// Of the templates.
    pub diff: String,
}

#[derive(Serialize, PartialEq)]
pub struct Pulled {
    pub path: TreePath,
    pub template: String,
}

/// An edit that the author has to carry over by hand.
#[derive(Serialize)]
pub struct Left {
    pub path: TreePath,
    pub line: Option<usize>,
    pub reason: String,
}

struct Pull<'a> {
    root: &'a Path,
    catalogue: &'a Catalogue,
    origins: &'a BTreeMap<TreePath, Vec<Origin<'a>>>,
    /// What the templates gave when the command started.
    rendered: Tree,
    drafts: Drafts,
    /// The last render of each file, with the edits that the templates now have.
    caught_up: Tree,
    report: PullReport,
}

pub fn pull(folder: &Path, options: &PullOptions) -> Result<PullReport> {
    if !Record::exists_in(folder) {
        return Err(Error::new(format!("{} is not a generated project", folder.display()))
            .help("name the folder that holds `.groundplan/`"));
    }
    let project = Project::open(folder)?;
    let root = project.root();
    let (record, last) = (Record::read(root)?, Last::read(root)?);
    let unresolved = last.unresolved(root, &record.moved);
    Error::all(unresolved.iter().map(crate::steps::plan::Conflict::to_error))?;
    let catalogue = &command::catalogue(options.sources, &record, root, Pins::Keep)?;
    let selection = &resolve::resolve(catalogue, &record.stack, &record.blueprints, Tie::Refuse)?;
    if selection.template().is_some() {
        return Err(Error::new("edits cannot be pulled into a Copier or cookiecutter template")
            .help("`groundplan diff` shows them, for you to carry over by hand"));
    }
    let (found, recorded, given) = (record.project.as_ref(), &record.answers, &Given::default());
    let layers = Inputs { catalogue, selection, found, recorded, given }.render(None)?.layers;

    let mut origins: BTreeMap<TreePath, Vec<Origin>> = BTreeMap::new();
    for &entry in &selection.entries {
        for job in rules::jobs(entry, &record.stack, &layers.context)? {
            origins.entry(job.path.clone()).or_default().push(Origin { entry, job });
        }
    }
    origins.values_mut().for_each(origin::keep_effective);
    let mut pull = Pull {
        root,
        catalogue,
        origins: &origins,
        rendered: render::combine(layers.layers)?.tree,
        drafts: Drafts::default(),
        caught_up: Tree::new(),
        report: PullReport::default(),
    };
    for edited in command::edits(root, &last)? {
        pull.edited_file(&edited)?;
    }
    pull.new_files(options.new)?;

    // If the project does not follow the folder, its next update would take the edits back.
    let is_followed = |origin: &Origin| {
        origin.entry.source.is_none_or(|index| {
            let from = catalogue.sources[index].location.seen_from(root);
            record.sources.iter().any(|source| source.from == from)
        })
    };
    let follows_all = origins.values().flatten().all(is_followed);
    if !follows_all && !pull.report.pulled.is_empty() {
        let advice =
            "to keep working this way, run `groundplan update --from FOLDER` in the project";
        pull.report.notices.push(advice.to_owned());
    }
    pull.report.diff = pull.drafts.diff();
    if !options.dry_run {
        pull.drafts.commit(&project)?;
    }
    // Without this, a second edit of a pulled line would seem to clash with the first.
    if !options.dry_run && follows_all {
        project.commit(&last.plan_with(pull.caught_up)?)?;
    }
    Ok(pull.report)
}

impl Pull<'_> {
    fn edited_file(&mut self, edited: &Edited) -> Result<()> {
        let Edited { path, rendered: last, now, was_there_first, .. } = edited;
        let origins = self.origins.get(path).map_or(&[][..], Vec::as_slice);
        let reason = match (origins, now) {
            _ if *was_there_first => {
                let notice = format!("{path} was passed over: the project had it first");
                self.report.notices.push(notice);
                return Ok(());
            }
            ([], None) => return Ok(()),
            _ if edited.has_hidden_lines => "your edits to it may hold a secret".to_owned(),
            ([], Some(_)) => "no template makes this file any more".to_owned(),
            ([origin, ..], None) => {
                format!("it is gone; if that is meant, delete {}", origin.name())
            }
            ([origin, ..], _) if !origins.iter().any(|origin| self.is_in_folder(origin)) => {
                not_in_folder(origin)
            }
            (_, Some(now)) if last.text().is_some() && now.text().is_some() => {
                return self.edited_text(path, origins, last, now);
            }
            ([origin], Some(now)) if self.drafts.get(origin)?.content.same_as(&last.content) => {
                self.take(path, origin, now.clone())?;
                self.caught_up.insert(path.clone(), now.clone());
                return Ok(());
            }
            ([origin, ..], _) => format!("it is not text, and {} differs too", origin.name()),
        };
        self.leave(path, None, reason);
        Ok(())
    }

    fn edited_text(
        &mut self,
        path: &TreePath,
        origins: &[Origin],
        last: &File,
        now: &File,
    ) -> Result<()> {
        let mut base = plain(last);
        let (edited, first_left) = (plain(now), self.report.left.len());
        let as_written = self.with_written_imports(&origins[0], path, &edited);
        let (edited_lines, written_lines) = (hunks::lines(&edited), hunks::lines(&as_written));
        // From the last to the first, so that taking one leaves the others' line numbers true.
        for hunk in hunks::between(&base, &edited).into_iter().rev() {
            let wanted =
                hunks::replace(&base, hunk.old.clone(), &edited_lines[hunk.new.clone()].concat());
            let current = match origins {
                [only] => only.render(&plain(&self.drafts.get(only)?))?,
                _ => self.rendered.get(path).map(plain).unwrap_or_default(),
            };
            let is_in_templates = lines::merge(&base, &current, &wanted) == (current, false);
            let new = written_lines[hunk.new.clone()].concat();
            if !is_in_templates
                && let Some(reason) = self.hunk(origins, (&base, &hunk.old), &new)?
            {
                self.leave(path, Some(hunk.new.start + 1), reason);
            } else {
                base = wanted;
            }
        }
        self.report.left[first_left..].reverse();

        let mut executable = last.executable;
        if now.executable != executable && self.is_in_folder(&origins[0]) {
            executable = now.executable;
            self.take(path, &origins[0], File { executable, ..self.drafts.get(&origins[0])? })?;
        }
        let caught_up = File { executable, ..in_style_of(last, base) };
        self.caught_up.extend((caught_up != *last).then(|| (path.clone(), caught_up)));
        Ok(())
    }

    /// Puts one edit into the one template that can take it, or says why not.
    fn hunk(
        &mut self,
        origins: &[Origin],
        old: (&str, &std::ops::Range<usize>),
        new: &str,
    ) -> Result<Option<String>> {
        let (mut takers, mut obstacles) = (Vec::new(), Vec::new());
        for origin in origins {
            let template = self.drafts.get(origin)?;
            match origin.edited(&plain(&template), old, new)? {
                Ok(draft) => takers.push((origin, in_style_of(&template, draft))),
                Err(obstacle) => obstacles.push((obstacle, origin.name())),
            }
        }
        let all = || origins.iter().map(Origin::name).collect::<Vec<_>>().join(", ");
        Ok(Some(match (takers.pop(), obstacles.into_iter().max()) {
            (Some((origin, _)), _) if !self.is_in_folder(origin) => not_in_folder(origin),
            (Some((origin, draft)), _) if takers.is_empty() => {
                return self.take(&origin.job.path, origin, draft).map(|()| None);
            }
            (None, Some((Obstacle::Tag, template))) => format!("it meets a tag in {template}"),
            (None, Some((Obstacle::Name(name), template))) => needs_tag(&name, &template),
            _ if origins.len() == 1 => format!("{} has changed here too", all()),
            _ => format!("it could belong to any of {}", all()),
        }))
    }

    /// Undoes `adaptImports`, so that what goes into a template ends in `.js`.
    fn with_written_imports(&self, origin: &Origin, path: &TreePath, text: &str) -> String {
        let Some(suffix) = imports::suffix_for(&origin.job) else { return text.to_owned() };
        let folder = self.root.join(path.folders().next_back().unwrap_or_default());
        let is_module = |stem: &str| {
            ["ts", "tsx", "js"].iter().any(|kind| folder.join(format!("{stem}.{kind}")).is_file())
        };
        imports::as_written(text, &suffix, is_module).into_owned()
    }

    fn is_in_folder(&self, origin: &Origin) -> bool {
        origin.entry.source.is_some_and(|index| self.catalogue.sources[index].commit.is_none())
    }

    fn take(&mut self, path: &TreePath, origin: &Origin, template: File) -> Result<()> {
        self.drafts.set(origin, template)?;
        let pulled = Pulled { path: path.clone(), template: origin.name() };
        if !self.report.pulled.contains(&pulled) {
            self.report.pulled.push(pulled);
        }
        Ok(())
    }

    fn leave(&mut self, path: &TreePath, line: Option<usize>, reason: String) {
        self.report.left.push(Left { path: path.clone(), line, reason });
    }
}

fn not_in_folder(origin: &Origin) -> String {
    format!("`{}` is not from a folder; name a checkout of it with `--from`", origin.entry.id)
}

fn needs_tag(name: &str, template: &str) -> String {
    format!("it says `{name}`, which needs a tag in {template}")
}

/// A file's text with plain line ends.
fn plain(file: &File) -> String {
    Style::strip(file.text().unwrap_or_default()).into_owned()
}

fn in_style_of(file: &File, text: String) -> File {
    let style = Style::of(file.text().unwrap_or_default());
    File { executable: file.executable, ..File::plain(style.apply(text)) }
}
