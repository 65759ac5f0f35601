//! The arguments that the commands have in common.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use crate::agent::{Config, Env, NewRun, Parts, setup};

const SECONDS_PER_DAY: f64 = 86_400.0;

#[derive(clap::Args)]
pub struct Settings {
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
    /// Read settings from this file; the real environment wins
    #[arg(long, value_name = "FILE")]
    env_file: Option<PathBuf>,
}

impl Settings {
    /// The parts that `setup` names, with the defaults of a command line.
    pub fn parts(&self) -> Result<Parts> {
        let config = Config::from_env(&Env::load(self.env_file.as_deref())?)?;
        let parts = setup(config.or_current_folder().or_project_store()?)?;
        parts.config.check_names(&parts.settings, None)?;
        Ok(parts)
    }
}

/// For the commands that work on a run.
#[derive(clap::Args)]
pub struct RunOptions {
    /// Show progress even when stderr is not a terminal
    #[arg(short, long)]
    pub verbose: bool,
    /// Append a JSON line for each turn, tool call, cap and sandbox decision
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(clap::Args)]
pub struct GoalArgs {
    /// What to find out or do
    #[arg(value_parser = not_blank)]
    pub goal: String,
    /// Follow up on this run, which must have ended
    #[arg(long, value_name = "RUN_ID")]
    after: Option<String>,
    /// Whose spending the run counts towards
    #[arg(long, value_name = "NAME")]
    account: Option<String>,
    /// Use a stand-in that searches and quotes, in place of a model
    #[arg(long)]
    pub offline: bool,
    #[command(flatten)]
    pub options: RunOptions,
}

impl GoalArgs {
    pub fn new_run(&self, cancel: &CancellationToken) -> NewRun {
        let mut run = NewRun::default().cancelled_by(cancel);
        (run.after, run.account) = (self.after.clone(), self.account.clone());
        run.admission.origin = "command".to_owned();
        run
    }
}

/// The commands about runs that are already in the store.
#[derive(clap::Subcommand)]
pub enum StoreCommand {
    /// Carry on a run that was killed, cancelled or failed
    Resume {
        run_id: String,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Allow a call that waits for approval, and carry its run on
    Approve {
        run_id: String,
        id: String,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Refuse a call that waits for approval, and carry its run on
    Deny {
        run_id: String,
        id: String,
        /// Tell the model why
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        options: RunOptions,
    },
    /// List the runs, newest first
    Runs {
        /// The most runs to list
        #[arg(long, value_name = "N", default_value = "20")]
        limit: NonZeroU16,
        /// Go on from an earlier list
        #[arg(long, value_name = "CURSOR")]
        before: Option<u64>,
        #[command(flatten)]
        settings: Settings,
    },
    /// Show what happened in a run, and what it cost
    Show {
        run_id: String,
        /// Show every text whole
        #[arg(long)]
        full: bool,
        /// Write the run as a web page
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
        #[command(flatten)]
        settings: Settings,
    },
    /// Show the spending against each limit
    Spend(Settings),
    /// Delete runs that have ended, but not their spending
    Prune {
        /// Only those that ended at least this long ago
        #[arg(long, value_name = "DAYS", value_parser = days)]
        older_than: Duration,
        #[command(flatten)]
        settings: Settings,
    },
}

fn not_blank(goal: &str) -> Result<String> {
    anyhow::ensure!(!goal.trim().is_empty(), "the goal is blank");
    Ok(goal.to_owned())
}

fn days(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(
        text.parse::<f64>()? * SECONDS_PER_DAY,
    )?)
}
