/** Makes a server's tools into tools like any other. */

import { isDeepStrictEqual } from "node:util";
import { clip, fieldsOf, itemsOf, type JsonObject, messageOf, textOf, toJson } from "../text.js";
import type { ToolDefinition } from "../tools/types.js";
import type { Connection } from "./connection.js";
import { DESCRIPTION_CHARS } from "./constants.js";
import { fullName, legalName } from "./names.js";
import { schemaOf } from "./schema.js";

/** The tools to offer, whose names are added to those `taken`. An odd one costs only itself. */
export function offeredBy(
  connection: Connection,
  taken: Set<string>,
  warn: (problem: string) => void,
): ToolDefinition<JsonObject>[] {
  const { sdk, server, listed } = connection;
  const ownNames = listed.map(({ name }) => textOf(name));
  const readOnly = Array.isArray(server.readOnly) ? server.readOnly : [];
  for (const wanted of [...(server.tools ?? []), ...readOnly]) {
    if (!ownNames.includes(wanted)) warn(`it has no tool ${wanted}`);
  }
  const siblings = ownNames.map((name) => fullName(server, name));
  // It keeps all that it has compiled, so it must not outlast the run.
  const validators = new sdk.AjvJsonSchemaValidator();
  const tools: ToolDefinition<JsonObject>[] = [];
  for (const remote of listed) {
    const ownName = remote.name;
    if (typeof ownName !== "string") {
      warn("a tool with no name is left out");
      continue;
    }
    if (server.tools && !server.tools.includes(ownName)) continue;
    const name = legalName(fullName(server, ownName), siblings);
    try {
      const { shown, parser } = schemaOf(remote.inputSchema, validators);
      if (taken.has(name)) throw new Error(`another has the name ${name}`);
      taken.add(name);
      tools.push({
        name,
        description: clip(textOf(remote.description) || ownName, DESCRIPTION_CHARS),
        effect: server.readOnly === true || readOnly.includes(ownName) ? "read" : "write",
        schema: parser,
        jsonSchema: shown,
        handler: (input, { signal }) => connection.call(remote, input, signal).then(outputOf),
      });
    } catch (error) {
      warn(`the tool ${ownName} is left out: ${messageOf(error)}`);
    }
  }
  return tools;
}

function outputOf({ content, structuredContent: data = null, isError }: JsonObject): string {
  const parts = itemsOf(content).map((block) => textIn(fieldsOf(block)));
  if (data !== null && !parts.some((part) => repeats(part, data))) parts.push(toJson(data));
  if (isError === true) throw new Error(parts.join("\n"));
  return parts.join("\n");
}

/** Most servers give their data twice: as text too, whole or without a wrapper of one field. */
function repeats(text: string, data: unknown): boolean {
  const inner = Object.values(fieldsOf(data));
  const forms = inner.length === 1 ? [data, ...inner] : [data];
  if (forms.includes(text)) return true;
  try {
    return forms.some((form) => isDeepStrictEqual(form, JSON.parse(text)));
  } catch {
    return false;
  }
}

function textIn(block: JsonObject): string {
  const { uri, text } = fieldsOf(block.resource);
  if (block.type === "text") return textOf(block.text);
  if (block.type === "resource_link") return textOf(block.uri);
  if (block.type === "resource" && typeof text === "string") return `${textOf(uri)}\n${text}`;
  // As text, an image or a sound would cost thousands of tokens and say nothing.
  return `[${textOf(block.type)} left out]`;
}
