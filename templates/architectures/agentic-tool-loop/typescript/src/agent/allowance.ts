/** Fits the next request to the tokens that are left. */

import { CLOSING_OUTPUT_TOKENS, LEAST_OUTPUT_TOKENS } from "./config.js";
import { type Conversation, LATER_REQUEST_MARGIN, MESSAGE_MARGIN } from "./conversation.js";
import type { Job } from "./job.js";
import type { Usage } from "./ledger.js";
import type { UserMessage } from "./model/types.js";
import { clipEvenly, jsonBytes } from "./text.js";

/**
 * Each token of a reply is paid for once as output. The next bound then holds it again as a
 * reported token and as about five bytes of history.
 */
const COST_OF_A_REPLY_TOKEN = 7;
/** Room for the frames of a reply and of a few clipped tool results. */
const NEXT_TURN_MARGIN = LATER_REQUEST_MARGIN + 24 * MESSAGE_MARGIN;

export interface Turn {
  job: Job;
  conversation: Conversation;
  /** What the model has yet to see. */
  message: UserMessage;
  isLastAllowed: boolean;
  maxOutputTokens: number;
}

export interface FittedTurn {
  message: UserMessage;
  /** The input's upper bound and the output's allowance. */
  worstCase: Usage;
}

/** A working turn if one fits, else a last turn, else nothing. */
export function fitTurn(turn: Turn, available: number): FittedTurn | undefined {
  const mayWork = turn.job.lastTurnNotice !== undefined && !turn.isLastAllowed;
  return (mayWork && fitWorkingTurn(turn, available)) || fitLastTurn(turn, available);
}

/** The fewest tokens with which a job is worth starting. */
export function leastTokens(turn: Turn): number {
  const input = turn.conversation.inputBound(turn.message);
  if (turn.job.lastTurnNotice === undefined) return input + closingOutput(turn);
  return costOfWorking(turn, input);
}

function fitWorkingTurn(turn: Turn, available: number): FittedTurn | undefined {
  const fits = (input: number) => costOfWorking(turn, input) <= available;
  // A job that holds back its last turn would sooner take that turn than work on clipped results.
  const message = turn.job.holdBackLastTurn ? turn.message : clipResults(turn, [], fits);
  const input = turn.conversation.inputBound(message);
  if (!fits(input)) return undefined;
  const room = turn.job.holdBackLastTurn
    ? Math.floor((available - input - costOfClosing(turn, input)) / COST_OF_A_REPLY_TOKEN)
    : available - input;
  return fitted(turn, message, input, room);
}

function fitLastTurn(turn: Turn, available: number): FittedTurn | undefined {
  const notice = turn.job.lastTurnNotice;
  const fits = (input: number) => input + closingOutput(turn) <= available;
  const message = clipResults(turn, notice === undefined ? [] : [notice], fits);
  const input = turn.conversation.inputBound(message);
  const room = available - input;
  return room < leastOutput(turn) ? undefined : fitted(turn, message, input, room);
}

/** The turn's message and `notices`, with its tool results cut until the input `fits`. */
function clipResults(turn: Turn, notices: string[], fits: (input: number) => boolean): UserMessage {
  const { results, texts } = turn.message;
  return clipEvenly<UserMessage>(
    results.map((result) => result.text),
    (clipped) => ({
      role: "user",
      results: results.map((result, index) => ({ ...result, text: clipped[index] ?? "" })),
      texts: [...texts, ...notices],
    }),
    (message) => fits(turn.conversation.inputBound(message)),
  );
}

/** The smallest useful turn, and a last one after it. */
function costOfWorking(turn: Turn, input: number): number {
  const perToken = turn.job.holdBackLastTurn ? COST_OF_A_REPLY_TOKEN : 1;
  return input + perToken * leastOutput(turn) + costOfClosing(turn, input);
}

function costOfClosing(turn: Turn, input: number): number {
  return input + jsonBytes(turn.job.lastTurnNotice ?? "") + NEXT_TURN_MARGIN + closingOutput(turn);
}

function fitted(turn: Turn, message: UserMessage, input: number, room: number): FittedTurn {
  const output = Math.min(turn.maxOutputTokens, room);
  return { message, worstCase: { input_tokens: input, output_tokens: output } };
}

function leastOutput(turn: Turn): number {
  return Math.min(LEAST_OUTPUT_TOKENS, turn.maxOutputTokens);
}

function closingOutput(turn: Turn): number {
  return Math.min(CLOSING_OUTPUT_TOKENS, turn.maxOutputTokens);
}
