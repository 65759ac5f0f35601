import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { streamSSE } from "hono/streaming";
import { z } from "zod";
import { describeIssues, messageOf } from "../agent/index.js";
import { guard } from "./guard.js";
import type { RunQueue } from "./queue.js";
import type { ServiceSettings } from "./settings.js";

const requestSchema = z.strictObject({
  goal: z.string().refine((goal) => goal.trim() !== "", "must not be blank"),
});

export function runRoutes(queue: RunQueue, { token, bodyLimitBytes }: ServiceSettings): Hono {
  const stateOf = (id: string) => {
    const state = queue.find(id);
    if (!state) throw new HTTPException(404, { message: "no such run" });
    return state;
  };
  const limitBody = bodyLimit({
    maxSize: bodyLimitBytes,
    onError: (c) => c.json({ error: `the body is over ${bodyLimitBytes} bytes` }, 413),
  });

  return new Hono()
    .use(guard(token))
    .post("/", limitBody, async (c) => {
      const goal = await readGoal(c);
      if (queue.isDraining) throw new HTTPException(503, { message: "the service is stopping" });
      if (queue.isFull) throw new HTTPException(429, { message: "the queue is full" });
      return c.json({ run_id: queue.submit(goal) }, 202);
    })
    .get("/:id", (c) => c.json(stateOf(c.req.param("id"))))
    .delete("/:id", (c) => {
      const id = c.req.param("id");
      const status = queue.cancel(id) ? 202 : 200;
      return c.json(stateOf(id), status);
    })
    .get("/:id/events", (c) => {
      const { run_id } = stateOf(c.req.param("id"));
      return streamSSE(c, async (stream) => {
        const left = new AbortController();
        stream.onAbort(() => left.abort());
        for await (const event of queue.follow(run_id, left.signal)) await stream.writeSSE(event);
      });
    });
}

async function readGoal(c: Context): Promise<string> {
  if (!/^application\/json\s*(;|$)/i.test(c.req.header("content-type") ?? "")) {
    throw new HTTPException(415, { message: "the content type must be application/json" });
  }
  const body = await c.req.json().catch((error) => {
    throw new HTTPException(400, { message: `the body is not JSON: ${messageOf(error)}` });
  });
  const parsed = requestSchema.safeParse(body);
  if (!parsed.success) throw new HTTPException(400, { message: describeIssues(parsed.error) });
  return parsed.data.goal;
}
