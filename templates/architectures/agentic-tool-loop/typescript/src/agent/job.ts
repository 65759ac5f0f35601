/** What the loop is given. */

import { openingBound } from "./budget/pacing.js";
import type { Submit } from "./submit.js";
import type { Toolbox } from "./toolbox.js";
import { specOf, type ToolSpec } from "./tools/types.js";

/** One conversation with a model, from its first message to its answer. */
export interface Job {
  /** Picks the server and the model. */
  role: string;
  system: string;
  input: string;
  tools: Toolbox;
  maxTurns: number;
  /** The setting that would raise `maxTurns`, if there is one. */
  turnsSetting?: string;
  /** A valid call to one of these ends the job. */
  submits: readonly Submit[];
  /** If set, plain text is no answer, and only this many replies may miss the first of `submits`. */
  corrections?: number;
  lastTurn?: LastTurn;
  /** Its text is the run's answer, and goes to the sinks as it comes. */
  streams: boolean;
}

/** Warns the model when its turns or its budget are about to run out. */
export interface LastTurn {
  notice: string;
  /** Keeps that turn affordable, at the price of shorter replies before it. */
  heldBack: boolean;
}

/** The tools that the model is shown. */
export function toolSpecs(job: Job): ToolSpec[] {
  return [...job.tools.tools.map(specOf), ...job.submits.map(({ spec }) => spec)];
}

/** An upper bound on the input tokens of the job's first request. */
export function firstInput(job: Job): number {
  return openingBound(job.system, toolSpecs(job), job.input);
}
