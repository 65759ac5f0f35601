//! What a provider charges. Money is in billionths of a dollar, rounded up for each request.

use serde_json::Value;

use super::items;

/// The tokens of one request. Cache reads and writes are parts of `input`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        self.input + self.output
    }

    pub fn uncached(self) -> u64 {
        self.input - self.cache_read - self.cache_write
    }
}

/// One model's entry, in the format of a project's `models.json`.
#[derive(Clone, Copy)]
pub struct Prices<'a>(pub &'a Value);

impl Prices<'_> {
    pub fn cost(self, tokens: Tokens) -> u64 {
        let [input, cache_read, cache_write, output] = self.rates(tokens.input);
        let cached = tokens.cache_read * cache_read + tokens.cache_write * cache_write;
        (tokens.uncached() * input + cached + tokens.output * output).div_ceil(1000)
    }

    /// The cost if all of the input has its dearest price, and all of the allowance is used.
    pub fn worst_case(self, input: u64, allowance: u64) -> u64 {
        let [plain, cache_read, cache_write, output] = self.rates(input);
        (input * plain.max(cache_read).max(cache_write) + allowance * output).div_ceil(1000)
    }

    /// Trillionths of a dollar a token, in the tier of a request with this much input.
    fn rates(self, input: u64) -> [u64; 4] {
        let above = |tier: &&Value| tier["above"].as_u64().unwrap();
        let passed = items(&self.0["tiers"]).iter().filter(|tier| input > above(tier));
        let tier = passed.max_by_key(above).unwrap_or(self.0);
        ["input", "cache_read", "cache_write", "output"].map(|kind| {
            let per_million = tier[kind].as_f64().or(tier["input"].as_f64()).unwrap();
            (per_million * 1e6).round() as u64
        })
    }
}

/// Decimal dollars, as the programs print and read them, in billionths.
#[track_caller]
pub fn money(dollars: &Value) -> u64 {
    let dollars = dollars.as_f64().unwrap_or_else(|| panic!("{dollars} is not an amount"));
    (dollars * 1e9).round() as u64
}

pub fn dollars(money: u64) -> String {
    format!("{}.{:09}", money / 1_000_000_000, money % 1_000_000_000)
}
