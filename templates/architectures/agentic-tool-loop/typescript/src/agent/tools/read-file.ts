import { z } from "zod";
import { countLines, paced, readBlocks } from "../files.js";
import { clip, head } from "../text.js";
import { defineTool } from "./types.js";

export const readFileTool = defineTool({
  name: "read_file",
  description: "Read a text file in the workspace, from its first line or from start_line.",
  effect: "read",
  cacheable: true,
  schema: z.strictObject({ path: z.string(), start_line: z.int().min(1).optional() }),
  async handler({ path, start_line: startLine = 1 }, { workspace, charLimit, signal }) {
    const file = workspace.find(path);
    let text = "";
    for await (const block of paced(readBlocks(file), signal)) {
      text += block.text
        .split("\n")
        .slice(Math.max(0, startLine - block.line))
        .join("\n");
      if (head(text, charLimit) !== text) break;
    }
    if (text === "" && startLine > 1) throw new Error(`${path} has no line ${startLine}`);
    return { text: withContinuation(text, startLine, charLimit), sources: [file.path] };
  },
});

/** Cuts a text that is too long, and tells the model where to go on. */
function withContinuation(text: string, startLine: number, charLimit: number): string {
  const marker = (line: number) => `\n[cut: go on with start_line ${line}]`;
  const shown = head(text, charLimit - marker(startLine + charLimit).length);
  // A line that fills the whole result is skipped, or the model would get it again and again.
  return clip(text, charLimit, marker(startLine + Math.max(1, countLines(shown))));
}
