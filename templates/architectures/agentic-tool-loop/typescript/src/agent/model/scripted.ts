import { jsonBytes } from "../text.js";
import type { Model, ModelRequest, Stop } from "./types.js";

const BYTES_PER_TOKEN = 4;

export interface Move {
  text?: string;
  calls?: { name: string; input: Record<string, unknown> }[];
  stop?: Stop;
}

export type Script = (request: ModelRequest, signal: AbortSignal) => Move | Promise<Move>;

/** A model played by a function, for offline runs and tests. Its usage is an estimate. */
export function scriptedModel(script: Script): Model {
  const tokensOf = (value: unknown) => Math.ceil(jsonBytes(value) / BYTES_PER_TOKEN);
  return {
    requestBytes: jsonBytes,
    messageBytes: jsonBytes,
    async send(request, allowance, signal) {
      const move = await script(request, signal);
      const { text = "", calls = [], stop = "done" } = move;
      return {
        wire: text,
        text,
        calls: calls.map((call) => ({ id: "", ...call })),
        stop,
        stopReason: stop,
        usage: {
          input_tokens: tokensOf(request),
          output_tokens: Math.min(tokensOf(move), allowance),
        },
      };
    },
  };
}

/** The text that opened the conversation. */
export function promptOf({ messages: [first] }: ModelRequest): string {
  return (first?.role === "user" && first.texts[0]) || "";
}
