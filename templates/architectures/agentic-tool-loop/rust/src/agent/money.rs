//! Dollars, counted in whole billionths so that sums are exact.

use std::fmt;

use serde::{Deserialize, Serialize};

const PER_DOLLAR: u64 = 1_000_000_000;

/// In JSON, a decimal number of dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "f64", into = "f64")]
pub struct Usd(pub u64);

impl From<f64> for Usd {
    fn from(dollars: f64) -> Self {
        Self((dollars * PER_DOLLAR as f64).round() as u64)
    }
}

impl From<Usd> for f64 {
    fn from(usd: Usd) -> Self {
        usd.0 as f64 / PER_DOLLAR as f64
    }
}

impl fmt::Display for Usd {
    /// Four decimals, rounded up so that a cost never reads as less than it is.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = self.0.div_ceil(PER_DOLLAR / 10_000);
        write!(formatter, "${}.{:04}", steps / 10_000, steps % 10_000)
    }
}
