/**
 * A run as server-sent events: its trace, live text, and then its outcome.
 *
 * What is stored is read from the store, so it does not matter which process holds the run.
 */

import { Rejected, readJournal } from "../agent/store/index.js";
import { toJson } from "../agent/text.js";
import { lineOf } from "../agent/trace.js";
import type { Listener } from "./news.js";
import type { Runs } from "./runs.js";

/** How often the store is asked about a run of which this process hears nothing. */
const EVENTS_POLL_MS = 250;
const KEEP_ALIVE_MS = 15_000;

export interface Following {
  runId: string;
  /** The `seq` of the last record that the reader has. */
  after: number;
  /** Whether to send every record with its content, and not only the trace. */
  wholeJournal: boolean;
}

/** Ends when the run ends or pauses. With no outcome, when the service stops. */
export async function* follow(runs: Runs, following: Following): AsyncGenerator<string> {
  const listener = runs.news.listen(following.runId);
  const follower = new Follower(runs, following, listener);
  try {
    yield await follower.read();
    for (let quietSince = performance.now(); !follower.isOver; ) {
      const events = await follower.nextEvents();
      if (events === "" && performance.now() - quietSince < KEEP_ALIVE_MS) continue;
      yield events || ":\n\n";
      quietSince = performance.now();
    }
  } finally {
    listener.close();
  }
}

class Follower {
  isOver = false;
  readonly #runs: Runs;
  readonly #following: Following;
  readonly #listener: Listener;
  /** The `seq` of the last record that was dealt with. */
  #after: number;

  constructor(runs: Runs, following: Following, listener: Listener) {
    this.#runs = runs;
    this.#following = following;
    this.#listener = listener;
    this.#after = following.after;
  }

  async nextEvents(): Promise<string> {
    const heard = await this.#listener.next(EVENTS_POLL_MS);
    if (heard === undefined) return this.read(this.#after);
    if (typeof heard !== "number") return `event: text\n${data(heard)}`;
    return heard <= this.#after ? "" : this.read(heard);
  }

  /** While there is more to hear, this stops at `heardUpTo`, so as not to overtake any text. */
  async read(heardUpTo = Infinity): Promise<string> {
    const { runId, wholeJournal } = this.#following;
    const isLastLook = this.#runs.hasStopped;
    const found = await readJournal(this.#runs.reader, runId, this.#after).catch((error) => {
      // The run was pruned, or else the store will be back.
      this.isOver = isLastLook || error instanceof Rejected;
    });
    if (!found) return "";
    const limit = this.#listener.hasMore ? heardUpTo : Infinity;
    let events = "";
    for (const record of found.records.filter(({ seq }) => seq <= limit)) {
      const shown = wholeJournal ? record : lineOf(record);
      if (shown) events += `id: ${record.seq}\n${data(shown)}`;
      this.#after = record.seq;
    }
    if (limit !== Infinity) return events;
    const { outcome } = found.run;
    this.isOver = isLastLook || Boolean(outcome);
    return outcome ? `${events}id: ${this.#after}\nevent: outcome\n${data(outcome)}` : events;
  }
}

function data(value: unknown): string {
  return `data: ${toJson(value)}\n\n`;
}
