/** Reads mcp.json. */

import { existsSync, readFileSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { z } from "zod";
import { LEAST_KEY_CHARS } from "../constants.js";
import { isKeyVariable } from "../endpoints.js";
import { type Env, projectFolder, SettingsError, variable } from "../environment.js";
import { fieldsOf, messageOf } from "../text.js";
import { INHERITED, INHERITED_ON_WINDOWS, LEAST_MILLISECONDS, SECRET_WORDS } from "./constants.js";

const SETTING = "AGENT_MCP_CONFIG";

type Texts = Record<string, string>;

export interface List {
  /** In the order of their names, less those that are disabled. */
  servers: Server[];
  secrets: string[];
  /** A variable that is not set. It stops only the programs that would start a server. */
  fault?: string;
}

export interface Server {
  name: string;
  transport: Program | { url: string; headers: Texts };
  /** The server's own names of the tools to offer. If absent, all are. */
  tools: string[] | undefined;
  /** The owner's word on which tools only read. A server's own hints are not trusted. */
  readOnly: boolean | string[];
  timeoutMs: number | undefined;
}

export interface Program {
  command: string;
  args: string[];
  env: Texts;
  folder: string;
}

const fileSchema = z.object({ mcpServers: z.record(z.string(), z.unknown()) });

const entrySchema = z.strictObject({
  type: z.string().optional(),
  command: z.string().optional(),
  args: z.array(z.string()).default([]),
  env: z.record(z.string(), z.string()).default({}),
  cwd: z.string().optional(),
  url: z.string().optional(),
  headers: z.record(z.string(), z.string()).default({}),
  tools: z.array(z.string()).optional(),
  readOnly: z
    .union([z.boolean(), z.array(z.string())], "expected true, false or a list of tool names")
    .default(false),
  timeout: z.number().positive("must be a number above 0").optional(),
  disabled: z.boolean().optional(),
  description: z.string().optional(),
});

export function readList(env: Env): List {
  const path = resolve(pathOf(env));
  const unread = `cannot read ${path} (${variable(SETTING)} sets the path)`;
  const text = within(unread, () => readFileSync(path, "utf8").trim());
  const { mcpServers } = within(`${path} is not valid`, () => check(fileSchema, JSON.parse(text)));
  const list: List = { servers: [], secrets: [] };
  for (const name of Object.keys(mcpServers).sort()) {
    // Nothing else of it is looked at, so that a faulty entry too can be switched off.
    if (fieldsOf(mcpServers[name]).disabled === true) continue;
    const place = `${path}: the server ${name}`;
    const variables = new Variables(env, list.secrets);
    list.servers.push(within(place, () => serverOf(name, mcpServers[name], path, variables)));
    if (variables.unset !== undefined) list.fault ??= `${place}: ${variables.unset} is not set`;
  }
  return list;
}

/** Never a list in the current folder, which could be a stranger's, and names programs. */
function pathOf(env: Env): string {
  const folder = projectFolder();
  const path = env.text(SETTING) ?? (folder && join(folder, "mcp.json"));
  if (path) return path;
  const advice = `set ${variable(SETTING)} to the path of one`;
  throw new SettingsError(`this program is installed without its mcp.json: ${advice}`);
}

function serverOf(name: string, fields: unknown, listPath: string, variables: Variables): Server {
  const entry = check(entrySchema, fields);
  const { tools, readOnly, timeout } = entry;
  return {
    name,
    transport: transportOf(entry, listPath, variables),
    tools: tools?.join() === "*" ? undefined : tools,
    readOnly,
    timeoutMs: timeout && (timeout >= LEAST_MILLISECONDS ? timeout : timeout * 1000),
  };
}

function transportOf(
  { type, command, args, env, cwd, url, headers }: z.infer<typeof entrySchema>,
  listPath: string,
  variables: Variables,
): Server["transport"] {
  const isLocal = command !== undefined || cwd !== undefined || hasAny(args) || hasAny(env);
  const isRemote = url !== undefined || hasAny(headers);
  if (command && !isRemote && ["stdio", "local"].includes(type ?? "stdio")) {
    return {
      command: variables.expand(command),
      args: args.map((text) => variables.expand(text)),
      env: { ...inherited(variables.env), ...variables.expandEach(env) },
      folder: resolve(dirname(listPath), variables.expand(cwd ?? "")),
    };
  }
  if (url !== undefined && !isLocal && ["http", "streamable-http"].includes(type ?? "http")) {
    const address = variables.expand(url);
    const isWeb = /^https?:\/\//i.test(address) && URL.canParse(address);
    if (!isWeb && !variables.unset) throw new Error("url must start with http:// or https://");
    return { url: address, headers: variables.expandEach(headers) };
  }
  throw new Error(
    "give either command, args, env and cwd (type stdio), or url and headers (type http)",
  );
}

function inherited(env: Env): Texts {
  const found: Texts = {};
  for (const [name] of env.all()) {
    const isInherited =
      process.platform === "win32"
        ? [...INHERITED, ...INHERITED_ON_WINDOWS].includes(name.toUpperCase())
        : INHERITED.includes(name);
    const value = isInherited && env.nonEmpty(name);
    if (value) found[name] = value;
  }
  return found;
}

/** Fills in `${NAME}` and `${NAME:-default}`. */
class Variables {
  readonly env: Env;
  readonly #secrets: string[];
  unset: string | undefined;

  constructor(env: Env, secrets: string[]) {
    this.env = env;
    this.#secrets = secrets;
  }

  expand(text: string): string {
    return text.replace(/\$\{([^}]*)(\}?)/g, (_, reference: string, closing: string) => {
      if (!closing) throw new Error("a ${ is not closed");
      return this.#valueOf(reference);
    });
  }

  expandEach(texts: Texts): Texts {
    const pairs = Object.entries(texts).map(([name, text]) => {
      const value = this.expand(text);
      if (SECRET_WORDS.some((word) => name.toLowerCase().includes(word))) {
        // The last word, since a server repeats a token without its "Bearer".
        this.#keepSecret(value.trim().split(/\s+/).pop() ?? "");
      }
      return [name, value];
    });
    return Object.fromEntries(pairs);
  }

  #valueOf(reference: string): string {
    const [, name = "", fallback] = /^(?:env:)?([^}]*?)(?::-([^}]*))?$/.exec(reference) ?? [];
    if (isKeyVariable(name.toUpperCase())) {
      throw new Error(`${name} is a model's key, which no server gets`);
    }
    const value = this.env.nonEmpty(name);
    this.#keepSecret(value ?? "");
    if ((value ?? fallback) === undefined) this.unset ??= name;
    return value ?? fallback ?? `$\{${name}}`;
  }

  /** A path is no secret, and a model that is not shown it cannot name the files there. */
  #keepSecret(value: string): void {
    const isPath = isAbsolute(value) && existsSync(value);
    if (value.length >= LEAST_KEY_CHARS && !isPath) this.#secrets.push(value);
  }
}

function hasAny(collection: object): boolean {
  return Object.keys(collection).length > 0;
}

function check<T>(schema: z.ZodType<T>, value: unknown): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path, message }) => [...path, message].join(": "));
  throw new Error(problems.join("; "));
}

function within<T>(place: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new SettingsError(`${place}: ${messageOf(error)}`);
  }
}
