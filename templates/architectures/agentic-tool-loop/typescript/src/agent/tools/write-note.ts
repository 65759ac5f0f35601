import { lstat, mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { defineTool } from "./types.js";

export const writeNoteTool = defineTool({
  name: "write_note",
  description: "Save a text as a new file under notes/.",
  effect: "write",
  schema: z.strictObject({
    name: z
      .string()
      .max(100)
      .regex(/^\w[\w .-]*$/, "must be a plain file name"),
    text: z.string(),
  }),
  async handler({ name, text }, { workspace }) {
    const folder = join(workspace.root, "notes");
    const path = `notes/${name}`;
    try {
      await mkdir(folder, { recursive: true });
      if ((await lstat(folder)).isSymbolicLink()) throw new Error("notes/ is a symbolic link");
      // Exclusive creation neither overwrites a file nor follows a link.
      await writeFile(join(folder, name), text, { flag: "wx" });
    } catch (error) {
      const { code, syscall } = error as NodeJS.ErrnoException;
      throw code === "EEXIST" && syscall === "open" ? new Error(`${path} already exists`) : error;
    }
    return { text: `Saved ${path}`, sources: [path] };
  },
});
