import { lstatSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import * as prompts from "../prompts.js";
import { defineTool } from "./types.js";

export const writeNoteTool = defineTool({
  name: "write_note",
  description: prompts.WRITE_NOTE_TOOL,
  effect: "write",
  schema: z.strictObject({
    name: z.string().describe("A file name, such as findings.md."),
    text: z.string(),
  }),
  async handler({ name, text }, { workspace }) {
    if (!/^[\p{Alphabetic}\p{N}][\p{Alphabetic}\p{N}_. -]*$/u.test(name)) {
      throw new Error(
        "the name must start with a letter or digit, and hold only those, spaces and - _ .",
      );
    }
    const folder = join(workspace.root, "notes");
    if (lstatSync(folder, { throwIfNoEntry: false })?.isSymbolicLink()) {
      throw new Error("notes/ is a symbolic link");
    }
    const note = `notes/${name}`;
    try {
      await mkdir(folder, { recursive: true });
      // Fails on anything that is already there, a link included.
      await writeFile(join(folder, name), text, { flag: "wx" });
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      throw new Error(`cannot create ${note}: ${code === "EEXIST" ? "it exists" : code}`);
    }
    return { text: `Saved ${note}`, sources: [note] };
  },
});
