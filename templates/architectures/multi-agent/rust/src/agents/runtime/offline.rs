//! The offline stand-in, in each role of a team: one brief per key word of the goal.

use serde_json::json;

use crate::agent::model::offline::{self, Step};
use crate::agent::model::scripted::deliver;
use crate::agent::model::{Model, OnText, Reply, Request, Sending};
use crate::agents::config::{PLANNER_ROLE, SYNTHESIZER_ROLE};
use crate::agents::contracts::result::{Report, SUBMIT_REPORT};
use crate::agents::contracts::task::{Brief, SUBMIT_PLAN, SubmittedPlan, task_id};

pub struct OfflineTeam {
    pub workers: Vec<&'static str>,
    pub most_briefs: usize,
}

impl Model for OfflineTeam {
    fn send<'a>(&'a self, request: &'a Request, on_text: OnText<'a>) -> Sending<'a> {
        let reply = match request.role.as_str() {
            PLANNER_ROLE => self.plan(request),
            SYNTHESIZER_ROLE => synthesize(request),
            _ => work(request),
        };
        Box::pin(std::future::ready(Ok(deliver(reply, request, on_text))))
    }
}

impl OfflineTeam {
    fn plan(&self, request: &Request) -> Reply {
        let brief = |(word, worker): (String, &&str)| Brief {
            objective: format!("Search for the word {word}."),
            output_format: "A list of quotations.".to_owned(),
            ..Brief::blank(worker)
        };
        let words = offline::key_words(&request.goal)
            .into_iter()
            .take(self.most_briefs);
        let tasks = words.zip(self.workers.iter().cycle()).map(brief).collect();
        Reply::calling([(SUBMIT_PLAN, json!(SubmittedPlan { tasks }))])
    }
}

fn work(request: &Request) -> Reply {
    let words = (1..).zip(offline::key_words(&request.goal));
    let own = words.filter(|(number, _)| request.task_id == Some(task_id(*number)));
    let queries: Vec<String> = own.map(|(_, word)| word).collect();
    let quotes = match offline::research(request, &queries) {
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

fn synthesize(request: &Request) -> Reply {
    let input = request.texts().next().map_or("", String::as_str);
    // A follow-up's input begins with the earlier answers, and the reports follow the goal.
    let reports = input
        .rsplit_once(&format!("{}\n\n## ", request.goal))
        .map_or(input, |it| it.1);
    let mut seen = std::collections::HashSet::new();
    let quotes = reports
        .lines()
        .filter(|line| line.starts_with("- \"") && seen.insert(*line));
    offline::answer(request, quotes)
}
