/** Tools that end a job by handing in data: a result, a plan or a report. */

import type { z } from "zod";
import { checkArguments } from "./arguments.js";
import { RESULT_CORRECTIONS } from "./constants.js";
import * as prompts from "./prompts.js";
import { messageOf } from "./text.js";
import { specOf, type ToolSpec } from "./tools/types.js";

export const SUBMIT_RESULT = "submit_result";

export interface Submit {
  spec: ToolSpec;
  /** Says why arguments are refused, if they are. The model is told, and may try again. */
  check(input: unknown): string | undefined;
}

export function defineSubmit<T>(
  name: string,
  description: string,
  schema: z.ZodType<T>,
  check: (value: T) => string | undefined = () => undefined,
): Submit {
  return {
    spec: specOf({ name, description, schema }),
    check(input) {
      try {
        return check(checkArguments(schema, input));
      } catch (error) {
        return messageOf(error);
      }
    },
  };
}

/** The fields that have a job end with a result, if there is a type for one. */
export function resultSubmits(type?: z.ZodType): { submits: Submit[]; corrections?: number } {
  if (!type) return { submits: [] };
  const submit = defineSubmit(SUBMIT_RESULT, prompts.SUBMIT_RESULT_TOOL, type);
  return { submits: [submit], corrections: RESULT_CORRECTIONS };
}
