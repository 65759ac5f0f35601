/** Anthropic's Messages protocol. */

import type Anthropic from "@anthropic-ai/sdk";
import { z } from "zod";
import type { AgentConfig, Endpoint } from "../config.js";
import { jsonBytes } from "../text.js";
import type { AssistantMessage, Message, Model, ModelRequest, Reply, Stop } from "./types.js";
import {
  clientOptions,
  parseReply,
  tokenCount,
  toolCall,
  usageOf,
  WIDEST_ALLOWANCE,
} from "./wire.js";

const STOPS = new Map<string, Stop>(
  Object.entries({
    end_turn: "done",
    tool_use: "done",
    stop_sequence: "done",
    max_tokens: "cut-off",
    pause_turn: "paused",
    refusal: "refused",
    model_context_window_exceeded: "failed",
    schema_enforcement_failed: "failed",
  } satisfies Record<Anthropic.StopReason, Stop>),
);

const replySchema = z.object({
  content: z.array(z.looseObject({ type: z.string() })),
  stop_reason: z.string().nullish(),
  usage: z
    .object({
      input_tokens: tokenCount,
      output_tokens: tokenCount,
      cache_creation_input_tokens: tokenCount.nullish(),
      cache_read_input_tokens: tokenCount.nullish(),
    })
    .optional()
    .catch(undefined),
});

export async function connectAnthropic(endpoint: Endpoint, config: AgentConfig): Promise<Model> {
  const sdk = await import("@anthropic-ai/sdk");
  const client = new sdk.Anthropic(clientOptions(endpoint, config));
  const body = ({ system, tools, messages }: ModelRequest, allowance: number) => ({
    model: endpoint.model,
    max_tokens: allowance,
    // Tools come before the system prompt in the cached prefix, so this one mark covers both.
    system: [
      { type: "text" as const, text: system, cache_control: { type: "ephemeral" as const } },
    ],
    ...(tools.length > 0 && {
      tools: tools.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters })),
    }),
    messages: messages.flatMap(encode),
  });
  return {
    requestBytes: (request) => jsonBytes(body(request, WIDEST_ALLOWANCE)),
    messageBytes: (message) => jsonBytes(encode(message)),
    send: async (request, allowance, signal) =>
      decode(await client.messages.create(body(request, allowance), { signal })),
  };
}

function encode(message: Message): Anthropic.MessageParam[] {
  const content: Anthropic.ContentBlockParam[] =
    message.role === "assistant"
      ? assistantBlocks(message)
      : [
          ...message.results.map(({ callId, text, isError }) => ({
            type: "tool_result" as const,
            tool_use_id: callId,
            content: text,
            ...(isError && { is_error: true }),
          })),
          ...message.texts.map((text) => ({ type: "text" as const, text })),
        ];
  return content.length > 0 ? [{ role: message.role, content }] : [];
}

function assistantBlocks({ wire, calls }: AssistantMessage): Anthropic.ContentBlockParam[] {
  const remaining = [...calls];
  return (wire as Anthropic.ContentBlockParam[]).map((block) => {
    const call = block.type === "tool_use" && remaining.shift();
    return call ? { ...block, id: call.id, name: call.name, input: call.input } : block;
  });
}

function decode(body: unknown): Reply {
  const { content, stop_reason, usage } = parseReply(replySchema, body);
  const stopReason = stop_reason ?? "no reason given";
  // The API sends blank text blocks, but answers 400 when it gets one back.
  const blocks = content.filter(
    (block) => block.type !== "text" || String(block.text ?? "").trim(),
  );
  const usable = stopReason === "schema_enforcement_failed" ? [] : blocks;
  const ofType = (type: string) => usable.filter((block) => block.type === type);
  const cached = (usage?.cache_creation_input_tokens ?? 0) + (usage?.cache_read_input_tokens ?? 0);
  return {
    wire: usable,
    text: ofType("text")
      .map((block) => block.text)
      .join(""),
    calls: ofType("tool_use").map((block) => toolCall(block.id, block.name, block.input)),
    stop: STOPS.get(stopReason) ?? "failed",
    stopReason,
    usage: usage && usageOf(usage.input_tokens + cached, usage.output_tokens),
  };
}
