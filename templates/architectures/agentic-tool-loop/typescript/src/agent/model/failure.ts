/** What a failed attempt cost, and whether to try again. */

import { messageOf } from "../text.js";

/** `now` is for a request that has been corrected, and does not count as a failure. */
type Retry = "never" | "later" | "now";

const RETRIED_STATUSES = [408, 409, 429];
const UNAVAILABLE_STATUSES = [503, 529];
/** The system calls and TLS errors that come before anything is sent. */
const CONNECTING_CALLS = ["getaddrinfo", "connect"];
const HANDSHAKE_ERRORS = /CERT|^EPROTO$|^UNABLE_TO_VERIFY/;

export class ModelFailure extends Error {
  /** Whether the server surely billed nothing. If not, the whole reservation is charged. */
  readonly free: boolean;
  readonly retry: Retry;
  readonly waitSeconds: number | undefined;

  constructor(message: string, free: boolean, retry: Retry, waitSeconds?: number) {
    super(message);
    this.free = free;
    this.retry = retry;
    this.waitSeconds = waitSeconds;
  }
}

/** The errors of both SDKs have this shape once a server has answered. */
export function isHttpError(
  error: unknown,
): error is Error & { status: number; headers?: Headers } {
  return error instanceof Error && "status" in error && typeof error.status === "number";
}

export function classifyFailure(error: unknown): ModelFailure {
  if (error instanceof ModelFailure) return error;
  if (!isHttpError(error)) {
    const cause = rootCause(error);
    const message = `the model request failed: ${messageOf(cause) || messageOf(error)}`;
    return new ModelFailure(message, neverSent(cause), "later");
  }
  const { status, headers } = error;
  const advice = headers?.get("x-should-retry");
  const usually = status >= 500 || RETRIED_STATUSES.includes(status);
  return new ModelFailure(
    `the model server answered ${error.message}`,
    status < 500 || UNAVAILABLE_STATUSES.includes(status),
    advice === "true" || (usually && advice !== "false") ? "later" : "never",
    requestedWait(headers),
  );
}

function rootCause(error: unknown): unknown {
  if (error instanceof AggregateError) return rootCause(error.errors[0]);
  return error instanceof Error && error.cause ? rootCause(error.cause) : error;
}

function neverSent(cause: unknown): boolean {
  if (!(cause instanceof Error)) return false;
  const { code = "", syscall = "" } = cause as NodeJS.ErrnoException;
  return CONNECTING_CALLS.includes(syscall) || HANDSHAKE_ERRORS.test(code);
}

function requestedWait(headers: Headers | undefined): number | undefined {
  const after = headers?.get("retry-after") ?? "";
  const readings = [
    Number.parseFloat(headers?.get("retry-after-ms") ?? "") / 1000,
    after === "" ? Number.NaN : Number(after),
    (Date.parse(after) - Date.now()) / 1000,
  ];
  const seconds = readings.find((reading) => !Number.isNaN(reading));
  return seconds === undefined ? undefined : Math.max(0, seconds);
}
