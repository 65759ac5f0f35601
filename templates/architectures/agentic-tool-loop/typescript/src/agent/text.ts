const CUT_MARKER = " [cut]";
const encoder = new TextEncoder();

function byteLength(text: string): number {
  return encoder.encode(text).length;
}

/** The size of a value on the wire, escapes included. */
export function jsonBytes(value: unknown): number {
  return byteLength(JSON.stringify(value));
}

/** Replaces halves of characters, which JSON can carry but providers reject. */
export function wellFormed(text: string): string {
  return text.replace(/\p{Surrogate}/gu, "\ufffd");
}

/** The first `limit` characters. One character may take two of a string's units. */
export function head(text: string, limit: number): string {
  if (text.length <= limit) return text;
  return [...text.slice(0, 2 * Math.max(0, limit))].slice(0, limit).join("");
}

/** Cuts a text to `limit` characters, marker included. */
export function clip(text: string, limit: number, marker = CUT_MARKER): string {
  if (head(text, limit) === text) return text;
  return head(text, limit - marker.length) + head(marker, limit);
}

/**
 * Builds the fullest value that `fits`, by giving every text the same limit in bytes: short texts
 * stay whole and long ones give way. If nothing fits, it is the value with only markers left.
 */
export function clipEvenly<T>(
  texts: readonly string[],
  build: (texts: readonly string[]) => T,
  fits: (value: T) => boolean,
): T {
  const whole = build(texts);
  if (fits(whole)) return whole;
  const within = (bytes: number) => build(texts.map((text) => clipBytes(text, bytes)));
  let low = CUT_MARKER.length;
  let high = Math.max(...texts.map(byteLength));
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(within(middle))) low = middle;
    else high = middle - 1;
  }
  return within(low);
}

function clipBytes(text: string, limit: number): string {
  if (byteLength(text) <= limit) return text;
  const { read } = encoder.encodeInto(text, new Uint8Array(limit - CUT_MARKER.length));
  return text.slice(0, read) + CUT_MARKER;
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
