/** Runs tool calls for one run: scoped, validated, gated, timed, cached and cut to size. */

import type { AgentConfig } from "./config.js";
import { withDeadline } from "./deadline.js";
import type { JobContext } from "./job.js";
import type { ToolCall, ToolResult } from "./model/types.js";
import { decide } from "./sandbox.js";
import { checkArguments } from "./schema.js";
import { clip, messageOf, wellFormed } from "./text.js";
import type { ToolDefinition, ToolOutput } from "./tools/types.js";
import { Workspace } from "./workspace.js";

type CallContext = Pick<JobContext, "trace" | "signal">;

export class Toolbox {
  readonly tools: readonly ToolDefinition[];
  readonly #config: AgentConfig;
  /** Holds promises, so that workers who ask at the same moment share one call. */
  readonly #cache = new Map<string, Promise<ToolOutput>>();
  #lastWrite: Promise<unknown> = Promise.resolve();

  constructor(tools: readonly ToolDefinition[], config: AgentConfig) {
    this.tools = tools;
    this.#config = config;
  }

  /** One result for each call, in order. Reads run side by side; a write runs between them. */
  async run(
    calls: readonly ToolCall[],
    allowed: readonly string[],
    context: CallContext,
  ): Promise<ToolResult[]> {
    const results: Promise<ToolResult>[] = [];
    for (const call of calls) {
      const tool = this.tools.find(({ name }) => name === call.name && allowed.includes(name));
      const writes = tool?.effect === "write";
      if (writes) await Promise.all(results);
      results.push(this.#answer(call, tool, context));
      if (writes) await Promise.all(results);
    }
    return Promise.all(results);
  }

  async #answer(
    call: ToolCall,
    tool: ToolDefinition | undefined,
    context: CallContext,
  ): Promise<ToolResult> {
    const startedAt = Date.now();
    let output: ToolOutput;
    let isError = false;
    let cached = false;
    try {
      if (!tool) throw new Error(call.defect ?? `unknown tool: ${call.name} is not available`);
      const input = checkArguments(tool.schema, call);
      const key = JSON.stringify([tool.name, input]);
      const known = this.#cache.get(key);
      cached = known !== undefined;
      output = await (known ?? this.#start(tool, input, key, context));
    } catch (error) {
      output = { text: `Error: ${this.#config.scrub(messageOf(error))}` };
      isError = true;
    }
    const ms = Date.now() - startedAt;
    context.trace({ event: "tool_call", tool: call.name, ok: !isError, ms, cached });
    const text = clip(wellFormed(output.text || "(no output)"), this.#config.toolResultCharLimit);
    return { ...output, callId: call.id, text, isError };
  }

  #start(tool: ToolDefinition, input: unknown, key: string, context: CallContext) {
    if (tool.effect === "write") {
      const written = this.#lastWrite.then(() => this.#write(tool, input, context));
      // The caller gets the failure; the next write only needs to know that this one is over.
      this.#lastWrite = written.catch(() => undefined);
      return written;
    }
    const output = this.#invoke(tool, input, context.signal);
    if (tool.cacheable) {
      this.#cache.set(key, output);
      output.catch(() => this.#cache.delete(key));
    }
    return output;
  }

  async #write(tool: ToolDefinition, input: unknown, context: CallContext): Promise<ToolOutput> {
    const { signal, trace } = context;
    const mode = this.#config.sandboxMode;
    const decision = await decide({ tool: tool.name, input, mode, signal });
    trace({ event: "sandbox", tool: tool.name, decision });
    if (decision === "dry-run") return { text: `dry-run: ${tool.name} was not run`, sources: [] };
    if (decision !== "allow") throw new Error(`the sandbox denied ${tool.name}`);
    try {
      return await this.#invoke(tool, input, signal);
    } finally {
      this.#cache.clear();
    }
  }

  async #invoke(tool: ToolDefinition, input: unknown, signal: AbortSignal): Promise<ToolOutput> {
    const { toolTimeoutSeconds, toolResultCharLimit: charLimit } = this.#config;
    const workspace = new Workspace(this.#config.workspace);
    const output = await withDeadline(toolTimeoutSeconds, signal, (deadline) =>
      tool.handler(input, { workspace, charLimit, signal: deadline }),
    );
    return typeof output === "string" ? { text: output } : output;
  }
}
