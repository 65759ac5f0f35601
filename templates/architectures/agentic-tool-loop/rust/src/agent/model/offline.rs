//! A stand-in for a model: it searches for a goal's key words, reads around the best matches and
//! quotes them. It goes through the real loop, tools and ledger, and reads no prompt.

use std::cmp::Reverse;

use serde_json::json;

use super::sample::sample;
use super::scripted::deliver;
use super::types::{Model, OnText, Request, Sending};
use crate::agent::constants::COMMON_WORDS;
use crate::agent::messages::{Message, Reply};
use crate::agent::submit::SUBMIT_RESULT;
use crate::agent::text;

const BANNER: &str = "Offline run: no model was used.";
const KEY_WORDS: usize = 3;
const QUOTES: usize = 2;
const QUOTE_LINES: usize = 3;
const QUOTE_CHARS: usize = 400;
const PROSE: [&str; 3] = [".md", ".rst", ".txt"];

pub struct Offline;

impl Model for Offline {
    fn send<'a>(&'a self, request: &'a Request, on_text: OnText<'a>) -> Sending<'a> {
        let reply = match research(request, &key_words(&request.goal)) {
            Step::Call(reply) => reply,
            Step::Found(quotes) => answer(request, quotes.iter().map(|it| it.line.as_str())),
        };
        Box::pin(std::future::ready(Ok(deliver(reply, request, on_text))))
    }
}

/// The longest uncommon words of `goal`, or the goal itself if it has none.
pub fn key_words(goal: &str) -> Vec<String> {
    let goal = goal.to_lowercase();
    let is_common = |word| {
        COMMON_WORDS
            .iter()
            .any(|line| line.split(' ').any(|it| it == word))
    };
    let mut words: Vec<String> = Vec::new();
    for word in goal.split(|char: char| !char.is_alphanumeric()) {
        if word.len() >= 3 && !is_common(word) && !words.iter().any(|known| known == word) {
            words.push(word.to_owned());
        }
    }
    if words.is_empty() {
        words.push(goal.trim().to_owned());
    }
    words.sort_by_key(|word| Reverse(word.len()));
    words.truncate(KEY_WORDS);
    words
}

pub enum Step {
    Call(Reply),
    Found(Vec<Quote>),
}

pub struct Quote {
    /// An item of a Markdown list, which ends with the citation.
    pub line: String,
    pub citation: String,
}

/// Searches for `queries`, then reads at the lines that suit the goal best, then quotes.
pub fn research(request: &Request, queries: &[String]) -> Step {
    let messages = since_goal(request);
    // Any text after the input is the notice that this turn is the last.
    let has_time = messages.iter().flat_map(Message::texts).count() == 1;
    let should_call = |name: &str| {
        let mut calls = messages.iter().flat_map(Message::calls);
        has_time && request.offers(name) && calls.all(|call| call.name != name)
    };
    if should_call("search_files") {
        let search = |query| ("search_files", json!({ "query": query }));
        return Step::Call(Reply::calling(queries.iter().map(search)));
    }
    let hits = best_hits(messages, &request.goal);
    if should_call("read_file") && !hits.is_empty() {
        let arguments = |hit: &Hit| json!({ "path": hit.path, "start_line": hit.line });
        let reads = hits.iter().map(|hit| ("read_file", arguments(hit)));
        return Step::Call(Reply::calling(reads));
    }
    let mut pages = results_of(messages, "read_file");
    let quotes = hits.iter().map(|hit| hit.quote(pages.next().flatten()));
    Step::Found(quotes.collect())
}

/// The quotes as an answer, inside a result if one is asked for.
pub fn answer<'a>(request: &Request, quotes: impl Iterator<Item = &'a str>) -> Reply {
    let quotes: Vec<&str> = quotes.collect();
    let text = match quotes.join("\n").as_str() {
        "" => format!("{BANNER} Nothing in the workspace matches the goal's key words."),
        quotes => format!("{BANNER} These passages match the goal's key words:\n\n{quotes}"),
    };
    let mut tools = request.conversation.preamble.tools.iter();
    match tools.find(|tool| tool.name == SUBMIT_RESULT) {
        Some(tool) => Reply::calling([(SUBMIT_RESULT, sample(&tool.input_schema, &text))]),
        None => Reply::saying(text),
    }
}

/// In a follow-up, the earlier runs' messages come first.
fn since_goal(request: &Request) -> &[Message] {
    let messages = &request.conversation.messages;
    let has_goal = |it: &Message| it.texts().iter().any(|text| text.ends_with(&request.goal));
    &messages[messages.iter().rposition(has_goal).unwrap_or(0)..]
}

struct Hit<'a> {
    path: &'a str,
    line: usize,
    text: &'a str,
}

impl<'a> Hit<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (place, text) = line.split_once(": ")?;
        let (path, line) = place.rsplit_once(':')?;
        let line = line.parse().ok()?;
        Some(Self { path, line, text })
    }

    /// A sentence of prose beats code, a heading or a table. Then the key words count.
    fn merit(&self, words: &[String]) -> (bool, usize) {
        let text = self.text.to_lowercase();
        let is_prose = PROSE.iter().any(|ending| self.path.ends_with(ending));
        let is_sentence = is_prose && !text.starts_with(['#', '|']) && !text.contains('?');
        (
            is_sentence,
            words.iter().filter(|word| text.contains(*word)).count(),
        )
    }

    /// Quotes the rest of the paragraph from `page`, which starts at this hit, if it was read.
    fn quote(&self, page: Option<&str>) -> Quote {
        let mut lines = page.unwrap_or(self.text).lines().map(str::trim);
        let first = lines.next().map(|line| line.trim_start_matches("- "));
        let goes_on = |line: &&str| line.starts_with(char::is_alphanumeric);
        let paragraph = first.into_iter().chain(lines.take_while(goes_on));
        let paragraph: Vec<&str> = paragraph.take(QUOTE_LINES).collect();
        let passage = text::clip(&paragraph.join(" "), QUOTE_CHARS);
        let citation = format!("{}:{}", self.path, self.line);
        let line = format!("- \"{passage}\" [{citation}]");
        Quote { line, citation }
    }
}

/// The best line of each of the best files. One that only asks the goal's question is no answer.
fn best_hits<'a>(messages: &'a [Message], goal: &str) -> Vec<Hit<'a>> {
    let lines = results_of(messages, "search_files")
        .flatten()
        .flat_map(str::lines);
    let mut hits: Vec<Hit> = lines.filter_map(Hit::parse).collect();
    hits.retain(|hit| !(goal.ends_with('?') && hit.text.contains(goal)));
    let words = key_words(goal);
    hits.sort_by_cached_key(|hit| Reverse(hit.merit(&words)));
    let mut files = std::collections::HashSet::new();
    hits.retain(|hit| files.insert(hit.path));
    hits.truncate(QUOTES);
    hits
}

/// What each call of `tool` returned, or `None` where it failed.
fn results_of<'a>(messages: &'a [Message], tool: &'a str) -> impl Iterator<Item = Option<&'a str>> {
    let results = messages.iter().skip(1).flat_map(Message::results);
    let pairs = messages.iter().flat_map(Message::calls).zip(results);
    let own = pairs.filter(move |(call, _)| call.name == tool);
    own.map(|(_, result)| (!result.is_error).then_some(result.text.as_str()))
}
