/** Reads mcp.json: which servers there are, and what each may be told. */

import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import { z } from "zod";
import { type AgentConfig, isModelKeyVariable, PREFIX, SettingsError } from "../config.js";
import { describeIssues } from "../schema.js";
import { messageOf } from "../text.js";

/** A server's own word that a tool only reads is not taken: the owner lists them. */
const readOnly = z.union([z.boolean(), z.array(z.string())]).default(false);

const listSchema = z.object({ mcpServers: z.record(z.string(), z.looseObject({})) });

function entrySchemas(config: AgentConfig) {
  const text = z.string().transform((value, context) =>
    value.replace(/\$\{([^}]*)\}/g, (_reference, name: string) => {
      const found = config.variable(name);
      if (isModelKeyVariable(name))
        context.addIssue(`${name} is a model key, which no server gets`);
      else if (found === undefined) context.addIssue(`${name} is not set`);
      return found ?? "";
    }),
  );
  const texts = z.record(z.string(), text).default({});
  return {
    stdio: z.strictObject({
      type: z.literal("stdio").optional(),
      command: z.string().min(1),
      args: z.array(text).default([]),
      env: texts,
      readOnly,
    }),
    http: z.strictObject({
      type: z.enum(["http", "streamable-http"]).optional(),
      url: text.pipe(z.url({ protocol: /^https?$/ })),
      headers: texts,
      readOnly,
    }),
  };
}

type Schemas = ReturnType<typeof entrySchemas>;

export type ServerEntry = z.infer<Schemas["stdio" | "http"]> & { name: string; cwd: string };

export function readServerList(config: AgentConfig): ServerEntry[] {
  const file = resolve(config.mcpConfig ?? join(projectFolder(), "mcp.json"));
  try {
    const { mcpServers } = check(listSchema, JSON.parse(readFileSync(file, "utf8").trim()), "");
    const { stdio, http } = entrySchemas(config);
    return Object.entries(mcpServers).map(([name, fields]) => {
      const where = `server ${name}: `;
      const entry = "url" in fields ? check(http, fields, where) : check(stdio, fields, where);
      return { ...entry, name, cwd: dirname(file) };
    });
  } catch (error) {
    throw new SettingsError(`${file}: ${messageOf(error)}`);
  }
}

/** Found from the program, not the current folder: a stranger's mcp.json would run commands. */
function projectFolder(): string {
  const [program = ""] = (process.argv[1] ?? "").split(`${sep}node_modules${sep}`);
  for (let folder = program; folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, "package.json"))) return folder;
  }
  throw new SettingsError(`no package.json above the program: set ${PREFIX}_AGENT_MCP_CONFIG`);
}

function check<T>(schema: z.ZodType<T>, value: unknown, where: string): T {
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw new Error(where + describeIssues(parsed.error));
  return parsed.data;
}
