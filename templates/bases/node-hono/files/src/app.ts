import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";

/** The routes. Every error is answered as `{"error": "..."}`. */
export function createApp(): Hono {
  const app = new Hono();
  app.get("/health", (c) => c.json({ status: "ok" }));
  app.notFound((c) => c.json({ error: "no such route" }, 404));
  app.onError((error, c) => {
    if (error instanceof HTTPException) return c.json({ error: error.message }, error.status);
    console.error(error);
    return c.json({ error: "internal error" }, 500);
  });
  return app;
}
