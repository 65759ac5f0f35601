/** The Chat Completions protocol, which most servers speak. */

import { type Call, labelled, type Message, newCall, type Reply, type Stop } from "../messages.js";
import * as prompts from "../prompts.js";
import { fieldsOf, isObject, itemsOf, type JsonObject, textOf } from "../text.js";
import type { ToolSpec } from "../tools/types.js";
import { CAP_FIELDS, type Dialect } from "./dialect.js";
import {
  listIn,
  openAiUsage,
  type Protocol,
  parseArguments,
  restoreArguments,
  userTexts,
} from "./protocol.js";

/** The fields of a message that a stream sends in pieces. */
const TEXT_FIELDS = ["content", "refusal", "reasoning", "reasoning_content"];

const STOPS = new Map<string, Stop>([
  ["stop", "complete"],
  ["tool_calls", "complete"],
  ["length", "cut_off"],
  ["model_length", "window_full"],
]);

export const chatCompletions: Protocol = {
  path: "/chat/completions",

  encode({ conversation: { preamble, messages }, allowance }, effort, dialect) {
    const caps = CAP_FIELDS.filter((field) => field !== dialect.refusedCap);
    return {
      model: preamble.model,
      stream: true,
      ...Object.fromEntries(caps.map((field) => [field, allowance])),
      ...(!dialect.refusesStreamOptions && { stream_options: { include_usage: true } }),
      ...(effort && { reasoning_effort: effort }),
      ...(preamble.tools.length > 0 && { tools: preamble.tools.map(encodeTool) }),
      messages: [
        { role: "system", content: preamble.system },
        ...encodeMessages(messages, dialect),
      ],
    };
  },

  gather(body, event) {
    body.usage = event.usage ?? body.usage;
    if (itemsOf(event.choices).length === 0) return {};
    body.choices ??= [{ message: {} }];
    const [choice, piece] = [firstChoice(body), firstChoice(event)];
    if (textOf(piece.finish_reason)) choice.finish_reason = piece.finish_reason;
    const delta = fieldsOf(piece.delta);
    extendMessage(fieldsOf(choice.message), delta);
    return { text: contentOf(delta.content) };
  },

  isWhole: (body) => firstChoice(body).finish_reason !== undefined,

  decode(body, allowance) {
    const { message, finish_reason } = firstChoice(body);
    if (!isObject(message)) return undefined;
    const made = itemsOf(message.tool_calls).map(fieldsOf);
    if (!made.every((call) => isObject(call.function))) return undefined;
    const calls = made.map(decodeCall);

    const usage = openAiUsage(body.usage, "prompt_tokens", "completion_tokens");
    const reason = stopReason(textOf(message.refusal), textOf(finish_reason));
    let stop = STOPS.get(reason) ?? "unusable";
    // Some servers label a truncated call as a finished one.
    const usedAll = usage !== undefined && usage.output_tokens >= allowance;
    if (stop === "complete" && usedAll && calls.length > 0) stop = "cut_off";
    const text = contentOf(message.content);
    return { reply: { text, calls, stop, stop_reason: reason, raw: message }, usage };
  },
};

function encodeTool({ name, description, input_schema }: ToolSpec): JsonObject {
  return { type: "function", function: { name, description, parameters: input_schema } };
}

function encodeMessages(messages: readonly Message[], dialect: Dialect): JsonObject[] {
  const encoded = messages.flatMap(encodeMessage);
  if (!dialect.refusesUserAfterTool) return encoded;
  return encoded.flatMap((message, index) =>
    message.role === "user" && encoded[index - 1]?.role === "tool"
      ? [{ role: "assistant", content: prompts.ACKNOWLEDGEMENT }, message]
      : [message],
  );
}

function encodeMessage(message: Message): JsonObject[] {
  if (message.from === "assistant") return [encodeReply(message)];
  const results = message.results.map((result) => {
    return { role: "tool", tool_call_id: result.wire_id, content: labelled(result) };
  });
  return [...results, ...userTexts(message.texts)];
}

function encodeReply({ raw, text, calls }: Reply): JsonObject {
  const { tool_calls: sent, ...message }: JsonObject = isObject(raw) ? raw : { content: text };
  const encoded = calls.map((call, position) => {
    const { index: _, ...own } = fieldsOf(itemsOf(sent)[position]);
    const spelt = fieldsOf(own.function);
    const input = restoreArguments(spelt.arguments, call);
    const called = { ...spelt, name: call.name, arguments: input };
    return { ...own, id: call.wire_id, type: "function", function: called };
  });
  // An empty list is refused on the way back.
  return { ...message, role: "assistant", ...(encoded.length > 0 && { tool_calls: encoded }) };
}

/** Fields that we do not know are kept too, as they may carry the signature of the thinking. */
function extendMessage(message: JsonObject, delta: JsonObject): void {
  for (const [name, value] of Object.entries(delta)) {
    if (value === null) message[name] ??= null;
    else if (TEXT_FIELDS.includes(name)) message[name] = textOf(message[name]) + contentOf(value);
    else if (!Array.isArray(value)) message[name] = value;
    else if (name !== "tool_calls") for (const item of value) listIn(message, name).push(item);
    else for (const piece of value) extendCalls(listIn(message, name), fieldsOf(piece));
  }
}

function extendCalls(calls: unknown[], piece: JsonObject): void {
  // Some servers give every call the same index, or none, so a new id also begins a new call.
  const id = textOf(piece.id);
  const isSame = (call: JsonObject) =>
    call.index === (piece.index ?? undefined) && (id === "" || call.id === id);
  let call = calls.map(fieldsOf).findLast(isSame);
  if (!call) {
    call = { function: { arguments: "" } };
    calls.push(call);
  }
  const isTold = (value: unknown) => (value ?? "") !== "";
  for (const [name, value] of Object.entries(piece)) {
    if (name !== "function" && isTold(value)) call[name] = value;
  }
  const [called, told] = [fieldsOf(call.function), fieldsOf(piece.function)];
  if (isTold(told.name)) called.name = told.name;
  if (typeof told.arguments === "string")
    called.arguments = textOf(called.arguments) + told.arguments;
  else called.arguments = told.arguments ?? called.arguments;
}

function firstChoice(body: JsonObject): JsonObject {
  return fieldsOf(itemsOf(body.choices)[0]);
}

function stopReason(refusal: string, finishReason: string): string {
  if (refusal) return `refusal: ${refusal}`;
  return ["", "eos", "eos_token"].includes(finishReason) ? "stop" : finishReason;
}

/** Content is a text, or a list of parts. */
function contentOf(content: unknown): string {
  if (!Array.isArray(content)) return textOf(content);
  return content.map((part) => textOf(fieldsOf(part).text)).join("");
}

function decodeCall(call: JsonObject): Call {
  const called = fieldsOf(call.function);
  return newCall(textOf(call.id), textOf(called.name), parseArguments(called.arguments));
}
