import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calling, saying } from "../index.js";
import { answer, inOrder, lastResults, partsWith, workspaceWith } from "./support.js";

const AN_ERROR = /^Error: /;

/** A workspace in which `docs/open.md` is visible and every other file is not. */
function fixture(more: Record<string, string> = {}) {
  const folder = workspaceWith({
    "workspace/docs/open.md": "first\nThe SECRET is out.\n",
    "workspace/docs/.gitignore": "draft.md\n",
    "workspace/docs/draft.md": "secret",
    "workspace/.env": "secret",
    "workspace/id_rsa": "secret",
    "workspace/build/log.txt": "secret",
    ".gitignore": "/workspace/build/\n!.env\n",
    "outside.txt": "secret",
    ...more,
  });
  const root = join(folder, "workspace");
  const call = async (tool: string, input: object) => {
    const model = inOrder(calling(tool, input), saying("Done."));
    const parts = partsWith(model, { AGENT_WORKSPACE: root });
    parts.unseenFiles.push("!.github");
    await answer(parts);
    return lastResults(model)[0];
  };
  const read = (path: string) => call("read_file", { path });
  const note = (name: string, text: string) => call("write_note", { name, text });
  return { root, call, read, note };
}

test("hidden, ignored and outside files are out of sight", async () => {
  const { call, read } = fixture();

  expect(await call("list_files", {})).toBe("docs/open.md");
  expect(await call("search_files", { query: "secret" })).toBe(
    "docs/open.md:2: The SECRET is out.",
  );
  for (const path of ["docs/draft.md", ".env", "build/log.txt", "../outside.txt"]) {
    expect(await read(path), path).toMatch(AN_ERROR);
  }
});

test("an ignore file above the repository does not hold", async () => {
  const { root, read } = fixture({ ".gitignore": "*\n" });
  mkdirSync(join(root, ".git"));

  expect(await read("docs/open.md")).toContain("first");
  expect(await read("docs/draft.md")).toMatch(AN_ERROR);
});

test("a workspace that is ignored as a whole can still be seen", async () => {
  const { call } = fixture({ ".gitignore": "workspace/\n*.txt\n" });

  expect(await call("list_files", {})).toBe("docs/open.md");
});

test("a hidden folder can be shown", async () => {
  const { read } = fixture({ "workspace/.github/ci.yml": "on: push" });

  expect(await read(".github/ci.yml")).toBe("on: push");
});

test.skipIf(process.platform === "win32")("a link leads nowhere that is out of sight", async () => {
  const { root, read, note } = fixture();

  for (const [link, target] of Object.entries({ a: "../outside.txt", b: ".env", notes: ".." })) {
    symlinkSync(target, join(root, link));
    expect(await read(link), target).toMatch(AN_ERROR);
  }
  expect(await note("escape.md", "text")).toMatch(AN_ERROR);
});

test("a long file is read in pages", async () => {
  const { root, call } = fixture();
  const lines = Array.from({ length: 50_000 }, (_, index) => `line ${index + 1}`);
  writeFileSync(join(root, "long.txt"), lines.join("\n"));

  const page = await call("read_file", { path: "long.txt", start_line: 40_000 });
  expect(page).toMatch(/^line 40000\n/);
  expect(page).toContain("go on with start_line 40");
});

test("a note is new and stays under notes/", async () => {
  const { read, note } = fixture();

  expect(await note("idea.md", "first")).toBe("Saved notes/idea.md");
  expect(await note("idea.md", "second")).toMatch(AN_ERROR);
  expect(await note("../idea.md", "third")).toMatch(AN_ERROR);
  expect(await read("notes/idea.md")).toBe("first");
});
