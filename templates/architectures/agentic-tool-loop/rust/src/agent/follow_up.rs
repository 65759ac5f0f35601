//! What a follow-up inherits. It is copied, so that the earlier run may be pruned.

use anyhow::Result;

use super::config::AGENT_ROLE;
use super::events::{Event, Exchange, Record};
use super::state::State;
use super::store::{Kind, Rejected, Store, Terms};

/// The name of a single agent's only job.
pub const AGENT_JOB: &str = "agent";

/// The first record of the run `id`, if its terms make it a follow-up.
pub async fn inheritance(store: &Store, id: &str, terms: &Terms) -> Result<Option<Record>> {
    let Some(after) = &terms.after else {
        return Ok(None);
    };
    let (earlier, records) = store.journal(after, 0).await?;
    let conflict = |why: &str| Rejected::Conflict(format!("the run {after} {why}"));
    anyhow::ensure!(
        earlier.terms.account == terms.account,
        conflict("belongs to another account")
    );
    let outcome = earlier.outcome.filter(|it| it.status.has_ended());
    let answer = outcome.ok_or_else(|| conflict("has not ended"))?.answer;

    let mut state = State::of(&records);
    let transcript = state.transcript(AGENT_JOB);
    // In a team only the lead follows up, and it has the goals and the answers.
    let goes_on = terms.kind == Kind::Agent && transcript.input.is_some();
    let conversation = goes_on.then(|| transcript.hand_over());
    let (mut exchanges, goal) = (state.exchanges, earlier.terms.goal);
    exchanges.push(Exchange { goal, answer });
    let event = Event::Inherited {
        exchanges,
        conversation,
    };
    Ok(Some(Record::now(id, AGENT_JOB, AGENT_ROLE, None, event)))
}
