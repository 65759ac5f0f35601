/**
 * The files that tools may see: those under one folder that are neither hidden nor git-ignored.
 * It uses the synchronous file calls, which are several times faster on many small files; see
 * `paced` for how a long walk still leaves room for other work.
 */

import {
  type Dirent,
  existsSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
} from "node:fs";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import ignore, { type Ignore } from "ignore";

export interface Entry {
  /** From the workspace, with forward slashes: the name that the model sees. */
  path: string;
  absolute: string;
  isFolder: boolean;
  /** The .gitignore files above it, innermost first. */
  rules: readonly Rules[];
}

interface Rules {
  folder: string;
  patterns: Ignore;
}

export class Workspace {
  readonly #folder: string | undefined;

  constructor(folder: string | undefined) {
    this.#folder = folder;
  }

  get root(): string {
    if (this.#folder === undefined) throw new Error("no workspace is set, so there are no files");
    return realpathSync.native(this.#folder);
  }

  /** Finds a file or folder. Both the path and the place that it leads to must be visible. */
  find(path: string): Entry {
    const { root } = this;
    const named = this.#descend(root, resolve(root, path), path);
    if (!existsSync(named.absolute)) throw new Error(`${path} does not exist`);
    const target = this.#descend(root, realpathSync.native(named.absolute), path);
    return { ...target, path: named.path };
  }

  /** Every visible file at or under `entry`, in name order. Symbolic links are passed over. */
  *files(entry: Entry = this.find(".")): Generator<Entry> {
    if (!entry.isFolder) return yield entry;
    const children = readFolder(entry.absolute);
    const hasRules = children.some(({ name }) => name === ".gitignore");
    const rules = hasRules ? [...readRules(entry.absolute), ...entry.rules] : entry.rules;
    for (const item of children) {
      const child = childOf(entry, item.name, item.isDirectory(), rules);
      if ((child.isFolder || item.isFile()) && isVisible(child, item.name))
        yield* this.files(child);
    }
  }

  #descend(root: string, target: string, shown: string): Entry {
    const route = relative(root, target);
    const names = route.split(sep).filter(Boolean);
    if (names[0] === ".." || isAbsolute(route))
      throw new Error(`${shown} is outside the workspace`);
    let entry: Entry = { path: "", absolute: root, isFolder: true, rules: rulesAbove(root) };
    for (const name of names) {
      const stats =
        entry.isFolder && statSync(join(entry.absolute, name), { throwIfNoEntry: false });
      const rules = [...readRules(entry.absolute), ...entry.rules];
      entry = childOf(entry, name, stats ? stats.isDirectory() : false, rules);
      if (!isVisible(entry, name)) throw new Error(`${shown} is hidden or git-ignored`);
    }
    return entry;
  }
}

function childOf(parent: Entry, name: string, isFolder: boolean, rules: Entry["rules"]): Entry {
  const path = parent.path === "" ? name : `${parent.path}/${name}`;
  return { path, absolute: join(parent.absolute, name), isFolder, rules };
}

function isVisible({ absolute, isFolder, rules }: Entry, name: string): boolean {
  if (name.startsWith(".")) return false;
  for (const { folder, patterns } of rules) {
    const path = absolute.slice(folder.length) + (isFolder ? "/" : "");
    const { ignored, unignored } = patterns.test(path);
    if (ignored || unignored) return unignored;
  }
  return true;
}

/** The rules of the folders above `root`, as far up as its repository goes. */
function rulesAbove(root: string): Rules[] {
  const rules: Rules[] = [];
  for (let folder = root; folder !== dirname(folder) && !existsSync(join(folder, ".git")); ) {
    folder = dirname(folder);
    rules.push(...readRules(folder));
  }
  // The owner chose this folder, so a rule that ignores all of it does not count.
  for (const { folder, patterns } of rules) {
    let route = "";
    for (const name of relative(folder, root).split(sep)) {
      route += `/${name.replace(/[\\*?[\]]/g, "\\$&")}`;
      patterns.add(`!${route}/`);
    }
  }
  return rules;
}

function readRules(folder: string): Rules[] {
  const file = join(folder, ".gitignore");
  if (!existsSync(file) || !statSync(file).isFile()) return [];
  const patterns = ignore({ ignorecase: false, allowRelativePaths: true });
  return [{ folder: join(folder, sep), patterns: patterns.add(readFileSync(file, "utf8")) }];
}

/** A folder that cannot be read is empty, so that it does not fail a search of the rest. */
function readFolder(folder: string): Dirent[] {
  try {
    const children = readdirSync(folder, { withFileTypes: true });
    return children.sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch {
    return [];
  }
}
