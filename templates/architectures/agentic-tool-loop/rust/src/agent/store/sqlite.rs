//! The store on SQLite: in a file, or in memory.

use std::fs::{self, DirBuilder, File};
use std::io::ErrorKind;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, params_from_iter};
use serde_json::Value;

use super::database::{Access, Database};
use crate::agent::constants::{STORE_BUSY_WAIT, STORE_POLL};

/// More than the store has statements, so that each is prepared once.
const CACHED_STATEMENTS: usize = 64;

pub struct Sqlite(Connection);

impl Sqlite {
    pub fn in_memory() -> Result<Self> {
        Ok(Self::on(Connection::open_in_memory()?))
    }

    pub fn open(path: &Path) -> Result<Self> {
        create_private(path)?;
        let connection = Connection::open(path)?;
        connection.busy_timeout(STORE_BUSY_WAIT)?;
        // SQLite does not wait here for a process that is doing the same.
        let started = Instant::now();
        while let Err(error) = connection.execute_batch("PRAGMA journal_mode = WAL") {
            let may_wait = is_busy(&error) && started.elapsed() < STORE_BUSY_WAIT;
            anyhow::ensure!(may_wait, error);
            std::thread::sleep(STORE_POLL);
        }
        Ok(Self::on(connection))
    }

    fn on(connection: Connection) -> Self {
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        Self(connection)
    }

    /// Changes with each commit of another connection.
    fn commits(&mut self) -> Option<Vec<Vec<Value>>> {
        self.query("PRAGMA data_version", &[]).ok()
    }
}

impl Database for Sqlite {
    fn begin(&mut self, access: Access) -> Result<()> {
        let sql = match access {
            Access::Read => "BEGIN",
            Access::Write => "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE",
            Access::DurableWrite => "PRAGMA synchronous = FULL; BEGIN IMMEDIATE",
        };
        // This gives up on a process that keeps the lock, but not on a queue that is moving.
        loop {
            let commits_before = self.commits();
            match self.0.execute_batch(sql) {
                Err(error) if is_busy(&error) && self.commits() != commits_before => {}
                result => return Ok(result?),
            }
        }
    }

    fn query(&mut self, sql: &str, values: &[Value]) -> Result<Vec<Vec<Value>>> {
        let mut statement = self.0.prepare_cached(sql)?;
        let columns = statement.column_count();
        let values = params_from_iter(values.iter().map(to_sql));
        let rows = statement.query_map(values, |row| {
            let cell = |column| row.get_ref(column).map(from_sql);
            (0..columns).map(cell).collect()
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?";
        Ok(!self.query(sql, &[name.into()])?.is_empty())
    }

    fn now(&self) -> &'static str {
        "CAST((julianday('now') - 2440587.5) * 86400000 AS BIGINT)"
    }
}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy)
}

fn to_sql(value: &Value) -> ValueRef<'_> {
    match value {
        Value::String(text) => ValueRef::Text(text.as_bytes()),
        other => other.as_i64().map_or(ValueRef::Null, ValueRef::Integer),
    }
}

fn from_sql(cell: ValueRef<'_>) -> Value {
    match cell {
        ValueRef::Integer(number) => number.into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        _ => Value::Null,
    }
}

/// The journal holds all that was said, so a new one is for its user alone, and not for git.
fn create_private(path: &Path) -> Result<()> {
    let (mut folders, mut file) = (DirBuilder::new(), File::options());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folders.mode(0o700);
        file.mode(0o600);
    }
    let path = std::path::absolute(path)?;
    if let Some(folder) = path.parent().filter(|folder| !folder.exists()) {
        folders.recursive(true).create(folder)?;
        fs::write(folder.join(".gitignore"), "*\n")?;
    }
    // Never opens a file that exists: closing it would drop this process's locks on it.
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(()),
    }
}
