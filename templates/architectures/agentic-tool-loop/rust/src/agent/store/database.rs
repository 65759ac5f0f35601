//! What the store needs of a database, and how it runs a transaction on one.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// One writer at a time, among all processes.
    Write,
    /// The same, and the commit survives a power cut.
    DurableWrite,
}

/// One connection. Its calls may block.
pub trait Database: Send {
    fn begin(&mut self, access: Access) -> Result<()>;

    /// Runs a statement with `?` for each value. Values and cells are null, text or integers.
    fn query(&mut self, sql: &str, values: &[Value]) -> Result<Vec<Vec<Value>>>;

    fn has_table(&mut self, name: &str) -> Result<bool>;

    /// An SQL expression for the milliseconds since 1970.
    fn now(&self) -> &'static str;
}

/// A request that the store cannot meet, through no fault of its own.
#[derive(Debug)]
pub enum Rejected {
    Invalid(String),
    NotFound(String),
    Conflict(String),
    QueueFull,
}

impl fmt::Display for Rejected {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Invalid(why) | Self::NotFound(why) | Self::Conflict(why) => why,
            Self::QueueFull => "the queue is full",
        })
    }
}

impl std::error::Error for Rejected {}

pub struct Transaction<'a>(pub &'a mut dyn Database);

impl Transaction<'_> {
    /// `values` is a JSON list, and each row is read as the tuple `T`.
    pub fn rows<T: DeserializeOwned>(&mut self, sql: &str, values: Value) -> Result<Vec<T>> {
        let values = values.as_array().context("values come as a list")?;
        let rows = self.0.query(sql, values)?.into_iter();
        let parse = |row| Ok(serde_json::from_value(Value::Array(row))?);
        rows.map(parse).collect()
    }

    pub fn row<T: DeserializeOwned>(&mut self, sql: &str, values: Value) -> Result<Option<T>> {
        Ok(self.rows(sql, values)?.pop())
    }

    pub fn execute(&mut self, sql: &str, values: Value) -> Result<()> {
        self.rows::<Value>(sql, values).map(drop)
    }

    /// The store's clock, which all processes share.
    pub fn now(&mut self) -> Result<u64> {
        let sql = format!("SELECT {} + clock_offset_ms FROM meta", self.0.now());
        let (now,) = self.row(&sql, json!([]))?.context("it has no clock")?;
        Ok(now)
    }
}

pub fn timestamp(millis: u64) -> String {
    let time = std::time::UNIX_EPOCH + Duration::from_millis(millis);
    humantime::format_rfc3339_millis(time).to_string()
}

/// Clones share one connection.
#[derive(Clone)]
pub struct Store(Arc<Mutex<Box<dyn Database>>>);

impl Store {
    /// Takes a database whose tables are in place.
    pub(super) fn on(database: Box<dyn Database>) -> Self {
        Self(Arc::new(Mutex::new(database)))
    }

    /// For tests: moves the clock of every process that uses this store.
    pub async fn advance_clock(&self, time: Duration) -> Result<()> {
        let sql = "UPDATE meta SET clock_offset_ms = clock_offset_ms + ?";
        let values = json!([time.as_millis() as u64]);
        self.transact(Access::Write, move |store| store.execute(sql, values))
            .await
    }

    /// Runs `work` on a thread of its own, so that a locked database stalls nothing else.
    pub async fn transact<T: Send + 'static>(
        &self,
        access: Access,
        work: impl FnOnce(&mut Transaction) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut database = self.0.clone().lock_owned().await;
        tokio::task::spawn_blocking(move || transact(database.as_mut(), access, work)).await?
    }
}

pub(super) fn transact<T>(
    database: &mut dyn Database,
    access: Access,
    work: impl FnOnce(&mut Transaction) -> Result<T>,
) -> Result<T> {
    let result = database.begin(access).and_then(|()| {
        let value = work(&mut Transaction(database))?;
        database.query("COMMIT", &[])?;
        Ok(value)
    });
    if result.is_err() {
        // The first error is the one to tell, and it may have ended the transaction already.
        let _ = database.query("ROLLBACK", &[]);
    }
    result
}
