/** The machinery with plain parts, so that these tests hold whatever you put in `setup`. */

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import {
  AGENT_ROLE,
  Agent,
  calling,
  configFromEnv,
  Env,
  type Outcome,
  Parts,
  type Reply,
  Scripted,
  saying,
} from "../index.js";
import { labelled } from "../messages.js";
import * as prompts from "../prompts.js";
import { decide } from "../sandbox.js";
import type { Services } from "../setup.js";
import { TOOLS } from "../tools/registry.js";
import type { ToolOutput } from "../tools/types.js";

/** By their names after the project's prefix. */
export type Settings = Record<string, string | number>;

/** Fixes what tests rely on, so that you can change the defaults. No real key can reach a test. */
export function environment(settings: Settings = {}): Env {
  return new Env().with({
    AGENT_MAX_TURNS: 50,
    AGENT_MAX_TOTAL_TOKENS: 200_000,
    AGENT_MAX_OUTPUT_TOKENS: 4_096,
    AGENT_TOOL_RESULT_CHAR_LIMIT: 8_000,
    AGENT_SANDBOX_MODE: "deny",
    ...settings,
  });
}

/** The tools that the project came with, and a policy that allows every write. */
export function partsWith(model: Scripted, settings?: Settings): Parts {
  const parts = new Parts(configFromEnv(environment(settings)));
  const builtIn = ["list_files", "read_file", "search_files", "write_note"];
  parts.tools = TOOLS.filter(({ name }) => builtIn.includes(name));
  parts.policy = () => "allow";
  parts.model = model;
  return parts;
}

/** An agent that is closed after the test. */
export async function agentOf(parts: Parts): Promise<Agent> {
  const agent = await Agent.of(parts);
  onTestFinished(() => agent.close());
  return agent;
}

export async function answer(parts: Parts): Promise<Outcome> {
  return (await agentOf(parts)).answer("the goal");
}

/** A folder with these files, which is removed after the test. */
export function workspaceWith(files: Record<string, string>): string {
  const root = mkdtempSync(join(tmpdir(), "workspace-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return root;
}

/** Settings with a workspace whose `long.txt` fills a tool result. */
export function withLongFile(settings?: Settings): Settings & { AGENT_WORKSPACE: string } {
  const files = { "long.txt": "The ferry leaves at noon.\n".repeat(1_000) };
  return { ...settings, AGENT_WORKSPACE: workspaceWith(files) };
}

export const READ_LONG_FILE = calling("read_file", { path: "long.txt" });
export const WRITE_NOTE = calling("write_note", { name: "a.md", text: "hello" });

/** Reads for as long as it may, and then answers. */
export function reader(): Scripted {
  return new Scripted(({ texts }) =>
    texts.includes(prompts.LAST_TURN) ? saying("At noon.") : READ_LONG_FILE,
  );
}

/** Gives these replies in turn. */
export function inOrder(...replies: Reply[]): Scripted {
  return Scripted.byRole({ [AGENT_ROLE]: replies });
}

/** What the model was last told of its calls. */
export function lastResults(model: Scripted): string[] {
  return model.requests.at(-1)?.results.map(labelled) ?? [];
}

/** Calls a tool of the registry as the loop does, under your policy and with these `services`. */
export async function callTool(
  name: string,
  input: Record<string, unknown>,
  settings?: Settings,
  services: Partial<Services> = {},
): Promise<ToolOutput & { isError: boolean }> {
  const parts = partsWith(inOrder(calling(name, input), saying("Done.")), settings);
  parts.config.workspace ??= process.cwd();
  parts.tools = TOOLS.filter((tool) => tool.name === name);
  parts.policy = decide;
  parts.services = services as Services;
  const results: (ToolOutput & { isError: boolean })[] = [];
  parts.sinks.push((record) => {
    if (record.event !== "tool_call" || !record.output) return;
    results.push({ ...record.output, isError: !record.ok });
  });
  const { status, error } = await answer(parts);
  if (!results[0]) throw new Error(`${name} gave no result: the run is ${status}, as ${error}`);
  return results[0];
}
