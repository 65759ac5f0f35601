//! The list of runs: accepting, finding, cancelling and pruning them.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::database::{Access, Rejected, Store, Transaction, timestamp};
use crate::agent::budget::usage::Budget;
use crate::agent::config::SharedLimits;
use crate::agent::events::Record;
use crate::agent::money::Usd;
use crate::agent::outcome::{Outcome, Status};

/// Runs are pruned this many at a time, so that others can write in between.
const PRUNE_BATCH: usize = 200;
const COLUMNS: &str =
    "id, number, created_at, origin, status, terms, tokens_spent, cost, wall_ms, outcome";
type Row = (
    String,
    u64,
    u64,
    String,
    Status,
    String,
    u64,
    Option<u64>,
    u64,
    Option<String>,
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Agent,
    Team,
}

/// What is fixed when a run is accepted, and holds for whichever process carries it on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Terms {
    pub kind: Kind,
    pub goal: String,
    pub after: Option<String>,
    pub account: Option<String>,
    pub offline: bool,
    pub workspace: Option<PathBuf>,
    pub budget: Budget,
    /// The further limits of this kind of run.
    pub limits: Value,
}

/// Who hands in a run, and on what conditions.
#[derive(Clone, Debug)]
pub struct Admission {
    /// Such as `command` or `service`. A service carries on only the runs of its own origin.
    pub origin: String,
    /// Given again in one account, it yields the first run and starts no other.
    pub idempotency_key: Option<String>,
    /// The most runs of this origin that may be queued or running.
    pub capacity: Option<u64>,
}

/// One process's hold on a run, and the limits under which it spends.
#[derive(Clone, Debug)]
pub struct Lease {
    pub run_id: String,
    pub holder: String,
    pub length: Duration,
    /// Empty for runs with no account, which count as one.
    pub account: String,
    pub limits: SharedLimits,
}

#[derive(Clone, Debug)]
pub struct StoredRun {
    pub id: String,
    pub number: u64,
    pub created_at: u64,
    pub origin: String,
    pub status: Status,
    pub terms: Terms,
    pub tokens_spent: u64,
    pub cost: Option<Usd>,
    pub wall_ms: u64,
    /// Set while the run is paused or has ended.
    pub outcome: Option<Outcome>,
}

impl StoredRun {
    /// The run as lists show it.
    pub fn summary(&self) -> Value {
        json!({
            "run_id": self.id,
            "status": self.status,
            "kind": self.terms.kind,
            "goal": self.terms.goal,
            "account": self.terms.account,
            "after": self.terms.after,
            "created_at": timestamp(self.created_at),
            "tokens_spent": self.tokens_spent,
            "token_budget": self.terms.budget.tokens,
            "cost_usd": self.cost,
            "wall_ms": self.wall_ms,
        })
    }

    /// The run with all that happened in it, as `show` and the console read it.
    pub fn with_journal(&self, records: &[Record]) -> Value {
        json!({ "run": self.summary(), "outcome": self.outcome, "journal": records })
    }
}

/// Some runs, newest first.
pub struct Page {
    pub runs: Vec<StoredRun>,
    /// The `before` of the next page, if there is one.
    pub next: Option<u64>,
}

impl Page {
    pub fn to_json(&self) -> Value {
        let runs: Vec<Value> = self.runs.iter().map(StoredRun::summary).collect();
        json!({ "runs": runs, "next": self.next })
    }
}

impl Store {
    /// Queues a run whose journal begins with `inherited`, and gives the id that it goes by.
    pub async fn accept(
        &self,
        id: &str,
        terms: Terms,
        admission: Admission,
        inherited: Option<Record>,
    ) -> Result<String> {
        let id = id.to_owned();
        // Whoever is told that a run was accepted must be able to rely on it.
        self.transact(Access::DurableWrite, move |store| {
            if let Some(earlier) = repeated(store, &terms, &admission)? {
                return Ok(earlier);
            }
            check_capacity(store, &admission)?;
            let sql = "INSERT INTO runs
                (id, number, created_at, origin, account, idempotency_key, terms, status, last_seq)
                VALUES (?, (SELECT COALESCE(MAX(number), 0) + 1 FROM runs), ?, ?, ?, ?, ?, 'queued', ?)";
            let (now, account) = (store.now()?, terms.account.as_deref().unwrap_or_default());
            let (origin, key) = (admission.origin, admission.idempotency_key);
            let (terms, last_seq) = (serde_json::to_string(&terms)?, inherited.iter().count());
            store.execute(sql, json!([id, now, origin, account, key, terms, last_seq]))?;
            insert_records(store, inherited.as_slice(), 1)?;
            Ok(id)
        })
        .await
    }

    pub async fn run(&self, id: &str) -> Result<StoredRun> {
        let id = id.to_owned();
        self.transact(Access::Read, move |store| find(store, &id))
            .await
    }

    /// A run, and the records of its journal that follow the one numbered `after`.
    pub async fn journal(&self, id: &str, after: u64) -> Result<(StoredRun, Vec<Record>)> {
        let id = id.to_owned();
        let read = move |it: &mut Transaction| Ok((find(it, &id)?, records(it, &id, after)?));
        self.transact(Access::Read, read).await
    }

    pub async fn runs(&self, limit: usize, before: Option<u64>) -> Result<Page> {
        self.transact(Access::Read, move |store| {
            let sql =
                format!("SELECT {COLUMNS} FROM runs WHERE number < ? ORDER BY number DESC LIMIT ?");
            let before = before.unwrap_or(u64::MAX).min(i64::MAX as u64);
            let rows = store.rows(&sql, json!([before, limit + 1]))?;
            let has_more = rows.len() > limit;
            let runs = rows.into_iter().take(limit).map(parse);
            let runs: Vec<StoredRun> = runs.collect::<Result<_>>()?;
            let next = runs.last().filter(|_| has_more).map(|run| run.number);
            Ok(Page { runs, next })
        })
        .await
    }

    /// Asks whoever holds the run, or takes it next, to cancel it. False if it had ended.
    pub async fn request_cancel(&self, id: &str) -> Result<bool> {
        let id = id.to_owned();
        self.transact(Access::Write, move |store| {
            if find(store, &id)?.status.has_ended() {
                return Ok(false);
            }
            let sql = "UPDATE runs SET cancel_requested = 1 WHERE id = ?";
            store.execute(sql, json!([id]))?;
            wake(store, &id)?;
            Ok(true)
        })
        .await
    }

    pub async fn is_cancel_requested(&self, id: &str) -> Result<bool> {
        let sql = "SELECT cancel_requested FROM runs WHERE id = ?";
        let values = json!([id]);
        let read = move |store: &mut Transaction| Ok(store.row(sql, values)? == Some((1,)));
        self.transact(Access::Read, read).await
    }

    /// Deletes the runs that ended more than `age` ago, but not their spending. Gives their count.
    pub async fn prune(&self, age: Duration) -> Result<usize> {
        let (mut count, mut from) = (0, 0);
        loop {
            let batch = move |store: &mut Transaction| prune_batch(store, age, from);
            let numbers = self.transact(Access::Write, batch).await?;
            let Some(last) = numbers.last() else {
                return Ok(count);
            };
            (count, from) = (count + numbers.len(), *last);
        }
    }
}

pub(super) fn find(store: &mut Transaction, id: &str) -> Result<StoredRun> {
    let row = store.row(
        &format!("SELECT {COLUMNS} FROM runs WHERE id = ?"),
        json!([id]),
    )?;
    parse(row.ok_or_else(|| Rejected::NotFound(format!("there is no run {id}")))?)
}

/// Puts a paused run back in the queue.
pub(super) fn wake(store: &mut Transaction, id: &str) -> Result<()> {
    let sql =
        "UPDATE runs SET status = 'queued', outcome = NULL WHERE id = ? AND status = 'paused'";
    store.execute(sql, json!([id]))
}

pub(super) fn records(store: &mut Transaction, id: &str, after: u64) -> Result<Vec<Record>> {
    let sql = "SELECT seq, record FROM journal WHERE run_id = ? AND seq > ? ORDER BY seq";
    let rows: Vec<(u64, String)> = store.rows(sql, json!([id, after]))?;
    let parse = |(seq, text): (u64, String)| {
        let record = serde_json::from_str(&text)?;
        Ok(Record { seq, ..record })
    };
    rows.into_iter().map(parse).collect()
}

pub(super) fn insert_records(
    store: &mut Transaction,
    records: &[Record],
    first: u64,
) -> Result<()> {
    for (seq, record) in (first..).zip(records) {
        let values = json!([record.run_id, seq, serde_json::to_string(record)?]);
        store.execute("INSERT INTO journal VALUES (?, ?, ?)", values)?;
    }
    Ok(())
}

fn parse(row: Row) -> Result<StoredRun> {
    let (id, number, created_at, origin, status, terms, tokens_spent, cost, wall_ms, outcome) = row;
    Ok(StoredRun {
        id,
        number,
        created_at,
        origin,
        status,
        terms: serde_json::from_str(&terms)?,
        tokens_spent,
        cost: cost.map(Usd),
        wall_ms,
        outcome: outcome.as_deref().map(serde_json::from_str).transpose()?,
    })
}

/// The run that already has this idempotency key.
fn repeated(
    store: &mut Transaction,
    terms: &Terms,
    admission: &Admission,
) -> Result<Option<String>> {
    let Some(key) = &admission.idempotency_key else {
        return Ok(None);
    };
    let sql = "SELECT id FROM runs WHERE account = ? AND idempotency_key = ?";
    let account = terms.account.as_deref().unwrap_or_default();
    let Some((id,)): Option<(String,)> = store.row(sql, json!([account, key]))? else {
        return Ok(None);
    };
    let earlier = find(store, &id)?.terms;
    if (&earlier.goal, &earlier.after) != (&terms.goal, &terms.after) {
        let why = "this idempotency key was used for another request";
        return Err(Rejected::Conflict(why.to_owned()).into());
    }
    Ok(Some(id))
}

fn check_capacity(store: &mut Transaction, admission: &Admission) -> Result<()> {
    let Some(capacity) = admission.capacity else {
        return Ok(());
    };
    let sql = "SELECT COUNT(*) FROM runs WHERE origin = ? AND status IN ('queued', 'running')";
    let count: Option<(u64,)> = store.row(sql, json!([admission.origin]))?;
    anyhow::ensure!(count < Some((capacity,)), Rejected::QueueFull);
    Ok(())
}

/// Deletes some old runs whose number is above `from`, and gives their numbers.
fn prune_batch(store: &mut Transaction, age: Duration, from: u64) -> Result<Vec<u64>> {
    let cutoff = u128::from(store.now()?).saturating_sub(age.as_millis()) as u64;
    let sql =
        "SELECT id, number FROM runs WHERE number > ? AND ended_at <= ? ORDER BY number LIMIT ?";
    let old: Vec<(String, u64)> = store.rows(sql, json!([from, cutoff, PRUNE_BATCH]))?;
    for (id, _) in &old {
        for table in ["journal", "approvals", "reservations"] {
            store.execute(
                &format!("DELETE FROM {table} WHERE run_id = ?"),
                json!([id]),
            )?;
        }
        store.execute("DELETE FROM runs WHERE id = ?", json!([id]))?;
    }
    Ok(old.into_iter().map(|(_, number)| number).collect())
}
