//! `new`: the pipeline with no last render and nothing on disk.

use std::path::{Path, PathBuf};

use super::{Inputs, Options, Outcome};
use crate::answers::{self, Values};
use crate::blueprint::NAME_VARIABLE;
use crate::catalogue::Catalogue;
use crate::commit::{self, Project};
use crate::error::{Error, Result};
use crate::prompter::Prompter;
use crate::reconcile::Rules;
use crate::resolve::{self, Request};
use crate::{case, disk, git, layout};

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
    let mut name = first_name(named_root.as_deref(), options)?;
    let mut request = request.clone();
    if let Some(prompter) = options.prompter {
        let stack = resolve::ask_stack(&catalogue, &mut request, prompter)?;
        name = name_for_stack(name, &stack, named_root.is_none(), options, prompter)?;
    }
    let selection = resolve::for_new_project(&catalogue, &request, options.prompter)?;
    let recorded = Values::from([(NAME_VARIABLE.to_owned(), name.into())]);
    let (selection, given) = (&selection, &options.given);
    let inputs =
        Inputs { catalogue: &catalogue, selection, found: None, recorded: &recorded, given };

    let staged = inputs.render(options.prompter);
    let root = match (named_root, &staged) {
        (Some(root), _) => root,
        (None, Ok(staged)) => folder_for(answers::project_name(&staged.answers.values)),
        (None, Err(error)) => return Err(error.clone()),
    };
    let planned = staged.and_then(|staged| staged.plan(&root, None, Rules::default(), options));
    let mut outcome = match (planned, check_free(&root)) {
        (Err(mut error), Err(also)) => {
            error.problems.extend(also.problems);
            return Err(error);
        }
        (planned, free) => free.and(planned)?,
    };
    if let Some(manifest) =
        outcome.plan.changes.iter().find(|change| change.path.as_str() == "Cargo.toml")
    {
        layout::check_cargo_membership(&root, manifest.after.as_ref())?;
    }
    outcome.hooks.obtain_trust(options, &mut outcome.plan.notices)?;
    if options.dry_run {
        return Ok(outcome);
    }
    outcome.backup = commit::in_new_folder(&root, |project| {
        commit::check_empty(&root)?;
        project.commit(&outcome.plan)
    })?;
    if with_git
        && !git::is_in_repository(&root)
        && let Err(error) = git::init(&root)
    {
        outcome.plan.notices.push(format!("no git repository was made: {error}"));
    }
    outcome.hooks.run(&root, options, &mut outcome.plan.notices);
    Ok(outcome)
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
