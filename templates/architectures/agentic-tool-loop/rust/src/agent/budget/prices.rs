//! What each model costs and how much it can read, from `models.json`.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::usage::Usage;
use crate::agent::constants::LARGEST_DOLLARS;
use crate::agent::environment::project_folder;
use crate::agent::money::Usd;

/// For a program that is deployed without its source folder.
const BUILT_IN: &str = include_str!("../../../models.json");

/// A rate is in millionths of a dollar per million tokens, so this many make one unit of `Usd`.
pub const RATE_UNITS: u128 = 1000;

/// Millionths of a dollar per million tokens.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "f64")]
pub struct Rate(pub u64);

impl TryFrom<f64> for Rate {
    type Error = String;

    fn try_from(dollars: f64) -> Result<Self, String> {
        if !(0.0..=LARGEST_DOLLARS as f64).contains(&dollars) {
            return Err(format!("a price must be from 0 to {LARGEST_DOLLARS}"));
        }
        // Rounded up, once the error of the binary fraction is out of the way.
        Ok(Self(Usd::from(dollars).0.div_ceil(1000)))
    }
}

/// One entry of the file, or one of its tiers.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: Rate,
    output: Rate,
    cache_read: Option<Rate>,
    cache_write: Option<Rate>,
    pub context_window: Option<std::num::NonZeroU64>,
    /// When the prices were read.
    pub as_of: Option<String>,
    /// Other prices, for the whole of a request whose input is `above` some count.
    #[serde(default)]
    tiers: Vec<Price>,
    above: Option<u64>,
}

impl Price {
    pub fn cost(&self, usage: Usage) -> Usd {
        let reached = self.reachable(usage.input_tokens);
        let tier = reached.max_by_key(|tier| tier.above).unwrap_or(self);
        let cached = usage.cache_read_tokens + usage.cache_write_tokens;
        sum(&[
            (usage.input_tokens.saturating_sub(cached), tier.input),
            (
                usage.cache_read_tokens,
                tier.cache_read.unwrap_or(tier.input),
            ),
            (
                usage.cache_write_tokens,
                tier.cache_write.unwrap_or(tier.input),
            ),
            (usage.output_tokens, tier.output),
        ])
    }

    /// The most that a request within `bound` can cost.
    pub fn worst_cost(&self, bound: Usage) -> Usd {
        let (input, output) = self.dearest(bound.input_tokens);
        sum(&[(bound.input_tokens, input), (bound.output_tokens, output)])
    }

    /// The highest rates for input and for output, for a request of up to `input` tokens.
    pub fn dearest(&self, input: u64) -> (Rate, Rate) {
        let inputs = |tier: &Self| [Some(tier.input), tier.cache_read, tier.cache_write];
        let highest = |rates: &mut dyn Iterator<Item = Rate>| {
            rates.max_by_key(|rate| rate.0).unwrap_or_default()
        };
        (
            highest(&mut self.reachable(input).flat_map(inputs).flatten()),
            highest(&mut self.reachable(input).map(|tier| tier.output)),
        )
    }

    fn reachable(&self, input: u64) -> impl Iterator<Item = &Self> {
        let tiers = self.tiers.iter();
        std::iter::once(self).chain(tiers.filter(move |tier| tier.above < Some(input)))
    }
}

/// Rounded up, so that it is never below the bill.
fn sum(parts: &[(u64, Rate)]) -> Usd {
    let cost = |(tokens, rate): &(u64, Rate)| u128::from(*tokens) * u128::from(rate.0);
    let total = parts.iter().map(cost).sum::<u128>().div_ceil(RATE_UNITS);
    // Past every limit, and still safe to add up.
    let beyond_all = Usd::from(2.0 * LARGEST_DOLLARS as f64);
    Usd(total.min(beyond_all.0.into()) as u64)
}

/// The project's prices by model, with those of `own_file` over them.
pub fn read_prices(own_file: Option<&Path>) -> Result<HashMap<String, Price>> {
    let read = |path: &Path| {
        let prices = std::fs::read_to_string(path).map_err(anyhow::Error::from);
        let prices = prices.and_then(|text| parse(&text));
        prices.with_context(|| format!("cannot read the prices in {}", path.display()))
    };
    let mut prices = match project_folder().map(|folder| folder.join("models.json")) {
        Some(file) if file.exists() => read(&file)?,
        _ => parse(BUILT_IN)?,
    };
    prices.extend(own_file.map(read).transpose()?.unwrap_or_default());
    Ok(prices)
}

fn parse(text: &str) -> Result<HashMap<String, Price>> {
    let mut json = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    let prices: HashMap<String, Price> = serde_path_to_error::deserialize(&mut json)?;
    json.end()?;
    for (model, price) in &prices {
        let is_tier = |tier: &Price| tier.above.is_some() && tier.tiers.is_empty();
        let is_sound = price.above.is_none() && price.tiers.iter().all(is_tier);
        anyhow::ensure!(is_sound, "{model}: `above` belongs in each of its `tiers`");
    }
    Ok(prices)
}
