/** The one tool loop: ask the model, run its calls, send back the results. */

import { leastTokens, type Turn } from "./allowance.js";
import { Conversation } from "./conversation.js";
import type { Job, JobContext, JobResult } from "./job.js";
import type { Reply, ToolCall, UserMessage } from "./model/types.js";
import { EMPTY_REPLY_NUDGE } from "./prompts.js";
import { checkArguments, describeTool } from "./schema.js";
import type { Session } from "./session.js";
import { messageOf } from "./text.js";
import { type TakenTurn, takeTurn } from "./turn.js";

type Ending<T> = Pick<JobResult<T>, "status"> & Partial<JobResult<T>>;

/** Never throws: whatever goes wrong is in the result. */
export async function runLoop<T>(
  session: Session,
  job: Job<T>,
  context: JobContext,
): Promise<JobResult<T>> {
  const loop = new Loop(session, job, context);
  const ending = await loop.run().catch((error): Ending<T> => {
    if (context.signal.aborted) return { status: "cancelled", error: "the run was cancelled" };
    return { status: "failed", error: messageOf(error) };
  });
  if (ending.status === "budget-exceeded") context.trace({ event: "cap", cap: "tokens" });
  if (ending.status === "turn-cap") context.trace({ event: "cap", cap: "turns" });
  const error = ending.error ? session.config.scrub(ending.error) : null;
  return { text: "", turns: loop.turns, evidence: loop.evidence, ...ending, error };
}

/** The fewest tokens with which `runLoop` can do a job. */
export function quoteJob(session: Session, job: Job): number {
  return leastTokens(firstTurn(session, job));
}

class Loop<T> {
  turns = 0;
  readonly evidence: JobResult["evidence"] = [];
  readonly #session: Session;
  readonly #job: Job<T>;
  readonly #context: JobContext;
  readonly #callIds = new Set<string>();
  #nudged = false;
  /** Why the last submission was sent back. */
  #rejection: string | undefined;

  constructor(session: Session, job: Job<T>, context: JobContext) {
    this.#session = session;
    this.#job = job;
    this.#context = context;
  }

  async run(): Promise<Ending<T>> {
    const { ledger } = this.#context;
    let turn = firstTurn(this.#session, this.#job);
    while (this.turns < this.#job.maxTurns) {
      turn.isLastAllowed = this.turns + 1 === this.#job.maxTurns;
      const taken = await takeTurn(turn, this.#session.config, this.#context);
      if (!taken) {
        const shortfall = `the ${ledger.available} tokens left of ${ledger.budget} buy no more turns`;
        return { status: "budget-exceeded", error: ledger.overrun ?? shortfall };
      }
      this.turns += 1;
      const next = await this.#respond(turn, taken);
      if ("status" in next) return next;
      turn = { ...turn, message: next };
    }
    const cause = this.#rejection ? `; the last try was sent back: ${this.#rejection}` : "";
    return { status: "turn-cap", error: `no result within ${this.turns} turns${cause}` };
  }

  /** Decides what a reply leads to: the end of the job, or the next message. */
  async #respond(turn: Turn, { reply, lowered }: TakenTurn): Promise<Ending<T> | UserMessage> {
    const { text, stop, stopReason } = reply;
    if (stop === "refused") return { status: "failed", text, error: "the model refused" };
    if (stop === "failed")
      return { status: "failed", text, error: `the model stopped: ${stopReason}` };

    const calls = this.#repair(reply);
    const keep = () => turn.conversation.addReply({ role: "assistant", wire: reply.wire, calls });
    if (calls.length > 0) {
      keep();
      return this.#answerCalls(calls, turn.isLastAllowed);
    }
    if (stop === "cut-off") {
      const limit = lowered ? "what was left of the budget" : "the output limit";
      const status = lowered ? "budget-exceeded" : "failed";
      return { status, text, error: `the answer was cut off by ${limit}` };
    }
    if (stop === "paused") {
      keep();
      return say();
    }
    if (text.trim() === "") {
      if (this.#nudged) return { status: "failed", error: "the model sent two empty replies" };
      this.#nudged = true;
      return say(EMPTY_REPLY_NUDGE);
    }
    if (!this.#job.submission?.required) return { status: "ok", text };
    keep();
    this.#rejection = `plain text is not accepted: call ${this.#job.submission.name}`;
    return say(this.#rejection);
  }

  /** Providers reject a history with missing or repeated ids, or with broken arguments. */
  #repair({ calls, stop }: Reply): ToolCall[] {
    return calls.map((call) => {
      let { id } = call;
      for (let n = this.#callIds.size; !id || this.#callIds.has(id); n += 1) id = `call_${n}`;
      this.#callIds.add(id);
      if (stop !== "cut-off") return { ...call, id };
      return { ...call, id, input: {}, defect: "the call was cut off by the output limit" };
    });
  }

  async #answerCalls(calls: ToolCall[], isLastAllowed: boolean): Promise<Ending<T> | UserMessage> {
    const { submission, tools } = this.#job;
    let accepted: Ending<T> | undefined;
    const toRun = calls.flatMap((call) => {
      if (!submission || call.name !== submission.name) return [call];
      try {
        const submitted = checkArguments(submission.schema, call);
        accepted ??= { status: "ok", submitted };
        return [];
      } catch (error) {
        this.#rejection = messageOf(error);
        return [{ ...call, defect: this.#rejection }];
      }
    });
    // Calls whose results nobody would read are not run, unless a submission may rest on them.
    if (!accepted && (isLastAllowed || this.#context.ledger.overrun)) return say();

    const results = await this.#session.toolbox.run(toRun, tools, this.#context);
    this.evidence.push(...results.filter((result) => !result.isError));
    return accepted ?? { role: "user", results, texts: [] };
  }
}

function firstTurn(session: Session, job: Job): Turn {
  const tools = session.toolbox.tools.filter((tool) => job.tools.includes(tool.name));
  const offered = job.submission ? [...tools, job.submission] : tools;
  return {
    job,
    conversation: new Conversation(session.model(job.role), job.system, offered.map(describeTool)),
    message: say(job.prompt),
    isLastAllowed: false,
    maxOutputTokens: session.config.maxOutputTokens,
  };
}

function say(...texts: string[]): UserMessage {
  return { role: "user", results: [], texts };
}
