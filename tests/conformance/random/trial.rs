//! One random run: its settings, the kills and the pauses on its way, and what must hold after it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, thread};

use fastrand::Rng;
use serde_json::json;

use super::draw::{pick, prices, size, words};
use super::model::{FILES, Model, REPORT_MARK};
use crate::audit::{Run, text};
use crate::money::CENT;
use crate::scenario::{PRICED_MODEL, Scenario};
use crate::stage::Stage;
use crate::support::model::{Protocol, Request, Role};
use crate::support::process::{RUN_DEADLINE, Running};
use crate::support::store::Store;
use crate::support::team::part_of;

const LIMITS: [&str; 4] = [
    "AGENT_RUN_LIMIT_USD",
    "AGENT_DAY_LIMIT_USD",
    "AGENT_MONTH_LIMIT_USD",
    "AGENT_ACCOUNT_DAY_LIMIT_USD",
];

pub struct Trial {
    pub stage: Stage,
    pub kills: usize,
    pub decisions: usize,
    pub notes: Arc<Notes>,
    rng: Rng,
    model: Arc<Model>,
    fan_out_cap: usize,
    asks: bool,
    /// The script sets this when the request arrives after which the process is to die.
    kill_at: Arc<Mutex<Option<Instant>>>,
    dies_in_a_write: bool,
    approved: BTreeSet<String>,
    /// A run that had already failed when it was killed is rightly tried again by `resume`.
    was_retried: bool,
}

/// Takes each note out of the workspace, so that a second write of it would succeed and be seen.
pub struct Notes {
    folder: PathBuf,
    pub written: Mutex<Vec<String>>,
}

impl Notes {
    fn collect(&self) -> Vec<String> {
        let mut written = self.written.lock().unwrap();
        for note in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            fs::remove_file(note.path()).unwrap();
            written.push(note.file_name().into_string().unwrap());
        }
        written.clone()
    }
}

fn settings(seed: u64, rng: &mut Rng, fan_out_cap: usize) -> Scenario {
    let protocol = Protocol::ALL[(seed / 3 % 3) as usize];
    let mut scenario = if seed.is_multiple_of(3) {
        Scenario::agent(protocol)
            .budget(size(rng, 4_000, 150_000))
            .set("AGENT_MAX_TURNS", rng.u8(3..30))
    } else {
        let budget = size(rng, 20_000, 400_000).max(size(rng, 20_000, 400_000));
        Scenario::team(protocol)
            .budget(budget)
            .set("AGENTS_WORKER_TOKEN_BUDGET", budget / pick(rng, &[1, 1, 2, 5]))
            .set("AGENTS_FAN_OUT_CAP", fan_out_cap)
            .set("AGENTS_WORKER_CONCURRENCY", rng.u8(1..=6))
            .set("AGENTS_WORKER_MAX_STEPS", rng.u8(1..=15))
            .set("AGENTS_SUMMARY_CHAR_LIMIT", size(rng, 200, 8000))
            .set("AGENT_MODEL_REVIEW_WORKER", "review-model")
    };
    let mut models = json!({PRICED_MODEL: prices(rng), "review-model": prices(rng)});
    if rng.u8(..5) == 0 {
        let window = size(rng, 12_000, 40_000);
        scenario = scenario.window(window);
        if rng.bool() {
            models[PRICED_MODEL]["context_window"] = json!(window);
        }
    }
    for limit in LIMITS {
        if rng.u8(..4) == 0 {
            scenario = scenario.limit(limit, size(rng, 10 * CENT, 400 * CENT));
        }
    }
    for file in 0..FILES {
        scenario = scenario.file(&format!("f{file}.txt"), words(rng, 100_000));
    }
    scenario
        .models(models)
        .set("AGENT_RETRY_SECONDS", 1)
        .set("AGENT_MODEL_DEFAULT", PRICED_MODEL)
        .bytes_per_token(pick(rng, &[1, 1, 2, 3, 4]))
        .set("AGENT_MAX_OUTPUT_TOKENS", size(rng, 400, 16_000))
        .set("AGENT_TOOL_RESULT_CHAR_LIMIT", size(rng, 500, 30_000))
}

impl Trial {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (fan_out_cap, model) = (rng.usize(1..=6), Arc::new(Model::new(seed, &mut rng)));
        let mode = pick(&mut rng, &["deny", "allow", "allow", "ask", "ask"]);
        let mut scenario = settings(seed, &mut rng, fan_out_cap).set("AGENT_SANDBOX_MODE", mode);
        if model.may_hang {
            scenario = scenario.request_timeout(1);
        }
        let store = Store::create(&scenario.store());
        store.set_clock("2031-03-15 12:00");
        let dies_in_a_write = rng.u8(..3) == 0;
        if dies_in_a_write {
            store.jam(&json!({"event": "tool_call", "tool": "write_note", "ok": true}));
        }

        let count = pick(&mut rng, &[0, 0, 1, 1, 2]);
        let mut kill = |_| (size(&mut rng, 1, 16) as usize - 1, size(&mut rng, 50, 30_000));
        let kills = BTreeMap::from_iter((0..count).map(&mut kill));
        let kill_at = Arc::new(Mutex::new(None));
        let folder = scenario.workspace().join("notes");
        let notes = Arc::new(Notes { folder, written: Mutex::default() });
        let (speaker, timer) = (Arc::clone(&model), Arc::clone(&kill_at));
        let stage = scenario.stage(move |request| {
            if let Some(micros) = kills.get(&request.index) {
                *timer.lock().unwrap() = Some(Instant::now() + Duration::from_micros(*micros));
            }
            speaker.reply(request)
        });
        Self {
            stage,
            kills: 0,
            decisions: 0,
            notes,
            rng,
            model,
            fan_out_cap,
            asks: mode != "allow",
            kill_at,
            dies_in_a_write,
            approved: BTreeSet::new(),
            was_retried: false,
        }
    }

    /// Carries the run through its kills and pauses. Each process that ends by itself is audited.
    pub fn run(&mut self) -> Run {
        let mut process = self.stage.begin(&words(&mut self.rng, 4000), &[]);
        loop {
            if self.is_to_die(&mut process) {
                let run_id = self.stage.kill(process);
                (self.kills, self.dies_in_a_write) = (self.kills + 1, false);
                self.was_retried |=
                    self.stage.store().texts("SELECT status FROM runs") == ["failed"];
                self.notes.collect();
                process = self.stage.resume(&run_id);
                continue;
            }
            let run = self.stage.finish(&mut process);
            self.check_writes(&run);
            if run.status() != "paused" {
                self.check_turns(&run);
                self.check_briefs(&run);
                return run;
            }
            let call = pick(&mut self.rng, run.pending());
            let verdict = pick(&mut self.rng, &["approve", "approve", "deny"]);
            if verdict == "approve" {
                self.approved.insert(text(&call["arguments"]["name"]).to_owned());
            }
            self.decisions += 1;
            process = self.stage.start(&[verdict, run.id(), text(&call["id"])]);
        }
    }

    /// Waits until the process ends, or until its time has come.
    fn is_to_die(&self, process: &mut Running) -> bool {
        while !process.has_ended() && process.started.elapsed() < RUN_DEADLINE {
            let is_due = self.kill_at.lock().unwrap().take_if(|at| *at <= Instant::now()).is_some();
            if is_due || (self.dies_in_a_write && !self.notes.collect().is_empty()) {
                return true;
            }
            thread::sleep(Duration::from_millis(2));
        }
        self.kill_at.lock().unwrap().take();
        false
    }

    fn check_writes(&self, run: &Run) {
        let written = self.notes.collect();
        let distinct = BTreeSet::from_iter(written.iter().cloned());
        assert_eq!(distinct.len(), written.len(), "a write ran twice: {written:?}");
        assert!(!self.asks || distinct.is_subset(&self.approved), "not approved: {written:?}");
        let refused_twice = |request: &Request| request.mentions("cannot create notes/");
        assert!(
            !run.exchanges.iter().any(|it| refused_twice(&it.request)),
            "a write was run again"
        );
    }

    /// A request is made again after a sound reply only if the journal says that the reply was lost.
    fn check_turns(&self, run: &Run) {
        let answered = &self.model.memory.lock().unwrap().answered;
        let is_repeated = |index: &&usize| {
            let first = run.request(**index);
            let same = |later: &Request| {
                (&later.system, &later.messages) == (&first.system, &first.messages)
            };
            run.exchanges[**index + 1..].iter().any(|later| same(&later.request))
        };
        let repeats = answered.iter().filter(is_repeated).count();
        let is_lost = |turn: &&&serde_json::Value| {
            turn["lost"] == true || self.model.may_hang && turn["error"].is_string()
        };
        let lost = run.events("turn").iter().filter(is_lost).count();
        assert!(repeats <= lost || self.was_retried, "{repeats} turns were repeated, {lost} lost");
        assert!(self.model.may_hang || lost <= self.kills * self.fan_out_cap, "{lost} were lost");
    }

    fn check_briefs(&self, run: &Run) {
        let needs = &self.model.memory.lock().unwrap().needs;
        let mut parts = BTreeSet::new();
        for request in run.requests_of(Role::Worker) {
            let (part, body) = (part_of(request).unwrap(), request.body.to_string());
            parts.insert(part);
            let marks = body.split(REPORT_MARK).skip(1).filter_map(|rest| rest.split_once(". "));
            for seen in marks.filter_map(|(number, _)| number.parse().ok()) {
                assert!(seen == part || needs[&part].contains(&seen), "{part} saw report {seen}");
            }
        }
        assert!(parts.len() <= self.fan_out_cap, "{parts:?} passed the fan-out cap");
    }
}
