/**
 * A stand-in for a model: it searches for a goal's key words, reads around the best matches and
 * quotes them. It goes through the real loop, tools and ledger, and reads no prompt.
 */

import { COMMON_WORDS } from "../constants.js";
import {
  calling,
  callingAll,
  callsOf,
  type Message,
  type Reply,
  resultsOf,
  saying,
  textsOf,
} from "../messages.js";
import { SUBMIT_RESULT } from "../submit.js";
import { byteLength, clip } from "../text.js";
import { sample } from "./sample.js";
import { deliver } from "./scripted.js";
import type { Model, ModelRequest } from "./types.js";

const BANNER = "Offline run: no model was used.";
const KEY_WORDS = 3;
const QUOTES = 2;
const QUOTE_LINES = 3;
const QUOTE_CHARS = 400;
const PROSE = [".md", ".rst", ".txt"];

export interface Quote {
  /** An item of a Markdown list, which ends with the citation. */
  line: string;
  citation: string;
}

interface Hit {
  path: string;
  line: number;
  text: string;
}

export const offlineAgent: Model = {
  async send(request, onText) {
    const step = research(request, keyWords(request.goal));
    const lines = (quotes: Quote[]) => quotes.map(({ line }) => line);
    return deliver(Array.isArray(step) ? answer(request, lines(step)) : step, request, onText);
  },
};

/** The longest uncommon words of `goal`, or the goal itself if it has none. */
export function keyWords(goal: string): string[] {
  const common = COMMON_WORDS.flatMap((line) => line.split(" "));
  const all = new Set(goal.toLowerCase().split(/[^\p{Alphabetic}\p{N}]+/u));
  const words = [...all].filter((word) => byteLength(word) >= 3 && !common.includes(word));
  if (words.length === 0) return [goal.toLowerCase().trim()];
  return words.sort((a, b) => byteLength(b) - byteLength(a)).slice(0, KEY_WORDS);
}

/** Searches for `queries`, then reads at the lines that suit the goal best, then quotes. */
export function research(request: ModelRequest, queries: readonly string[]): Reply | Quote[] {
  const messages = sinceGoal(request);
  // Any text after the input is the notice that this turn is the last.
  const hasTime = messages.flatMap(textsOf).length === 1;
  const shouldCall = (tool: string) =>
    hasTime && request.offers(tool) && messages.flatMap(callsOf).every(({ name }) => name !== tool);
  if (shouldCall("search_files")) {
    return callingAll(queries.map((query) => ["search_files", { query }]));
  }
  const hits = bestHits(messages, request.goal);
  if (shouldCall("read_file") && hits.length > 0) {
    return callingAll(hits.map(({ path, line }) => ["read_file", { path, start_line: line }]));
  }
  const pages = returnedBy(messages, "read_file");
  return hits.map((hit, index) => quote(hit, pages[index]));
}

/** The quotes as an answer, inside a result if one is asked for. */
export function answer(request: ModelRequest, quotes: readonly string[]): Reply {
  const text =
    quotes.length === 0
      ? `${BANNER} Nothing in the workspace matches the goal's key words.`
      : `${BANNER} These passages match the goal's key words:\n\n${quotes.join("\n")}`;
  const tool = request.conversation.preamble.tools.find(({ name }) => name === SUBMIT_RESULT);
  return tool ? calling(SUBMIT_RESULT, sample(tool.input_schema, text)) : saying(text);
}

/** In a follow-up, the earlier runs' messages come first. */
function sinceGoal({ conversation: { messages }, goal }: ModelRequest): readonly Message[] {
  const hasGoal = (message: Message) => textsOf(message).some((text) => text.endsWith(goal));
  return messages.slice(Math.max(0, messages.findLastIndex(hasGoal)));
}

/** The best line of each of the best files. One that only asks the goal's question is no answer. */
function bestHits(messages: readonly Message[], goal: string): Hit[] {
  const words = keyWords(goal);
  return returnedBy(messages, "search_files")
    .flatMap((found) => found?.split("\n") ?? [])
    .flatMap(parseHit)
    .filter(({ text }) => !(goal.endsWith("?") && text.includes(goal)))
    .sort((a, b) => merit(b, words) - merit(a, words))
    .filter((hit, index, hits) => hits.findIndex(({ path }) => path === hit.path) === index)
    .slice(0, QUOTES);
}

function parseHit(found: string): Hit[] {
  const [place = "", ...rest] = found.split(": ");
  const [, path, line] = /^(.*):(\d+)$/.exec(place) ?? [];
  return path && rest.length > 0 ? [{ path, line: Number(line), text: rest.join(": ") }] : [];
}

/** A sentence of prose beats code, a heading or a table. Then the key words count. */
function merit({ path, text }: Hit, words: readonly string[]): number {
  const isSentence = PROSE.some((ending) => path.endsWith(ending)) && !/^[#|]|\?/.test(text);
  const matches = words.filter((word) => text.toLowerCase().includes(word)).length;
  return (isSentence ? KEY_WORDS + 1 : 0) + matches;
}

/** Quotes the rest of the paragraph from `page`, which starts at this hit, if it was read. */
function quote(hit: Hit, page: string | undefined): Quote {
  const [first = "", ...rest] = (page ?? hit.text).split("\n", QUOTE_LINES).map((it) => it.trim());
  const end = rest.findIndex((line) => !/^[\p{Alphabetic}\p{N}]/u.test(line));
  const paragraph = [first.replace(/^(- )+/, ""), ...(end < 0 ? rest : rest.slice(0, end))];
  const citation = `${hit.path}:${hit.line}`;
  return { line: `- "${clip(paragraph.join(" "), QUOTE_CHARS)}" [${citation}]`, citation };
}

/** What each call of `tool` returned, or nothing where it failed. */
function returnedBy(messages: readonly Message[], tool: string): (string | undefined)[] {
  const calls = messages.flatMap(callsOf);
  const results = messages.slice(1).flatMap(resultsOf);
  const own = results.filter((_, index) => calls[index]?.name === tool);
  return own.map(({ text, is_error }) => (is_error ? undefined : text));
}
