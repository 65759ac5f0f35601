import { expect, test } from "vitest";
import { createApp } from "./app.js";

test("GET /health says ok", async () => {
  const response = await createApp().request("/health");

  expect(response.status).toBe(200);
  expect(await response.json()).toEqual({ status: "ok" });
});

test("an unknown route is a JSON error", async () => {
  const response = await createApp().request("/absent");

  expect(response.status).toBe(404);
  expect(await response.json()).toEqual({ error: "no such route" });
});
