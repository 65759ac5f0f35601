import type { Environment } from "../agent/index.js";
import { createEngine } from "./engine.js";
import { RunQueue } from "./queue.js";
import { runRoutes } from "./routes.js";
import { readServiceSettings } from "./settings.js";
import { RunStore } from "./store.js";

/** The routes under /runs, and what to await before the process ends. Throws on a bad setting. */
export function openRunService(env: Environment, host: string) {
  const settings = readServiceSettings(env, host);
  const engine = createEngine(env, settings.offline);
  const queue = new RunQueue(engine, new RunStore(settings.database), settings);
  return { routes: runRoutes(queue, settings), drain: () => queue.drain() };
}
