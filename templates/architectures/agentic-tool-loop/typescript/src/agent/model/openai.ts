/** The Chat Completions protocol, of OpenAI and of the many servers that copy it. */

import type OpenAI from "openai";
import { z } from "zod";
import type { AgentConfig, Endpoint } from "../config.js";
import { jsonBytes } from "../text.js";
import { isHttpError, ModelFailure } from "./failure.js";
import type { AssistantMessage, Message, Model, ModelRequest, Reply, Stop } from "./types.js";
import {
  clientOptions,
  parseReply,
  tokenCount,
  toolCall,
  usageOf,
  WIDEST_ALLOWANCE,
} from "./wire.js";

const STOPS = new Map<string, Stop>([
  ["stop", "done"],
  ["tool_calls", "done"],
  ["length", "cut-off"],
  ["content_filter", "refused"],
]);

const messageSchema = z.looseObject({
  content: z.union([z.string(), z.array(z.looseObject({ text: z.string().optional() }))]).nullish(),
  refusal: z.string().nullish(),
  tool_calls: z.array(z.looseObject({ function: z.looseObject({}).optional() })).nullish(),
});
const choiceSchema = z.object({ message: messageSchema, finish_reason: z.string().nullish() });
const replySchema = z.object({
  choices: z.tuple([choiceSchema], z.unknown()),
  usage: z
    .object({ prompt_tokens: tokenCount, completion_tokens: tokenCount })
    .optional()
    .catch(undefined),
});

/** How a server has asked to be spoken to. */
interface Dialect {
  legacyCap: boolean;
  reasoningOff: boolean;
}

/** By server and model, for the life of the process, so that each lesson costs one refusal. */
const dialects = new Map<string, Dialect>();

export async function connectOpenAi(endpoint: Endpoint, config: AgentConfig): Promise<Model> {
  const sdk = await import("openai");
  const client = new sdk.OpenAI(clientOptions(endpoint, config));
  const server = `${endpoint.baseUrl} ${endpoint.model}`;
  const dialect = dialects.get(server) ?? { legacyCap: false, reasoningOff: false };
  dialects.set(server, dialect);

  const body = ({ system, tools, messages }: ModelRequest, allowance: number) => ({
    model: endpoint.model,
    ...(dialect.legacyCap ? { max_tokens: allowance } : { max_completion_tokens: allowance }),
    ...(dialect.reasoningOff && { reasoning_effort: "none" as const }),
    ...(tools.length > 0 && {
      tools: tools.map((tool) => ({ type: "function" as const, function: tool })),
    }),
    messages: [{ role: "system" as const, content: system }, ...messages.flatMap(encode)],
  });
  return {
    requestBytes: (request) => jsonBytes(body(request, WIDEST_ALLOWANCE)),
    messageBytes: (message) => jsonBytes(encode(message)),
    async send(request, allowance, signal) {
      const spoken = { ...dialect };
      try {
        const reply = await client.chat.completions.create(body(request, allowance), { signal });
        return decode(reply, allowance);
      } catch (error) {
        if (!isHttpError(error)) throw error;
        const lesson = lessonOf(error, spoken);
        if (!lesson) throw error;
        dialect[lesson] = true;
        throw new ModelFailure(`the model server answered ${error.message}`, true, "now");
      }
    },
  };
}

function lessonOf(error: Error & { status: number }, spoken: Dialect): keyof Dialect | undefined {
  // The field may be named only in the error's `param`, which is not part of its message.
  const said = error.message + JSON.stringify(error);
  if (error.status !== 400 && error.status !== 422) return undefined;
  if (!spoken.legacyCap && said.includes("max_completion_tokens")) return "legacyCap";
  if (!spoken.reasoningOff && said.includes("reasoning_effort")) return "reasoningOff";
  return undefined;
}

function encode(message: Message): OpenAI.ChatCompletionMessageParam[] {
  if (message.role === "assistant") return [assistantMessage(message)];
  const results = message.results.map(({ callId, text }) => ({
    role: "tool" as const,
    tool_call_id: callId,
    content: text,
  }));
  if (message.texts.length === 0) return results;
  return [...results, { role: "user", content: message.texts.join("\n\n") }];
}

function assistantMessage({ wire, calls }: AssistantMessage): OpenAI.ChatCompletionMessageParam {
  const { tool_calls: received, ...fields } = wire as z.infer<typeof messageSchema>;
  const toolCalls = calls.map(({ id, name, input }, index) => {
    const original = received?.[index];
    const sent = original?.function?.arguments;
    const repaired = JSON.stringify(input);
    const intact = typeof sent === "string" && JSON.stringify(parseJson(sent)) === repaired;
    const call = { ...original?.function, name, arguments: intact ? sent : repaired };
    return { ...original, id, type: "function" as const, function: call };
  });
  return {
    ...(fields as object),
    role: "assistant",
    ...(toolCalls.length > 0 && { tool_calls: toolCalls }),
  };
}

function decode(body: unknown, allowance: number): Reply {
  const { choices, usage } = parseReply(replySchema, body);
  const [{ message, finish_reason }] = choices;
  const { content, refusal } = message;
  const text = Array.isArray(content) ? content.map((part) => part.text).join("") : content;
  const calls = (message.tool_calls ?? []).map((call) =>
    toolCall(call.id, call.function?.name, argumentsOf(call.function?.arguments)),
  );
  const stopReason = finish_reason ?? "no reason given";
  let stop = refusal ? "refused" : (STOPS.get(stopReason) ?? "failed");
  // Some servers label a truncated call as complete.
  const usedAll = usage !== undefined && usage.completion_tokens >= allowance;
  if (stop === "done" && calls.length > 0 && usedAll) stop = "cut-off";
  return {
    wire: message,
    text: text || refusal || "",
    calls,
    stop,
    stopReason,
    usage: usage && usageOf(usage.prompt_tokens, usage.completion_tokens),
  };
}

/** Arguments should be a JSON string, but servers also send an object, or nothing for none. */
function argumentsOf(sent: unknown): unknown {
  return typeof sent === "string" ? parseJson(sent || "{}") : (sent ?? {});
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
