import { z } from "zod";
import { type Block, collectLines, countLines, type Line, readBlocks } from "../files.js";
import { clip, escapeRegExp } from "../text.js";
import type { Entry } from "../workspace.js";
import { defineTool } from "./types.js";

const EXCERPT_CHARS = 240;
const CHARS_BEFORE_MATCH = 80;

export const searchFilesTool = defineTool({
  name: "search_files",
  description: "Find the lines that contain a literal text, ignoring case. Gives path:line: text.",
  effect: "read",
  cacheable: true,
  schema: z.strictObject({ query: z.string().min(1).max(1000) }),
  handler: ({ query }, context) =>
    collectLines(search(context.workspace.files(), query), context, "No matches."),
});

function* search(files: Iterable<Entry>, query: string): Generator<Line[]> {
  const pattern = new RegExp(escapeRegExp(query), "giu");
  for (const file of files) {
    try {
      for (const block of readBlocks(file, query.length - 1)) yield matches(file, block, pattern);
    } catch {
      // A file that is binary, unreadable or gone has no matches, and the others may.
      yield [];
    }
  }
}

function matches({ path }: Entry, { text, line }: Block, pattern: RegExp): Line[] {
  const found: Line[] = [];
  let counted = 0;
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const start = text.lastIndexOf("\n", match.index) + 1;
    const lineBreak = text.indexOf("\n", match.index);
    const end = lineBreak < 0 ? text.length : lineBreak;
    line += countLines(text.slice(counted, start));
    counted = start;
    const shown = excerpt(text.slice(start, end), match.index - start);
    found.push({ text: `${path}:${line}: ${shown}`, source: path });
    pattern.lastIndex = end + 1;
  }
  return found;
}

/** The whole line, or of a long one the part around the match. */
function excerpt(line: string, matchAt: number): string {
  const from = line.length > EXCERPT_CHARS ? Math.max(0, matchAt - CHARS_BEFORE_MATCH) : 0;
  return clip(line.slice(from).trim(), EXCERPT_CHARS);
}
