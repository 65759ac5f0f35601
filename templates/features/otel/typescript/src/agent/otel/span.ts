/** A span as plain data. Its ids come from the journal, so every process finds the same. */

import { createHash } from "node:crypto";
import type { Stamp } from "../events.js";

export type Attribute = string | number | boolean | string[];

export class Span {
  readonly traceId: string;
  readonly id: string;
  readonly parent: string | undefined;
  readonly name: string;
  /** It stands for a request to a model. */
  readonly isClient: boolean;
  readonly attributes: Record<string, Attribute> = {};
  startMs: number;
  endMs: number;
  /** Set if it failed. The text is empty unless content is sent. */
  error: string | undefined;

  /** The span of `operation` on `subject` that `record` begins. */
  constructor(record: Stamp, operation: string, subject: string, parent: string | undefined) {
    this.traceId = digest(record.run_id, 16);
    this.id = digest(`${record.run_id}/${record.job}/${record.seq}/${operation}`, 8);
    this.parent = parent;
    this.name = `${operation} ${subject}`;
    this.isClient = operation === "chat";
    this.startMs = Date.parse(record.ts);
    this.endMs = this.startMs;
    this.set("gen_ai.operation.name", operation);
    this.set("gen_ai.conversation.id", record.run_id);
  }

  /** A value that is absent is left out. */
  set(key: string, value: Attribute | null | undefined): void {
    if (value !== null && value !== undefined) this.attributes[key] = value;
  }

  fail(kind: string, message = ""): void {
    this.set("error.type", kind);
    this.error = message;
  }

  /** Two machines' clocks can differ, but no span ends before it starts. */
  endedBy(record: Stamp): Span {
    this.endMs = Math.max(Date.parse(record.ts), this.startMs);
    return this;
  }

  /** Whether its trace is among the `part` of all traces that is sent. */
  isSampled(part: number): boolean {
    return Number.parseInt(this.traceId.slice(-8), 16) < part * 2 ** 32;
  }
}

function digest(text: string, bytes: number): string {
  return createHash("sha256").update(text).digest().toString("hex", 0, bytes);
}
