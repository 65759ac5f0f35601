//! Commands that a blueprint runs once in each project that was made before it had them.

use std::collections::BTreeSet;
use std::path::Path;

use crate::formats::blueprint::{BLUEPRINT_FOLDER, Migration};
use crate::formats::record::Record;
use crate::steps::catalogue::Entry;
use crate::steps::commit::Project;
use crate::steps::plan::Plan;
use crate::steps::reconcile::{self, Command};
use crate::steps::resolve::Selection;
use crate::support::disk;
use crate::support::error::Result;
use crate::support::trust::Invocation;
use crate::template::{self, Context, condition};

#[derive(Default)]
pub struct Migrations {
    /// What the record says before any of those that are due has run.
    pub done: BTreeSet<String>,
    pub due: Vec<Invocation>,
}

impl Migrations {
    /// A blueprint that is new to the project has nothing to migrate, and only `update` runs any.
    pub fn of(
        selection: &Selection,
        recorded: Option<&Record>,
        command: Command,
        context: &Context,
    ) -> Result<Self> {
        let mut migrations = Self::default();
        for entry in &selection.entries {
            let key = |migration: &Migration| format!("{}/{}", entry.id, migration.id);
            let Some(record) = recorded.filter(|old| old.blueprints.contains(&entry.id)) else {
                migrations.done.extend(entry.migrations.iter().map(key));
                continue;
            };
            // One that this version lacks stays done, or going back and forth would run it again.
            let is_own = |key: &&String| key.split('/').next() == Some(&entry.id);
            migrations.done.extend(record.migrations.iter().filter(is_own).cloned());
            let reader = entry.reader.as_ref().filter(|_| command == Command::Update);
            for (name, invocation) in
                reader.map(|reader| reader.migrations(context)).transpose()?.unwrap_or_default()
            {
                let key = format!("{}/{name}", entry.id);
                match invocation.filter(|_| !migrations.done.contains(&key)) {
                    Some(run) => migrations.due.push(Invocation { migration: Some(key), ..run }),
                    None => _ = migrations.done.insert(key),
                }
            }
            for (index, migration) in entry.migrations.iter().enumerate() {
                let key = key(migration);
                if command != Command::Update || migrations.done.contains(&key) {
                    continue;
                }
                let place = entry.document.place(&format!("migrations.{index}"));
                match invocation(entry, migration, context).map_err(|error| error.at(place))? {
                    Some(run) => migrations.due.push(Invocation { migration: Some(key), ..run }),
                    None => _ = migrations.done.insert(key),
                }
            }
        }
        Ok(migrations)
    }
}

fn invocation(
    entry: &Entry,
    migration: &Migration,
    context: &Context,
) -> Result<Option<Invocation>> {
    if !migration.when.as_ref().map_or(Ok(true), |when| condition::holds(when, context))? {
        return Ok(None);
    }
    let folder = disk::resolved(Path::new(&entry.folder.display("")));
    let context = template::with(context, BLUEPRINT_FOLDER, folder.to_string_lossy());
    Invocation::new(entry, &migration.run, &context).map(Some)
}

/// The record is read again, since the migration may have run groundplan itself.
pub fn record_as_done(root: &Path, key: &str) -> Result<()> {
    let project = Project::open(root)?;
    let old = Record::read(root)?;
    let mut new = old.clone().upgraded();
    new.migrations.insert(key.to_owned());
    let mut plan = Plan::default();
    reconcile::keep_record(&mut plan, Some(root), Some(&old), &new)?;
    project.commit(&plan).map(drop)
}
