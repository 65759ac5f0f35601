//! `update --recursive`: every project below a folder, side by side.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use walkdir::{DirEntry, WalkDir};

use super::change::change_in;
use super::{Edit, Options, Outcome};
use crate::formats::record::Record;
use crate::steps::commit::Project;
use crate::steps::plan::Plan;
use crate::support::error::{Error, IoContext, Result};
use crate::support::progress::Task;

/// Much of an update is waiting for git, the disk or a migration, so even one core has several.
const FEWEST_WORKERS: usize = 4;
const MOST_WORKERS: usize = 16;

/// Updates the project whose folder is `root`, wherever the command was started.
pub fn update_in(root: &Path, options: &Options) -> Result<Outcome> {
    change_in(Project::open(root)?, &Edit::Update, options)
}

/// Updates each project at or below `top`, and returns what `report` makes of them, by path.
///
/// `report` is given the outcome and, if the update was refused, why.
pub fn update_all<T: Send>(
    top: &Path,
    options: &Options,
    report: impl Fn(Outcome, Option<Error>) -> T + Sync,
) -> Result<Vec<T>> {
    let task = Task::begin("looking for projects".into());
    let found = projects_below(top);
    if found.is_empty() {
        return Err(Error::new(format!("there is no project in or below {}", top.display()))
            .help("go to the folder above your projects, or name it with `-C DIR`"));
    }
    // Nothing is asked, and what commands print is kept, since all projects share one terminal.
    let options = &Options { prompter: None, announce: None, ..options.clone() };
    let update = |(root, readable): &(PathBuf, Result<()>)| match readable
        .clone()
        .and_then(|()| update_in(root, options))
    {
        Ok(outcome) => report(outcome, None),
        Err(error) => {
            let record = Record::read(root).unwrap_or_else(|_| Record::new(""));
            report(Outcome::from_record(root, record, Plan::default()), Some(error))
        }
    };
    let finished = AtomicUsize::new(0);
    let show = |count: usize| task.relabel(format!("{count} of {} projects done", found.len()));
    show(0);
    side_by_side(&found, |project| {
        let report = update(project);
        show(finished.fetch_add(1, Ordering::Relaxed) + 1);
        report
    })
}

/// Each worker has a pool of its own. In a shared one, a thread that waits inside one project would
/// take up another, while it holds the first one's locks.
fn side_by_side<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> T + Sync) -> Result<Vec<T>> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let workers = cores.clamp(FEWEST_WORKERS, MOST_WORKERS).min(items.len());
    let pool = |_| rayon::ThreadPoolBuilder::new().num_threads((cores / workers).max(1)).build();
    let pools: std::result::Result<Vec<_>, _> = (0..workers).map(pool).collect();
    let pools = pools.map_err(|cause| Error::new(format!("cannot start threads: {cause}")))?;
    let next = AtomicUsize::new(0);
    let take_turns = || -> Vec<(usize, T)> {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, work(items.get(index)?)))).collect()
    };
    let mut results: Vec<(usize, T)> = thread::scope(|scope| {
        let workers: Vec<_> =
            pools.iter().map(|pool| scope.spawn(|| pool.install(take_turns))).collect();
        let joined = workers.into_iter().map(|worker| worker.join());
        joined
            .flat_map(|done| done.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

/// Also the folders that cannot be read and so may hide a project, each with its error.
fn projects_below(top: &Path) -> Vec<(PathBuf, Result<()>)> {
    let mut found = Vec::new();
    let is_searched =
        |at: &DirEntry| at.depth() == 0 || at.file_type().is_dir() && !belongs_to_tool(at);
    for entry in WalkDir::new(top).into_iter().filter_entry(is_searched) {
        match entry {
            Ok(entry) if Record::exists_in(entry.path()) => {
                found.push((entry.path().to_owned(), Ok(())))
            }
            Ok(_) => {}
            Err(cause) => {
                let folder = cause.path().unwrap_or(top).to_owned();
                // Inside a project that is most likely a container's data.
                if !folder.ancestors().any(Record::exists_in) {
                    let error = Err(cause).doing("read", &folder);
                    found.push((folder, error));
                }
            }
        }
    }
    found.sort_by(|(one, _), (other, _)| one.cmp(other));
    found
}

/// Hidden folders, installed packages, build output and virtual environments.
fn belongs_to_tool(folder: &DirEntry) -> bool {
    let name = folder.file_name().to_string_lossy();
    name.starts_with('.')
        || name == "node_modules"
        || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|sign| folder.path().join(sign).exists())
}
