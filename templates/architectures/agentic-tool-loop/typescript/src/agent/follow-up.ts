/** What a follow-up inherits. It is copied, so that the earlier run may be pruned. */

import { AGENT_ROLE } from "./config.js";
import { type JournalRecord, stamp } from "./events.js";
import { hasEnded } from "./outcome.js";
import { State } from "./state.js";
import { Rejected, readJournal, type Store, type Terms } from "./store/index.js";

/** The name of a single agent's only job. */
export const AGENT_JOB = "agent";

/** The first record of the run `id`, if its terms make it a follow-up. */
export async function inheritance(
  store: Store,
  id: string,
  terms: Terms,
): Promise<JournalRecord | undefined> {
  if (terms.after === null) return undefined;
  const { run: earlier, records } = await readJournal(store, terms.after);
  const conflict = (why: string) => new Rejected("conflict", `the run ${terms.after} ${why}`);
  if (earlier.terms.account !== terms.account) throw conflict("belongs to another account");
  if (!earlier.outcome || !hasEnded(earlier.outcome.status)) throw conflict("has not ended");

  const state = new State(records);
  const transcript = state.transcript(AGENT_JOB);
  // In a team only the lead follows up, and it has the goals and the answers.
  const goesOn = terms.kind === "agent" && transcript.input !== undefined;
  const exchange = { goal: earlier.terms.goal, answer: earlier.outcome.answer };
  return stamp(
    { run_id: id, job: AGENT_JOB, role: AGENT_ROLE, task_id: null },
    {
      event: "inherited",
      exchanges: [...state.exchanges, exchange],
      conversation: goesOn ? transcript.handOver() : null,
    },
  );
}
