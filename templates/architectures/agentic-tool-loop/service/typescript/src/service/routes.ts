/** The routes that `openapi.json` describes. */

import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { stream } from "hono/streaming";
import { messageOf } from "../agent/index.js";
import {
  listRuns,
  pageJson,
  Rejected,
  readJournal,
  readRun,
  readSpending,
  withJournal,
} from "../agent/store/index.js";
import { note } from "../agent-cli/output.js";
import { follow } from "./events.js";
import { guard } from "./guard.js";
import { document } from "./openapi.js";
import * as requests from "./requests.js";
import type { Runs } from "./runs.js";

/** The page carries the rest of its policy itself. */
const CONSOLE_HEADERS = {
  "content-security-policy": "frame-ancestors 'none'",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
};
/** A proxy must pass events on as they come. */
const STREAM_HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-store",
  "x-accel-buffering": "no",
};
const STATUSES = { invalid: 400, "not-found": 404, conflict: 409, "queue-full": 429 } as const;

export function runRoutes(runs: Runs): Hono {
  const { parts, store } = runs.engines;
  const { token, bodyLimitBytes: maxSize } = runs.settings;
  const onError = (c: Context) => c.json({ error: `the body is over ${maxSize} bytes` }, 413);
  const limitBody = bodyLimit({ maxSize, onError });

  const app = new Hono().onError(refusal);
  for (const path of ["/runs/*", "/spend", "/openapi.json"]) app.use(path, guard(token));

  app.post("/runs", limitBody, async (c) => {
    const body = await requests.readBody(c, requests.submission);
    return c.json(await runs.submit(body, requests.idempotencyKey(c)), 202);
  });

  app.get("/runs", async (c) => {
    const page = await listRuns(runs.reader, requests.pageSize(c), requests.cursor(c, "before"));
    return c.json(pageJson(page));
  });

  app.get("/runs/:id", async (c) => c.json(await runs.outcome(c.req.param("id"))));

  app.delete("/runs/:id", async (c) => {
    const id = c.req.param("id");
    const status = (await runs.cancel(id)) ? 202 : 200;
    return c.json(await runs.outcome(id), status);
  });

  app.post("/runs/:id/approvals/:callId", limitBody, async (c) => {
    const { id, callId } = c.req.param();
    await runs.decide(id, callId, await requests.readBody(c, requests.approval));
    return c.json(await runs.outcome(id), 202);
  });

  app.get("/runs/:id/journal", async (c) => {
    const after = requests.cursor(c, "after");
    const { run, records } = await readJournal(runs.reader, c.req.param("id"), after);
    return c.json(withJournal(run, records));
  });

  app.get("/runs/:id/events", async (c) => {
    const [after, wholeJournal] = [requests.lastEventId(c), requests.flag(c, "journal")];
    const { id: runId } = await readRun(runs.reader, c.req.param("id"));
    for (const [name, value] of Object.entries(STREAM_HEADERS)) c.header(name, value);
    return stream(c, async (body) => {
      for await (const events of follow(runs, { runId, after, wholeJournal })) {
        if (body.aborted) return;
        await body.write(events);
      }
    });
  });

  app.get("/spend", async (c) => {
    return c.json({ limits: await readSpending(store, parts.config.sharedLimits) });
  });

  const description = document(parts.resultType);
  app.get("/openapi.json", (c) => c.json(description));

  // The page is empty, and asks for the token itself.
  app.get("/console", (c) => {
    if (!parts.page) throw new HTTPException(404, { message: "this project has no console" });
    return c.html(parts.page(null), 200, CONSOLE_HEADERS);
  });
  return app;
}

/** Why a request was refused. A fault of the store goes to the log, and the caller may try again. */
function refusal(error: Error, c: Context): Response {
  if (error instanceof HTTPException) return c.json({ error: error.message }, error.status);
  if (error instanceof Rejected) return c.json({ error: error.message }, STATUSES[error.kind]);
  note(`error: ${messageOf(error)}`);
  return c.json({ error: "the store cannot be used now" }, 503);
}
