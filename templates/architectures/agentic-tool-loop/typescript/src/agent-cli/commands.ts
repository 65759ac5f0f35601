/** What each command does. All of them say whether they went well. */

import { writeFileSync } from "node:fs";
import {
  decide,
  type Engine,
  messageOf,
  type Outcome,
  type Parts,
  resume,
  SettingsError,
  type Verdict,
} from "../agent/index.js";
import { start } from "../agent/lifecycle.js";
import { openStore } from "../agent/runtime.js";
import {
  listRuns,
  pageJson,
  pruneRuns,
  readJournal,
  readRun,
  readSpending,
  type Store,
  withJournal,
} from "../agent/store/index.js";
import { parseNumber } from "../agent/text.js";
import { type Arguments, type Command, RUN_OPTIONS, SETTINGS_OPTIONS } from "./arguments.js";
import { connect } from "./engines.js";
import { harmless, print, printJson, report } from "./output.js";
import * as show from "./show.js";
import * as terminal from "./terminal.js";

const MS_PER_DAY = 86_400_000;
const LISTED_RUNS = 20;

/** The parts of a command that works on a run, with the terminal and the trace file plugged in. */
export class Session {
  readonly parts: Parts;
  readonly #args: Arguments;
  readonly #liveText: terminal.LiveText;

  private constructor(parts: Parts, args: Arguments, streams: boolean) {
    this.parts = parts;
    this.#args = args;
    this.#liveText = terminal.plugIn(parts, args, streams && !args.has("json"));
  }

  /** With `streams`, a terminal shows the answer as it comes. */
  static with<T>(args: Arguments, streams: boolean, work: (it: Session) => Promise<T>): Promise<T> {
    return args.withParts((parts) => work(new Session(parts, args, streams)));
  }

  /** Carries out a new run for the command's goal. */
  start(engine: Engine, signal: AbortSignal): Promise<Outcome> {
    return start(engine, this.#args.operand(0), this.#args.newRun(signal));
  }

  report(outcome: Outcome): boolean {
    return report(outcome, this.#args.has("json"), this.#liveText.hasShown(outcome.answer));
  }
}

/** The commands about runs that are already in the store. */
export const STORE_COMMANDS: Record<string, Command> = {
  resume: {
    help: "Carry on a run that was killed, cancelled or failed",
    operands: ["RUN_ID"],
    options: RUN_OPTIONS,
    run: (args, signal) => carryOn(args, undefined, signal),
  },
  approve: {
    help: "Allow a call that waits for approval, and carry its run on",
    operands: ["RUN_ID", "ID"],
    options: RUN_OPTIONS,
    run: (args, signal) => carryOn(args, { approve: true }, signal),
  },
  deny: {
    help: "Refuse a call that waits for approval, and carry its run on",
    operands: ["RUN_ID", "ID"],
    options: { reason: { value: "TEXT", help: "Tell the model why" }, ...RUN_OPTIONS },
    run: (args, signal) => carryOn(args, { approve: false, reason: args.text("reason") }, signal),
  },
  runs: {
    help: "List the runs, newest first",
    options: {
      limit: { value: "N", help: `The most runs to list (${LISTED_RUNS})` },
      before: { value: "CURSOR", help: "Go on from an earlier list" },
      ...SETTINGS_OPTIONS,
    },
    run: showRuns,
  },
  show: {
    help: "Show what happened in a run, and what it cost",
    operands: ["RUN_ID"],
    options: {
      full: { help: "Show every text whole" },
      html: { value: "FILE", help: "Write the run as a web page" },
      ...SETTINGS_OPTIONS,
    },
    run: showRun,
  },
  spend: {
    help: "Show the spending against each limit",
    options: SETTINGS_OPTIONS,
    run: showSpending,
  },
  prune: {
    help: "Delete runs that have ended, but not their spending",
    options: {
      "older-than": { value: "DAYS", help: "Only those that ended at least this long ago" },
      ...SETTINGS_OPTIONS,
    },
    run: prune,
  },
};

function carryOn(
  args: Arguments,
  verdict: Verdict | undefined,
  signal: AbortSignal,
): Promise<boolean> {
  const id = args.operand(0);
  return Session.with(args, true, async (session) => {
    const { parts } = session;
    parts.store = await openStore(parts);
    const { terms } = await readRun(parts.store, id);
    parts.config.offline = terms.offline;
    const engine = await connect(terms.kind, parts);
    const outcome = verdict
      ? await decide(engine, id, args.operand(1), verdict, signal)
      : await resume(engine, id, signal);
    return session.report(outcome);
  });
}

function showRuns(args: Arguments): Promise<boolean> {
  const limit = args.count("limit") ?? LISTED_RUNS;
  const before = args.count("before");
  return withStore(args, async (store) => {
    const page = await listRuns(store, limit, before);
    printEither(args, pageJson(page), () => show.runs(page));
  });
}

function showRun(args: Arguments): Promise<boolean> {
  return withStore(args, async (store, { page }) => {
    const { run, records } = await readJournal(store, args.operand(0));
    const json = withJournal(run, records);
    const file = args.text("html");
    if (file === undefined)
      return printEither(args, json, () => show.run(run, records, args.has("full")));
    if (!page) throw new SettingsError("--html needs the console: run `groundplan add console`");
    try {
      writeFileSync(file, page(json));
    } catch (error) {
      throw new SettingsError(`cannot write ${file}: ${messageOf(error)}`);
    }
  });
}

function showSpending(args: Arguments): Promise<boolean> {
  return withStore(args, async (store, { config }) => {
    const limits = await readSpending(store, config.sharedLimits);
    printEither(args, { limits }, () => show.spending(limits));
  });
}

function prune(args: Arguments): Promise<boolean> {
  const parseDays = (text: string) => (parseNumber(text) >= 0 ? parseNumber(text) : undefined);
  const days = args.parse("older-than", "a number of days", parseDays);
  if (days === undefined) throw new SettingsError("--older-than DAYS is missing");
  return withStore(args, async (store) => {
    const pruned = await pruneRuns(store, days * MS_PER_DAY);
    printEither(args, { pruned }, () => `Runs deleted: ${pruned}`);
  });
}

async function withStore(
  args: Arguments,
  work: (store: Store, parts: Parts) => Promise<void>,
): Promise<boolean> {
  await args.withParts(async (parts) => work(await openStore(parts), parts));
  return true;
}

function printEither(args: Arguments, json: unknown, text: () => string): void {
  if (args.has("json")) printJson(json);
  else print(harmless(text()));
}
