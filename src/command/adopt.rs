//! `adopt`: records the render that a project once was, so that updates can start from it.

use std::path::Path;

use serde_json::Value;

use super::{Hooks, Inputs, Options, Outcome};
use crate::formats::blueprint::NAME_VARIABLE;
use crate::formats::record::Record;
use crate::merge::manifest::Format;
use crate::steps::answers::{Given, Values};
use crate::steps::catalogue::foreign::{self, COPIER_ANSWERS_FILE, Destination, Provenance};
use crate::steps::catalogue::{Catalogue, Location, Source};
use crate::steps::commit::Project;
use crate::steps::plan::{Action, Change};
use crate::steps::reconcile::Rules;
use crate::steps::resolve::{self, Request};
use crate::support::disk::{self, Found};
use crate::support::error::{Error, IoContext, Result};

const CRUFT_FILE: &str = ".cruft.json";

/// What Copier or cruft has written down about a project.
#[derive(Default)]
struct Past {
    source: String,
    /// The version that the project was last rendered from.
    version: Option<String>,
    /// The ref that its updates follow.
    follows: Option<String>,
    is_copier: bool,
    /// Of a template that is not at the top of its source.
    base: Option<String>,
    answers: Values,
    left_alone: Vec<String>,
}

/// `answers_file` may be one of Copier's under another name.
pub fn adopt(request: &Request, answers_file: Option<&Path>, options: &Options) -> Result<Outcome> {
    let project = Project::open(Path::new("."))?;
    let root = project.root();
    if Record::exists_in(root) && !options.force {
        return Err(Error::new(format!("groundplan already keeps {}", root.display()))
            .help("run `groundplan update`; if Copier has updated the project since, adopt it again with `--force`"));
    }
    let past = Past::of(root, answers_file)?;
    let mut request = request.clone();
    let catalogue = match &past {
        Some(past) => past.catalogue(root, &options.sources)?,
        None if request.base.is_some() || !options.sources.is_empty() => {
            Catalogue::open(&options.sources)?
        }
        None => {
            return Err(Error::new(format!("{} has no {COPIER_ANSWERS_FILE} and no {CRUFT_FILE}", root.display()))
                .help("name the version that made it with `--from SOURCE#REF`, and its answers with `--set` or `--answers`"));
        }
    };
    let Past { base, mut answers, left_alone, is_copier, source, .. } = past.unwrap_or_default();
    catalogue.enter(Destination { root: root.to_owned(), left_alone, ..Destination::default() });
    request.base = request.base.or(base).or_else(|| catalogue.templates.first().cloned());
    if request.base.is_none() {
        return Err(Error::new("which base made this project?").help("name it with `--base`"));
    }
    let selection = &resolve::for_new_project(&catalogue, &request, None)?;
    // cruft also keeps what the template works out for itself, which must follow the template.
    answers.retain(|name, _| !name.starts_with('_'));
    answers.insert(
        NAME_VARIABLE.into(),
        root.file_name().unwrap_or_default().to_string_lossy().into(),
    );
    let given =
        &if is_copier { options.given.without_file() } else { Given::clone(&options.given) };
    let inputs =
        Inputs { catalogue: &catalogue, selection, found: None, recorded: &answers, given };
    let mut outcome =
        inputs.render(options.prompter)?.plan(root, None, Rules::default(), options)?;

    let (records, files): (Vec<_>, Vec<_>) =
        outcome.plan.changes.drain(..).partition(|change| change.action == Action::Record);
    outcome.plan.notices.push(comparison(root, &files)?);
    if !is_copier && !source.is_empty() {
        outcome.plan.notices.push(format!(
            "updates do not change {CRUFT_FILE}, so use groundplan from now on, or delete that file"
        ));
    }
    for change in records {
        let before = match disk::read(root, &change.path)? {
            Found::File(file) => Some(file),
            _ => None,
        };
        outcome.plan.changes.push(Change { before, ..change });
    }
    outcome.plan.folders.clear();
    (outcome.hooks, outcome.next_steps) =
        (Hooks::default(), vec!["groundplan diff".into(), "groundplan update".into()]);
    if !options.dry_run {
        project.commit(&outcome.plan)?;
    }
    Ok(outcome)
}

/// Says how far the project is from the render. One that has none of its files is another project.
fn comparison(root: &Path, rendered: &[Change]) -> Result<String> {
    let (mut edited, mut missing) = (0, 0);
    for Change { path, after, .. } in rendered {
        match (disk::read(root, path)?, after) {
            (Found::File(file), Some(after)) => {
                edited += usize::from(!file.content.same_as(&after.content))
            }
            _ => missing += 1,
        }
    }
    if missing == rendered.len() {
        return Err(Error::new(format!(
            "{} has none of the files that the template makes",
            root.display()
        ))
        .help("run this at the top of the project, with the answers that made it"));
    }
    Ok(format!(
        "files in the template: {}; edited here: {edited}; missing here: {missing}",
        rendered.len()
    ))
}

impl Past {
    fn of(root: &Path, answers_file: Option<&Path>) -> Result<Option<Self>> {
        let usual = [COPIER_ANSWERS_FILE, ".copier-answers.yaml"].map(|name| root.join(name));
        for file in answers_file
            .into_iter()
            .chain(usual.iter().map(|file| &**file))
            .filter(|file| file.is_file())
        {
            let answers = foreign::read_copier_answers(file)?;
            if let Some(source) = answers["_src_path"].as_str() {
                // A commit that is all digits may have been written as a number.
                let version = Some(&answers["_commit"]).filter(|commit| !commit.is_null());
                let version =
                    version.map(|commit| commit.as_str().map_or(commit.to_string(), str::to_owned));
                return Ok(Some(Self {
                    source: source.into(),
                    version,
                    is_copier: true,
                    answers: fields(&answers),
                    ..Self::default()
                }));
            }
        }
        let cruft = data(root, CRUFT_FILE, Format::Json)?;
        let text =
            |key: &str| cruft[key].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let Some(source) = text("template") else { return Ok(None) };
        let project = data(root, "pyproject.toml", Format::Toml).unwrap_or_default();
        let skipped = [&cruft["skip"], &project["tool"]["cruft"]["skip"]]
            .into_iter()
            .filter_map(Value::as_array)
            .flatten();
        Ok(Some(Self {
            source,
            version: text("commit"),
            follows: text("checkout").or(Some("HEAD".into())),
            is_copier: false,
            base: text("directory").map(|folder| foreign::id_of(Path::new(&folder))),
            answers: fields(&cruft["context"]["cookiecutter"]),
            left_alone: skipped.filter_map(Value::as_str).map(str::to_owned).collect(),
        }))
    }

    /// The template as it then was, at a location that updates follow. `--from` names a new place.
    fn catalogue(&self, root: &Path, named: &[String]) -> Result<Catalogue> {
        let (place, others) =
            named.split_last().map_or((&self.source, named), |(last, others)| (last, others));
        // A relative path is from wherever the tool was run, which is most often the folder above.
        let location = Location::parse(place, root).or_else(|error| {
            Location::parse(place, root.parent().unwrap_or(root)).map_err(|_| error)
        });
        let location = location
            .map_err(|error| error.help("if the template has moved, name it with `--from`"))?;
        let then = match (&self.version, location.reference()) {
            (Some(version), None) => at(&location, version).ok_or_else(|| {
                Error::new(format!(
                    "the project is from `{version}`, but {location} is not a git repository"
                ))
            })?,
            _ => location.clone(),
        };
        let described_as =
            self.version.clone().filter(|_| self.is_copier && location.reference().is_none());
        let follows = self
            .follows
            .as_ref()
            .filter(|_| location.reference().is_none())
            .and_then(|reference| at(&location, reference));
        let source = Source { location: follows.unwrap_or(location), ..Source::open(then, None)? };
        let mut catalogue = Catalogue::open(&[])?;
        catalogue.add_source(
            source,
            &Provenance { as_typed: Some(self.source.clone()), described_as, is_under_test: false },
        )?;
        catalogue.add_named_sources(others).map(|()| catalogue)
    }
}

/// The same repository at another ref. `None` for a folder that is not the top of one.
fn at(location: &Location, reference: &str) -> Option<Location> {
    let url = match location {
        Location::Folder(folder) => {
            folder.join(".git").exists().then(|| folder.to_string_lossy().into_owned())?
        }
        Location::Git { url, .. } => url.clone(),
    };
    Some(Location::Git { url, reference: Some(reference.to_owned()) })
}

fn fields(data: &Value) -> Values {
    data.as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// Null if there is no such file.
fn data(root: &Path, name: &str, format: Format) -> Result<Value> {
    let path = root.join(name);
    if !path.is_file() {
        return Ok(Value::Null);
    }
    format.parse(name, &std::fs::read_to_string(&path).doing("read", &path)?)
}
