//! The only way back from a worker: a few fields, cut to size, with citations that are checked.

use crate::agent::job::Finished;
use crate::agent::run::{Run, Status, Stopped};
use crate::agent::text::clip;
use crate::agent::tools::{self, ToolOutput};
use crate::agent::trace::Event;
use crate::agents::config::{self, TeamConfig};
use crate::agents::contracts::result::{Report, WorkerResult, WorkerStatus};
use crate::agents::contracts::task::WorkerTask;

pub fn condense(
    task: &WorkerTask,
    finished: Finished,
    limits: &TeamConfig,
    run: &Run,
) -> WorkerResult {
    let submitted = finished.submitted.as_ref().map(tools::parse_arguments);
    let report = submitted.and_then(Result::ok).unwrap_or(Report {
        summary: finished.text,
        citations: Vec::new(),
    });
    let is_blank = report.summary.trim().is_empty();
    let blank = is_blank.then(|| Stopped::failed("the worker made no report"));
    let stopped = finished.stopped.or(blank);
    WorkerResult {
        task_id: task.task_id.clone(),
        worker_id: task.brief.worker.clone(),
        status: match stopped.as_ref().map(|stopped| stopped.status) {
            None => WorkerStatus::Ok,
            Some(Status::BudgetExceeded) => WorkerStatus::BudgetExceeded,
            Some(_) => WorkerStatus::Failed,
        },
        summary: clip(&report.summary, limits.summary_char_limit),
        citations: checked(report.citations, &finished.evidence, run),
        usage: run.ledger.spent(),
        steps: finished.turns,
        error: stopped.map(|stopped| clip(&stopped.error, config::ERROR_CHAR_LIMIT)),
    }
}

fn checked(citations: Vec<String>, evidence: &[ToolOutput], run: &Run) -> Vec<String> {
    let mut kept = Vec::new();
    for citation in citations {
        if kept.contains(&citation) {
            continue;
        }
        // A citation that had to be cut would no longer name its source.
        let short = clip(&citation, config::CITATION_CHAR_LIMIT);
        let fits = short == citation && kept.len() < config::MAX_CITATIONS;
        if fits && evidence.iter().any(|output| supports(output, &citation)) {
            kept.push(citation);
        } else {
            run.trace.emit(Event::CitationRemoved { citation: short });
        }
    }
    kept
}

fn supports(output: &ToolOutput, citation: &str) -> bool {
    let citation = citation.trim().trim_start_matches("./");
    let mut names = [citation, without_lines(citation)].into_iter();
    names.any(|name| match &output.sources {
        Some(sources) => sources.iter().any(|it| it.trim_start_matches("./") == name),
        None => stands_alone(name, &output.text),
    })
}

/// Drops an ending such as `:12`, `:3-9` or `#L3`.
fn without_lines(citation: &str) -> &str {
    let is_range = |lines: &str| {
        let mut ends = lines.split('-').map(|end| end.trim_start_matches('L'));
        ends.all(|end| end.parse::<u64>().is_ok())
    };
    match citation.rsplit_once([':', '#']) {
        Some((source, lines)) if is_range(lines) => source,
        _ => citation,
    }
}

/// Whether `name` is in `text`, and not just as a piece of a longer word, path or address.
fn stands_alone(name: &str, text: &str) -> bool {
    let is_edge = |char: char| char.is_whitespace() || "\"'`()[]{}<>,;".contains(char);
    let mut places = text.match_indices(name);
    name.contains(char::is_alphanumeric)
        && places.any(|(at, _)| {
            let after = text[at + name.len()..].trim_start_matches(['.', ':', '!', '?']);
            let mut neighbours = text[..at]
                .chars()
                .rev()
                .take(1)
                .chain(after.chars().take(1));
            neighbours.all(is_edge)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declared_source_may_be_cited_with_its_lines() {
        let output = ToolOutput::new("see b.md").citing(["docs/a.md".to_owned()]);
        for citation in ["docs/a.md", "./docs/a.md:3-9", "docs/a.md#L3"] {
            assert!(supports(&output, citation), "{citation}");
        }
        for citation in ["a.md", "docs", "b.md", "docs/a.md:intro", ""] {
            assert!(!supports(&output, citation), "{citation}");
        }
    }

    #[test]
    fn other_results_support_only_whole_words() {
        let output = ToolOutput::new("Found (ticket-12) at https://example.com/a.");
        assert!(supports(&output, "ticket-12"));
        assert!(supports(&output, "https://example.com/a"));
        assert!(!supports(&output, "ticket-1"));
        assert!(!supports(&output, "https://example.com"));
    }
}
