/** The part of the disk that tools may see: one folder, less its secret and git-ignored files. */

import { type Dirent, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, isAbsolute, join, relative, resolve, sep } from "node:path";
import type { AgentConfig } from "./config.js";
import { variable } from "./environment.js";
import { Ignored, matcher } from "./ignored.js";

/** A visible file or folder. */
export interface Entry {
  /** From the workspace, with forward slashes: the name that the model sees and cites. */
  path: string;
  /** Its real place. */
  absolute: string;
  isFolder: boolean;
}

interface Sight {
  /** With no link in it, so that a prefix test tells inside from outside. */
  root: string;
  /** The env file and the store. */
  ownFiles: ReadonlySet<string>;
  unseen: Ignored;
  above: Ignored;
}

export class Workspace {
  readonly #folder: string | null;
  readonly #config: AgentConfig;
  readonly #unseenPatterns: readonly string[];
  /** Made on first use, as many runs never look at a file. */
  #known: Sight | undefined;

  constructor(folder: string | null, config: AgentConfig, unseenPatterns: readonly string[]) {
    this.#folder = folder;
    this.#config = config;
    this.#unseenPatterns = unseenPatterns;
  }

  get root(): string {
    return this.#sight.root;
  }

  /** Finds a visible file or folder, or throws. */
  find(path: string): Entry {
    const { root } = this;
    const absolute = realPlace(resolve(root, path));
    // One message for every cause, so that it tells nothing about files out of sight.
    if (absolute === undefined || !this.#rulesAbove(absolute)) {
      throw new Error(`${path} is missing, hidden or outside the workspace`);
    }
    const isFolder = statSync(absolute).isDirectory();
    return { path: relative(root, absolute).replaceAll(sep, "/"), absolute, isFolder };
  }

  /** The visible regular files at or under `place`, in order of name. Links are not followed. */
  *files(place: Entry = this.find(".")): Generator<Entry> {
    const rules = this.#rulesAbove(place.absolute);
    if (rules) yield* this.#walk(place, rules);
  }

  *#walk(place: Entry, above: Ignored): Generator<Entry> {
    if (!place.isFolder) return yield place;
    const children = readFolder(place.absolute);
    const names = children.map(({ name }) => name);
    const rules = above.inside(place.absolute, names);
    for (const child of children) {
      const isFolder = child.isDirectory();
      const absolute = join(place.absolute, child.name);
      if (!(isFolder || child.isFile()) || !this.#shows(absolute, isFolder, rules)) continue;
      const path = place.path === "" ? child.name : `${place.path}/${child.name}`;
      yield* this.#walk({ path, absolute, isFolder }, rules);
    }
  }

  /** The rules of the folder that holds `place`, if every step from the root to it is visible. */
  #rulesAbove(place: string): Ignored | undefined {
    let { root: path, above: rules } = this.#sight;
    const route = relative(path, place);
    const names = route.split(sep).filter(Boolean);
    if (names[0] === ".." || isAbsolute(route)) return undefined;
    for (const name of names) {
      rules = rules.inside(path);
      path = join(path, name);
      if (!this.#shows(path, statSync(path).isDirectory(), rules)) return undefined;
    }
    return rules;
  }

  #shows(path: string, isFolder: boolean, rules: Ignored): boolean {
    const { ownFiles, unseen } = this.#sight;
    if (basename(path) === ".git" || ownFiles.has(path)) return false;
    return !unseen.covers(path, isFolder) && !rules.covers(path, isFolder);
  }

  get #sight(): Sight {
    if (this.#known) return this.#known;
    if (this.#folder === null) {
      throw new Error(`there is no workspace until ${variable("AGENT_WORKSPACE")} is set`);
    }
    const { env, store } = this.#config;
    const root = realpathSync.native(this.#folder);
    const own = [env.filePath, store].flatMap((path) => (path && realPlace(path)) ?? []);
    // SQLite keeps files beside a database, under its name and an ending.
    const ownFiles = own.flatMap((path) => ["", "-wal", "-shm", "-journal"].map((it) => path + it));
    this.#known = {
      root,
      ownFiles: new Set(ownFiles),
      unseen: new Ignored([matcher(root, this.#unseenPatterns.join("\n"), true)]),
      above: Ignored.above(root, env),
    };
    return this.#known;
  }
}

function realPlace(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

/** A folder that cannot be read is empty, so that it does not fail a search of the rest. */
function readFolder(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch {
    return [];
  }
}
