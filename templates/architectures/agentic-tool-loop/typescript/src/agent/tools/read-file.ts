import { z } from "zod";
import * as prompts from "../prompts.js";
import { charCount, head } from "../text.js";
import { countLineBreaks, paced, readBlocks } from "../text-file.js";
import { defineTool } from "./types.js";

/** Room for the line that says where to read on. */
const NOTE_CHARS = 80;

export const readFileTool = defineTool({
  name: "read_file",
  description: prompts.READ_FILE_TOOL,
  effect: "read",
  cacheable: true,
  schema: z.strictObject({
    path: z.string(),
    start_line: z.int().min(1).nullish(),
    start_column: z.int().min(1).nullish(),
  }),
  async handler({ path, start_line, start_column }, { workspace, secrets, charLimit, signal }) {
    const file = workspace.find(path);
    const start = start_line ?? 1;
    const columns = (start_column ?? 1) - 1;
    let read = "";
    for await (const { text, line } of paced(readBlocks(file.absolute), signal)) {
      read +=
        line >= start
          ? text
          : text
              .split("\n")
              .slice(start - line)
              .join("\n");
      // A character takes up to two units, and the rest leaves no secret cut in half.
      if (read.length / 4 > charLimit + columns) break;
    }
    if (read === "" && start > 1) throw new Error(`there is no line ${start}`);

    const text = secrets.hide(read);
    const [skipped = ""] = head(text, columns).split("\n", 1);
    const shown = page(text.slice(skipped.length), start, charCount(skipped), charLimit);
    return { text: shown, sources: [file.path, path] };
  },
});

/** All of `text` if it fits, else its beginning and the place at which to go on. */
function page(text: string, start: number, skipped: number, limit: number): string {
  if (head(text, limit).length === text.length || limit <= NOTE_CHARS) return text;
  const shown = head(text, limit - NOTE_CHARS);
  const lines = countLineBreaks(shown);
  const column = skipped + limit - NOTE_CHARS + 1;
  const place = lines === 0 ? `${start} and start_column ${column}` : start + lines;
  return `${shown}\n[cut: go on with start_line ${place}]`;
}
