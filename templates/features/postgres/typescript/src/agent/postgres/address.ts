/** Reads the store's URL. No error here repeats it, as it may hold a password. */

import { readFileSync } from "node:fs";
import type { ConnectionOptions } from "node:tls";

const MALFORMED =
  "its URL is malformed: write postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
  "and percent-encode any of @ / ? # % in the password";
const SSL_MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
/** The library gives these another meaning than PostgreSQL's own clients do. */
const TLS_PARAMETERS = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

export interface Address {
  connectionString: string;
  ssl: ConnectionOptions | false;
  /** Whether a server that has no TLS will do. */
  isTlsOptional: boolean;
  /** The host and port, for messages. */
  server: string;
}

export function parseAddress(text: string): Address {
  // Otherwise a part of the password would be taken for the host or the database.
  if (/:\/\/.*[@/?#].*@/.test(text) || !URL.canParse(text)) throw new Error(MALFORMED);
  const url = new URL(text);
  const mode = url.searchParams.get("sslmode") ?? "prefer";
  if (!SSL_MODES.includes(mode)) {
    throw new Error("sslmode must be disable, allow, prefer, require, verify-ca or verify-full");
  }
  const isTlsOptional = mode === "allow" || mode === "prefer";
  const ssl = mode !== "disable" && tlsOptions(url, mode);
  for (const name of TLS_PARAMETERS) url.searchParams.delete(name);
  const server = `${url.hostname}:${url.port || 5432}`;
  return { connectionString: url.href, ssl, isTlsOptional, server };
}

/** The checks that PostgreSQL's own clients make for each `sslmode`. */
function tlsOptions(url: URL, mode: string): ConnectionOptions {
  const contents = (name: string) => {
    const file = url.searchParams.get(name);
    return file === null || file === "system" ? undefined : readFileSync(file);
  };
  const options = {
    ca: contents("sslrootcert"),
    cert: contents("sslcert"),
    key: contents("sslkey"),
  };
  // Without `host`, Node would take a certificate for localhost as one for any IP address.
  if (mode === "verify-full") return { ...options, host: url.hostname.replace(/[[\]]/g, "") };
  const checksIssuer =
    mode === "verify-ca" || (mode === "require" && url.searchParams.has("sslrootcert"));
  if (checksIssuer && !options.ca) {
    throw new Error("name a file in sslrootcert, or use sslmode=verify-full");
  }
  return { ...options, rejectUnauthorized: checksIssuer, checkServerIdentity: () => undefined };
}
