import { z } from "zod";
import * as prompts from "../prompts.js";
import { byteLength, clip, messageOf } from "../text.js";
import { type Block, countLineBreaks, readBlocks, UTF16 } from "../text-file.js";
import type { Entry } from "../workspace.js";
import { defineTool, type Line, listing, type ToolContext } from "./types.js";

/** How much of a long line is shown, and how much of that may come before the match. */
const EXCERPT_CHARS = 240;
const LEAD_IN_BYTES = 120;

export const searchFilesTool = defineTool({
  name: "search_files",
  description: prompts.SEARCH_FILES_TOOL,
  effect: "read",
  cacheable: true,
  schema: z.strictObject({ query: z.string().describe("Literal text, not a pattern.") }),
  handler({ query }, context) {
    if (query.trim() === "") throw new Error("the query is empty");
    return listing(search(query, context), context);
  },
});

function* search(query: string, context: ToolContext): Generator<Line[]> {
  const pattern = new RegExp(query.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "giu");
  // A query that is too long to compile fails here, and not as if each file were unreadable.
  pattern.test("");
  for (const file of context.workspace.files()) {
    try {
      yield* searchFile(file, pattern, context);
    } catch (error) {
      // It may well hold the text, so the model must not conclude that nothing does.
      if (messageOf(error) === UTF16) yield [{ text: `[skipped ${file.path}: ${UTF16}]` }];
      // A file that is unreadable or not text has no matches.
      else yield [];
    }
  }
}

function* searchFile(file: Entry, pattern: RegExp, { secrets }: ToolContext): Generator<Line[]> {
  let lastHit = 0;
  for (const block of readBlocks(file.absolute, pattern.source.length)) {
    const hits: Line[] = [];
    for (const { line, text } of matchingLines(block, pattern)) {
      // Searched again, or else a secret could be guessed a letter at a time.
      const shown = secrets.hide(text);
      const at = shown.search(pattern);
      if (at < 0 || line <= lastHit) continue;
      lastHit = line;
      hits.push({ text: `${file.path}:${line}: ${excerpt(shown, at)}`, source: file.path });
    }
    yield hits;
  }
}

function* matchingLines({ text, line }: Block, pattern: RegExp): Generator<Block> {
  let counted = 0;
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const start = text.lastIndexOf("\n", match.index) + 1;
    const lineBreak = text.indexOf("\n", match.index);
    const end = lineBreak < 0 ? text.length : lineBreak;
    line += countLineBreaks(text.slice(counted, start));
    counted = start;
    yield { line, text: text.slice(start, end) };
    pattern.lastIndex = end + 1;
  }
}

function excerpt(line: string, foundAt: number): string {
  const isLong = byteLength(line) > EXCERPT_CHARS;
  const before = Buffer.from(line.slice(0, foundAt)).subarray(isLong ? -LEAD_IN_BYTES : 0);
  // The excerpt may start inside a character.
  const text = (before.toString() + line.slice(foundAt)).replace(/^\ufffd+/, "");
  return clip(text.trim(), EXCERPT_CHARS);
}
