//! Which of a Copier template's files land where, and what they hold.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;

use super::super::files::{Child, Count, joined};
use super::super::pattern::Patterns;
use super::scope::Scope;
use super::{Copier, with};
use crate::formats::tree::{Content, File, TreePath};
use crate::steps::render::rules::Job;
use crate::support::error::{Error, Place, Result};
use crate::template::jinja::PurePath;
use crate::template::python::collection::own_copy;
use crate::template::{Context, Work};

/// Marks in its context a job whose link is to stay a link.
const STAYS_A_LINK: &str = "__stays_a_link";

struct Walk<'a> {
    copier: &'a Copier,
    suffix: String,
    answers_file: String,
    keeps_links: bool,
    excluded: Patterns,
    once: Patterns,
    count: Count,
    jobs: BTreeMap<TreePath, Job>,
}

/// Where a source folder lands, and what its files see there.
#[derive(Clone)]
struct Target {
    path: String,
    context: Context,
    /// The items of the `yield` tags on the way.
    items: Vec<String>,
}

pub fn jobs(copier: &Copier, context: &Context) -> Result<Vec<Job>> {
    let settings = &copier.settings;
    // Every render is that of a new project, so that one with no change shows no difference.
    let on_copy = with(context, [("_copier_operation", "copy".into())]);
    let patterns = |key: &str, sources: Vec<String>, context: &Context| {
        let rendered = sources
            .iter()
            .map(|source| copier.field(key, source, context))
            .collect::<Result<Vec<_>>>()?;
        Patterns::gitignore(rendered.iter().flat_map(|text| text.lines()))
            .map_err(|error| copier.at(key, error))
    };
    let on_update = patterns(
        "_exclude",
        settings.exclusions(),
        &with(context, [("_copier_operation", "update".into())]),
    )?;
    let mut walk = Walk {
        copier,
        suffix: copier.suffix(),
        answers_file: context
            .downcast_object_ref::<Scope>()
            .map(|scope| scope.read(|known| PurePath::new(&known.answers_file).to_string()))
            .unwrap_or_default(),
        keeps_links: settings.get("_preserve_symlinks").is_some_and(minijinja::Value::is_true),
        excluded: patterns("_exclude", settings.exclusions(), &on_copy)?,
        once: patterns(
            "_skip_if_exists",
            settings.items("_skip_if_exists").iter().map(ToString::to_string).collect(),
            context,
        )?,
        count: Count::default(),
        jobs: BTreeMap::new(),
    };
    let top = copier.field(
        "_subdirectory",
        &settings.text("_subdirectory").unwrap_or_default(),
        context,
    )?;
    let top = PurePath::new(&top).to_string();
    let root = Target { path: String::new(), context: context.clone(), items: Vec::new() };
    walk.folder(if top == "." { "" } else { &top }, &root)
        .map_err(|error| copier.at("_subdirectory", error))?;

    let mut jobs: Vec<Job> = super::super::without_filled_folders(walk.jobs);
    // A file that updates exclude is as good as the owner's.
    jobs.iter_mut().for_each(|job| job.once |= on_update.picks(job.path.as_str()));
    Ok(jobs)
}

impl Walk<'_> {
    fn folder(&mut self, folder: &str, target: &Target) -> Result<()> {
        let children = self.copier.setting.files.children(folder)?;
        for child in &children {
            self.count.one_more()?;
            let is_hidden = !self.suffix.is_empty()
                && children
                    .binary_search_by_key(&&*(child.name.clone() + &self.suffix), |other| {
                        &other.name
                    })
                    .is_ok();
            let is_template = child.name.ends_with(&self.suffix);
            let is_folder = child.is_folder && !(child.is_link && self.keeps_links);
            let has_suffix = is_template && !self.suffix.is_empty();
            // Copier takes off the last extension, whatever the suffix is.
            let stem = child
                .name
                .rsplit_once('.')
                .map(|(stem, _)| stem)
                .filter(|stem| has_suffix && !stem.is_empty());
            let own = if is_hidden {
                Vec::new()
            } else {
                self.targets(child, stem.unwrap_or(&child.name), target)?
            };
            for own in &own {
                // Copier also looks for the template that hides a file at the top of its source.
                let is_hidden = !is_template
                    && self.copier.setting.files.exists(&(own.path.clone() + &self.suffix));
                if !(is_hidden
                    || self.excluded.picks(&own.path)
                    || (is_folder && own.path.is_empty()))
                {
                    self.add(child, is_folder, is_template, own)?;
                }
            }
            if is_folder {
                let inside = if is_hidden || has_suffix {
                    self.targets(child, &child.name, target)?
                } else {
                    own
                };
                for inside in inside
                    .iter()
                    .filter(|inside| {
                        inside.path.is_empty() || !self.excluded.picks_all_below(&inside.path)
                    })
                    .collect::<Vec<_>>()
                {
                    self.folder(&child.path, inside)?;
                }
            }
        }
        Ok(())
    }

    /// None if the name renders as nothing, and several if it has a `yield` tag.
    fn targets(&self, child: &Child, name: &str, parent: &Target) -> Result<Vec<Target>> {
        let Copier { jinja, setting, work, .. } = self.copier;
        let render = |context: &Context| {
            let place = || Place::at(setting.files.display(&child.path), name, 1, 1);
            jinja
                .field(&child.path, name, context, work)
                .map_err(|error| error.context("in the name").at(place()))
        };
        let first = render(&parent.context)?;
        let mut named = Vec::new();
        match first.yielded {
            None => named.push((first.text, parent.clone())),
            Some((variable, items)) => {
                for item in items {
                    let context = with(&parent.context, [(&variable, item)]);
                    let text = render(&context)?.text;
                    let items = parent.items.iter().cloned().chain([text.clone()]).collect();
                    named.push((text, Target { context, items, path: String::new() }));
                }
            }
        }
        let target = |(name, target): (String, Target)| {
            let is_from_top = name == self.answers_file || name.starts_with('/');
            Target {
                path: normal(&if is_from_top { name } else { joined(&parent.path, &name) }),
                ..target
            }
        };
        Ok(named.into_iter().filter(|(name, _)| !name.is_empty()).map(target).collect())
    }

    fn add(
        &mut self,
        child: &Child,
        is_folder: bool,
        is_template: bool,
        target: &Target,
    ) -> Result<()> {
        self.count.one_more()?;
        let setting = &self.copier.setting;
        let source = if is_folder { format!("{}/", child.path) } else { child.path.clone() };
        let mut job = setting.job(source, &target.path, &target.context)?;
        (job.render, job.once) = (is_template, self.once.picks(&target.path));
        job.item = (!target.items.is_empty()).then(|| ("yield".to_owned(), target.items.join("/")));
        if child.is_link && self.keeps_links {
            job.context = with(&job.context, [(STAYS_A_LINK, true.into())]);
        }
        let earlier = match self.jobs.entry(job.path.clone()) {
            Slot::Vacant(slot) => {
                slot.insert(job);
                return Ok(());
            }
            Slot::Occupied(slot) => slot.into_mut(),
        };
        let work = &self.copier.work;
        let is_same = match (earlier.source.ends_with('/'), is_folder) {
            (false, false) => {
                render(self.copier, earlier, work)? == render(self.copier, &job, work)?
            }
            (was_folder, _) => was_folder && is_folder,
        };
        let [one, other] =
            [&earlier.source, &job.source].map(|source| setting.files.display(source));
        match is_same {
            true => Ok(()),
            false => Err(Error::new(format!(
                "{one} and {other} both write `{}`, and Copier takes them in no fixed order",
                job.path
            ))),
        }
    }
}

/// Works out `.`, and each `..` that stays inside.
fn normal(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() {
            parts.push(part);
        }
    }
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

pub fn render(copier: &Copier, job: &Job, work: &Work) -> Result<File> {
    let (files, label) = (&copier.setting.files, job.path.as_str());
    let name = files.display(&job.source);
    if job.context.get_attr(STAYS_A_LINK).is_ok_and(|stays| stays.is_true()) {
        let mut target = files.link_target(&job.source)?;
        if job.render {
            target = copier.jinja.render(&name, label, &target, &job.context, work)?.text;
        }
        return Ok(File {
            content: Content::Link(PurePath::new(&target).to_string()),
            executable: false,
        });
    }
    let mut file = files.read_child(&job.source)?;
    match &mut file.content {
        Content::Text(text) if job.render => {
            // Each template has the answers to remember for itself, and may change them.
            let remembered = text
                .contains("_copier_answers")
                .then(|| job.context.get_attr("_copier_answers").ok())
                .flatten();
            let own = remembered
                .and_then(|answers| crate::template::python::collection::to_data(&answers).ok());
            let context = own.map_or(job.context.clone(), |own| {
                with(&job.context, [("_copier_answers", own_copy(&own))])
            });
            let rendered = copier.jinja.render(&name, label, text, &context, work)?;
            if rendered.yielded.is_some() {
                return Err(Error::new(format!(
                    "{name} has a `yield` tag, which only a name may have"
                )));
            }
            *text = rendered.text.into();
        }
        Content::Binary(bytes)
            if job.render
                && (!copier.suffix().is_empty()
                    || str::from_utf8(bytes).is_ok_and(|text| {
                        copier.jinja.syntax.has_tags(text) || text.contains('\r')
                    })) =>
        {
            return Err(Error::new(format!("{name} is a template, but is not UTF-8 text")));
        }
        _ => {}
    }
    Ok(file)
}
