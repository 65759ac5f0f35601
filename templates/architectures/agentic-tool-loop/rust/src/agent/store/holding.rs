//! One process holds a run, by a lease, and only that process may add to its journal.

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::approvals;
use super::database::{Access, Store, Transaction};
use super::runs::{self, Lease, StoredRun};
use super::spending::{self, Shortage};
use crate::agent::budget::book::Spent;
use crate::agent::config::Config;
use crate::agent::events::{Event, Record};
use crate::agent::outcome::{Outcome, Status};
use crate::agent::sandbox::Decision;
use crate::agent::text::random_id;

pub struct Held {
    pub run: StoredRun,
    pub records: Vec<Record>,
    pub lease: Lease,
}

pub enum Taken<T> {
    Ours(T),
    /// Another process holds the run.
    Busy,
    /// There is nothing to carry on.
    Over(Box<Outcome>),
}

pub struct Append {
    /// The same for every attempt at these records.
    pub id: String,
    pub lease: Lease,
    pub records: Vec<Record>,
    /// The run's totals with the records in.
    pub spent: Spent,
    pub wall_ms: u64,
}

pub enum Appended {
    Stored {
        last_seq: u64,
        is_cancelled: bool,
    },
    /// A reservation did not fit a shared limit, and nothing was stored.
    Short(Shortage),
    /// The run has another holder.
    Replaced,
}

impl Store {
    /// Takes the lease of a run that is queued or has lost its holder. With `revive`, also of one
    /// that is paused, was cancelled or has failed.
    pub async fn take(&self, id: &str, config: &Config, revive: bool) -> Result<Taken<Box<Held>>> {
        let (id, length, limits) = (id.to_owned(), config.lease, config.shared_limits);
        self.transact(Access::Write, move |store| {
            let mut run = runs::find(store, &id)?;
            let can_revive = run.status.is_interruption() || run.status == Status::Failed;
            if let Some(outcome) = run.outcome.take().filter(|_| !(revive && can_revive)) {
                return Ok(Taken::Over(Box::new(outcome)));
            }
            let (holder, now) = (random_id(), store.now()?);
            let sql = "UPDATE runs
                SET holder = ?, lease_until = ?, status = 'running', outcome = NULL, ended_at = NULL
                WHERE id = ? AND lease_until < ? RETURNING account";
            let values = json!([holder, now + length.as_millis() as u64, id, now]);
            let Some((account,)) = store.row(sql, values)? else {
                return Ok(Taken::Busy);
            };
            spending::charge_orphans(store, now)?;
            Ok(Taken::Ours(Box::new(Held {
                records: runs::records(store, &id, 0)?,
                lease: Lease {
                    run_id: id,
                    holder,
                    length,
                    account,
                    // The stand-in spends nothing, so no limit is in its way.
                    limits: Some(limits)
                        .filter(|_| !run.terms.offline)
                        .unwrap_or_default(),
                },
                run,
            })))
        })
        .await
    }

    /// The oldest runs of `origin` that are queued or have lost their holder.
    pub async fn waiting(&self, origin: &str, limit: usize) -> Result<Vec<String>> {
        let origin = origin.to_owned();
        self.transact(Access::Read, move |store| {
            let sql = "SELECT id FROM runs WHERE origin = ? AND status IN ('queued', 'running')
                AND lease_until < ? ORDER BY number LIMIT ?";
            let values = json!([origin, store.now()?, limit]);
            Ok(store
                .rows(sql, values)?
                .into_iter()
                .map(|(id,)| id)
                .collect())
        })
        .await
    }

    pub async fn renew(&self, lease: &Lease) -> Result<Appended> {
        let lease = lease.clone();
        self.transact(Access::Write, move |store| {
            let now = store.now()?;
            renew(store, &lease, now)
        })
        .await
    }

    /// Stores records with all that follows from them. Repeating an append changes nothing.
    pub async fn append(&self, append: Arc<Append>) -> Result<Appended> {
        let is_promise =
            |it: &Record| matches!(it.event, Event::Reserved(_) | Event::WriteStarted { .. });
        let access = match append.records.iter().any(is_promise) {
            true => Access::DurableWrite,
            false => Access::Write,
        };
        self.transact(access, move |store| write(store, &append))
            .await
    }
}

fn renew(store: &mut Transaction, lease: &Lease, now: u64) -> Result<Appended> {
    let sql = "UPDATE runs SET lease_until = ? WHERE id = ? AND holder = ?
        RETURNING last_seq, cancel_requested";
    let until = now + lease.length.as_millis() as u64;
    let row: Option<(u64, u64)> = store.row(sql, json!([until, lease.run_id, lease.holder]))?;
    Ok(
        row.map_or(Appended::Replaced, |(last_seq, cancel)| Appended::Stored {
            last_seq,
            is_cancelled: cancel == 1,
        }),
    )
}

fn write(store: &mut Transaction, append: &Append) -> Result<Appended> {
    let Append { lease, records, .. } = append;
    let sql = "SELECT last_seq FROM runs WHERE id = ? AND last_append = ?";
    if let Some((last_seq,)) = store.row(sql, json!([lease.run_id, append.id]))? {
        let is_cancelled = false;
        return Ok(Appended::Stored {
            last_seq,
            is_cancelled,
        });
    }
    // Even a holder that was replaced settles its cost.
    for record in records {
        if let Event::Turn(turn) = &record.event {
            spending::settle(store, turn)?;
        }
    }
    let now = store.now()?;
    let Appended::Stored {
        last_seq,
        is_cancelled,
    } = renew(store, lease, now)?
    else {
        return Ok(Appended::Replaced);
    };
    for record in records {
        match &record.event {
            Event::Reserved(reserved) => {
                if let Some(shortage) = spending::reserve(store, lease, reserved, now)? {
                    return Ok(Appended::Short(shortage));
                }
            }
            Event::Sandbox {
                call_id,
                decision: Decision::Ask,
                ..
            } => {
                approvals::open(store, &lease.run_id, call_id)?;
            }
            Event::WriteStarted { call_id, .. }
            | Event::ToolCall {
                call_id, ok: false, ..
            } => {
                approvals::close(store, &lease.run_id, call_id)?;
            }
            Event::Ended { outcome, .. } => release(store, outcome, now)?,
            _ => {}
        }
    }
    runs::insert_records(store, records, last_seq + 1)?;
    let last_seq = last_seq + records.len() as u64;
    let sql =
        "UPDATE runs SET last_seq = ?, last_append = ?, tokens_spent = ?, cost = ?, wall_ms = ?
        WHERE id = ?";
    let (tokens, cost) = (
        append.spent.usage.total(),
        append.spent.cost().map(|usd| usd.0),
    );
    store.execute(
        sql,
        json!([
            last_seq,
            append.id,
            tokens,
            cost,
            append.wall_ms,
            lease.run_id
        ]),
    )?;
    Ok(Appended::Stored {
        last_seq,
        is_cancelled,
    })
}

fn release(store: &mut Transaction, outcome: &Outcome, now: u64) -> Result<()> {
    let (id, status) = (&outcome.run_id, outcome.status);
    let json = (status != Status::Queued).then(|| json!(outcome).to_string());
    let sql =
        "UPDATE runs SET holder = NULL, lease_until = 0, status = ?, outcome = ?, ended_at = ?
        WHERE id = ? RETURNING cancel_requested";
    let values = json!([status, json, status.has_ended().then_some(now), id]);
    let mut has_news = store.row(sql, values)? == Some((1,));
    if status.has_ended() {
        store.execute(
            "UPDATE runs SET cancel_requested = 0 WHERE id = ?",
            json!([id]),
        )?;
    }
    // A call may have been decided, or the run cancelled, while other jobs went on.
    for call in &outcome.pending {
        has_news |= approvals::verdict(store, id, &call.id)?.is_some();
    }
    if has_news {
        runs::wake(store, id)?;
    }
    spending::charge_orphans(store, now)
}
