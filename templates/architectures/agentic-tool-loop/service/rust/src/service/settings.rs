//! The limits of the service. Those of a run are the agent's own.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;

use crate::agent::config::{Env, variable};

pub const RUN_TIMEOUT_SETTING: &str = "SERVICE_RUN_TIMEOUT_SECONDS";

#[derive(Clone)]
pub struct Settings {
    pub token: Option<String>,
    pub concurrency: usize,
    /// Runs that may wait, besides those under way.
    pub queue_limit: u32,
    pub run_timeout: Duration,
    /// How long requests and calls that are under way get to finish when the service stops.
    pub stop_grace: Duration,
    pub body_limit: usize,
    pub offline: bool,
}

impl Settings {
    pub fn from_env(env: &Env, host: IpAddr) -> Result<Self> {
        let token = env.text("SERVICE_TOKEN")?;
        anyhow::ensure!(
            token.is_some() || host.is_loopback(),
            "{host} is not a loopback address, so {} must be set",
            variable("SERVICE_TOKEN")
        );
        let parse = |value: &str| value.parse().ok();
        let queue_limit = env.parse("SERVICE_QUEUE_LIMIT", "a whole number", parse)?;
        let offline = env.choice("SERVICE_OFFLINE", &[("true", true), ("false", false)])?;
        Ok(Self {
            token,
            concurrency: env.count("SERVICE_CONCURRENCY", 4)?,
            queue_limit: queue_limit.unwrap_or(64),
            run_timeout: env.seconds(RUN_TIMEOUT_SETTING, 900)?,
            stop_grace: env.seconds("SERVICE_STOP_GRACE_SECONDS", 5)?,
            body_limit: env.count("SERVICE_BODY_LIMIT_BYTES", 65_536)?,
            offline: offline.unwrap_or(false),
        })
    }

    /// How many runs may be queued or running at once.
    pub fn capacity(&self) -> u64 {
        self.concurrency as u64 + u64::from(self.queue_limit)
    }
}
