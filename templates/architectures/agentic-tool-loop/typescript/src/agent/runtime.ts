/** The parts, checked and connected. All runs of a program share one of these. */

import { RUN_LIMIT_SETTING, type Tariff } from "./budget/ledger.js";
import { FREE, readPrices } from "./budget/prices.js";
import { type AgentConfig, hasLimits, MEMORY } from "./config.js";
import { type Endpoint, endpointOf } from "./endpoints.js";
import { SettingsError, variable } from "./environment.js";
import { HttpModel, type Model } from "./model/index.js";
import type { Parts } from "./parts.js";
import { type Database, type Store, storeOn } from "./store/index.js";
import { Sqlite } from "./store/sqlite.js";
import { jsonSchemaOf, specOf } from "./tools/types.js";

export interface Runtime {
  readonly parts: Parts;
  readonly config: AgentConfig;
  readonly model: Model;
  readonly store: Store;
  /** By role. */
  readonly tariffs: ReadonlyMap<string, Tariff>;
  /** Closes the parts, and with them the connections that the runtime opened. */
  close(): Promise<void>;
}

/** Finds every fault of the settings now, before any request. */
export async function openRuntime(
  parts: Parts,
  roles: readonly string[],
  standIn: Model,
): Promise<Runtime> {
  const { config, resultType } = parts;
  const endpoints = new Map(roles.map((role) => [role, endpointOf(config, role)]));
  const tariffs = tariffsOf(config, endpoints);
  for (const source of parts.toolSources) source.check?.();
  // This throws for a schema that JSON cannot describe.
  parts.tools.forEach(specOf);
  if (resultType && jsonSchemaOf(resultType).type !== "object") {
    throw new SettingsError("the result type must have named fields");
  }
  const model = config.offline ? standIn : (parts.model ?? openModel(parts, endpoints));
  const store = await openStore(parts);
  return { parts, config, model, store, tariffs, close: () => parts.close() };
}

function openModel(parts: Parts, endpoints: ReadonlyMap<string, Endpoint>): Model {
  const model = new HttpModel(parts.config, endpoints);
  parts.onExit.push(() => model.close());
  return model;
}

/** A store that this opens is closed with the parts. */
export async function openStore(parts: Parts): Promise<Store> {
  if (parts.store) return parts.store;
  const setting = variable("AGENT_STORE");
  const place = parts.config.store ?? MEMORY;
  if (place === MEMORY && hasLimits(parts.config.sharedLimits)) {
    throw new SettingsError(`a limit across runs cannot hold in memory: set ${setting} to a file`);
  }
  try {
    const store = await storeOn(await connect(parts, place));
    parts.onExit.push(() => store.close());
    return store;
  } catch (error) {
    // A mistyped password can be anywhere in a URL.
    const shown = place.replace(/(:\/\/)[\s\S]*/, "$1");
    const why = parts.secrets.hideIn(error);
    throw new SettingsError(`cannot open the store ${shown} (${setting}): ${why}`);
  }
}

async function connect(parts: Parts, place: string): Promise<Database> {
  if (place === MEMORY) return Sqlite.inMemory();
  if (!place.includes("://")) return Sqlite.open(place);
  const scheme = place.slice(0, place.indexOf("://"));
  const driver = parts.drivers.get(scheme);
  if (!driver) throw new Error(`this project has no driver for ${scheme}://`);
  return driver(place);
}

function tariffsOf(
  config: AgentConfig,
  endpoints: ReadonlyMap<string, Endpoint>,
): Map<string, Tariff> {
  const prices = readPrices(config.modelsFile);
  const limits = {
    [RUN_LIMIT_SETTING]: config.runLimit,
    AGENT_DAY_LIMIT_USD: config.sharedLimits.day,
    AGENT_MONTH_LIMIT_USD: config.sharedLimits.month,
    AGENT_ACCOUNT_DAY_LIMIT_USD: config.sharedLimits.accountDay,
  };
  const limit = Object.entries(limits).find(([, usd]) => usd !== undefined)?.[0];
  const tariffs = new Map<string, Tariff>();
  for (const [role, endpoint] of endpoints) {
    const model = config.offline ? "offline" : endpoint.model;
    const price = config.offline ? FREE : prices.get(model);
    if (limit && !price) {
      throw new SettingsError(
        `${variable(limit)} is set, but ${model} has no price: ` +
          `add it to models.json, or to a file that ${variable("AGENT_MODELS")} names`,
      );
    }
    tariffs.set(role, { api: endpoint.api, model, price });
  }
  return tariffs;
}
