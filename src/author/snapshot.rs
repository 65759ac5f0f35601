//! `blueprint test`: renders each case and compares what the blueprint adds with its snapshot.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;
use tempfile::TempDir;

use super::Subject;
use super::upgrade::{self, Upgrade};
use crate::command::{Inputs, Options};
use crate::formats::blueprint::{Kind, NAME_VARIABLE, TestCase};
use crate::formats::tree::archive::{self, Archive};
use crate::formats::tree::{RECORD_FOLDER, Tree};
use crate::steps::answers::{FACTS, Facts, Given, Values};
use crate::steps::catalogue::{Catalogue, Entry, SNAPSHOTS};
use crate::steps::commit;
use crate::steps::plan;
use crate::steps::reconcile::Rules;
use crate::steps::resolve::{self, Request};
use crate::support::disk;
use crate::support::error::{Error, IoContext, Result};
use crate::support::trust::Invocation;

const PROJECT_NAME: &str = "demo-app";
const SUFFIX: &str = "snap";

#[derive(Default)]
pub struct TestOptions {
    /// Further sources, for what the blueprints require.
    pub sources: Vec<String>,
    /// Ids to test. Empty means all.
    pub only: Vec<String>,
    pub update: bool,
    /// Whether to run each case's `check` command in its rendered project.
    pub check: bool,
}

#[derive(Serialize)]
pub struct TestReport {
    pub cases: Vec<CaseReport>,
    /// Blueprints with no `tests`.
    pub untested: Vec<String>,
}

#[derive(Serialize)]
pub struct CaseReport {
    /// `blueprint/case`
    pub name: String,
    pub status: Status,
    pub snapshot: PathBuf,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub diff: String,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_message")]
    pub error: Option<Error>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Written,
    Removed,
    Differs,
    Missing,
    /// A snapshot that belongs to no case.
    Stale,
    Failed,
}

impl Status {
    pub fn passes(self) -> bool {
        matches!(self, Self::Ok | Self::Written | Self::Removed)
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

pub fn test(folder: &Path, options: &TestOptions) -> Result<TestReport> {
    let subject = Subject::open(folder, &options.sources)?;
    let all = subject.catalogue.of_first_source()?;
    if let Some(id) = options.only.iter().find(|id| !all.iter().any(|entry| entry.id == **id)) {
        return Err(Error::new(format!("{} holds no blueprint `{id}`", folder.display()))
            .suggest(id, all.iter().map(|entry| &entry.id)));
    }
    let chosen = |entry: &&Entry| options.only.is_empty() || options.only.contains(&entry.id);
    let entries: Vec<&Entry> = all.iter().copied().filter(chosen).collect();
    let cases: Vec<(&Entry, usize)> =
        entries.iter().flat_map(|&entry| (0..entry.tests.len()).map(move |i| (entry, i))).collect();
    if cases.is_empty() {
        return Err(Error::new("there is nothing to test")
            .help("add `tests: [{ name: default }]` to blueprint.yaml, then pass `--update`"));
    }

    let run = |&(entry, index): &(&Entry, usize)| {
        let name = &entry.tests[index].name;
        let snapshot = snapshot_folder(&subject, entry).join(format!("{name}.{SUFFIX}"));
        let result = run_case((folder, &subject.catalogue), entry, index, &snapshot, options);
        report(format!("{}/{name}", entry.id), snapshot, result)
    };
    // Check commands print, and may share a build folder, so they take turns.
    let mut cases: Vec<CaseReport> = if options.check {
        cases.iter().map(run).collect()
    } else {
        cases.par_iter().map(run).collect()
    };

    let mut folders: BTreeSet<PathBuf> =
        entries.iter().map(|e| snapshot_folder(&subject, e)).collect();
    if options.only.is_empty() {
        folders.extend(children(&subject.snapshots));
    }
    let expected: BTreeSet<PathBuf> = cases.iter().map(|case| case.snapshot.clone()).collect();
    for snapshot in folders.iter().flat_map(|folder| children(folder)) {
        if snapshot.extension().is_some_and(|suffix| suffix == SUFFIX)
            && !expected.contains(&snapshot)
        {
            cases.extend(stale(snapshot, options.update));
        }
    }
    let untested = entries.iter().filter(|entry| entry.tests.is_empty());
    Ok(TestReport { cases, untested: untested.map(|entry| entry.id.clone()).collect() })
}

/// A blueprint keeps its snapshots with it if it has begun to, or stands alone.
fn snapshot_folder(subject: &Subject, entry: &Entry) -> PathBuf {
    // Copier would copy a plain `snapshots` folder into each project.
    if entry.reader.is_some() {
        return Path::new(&entry.folder.display(RECORD_FOLDER)).join(SNAPSHOTS);
    }
    let own = PathBuf::from(entry.folder.display(SNAPSHOTS));
    if own.is_dir() || entry.folder.name().is_empty() {
        own
    } else {
        subject.snapshots.join(&entry.id)
    }
}

fn children(folder: &Path) -> BTreeSet<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn report(name: String, snapshot: PathBuf, result: Result<(Status, String)>) -> CaseReport {
    let (status, diff) = result.as_ref().map_or((Status::Failed, String::new()), Clone::clone);
    CaseReport { name, status, snapshot, diff, error: result.err() }
}

/// Other tools also write `.snap` files; only ours are reported or removed.
fn stale(snapshot: PathBuf, remove: bool) -> Option<CaseReport> {
    Archive::open("", fs::read_to_string(&snapshot).ok()?).ok()?;
    let status = match remove {
        true => fs::remove_file(&snapshot).doing("delete", &snapshot).map(|()| Status::Removed),
        false => Ok(Status::Stale),
    };
    let name = snapshot.display().to_string();
    Some(report(name, snapshot, status.map(|status| (status, String::new()))))
}

fn run_case(
    (folder, catalogue): (&Path, &Catalogue),
    entry: &Entry,
    index: usize,
    snapshot: &Path,
    options: &TestOptions,
) -> Result<(Status, String)> {
    let (case, document) = (&entry.tests[index], &entry.document);
    let here = |error: Error| error.at(document.place(&format!("tests.{index}")));
    let request = &request(entry, case);
    let selection = &resolve::for_new_project(catalogue, request, None).map_err(here)?;
    let given = &match document.outline()?.find(&format!("tests.{index}.answers")) {
        Some(answers) => Given::from_node(document, answers)?,
        None => Given::default(),
    };
    let facts = (FACTS.to_owned(), Facts::of_snapshots());
    let recorded = &Values::from([(NAME_VARIABLE.to_owned(), PROJECT_NAME.into()), facts]);
    let check = case.check.as_ref().filter(|_| options.check);
    let temporary = std::env::temp_dir();
    let scratch = (check.is_some() || case.from.is_some()).then(tempfile::tempdir).transpose();
    let scratch = scratch.doing("write to", &temporary)?;
    let root =
        &disk::resolved(&scratch.as_ref().map_or(&*temporary, TempDir::path).join(PROJECT_NAME));

    let upgrade = |reference: &String| {
        Upgrade { folder, others: &options.sources, reference, request, recorded, given }.run(root)
    };
    let upgraded = case.from.as_ref().map(upgrade).transpose().map_err(here)?;
    let variables = selection.entries.iter().flat_map(|entry| &entry.variables);
    let secrets: Vec<&str> = variables.filter(|v| v.secret).map(|v| v.name.as_str()).collect();
    let (recorded, given) = match &upgraded {
        // The record has the answers under their new names, but no secret.
        Some(outcome) => (&outcome.record.answers, &given.split(&secrets).0),
        None => (recorded, given),
    };
    let inputs = Inputs { catalogue, selection, found: None, recorded, given };
    let staged = inputs.render(None).map_err(here)?;
    let own = staged.layers.layers.iter().find(|layer| layer.entry.id == entry.id);
    let added = own.map(|layer| layer.to_tree()).unwrap_or_default();
    let check = check.map(|line| Invocation::new(entry, line, &staged.layers.context));
    let check = check.transpose().map_err(here)?;

    let added = match &upgraded {
        Some(_) => upgrade::files_like(&added, root)?,
        None => {
            // The whole project is planned too, since a clash with another blueprint is a failure.
            let plan = staged.plan(root, None, Rules::default(), &Options::default())?.plan;
            if check.is_some() {
                commit::in_new_folder(root, |project| project.commit(&plan))?;
            }
            added
        }
    };
    // The snapshot comes first, so that it is the same whether or not commands may run.
    let verdict = compare(&added, snapshot, options.update)?;
    let commands = upgraded.iter().flat_map(|outcome| &outcome.hooks.commands);
    let migrations = commands.filter(|command| options.check && command.migration.is_some());
    migrations.chain(&check).try_for_each(|command| command.run(root)).map_err(here)?;
    Ok(verdict)
}

fn request(entry: &Entry, case: &TestCase) -> Request {
    let is_base = entry.kind == Kind::Base;
    let base = if is_base { Some(entry.id.clone()) } else { case.base.clone() };
    let first_served = entry.stacks.first().filter(|_| base.is_none());
    let with = case.with.iter().cloned().chain((!is_base).then(|| entry.id.clone())).collect();
    Request {
        stack: case.stack.clone().or(first_served.cloned()),
        base,
        with,
        ..Request::default()
    }
}

fn compare(added: &Tree, snapshot: &Path, update: bool) -> Result<(Status, String)> {
    let stored = snapshot.exists().then(|| {
        let text = fs::read_to_string(snapshot).doing("read", snapshot)?;
        Archive::open(&snapshot.display().to_string(), text)
    });
    let diff = stored.map(|stored| difference(&stored?, added));
    match diff {
        Some(Ok(diff)) if diff.is_empty() => Ok((Status::Ok, diff)),
        _ if update => {
            let folder = snapshot.parent().unwrap_or(snapshot);
            fs::create_dir_all(folder).doing("create", folder)?;
            // Through a rename, so that a link in a stranger's folder is replaced, not followed.
            let draft = snapshot.with_extension("draft");
            let _ = fs::remove_file(&draft);
            fs::write(&draft, archive::write_snapshot(added))
                .and_then(|()| fs::rename(&draft, snapshot))
                .doing("write", snapshot)?;
            Ok((Status::Written, String::new()))
        }
        Some(diff) => Ok((Status::Differs, diff?)),
        None => Ok((Status::Missing, String::new())),
    }
}

fn difference(stored: &Archive, rendered: &Tree) -> Result<String> {
    let paths: BTreeSet<_> = stored.paths().chain(rendered.keys()).collect();
    let diff = |path| {
        Ok(match (stored.get(path)?.map(|(file, _)| file), rendered.get(path)) {
            (Some(stored), Some(rendered)) if stored.is_render(rendered) => String::new(),
            (stored, rendered) => plan::diff(path, stored.as_ref(), rendered),
        })
    };
    paths.into_par_iter().map(diff).collect()
}

fn as_message<S: serde::Serializer>(
    error: &Option<Error>,
    to: S,
) -> std::result::Result<S::Ok, S::Error> {
    error.as_ref().map(Error::to_string).serialize(to)
}
