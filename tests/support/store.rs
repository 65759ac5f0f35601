//! A project's SQLite store, opened from outside to move its clock, watch it or get in its way.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

use super::process::{RUN_DEADLINE, eventually};

const SCHEMA: &str = include_str!("../../templates/partials/schema.sql");

pub struct Store(Connection);

impl Store {
    pub fn open(path: &Path) -> Self {
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE);
        let connection = connection.unwrap_or_else(|error| panic!("no store: {error}"));
        connection.busy_timeout(RUN_DEADLINE).unwrap();
        Self(connection)
    }

    /// Makes an empty store, for a test that must set it up before any program has run.
    pub fn create(path: &Path) -> Self {
        let schema = format!("PRAGMA journal_mode = WAL; BEGIN; {SCHEMA} COMMIT");
        Connection::open(path).unwrap().execute_batch(&schema).unwrap();
        Self::open(path)
    }

    #[track_caller]
    pub fn execute(&self, sql: &str) {
        self.0.execute_batch(sql).unwrap();
    }

    /// The first column of each row.
    #[track_caller]
    pub fn texts(&self, sql: &str) -> Vec<String> {
        let mut statement = self.0.prepare(sql).unwrap();
        statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    /// Makes it this time of day in UTC for every process, such as `2031-03-15 12:00`.
    pub fn set_clock(&self, time: &str) {
        let offset = format!("(unixepoch('{time}') - unixepoch()) * 1000");
        self.execute(&format!("UPDATE meta SET clock_offset_ms = {offset}"));
    }

    pub fn advance_clock(&self, seconds: u64) {
        let later = format!("clock_offset_ms + {seconds} * 1000");
        self.execute(&format!("UPDATE meta SET clock_offset_ms = {later}"));
    }

    pub fn latest_run(&self) -> String {
        self.texts("SELECT id FROM runs ORDER BY number DESC").swap_remove(0)
    }

    pub fn journal(&self, run_id: &str) -> Vec<Value> {
        let sql = format!("SELECT record FROM journal WHERE run_id = '{run_id}' ORDER BY seq");
        self.texts(&sql).iter().map(|record| serde_json::from_str(record).unwrap()).collect()
    }

    /// Waits until the latest run's journal has `count` records of this kind.
    #[track_caller]
    pub fn wait_for(&self, count: usize, event: &str) {
        eventually(event, || {
            let journal = self.journal(&self.latest_run());
            (journal.iter().filter(|record| record["event"] == event).count() >= count)
                .then_some(())
        });
    }

    /// Fails each append of a record that has these fields, as a full disk would. That holds a run
    /// at an exact moment, for as long as a test needs to kill it there.
    pub fn jam(&self, fields: &Value) {
        let fields = fields.as_object().unwrap().iter();
        let tests = fields.map(|(name, value)| format!("NEW.record -> '{name}' = '{value}'"));
        self.execute(&format!(
            "CREATE TRIGGER jam BEFORE INSERT ON journal WHEN {}
             BEGIN SELECT RAISE(ABORT, 'database or disk is full'); END",
            Vec::from_iter(tests).join(" AND "),
        ));
    }

    pub fn unjam(&self) {
        self.execute("DROP TRIGGER IF EXISTS jam");
    }
}
