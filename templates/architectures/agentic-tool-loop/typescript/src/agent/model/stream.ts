/** Reads a response, as server-sent events or whole, up to a limit on its size. */

import type { IncomingMessage } from "node:http";
import { StringDecoder } from "node:string_decoder";
import { RESPONSE_BYTES } from "../constants.js";
import { endsWithin } from "../halt.js";
import { isObject, type JsonObject, parseJson } from "../text.js";
import { checkForError, unreadable } from "./failure.js";
import type { Piece, Protocol } from "./protocol.js";
import { ModelError, type OnText } from "./types.js";

/** A connection can serve the next request only if this one was read to its very end. */
const END_WAIT_MS = 50;

export async function readText(response: IncomingMessage): Promise<string> {
  let text = "";
  for await (const piece of piecesOf(response)) text += piece;
  return text;
}

/** The reply's JSON, whether or not the server streamed it. */
export async function readJson(
  response: IncomingMessage,
  protocol: Protocol,
  onText: OnText,
): Promise<JsonObject> {
  const isStream = response.headers["content-type"]?.startsWith("text/event-stream");
  const body = isStream
    ? await gather(response, protocol, onText)
    : objectIn(await readText(response));
  checkForError(body);
  return body;
}

async function gather(
  response: IncomingMessage,
  protocol: Protocol,
  onText: OnText,
): Promise<JsonObject> {
  const body: JsonObject = {};
  const events = new Events();
  const pieces = piecesOf(response);
  for (let isOpen = true; isOpen; ) {
    const next = await pieces.next();
    isOpen = !next.done;
    for (const data of events.take(next.value ?? "\n\n")) {
      const { text, isLast } = takeEvent(protocol, body, data);
      if (text) onText(text);
      if (!isLast) continue;
      await endsWithin(END_WAIT_MS, pieces.next());
      return body;
    }
  }
  if (!protocol.isWhole?.(body)) throw unreadable("stopped before its end");
  // The final figures may have been yet to come.
  return { ...body, usage: null };
}

async function* piecesOf(response: IncomingMessage): AsyncGenerator<string, undefined> {
  const decoder = new StringDecoder("utf8");
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > RESPONSE_BYTES) {
      const message = `the model server's reply is larger than ${RESPONSE_BYTES >> 20} MiB`;
      throw ModelError.costly(message, "never");
    }
    yield decoder.write(chunk);
  }
}

function takeEvent(protocol: Protocol, body: JsonObject, data: string): Piece {
  if (data === "[DONE]") return { isLast: true };
  const event = objectIn(data);
  checkForError(event);
  return protocol.gather(body, event);
}

function objectIn(text: string): JsonObject {
  const json = parseJson(text);
  if (!isObject(json)) throw unreadable("is unreadable");
  return json;
}

/** Splits text into the `data` of its events. */
class Events {
  /** The start of a line whose end has yet to come. */
  #unread = "";
  #data = "";

  take(piece: string): string[] {
    const lines = piece.split("\n");
    lines[0] = this.#unread + lines[0];
    this.#unread = lines.pop() ?? "";
    const events: string[] = [];
    for (const line of lines) {
      if (line.startsWith("data:")) this.#data += line.slice("data:".length).trim();
      if ((line !== "" && line !== "\r") || this.#data === "") continue;
      events.push(this.#data);
      this.#data = "";
    }
    return events;
  }
}
