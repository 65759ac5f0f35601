//! The only way back from a worker: a few fields, cut to size, with citations that are checked.

use serde_json::json;

use crate::agent::constants::ERROR_CHARS;
use crate::agent::events::Event;
use crate::agent::job::Finished;
use crate::agent::outcome::{Status, Stopped};
use crate::agent::run::Run;
use crate::agent::text::clip;
use crate::agent::tools::{ToolOutput, parse_arguments};
use crate::agents::constants::{CITATION_CHARS, MOST_CITATIONS};
use crate::agents::contracts::result::{Report, WorkerResult};
use crate::agents::contracts::task::WorkerTask;

/// Leaves of a worker's job only its report. It may also cite what those it `needed` cited.
pub async fn condense(
    finished: Finished,
    needed: &[WorkerResult],
    summary_chars: usize,
    run: &Run,
) -> Finished {
    let Finished {
        text,
        submitted,
        mut stopped,
        turns,
        mut evidence,
        ..
    } = finished;
    let submitted = submitted.as_ref().and_then(|it| parse_arguments(it).ok());
    let Report { summary, citations } = submitted.unwrap_or(Report {
        summary: text,
        citations: Vec::new(),
    });
    if summary.trim().is_empty()
        && stopped
            .as_ref()
            .is_none_or(|it| it.status == Status::Partial)
    {
        stopped = Some(Stopped::failed("the worker made no report"));
    }

    let inherited = needed.iter().flat_map(|result| &result.citations);
    evidence.push(ToolOutput::new("").citing(inherited.map(|it| without_lines(it).to_owned())));
    let (citations, removed) = checked(citations, &evidence);
    let removals = removed
        .into_iter()
        .map(|citation| Event::CitationRemoved { citation });
    let stored = run.journal.append(removals).await;
    let summary = clip(&summary, summary_chars);
    Finished {
        submitted: Some(json!(Report { summary, citations })),
        stopped: stored.err().or(stopped),
        turns,
        ..Finished::default()
    }
}

/// What the lead learns of a job that was condensed.
pub fn result_of(task: &WorkerTask, condensed: Finished, run: &Run) -> WorkerResult {
    let report = condensed
        .submitted
        .as_ref()
        .and_then(|it| parse_arguments(it).ok());
    let (Report { summary, citations }, spent) = (report.unwrap_or_default(), run.ledger.spent());
    WorkerResult {
        task_id: task.task_id.clone(),
        worker_id: task.brief.worker.clone(),
        status: match condensed
            .stopped
            .as_ref()
            .map_or(Status::Ok, |it| it.status)
        {
            Status::TurnCap => Status::Failed,
            status => status,
        },
        summary,
        citations,
        usage: spent.usage,
        cost_usd: spent.cost(),
        steps: condensed.turns,
        error: condensed
            .stopped
            .map(|stopped| clip(&stopped.error, ERROR_CHARS)),
    }
}

/// The citations that `evidence` supports, and the others.
fn checked(citations: Vec<String>, evidence: &[ToolOutput]) -> (Vec<String>, Vec<String>) {
    let (mut kept, mut removed) = (Vec::new(), Vec::new());
    for citation in citations {
        if kept.contains(&citation) {
            continue;
        }
        // A citation that had to be cut would no longer name its source.
        let short = clip(&citation, CITATION_CHARS);
        let fits = short == citation && kept.len() < MOST_CITATIONS;
        if fits && evidence.iter().any(|output| supports(output, &citation)) {
            kept.push(citation);
        } else {
            removed.push(short);
        }
    }
    (kept, removed)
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
