/** What a command does while a run is under way: progress, the trace, live text and questions. */

import { appendFileSync, openSync } from "node:fs";
import { createInterface } from "node:readline";
import { isatty } from "node:tty";
import { messageOf, type Parts, SettingsError, type TraceSink } from "../agent/index.js";
import type { Approver } from "../agent/parts.js";
import { toJson } from "../agent/text.js";
import { lineOf } from "../agent/trace.js";
import type { Arguments } from "./arguments.js";
import { harmless, note, visibleJson } from "./output.js";
import { progress } from "./show.js";

export function plugIn(parts: Parts, args: Arguments, streams: boolean): LiveText {
  const path = args.text("trace");
  const writeTrace = path === undefined ? undefined : traceFile(path);
  const showsProgress = args.has("verbose") || process.stderr.isTTY;
  const showsText = streams && process.stdout.isTTY;
  const live = new LiveText();
  parts.sinks.push((record) => {
    if (record.event === "text" && showsText) live.show(record.text);
    if (record.event === "reserved") live.begin();
    if (record.event === "turn") live.endLine();
    if (record.event === "warning") note(`warning: ${record.text}`);
    const line = lineOf(record);
    if (line) writeTrace?.(line);
    if (line && showsProgress) note(progress(line));
  });
  if (isatty(0) && process.stderr.isTTY) parts.approver ??= askAtTerminal();
  return live;
}

function traceFile(path: string): TraceSink {
  let file: number;
  try {
    file = openSync(path, "a");
  } catch (error) {
    throw new SettingsError(`cannot open the trace file ${path}: ${messageOf(error)}`);
  }
  return (line) => {
    try {
      // One write a line, so that processes can share the file.
      appendFileSync(file, `${toJson(line)}\n`);
    } catch (error) {
      note(`cannot write the trace: ${messageOf(error)}`);
    }
  };
}

/** It gives no verdict at the end of the input, which leaves the call pending. */
function askAtTerminal(): Approver {
  let lines: AsyncIterator<string> | undefined;
  return async (call) => {
    const asker = call.task_id ?? "The agent";
    note(`${asker} wants to call ${call.tool} with ${visibleJson(call.arguments)}`);
    process.stderr.write("Allow it? [y/N, or type a reason to deny] ");
    lines ??= createInterface({ input: process.stdin, terminal: false })[Symbol.asyncIterator]();
    const line = await lines.next();
    if (line.done) return undefined;
    const typed = line.value.trim();
    if (/^y(es)?$/i.test(typed)) return { approve: true };
    return { approve: false, reason: /^(no?)?$/i.test(typed) ? null : typed };
  };
}

/** The text of the latest reply, as far as the terminal has shown it. */
export class LiveText {
  #shown = "";

  /** Whether `answer` is what has just been shown. */
  hasShown(answer: string): boolean {
    return this.#shown === answer;
  }

  begin(): void {
    this.#shown = "";
  }

  show(piece: string): void {
    this.#shown += piece;
    process.stdout.write(harmless(piece));
  }

  endLine(): void {
    if (this.#shown !== "" && !this.#shown.endsWith("\n")) process.stdout.write("\n");
  }
}
