//! One connection to PostgreSQL, which is made again whenever it is lost.

use std::future::Future;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;
use tokio::runtime::{Builder, Handle};
use tokio::task::AbortHandle;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::address::Address;
use super::sql;
use crate::agent::store::database::{Access, Database};

const CONNECT_WAIT: Duration = Duration::from_secs(10);
/// Longer than the server gives a statement, so only a server that is gone takes this long.
const ANSWER_WAIT: Duration = Duration::from_secs(30);

struct Postgres {
    address: Address,
    connection: Option<Connection>,
    /// The store's calls block, so the connection has a thread of its own to wait on.
    runtime: Handle,
    _ends_thread: DropGuard,
}

struct Connection {
    client: Arc<Client>,
    socket: AbortHandle,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.socket.abort();
    }
}

pub fn open(url: &str) -> Result<Box<dyn Database>> {
    let address = Address::parse(url)?;
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let closed = CancellationToken::new();
    let database = Postgres {
        address,
        connection: None,
        runtime: runtime.handle().clone(),
        _ends_thread: closed.clone().drop_guard(),
    };
    std::thread::spawn(move || runtime.block_on(closed.cancelled()));
    Ok(Box::new(database))
}

impl Database for Postgres {
    /// Every commit is durable: a holder goes on from what it has written.
    fn begin(&mut self, access: Access) -> Result<()> {
        let script = match access {
            Access::Read => sql::BEGIN_READ,
            Access::Write | Access::DurableWrite => sql::BEGIN_WRITE,
        };
        let begin = move |client: Arc<Client>| async move { client.batch_execute(script).await };
        // The server may have restarted since the last transaction.
        if self.ask(begin).is_err() {
            self.connect()?;
            self.ask(begin)?;
        }
        Ok(())
    }

    fn query(&mut self, sql: &str, values: &[Value]) -> Result<Vec<Vec<Value>>> {
        let (sql, values) = (numbered(sql), Vec::from_iter(values.iter().map(to_sql)));
        let rows = self.ask(|client| async move {
            let typed = values.iter().map(|(it, kind)| (&**it as _, kind.clone()));
            let typed: Vec<(&(dyn ToSql + Sync), Type)> = typed.collect();
            client.query_typed(&sql, &typed).await
        })?;
        rows.iter().map(from_sql).collect()
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        Ok(!self.query(sql::HAS_TABLE, &[name.into()])?.is_empty())
    }

    fn now(&self) -> &'static str {
        sql::NOW
    }
}

impl Postgres {
    fn connect(&mut self) -> Result<()> {
        let Address { config, tls, .. } = self.address.clone();
        let connected = self.wait(CONNECT_WAIT, async move { config.connect(tls).await });
        let (client, socket) = connected
            .with_context(|| format!("cannot connect to PostgreSQL at {}", self.address.server))?;
        self.connection = Some(Connection {
            client: Arc::new(client),
            socket: self.runtime.spawn(socket).abort_handle(),
        });
        Ok(())
    }

    /// Any failure drops the connection, and with it the transaction.
    fn ask<T: Send + 'static, Answer>(
        &mut self,
        question: impl FnOnce(Arc<Client>) -> Answer,
    ) -> Result<T>
    where
        Answer: Future<Output = Result<T, tokio_postgres::Error>> + Send + 'static,
    {
        let connection = self.connection.take().context("there is no connection")?;
        let answer = self.wait(ANSWER_WAIT, question(connection.client.clone()))?;
        self.connection = Some(connection);
        Ok(answer)
    }

    fn wait<T: Send + 'static>(
        &self,
        patience: Duration,
        work: impl Future<Output = Result<T, tokio_postgres::Error>> + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = mpsc::channel();
        let answer = async move { sender.send(tokio::time::timeout(patience, work).await).ok() };
        self.runtime.spawn(answer);
        Ok(receiver.recv()?.context("the server does not answer")??)
    }
}

/// Writes `$1`, `$2` and so on for each `?`.
fn numbered(sql: &str) -> String {
    let piece = |(number, text): (usize, &str)| match number {
        0 => text.to_owned(),
        _ => format!("${number}{text}"),
    };
    sql.split('?').enumerate().map(piece).collect()
}

fn to_sql(value: &Value) -> (Box<dyn ToSql + Send + Sync>, Type) {
    match (value, value.as_i64()) {
        // PostgreSQL's text cannot hold NUL. Content is stored as JSON, which escapes it.
        (Value::String(text), _) => (Box::new(text.replace('\0', "\u{fffd}")), Type::TEXT),
        (_, Some(number)) => (Box::new(number), Type::INT8),
        _ => (Box::new(None::<String>), Type::UNKNOWN),
    }
}

fn from_sql(row: &Row) -> Result<Vec<Value>> {
    let cell = |index: usize| {
        Ok(match *row.columns()[index].type_() {
            Type::INT8 => row.try_get::<_, Option<i64>>(index)?.into(),
            Type::INT4 => row.try_get::<_, Option<i32>>(index)?.into(),
            _ => row.try_get::<_, Option<String>>(index)?.into(),
        })
    };
    (0..row.len()).map(cell).collect()
}
