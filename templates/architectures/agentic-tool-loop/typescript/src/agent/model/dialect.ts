/** Where a Chat Completions server departs from the protocol, as learnt from its refusals. */

import { UNSUPPORTED_PHRASES } from "../constants.js";

/** Some servers silently ignore one of these and some the other, so both are sent at first. */
export const CAP_FIELDS = ["max_tokens", "max_completion_tokens"];

export interface Dialect {
  /** One of `CAP_FIELDS`. It is never both, so a request is never sent without a cap. */
  refusedCap: string | undefined;
  refusesStreamOptions: boolean;
  refusesUserAfterTool: boolean;
}

export const STANDARD: Dialect = {
  refusedCap: undefined,
  refusesStreamOptions: false,
  refusesUserAfterTool: false,
};

/** Learns from a refusal, in lower case. Nothing is ever unlearnt, so retries end. */
export function learn(known: Dialect, refusal: string): Dialect {
  const names = (words: string) => refusal.includes(words);
  const dialect = { ...known };
  dialect.refusesUserAfterTool ||= names("'user' after role 'tool'");
  // A cap that is refused for its value must stay, or the reply would have none.
  if (UNSUPPORTED_PHRASES.some(names)) {
    dialect.refusesStreamOptions ||= names("stream_options");
    // The first that is named is the culprit, and the second the advice.
    const named = CAP_FIELDS.filter(names).sort((a, b) => refusal.indexOf(a) - refusal.indexOf(b));
    dialect.refusedCap ??= named[0];
  }
  return dialect;
}
