//! A model that plans, calls, rambles and fails at random, and remembers what it said.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use super::draw::{pick, size, words};
use crate::support::model::{Fault, Reply, Request, Role, Usage};
use crate::support::team::{brief_with, part_of};

pub const FILES: usize = 4;
/// The parts of the synthesizer's plans are numbered from here.
pub const LATER_ROUNDS: usize = 1000;
/// Comes before its part's number at the start of each report.
pub const REPORT_MARK: &str = "Report-of-";

/// The model's temper for one run.
pub struct Model {
    seed: u64,
    fault_rate: f64,
    finish_rate: f64,
    obeys_last_turn: bool,
    pub may_hang: bool,
    never_reports_usage: bool,
    pub memory: Mutex<Memory>,
}

#[derive(Default)]
pub struct Memory {
    /// Requests so far in each conversation, so that a reply does not depend on thread timing.
    asked: BTreeMap<String, usize>,
    /// For each part that was planned, the parts that its brief named.
    pub needs: BTreeMap<usize, Vec<usize>>,
    /// The requests that got a sound reply, which moves their conversation on.
    pub answered: BTreeSet<usize>,
}

/// One reply in the making.
struct Turn<'a> {
    request: &'a Request,
    rng: Rng,
    /// Counts the requests of this conversation.
    number: usize,
    memory: &'a mut Memory,
}

impl Model {
    pub fn new(seed: u64, rng: &mut Rng) -> Self {
        Self {
            seed,
            fault_rate: pick(rng, &[0.0, 0.1, 0.1, 0.3]),
            finish_rate: pick(rng, &[0.0, 0.1, 0.3, 0.5]),
            obeys_last_turn: rng.u8(..4) > 0,
            may_hang: rng.u8(..20) == 0,
            never_reports_usage: rng.u8(..12) == 0,
            memory: Mutex::default(),
        }
    }

    pub fn reply(&self, request: &Request) -> Reply {
        let memory = &mut *self.memory.lock().unwrap();
        let conversation = format!("{:?} {:?}", request.role(), part_of(request));
        let number = memory.asked.entry(conversation.clone()).or_default();
        *number += 1;
        let mut hasher = DefaultHasher::new();
        (self.seed, conversation, &number).hash(&mut hasher);
        let turn =
            &mut Turn { request, rng: Rng::with_seed(hasher.finish()), number: *number, memory };

        let reply = if turn.rng.f64() < self.fault_rate {
            self.fault(turn)
        } else {
            turn.memory.answered.insert(request.index);
            self.content(turn)
        };
        let reply = if self.never_reports_usage { reply.usage(Usage::Missing) } else { reply };
        let reasoning = pick(&mut turn.rng, &[0, 0, 300, u64::MAX]);
        reply.reasoning(reasoning).after(Duration::from_millis(pick(&mut turn.rng, &[0, 0, 2, 20])))
    }

    fn fault(&self, turn: &mut Turn) -> Reply {
        let content = self.content(turn);
        let rng = &mut turn.rng;
        let losses = [Fault::HungUp, Fault::CutShort, Fault::EndsEarly, Fault::Garbled];
        match rng.u8(..14) {
            0..=2 => Reply::brief_error(pick(rng, &[408, 429, 503, 529])),
            3..=4 => Reply::brief_error(pick(rng, &[500, 502, 504])),
            5 if self.may_hang => content.spoilt(pick(rng, &[Fault::Silent, Fault::Dripping])),
            5 => content.spoilt(pick(rng, &losses)),
            6 => content.broken_off(pick(rng, &["overloaded_error", "server_error"]), "Try again."),
            7..=8 => content.usage(Usage::Missing),
            9 => pick(rng, &[content, Reply::empty()]).cut_off(),
            10 => content.call_id(pick(rng, &["", "same"])),
            11 => content.unstreamed(),
            12 => pick(rng, &[Reply::empty(), Reply::empty().and_raw_call("read_file", "{\"pa")]),
            _ => pick(rng, &[Reply::refusal(), Reply::error(400, "scripted failure")]),
        }
    }

    fn content(&self, turn: &mut Turn) -> Reply {
        let request = turn.request;
        let finishes =
            (self.obeys_last_turn && request.is_last_turn()) || turn.rng.f64() < self.finish_rate;
        let mark = part_of(request).map_or(String::new(), |part| format!("{REPORT_MARK}{part}. "));
        let text = mark + &words(&mut turn.rng, 6000);
        match request.role() {
            Role::Planner => turn.plan(0),
            Role::Synthesizer if !request.tools.is_empty() && turn.rng.bool() => {
                turn.plan(LATER_ROUNDS)
            }
            Role::Worker if finishes && turn.rng.u8(..4) > 0 => {
                Reply::report(&text, &["f0.txt", "invented.md"])
            }
            Role::Agent | Role::Worker if !finishes => {
                (0..size(&mut turn.rng, 1, 12)).fold(Reply::empty(), |it, n| turn.call(it, n))
            }
            // Two equal summaries would start equal conversations, which looks like a repeat.
            Role::Summarizer => Reply::text(format!("{} {text}", turn.number)),
            _ => Reply::text(text),
        }
    }
}

impl Turn<'_> {
    /// No two plans share a part, so that a part names one conversation.
    fn plan(&mut self, offset: usize) -> Reply {
        let (first, rng) = (offset + 10 * self.number, &mut self.rng);
        let count = pick(rng, &[0, 1, 1, 2, 2, 3, 3, 4, 5, 7]);
        let task = |position: usize| -> Value {
            let needs = Vec::from_iter((1..position).filter(|_| rng.u8(..3) == 0));
            self.memory.needs.insert(first + position, needs.iter().map(|it| first + it).collect());
            let mut task = brief_with(first + position, "output_format", json!(words(rng, 600)));
            task["worker"] = json!(pick(rng, &["research", "review", "scribe", "scribe"]));
            task["tools"] = pick(rng, &[json!([]), json!([]), json!([]), json!(["read_file"])]);
            task["needs"] = json!(needs);
            task
        };
        Reply::plan((1..=count).map(task))
    }

    fn call(&mut self, reply: Reply, position: u64) -> Reply {
        let rng = &mut self.rng;
        match rng.u8(..8) {
            0 => reply.and_call("search_files", json!({"query": words(rng, 20)})),
            1 => reply.and_call("list_files", json!({})),
            // Only early on, since each may cost a pause and a further process.
            2..=4 if self.number <= 2 && position <= 1 => {
                let name = format!("note-{}-{position}", self.request.index);
                reply.and_call("write_note", json!({"name": name, "text": words(rng, 3000)}))
            }
            5 => reply.and_call("no_such_tool", json!({"numbers": vec![1e21; rng.usize(..40)]})),
            _ => {
                reply.and_call("read_file", json!({"path": format!("f{}.txt", rng.usize(..FILES))}))
            }
        }
    }
}
