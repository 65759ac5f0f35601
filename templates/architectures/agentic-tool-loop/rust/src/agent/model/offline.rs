//! A stand-in for a model: it searches for a goal's key words, reads around the best matches and
//! quotes them. It goes through the real loop, tools and ledger, and always does the same.

use std::cmp::Reverse;

use serde_json::json;

use super::{Conversation, Model, Reply, Sending};
use crate::agent::ledger::Usage;
use crate::agent::text;

const BANNER: &str = "Offline run: no model was used.";
const KEY_WORDS: usize = 3;
const QUOTES: usize = 2;
const QUOTE_LINES: usize = 3;
const QUOTE_CHARS: usize = 300;
const PROSE: [&str; 3] = [".md", ".rst", ".txt"];
const COMMON_WORDS: &str = "about all and any are can did does each find for from has have how \
    into its many much not our say says should tell than that the their them there these they \
    this was were what when where which who why will with would you your";

pub struct Offline;

impl Model for Offline {
    fn send<'a>(&'a self, conversation: &'a Conversation, allowance: u64) -> Sending<'a> {
        let words = key_words(input(conversation));
        let reply = match research(conversation, &words, &words) {
            Step::Call(reply) => reply,
            Step::Found(quotes) => answer(quotes.iter().map(|quote| quote.line.as_str())),
        };
        deliver(reply, conversation, allowance)
    }
}

pub fn input(conversation: &Conversation) -> &str {
    conversation.texts().next().map_or("", String::as_str)
}

/// The longest uncommon words of `goal`, or the goal itself if it has none.
pub fn key_words(goal: &str) -> Vec<String> {
    let goal = goal.to_lowercase();
    let mut words: Vec<String> = Vec::new();
    for word in goal.split(|char: char| !char.is_alphanumeric()) {
        let is_common = word.len() < 3 || COMMON_WORDS.split(' ').any(|common| common == word);
        if !is_common && !words.iter().any(|known| known == word) {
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

/// Searches for `queries`, then reads at the lines that hold most of `words`, then quotes.
pub fn research(conversation: &Conversation, queries: &[String], words: &[String]) -> Step {
    // Any text after the input is the notice that this turn is the last.
    let has_time = conversation.texts().count() == 1;
    let should_call = |name: &str| {
        let is_offered = conversation.tools.iter().any(|tool| tool.name == name);
        has_time && is_offered && conversation.calls().all(|call| call.name != name)
    };
    if should_call("search_files") {
        let search = |query| ("search_files", json!({ "query": query }));
        return Step::Call(Reply::calling(queries.iter().map(search)));
    }
    let hits = best_hits(conversation, words);
    if should_call("read_file") && !hits.is_empty() {
        let arguments = |hit: &Hit| json!({ "path": hit.path, "start_line": hit.line });
        let reads = hits.iter().map(|hit| ("read_file", arguments(hit)));
        return Step::Call(Reply::calling(reads));
    }
    let mut pages = results_of(conversation, "read_file");
    let quotes = hits.iter().map(|hit| hit.quote(pages.next().flatten()));
    Step::Found(quotes.collect())
}

pub fn answer<'a>(quotes: impl Iterator<Item = &'a str>) -> Reply {
    let quotes: Vec<&str> = quotes.collect();
    Reply::saying(match quotes.join("\n").as_str() {
        "" => format!("{BANNER} Nothing in the workspace matches the goal's key words."),
        quotes => format!("{BANNER} These passages match the goal's key words:\n\n{quotes}"),
    })
}

/// Bills `reply` at four bytes a token, which is usual for prose.
pub fn deliver(mut reply: Reply, conversation: &Conversation, allowance: u64) -> Sending<'static> {
    reply.usage = Some(Usage {
        input_tokens: text::json_bytes(conversation) / 4,
        output_tokens: allowance.min(text::json_bytes(&reply) / 4),
    });
    Box::pin(std::future::ready(Ok(reply)))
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

    /// A statement beats a question. Then key words count, and prose counts as one more.
    fn merit(&self, words: &[String]) -> (bool, usize) {
        let text = self.text.to_lowercase();
        let found = words.iter().filter(|word| text.contains(*word)).count();
        let is_prose = PROSE.iter().any(|ending| self.path.ends_with(ending));
        (!text.contains('?'), found + usize::from(is_prose))
    }

    /// Quotes the rest of the paragraph from `page`, which starts at this hit, if it was read.
    fn quote(&self, page: Option<&str>) -> Quote {
        let lines = page.unwrap_or(self.text).lines().map(str::trim);
        let lines: Vec<&str> = lines.take(QUOTE_LINES).collect();
        let paragraph = lines.split(|line| line.is_empty()).next();
        let passage = text::clip(&paragraph.unwrap_or_default().join(" "), QUOTE_CHARS);
        let citation = format!("{}:{}", self.path, self.line);
        let line = format!("- \"{passage}\" [{citation}]");
        Quote { line, citation }
    }
}

/// The best line of each of the best files.
fn best_hits<'a>(conversation: &'a Conversation, words: &[String]) -> Vec<Hit<'a>> {
    let results = results_of(conversation, "search_files").flatten();
    let mut hits: Vec<Hit> = results
        .flat_map(str::lines)
        .filter_map(Hit::parse)
        .collect();
    hits.sort_by_cached_key(|hit| Reverse(hit.merit(words)));
    let mut files = std::collections::HashSet::new();
    hits.retain(|hit| files.insert(hit.path));
    hits.truncate(QUOTES);
    hits
}

/// What each call of `tool` returned, or `None` where it failed.
fn results_of<'a>(
    conversation: &'a Conversation,
    tool: &'a str,
) -> impl Iterator<Item = Option<&'a str>> {
    let pairs = conversation.calls().zip(conversation.results());
    let own = pairs.filter(move |(call, _)| call.name == tool);
    own.map(|(_, result)| (!result.is_error).then_some(result.text.as_str()))
}
