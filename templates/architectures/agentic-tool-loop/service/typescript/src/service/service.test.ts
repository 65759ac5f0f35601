import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { environment, workspaceWith } from "../agent/tests/support.js";
import { createApp } from "../app.js";
import { createEngine, type Engine } from "./engine.js";
import { RunQueue } from "./queue.js";
import { runRoutes } from "./routes.js";
import { readServiceSettings } from "./settings.js";
import { type RunState, RunStore } from "./store.js";

/** An offline service. With `stuck`, its runs spend 500 tokens and then wait to be cancelled. */
function start(variables: Record<string, string> = {}, stuck = false) {
  const env = environment({ SERVICE_DATABASE: join(workspaceWith({}), "runs"), ...variables });
  const settings = readServiceSettings(env, "127.0.0.1");
  const engine = createEngine(env, true);
  const waitFirst: Engine["run"] = async (goal, options) => {
    options.onSpend?.(500);
    if (options.signal) await once(options.signal, "abort");
    return engine.run(goal, options);
  };
  const store = new RunStore(settings.database);
  onTestFinished(() => store.close());
  const queue = new RunQueue(stuck ? { ...engine, run: waitFirst } : engine, store, settings);
  const app = createApp().route("/runs", runRoutes(queue, settings));

  const post = (body: unknown, headers = {}, url = "/runs") =>
    app.request(url, {
      method: "POST",
      body: JSON.stringify(body),
      headers: { "content-type": "application/json", ...headers },
    });
  const submit = async (goal = "Why are there tides?") =>
    ((await (await post({ goal })).json()) as RunState).run_id;
  const events = async (id: string) => (await app.request(`/runs/${id}/events`)).text();
  return { app, queue, store, settings, post, submit, events };
}

test("a run streams its trace and ends with its outcome", async () => {
  const service = start({
    AGENT_WORKSPACE: workspaceWith({ "a.md": "The moon pulls the tides." }),
  });
  const id = await service.submit();

  expect(await service.events(id)).toMatch(/"event":"turn".*event: outcome/s);
  expect(await (await service.app.request(`/runs/${id}`)).json()).toMatchObject({
    status: "ok",
    answer: expect.stringContaining("The moon"),
  });
});

test("file tools see nothing until a workspace is set", async () => {
  const service = start();

  expect(await service.events(await service.submit())).toContain('"search_files","ok":false');
});

test("a full queue answers 429, and cancelling makes room", async () => {
  const service = start({ SERVICE_CONCURRENCY: "1", SERVICE_QUEUE_LIMIT: "1" }, true);
  const [first, second] = [await service.submit(), await service.submit()];
  expect((await service.post({ goal: "A third" })).status).toBe(429);

  expect((await service.app.request(`/runs/${first}`, { method: "DELETE" })).status).toBe(202);
  expect(await service.events(first)).toContain('"status":"cancelled"');
  await vi.waitFor(() => expect(service.queue.find(second)?.status).toBe("running"));
  await service.queue.drain();
});

test("a run past its deadline fails", async () => {
  const service = start({ SERVICE_RUN_TIMEOUT_SECONDS: "0.01" }, true);

  expect(await service.events(await service.submit())).toMatch(/"failed".*deadline/);
});

test("one process has the database, and after a crash its runs read failed", async () => {
  const service = start({}, true);
  const id = await service.submit();
  expect(() => new RunStore(service.settings.database)).toThrow("another process");

  service.store.close();
  const restarted = start({ SERVICE_DATABASE: service.settings.database });
  expect(restarted.queue.find(id)).toMatchObject({ status: "failed", tokens_spent: 500 });
});

test("bad requests and web pages start no run", async () => {
  const { post } = start({ SERVICE_BODY_LIMIT_BYTES: "100" });
  const sound = { goal: "Anything" };

  expect((await post(sound, { origin: "https://example.invalid" })).status).toBe(403);
  expect((await post(sound, {}, "http://example.invalid/runs")).status).toBe(403);
  expect((await post(sound, { "content-type": "text/plain" })).status).toBe(415);
  expect((await post({ goal: "x".repeat(100) })).status).toBe(413);
  expect(await (await post({ goal: 7 })).json()).toEqual({
    error: expect.stringContaining("goal"),
  });
});

test("a token is needed off loopback, and then on every request", async () => {
  expect(() => readServiceSettings({}, "0.0.0.0")).toThrow("SERVICE_TOKEN");
  const { post } = start({ SERVICE_TOKEN: "right" });

  expect((await post({}, { authorization: "Bearer wrong" })).status).toBe(401);
  expect((await post({}, { authorization: "Bearer right" })).status).toBe(400);
});
