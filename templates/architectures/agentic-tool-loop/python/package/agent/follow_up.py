"""What a follow-up inherits. It is copied, so that the earlier run may be pruned."""

from . import events
from .events import Record
from .outcome import has_ended
from .settings import AGENT_ROLE
from .state import State
from .store import Conflict, Store, Terms

# The name of a single agent's only job.
AGENT_JOB = "agent"


async def inheritance(store: Store, run_id: str, terms: Terms) -> Record | None:
    """The first record of a run, if its terms make it a follow-up."""
    if terms.after is None:
        return None
    earlier, records = await store.journal(terms.after)
    if earlier.terms.account != terms.account:
        raise Conflict(f"the run {terms.after} belongs to another account")
    if earlier.outcome is None or not has_ended(earlier.outcome.status):
        raise Conflict(f"the run {terms.after} has not ended")

    state = State(records)
    transcript = state.transcripts[AGENT_JOB]
    # In a team only the lead follows up, and it has the goals and the answers.
    goes_on = terms.kind == "agent" and transcript.input is not None
    conversation = transcript.hand_over() if goes_on else None
    latest = {"goal": earlier.terms.goal, "answer": earlier.outcome.answer}
    event = events.inherited([*state.exchanges, latest], conversation)
    return events.record(run_id, AGENT_JOB, AGENT_ROLE, None, event)
