//! What each command does. All of them say whether they went well.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::arguments::{GoalArgs, RunOptions, Settings, StoreCommand};
use super::output::{print, print_json, report};
use super::terminal::{self, LiveText};
use super::{engines, show};
use crate::agent::runtime::open_store;
use crate::agent::{Engine, Outcome, Parts, Verdict, lifecycle};

/// The parts of a command that works on a run, with the terminal and the trace file plugged in.
pub struct Session {
    pub parts: Parts,
    live_text: Arc<LiveText>,
    as_json: bool,
}

impl Session {
    /// With `streams`, a terminal shows the answer as it comes.
    pub fn open(options: &RunOptions, offline: bool, streams: bool) -> Result<Self> {
        let (mut parts, as_json) = (options.settings.parts()?, options.settings.json);
        parts.config.offline = offline;
        let live_text = terminal::plug_in(&mut parts, options, streams && !as_json)?;
        Ok(Self {
            parts,
            live_text,
            as_json,
        })
    }

    /// Carries out a new run, and prints its outcome.
    pub async fn run(
        &self,
        engine: &dyn Engine,
        args: &GoalArgs,
        cancel: &CancellationToken,
    ) -> Result<bool> {
        let outcome = lifecycle::start(engine, &args.goal, &args.new_run(cancel)).await?;
        Ok(self.report(&outcome))
    }

    pub fn report(&self, outcome: &Outcome) -> bool {
        report(
            outcome,
            self.as_json,
            self.live_text.has_shown(&outcome.answer),
        )
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.parts.on_exit.iter().for_each(|finish| finish());
    }
}

impl StoreCommand {
    pub async fn execute(self, cancel: CancellationToken) -> Result<bool> {
        match self {
            Self::Resume { run_id, options } => carry_on(&run_id, None, &options, &cancel).await,
            Self::Approve {
                run_id,
                id,
                options,
            } => carry_on(&run_id, Some((id, Verdict::approve())), &options, &cancel).await,
            Self::Deny {
                run_id,
                id,
                reason,
                options,
            } => {
                carry_on(
                    &run_id,
                    Some((id, Verdict::deny(reason))),
                    &options,
                    &cancel,
                )
                .await
            }
            Self::Runs {
                limit,
                before,
                settings,
            } => {
                let page = open_store(&settings.parts()?)?
                    .runs(limit.get().into(), before)
                    .await?;
                Ok(print_either(&settings, page.to_json(), || {
                    show::runs(&page)
                }))
            }
            Self::Show {
                run_id,
                full,
                html,
                settings,
            } => show_run(&run_id, full, html.as_deref(), &settings).await,
            Self::Spend(settings) => {
                let parts = settings.parts()?;
                let limits = open_store(&parts)?
                    .spending(parts.config.shared_limits)
                    .await?;
                Ok(print_either(&settings, json!({ "limits": limits }), || {
                    show::spending(&limits)
                }))
            }
            Self::Prune {
                older_than,
                settings,
            } => {
                let count = open_store(&settings.parts()?)?.prune(older_than).await?;
                Ok(print_either(&settings, json!({ "pruned": count }), || {
                    format!("Runs deleted: {count}")
                }))
            }
        }
    }
}

async fn carry_on(
    id: &str,
    decision: Option<(String, Verdict)>,
    options: &RunOptions,
    cancel: &CancellationToken,
) -> Result<bool> {
    let mut session = Session::open(options, false, true)?;
    let store = open_store(&session.parts)?;
    let terms = store.run(id).await?.terms;
    (session.parts.store, session.parts.config.offline) = (Some(store), terms.offline);
    let engine = engines::connect(terms.kind, session.parts.clone())?;
    let outcome = match decision {
        Some((call_id, verdict)) => {
            lifecycle::decide(&*engine, id, &call_id, verdict, cancel).await?
        }
        None => lifecycle::resume(&*engine, id, cancel).await?,
    };
    Ok(session.report(&outcome))
}

async fn show_run(id: &str, full: bool, html: Option<&Path>, settings: &Settings) -> Result<bool> {
    let parts = settings.parts()?;
    let (run, records) = open_store(&parts)?.journal(id, 0).await?;
    let json = run.with_journal(&records);
    let Some(file) = html else {
        return Ok(print_either(settings, json, || {
            show::run(&run, &records, full)
        }));
    };
    let page = parts
        .page
        .context("--html needs the console: run `groundplan add console`")?;
    let written = std::fs::write(file, page(&json));
    written.with_context(|| format!("cannot write {}", file.display()))?;
    Ok(true)
}

fn print_either(
    settings: &Settings,
    json: serde_json::Value,
    text: impl FnOnce() -> String,
) -> bool {
    if settings.json {
        print_json(&json);
    } else {
        print(&super::output::harmless(&text()));
    }
    true
}
