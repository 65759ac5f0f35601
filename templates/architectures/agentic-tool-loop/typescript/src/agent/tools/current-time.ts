import { z } from "zod";
import * as prompts from "../prompts.js";
import { defineTool } from "./types.js";

export const currentTimeTool = defineTool({
  name: "current_time",
  description: prompts.CURRENT_TIME_TOOL,
  effect: "read",
  schema: z.strictObject({}),
  handler: () => new Date().toISOString().replace(/\.\d+/, ""),
});
