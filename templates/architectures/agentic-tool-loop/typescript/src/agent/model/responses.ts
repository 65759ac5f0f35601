/** OpenAI's Responses protocol, used so that the server keeps nothing. */

import { labelled, type Message, newCall, type Stop } from "../messages.js";
import { fieldsOf, isObject, itemsOf, type JsonObject, textOf } from "../text.js";
import type { ToolSpec } from "../tools/types.js";
import {
  listIn,
  openAiUsage,
  type Protocol,
  parseArguments,
  restoreArguments,
  userTexts,
  withCalls,
} from "./protocol.js";

const LAST_EVENTS = ["response.completed", "response.incomplete", "response.failed"];

const STOPS = new Map<string, Stop>([
  ["completed", "complete"],
  ["max_output_tokens", "cut_off"],
]);

export const responses: Protocol = {
  path: "/responses",

  encode({ conversation: { preamble, messages }, allowance }, effort) {
    return {
      model: preamble.model,
      instructions: preamble.system,
      max_output_tokens: allowance,
      stream: true,
      store: false,
      include: ["reasoning.encrypted_content"],
      ...(effort && { reasoning: { effort } }),
      ...(preamble.tools.length > 0 && { tools: preamble.tools.map(encodeTool) }),
      input: messages.flatMap(encodeMessage),
    };
  },

  gather(body, { type, delta, item, response }) {
    if (type === "response.output_text.delta") return { text: textOf(delta) };
    if (type === "response.output_item.done") listIn(body, "output").push(item);
    if (!LAST_EVENTS.includes(textOf(type)) || !isObject(response)) return {};
    // Some servers do not repeat the items at the end.
    const output = itemsOf(response.output).length > 0 ? response.output : itemsOf(body.output);
    Object.assign(body, response, { output });
    return { isLast: true };
  },

  decode(body, allowance) {
    if (!Array.isArray(body.output)) return undefined;
    const items = body.output.map(fieldsOf);
    const ofType = (type: string) => items.filter((item) => item.type === type);
    const parts = ofType("message").flatMap((item) => itemsOf(item.content).map(fieldsOf));
    const joined = (field: string) => parts.map((part) => textOf(part[field])).join("");
    const ending = textOf(fieldsOf(body.incomplete_details).reason) || textOf(body.status);
    const reason = joined("refusal") ? `refusal: ${joined("refusal")}` : ending;
    const usage = openAiUsage(body.usage, "input_tokens", "output_tokens");
    // Some servers label a truncated response as a completed one.
    const isTruncated = reason === "completed" && (usage?.output_tokens ?? 0) >= allowance;
    const reply = {
      text: joined("text"),
      calls: ofType("function_call").map((item) =>
        newCall(textOf(item.call_id), textOf(item.name), parseArguments(item.arguments)),
      ),
      stop: isTruncated ? "cut_off" : (STOPS.get(reason) ?? "unusable"),
      stop_reason: reason,
      raw: items,
    };
    return { reply, usage };
  },
};

function encodeTool({ name, description, input_schema }: ToolSpec): JsonObject {
  // Strict schemas can have no optional field.
  return { type: "function", name, description, parameters: input_schema, strict: false };
}

function encodeMessage(message: Message): JsonObject[] {
  if (message.from === "user") {
    const results = message.results.map((result) => {
      return { type: "function_call_output", call_id: result.wire_id, output: labelled(result) };
    });
    return [...results, ...userTexts(message.texts)];
  }
  const said = (content: string) => ({ type: "message", role: "assistant", content });
  return withCalls(message, "function_call", said, (call, item) => {
    const input = restoreArguments(item.arguments, call);
    return { call_id: call.wire_id, name: call.name, arguments: input };
  });
}
