/** Who works on the runs that the service has accepted. */

import type { Engines } from "./engines.js";
import type { ServiceSettings } from "./settings.js";

/** Marks the runs that a service accepted. It carries on no others. */
export const ORIGIN = "service";

export type OpenCarrier = (engines: Engines, settings: ServiceSettings) => Promise<Carrier>;

/**
 * The store has every fact before a carrier hears of it, and a process can die in between. So a
 * carrier also looks in the store for runs that wait.
 */
export interface Carrier {
  /** The service listens. One that could not must not have taken any run. */
  start(): void;
  /** The run is new, or one of its calls was decided. */
  wake(runId: string): void;
  /** The run was asked to cancel. */
  cancel(runId: string): void;
  /** Leaves whatever is unfinished to the next process. */
  stop(): Promise<void>;
}
