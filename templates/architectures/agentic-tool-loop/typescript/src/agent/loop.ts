/**
 * The one tool loop: ask the model, run its calls, and go on until it answers or a cap is hit.
 *
 * The loop keeps no state. Each step reads the job's transcript and adds events to it, so a job
 * that is resumed takes the very step that was next.
 */

import { mend } from "./arguments.js";
import { variable } from "./environment.js";
import type { Job } from "./job.js";
import { type Call, isEmpty, type Reply } from "./messages.js";
import { type Finished, finishedWith, Stopped, stoppedBy } from "./outcome.js";
import * as prompts from "./prompts.js";
import type { Run } from "./run.js";
import type { Runtime } from "./runtime.js";
import type { Latest } from "./transcript.js";
import { Turns } from "./turn.js";

/** Never throws: whatever goes wrong is in the result. */
export async function runLoop(runtime: Runtime, job: Job, run: Run): Promise<Finished> {
  const finished = await new Loop(runtime, job, run).untilDone().catch(stoppedBy);
  const { turns, evidence, cap } = run.journal.transcript;
  const forced = cap ? ({ status: "partial", error: cap.error } as const) : null;
  return { ...finished, turns, evidence: [...evidence], stopped: finished.stopped ?? forced };
}

/** How the job ended, or nothing to go on. */
type Step = Promise<Finished | undefined>;

class Loop {
  readonly #job: Job;
  readonly #run: Run;
  readonly #turns: Turns;

  constructor(runtime: Runtime, job: Job, run: Run) {
    this.#job = job;
    this.#run = run;
    this.#turns = new Turns(runtime, job, run);
  }

  async untilDone(): Promise<Finished> {
    await this.#turns.begin();
    while (true) {
      const { latest } = this.#run.journal.transcript;
      const finished = await (latest ? this.#actOn(latest) : this.#turns.take());
      if (finished) return finished;
    }
  }

  async #actOn({ reply, loweredBy }: Latest): Step {
    const stopped = await this.#deadEnd(reply, loweredBy);
    if (stopped) return { ...stoppedBy(stopped), text: reply.text };
    if (isEmpty(reply)) return this.#nudge(reply);
    if (reply.calls.length > 0) return this.#answerCalls(reply.calls);
    if (this.#job.corrections === undefined) return finishedWith({ text: reply.text });

    const text = `${prompts.MUST_SUBMIT} ${this.#job.submits[0]?.spec.name}`;
    this.#allowCorrection(text);
    return this.#say(text);
  }

  /** Why the conversation cannot go on from `reply`, if it cannot. */
  async #deadEnd(reply: Reply, loweredBy: string | null): Promise<Stopped | undefined> {
    const { state, transcript } = this.#run.journal;
    if (state.book.overbilled) return new Stopped("budget-exceeded", state.book.overbilled);
    if (reply.stop === "unusable") {
      return Stopped.failed(`the model stopped with the reason ${reply.stop_reason}`);
    }
    const wasNudged = transcript.emptyReplies > 1;
    const isCutOff = reply.stop === "cut_off" && reply.calls.length === 0;
    if (!isCutOff || (isEmpty(reply) && !wasNudged)) return undefined;

    const what = "the answer was cut off";
    if (loweredBy) return this.#turns.caps.exceed(loweredBy, `${what} where the budget ended`);
    return Stopped.failed(`${what}: raise ${variable("AGENT_MAX_OUTPUT_TOKENS")}`);
  }

  /** Allows one reply that holds nothing. */
  #nudge(reply: Reply): Step {
    if (this.#run.journal.transcript.emptyReplies > 1) {
      throw Stopped.failed("the model sent a second empty reply");
    }
    const hasOnlyThought = reply.stop === "cut_off";
    return this.#say(hasOnlyThought ? prompts.BE_BRIEF : prompts.EMPTY_REPLY);
  }

  async #answerCalls(all: readonly Call[]): Step {
    const { submitted, calls } = this.#takeSubmission(all);
    if (!submitted) {
      this.#allowCorrection(calls.find(({ fault }) => fault)?.fault ?? "it called another tool");
      // After the last turn nobody would learn what the calls did.
      await this.#turns.caps.checkCount();
    }
    await this.#job.tools.callAll(calls, this.#run);
    if (!submitted) return undefined;
    return finishedWith({ submitted: submitted.arguments, submitted_to: submitted.name });
  }

  /** The first valid call to a submit tool, and the calls that need a result: invalid ones too. */
  #takeSubmission(all: readonly Call[]): { submitted: Call | undefined; calls: Call[] } {
    let submitted: Call | undefined;
    const calls: Call[] = [];
    for (const call of all) {
      const submit = this.#job.submits.find(({ spec }) => spec.name === call.name);
      if (!submit || call.fault !== null) {
        calls.push(call);
        continue;
      }
      const mended = { ...call, arguments: mend(call.arguments, submit.spec.input_schema) };
      const fault = submit.check(mended.arguments);
      if (fault === undefined) submitted ??= mended;
      else calls.push({ ...mended, fault });
    }
    return { submitted, calls };
  }

  /** Fails a job that must submit, once too many replies have neither done so nor used a tool. */
  #allowCorrection(reason: string): void {
    const { corrections, tools } = this.#job;
    if (corrections === undefined) return;
    const { called } = this.#run.journal.transcript;
    const misses = called.filter((names) => !names.some((name) => tools.has(name))).length;
    if (misses > corrections)
      throw Stopped.failed(`${misses} invalid replies, the last: ${reason}`);
  }

  async #say(text: string): Step {
    await this.#run.journal.append({ event: "said", text });
    return undefined;
  }
}
