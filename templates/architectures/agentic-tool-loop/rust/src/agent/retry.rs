//! How long to wait after a failed attempt, and when to give up.

use std::time::Duration;

use tokio::time::Instant;

use super::budget::usage::Usage;
use super::config::Config;
use super::constants::{FIRST_BACKOFF, LONGEST_ADVISED_WAIT, LONGEST_BACKOFF, PAID_ATTEMPTS};
use super::model::{ModelError, Retry};
use super::outcome::Stopped;

/// The failures of one turn.
pub struct Retries {
    retry_time: Duration,
    first_failure: Option<Instant>,
    failures: u64,
    /// Those that may have cost something.
    paid_failures: u64,
    backoff: Duration,
}

impl Retries {
    pub fn new(config: &Config) -> Self {
        Self {
            retry_time: config.retry_time,
            first_failure: None,
            failures: 0,
            paid_failures: 0,
            backoff: FIRST_BACKOFF,
        }
    }

    pub fn wait_after(&mut self, error: ModelError) -> Result<Duration, Stopped> {
        let ModelError {
            message,
            billed,
            retry,
        } = error;
        let advised = match retry {
            Retry::Never | Retry::Shortened => return Err(Stopped::failed(message)),
            Retry::Reworded => return Ok(Duration::ZERO),
            Retry::After(wait) if wait > LONGEST_ADVISED_WAIT => {
                let seconds = wait.as_secs();
                return Err(Stopped::failed(format!(
                    "{message} (told to wait {seconds} s, which is too long)"
                )));
            }
            Retry::After(wait) => Some(wait),
            Retry::Backoff => None,
        };
        let is_free = billed == Some(Usage::default());
        self.failures += 1;
        self.paid_failures += u64::from(!is_free);
        let waited = self
            .first_failure
            .get_or_insert_with(Instant::now)
            .elapsed();
        if self.paid_failures >= PAID_ATTEMPTS || is_free && waited >= self.retry_time {
            return Err(Stopped::failed(format!(
                "{message} (after {} attempts)",
                self.failures
            )));
        }
        let backoff = self.backoff.mul_f64(1.0 - fastrand::f64() / 4.0);
        self.backoff = LONGEST_BACKOFF.min(self.backoff * 2);
        Ok(match advised {
            Some(wait) if self.failures < PAID_ATTEMPTS => wait,
            // A server that keeps saying "at once" is not hammered.
            Some(wait) => wait.max(backoff),
            None => backoff,
        })
    }
}
