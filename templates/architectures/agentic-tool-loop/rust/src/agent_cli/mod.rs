//! What the command lines in `src/bin` share: arguments, signals, exit status and output.

mod output;
pub mod shutdown;

use std::fs::File;
use std::future::Future;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::agent::{self, Env};

pub use output::*;
pub use tokio_util::sync::CancellationToken as Cancel;

/// The exit status for bad settings or arguments, as clap uses it.
const USAGE_ERROR: u8 = 2;

#[derive(clap::Args)]
pub struct GoalArgs {
    /// What to find out or do
    #[arg(value_parser = not_blank)]
    pub goal: String,
    /// Print the outcome as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct Settings {
    /// Read settings from this file; the real environment wins
    #[arg(long, value_name = "FILE")]
    env_file: Option<PathBuf>,
}

impl Settings {
    pub fn env(&self) -> Result<Env> {
        Env::load(self.env_file.as_deref())
    }
}

#[derive(clap::Args)]
pub struct RunOptions {
    /// Use a stand-in that searches and quotes, in place of a model
    #[arg(long)]
    pub offline: bool,
    /// Show progress even when stderr is not a terminal
    #[arg(short, long)]
    verbose: bool,
    /// Append a JSON line for each turn, tool call, cap and sandbox decision
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    pub settings: Settings,
}

impl RunOptions {
    /// Sends the trace to its file, and to stderr as progress.
    pub fn start_tracing(&self) -> Result<()> {
        let file = self.trace.as_ref().map(|path| {
            let file = File::options().create(true).append(true).open(path);
            file.with_context(|| format!("cannot open the trace file {}", path.display()))
        });
        let file = file.transpose()?;
        let shows_progress = self.verbose || io::stderr().is_terminal();
        agent::set_trace_sink(move |record| {
            // One write a line, so that processes can share the file.
            let line = |mut file: &File| {
                file.write_all(format!("{}\n", serde_json::json!(record)).as_bytes())
            };
            if let Some(Err(error)) = file.as_ref().map(line) {
                note(&format!("cannot write the trace: {error}"));
            }
            if shows_progress {
                note(&output::progress(record));
            }
        });
        Ok(())
    }
}

fn not_blank(goal: &str) -> Result<String> {
    anyhow::ensure!(!goal.trim().is_empty(), "the goal is blank");
    Ok(goal.to_owned())
}

/// Runs a command, which says whether it went well, or fails on a bad setting.
///
/// Its token is cancelled on Ctrl-C or SIGTERM, after which it still reports its outcome.
pub fn main<Command>(command: impl FnOnce(Cancel) -> Command) -> ExitCode
where
    Command: Future<Output = Result<bool>>,
{
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let result = builder.enable_all().build().map(|runtime| {
        let result = runtime.block_on(async { command(cancel_on_signal()?).await });
        // Dropping the runtime would wait for a tool that is stuck.
        runtime.shutdown_background();
        result
    });
    match result.unwrap_or_else(|error| Err(error.into())) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            note(&format!("error: {error:#}"));
            ExitCode::from(USAGE_ERROR)
        }
    }
}

fn cancel_on_signal() -> io::Result<Cancel> {
    let (signal, token) = (shutdown::requested()?, Cancel::new());
    let cancel = token.clone();
    tokio::spawn(async move {
        signal.await;
        cancel.cancel();
    });
    Ok(token)
}
