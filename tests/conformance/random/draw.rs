//! Random values of the sizes that matter.

use fastrand::Rng;
use serde_json::{Value, json};

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// As likely to be between 10 and 100 as between 100 and 1,000.
pub fn size(rng: &mut Rng, least: u64, most: u64) -> u64 {
    (least as f64 * (most as f64 / least as f64).powf(rng.f64())) as u64
}

pub fn words(rng: &mut Rng, most_bytes: u64) -> String {
    let units =
        ["plain words ", "31415926,", "漢字かな", "🦀🎉", "\"\\\t", "short\n", "\u{1}\u{2}é"];
    let unit = pick(rng, &units);
    format!("needle {}", unit.repeat(size(rng, 1, most_bytes) as usize / unit.len()))
}

/// An entry of `models.json`. Its cache may be dearer than plain input, and a tier cheaper.
pub fn prices(rng: &mut Rng) -> Value {
    let mut entry = rates(rng);
    let bounds = [size(rng, 1000, 8000), size(rng, 8001, 60_000)];
    let count = rng.usize(..=2);
    let tier = |above: &u64| {
        let mut tier = rates(rng);
        tier["above"] = json!(above);
        tier
    };
    entry["tiers"] = bounds[..count].iter().map(tier).collect();
    entry
}

fn rates(rng: &mut Rng) -> Value {
    let mut rates = json!({});
    for (kind, least, most) in [
        ("input", 0.5, 8.0),
        ("output", 2.0, 40.0),
        ("cache_read", 0.01, 2.0),
        ("cache_write", 0.5, 16.0),
    ] {
        if !kind.starts_with("cache") || rng.u8(..4) > 0 {
            rates[kind] = json!(size(rng, (least * 1e4) as u64, (most * 1e4) as u64) as f64 / 1e4);
        }
    }
    rates
}
