import { z } from "zod";
import * as prompts from "../prompts.js";
import type { Entry } from "../workspace.js";
import { defineTool, type Line, listing } from "./types.js";

export const listFilesTool = defineTool({
  name: "list_files",
  description: prompts.LIST_FILES_TOOL,
  effect: "read",
  cacheable: true,
  schema: z.strictObject({ path: z.string().nullish().describe("Only under this folder.") }),
  handler({ path }, context) {
    const { workspace } = context;
    return listing(namesOf(workspace.files(workspace.find(path ?? "."))), context);
  },
});

function* namesOf(files: Iterable<Entry>): Generator<Line[]> {
  for (const { path } of files) yield [{ text: path, source: path }];
}
