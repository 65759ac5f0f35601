//! Seeded random runs: plans, sizes, prices, faults, kills and pauses that nobody thought of.
//!
//! `GROUNDPLAN_RANDOM_RUNS` sets how many, and `GROUNDPLAN_RANDOM_SEED` the first seed.

mod draw;
mod model;
mod trial;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, panic, thread};

use crate::PROJECT;
use crate::audit::{Run, number};
use crate::support::model::{Role, cost, peak_cost, peak_exposure};
use crate::support::team::part_of;
use model::REPORT_MARK;
use trial::Trial;

/// Runs spend much of their time in delays and backoff, so more than one a core fit.
const AT_ONCE: usize = 6;

#[derive(Debug, Default)]
struct Figures {
    failed_seeds: Vec<u64>,
    statuses: BTreeMap<String, usize>,
    counts: BTreeMap<&'static str, usize>,
    highest: BTreeMap<&'static str, f64>,
}

impl Figures {
    fn add(&mut self, trial: &Trial, run: &Run) {
        *self.statuses.entry(run.status().to_owned()).or_default() += 1;
        let mut briefs = run.requests_of(Role::Worker);
        briefs.retain(|request| request.turn() == 0);
        let dependent = briefs.iter().any(|request| request.opening().contains(REPORT_MARK));
        let later = briefs.iter().any(|request| part_of(request) > Some(model::LATER_ROUNDS));
        let limit = trial.stage.scenario.expected.dollar_limit;
        for (name, count) in [
            ("requests", run.exchanges.len()),
            ("kills", trial.kills),
            ("decisions", trial.decisions),
            ("writes", trial.notes.written.lock().unwrap().len()),
            ("summary requests", run.requests_of(Role::Summarizer).len()),
            ("runs with a limit in dollars", limit.is_some().into()),
            ("runs with dependent briefs", dependent.into()),
            ("runs with a second round", later.into()),
        ] {
            *self.counts.entry(name).or_default() += count;
        }

        let budget = Some(number(&run.outcome["token_budget"]));
        for (name, amount, ceiling) in [
            ("bill / budget", run.bill(), budget),
            ("possible bill / budget", peak_exposure(&run.exchanges), budget),
            ("dollars / limit", cost(&run.exchanges).unwrap(), limit),
            ("possible dollars / limit", peak_cost(&run.exchanges), limit),
        ] {
            let highest = self.highest.entry(name).or_default();
            *highest = highest.max(ceiling.map_or(0.0, |ceiling| amount as f64 / ceiling as f64));
        }
    }
}

fn run_seed(seed: u64) -> (Trial, Run) {
    let mut trial = Trial::new(seed);
    let run = trial.run();
    (trial, run)
}

fn whole_number(variable: &str, default: u64) -> u64 {
    let parse = |value: String| {
        value.parse().unwrap_or_else(|_| panic!("{variable} must be a whole number"))
    };
    env::var(variable).map_or(default, parse)
}

#[test]
fn no_limit_is_passed_and_nothing_is_done_twice() {
    let first = whole_number("GROUNDPLAN_RANDOM_SEED", 0);
    let runs = whole_number("GROUNDPLAN_RANDOM_RUNS", 18);
    println!("{runs} random runs on {:?}, from seed {first}", PROJECT.stack);

    let (next, figures) = (AtomicU64::new(first), Mutex::new(Figures::default()));
    let work = || {
        let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::SeqCst));
        for seed in seeds.take_while(|seed| *seed < first + runs) {
            match panic::catch_unwind(|| run_seed(seed)) {
                Ok((trial, run)) => figures.lock().unwrap().add(&trial, &run),
                Err(_) => {
                    eprintln!(
                        "Repeat that with GROUNDPLAN_RANDOM_SEED={seed} GROUNDPLAN_RANDOM_RUNS=1"
                    );
                    figures.lock().unwrap().failed_seeds.push(seed);
                }
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..AT_ONCE {
            scope.spawn(work);
        }
    });

    let figures = figures.into_inner().unwrap();
    println!("{figures:#?}");
    assert!(figures.failed_seeds.is_empty());
}
