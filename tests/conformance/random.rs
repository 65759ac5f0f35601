//! Seeded random runs: plans, sizes, delays, faults and billing rates that nobody thought of.
//!
//! `GROUNDPLAN_RANDOM_RUNS` sets how many, and `GROUNDPLAN_RANDOM_SEED` the first seed.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::PROJECT;
use crate::audit::{Run, number};
use crate::scenario::Scenario;
use crate::support::model::{Fault, Protocol, Reply, Request, Role, Usage, peak_exposure};
use crate::support::team::{brief_with, part_of};

const FILES: usize = 4;
/// Runs spend much of their time in delays and backoff, so more than one a core fit.
const AT_ONCE: usize = 4;

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// As likely to be between 10 and 100 as between 100 and 1,000.
fn size(rng: &mut Rng, least: u64, most: u64) -> u64 {
    (least as f64 * (most as f64 / least as f64).powf(rng.f64())) as u64
}

fn words(rng: &mut Rng, most_bytes: u64) -> String {
    let units =
        ["plain words ", "31415926,", "漢字かな", "🦀🎉", "\"\\\t", "short\n", "\u{1}\u{2}é"];
    let unit = pick(rng, &units);
    format!("needle {}", unit.repeat(size(rng, 1, most_bytes) as usize / unit.len()))
}

/// The model's temper for one run.
struct Model {
    seed: u64,
    fault_rate: f64,
    finish_rate: f64,
    obeys_last_turn: bool,
    may_hang: bool,
    never_reports_usage: bool,
    /// Requests so far in each conversation, so that a reply does not depend on thread timing.
    asked: Mutex<BTreeMap<String, u64>>,
}

impl Model {
    fn reply(&self, request: &Request) -> Reply {
        let rng = &mut self.rng_for(request);
        let reply = if rng.f64() < self.fault_rate {
            self.fault(rng, request)
        } else {
            self.content(rng, request)
        };
        let reply = if self.never_reports_usage { reply.usage(Usage::Missing) } else { reply };
        let reasoning = pick(rng, &[0, 0, 300, u64::MAX]);
        reply.reasoning(reasoning).after(Duration::from_millis(pick(rng, &[0, 0, 2, 20])))
    }

    fn rng_for(&self, request: &Request) -> Rng {
        let conversation = format!("{:?} {:?}", request.role(), part_of(request));
        let mut asked = self.asked.lock().unwrap();
        let count = asked.entry(conversation.clone()).or_default();
        *count += 1;
        let mut hasher = DefaultHasher::new();
        (self.seed, conversation, count).hash(&mut hasher);
        Rng::with_seed(hasher.finish())
    }

    fn fault(&self, rng: &mut Rng, request: &Request) -> Reply {
        match rng.u8(..12) {
            0..=2 => Reply::brief_error(pick(rng, &[408, 429, 503, 529])),
            3..=4 => Reply::brief_error(pick(rng, &[500, 502, 504])),
            5 if self.may_hang => Reply::fault(pick(rng, &[Fault::Silent, Fault::Dripping])),
            5 => Reply::fault(pick(rng, &[Fault::HungUp, Fault::CutShort, Fault::Garbled])),
            6..=7 => self.content(rng, request).usage(Usage::Missing),
            8 => self.content(rng, request).cut_off(),
            9 => self.content(rng, request).call_id(pick(rng, &["", "same"])),
            10 => pick(rng, &[Reply::empty(), Reply::empty().and_raw_call("read_file", "{\"pa")]),
            _ => pick(rng, &[Reply::refusal(), Reply::error(400, "scripted failure")]),
        }
    }

    fn content(&self, rng: &mut Rng, request: &Request) -> Reply {
        let finishes =
            (self.obeys_last_turn && request.is_last_turn()) || rng.f64() < self.finish_rate;
        match request.role() {
            Role::Planner => Reply::plan((0..rng.usize(1..=7)).map(|_| task(rng))),
            Role::Worker if finishes && rng.u8(..4) > 0 => {
                Reply::report(&words(rng, 6000), &["f0.txt", "invented.md"])
            }
            Role::Agent | Role::Worker if !finishes => {
                (0..size(rng, 1, 12)).fold(Reply::empty(), |reply, _| call(rng, reply))
            }
            _ => Reply::text(words(rng, 6000)),
        }
    }
}

fn task(rng: &mut Rng) -> Value {
    let part = rng.usize(1..=20);
    let mut task = brief_with(part, "output_format", json!(words(rng, 600)));
    task["worker"] = json!(["research", "review"][part % 2]);
    task["tools"] = pick(rng, &[json!([]), json!([]), json!(["read_file"])]);
    task
}

fn call(rng: &mut Rng, reply: Reply) -> Reply {
    match rng.u8(..8) {
        0 => reply.and_call("search_files", json!({"query": words(rng, 20)})),
        1 => reply.and_call("list_files", json!({})),
        2 => reply.and_call("write_note", json!({"name": "note", "text": words(rng, 3000)})),
        3 => reply.and_call("no_such_tool", json!({"numbers": vec![1e21; rng.usize(..40)]})),
        _ => reply.and_call("read_file", json!({"path": format!("f{}.txt", rng.usize(..FILES))})),
    }
}

fn run_seed(seed: u64) -> Run {
    let rng = &mut Rng::with_seed(seed);
    let protocol = Protocol::BOTH[(seed % 2) as usize];
    let mut scenario = if seed.is_multiple_of(3) {
        Scenario::agent(protocol)
            .budget(size(rng, 4_000, 150_000))
            .set("AGENT_MAX_TURNS", rng.u8(3..40))
    } else {
        let budget = size(rng, 20_000, 400_000).max(size(rng, 20_000, 400_000));
        Scenario::team(protocol)
            .budget(budget)
            .set("AGENTS_WORKER_TOKEN_BUDGET", budget / pick(rng, &[1, 1, 2, 5]))
            .set("AGENTS_FAN_OUT_CAP", rng.u8(1..=6))
            .set("AGENTS_WORKER_CONCURRENCY", rng.u8(1..=6))
            .set("AGENTS_WORKER_MAX_STEPS", rng.u8(1..=15))
            .set("AGENTS_SUMMARY_CHAR_LIMIT", size(rng, 200, 8000))
    };
    scenario = scenario
        .goal(words(rng, 4000))
        .bytes_per_token(pick(rng, &[1, 1, 2, 3, 4]))
        .set("AGENT_MAX_OUTPUT_TOKENS", size(rng, 400, 16_000))
        .set("AGENT_TOOL_RESULT_CHAR_LIMIT", size(rng, 500, 30_000));
    for file in 0..FILES {
        scenario = scenario.file(&format!("f{file}.txt"), words(rng, 100_000));
    }
    let model = Model {
        seed,
        fault_rate: pick(rng, &[0.0, 0.1, 0.1, 0.4]),
        finish_rate: pick(rng, &[0.0, 0.0, 0.1, 0.3]),
        obeys_last_turn: rng.u8(..4) > 0,
        may_hang: rng.u8(..10) == 0,
        never_reports_usage: rng.u8(..12) == 0,
        asked: Mutex::default(),
    };
    if model.may_hang {
        scenario = scenario.request_timeout(1);
    }
    scenario.run(move |request| model.reply(request))
}

#[derive(Debug, Default)]
struct Figures {
    failed_seeds: Vec<u64>,
    statuses: BTreeMap<String, u64>,
    requests: usize,
    highest_bill_to_budget: f64,
    highest_exposure_to_budget: f64,
}

impl Figures {
    fn add(&mut self, run: &Run) {
        let budget = number(&run.outcome["token_budget"]) as f64;
        let exposure = peak_exposure(&run.exchanges) as f64;
        *self.statuses.entry(run.status().to_owned()).or_default() += 1;
        self.requests += run.exchanges.len();
        self.highest_bill_to_budget = self.highest_bill_to_budget.max(run.bill() as f64 / budget);
        self.highest_exposure_to_budget = self.highest_exposure_to_budget.max(exposure / budget);
    }
}

fn whole_number(variable: &str, default: u64) -> u64 {
    let parse = |value: String| {
        value.parse().unwrap_or_else(|_| panic!("{variable} must be a whole number"))
    };
    env::var(variable).map_or(default, parse)
}

#[test]
fn the_bill_never_passes_the_budget() {
    let first = whole_number("GROUNDPLAN_RANDOM_SEED", 0);
    let runs = whole_number("GROUNDPLAN_RANDOM_RUNS", 24);
    println!("{runs} random runs on {:?}, from seed {first}", PROJECT.stack);

    let (next, figures) = (AtomicU64::new(first), Mutex::new(Figures::default()));
    let work = || {
        let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::SeqCst));
        for seed in seeds.take_while(|seed| *seed < first + runs) {
            match panic::catch_unwind(|| run_seed(seed)) {
                Ok(run) => figures.lock().unwrap().add(&run),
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
