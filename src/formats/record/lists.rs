//! Lists of answers, written so that git's merge of two branches can be understood.
//!
//! Each list stands on one line. If both branches changed it, git keeps both lines, and those say
//! what each branch had. A list that follows its default has its line too, as a comment.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use crate::formats::yaml;
use crate::steps::answers::Values;
use crate::support::error::Result;

const INDENT: &str = "  ";
const HEADING: &str = "answers:";

/// The items that each branch had, for the lists that a merge left twice.
pub type Branches = BTreeMap<String, Vec<Vec<Value>>>;

pub fn write_answers(answers: &Values, defaults: &Values) -> Result<String> {
    let mut lines = BTreeMap::new();
    for (name, value) in defaults {
        lines.insert(name, format!("# {}", write_answer(name, value)?));
    }
    for (name, value) in answers {
        lines.insert(name, write_answer(name, value)?);
    }
    let lines = lines.values().flat_map(|text| text.split_inclusive('\n'));
    Ok(format!("{HEADING}\n") + &lines.flat_map(|line| [INDENT, line]).collect::<String>())
}

fn write_answer(name: &str, value: &Value) -> Result<String> {
    let is_plain = |item: &Value| !item.is_array() && !item.is_object();
    match value.as_array().filter(|items| items.iter().all(is_plain)) {
        Some(items) => {
            let items: Vec<String> = items.iter().map(Value::to_string).collect();
            Ok(format!("{name}: [{}]\n", items.join(", ")))
        }
        None => yaml::to_string(&BTreeMap::from([(name, value)])),
    }
}

/// Blanks the lines that a merge has doubled, so that the others keep their numbers.
pub fn without_doubles(text: &str) -> (String, Branches) {
    let mut branches = Branches::new();
    let (mut seen, mut in_answers) = (HashSet::new(), false);
    let mut single = String::with_capacity(text.len());
    for line in text.lines() {
        in_answers =
            line == HEADING || (in_answers && (line.is_empty() || line.starts_with(INDENT)));
        let answer = line.strip_prefix(INDENT).filter(|_| in_answers);
        let is_double = match answer.map(|answer| (answer, list_on(answer))) {
            Some((_, Some((name, items)))) => {
                let versions = branches.entry(name.to_owned()).or_default();
                versions.push(items);
                versions.len() > 1
            }
            // Git also repeats the few lines that stand between two changes.
            Some((answer, None)) => is_whole_answer(answer) && !seen.insert(answer),
            None => false,
        };
        single.extend([if is_double { "" } else { line }, "\n"]);
    }
    branches.retain(|_, versions| versions.len() > 1);
    (single, branches)
}

pub fn defaults(text: &str) -> Values {
    let comments = text.lines().filter_map(|line| line.strip_prefix(INDENT)?.strip_prefix("# "));
    comments.filter_map(list_on).map(|(name, items)| (name.to_owned(), items.into())).collect()
}

fn list_on(line: &str) -> Option<(&str, Vec<Value>)> {
    let (name, items) = line.strip_prefix("# ").unwrap_or(line).split_once(": ")?;
    Some((name, serde_json::from_str(items).ok()?)).filter(|_| !name.contains(' '))
}

fn is_whole_answer(line: &str) -> bool {
    let is_whole = |(_, value): (&str, &str)| !value.starts_with(['|', '>']);
    !line.starts_with([' ', '-']) && line.split_once(": ").is_some_and(is_whole)
}

/// Every item that some branch has, in order of appearance.
pub fn united(versions: &[Vec<Value>]) -> Value {
    let mut seen = HashSet::new();
    versions.iter().flatten().filter(|item| seen.insert(*item)).cloned().collect()
}
