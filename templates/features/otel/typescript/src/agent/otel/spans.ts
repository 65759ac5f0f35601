/**
 * Turns the records of one run into spans, in the GenAI conventions.
 *
 * The spans of the run and its jobs end whenever a process lets go of the run, so that the trace
 * is whole during a pause too. What follows is a further span of the run, under the first.
 */

import type { JournalRecord, Stamp, ToolCalled, Turn } from "../events.js";
import type { Reply } from "../messages.js";
import { isInterruption, type Outcome, type Status } from "../outcome.js";
import type { Secrets } from "../secrets.js";
import { clip, toJson } from "../text.js";
import { CONTENT_CHARS, PROJECT, TOOL_NAME_CHARS } from "./constants.js";
import { Span } from "./span.js";

/** The conventions name the protocol's maker, whoever runs the server. */
const PROVIDERS: Record<string, string> = {
  Messages: "anthropic",
  ChatCompletions: "openai",
  Responses: "openai",
};

interface Ending {
  status: Status;
  answer: string;
  error?: string | null;
}

export class Spans {
  /** What to hide in content. If absent, no content is sent at all. */
  readonly #content: Secrets | undefined;
  #root: string | undefined;
  #openRun: Span | undefined;
  readonly #jobs = new Map<string, Span>();
  readonly #providers = new Map<string, string>();
  /** The requests in flight, by reservation. */
  readonly #turns = new Map<string, Span>();
  /** A turn whose reply may be the next record. */
  readonly #answered: Span[] = [];
  /** What is known of the calls that have no result yet, by id. */
  readonly #calls = new Map<string, Record<string, string | undefined>>();

  constructor(content: Secrets | undefined) {
    this.#content = content;
  }

  /** Takes in the run's next record, and gives the spans that it ends. */
  apply(record: JournalRecord): Span[] {
    if (record.event === "text" || record.event === "warning") return [];
    const ended = this.#answered.splice(0);
    switch (record.event) {
      case "taken":
        this.#run(record);
        break;
      case "job_started":
        this.#job(record).set("gen_ai.input.messages", this.#messages("user", record.input));
        break;
      case "preamble": {
        const provider = PROVIDERS[record.api] ?? record.api.toLowerCase();
        this.#providers.set(record.job, provider);
        const system = this.#shown(record.system);
        this.#job(record).set("gen_ai.provider.name", provider);
        this.#job(record).set("gen_ai.system_instructions", system && toJson([textPart(system)]));
        break;
      }
      case "reserved":
        this.#turns.set(record.reservation, this.#beginTurn(record, record.model));
        break;
      case "turn":
        (record.error === undefined ? this.#answered : ended).push(this.#endTurn(record));
        break;
      case "replied":
        this.#noteReply(record.reply, ended[0]);
        break;
      case "sandbox":
        this.#noteCall(record.call_id, "agent.call.decision", record.decision);
        break;
      case "tool_call":
        ended.push(this.#endCall(record));
        break;
      case "cap":
        this.#job(record).set("agent.cap", record.cap);
        break;
      case "job_ended": {
        const answer = record.submitted ? toJson(record.submitted) : record.text;
        const { status = "ok", error = null } = record.stopped ?? {};
        ended.push(this.#end(this.#job(record), record, { status, answer, error }));
        this.#jobs.delete(record.job);
        break;
      }
      case "ended":
        ended.push(...this.#endRun(record, record.outcome));
    }
    return ended;
  }

  /** The open span of the run, which `record` begins if there is none. */
  #run(record: Stamp): Span {
    if (!this.#openRun) {
      this.#openRun = new Span(record, "invoke_workflow", PROJECT, this.#root);
      this.#openRun.set("gen_ai.workflow.name", PROJECT);
      this.#root ??= this.#openRun.id;
    }
    return this.#openRun;
  }

  /** The same for the job of `record`. What belongs to no job is the run's. */
  #job(record: Stamp): Span {
    const open = record.job ? this.#jobs.get(record.job) : this.#run(record);
    if (open) return open;
    const span = new Span(record, "invoke_agent", record.role, this.#run(record).id);
    span.set("gen_ai.agent.name", record.role);
    span.set("gen_ai.provider.name", this.#providers.get(record.job));
    span.set("agent.job", record.job);
    span.set("agent.task_id", record.task_id);
    this.#jobs.set(record.job, span);
    return span;
  }

  #endRun(record: Stamp, outcome: Outcome): Span[] {
    const [run, jobs] = [this.#run(record), Array.from(this.#jobs.values())];
    this.#openRun = undefined;
    this.#jobs.clear();
    run.set("agent.run.tokens_spent", outcome.tokens_spent);
    run.set("agent.run.token_budget", outcome.token_budget);
    run.set("agent.run.cost_usd", outcome.cost_usd);
    const ended = jobs.map((job) => this.#end(job, record, { ...outcome, answer: "" }));
    return [...ended, this.#end(run, record, outcome)];
  }

  #end(span: Span, record: Stamp, { status, answer, error }: Ending): Span {
    span.set("agent.status", status);
    span.set("gen_ai.output.messages", this.#messages("assistant", answer, status));
    if (!isInterruption(status) && status !== "ok" && status !== "partial") {
      span.fail(status, this.#shown(error));
    }
    return span.endedBy(record);
  }

  #beginTurn(record: Stamp, model: string): Span {
    const span = new Span(record, "chat", model, this.#job(record).id);
    span.set("gen_ai.provider.name", this.#providers.get(record.job));
    span.set("gen_ai.request.model", model);
    return span;
  }

  /** Only turns have `gen_ai.usage`, so that its sum over a trace is what the run spent. */
  #endTurn(turn: Stamp & Turn): Span {
    const span = this.#turns.get(turn.reservation) ?? this.#beginTurn(turn, turn.model);
    this.#turns.delete(turn.reservation);
    span.set("gen_ai.request.max_tokens", turn.reserved_output);
    span.set("gen_ai.usage.input_tokens", turn.input_tokens ?? turn.reserved_input);
    span.set("gen_ai.usage.output_tokens", turn.output_tokens ?? turn.reserved_output);
    span.set("gen_ai.usage.cache_read.input_tokens", turn.cache_read_tokens);
    span.set("gen_ai.usage.cache_write.input_tokens", turn.cache_write_tokens);
    span.set("agent.turn.estimated", turn.input_tokens === null);
    span.set("agent.turn.cost_usd", turn.cost_usd);
    span.set("gen_ai.response.finish_reasons", turn.stop === undefined ? null : [turn.stop]);
    if (turn.error !== undefined) {
      span.fail(turn.lost ? "lost" : "model_error", this.#shown(turn.error));
    }
    return span.endedBy(turn);
  }

  #noteReply(reply: Reply, turn: Span | undefined): void {
    if (!this.#content) return;
    turn?.set("gen_ai.output.messages", this.#messages("assistant", reply.text, reply.stop_reason));
    for (const call of reply.calls) {
      this.#noteCall(call.id, "gen_ai.tool.call.arguments", this.#shown(toJson(call.arguments)));
    }
  }

  #noteCall(id: string, key: string, value: string | undefined): void {
    this.#calls.set(id, { ...this.#calls.get(id), [key]: value });
  }

  #endCall(call: Stamp & ToolCalled): Span {
    const tool = clip(call.tool, TOOL_NAME_CHARS);
    const span = new Span(call, "execute_tool", tool, this.#job(call).id);
    span.startMs -= call.ms;
    span.set("gen_ai.tool.name", tool);
    span.set("gen_ai.tool.call.id", call.call_id);
    span.set("gen_ai.tool.type", "function");
    span.set("agent.call.cached", call.cached);
    const known = this.#calls.get(call.call_id) ?? {};
    this.#calls.delete(call.call_id);
    for (const [key, value] of Object.entries(known)) span.set(key, value);
    const result = this.#shown(call.output?.text);
    if (call.ok) span.set("gen_ai.tool.call.result", result);
    else span.fail("tool_error", result);
    return span;
  }

  /** All content passes here. */
  #shown(text: string | null | undefined): string | undefined {
    return this.#content && text ? clip(this.#content.hide(text), CONTENT_CHARS) : undefined;
  }

  #messages(role: string, text: string, reason?: string): string | undefined {
    const shown = this.#shown(text);
    return shown && toJson([{ role, parts: [textPart(shown)], finish_reason: reason }]);
  }
}

function textPart(content: string): object {
  return { type: "text", content };
}
