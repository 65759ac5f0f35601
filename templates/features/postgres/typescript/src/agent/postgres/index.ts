/** The store on PostgreSQL, for several machines. Only the driver is here: the logic is in `store/`. */

import type { Parts } from "../parts.js";
import { parseAddress } from "./address.js";
import { Postgres } from "./driver.js";

export function plugIn(parts: Parts): void {
  const open = async (url: string) => new Postgres(parseAddress(url));
  parts.drivers.set("postgres", open).set("postgresql", open);
}
