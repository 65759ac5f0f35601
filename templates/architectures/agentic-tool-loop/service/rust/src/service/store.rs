//! Runs and their traces, as rows in SQLite.
//!
//! Calls block, briefly. That is on purpose: what a request may cost is stored before it leaves.

use std::fs::{self, File};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use rusqlite::{Connection, OptionalExtension, Params};
use serde_json::json;
use serde_json::value::Value;

use super::engine;
use crate::agent::{Outcome, Run, Status};

const SCHEMA_VERSION: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE runs (
        id TEXT PRIMARY KEY,
        goal TEXT NOT NULL,
        created_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
        status TEXT NOT NULL DEFAULT 'queued',
        token_budget INTEGER NOT NULL,
        tokens_spent INTEGER NOT NULL DEFAULT 0,
        outcome TEXT
    );
    CREATE INDEX unfinished_runs ON runs (id) WHERE outcome IS NULL;
    CREATE TABLE events (
        id INTEGER PRIMARY KEY,
        run_id TEXT NOT NULL REFERENCES runs,
        line TEXT NOT NULL
    );
    CREATE INDEX events_by_run ON events (run_id, id);
";

pub struct Store {
    connection: Mutex<Connection>,
    /// Keeps a second process out, which would take this one's runs for those of a crash.
    _lock: File,
}

pub struct StoredRun {
    /// The outcome, or until there is one the status and the tokens so far.
    pub body: Value,
    pub has_ended: bool,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        fs::create_dir_all(path.parent().context("it is not a file")?)?;
        let lock = File::create(format!("{}.lock", path.display()))?;
        lock.try_lock().context("another process is using it")?;

        let connection = Connection::open(path)?;
        let version: u32 = connection.query_row("PRAGMA user_version", (), |row| row.get(0))?;
        anyhow::ensure!(version <= SCHEMA_VERSION, "a newer version made it");
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
        if version == 0 {
            let stamp = format!("PRAGMA user_version = {SCHEMA_VERSION}");
            connection.execute_batch(&format!("BEGIN; {SCHEMA} {stamp}; COMMIT"))?;
        }
        let store = Self {
            connection: Mutex::new(connection),
            _lock: lock,
        };
        for outcome in store.interrupted()? {
            store.finish(&engine::lost(outcome))?;
        }
        Ok(store)
    }

    pub fn insert(&self, run: &Run, goal: &str) -> Result<()> {
        let sql = "INSERT INTO runs (id, goal, token_budget) VALUES (?, ?, ?)";
        self.execute(sql, (&run.id, goal, run.ledger.budget()))
    }

    pub fn start(&self, id: &str) -> Result<()> {
        self.execute("UPDATE runs SET status = 'running' WHERE id = ?", [id])
    }

    pub fn set_spent(&self, id: &str, tokens: u64) -> Result<()> {
        let sql = "UPDATE runs SET tokens_spent = ? WHERE id = ?";
        self.execute(sql, (tokens, id))
    }

    pub fn add_event(&self, id: &str, line: &Value) -> Result<()> {
        let sql = "INSERT INTO events (run_id, line) VALUES (?, ?)";
        self.execute(sql, (id, line.to_string()))
    }

    pub fn finish(&self, outcome: &Value) -> Result<()> {
        let sql = "UPDATE runs SET outcome = ?1, status = ?1 ->> 'status'
            WHERE id = ?1 ->> 'run_id'";
        self.execute(sql, [outcome.to_string()])
    }

    pub fn get(&self, id: &str) -> Result<Option<StoredRun>> {
        let sql = "SELECT outcome, status, tokens_spent, token_budget FROM runs WHERE id = ?";
        let row = self.connection().query_row(sql, [id], |row| row.try_into());
        let row: Option<(Option<String>, String, u64, u64)> = row.optional()?;
        let Some((outcome, status, spent, budget)) = row else {
            return Ok(None);
        };
        let body = match &outcome {
            Some(outcome) => serde_json::from_str(outcome)?,
            None => json!({
                "run_id": id,
                "status": status,
                "tokens_spent": spent,
                "token_budget": budget,
            }),
        };
        let has_ended = outcome.is_some();
        Ok(Some(StoredRun { body, has_ended }))
    }

    /// The lines of a run's trace that follow the one numbered `after`, each with its number.
    pub fn events(&self, id: &str, after: i64) -> Result<Vec<(i64, String)>> {
        let sql = "SELECT id, line FROM events WHERE run_id = ? AND id > ? ORDER BY id";
        let connection = self.connection();
        let mut query = connection.prepare(sql)?;
        let rows = query.query_map((id, after), |row| row.try_into())?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// The runs that the last process left unfinished, with the most they can have spent.
    fn interrupted(&self) -> Result<Vec<Outcome>> {
        let sql = "SELECT id, tokens_spent, token_budget FROM runs WHERE outcome IS NULL";
        let connection = self.connection();
        let mut query = connection.prepare(sql)?;
        let rows = query.query_map((), |row| {
            Ok(Outcome {
                run_id: row.get(0)?,
                status: Status::Failed,
                answer: String::new(),
                error: Some("the service stopped before the run ended".to_owned()),
                tokens_spent: row.get(1)?,
                token_budget: row.get(2)?,
                wall_ms: 0,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    fn execute(&self, sql: &str, values: impl Params) -> Result<()> {
        self.connection().execute(sql, values)?;
        Ok(())
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        let connection = self.connection.lock();
        connection.unwrap_or_else(PoisonError::into_inner)
    }
}
