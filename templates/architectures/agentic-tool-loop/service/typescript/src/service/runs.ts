/** What the service can do with runs, apart from HTTP. All of it goes to the store first. */

import { randomUUID } from "node:crypto";
import { MEMORY, STORE_FILE } from "../agent/config.js";
import { endsWithin } from "../agent/halt.js";
import {
  configFromEnv,
  type Env,
  type JournalRecord,
  type Outcome,
  type Status,
  setup,
  type Verdict,
} from "../agent/index.js";
import { accept } from "../agent/lifecycle.js";
import { toDollars } from "../agent/money.js";
import { finishedWith, newOutcome } from "../agent/outcome.js";
import { openStore } from "../agent/runtime.js";
import { decideCall, readRun, requestCancel, type Store } from "../agent/store/index.js";
import { note } from "../agent-cli/output.js";
import { type Carrier, type OpenCarrier, ORIGIN } from "./carrier.js";
import { Engines } from "./engines.js";
import { News } from "./news.js";
import type { Submission } from "./requests.js";
import { type ServiceSettings, settingsFromEnv } from "./settings.js";

/** A store that is locked must not keep the process from ending. */
const CLOSING_MS = 5_000;

export class Runs {
  readonly settings: ServiceSettings;
  readonly engines: Engines;
  /** A connection of its own, so that no read waits behind a write that is locked out. */
  readonly reader: Store;
  readonly news: News;
  hasStopped = false;
  readonly #carrier: Carrier;

  private constructor(
    settings: ServiceSettings,
    engines: Engines,
    reader: Store,
    news: News,
    carrier: Carrier,
  ) {
    this.settings = settings;
    this.engines = engines;
    this.reader = reader;
    this.news = news;
    this.#carrier = carrier;
  }

  static async open(env: Env, host: string, openCarrier: OpenCarrier): Promise<Runs> {
    const settings = settingsFromEnv(env, host);
    const config = configFromEnv(env);
    const store = config.store ?? STORE_FILE;
    const parts = await setup({ ...config, store, offline: settings.offline });
    const news = new News();
    parts.sinks.push(logWarning, (record) => news.publish(record));
    const engines = await Engines.open(parts);
    const reader =
      (parts.config.store ?? MEMORY) === MEMORY ? engines.store : await openStore(parts);
    return new Runs(settings, engines, reader, news, await openCarrier(engines, settings));
  }

  /** Begins to work on the runs, those that an earlier process left behind too. */
  start(): void {
    this.#carrier.start();
  }

  /** Gives the run's id and status once it is stored. A repeated key gives the earlier run's. */
  async submit(
    { goal, after, account }: Submission,
    idempotencyKey?: string,
  ): Promise<{ run_id: string; status: Status }> {
    const capacity = this.settings.concurrency + this.settings.queueLimit;
    const runId = randomUUID();
    const id = await accept(await this.engines.forNewRuns(), goal, {
      runId,
      after: after ?? undefined,
      account: account ?? undefined,
      admission: { origin: ORIGIN, idempotencyKey, capacity },
    });
    if (id !== runId) return { run_id: id, status: (await readRun(this.reader, id)).status };
    this.#carrier.wake(id);
    return { run_id: id, status: "queued" };
  }

  /** The outcome, or what there is of one so far. */
  async outcome(id: string): Promise<Outcome> {
    const run = await readRun(this.reader, id);
    if (run.outcome) return run.outcome;
    return {
      ...newOutcome(id, run.terms.budget.tokens, finishedWith({})),
      status: run.status,
      tokens_spent: run.tokensSpent,
      cost_usd: run.cost === null ? null : toDollars(run.cost),
      wall_ms: run.wallMs,
      ...(run.terms.kind === "team" && { dropped: [], workers: [] }),
    };
  }

  async decide(id: string, callId: string, verdict: Verdict): Promise<void> {
    await decideCall(this.engines.store, id, callId, verdict);
    this.#carrier.wake(id);
  }

  /** False if the run had ended. */
  async cancel(id: string): Promise<boolean> {
    const wasUnderWay = await requestCancel(this.engines.store, id);
    if (wasUnderWay) this.#carrier.cancel(id);
    return wasUnderWay;
  }

  /** Leaves the unfinished runs to the next process, and ends the event streams. */
  async shutDown(): Promise<void> {
    await this.#carrier.stop();
    this.hasStopped = true;
  }

  /** Closes the store and the other parts, once the last request has been answered. */
  async close(): Promise<void> {
    await endsWithin(CLOSING_MS, this.engines.parts.close());
  }
}

function logWarning(record: JournalRecord): void {
  if (record.event === "warning") note(`warning: run ${record.run_id}: ${record.text}`);
}
