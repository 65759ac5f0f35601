/** What the loop knows of a model, whichever protocol it speaks. */

import type { Usage } from "../ledger.js";
import type { ToolOutput } from "../tools/types.js";

export interface WireTool {
  name: string;
  description: string;
  parameters: { type: "object"; [keyword: string]: unknown };
}

export interface ToolCall {
  /** Empty if the server gave none; the loop then makes one up. */
  id: string;
  name: string;
  input: Record<string, unknown>;
  /** Why the call must not run. The model gets this as its result. */
  defect?: string;
}

export interface ToolResult extends ToolOutput {
  callId: string;
  isError: boolean;
}

export interface UserMessage {
  role: "user";
  results: readonly ToolResult[];
  /** Sent after the results, as both protocols demand. */
  texts: readonly string[];
}

export interface AssistantMessage {
  role: "assistant";
  /** The reply as its protocol delivered it, so that thinking and unknown fields go back intact. */
  wire: unknown;
  /** The calls of `wire`, in order, as they are to be sent back. */
  calls: readonly ToolCall[];
}

export type Message = UserMessage | AssistantMessage;

export interface ModelRequest {
  system: string;
  tools: readonly WireTool[];
  messages: readonly Message[];
}

export type Stop = "done" | "cut-off" | "paused" | "refused" | "failed";

export interface Reply extends Omit<AssistantMessage, "role"> {
  text: string;
  stop: Stop;
  /** The provider's own word for `stop`. */
  stopReason: string;
  /** Absent if the server reported none that can be trusted. Input includes cache tokens. */
  usage: Usage | undefined;
}

export interface Model {
  /** The UTF-8 size of the request body. */
  requestBytes(request: ModelRequest): number;
  /** The UTF-8 size that a message adds to a request body. */
  messageBytes(message: Message): number;
  /** Makes exactly one attempt, for a reply of at most `allowance` tokens. */
  send(request: ModelRequest, allowance: number, signal: AbortSignal): Promise<Reply>;
}
