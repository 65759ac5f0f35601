/** The stand-in for `--offline`: it searches for key words, reads the best hits and quotes them. */

import { clip } from "../text.js";
import { type Move, promptOf, scriptedModel } from "./scripted.js";
import type { ModelRequest, ToolResult } from "./types.js";

const KEY_WORDS = 3;
const FILES_READ = 2;
const QUOTED_LINES = 3;
const QUOTED_CHARS = 300;
const FILLER = new Set(
  `about all and any are but can could did does for from had has have how into its not our say
  says should that the their them then there these they this was were what when where which who
  why will with would you your`.split(/\s+/),
);

interface Hit {
  path: string;
  line: number;
  text: string;
}

export interface Findings {
  summary: string;
  citations: string[];
}

export const agentStandIn = scriptedModel((request) =>
  investigate(request, keyWords(promptOf(request)), ({ summary }) => ({ text: summary })),
);

/** The longest words of a text, as those tend to be the rarest. */
export function keyWords(text: string): string[] {
  const words = [...new Set(text.toLowerCase().match(/[\p{L}\p{N}_]{1,60}/gu))];
  const telling = words.filter((word) => word.length > 2 && !FILLER.has(word));
  const ranked = (telling.length > 0 ? telling : words).sort((a, b) => b.length - a.length);
  return ranked.slice(0, KEY_WORDS);
}

/** The next move of a search for `words`, worked out from the conversation so far. */
export function investigate(
  request: ModelRequest,
  words: readonly string[],
  conclude: (findings: Findings) => Move,
): Move {
  const said = request.messages.filter((message) => message.role === "user");
  const [, searched, read] = said;
  // Any text after the prompt is the notice of a last turn.
  const hasTime = said.flatMap((message) => message.texts).length === 1;
  const may = (name: string) => hasTime && request.tools.some((tool) => tool.name === name);

  if (!searched && words.length > 0 && may("search_files")) {
    return { calls: words.map((query) => ({ name: "search_files", input: { query } })) };
  }
  const hits = bestHits(searched?.results ?? [], words);
  if (!read && hits.length > 0 && may("read_file")) {
    const inputs = hits.map(({ path, line }) => ({ path, start_line: line }));
    return { calls: inputs.map((input) => ({ name: "read_file", input })) };
  }

  const quotes = hits.map((hit, index) => {
    const passage = read?.results[index];
    const lines = passage && !passage.isError ? passage.text.split("\n", QUOTED_LINES) : [hit.text];
    const quote = clip(lines.join(" ").replace(/\s+/g, " ").trim(), QUOTED_CHARS);
    return `- "${quote}" (${citationOf(hit)})`;
  });
  return conclude({
    summary: quotes.join("\n") || `Nothing was found for: ${words.join(", ")}.`,
    citations: hits.map(citationOf),
  });
}

/** The line with the most key words in each file, best files first. */
function bestHits(results: readonly ToolResult[], words: readonly string[]): Hit[] {
  const score = ({ text }: Hit) => words.filter((word) => text.toLowerCase().includes(word)).length;
  const hits = results
    .flatMap((result) => [...result.text.matchAll(/^(.+?):(\d+): (.*)$/gm)])
    .map(([, path = "", line, text = ""]) => ({ path, line: Number(line), text }))
    .sort((a, b) => score(b) - score(a));
  return hits
    .filter((hit) => hits.find(({ path }) => path === hit.path) === hit)
    .slice(0, FILES_READ);
}

function citationOf({ path, line }: Hit): string {
  return `${path}:${line}`;
}
