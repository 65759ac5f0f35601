//! The limits of the service. Those of a run are the agent's own.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::agent::config::{self, Env};

pub struct Settings {
    pub token: Option<String>,
    pub database: PathBuf,
    pub concurrency: u16,
    /// Runs that may wait, besides those under way.
    pub queue_limit: u16,
    pub run_timeout: Duration,
    pub body_limit: usize,
    pub offline: bool,
}

impl Settings {
    pub fn from_env(env: &Env, host: IpAddr) -> Result<Self> {
        let token_variable = config::variable("SERVICE_TOKEN");
        let token = env.non_empty(&token_variable).map(str::to_owned);
        anyhow::ensure!(
            token.is_some() || host.is_loopback(),
            "{host} is not a loopback address, so {token_variable} must be set"
        );
        let database = env.text("SERVICE_DATABASE")?;
        let database = database.as_deref().unwrap_or(".data/runs.sqlite3");
        let number = |setting, least: u16| {
            let expected = format!("a whole number from {least} to {}", u16::MAX);
            let parse = |value: &str| value.parse().ok().filter(|number| *number >= least);
            env.parse(setting, &expected, parse)
        };
        let offline = env.choice("SERVICE_OFFLINE", &[("true", true), ("false", false)])?;
        Ok(Self {
            token,
            database: database.into(),
            concurrency: number("SERVICE_CONCURRENCY", 1)?.unwrap_or(4),
            queue_limit: number("SERVICE_QUEUE_LIMIT", 0)?.unwrap_or(64),
            run_timeout: env.seconds("SERVICE_RUN_TIMEOUT_SECONDS", 900)?,
            body_limit: env.count("SERVICE_BODY_LIMIT_BYTES", 65_536)?,
            offline: offline.unwrap_or(false),
        })
    }

    /// How many runs can be in the service at once.
    pub fn places(&self) -> u32 {
        u32::from(self.concurrency) + u32::from(self.queue_limit)
    }
}
