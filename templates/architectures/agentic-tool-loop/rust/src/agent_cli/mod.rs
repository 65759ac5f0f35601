//! What the command lines in `src/bin` share.

mod arguments;
mod commands;
pub mod engines;
mod output;
mod show;
pub mod shutdown;
mod terminal;

use std::future::Future;
use std::io;
use std::process::ExitCode;

use anyhow::Result;

pub use arguments::*;
pub use commands::*;
pub use output::*;
pub use tokio_util::sync::CancellationToken as Cancel;

/// The exit status for bad settings or arguments, as clap uses it.
const USAGE_ERROR: u8 = 2;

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
