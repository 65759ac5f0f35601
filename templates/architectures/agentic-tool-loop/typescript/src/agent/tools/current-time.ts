import { z } from "zod";
import { defineTool } from "./types.js";

export const currentTimeTool = defineTool({
  name: "current_time",
  description: "The current date and time in UTC.",
  effect: "read",
  schema: z.strictObject({}),
  handler: () => new Date().toISOString(),
});
