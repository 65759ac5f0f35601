/** Reading for the file tools: bounded in memory, in the size of its result and in time. */

import { closeSync, constants, fstatSync, openSync, readSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { setImmediate as letOthersRun } from "node:timers/promises";
import type { ToolContext, ToolOutput } from "./tools/types.js";
import type { Entry } from "./workspace.js";

const BLOCK_BYTES = 64 * 1024;
const TIME_SLICE_MS = 10;
const MORE_MARKER = "[cut: there are more]";

// One buffer serves all readers, as each decodes what it read before it yields.
const buffer = Buffer.allocUnsafe(BLOCK_BYTES);

export interface Block {
  text: string;
  /** The number of the line that `text` starts in. */
  line: number;
}

/**
 * The text of a file in blocks of whole lines. A line longer than a block comes in pieces, each
 * repeating the last `overlap` characters of the one before.
 */
export function* readBlocks(file: Entry, overlap = 0): Generator<Block> {
  // Opening a named pipe would otherwise wait for a writer.
  const handle = openSync(file.absolute, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(handle);
    if (!stats.isFile()) throw new Error(`${file.path || "."} is not a regular file`);
    const decoder = new StringDecoder("utf8");
    let rest = "";
    let line = 1;
    for (let left = stats.size; left > 0; ) {
      const bytes = buffer.subarray(0, readSync(handle, buffer));
      if (bytes.includes(0)) throw new Error(`${file.path} is not a text file`);
      left = bytes.length === 0 ? 0 : left - bytes.length;
      if (left <= 0) return yield { text: rest + decoder.end(bytes), line };

      const pending = rest + decoder.write(bytes);
      const end = pending.lastIndexOf("\n") + 1;
      const text = end > 0 ? pending.slice(0, end) : pending;
      yield { text, line };
      line += countLines(text);
      rest = pending.slice(end > 0 ? end : pending.length - overlap);
    }
  } finally {
    closeSync(handle);
  }
}

/** The number of line breaks in a text. */
export function countLines(text: string): number {
  let lines = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines += 1;
  return lines;
}

/** Passes on `items`, pausing now and then so that time-outs, Ctrl-C and other workers get a turn. */
export async function* paced<T>(items: Iterable<T>, signal: AbortSignal): AsyncGenerator<T> {
  let sliceEnd = performance.now() + TIME_SLICE_MS;
  for (const item of items) {
    yield item;
    if (performance.now() < sliceEnd) continue;
    await letOthersRun(undefined, { signal });
    sliceEnd = performance.now() + TIME_SLICE_MS;
  }
}

export interface Line {
  text: string;
  source: string;
}

/** Gathers batches of lines, and stops asking for more once the result is full. */
export async function collectLines(
  batches: Iterable<readonly Line[]>,
  { charLimit, signal }: ToolContext,
  ifNone: string,
): Promise<ToolOutput> {
  const sources = new Set<string>();
  let text = "";
  for await (const batch of paced(batches, signal)) {
    for (const line of batch) {
      if (text.length + line.text.length + MORE_MARKER.length >= charLimit) {
        return { text: text + MORE_MARKER, sources: [...sources] };
      }
      text += `${line.text}\n`;
      sources.add(line.source);
    }
  }
  return { text: text.trimEnd() || ifNone, sources: [...sources] };
}
