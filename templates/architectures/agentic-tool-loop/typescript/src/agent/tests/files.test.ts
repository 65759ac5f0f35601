import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { callTool, workspaceWith } from "./support.js";

/** A workspace inside an ignored folder, with every kind of file that must stay unseen. */
function guardedWorkspace(): Record<string, string> {
  const parent = workspaceWith({
    ".gitignore": "*.log\ninside/\n",
    "outside.txt": "secret",
    "inside/.env": "secret",
    "inside/run.log": "secret",
    "inside/docs/.gitignore": "drafts/\n!kept.log\n",
    "inside/docs/drafts/plan.md": "secret",
    "inside/docs/kept.log": "first\nNo SECRET here\n",
  });
  symlinkSync(join(parent, "outside.txt"), join(parent, "inside/way-out"));
  symlinkSync(join(parent, "inside/run.log"), join(parent, "inside/way-round"));
  return { AGENT_WORKSPACE: join(parent, "inside") };
}

test("listing and searching pass over what is hidden, ignored or outside", async () => {
  const settings = guardedWorkspace();

  expect((await callTool("list_files", {}, settings)).text).toBe("docs/kept.log");
  expect(await callTool("search_files", { query: "secret" }, settings)).toMatchObject({
    text: "docs/kept.log:2: No SECRET here",
    sources: ["docs/kept.log"],
  });
});

test.each([
  ".env",
  "run.log",
  "docs/drafts/plan.md",
  "../outside.txt",
  "way-out",
  "way-round",
  "docs",
])("read_file refuses %s", async (path) => {
  expect(await callTool("read_file", { path }, guardedWorkspace())).toMatchObject({
    isError: true,
  });
});

test("a large file is searched to its end, and read page by page", async () => {
  const lines = Array.from({ length: 30_000 }, (_, index) => `line ${index + 1} (é)`);
  const settings = { AGENT_WORKSPACE: workspaceWith({ "big.txt": lines.join("\n") }) };

  const found = await callTool("search_files", { query: "29999 (É" }, settings);
  expect(found.text).toBe("big.txt:29999: line 29999 (é)");

  const { text } = await callTool("read_file", { path: "big.txt", start_line: 20_000 }, settings);
  const next = Number(/start_line (\d+)\]$/.exec(text)?.[1]);
  expect(text.startsWith(lines.slice(19_999, next - 1).join("\n"))).toBe(true);
  expect(next).toBeGreaterThan(20_000);
});

test("write_note creates files under notes/ and nothing else", async () => {
  const settings = { AGENT_WORKSPACE: workspaceWith({}), AGENT_SANDBOX_MODE: "allow" };
  const write = (name: string, text: string) => callTool("write_note", { name, text }, settings);

  expect(await write("a.md", "first")).toMatchObject({ isError: false });
  expect(await write("a.md", "second")).toMatchObject({ isError: true });
  expect(await write("../b.md", "outside")).toMatchObject({ isError: true });
  expect(readFileSync(join(settings.AGENT_WORKSPACE, "notes/a.md"), "utf8")).toBe("first");
});
