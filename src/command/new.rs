//! `new`: the pipeline with no last render and nothing on disk.

use std::path::{Path, PathBuf};

use super::{Inputs, Options, Outcome, templates};
use crate::formats::blueprint::NAME_VARIABLE;
use crate::formats::tree::TreePath;
use crate::steps::answers::{self, Values};
use crate::steps::catalogue::Catalogue;
use crate::steps::catalogue::foreign::Destination;
use crate::steps::commit::{self, Project};
use crate::steps::reconcile::Rules;
use crate::steps::resolve::{self, Request};
use crate::support::error::{Error, Result, listed};
use crate::support::prompter::{Offer, Prompter};
use crate::support::{case, disk, git, layout};

const DEFAULT_NAME: &str = "my-app";

pub fn new(
    folder: Option<&Path>,
    request: &Request,
    with_git: bool,
    options: &Options,
) -> Result<Outcome> {
    let catalogue = Catalogue::open(&options.sources)?;
    let named_root = folder.map(disk::resolved);
    if let (Some(root), Some(_)) = (&named_root, options.prompter) {
        check_free(root)?;
    }
    let mut request = request.clone();
    if request.base.is_none() {
        request.base = choose_template(&catalogue, options)?;
    }
    let base = request.base.as_ref().map(|id| catalogue.get(id)).transpose()?;
    let reader = base.and_then(|base| base.reader.as_deref());
    let names_folder = reader.is_some_and(|reader| reader.names_its_folder()) && folder.is_none();
    let mut name = if names_folder {
        DEFAULT_NAME.to_owned()
    } else {
        first_name(named_root.as_deref(), options)?
    };
    // A template has questions enough of its own.
    let prompter = options.prompter.filter(|_| reader.is_none());
    if let Some(prompter) = prompter {
        let stack = resolve::ask_stack(&catalogue, &mut request, prompter)?;
        name = name_for_stack(name, &stack, named_root.is_none(), options, prompter)?;
    }
    let selection = resolve::for_new_project(&catalogue, &request, prompter)?;
    let given_name = options.given.find(NAME_VARIABLE, &[]).map(|given| given.value.to_string());
    let likely_root =
        named_root.clone().unwrap_or_else(|| folder_for(given_name.as_ref().unwrap_or(&name)));
    let as_typed = folder.unwrap_or(likely_root.file_name().unwrap_or_default().as_ref());
    let as_typed = Some(as_typed.to_string_lossy().into_owned());
    catalogue.enter(Destination {
        root: likely_root,
        as_typed,
        skips_hooks: options.skip_hooks,
        left_alone: Vec::new(),
    });
    let mut notices =
        reader.map(|reader| templates::prepare(reader, options)).transpose()?.unwrap_or_default();
    let recorded = Values::from([(NAME_VARIABLE.to_owned(), name.into())]);
    let (selection, given) = (&selection, &options.given);
    let inputs =
        Inputs { catalogue: &catalogue, selection, found: None, recorded: &recorded, given };

    let staged = inputs.render(options.prompter);
    let own_folder = reader
        .zip(staged.as_ref().ok())
        .map(|(reader, staged)| reader.folder_name(&staged.layers.context));
    let own_folder = own_folder.transpose()?.flatten();
    let root = match (named_root, &staged, &own_folder) {
        (Some(root), ..) => root,
        (None, Ok(_), Some(own)) => disk::resolved(Path::new(TreePath::new(own)?.as_str())),
        (None, Ok(staged), None) => folder_for(answers::project_name(&staged.answers.values)),
        (None, Err(error), _) => return Err(error.clone()),
    };
    let planned = staged.and_then(|staged| staged.plan(&root, None, Rules::default(), options));
    let mut outcome = match (planned, check_free(&root)) {
        (Err(mut error), Err(also)) => {
            error.problems.extend(also.problems);
            return Err(error);
        }
        (planned, free) => free.and(planned)?,
    };
    if let Some(manifest) = outcome
        .plan
        .changes
        .iter()
        .find(|change| change.path.as_str() == "Cargo.toml")
        .filter(|_| reader.is_none())
    {
        layout::check_cargo_membership(&root, manifest.after.as_ref())?;
    }
    outcome.hooks.obtain_trust(options, &mut outcome.plan.notices)?;
    if let Some(own) =
        own_folder.filter(|own| !outcome.hooks.commands.is_empty() && !root.ends_with(own))
    {
        notices.push(format!(
            "the template would name this folder `{own}`, and its hooks may count on that"
        ));
    }
    outcome.plan.notices.splice(..0, notices);
    if !options.dry_run {
        write(&mut outcome, with_git, reader.is_some(), options)?;
    }
    Ok(outcome)
}

/// The Copier or cookiecutter template that `--from` names, if it names any.
fn choose_template(catalogue: &Catalogue, options: &Options) -> Result<Option<String>> {
    let templates = &catalogue.templates;
    let offer = |id| Offer { name: id, title: None, is_default: false };
    match (&templates[..], options.prompter) {
        ([_, _, ..], Some(prompter)) => {
            let offers: Vec<Offer> = templates.iter().map(String::as_str).map(offer).collect();
            Ok(Some(templates[prompter.choose("Template", &offers)?].clone()))
        }
        ([_, _, ..], None) if !catalogue.has_default_template => {
            Err(Error::new("the source holds several templates")
                .help(format!("choose one of {} with `--base`", listed(templates))))
        }
        _ => Ok(templates.first().cloned()),
    }
}

/// A template's hooks expect no repository, and often make their own.
fn write(
    outcome: &mut Outcome,
    with_git: bool,
    is_template: bool,
    options: &Options,
) -> Result<()> {
    let Outcome { root, plan, hooks, backup, .. } = outcome;
    let is_our_folder = !root.exists();
    *backup = commit::in_new_folder(root, |project| {
        commit::check_empty(root)?;
        // What a failed hook has left goes too, but only with a folder that this command made.
        let clean_up = |_: &Error| _ = is_our_folder.then(|| std::fs::remove_dir_all(&root));
        hooks.run_before_files(root, options).inspect_err(clean_up)?;
        project.commit(plan)
    })?;
    if is_template {
        hooks.run(root, options, &mut plan.notices);
    }
    if with_git
        && !git::is_in_repository(root)
        && let Err(error) = git::init(root)
    {
        plan.notices.push(format!("no git repository was made: {error}"));
    }
    if !is_template {
        hooks.run(root, options, &mut plan.notices);
    }
    Ok(())
}

/// The name to go by unless `--set` or an answers file gives one.
fn first_name(root: Option<&Path>, options: &Options) -> Result<String> {
    let is_given = options.given.find(NAME_VARIABLE, &[]).is_some();
    match (root.and_then(Path::file_name), options.prompter) {
        (Some(last_part), _) => Ok(last_part.to_string_lossy().into_owned()),
        (None, Some(prompter)) if !is_given => {
            prompter.text("Project name", Some(DEFAULT_NAME), &|name| match case::kebab(name) {
                kebab if kebab.is_empty() => Err(Error::new("a name needs a letter or a digit")),
                _ => check_free(&folder_for(name)),
            })
        }
        (None, _) => Ok(DEFAULT_NAME.to_owned()),
    }
}

/// Asks again for a name that the stack cannot use, before the user answers anything else.
fn name_for_stack(
    name: String,
    stack: &str,
    names_folder: bool,
    options: &Options,
    prompter: &dyn Prompter,
) -> Result<String> {
    if let Some(given) = options.given.find(NAME_VARIABLE, &[]) {
        let checked = answers::check_project_name(&given.value.to_string(), stack);
        return checked.map(|()| name).map_err(|error| given.blame(error));
    }
    let Err(error) = answers::check_project_name(&name, stack) else { return Ok(name) };
    prompter
        .explain(&format!("{error}; {}", error.problems[0].help.as_deref().unwrap_or_default()));
    prompter.text("Project name", None, &|name| {
        answers::check_project_name(name, stack)?;
        if names_folder { check_free(&folder_for(name)) } else { Ok(()) }
    })
}

fn folder_for(name: &str) -> PathBuf {
    disk::resolved(Path::new(&case::kebab(name)))
}

fn check_free(root: &Path) -> Result<()> {
    if root.iter().any(|part| part == ".git") {
        return Err(Error::io("use", root, "it is inside `.git`"));
    }
    if Project::was_interrupted(root) {
        Project::open(root)?;
    }
    commit::check_empty(root)
}
