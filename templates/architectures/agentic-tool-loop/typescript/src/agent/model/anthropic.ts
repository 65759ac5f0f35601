/** The Anthropic Messages protocol. */

import type { Usage } from "../budget/usage.js";
import { type Message, newCall, type Stop } from "../messages.js";
import { fieldsOf, isObject, itemsOf, type JsonObject, textOf } from "../text.js";
import {
  countOf,
  listIn,
  type Piece,
  type Protocol,
  parseArguments,
  withCalls,
} from "./protocol.js";

const CACHED = { type: "ephemeral" };

/** Any other is a refusal, a failed schema, or a reason newer than this code. */
const STOPS = new Map<string, Stop>([
  ["end_turn", "complete"],
  ["tool_use", "complete"],
  ["stop_sequence", "complete"],
  ["pause_turn", "paused"],
  ["max_tokens", "cut_off"],
  ["model_context_window_exceeded", "window_full"],
]);

export const anthropic: Protocol = {
  path: "/v1/messages",
  headers: { "anthropic-version": "2026-10-21" },

  encode({ conversation: { preamble, messages }, allowance }, effort) {
    // One mark caches the tools and the prompt for all jobs, and the other this job's history.
    return {
      model: preamble.model,
      max_tokens: allowance,
      stream: true,
      system: [{ type: "text", text: preamble.system, cache_control: CACHED }],
      cache_control: CACHED,
      ...(effort && { output_config: { effort } }),
      ...(preamble.tools.length > 0 && { tools: preamble.tools }),
      messages: messages.map(encodeMessage),
    };
  },

  gather(body, event) {
    switch (event.type) {
      case "message_start":
        // Only the count of output at the end can be believed.
        body.usage = { ...updated(body.usage, fieldsOf(event.message).usage), output_tokens: null };
        listIn(body, "content");
        break;
      case "content_block_start":
        listIn(body, "content").push(event.content_block ?? null);
        break;
      case "content_block_delta":
        return extendBlock(itemsOf(body.content)[countOf(event.index) ?? 0], fieldsOf(event.delta));
      case "message_delta":
        Object.assign(body, updated({}, event.delta));
        body.usage = updated(body.usage, event.usage);
        break;
      case "message_stop":
        return { isLast: true };
    }
    return {};
  },

  decode(body) {
    if (!Array.isArray(body.content)) return undefined;
    const blocks = body.content
      .map(fieldsOf)
      .map(
        ({ partial_json: pieces, ...block }): JsonObject =>
          pieces === undefined ? block : { ...block, input: parseArguments(pieces) },
      );
    const ofType = (type: string) => blocks.filter((block) => block.type === type);
    const reason = textOf(body.stop_reason);
    const explanation = textOf(fieldsOf(body.stop_details).explanation);
    const reply = {
      text: ofType("text")
        .map((block) => textOf(block.text))
        .join(""),
      calls: ofType("tool_use").map((it) => newCall(textOf(it.id), textOf(it.name), it.input)),
      stop: STOPS.get(reason) ?? "unusable",
      stop_reason: explanation ? `${reason}: ${explanation}` : reason,
      // The API sends blank text blocks, yet refuses to take them back.
      raw: blocks.filter((block) => block.type !== "text" || textOf(block.text).trim() !== ""),
    };
    return { reply, usage: decodeUsage(fieldsOf(body.usage)) };
  },
};

function encodeMessage(message: Message): JsonObject {
  const textBlock = (text: string) => ({ type: "text", text });
  if (message.from === "user") {
    const results = message.results.map(({ wire_id, text, is_error }) => {
      return { type: "tool_result", tool_use_id: wire_id, content: text, is_error };
    });
    return { role: "user", content: [...results, ...message.texts.map(textBlock)] };
  }
  const content = withCalls(message, "tool_use", textBlock, (call) => {
    return { id: call.wire_id, name: call.name, input: call.arguments };
  });
  return { role: "assistant", content };
}

function extendBlock(block: unknown, delta: JsonObject): Piece {
  if (!isObject(block)) return {};
  for (const field of ["text", "thinking", "signature", "partial_json"]) {
    if (typeof delta[field] === "string") block[field] = textOf(block[field]) + delta[field];
  }
  return { text: textOf(delta.text) };
}

/** The figures are running totals, so they replace the earlier ones, except where they are null. */
function updated(object: unknown, fields: unknown): JsonObject {
  const told = Object.entries(fieldsOf(fields)).filter(([, value]) => value !== null);
  return { ...fieldsOf(object), ...Object.fromEntries(told) };
}

function decodeUsage(usage: JsonObject): Usage | undefined {
  const plain = countOf(usage.input_tokens);
  const read = countOf(usage.cache_read_input_tokens ?? 0);
  const written = countOf(usage.cache_creation_input_tokens ?? 0);
  const output = countOf(usage.output_tokens);
  if (plain === undefined || output === undefined) return undefined;
  if (read === undefined || written === undefined) return undefined;
  return {
    input_tokens: plain + read + written,
    cache_read_tokens: read,
    cache_write_tokens: written,
    output_tokens: output,
  };
}
