import type { SandboxMode } from "./config.js";
import type { ToolContext } from "./tools/types.js";

export interface WriteRequest {
  tool: string;
  /** The arguments, already checked against the tool's schema. */
  input: unknown;
  /** What the settings ask for. */
  mode: SandboxMode;
  signal: AbortSignal;
  /** What the tool would be given: the services, the account, and the ids of the run and call. */
  context: ToolContext;
}

/**
 * The approval policy, asked before every call of a tool that writes. Change it to allow some
 * tools, look at their arguments or ask a person. If it throws, the call does not run.
 */
export async function decide(request: WriteRequest): Promise<SandboxMode> {
  return request.mode;
}
