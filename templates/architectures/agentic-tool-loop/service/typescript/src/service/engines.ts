/** A run keeps the kind and the `offline` that it was accepted with, so each pair has an engine. */

import { type Engine, Parts } from "../agent/index.js";
import { openStore } from "../agent/runtime.js";
import type { Kind, Store } from "../agent/store/index.js";
import { connect, MAIN_KIND } from "../agent-cli/engines.js";

export class Engines {
  readonly parts: Parts;
  readonly store: Store;
  readonly #connected = new Map<string, Promise<Engine>>();

  private constructor(parts: Parts, store: Store) {
    this.parts = parts;
    this.store = store;
  }

  static async open(parts: Parts): Promise<Engines> {
    const engines = new Engines(parts, await openStore(parts));
    // A missing key should stop the service now, not fail every run later.
    await engines.forNewRuns();
    return engines;
  }

  forNewRuns(): Promise<Engine> {
    return this.of(MAIN_KIND, this.parts.config.offline);
  }

  of(kind: Kind, offline: boolean): Promise<Engine> {
    const key = `${kind} ${offline}`;
    const engine = this.#connected.get(key) ?? connect(kind, this.#partsFor(offline));
    this.#connected.set(key, engine);
    return engine;
  }

  #partsFor(offline: boolean): Parts {
    const config = { ...this.parts.config, offline };
    return Object.assign(new Parts(config), this.parts, { config, store: this.store });
  }
}
