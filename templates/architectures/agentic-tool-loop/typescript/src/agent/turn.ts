/** One model turn: fit the request to its caps, reserve, stream, settle, and retry. */

import { isDeepStrictEqual } from "node:util";
import { inputBound } from "./budget/pacing.js";
import { usageOf } from "./budget/usage.js";
import { LEAST_HISTORY_BYTES } from "./constants.js";
import type { RunEvent } from "./events.js";
import { Caps } from "./fitting.js";
import { type Job, toolSpecs } from "./job.js";
import { type Conversation, discard, type Reply, renewIds } from "./messages.js";
import { ModelError, ModelRequest, type ModelResponse } from "./model/types.js";
import { Stopped } from "./outcome.js";
import * as prompts from "./prompts.js";
import { Retries } from "./retry.js";
import type { Run } from "./run.js";
import type { Runtime } from "./runtime.js";
import { freshInput, summaryRequest } from "./summary.js";

/** With `outrun`, other runs have spent what the request was fitted to. */
type Attempt = "answered" | "outrun" | ModelError;

/** The means to pay for one job's turns. */
export class Turns {
  readonly caps: Caps;
  readonly #runtime: Runtime;
  readonly #job: Job;
  readonly #run: Run;

  constructor(runtime: Runtime, job: Job, run: Run) {
    this.caps = new Caps(runtime.config, job, run);
    this.#runtime = runtime;
    this.#job = job;
    this.#run = run;
  }

  /** Starts the job unless it has started, and records its preamble if that is new. */
  async begin(): Promise<void> {
    const { journal, ledger } = this.#run;
    const { role, system, input } = this.#job;
    const { api, model } = ledger.tariff(role);
    const preamble = { api, model, system, tools: toolSpecs(this.#job) };
    const events: RunEvent[] = [];
    if (journal.transcript.input === undefined) events.push({ event: "job_started", input });
    if (!isDeepStrictEqual(preamble, this.caps.conversation.preamble)) {
      events.push({ event: "preamble", ...preamble });
    }
    await journal.append(...events);
  }

  /** Adds one reply to the transcript. */
  async take(): Promise<undefined> {
    const { caps } = this;
    await caps.checkCount();
    const retries = new Retries(this.#runtime.config);
    while (true) {
      if (caps.nearsWindow()) await this.#summarise();
      // A failed attempt may have cost something, so each one is fitted afresh.
      const { output, loweredBy } = await caps.fit();
      const attempt = await this.#attempt(
        caps.conversation,
        output,
        this.#job.streams,
        (reply) => ({
          event: "replied",
          reply: this.#mended(reply),
          lowered_by: loweredBy,
        }),
      );
      if (attempt === "answered") return;
      if (attempt === "outrun") continue;
      if (attempt.retry === "shortened" && caps.hasHistory()) await this.#summarise();
      else await this.#run.halt.sleep(retries.waitAfter(attempt));
    }
  }

  /** Pays for a summary of the conversation, and starts a fresh one from it. */
  async #summarise(): Promise<void> {
    const { caps } = this;
    const { journal, ledger, halt } = this.#run;
    const retries = new Retries(this.#runtime.config);
    const restarted = ({ stop, text }: Reply): RunEvent | undefined =>
      stop === "unusable" || text.trim() === ""
        ? undefined
        : { event: "restarted", input: freshInput(journal.transcript, text) };
    let size = Infinity;
    while (true) {
      const room = await ledger.room();
      // What it leaves must still buy a turn of about the same size.
      const fits = (input: number) => caps.allowance.working(room, input, false) !== undefined;
      const { request, bytes } = summaryRequest(caps.conversation, size, fits);
      const input = inputBound(request);
      const most = caps.allowance.last(room, input);
      if (most === undefined) throw await caps.outOfRoom(room, input);
      const attempt = await this.#attempt(
        request,
        Math.min(most, caps.replyRoom()),
        false,
        restarted,
      );
      if (attempt === "answered") return;
      if (attempt === "outrun") continue;
      if (attempt.retry === "shortened" && bytes > LEAST_HISTORY_BYTES)
        size = Math.floor(bytes / 2);
      else await halt.sleep(retries.waitAfter(attempt));
    }
  }

  /**
   * The only place where a request is sent, and it cannot be reached without a reservation.
   * `keep` makes of the reply the event that is stored with its cost, if it is of any use.
   */
  async #attempt(
    conversation: Conversation,
    allowance: number,
    streams: boolean,
    keep: (reply: Reply) => RunEvent | undefined,
  ): Promise<Attempt> {
    const { journal, ledger, halt, terms } = this.#run;
    const { model, parts } = this.#runtime;
    const settle = await ledger.reserve(usageOf(inputBound(conversation), allowance));
    if (!settle) return "outrun";
    const asker = { role: this.#job.role, taskId: journal.taskId, goal: terms.goal };
    const request = new ModelRequest(asker, conversation, allowance);

    let response: ModelResponse;
    try {
      response = await halt.unlessAborted((signal) => {
        const onText = (text: string) => {
          if (streams && !signal.aborted) journal.announce({ event: "text", text });
        };
        return model.send(request, onText, signal);
      });
    } catch (thrown) {
      const error =
        thrown instanceof ModelError
          ? thrown
          : ModelError.costly(parts.secrets.hideIn(thrown), "never");
      await settle(error.billed, { error: error.message });
      if (thrown instanceof Stopped) throw thrown;
      return error;
    }

    const { reply, usage } = response;
    const isPastWindow = reply.stop === "window_full";
    const bought = isPastWindow ? undefined : keep(reply);
    if (bought) {
      await settle(usage, { stop: reply.stop_reason }, bought);
      return "answered";
    }
    const error = `the model stopped with the reason ${reply.stop_reason} and nothing to use`;
    await settle(usage, { error });
    return new ModelError(error, usage, isPastWindow ? "shortened" : "backoff");
  }

  /** `reply` as a server will take it back. */
  #mended(reply: Reply): Reply {
    const { wireIds } = this.#run.journal.transcript;
    const ids = new Set<string>();
    const calls = reply.calls.map((made) => {
      const call = renewIds(made, (id) => wireIds.has(id) || ids.has(id));
      ids.add(call.wire_id);
      // Arguments that were cut short can still look whole.
      return reply.stop === "cut_off" ? discard(call, prompts.CALL_CUT_OFF) : call;
    });
    return { ...reply, calls };
  }
}
