/** One model turn. Retries happen here, not in the SDKs, so that the ledger sees every attempt. */

import { setTimeout as sleep } from "node:timers/promises";
import { type FittedTurn, fitTurn, type Turn } from "./allowance.js";
import {
  type AgentConfig,
  ATTEMPTS_PER_TURN,
  FIRST_BACKOFF_SECONDS,
  LONGEST_RETRY_WAIT_SECONDS,
} from "./config.js";
import { withDeadline } from "./deadline.js";
import type { JobContext } from "./job.js";
import { NO_USAGE, totalOf, type Usage } from "./ledger.js";
import { classifyFailure, ModelFailure } from "./model/failure.js";
import type { Reply } from "./model/types.js";
import { clip } from "./text.js";

const ERROR_CHARS = 600;

export interface TakenTurn {
  reply: Reply;
  /** Whether the budget left the reply less room than the settings do. */
  lowered: boolean;
}

/** Returns nothing if no request fits the budget, and throws once the attempts are used up. */
export async function takeTurn(
  turn: Turn,
  config: AgentConfig,
  context: JobContext,
): Promise<TakenTurn | undefined> {
  let failures = 0;
  while (true) {
    context.signal.throwIfAborted();
    const fitted = fitTurn(turn, context.ledger.available);
    if (!fitted) return undefined;

    const reply = await attempt(turn, fitted, config, context);
    if (!(reply instanceof ModelFailure)) {
      turn.conversation.addAnswered(fitted.message, reply.usage ?? fitted.worstCase);
      return { reply, lowered: fitted.worstCase.output_tokens < turn.maxOutputTokens };
    }
    if (reply.retry === "now") continue;
    failures += 1;
    if (reply.retry === "never" || failures === ATTEMPTS_PER_TURN) throw reply;
    await sleep(secondsToWait(reply, failures) * 1000, undefined, { signal: context.signal });
  }
}

async function attempt(
  { conversation }: Turn,
  { message, worstCase }: FittedTurn,
  config: AgentConfig,
  { ledger, trace, signal }: JobContext,
): Promise<Reply | ModelFailure> {
  const settle = ledger.reserve(worstCase);
  const record = (billed: Usage | undefined, ending: { stop: string } | { error: string }) => {
    settle(billed ?? worstCase);
    trace({
      event: "turn",
      reserved_input: worstCase.input_tokens,
      reserved_output: worstCase.output_tokens,
      input_tokens: billed?.input_tokens ?? null,
      output_tokens: billed?.output_tokens ?? null,
      charged: totalOf(billed ?? worstCase),
      ...ending,
    });
  };

  let reply: Reply;
  try {
    reply = await withDeadline(config.requestTimeoutSeconds, signal, (deadline) =>
      conversation.model.send(conversation.request(message), worstCase.output_tokens, deadline),
    );
  } catch (error) {
    const failure = classifyFailure(error);
    failure.message = clip(config.scrub(failure.message), ERROR_CHARS);
    record(failure.free ? NO_USAGE : undefined, { error: failure.message });
    return failure;
  }
  record(reply.usage, { stop: reply.stopReason });
  return reply;
}

function secondsToWait({ message, waitSeconds }: ModelFailure, failures: number): number {
  if (waitSeconds === undefined) {
    return FIRST_BACKOFF_SECONDS * 2 ** (failures - 1) * (1 - Math.random() / 4);
  }
  if (waitSeconds > LONGEST_RETRY_WAIT_SECONDS) {
    throw new Error(
      `${message}; the server asks to wait ${Math.round(waitSeconds)} s before a retry, ` +
        `which is over the limit of ${LONGEST_RETRY_WAIT_SECONDS} s`,
    );
  }
  return waitSeconds;
}
