//! The dollars of all runs in the store, against the limits that they share.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::database::{Access, Store, Transaction, timestamp};
use super::runs::Lease;
use crate::agent::budget::pacing::Left;
use crate::agent::config::{SharedLimits, variable};
use crate::agent::events::{Reserved, Turn};
use crate::agent::money::Usd;

/// Why a reservation was not made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    /// It may fit once other requests have settled.
    Passing,
    Lasting,
}

/// The state of one limit.
#[derive(Clone, Debug, Serialize)]
pub struct Spending {
    pub limit: &'static str,
    pub period: String,
    pub account: Option<String>,
    pub variable: String,
    pub limit_usd: Option<Usd>,
    pub spent_usd: Usd,
    pub reserved_usd: Usd,
}

/// A running total that a request counts towards.
struct Total<'a> {
    scope: &'static str,
    period: &'a str,
    /// `None` for the total of all accounts.
    account: Option<&'a str>,
    setting: &'static str,
    limit: Option<Usd>,
}

fn totals<'a>(day: &'a str, account: &'a str, limits: SharedLimits) -> [Total<'a>; 3] {
    let total = |scope, period, account, setting, limit| Total {
        scope,
        period,
        account,
        setting,
        limit,
    };
    let (month, own) = (&day[.."YYYY-MM".len()], Some(account));
    [
        total("day", day, None, "AGENT_DAY_LIMIT_USD", limits.day),
        total("month", month, None, "AGENT_MONTH_LIMIT_USD", limits.month),
        total(
            "account-day",
            day,
            own,
            "AGENT_ACCOUNT_DAY_LIMIT_USD",
            limits.account_day,
        ),
    ]
}

impl Total<'_> {
    fn spent(&self, store: &mut Transaction) -> Result<u64> {
        let sql = "SELECT cost FROM spending WHERE scope = ? AND period = ? AND account = ?";
        let values = json!([self.scope, self.period, self.account.unwrap_or_default()]);
        Ok(store.row(sql, values)?.map_or(0, |(cost,)| cost))
    }

    fn reserved(&self, store: &mut Transaction) -> Result<u64> {
        let sql = "SELECT CAST(COALESCE(SUM(cost), 0) AS BIGINT) FROM reservations
            WHERE is_charged = 0 AND day LIKE ? AND account = COALESCE(?, account)";
        let values = json!([format!("{}%", self.period), self.account]);
        Ok(store.row(sql, values)?.map_or(0, |(cost,)| cost))
    }
}

impl Store {
    /// Today's spending against each limit: the day's, the month's and that of each account.
    pub async fn spending(&self, limits: SharedLimits) -> Result<Vec<Spending>> {
        self.transact(Access::Write, move |store| {
            let now = store.now()?;
            charge_orphans(store, now)?;
            let day = day_of(now);
            let sql = "SELECT account FROM spending WHERE scope = 'account-day' AND period = ?
                UNION SELECT account FROM reservations WHERE is_charged = 0 AND day = ? ORDER BY 1";
            let accounts: Vec<(String,)> = store.rows(sql, json!([day, day]))?;
            let of_all = totals(&day, "", limits)
                .into_iter()
                .filter(|it| it.account.is_none());
            let of_each = accounts
                .iter()
                .flat_map(|(name,)| totals(&day, name, limits));
            let describe = |total: Total| {
                Ok(Spending {
                    limit: total.scope,
                    period: total.period.to_owned(),
                    account: total.account.filter(|it| !it.is_empty()).map(str::to_owned),
                    variable: variable(total.setting),
                    limit_usd: total.limit,
                    spent_usd: Usd(total.spent(store)?),
                    reserved_usd: Usd(total.reserved(store)?),
                })
            };
            of_all
                .chain(of_each.filter(|it| it.account.is_some()))
                .map(describe)
                .collect()
        })
        .await
    }

    /// What is left of the tightest shared limit, counting only what has been charged.
    pub async fn shared_room(&self, lease: &Lease) -> Result<Option<Left<Usd>>> {
        let (account, limits) = (lease.account.clone(), lease.limits);
        if limits == SharedLimits::default() {
            return Ok(None);
        }
        self.transact(Access::Read, move |store| {
            let mut rooms = Vec::new();
            for total in totals(&day_of(store.now()?), &account, limits) {
                if let Some(limit) = total.limit {
                    let amount = Usd(limit.0.saturating_sub(total.spent(store)?));
                    let setting = total.setting.to_owned();
                    rooms.push(Left { amount, setting });
                }
            }
            Ok(rooms.into_iter().min_by_key(|left| left.amount))
        })
        .await
    }
}

/// Holds a request's worst case against every limit at once, or says why it cannot.
pub(super) fn reserve(
    store: &mut Transaction,
    lease: &Lease,
    reserved: &Reserved,
    now: u64,
) -> Result<Option<Shortage>> {
    let has_limits = lease.limits != SharedLimits::default();
    let cost = match reserved.reserved_usd {
        None if has_limits => return Ok(Some(Shortage::Lasting)),
        None | Some(Usd(0)) => return Ok(None),
        Some(Usd(cost)) => cost,
    };
    if has_limits {
        charge_orphans(store, now)?;
    }
    let (day, mut shortage) = (day_of(now), None);
    for total in totals(&day, &lease.account, lease.limits) {
        let Some(Usd(limit)) = total.limit else {
            continue;
        };
        let at_least = total.spent(store)? + cost;
        if at_least > limit {
            return Ok(Some(Shortage::Lasting));
        }
        if at_least + total.reserved(store)? > limit {
            shortage = Some(Shortage::Passing);
        }
    }
    if shortage.is_none() {
        let sql = "INSERT INTO reservations VALUES (?, ?, ?, ?, ?, ?, 0)";
        let Lease {
            run_id,
            holder,
            account,
            ..
        } = lease;
        store.execute(
            sql,
            json!([reserved.reservation, run_id, holder, day, account, cost]),
        )?;
    }
    Ok(shortage)
}

/// Charges a turn to the day of its reservation, in place of what that held.
pub(super) fn settle(store: &mut Transaction, turn: &Turn) -> Result<()> {
    // Its sender may yet come back with the real cost. Until then it counts as an orphan.
    if turn.lost {
        return Ok(());
    }
    let sql = "DELETE FROM reservations WHERE id = ? RETURNING day, account, cost * is_charged";
    let row: Option<(String, String, i64)> = store.row(sql, json!([turn.reservation]))?;
    let Some((day, account, already_charged)) = row else {
        return Ok(());
    };
    let cost = turn.cost_usd.unwrap_or_default().0 as i64;
    charge(store, &day, &account, cost - already_charged)
}

/// Charges in full the reservations whose run has lost its holder, so that nobody waits for them.
pub(super) fn charge_orphans(store: &mut Transaction, now: u64) -> Result<()> {
    let sql = "UPDATE reservations SET is_charged = 1 WHERE is_charged = 0 AND NOT EXISTS (
            SELECT 1 FROM runs WHERE runs.id = reservations.run_id
            AND runs.holder = reservations.holder AND runs.lease_until >= ?
        ) RETURNING day, account, cost";
    let orphans: Vec<(String, String, i64)> = store.rows(sql, json!([now]))?;
    orphans
        .iter()
        .try_for_each(|(day, account, cost)| charge(store, day, account, *cost))
}

fn charge(store: &mut Transaction, day: &str, account: &str, cost: i64) -> Result<()> {
    let sql = "INSERT INTO spending VALUES (?, ?, ?, ?)
        ON CONFLICT (scope, period, account) DO UPDATE SET cost = spending.cost + excluded.cost";
    for total in totals(day, account, SharedLimits::default()) {
        let account = total.account.unwrap_or_default();
        store.execute(sql, json!([total.scope, total.period, account, cost]))?;
    }
    Ok(())
}

fn day_of(now: u64) -> String {
    timestamp(now)[.."YYYY-MM-DD".len()].to_owned()
}
