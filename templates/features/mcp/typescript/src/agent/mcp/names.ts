/** MCP allows names that providers do not, so the model is shown mended ones. */

import { createHash } from "node:crypto";
import { DIGEST_CHARS, NAME_CHARS } from "./constants.js";
import type { Server } from "./list.js";

const STEM_CHARS = NAME_CHARS - DIGEST_CHARS - 1;

/** `name` in the letters that every provider takes, and unlike each of its `siblings`. */
export function legalName(name: string, siblings: readonly string[] = []): string {
  const plain = cleaned(name);
  const hasTwin = () => siblings.some((other) => other !== name && cleaned(other) === plain);
  const fits = plain.length >= 1 && plain.length <= NAME_CHARS;
  return fits && (plain === name || !hasTwin()) ? plain : withDigest(name);
}

export function fullName(server: Server, tool: string): string {
  return `${cleaned(server.name)}__${tool}`;
}

/** Whether `server` could offer a tool as `name`, as far as mcp.json tells. */
export function mayOffer(server: Server, name: string): boolean {
  if (!server.tools) return name.startsWith(stem(fullName(server, "")));
  const names = server.tools.map((tool) => fullName(server, tool));
  return names.some((full) => name === legalName(full) || name === withDigest(full));
}

function cleaned(name: string): string {
  return Array.from(name, (letter) => (/^[\w-]$/.test(letter) ? letter : "_")).join("");
}

function stem(name: string): string {
  return cleaned(name).slice(0, STEM_CHARS);
}

function withDigest(name: string): string {
  return `${stem(name)}_${createHash("sha256").update(name).digest("hex").slice(0, DIGEST_CHARS)}`;
}
