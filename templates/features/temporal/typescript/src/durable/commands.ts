/** What each command of `durable` does. All of them say whether they went well. */

import { STORE_POLL_MS } from "../agent/constants.js";
import { endsWithin, sleep } from "../agent/halt.js";
import {
  type Engine,
  messageOf,
  type Outcome,
  type Parts,
  Scripted,
  SettingsError,
  type Verdict,
} from "../agent/index.js";
import { accept } from "../agent/lifecycle.js";
import { openStore } from "../agent/runtime.js";
import { decideCall, type Kind, readRun, requestCancel, type Store } from "../agent/store/index.js";
import { connect, MAIN_KIND } from "../agent-cli/engines.js";
import * as cli from "../agent-cli/index.js";
import { seeCancelled, Temporal } from "./client.js";
import { ORIGIN, settingsOf } from "./settings.js";
import * as worker from "./worker.js";

/** After this long in the queue, a run may be waiting for a worker that nobody has started. */
const QUIET_WAIT_MS = 5000;
/** The store knows of a cancellation already, so Temporal is not given long to hear of it. */
const LAST_CALL_MS = 2000;

export function commands(workflowsPath: string): Record<string, cli.Command> {
  return {
    worker: {
      help: "Work on runs until stopped",
      options: {
        offline: { help: "Take only offline runs, with a stand-in in place of a model" },
        ...cli.RUN_OPTIONS,
      },
      run: (args, signal) => work(args, workflowsPath, signal),
    },
    run: {
      help: "Hand a goal to the workers, wait, and print the answer",
      operands: ["GOAL"],
      options: cli.GOAL_OPTIONS,
      run,
    },
    approve: {
      help: "Allow a call that waits for approval, and wait for its run",
      operands: ["RUN_ID", "ID"],
      options: cli.SETTINGS_OPTIONS,
      run: (args, signal) => decide(args, { approve: true }, signal),
    },
    deny: {
      help: "Refuse a call that waits for approval, and wait for its run",
      operands: ["RUN_ID", "ID"],
      options: { reason: { value: "TEXT", help: "Tell the model why" }, ...cli.SETTINGS_OPTIONS },
      run: (args, signal) => decide(args, { approve: false, reason: args.text("reason") }, signal),
    },
    replay: {
      help: "Check this code against the history of a past run",
      operands: ["RUN_ID"],
      options: cli.SETTINGS_OPTIONS,
      run: (args) => replay(args, workflowsPath),
    },
  };
}

function work(args: cli.Arguments, workflowsPath: string, signal: AbortSignal): Promise<boolean> {
  return cli.Session.with(args, false, async ({ parts }) => {
    // Nobody watches a worker's terminal for questions.
    if (process.stdin.isTTY) parts.approver = undefined;
    const settings = settingsOf(parts.config);
    parts.store = await openStore(parts);
    await worker.work(await connect(MAIN_KIND, parts), settings, workflowsPath, signal);
    return true;
  });
}

function run(args: cli.Arguments, signal: AbortSignal): Promise<boolean> {
  if (args.has("verbose") || args.has("trace")) {
    const owner = "`durable worker`, which does the work";
    throw new SettingsError(`--verbose and --trace belong to ${owner}`);
  }
  return args.withParts(async (parts) => {
    const settings = settingsOf(parts.config);
    const engine = await keylessEngine(parts, MAIN_KIND, args.has("offline"));
    const temporal = await Temporal.connect(settings);
    const newRun = { ...args.newRun(signal), admission: { origin: ORIGIN } };
    const id = await accept(engine, args.operand(0), newRun);
    cli.note(`started run ${id}`);
    try {
      return cli.report(await follow(engine, temporal, id, signal), args.has("json"), false);
    } catch (error) {
      // No workflow will come back to it.
      await requestCancel(engine.runtime.store, id);
      await seeCancelled(engine, id);
      return failure(error);
    }
  });
}

function decide(args: cli.Arguments, verdict: Verdict, signal: AbortSignal): Promise<boolean> {
  const id = args.operand(0);
  return args.withParts(async (parts) => {
    const settings = settingsOf(parts.config);
    parts.store = await openStore(parts);
    const { terms } = await readRun(parts.store, id);
    const engine = await keylessEngine(parts, terms.kind, terms.offline);
    const temporal = await Temporal.connect(settings);
    await decideCall(parts.store, id, args.operand(1), verdict);
    const report = (outcome: Outcome) => cli.report(outcome, args.has("json"), false);
    return follow(engine, temporal, id, signal).then(report, failure);
  });
}

function replay(args: cli.Arguments, workflowsPath: string): Promise<boolean> {
  const id = args.operand(0);
  return args.withParts(async ({ config }) => {
    const temporal = await Temporal.connect(settingsOf(config));
    try {
      await worker.replay(temporal, id, workflowsPath);
    } catch (error) {
      return failure(error);
    }
    cli.print(`The history of ${id} replays.`);
    return true;
  });
}

/** It can accept a run and end a cancelled one. Only workers ask a model, and need its key. */
function keylessEngine(parts: Parts, kind: Kind, offline: boolean): Promise<Engine> {
  parts.config.offline = offline;
  parts.model = Scripted.byRole({});
  return connect(kind, parts);
}

/** Hands a run to the workers, and waits until it ends or pauses. */
async function follow(
  engine: Engine,
  temporal: Temporal,
  id: string,
  cancel: AbortSignal,
): Promise<Outcome> {
  const { store } = engine.runtime;
  const run = await readRun(store, id);
  const done = new AbortController();
  const waiting = AbortSignal.any([cancel, done.signal]);
  const handedOver = temporal.wake(run).then(() => temporal.watch(id, waiting));
  const waited = Promise.race([outcomeOf(store, id, waiting), handedOver]);
  const outcome = await waited.finally(() => done.abort());
  if (outcome) return outcome;

  await requestCancel(store, id);
  // A worker that holds the run ends it, unless it is lost and its lease lapses.
  while (true) {
    await seeCancelled(engine, id);
    const { outcome } = await readRun(store, id);
    if (outcome) {
      await endsWithin(LAST_CALL_MS, temporal.wake(run));
      return outcome;
    }
    await sleep(STORE_POLL_MS);
  }
}

/** Outlasts a store that is away for a while. */
async function outcomeOf(store: Store, id: string, done: AbortSignal) {
  let hintAt = performance.now() + QUIET_WAIT_MS;
  while (!done.aborted) {
    const run = await readRun(store, id).catch(() => undefined);
    if (run?.outcome) return run.outcome;
    if (run?.status === "queued" && performance.now() > hintAt) {
      hintAt = Infinity;
      cli.note("waiting for a worker; `worker --offline` takes only `run --offline`");
    }
    await sleep(STORE_POLL_MS, done);
  }
  return undefined;
}

/** Reports what went wrong when the settings and arguments were sound. */
function failure(error: unknown): boolean {
  cli.note(`error: ${messageOf(error)}`);
  return false;
}
