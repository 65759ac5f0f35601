/** The gate before a write: the policy decides, or has a person decide. */

import { callKey } from "./arguments.js";
import type { SandboxMode } from "./config.js";
import type { RunEvent } from "./events.js";
import { type Pending, Stopped } from "./outcome.js";
import type { Parts } from "./parts.js";
import * as prompts from "./prompts.js";
import type { Run } from "./run.js";
import type { Verdict } from "./store/index.js";
import type { ToolCall } from "./tools/types.js";

/** With `started` the start is in the journal, so the call will never be started again. */
export type Gate = "started" | "dry-run" | { refused: string };

/** Stops with `paused` if a person must decide and has not. */
export async function gate(parts: Parts, call: ToolCall, run: Run): Promise<Gate> {
  run.halt.check();
  // Once a person has been asked, the policy has no further say.
  if (!pending(call, run)) {
    const decision = await consultPolicy(parts, call, run);
    if (decision === "allow") return start(call, run);
    await run.journal.append(decided(call, decision));
    if (decision === "deny") return { refused: prompts.CALL_DENIED };
    if (decision === "dry-run") return "dry-run";
  }
  const verdict = await verdictOn(parts, call, run);
  if (!verdict) throw Stopped.paused();
  if (verdict.approve) return start(call, run);
  const reason = verdict.reason ? parts.secrets.hide(verdict.reason) : undefined;
  await run.journal.append(decided(call, "deny", reason));
  return { refused: reason ? `${prompts.CALL_DECLINED}: ${reason}` : prompts.CALL_DECLINED };
}

async function consultPolicy(parts: Parts, call: ToolCall, run: Run): Promise<SandboxMode> {
  const decision = await run.halt.unlessStopped((signal) => {
    const request = {
      tool: call.name,
      input: call.input,
      mode: parts.config.sandboxMode,
      signal,
      context: { ...call.context, signal },
    };
    return parts.policy(request);
  });
  if (decision !== "allow") return decision === "ask" || decision === "dry-run" ? decision : "deny";
  // An equal call may already have taken effect, and only a person can tell.
  return run.journal.state.doubtful.has(callKey(call.name, call.arguments)) ? "ask" : "allow";
}

async function verdictOn(parts: Parts, call: ToolCall, run: Run): Promise<Verdict | undefined> {
  const stored = await run.journal.verdict(call.context.callId);
  const { approver } = parts;
  const waiting = pending(call, run);
  if (stored || !approver || !waiting) return stored;
  return run.halt.unlessStopped((signal) => approver(waiting, signal));
}

async function start(call: ToolCall, run: Run): Promise<Gate> {
  await run.journal.append(decided(call, "allow"), { event: "write_started", ...named(call) });
  return "started";
}

function decided(call: ToolCall, decision: SandboxMode, reason?: string): RunEvent {
  return { event: "sandbox", ...named(call), decision, reason };
}

function named(call: ToolCall): { call_id: string; tool: string; arguments: unknown } {
  return { call_id: call.context.callId, tool: call.name, arguments: call.arguments };
}

function pending(call: ToolCall, run: Run): Pending | undefined {
  return run.journal.state.pending.find(({ id }) => id === call.context.callId);
}
