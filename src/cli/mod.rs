//! Reads the arguments, calls the library and shows what came of it.

mod args;
mod authoring;
mod catalogue;
mod diff;
mod fleet;
mod outcome;
mod output;
mod status;
mod terminal;

use std::io::IsTerminal;
use std::process::ExitCode;

use args::{Cli, Command, Shared};
use clap::{CommandFactory, Parser};
use groundplan::command::{self, Edit, Options};
use groundplan::steps::answers::Given;
use groundplan::steps::resolve::Request;
use groundplan::support::error::{ErrorKind, IoContext, Result};
use groundplan::support::prompter::Prompter;
use outcome::View;

const DONE: u8 = 0;
const UNFINISHED: u8 = 1;
const REFUSED: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Past this, threads only queue up for the same folders.
const MOST_THREADS: usize = 8;

pub fn run() -> ExitCode {
    let cli = Cli::parse();
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    // If the threads cannot start, rayon falls back on its own.
    let _ =
        rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global();
    status::show_at_terminal();
    let status = dispatch(&cli).unwrap_or_else(|error| {
        output::error(&error);
        match error.kind {
            ErrorKind::Refused => REFUSED,
            ErrorKind::Unfinished => UNFINISHED,
            ErrorKind::Cancelled => INTERRUPTED,
        }
    });
    ExitCode::from(status)
}

fn dispatch(cli: &Cli) -> Result<u8> {
    let started_in = std::env::current_dir().unwrap_or_default();
    if let Some(directory) = &cli.directory {
        std::env::set_current_dir(directory).doing("enter", directory)?;
    }
    let (edit, shared) = match &cli.command {
        Command::New(new) => {
            let request = Request {
                stack: new.stack.clone(),
                base: new.base.clone(),
                architecture: new.arch.clone(),
                with: new.with.clone(),
                no_kit: new.no_kit,
            };
            let options = options(cli, &new.shared, false)?;
            let outcome = command::new(new.folder.as_deref(), &request, !new.no_git, &options)?;
            return View::new(cli, &new.shared, &options, Some(&started_in)).show(outcome, false);
        }
        Command::Adopt { base, stack, with, set, answers, dry_run, force } => {
            let (base, stack, with) = (base.clone(), stack.clone(), with.clone());
            let request = Request { base, stack, with, ..Request::default() };
            let shared = Shared {
                set: set.clone(),
                answers: answers.clone(),
                dry_run: *dry_run,
                force: *force,
                ..Shared::default()
            };
            let options = options(cli, &shared, false)?;
            let outcome = command::adopt(&request, answers.as_deref(), &options)?;
            return View::new(cli, &shared, &options, None).show(outcome, false);
        }
        Command::Add { words, stack, shared } => {
            (Edit::Add { words: words.clone(), stack: stack.clone() }, shared)
        }
        Command::Remove { words, shared } => (Edit::Remove { words: words.clone() }, shared),
        Command::Update { check, to, recursive, shared } => {
            let options = Options { to: to.clone(), ..options(cli, shared, *check)? };
            let view = View::new(cli, shared, &options, None);
            return match recursive {
                true => fleet::run(&view, &options, *check),
                false => view.show(command::change(&Edit::Update, &options)?, *check),
            };
        }
        Command::Diff { name_only } => return diff::run(cli, *name_only),
        Command::Move { old, new, dry_run, diff } => {
            exit_cleanly_on_signals(false);
            let view = View { json: cli.json, diff: *diff, dry_run: *dry_run, started_in: None };
            return view.show(command::relocate(old, new, *dry_run)?, false);
        }
        Command::List => return catalogue::list(cli),
        Command::Show { id } => return catalogue::show(cli, id),
        Command::Blueprint(command) => return authoring::run(cli, command),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "groundplan", &mut script);
            return output::result(&String::from_utf8_lossy(&script)).map(|()| DONE);
        }
    };
    let options = options(cli, shared, false)?;
    View::new(cli, shared, &options, None).show(command::change(&edit, &options)?, false)
}

fn options(cli: &Cli, shared: &Shared, check: bool) -> Result<Options<'static>> {
    let can_ask = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    let asks = can_ask && !cli.yes && !check;
    exit_cleanly_on_signals(asks);
    Ok(Options {
        sources: cli.from.clone(),
        to: None,
        given: Given::new(shared.answers.as_deref(), &shared.set)?,
        force: shared.force,
        trust: shared.trust,
        skip_hooks: shared.skip_hooks,
        dry_run: shared.dry_run || check,
        prompter: asks.then_some(&terminal::Terminal as &dyn Prompter),
        announce: Some(output::note),
    })
}

fn exit_cleanly_on_signals(asks: bool) {
    // Without the handler a signal is just a crash, which the next command recovers from.
    let _ = ctrlc::set_handler(move || {
        let _whole = groundplan::steps::commit::pause();
        let _hidden = status::hide();
        if asks {
            terminal::restore();
        }
        std::process::exit(INTERRUPTED.into());
    });
}
