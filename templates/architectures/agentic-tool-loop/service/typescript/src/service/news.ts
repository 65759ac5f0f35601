/** Tells open event streams what their runs do in this process, so that they need not wait to ask. */

import { endsWithin } from "../agent/halt.js";
import type { JournalRecord } from "../agent/index.js";

/** A reader that falls further behind misses text. What is stored, it finds in the store. */
const BACKLOG = 1024;

/** A piece of text, or the `seq` to which the journal has grown. */
export type Heard = JournalRecord | number;

export class News {
  readonly #listeners = new Map<string, Set<Listener>>();

  publish(record: JournalRecord): void {
    for (const listener of this.#listeners.get(record.run_id) ?? []) {
      listener.hear(record.event === "text" ? record : record.seq);
    }
  }

  listen(runId: string): Listener {
    const listeners = this.#listeners.get(runId) ?? new Set();
    const listener = new Listener(() => {
      listeners.delete(listener);
      if (listeners.size === 0) this.#listeners.delete(runId);
    });
    this.#listeners.set(runId, listeners.add(listener));
    return listener;
  }
}

export class Listener {
  readonly close: () => void;
  readonly #heard: Heard[] = [];
  #wake = () => {};

  constructor(close: () => void) {
    this.close = close;
  }

  get hasMore(): boolean {
    return this.#heard.length > 0;
  }

  hear(news: Heard): void {
    if (this.#heard.push(news) > BACKLOG) this.#heard.shift();
    this.#wake();
  }

  /** Nothing if nothing is heard within `patienceMs`. */
  async next(patienceMs: number): Promise<Heard | undefined> {
    if (!this.hasMore) {
      const news = new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      await endsWithin(patienceMs, news);
    }
    return this.#heard.shift();
  }
}
