/**
 * The life of a run: it is accepted, taken by a process, carried on, and let go.
 *
 * Commands, services and workflows all go through these steps, for one agent or a team.
 */

import { randomUUID } from "node:crypto";
import { costOf } from "./budget/book.js";
import { Ledger } from "./budget/ledger.js";
import { totalOf } from "./budget/usage.js";
import { ACCOUNT_CHARS, STORE_POLL_MS } from "./constants.js";
import { inheritance } from "./follow-up.js";
import { Halt } from "./halt.js";
import { Journal } from "./journal.js";
import { type Finished, newOutcome, type Outcome, stoppedBy } from "./outcome.js";
import { Run } from "./run.js";
import type { Runtime } from "./runtime.js";
import {
  type Admission,
  acceptRun,
  decideCall,
  type Kind,
  Rejected,
  readRun,
  type Taken,
  type Terms,
  takeRun,
  type Verdict,
} from "./store/index.js";
import { charCount, messageOf, wellFormed } from "./text.js";

/** What carries out runs: one agent, or a team. */
export interface Engine {
  readonly runtime: Runtime;
  readonly kind: Kind;
  /** The budget and the further limits that a new run is given. */
  terms(): Pick<Terms, "budget" | "limits">;
  /** Works on from wherever the run's journal stands. */
  work(run: Run): Promise<Conclusion>;
}

export interface Conclusion {
  /** The answer is its `text`, or the result that it `submitted`. */
  finished: Finished;
  /** Further fields of the outcome. */
  details?: object;
}

/** A run that has yet to be given its goal. */
export interface NewRun {
  runId?: string;
  /** Makes it a follow-up, which knows the conversation of this earlier run. */
  after?: string;
  /** Whose spending the run counts towards. */
  account?: string;
  admission?: Admission;
  /** Cancels the run, which still gives its outcome and its cost. */
  signal?: AbortSignal;
}

/** Accepts a run and carries it out. An error means that it never began. */
export async function start(engine: Engine, goal: string, run: NewRun = {}): Promise<Outcome> {
  return resume(engine, await accept(engine, goal, run), run.signal);
}

/** The same, with a run that never began as a failed outcome. */
export async function answer(engine: Engine, goal: string, run: NewRun = {}): Promise<Outcome> {
  const runId = run.runId ?? randomUUID();
  try {
    return await start(engine, goal, { ...run, runId });
  } catch (error) {
    return newOutcome(runId, engine.terms().budget.tokens, stoppedBy(error));
  }
}

/** Decides a pending call, and carries the run on. */
export async function decide(
  engine: Engine,
  id: string,
  callId: string,
  verdict: Verdict,
  signal?: AbortSignal,
): Promise<Outcome> {
  await decideCall(engine.runtime.store, id, callId, verdict);
  return resume(engine, id, signal);
}

/** Carries a run on until it ends or pauses. While another process holds it, this waits. */
export async function resume(engine: Engine, id: string, signal?: AbortSignal): Promise<Outcome> {
  const attempt = async (halt: Halt): Promise<Outcome | undefined> => {
    const taken = await take(engine, id, true, halt);
    if (taken.is === "over") return taken.outcome;
    if (taken.is === "busy") {
      await halt.sleep(STORE_POLL_MS).catch(() => {
        throw new Error("another process still holds the run");
      });
      return undefined;
    }
    const outcome = await carryOn(engine, taken.held);
    if (outcome.status !== "paused") return outcome;
    // A call that was decided while other jobs went on puts the run back in the queue.
    return (await readRun(engine.runtime.store, id)).status === "queued" ? undefined : outcome;
  };
  while (true) {
    const outcome = await Halt.under(signal, attempt);
    if (outcome) return outcome;
  }
}

/** Puts a run in the store's queue, and gives its id. */
export async function accept(engine: Engine, goal: string, run: NewRun = {}): Promise<string> {
  const { runId = randomUUID(), account, admission = { origin: "library" } } = run;
  if (goal.trim() === "") throw new Rejected("invalid", "the goal is blank");
  if (account !== undefined && !isAccount(account)) {
    throw new Rejected("invalid", `an account is 1 to ${ACCOUNT_CHARS} printable characters`);
  }
  const { parts, config, store } = engine.runtime;
  const terms: Terms = {
    kind: engine.kind,
    goal: parts.secrets.hide(wellFormed(goal)),
    after: run.after ?? null,
    account: account ?? null,
    offline: config.offline,
    workspace: config.workspace ?? null,
    ...engine.terms(),
  };
  return acceptRun(store, runId, terms, admission, await inheritance(store, runId, terms));
}

/** Takes a run's lease, as `takeRun` does. Whoever gets the run must `carryOn`. */
export async function take(
  engine: Engine,
  id: string,
  revive: boolean,
  halt: Halt,
): Promise<Taken<Run>> {
  const { parts, config, store, tariffs } = engine.runtime;
  const { terms } = await readRun(store, id);
  if (terms.kind !== engine.kind || terms.offline !== config.offline) {
    throw new Error(
      `the run ${id} was started by another kind of agent, or differs in being offline`,
    );
  }
  const taken = await takeRun(store, id, config, revive);
  if (taken.is !== "ours") return taken;
  const sinks = [...parts.sinks, ...parts.runSinks.map((make) => make(parts, taken.held.records))];
  const journal = Journal.open(store, taken.held, sinks, halt);
  const ledger = new Ledger(journal, terms.budget, tariffs);
  return { is: "ours", held: new Run(id, terms, journal, ledger) };
}

/** Works on a run that was taken, stores how far it came, and lets go of it. */
export async function carryOn(engine: Engine, run: Run): Promise<Outcome> {
  const { journal, ledger, halt } = run;
  const done = new AbortController();
  void journal.keepLease(done.signal);
  // A failure to write has halted the run, which the work then finds.
  const halted = () => {};
  try {
    await journal.append({ event: "taken" }).catch(halted);
    await ledger.chargeLost().catch(halted);
    const conclusion = await engine.work(run).catch((error) => ({ finished: stoppedBy(error) }));
    await ledger.chargeLost().catch(halted);
    const outcome = outcomeOf(run, conclusion);
    const retries_jobs = outcome.status === "failed" && !halt.reason;
    await journal.append({ event: "ended", outcome, retries_jobs }).catch((error) => {
      const text = `the outcome was not stored: ${messageOf(error)}`;
      journal.announce({ event: "warning", text });
    });
    return outcome;
  } finally {
    done.abort();
  }
}

function outcomeOf(run: Run, { finished, details }: Conclusion): Outcome {
  const { book, pending, denied } = run.journal.state;
  const outcome = newOutcome(run.id, run.terms.budget.tokens, finished);
  const spent = book.spent();
  return {
    ...outcome,
    tokens_spent: totalOf(spent.usage),
    cost_usd: costOf(spent),
    wall_ms: run.journal.wallMs(),
    pending: outcome.status === "paused" ? pending : [],
    denied,
    ...details,
  };
}

function isAccount(name: string): boolean {
  return name !== "" && charCount(name) <= ACCOUNT_CHARS && !/[\p{Cc}\p{Cs}]/u.test(name);
}
