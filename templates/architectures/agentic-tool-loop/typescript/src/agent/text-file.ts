/**
 * Reads a text file a block at a time, so that a huge one is never in memory whole. It uses the
 * synchronous calls, which are several times faster on many small files: see `paced`.
 */

import { closeSync, constants, fstatSync, openSync, readSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { setImmediate as letOthersRun } from "node:timers/promises";

const BLOCK_BYTES = 128 << 10;
const TIME_SLICE_MS = 10;

/** The error for a file that is text, but not in an encoding that the tools read. */
export const UTF16 = "the file is in UTF-16, and only UTF-8 can be read";

// One buffer serves all readers, as each decodes what it read before it yields.
const buffer = Buffer.allocUnsafe(BLOCK_BYTES);

export interface Block {
  text: string;
  /** The number of the line that `text` starts in. */
  line: number;
}

/**
 * The text of a file in blocks of whole lines. Only a very long line spans two blocks, and the
 * second then repeats `overlap` units of it.
 */
export function* readBlocks(path: string, overlap = 0): Generator<Block> {
  // Opening a pipe would otherwise wait for its other end.
  const handle = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(handle);
    if (!stats.isFile()) throw new Error("not a regular file");
    const decoder = new StringDecoder("utf8");
    let rest = "";
    let line = 1;
    for (let left = stats.size; left > 0; ) {
      const bytes = buffer.subarray(0, readSync(handle, buffer));
      if (left === stats.size && isUtf16(bytes)) throw new Error(UTF16);
      if (bytes.includes(0)) throw new Error("not a text file");
      left = bytes.length === 0 ? 0 : left - bytes.length;
      if (left <= 0) return yield { text: rest + decoder.end(bytes), line };

      const pending = rest + decoder.write(bytes);
      const end = pending.lastIndexOf("\n") + 1;
      const text = end > 0 ? pending.slice(0, end) : pending;
      yield { text, line };
      line += countLineBreaks(text);
      rest = pending.slice(end > 0 ? end : Math.max(0, pending.length - overlap));
    }
  } finally {
    closeSync(handle);
  }
}

export function countLineBreaks(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count += 1;
  return count;
}

/** Passes on `items`, and pauses now and then so that time-outs and other jobs get a turn. */
export async function* paced<T>(items: Iterable<T>, signal: AbortSignal): AsyncGenerator<T> {
  let sliceEnd = performance.now() + TIME_SLICE_MS;
  for (const item of items) {
    yield item;
    if (performance.now() < sliceEnd) continue;
    await letOthersRun(undefined, { signal });
    sliceEnd = performance.now() + TIME_SLICE_MS;
  }
}

function isUtf16([first, second]: Buffer): boolean {
  return (first === 0xff && second === 0xfe) || (first === 0xfe && second === 0xff);
}
