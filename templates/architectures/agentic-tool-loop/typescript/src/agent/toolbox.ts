/** Runs tool calls: validation, the gate on writes, order, the cache, time-outs and the size limit. */

import { gate } from "./approval.js";
import { callKey, checkArguments, mend } from "./arguments.js";
import { TOOL_GRACE_MS } from "./constants.js";
import { endsWithin, joinAll, Slots } from "./halt.js";
import type { Call } from "./messages.js";
import { Stopped } from "./outcome.js";
import type { Parts } from "./parts.js";
import * as prompts from "./prompts.js";
import type { Run } from "./run.js";
import { clip, messageOf, wellFormed } from "./text.js";
import { specOf, type ToolCall, type ToolDefinition, type ToolOutput } from "./tools/types.js";
import { Workspace } from "./workspace.js";

/** What all toolboxes of a run have in common. */
interface Shared {
  parts: Parts;
  workspace: Workspace;
  /** By tool and arguments. A promise lets equal calls that overlap share one execution. */
  cache: Map<string, Promise<ToolOutput>>;
  writeTurn: Slots;
}

/** The tools that one job may call. */
export class Toolbox {
  readonly tools: readonly ToolDefinition[];
  readonly #shared: Shared;

  private constructor(tools: readonly ToolDefinition[], shared: Shared) {
    this.tools = tools;
    this.#shared = shared;
  }

  /** Lends every tool to `work`, and keeps their sources open for as long as that takes. */
  static async with<T>(parts: Parts, run: Run, work: (tools: Toolbox) => Promise<T>): Promise<T> {
    run.halt.check();
    const opening = parts.toolSources.map(async (source) => source.open(run));
    try {
      const sources = await joinAll(opening).catch((error) => {
        throw error instanceof Stopped ? error : Stopped.failed(parts.secrets.hideIn(error));
      });
      const tools = [...parts.tools, ...sources.flatMap((source) => source.tools)];
      const workspace = new Workspace(run.terms.workspace, parts.config, parts.unseenFiles);
      const shared = { parts, workspace, cache: new Map(), writeTurn: new Slots(1) };
      return await work(new Toolbox(tools, shared));
    } finally {
      await Promise.allSettled(opening.map(async (source) => (await source).close()));
    }
  }

  has(name: string): boolean {
    return this.tools.some((tool) => tool.name === name);
  }

  /** Fewer tools, with the same cache and the same turn for writes. */
  only(keep: (tool: ToolDefinition) => boolean): Toolbox {
    return new Toolbox(this.tools.filter(keep), this.#shared);
  }

  /** Stores a result for each call that has none. Reads run side by side, and a write runs alone. */
  async callAll(calls: readonly Call[], run: Run): Promise<void> {
    const reads = (call: Call) => call.fault !== null || this.#find(call)?.effect !== "write";
    const batches: Call[][] = [];
    for (const call of calls.filter((call) => !run.journal.transcript.hasResult(call))) {
      const batch = batches.at(-1);
      if (batch?.[0] && reads(batch[0]) && reads(call)) batch.push(call);
      else batches.push([call]);
    }
    for (const batch of batches) {
      run.halt.check();
      await joinAll(batch.map((call) => this.#call(call, run)));
    }
  }

  #find(call: Call): ToolDefinition | undefined {
    return this.tools.find(({ name }) => name === call.name);
  }

  async #call(call: Call, run: Run): Promise<void> {
    const started = performance.now();
    const { ok, cached, output } = await this.#dispatch(call, run).then(
      (result) => ({ ok: true, ...result }),
      (error) => {
        // The call then has no result yet, and is met again when the run is carried on.
        if (error instanceof Stopped) throw error;
        return { ok: false, cached: false, output: { text: messageOf(error) } as ToolOutput };
      },
    );
    const { secrets, config } = this.#shared.parts;
    const text = wellFormed(clip(secrets.hide(output.text), config.toolResultCharLimit));
    const sources = output.sources?.map((source) => secrets.hide(String(source))) ?? null;
    await run.journal.append({
      event: "tool_call",
      call_id: call.id,
      tool: call.name,
      ok,
      ms: Math.floor(performance.now() - started),
      cached,
      output: { text, sources },
    });
  }

  async #dispatch(made: Call, run: Run): Promise<{ output: ToolOutput; cached: boolean }> {
    if (run.journal.transcript.hasStarted(made)) throw new Error(prompts.CALL_UNKNOWN);
    if (made.fault !== null) throw new Error(made.fault);
    const tool = this.#find(made);
    if (!tool) throw new Error(`unknown tool: ${made.name} is not one of yours`);
    const call = this.#prepare(tool, made, run);
    if (tool.effect === "write")
      return { output: await this.#write(tool, call, run), cached: false };
    if (!tool.cacheable) return { output: await execute(tool, call, run), cached: false };

    const { cache } = this.#shared;
    const key = callKey(call.name, call.arguments);
    const known = cache.get(key);
    // A failure is not shared: each call that waited for it makes an attempt of its own.
    const shared = known && (await known.catch(() => undefined));
    if (shared) return { output: shared, cached: true };
    const execution = execute(tool, call, run);
    cache.set(key, execution);
    return { output: await execution, cached: false };
  }

  #prepare(tool: ToolDefinition, call: Call, run: Run): ToolCall {
    const { parts, workspace } = this.#shared;
    const mended = mend(call.arguments, specOf(tool).input_schema);
    return {
      name: tool.name,
      arguments: mended,
      input: checkArguments(tool.schema, mended),
      context: {
        runId: run.id,
        taskId: run.journal.taskId,
        account: run.terms.account,
        callId: call.id,
        config: parts.config,
        services: parts.services,
        secrets: parts.secrets,
        charLimit: parts.config.toolResultCharLimit,
        workspace,
      },
    };
  }

  #write(tool: ToolDefinition, call: ToolCall, run: Run): Promise<ToolOutput> {
    const { parts, cache, writeTurn } = this.#shared;
    return writeTurn.with(async () => {
      const passage = await gate(parts, call, run);
      if (passage === "dry-run") return { text: prompts.CALL_DRY_RUN, sources: [] };
      if (passage !== "started") throw new Error(passage.refused);
      // Even a write that failed may have changed something.
      return execute(tool, call, run).finally(() => cache.clear());
    });
  }
}

async function execute(tool: ToolDefinition, call: ToolCall, run: Run): Promise<ToolOutput> {
  const seconds = call.context.config.toolTimeoutSeconds;
  const abandon = new AbortController();
  let execution: Promise<ToolOutput> | undefined;
  try {
    const ended = await run.halt.unlessAborted(() => {
      execution = handle(tool, call, abandon.signal);
      return endsWithin(seconds * 1000, execution, abandon.signal);
    });
    if (!ended || !execution) throw new Error(`timed out after ${seconds} s`);
  } catch (error) {
    abandon.abort(error);
    // Lets a write that is under way finish, but does not wait for a tool that is stuck.
    if (execution) await endsWithin(TOOL_GRACE_MS, execution);
    throw error;
  }
  return execution;
}

async function handle(
  tool: ToolDefinition,
  { input, context }: ToolCall,
  signal: AbortSignal,
): Promise<ToolOutput> {
  const given = await tool.handler(input, { ...context, signal });
  const output = typeof given === "string" ? { text: given } : given;
  if (typeof output?.text !== "string") throw new Error("the tool gave back no text");
  return output;
}
