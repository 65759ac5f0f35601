//! What the benchmarks share: taking turns, and printing tables.

use std::time::Duration;

/// Takes the contenders in turns, so that they share the machine's moods. The first round only
/// warms the caches. Returns the median of each figure for each contender.
pub fn medians<C, const N: usize>(
    contenders: &[C],
    rounds: usize,
    figures_of: impl Fn(&C) -> [f64; N],
) -> Vec<[f64; N]> {
    let round = || Vec::from_iter(contenders.iter().map(&figures_of));
    round();
    let rounds = Vec::from_iter((0..rounds).map(|_| round()));
    let median = |contender: usize, figure: usize| {
        let mut values = Vec::from_iter(rounds.iter().map(|round| round[contender][figure]));
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    (0..contenders.len())
        .map(|contender| std::array::from_fn(|figure| median(contender, figure)))
        .collect()
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// Starts a Markdown table under a title.
pub fn table(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |", columns.join(" | "));
    println!("|{}", " --- |".repeat(columns.len()));
}
