import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import type { Hono } from "hono";
import type { Address } from "./address.js";

/** How long open requests get to finish at shutdown. */
const GRACE_MS = 5_000;
const IDLE_SWEEP_MS = 50;

/** Work that goes on beside the requests, for as long as the server listens. */
export interface Background {
  start(): void;
  shutDown(): Promise<void>;
}

/** Serves until SIGINT or SIGTERM. It then stops listening, and lets work and requests end. */
export async function serve(app: Hono, { host, port }: Address, background?: Background) {
  // The handlers stay: Ctrl-C arrives twice, from the terminal and again through npm.
  const stopped = new Promise((stop) => process.on("SIGINT", stop).on("SIGTERM", stop));
  const server = createServer(getRequestListener(app.fetch));
  await once(server.listen(port, host), "listening");
  background?.start();
  const bound = server.address() as AddressInfo;
  console.error(`listening on http://${isIPv6(host) ? `[${host}]` : host}:${bound.port}`);

  await stopped;
  const closed = once(server.close(), "close");
  await background?.shutDown();
  // A connection that is kept alive would stay open after its last response.
  const sweep = setInterval(() => server.closeIdleConnections(), IDLE_SWEEP_MS);
  await Promise.race([closed, sleep(GRACE_MS)]);
  clearInterval(sweep);
}
