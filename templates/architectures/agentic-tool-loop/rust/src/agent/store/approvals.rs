//! Verdicts on calls that wait for a person. Giving one needs no lease.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::database::{Access, Rejected, Store, Transaction};
use super::runs;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub approve: bool,
    /// For a denial. It goes to the model.
    pub reason: Option<String>,
}

impl Verdict {
    pub fn approve() -> Self {
        let (approve, reason) = (true, None);
        Self { approve, reason }
    }

    pub fn deny(reason: Option<String>) -> Self {
        let approve = false;
        Self { approve, reason }
    }
}

impl Store {
    /// Decides a pending call, once, and puts its run back in the queue.
    pub async fn decide(&self, run_id: &str, call_id: &str, given: Verdict) -> Result<()> {
        let (run_id, call_id) = (run_id.to_owned(), call_id.to_owned());
        self.transact(Access::DurableWrite, move |store| {
            let status = runs::find(store, &run_id)?.status;
            if status.has_ended() {
                return Err(Rejected::Conflict(format!("the run has ended as {status}")).into());
            }
            if verdict(store, &run_id, &call_id)?.is_some() {
                return Err(Rejected::Conflict(format!("{call_id} is already decided")).into());
            }
            let sql = "UPDATE approvals SET verdict = ? WHERE run_id = ? AND call_id = ?
                RETURNING call_id";
            let values = json!([json!(given).to_string(), run_id, call_id]);
            if store.row::<(String,)>(sql, values)?.is_none() {
                let why = format!("no call {call_id} waits for approval in this run");
                return Err(Rejected::NotFound(why).into());
            }
            runs::wake(store, &run_id)
        })
        .await
    }

    pub async fn verdict(&self, run_id: &str, call_id: &str) -> Result<Option<Verdict>> {
        let (run_id, call_id) = (run_id.to_owned(), call_id.to_owned());
        let read = move |store: &mut Transaction| verdict(store, &run_id, &call_id);
        self.transact(Access::Read, read).await
    }
}

pub(super) fn open(store: &mut Transaction, run_id: &str, call_id: &str) -> Result<()> {
    let sql = "INSERT INTO approvals (run_id, call_id) VALUES (?, ?)";
    store.execute(sql, json!([run_id, call_id]))
}

pub(super) fn close(store: &mut Transaction, run_id: &str, call_id: &str) -> Result<()> {
    let sql = "DELETE FROM approvals WHERE run_id = ? AND call_id = ?";
    store.execute(sql, json!([run_id, call_id]))
}

pub(super) fn verdict(
    store: &mut Transaction,
    run_id: &str,
    call_id: &str,
) -> Result<Option<Verdict>> {
    let sql =
        "SELECT verdict FROM approvals WHERE run_id = ? AND call_id = ? AND verdict IS NOT NULL";
    let row: Option<(String,)> = store.row(sql, json!([run_id, call_id]))?;
    Ok(row.map(|(text,)| serde_json::from_str(&text)).transpose()?)
}
