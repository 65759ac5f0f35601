import { z } from "zod";
import { collectLines, type Line } from "../files.js";
import type { Entry } from "../workspace.js";
import { defineTool } from "./types.js";

export const listFilesTool = defineTool({
  name: "list_files",
  description: "List the files in the workspace, or under one of its folders.",
  effect: "read",
  cacheable: true,
  schema: z.strictObject({ path: z.string().optional() }),
  handler({ path = "." }, context) {
    const { workspace } = context;
    return collectLines(namesOf(workspace.files(workspace.find(path))), context, "No files.");
  },
});

function* namesOf(files: Iterable<Entry>): Generator<Line[]> {
  for (const { path } of files) yield [{ text: path, source: path }];
}
