//! A run as server-sent events: its trace, live text, and then its outcome.
//!
//! What is stored is read from the store, so it does not matter which process holds the run.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::response::sse::Event;
use futures_util::stream::{self, Stream, StreamExt};
use serde_json::json;

use super::news::{Heard, Listener};
use super::runs::Runs;
use crate::agent::store::Rejected;
use crate::agent::trace;

/// How often the store is asked about a run of which this process hears nothing.
const EVENTS_POLL: Duration = Duration::from_millis(250);

struct Follower {
    runs: Arc<Runs>,
    run_id: String,
    /// Whether to send every record with its content, and not only the trace.
    whole_journal: bool,
    listener: Listener,
    /// The `seq` of the last record that was dealt with.
    after: u64,
    has_begun: bool,
    is_over: bool,
}

/// Ends when the run ends or pauses. With no outcome, when the service stops.
pub fn follow(
    runs: Arc<Runs>,
    run_id: String,
    after: u64,
    whole_journal: bool,
) -> impl Stream<Item = Result<Event, Infallible>> {
    let follower = Follower {
        listener: runs.news.listen(&run_id),
        runs,
        run_id,
        whole_journal,
        after,
        has_begun: false,
        is_over: false,
    };
    let batches = stream::unfold(follower, |mut follower| async {
        if follower.is_over {
            return None;
        }
        Some((follower.next_events().await, follower))
    });
    batches.flat_map(stream::iter).map(Ok)
}

impl Follower {
    async fn next_events(&mut self) -> Vec<Event> {
        if !std::mem::replace(&mut self.has_begun, true) {
            return self.read(None).await;
        }
        match self.listener.next(EVENTS_POLL).await {
            Some(Heard::Text(record)) => vec![with_data(Event::default().event("text"), &*record)],
            Some(Heard::Stored(seq)) if seq <= self.after => Vec::new(),
            Some(Heard::Stored(seq)) => self.read(Some(seq)).await,
            None => self.read(Some(self.after)).await,
        }
    }

    /// While there is more to hear, this stops at `heard_up_to`, so as not to overtake any text.
    async fn read(&mut self, heard_up_to: Option<u64>) -> Vec<Event> {
        let is_last_look = self.runs.has_stopped();
        let (run, mut records) = match self.runs.reader.journal(&self.run_id, self.after).await {
            Ok(found) => found,
            Err(error) => {
                // The run was pruned, or else the store will be back.
                self.is_over = is_last_look || error.is::<Rejected>();
                return Vec::new();
            }
        };
        let limit = heard_up_to.filter(|_| self.listener.has_more());
        records.retain(|record| limit.is_none_or(|limit| record.seq <= limit));
        self.after = records.last().map_or(self.after, |record| record.seq);

        let shown = records
            .into_iter()
            .filter_map(|record| match self.whole_journal {
                true => Some(record),
                false => trace::line_of(&record),
            });
        let numbered = |seq: u64| Event::default().id(seq.to_string());
        let mut events = Vec::from_iter(shown.map(|it| with_data(numbered(it.seq), &it)));
        if limit.is_none() {
            self.is_over = is_last_look || run.outcome.is_some();
            let last = |outcome| with_data(numbered(self.after).event("outcome"), &outcome);
            events.extend(run.outcome.map(last));
        }
        events
    }
}

fn with_data(event: Event, value: &impl serde::Serialize) -> Event {
    event.data(json!(value).to_string())
}
