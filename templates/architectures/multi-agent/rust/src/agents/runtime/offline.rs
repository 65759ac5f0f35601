//! The offline stand-in, in each role of a team: one brief per key word of the goal.

use serde_json::json;

use crate::agent::model::offline::{self, Step};
use crate::agent::model::{Conversation, Model, Reply, Sending};
use crate::agents::config::{PLANNER_ROLE, SYNTHESIZER_ROLE};
use crate::agents::contracts::result::Report;
use crate::agents::contracts::result::SUBMIT_REPORT;
use crate::agents::contracts::task::SUBMIT_PLAN;
use crate::agents::contracts::task::{Brief, SubmittedPlan};

pub struct OfflineTeam {
    pub fan_out_cap: usize,
}

impl Model for OfflineTeam {
    fn send<'a>(&'a self, conversation: &'a Conversation, allowance: u64) -> Sending<'a> {
        let reply = match conversation.role.as_str() {
            PLANNER_ROLE => plan(conversation, self.fan_out_cap),
            SYNTHESIZER_ROLE => synthesize(conversation),
            _ => work(conversation),
        };
        offline::deliver(reply, conversation, allowance)
    }
}

fn plan(conversation: &Conversation, cap: usize) -> Reply {
    // The planner's prompt lists the workers as "- name: purpose".
    let lines = conversation.system.lines();
    let workers = lines.filter_map(|line| Some(line.strip_prefix("- ")?.split_once(':')?.0));
    let words = offline::key_words(offline::input(conversation));
    let brief = |(word, worker): (&String, &str)| Brief {
        worker: worker.to_owned(),
        objective: format!("Search for {word:?}, best near these words: {words:?}"),
        output_format: "A list of quotations.".to_owned(),
        tools: Vec::new(),
        boundaries: Vec::new(),
    };
    let briefs = words.iter().zip(workers.cycle()).take(cap).map(brief);
    let tasks = briefs.collect();
    Reply::calling([(SUBMIT_PLAN, json!(SubmittedPlan { tasks }))])
}

fn work(conversation: &Conversation) -> Reply {
    let quoted = offline::input(conversation).split('"').skip(1).step_by(2);
    let words: Vec<String> = quoted.map(str::to_owned).collect();
    let query = words.get(..1).unwrap_or_default();
    let quotes = match offline::research(conversation, query, &words) {
        Step::Call(reply) => return reply,
        Step::Found(quotes) => quotes.into_iter(),
    };
    let (mut lines, citations): (Vec<_>, _) = quotes.map(|it| (it.line, it.citation)).unzip();
    if lines.is_empty() {
        lines.push("Nothing found.".to_owned());
    }
    let summary = lines.join("\n");
    Reply::calling([(SUBMIT_REPORT, json!(Report { summary, citations }))])
}

fn synthesize(conversation: &Conversation) -> Reply {
    let mut seen = std::collections::HashSet::new();
    let lines = offline::input(conversation).lines();
    offline::answer(lines.filter(|line| line.starts_with("- \"") && seen.insert(*line)))
}
