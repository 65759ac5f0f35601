/** What git ignores, whether or not the workspace is in a repository. */

import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import type { Env } from "./environment.js";

/** Asking git blocks the event loop, so one that hangs is given up on. */
const GIT_WAIT_MS = 5000;

/** One ignore file, and the folder that its patterns start from, with a closing separator. */
interface Rules {
  folder: string;
  patterns: Ignore;
}

/** The ignore files that hold in one folder, the nearest first. */
export class Ignored {
  readonly #files: readonly Rules[];

  constructor(files: readonly Rules[]) {
    this.#files = files;
  }

  /** The user's own file, and those of the folders above `root` up to the top of its repository. */
  static above(root: string, env: Env): Ignored {
    const folders: string[] = [];
    let top = root;
    while (!existsSync(join(top, ".git")) && top !== dirname(top)) {
      top = dirname(top);
      folders.unshift(top);
    }
    const under = (name: string, path: string) => {
      const folder = env.nonEmpty(name);
      return folder && join(folder, path);
    };
    const own =
      askGit(root, "config", "--path", "core.excludesFile") ??
      under("XDG_CONFIG_HOME", "git/ignore") ??
      under("HOME", ".config/git/ignore");
    const first = own ? readRules(existsSync(join(top, ".git")) ? top : root, own) : [];
    return folders.reduce((rules, folder) => rules.inside(folder), new Ignored(first));
  }

  /** These rules, and those that `folder` adds. With the `names` in it, no file is looked for. */
  inside(folder: string, names?: readonly string[]): Ignored {
    const mayHave = (name: string) => names?.includes(name) ?? true;
    return new Ignored([
      ...(mayHave(".gitignore") ? readRules(folder, join(folder, ".gitignore")) : []),
      ...(mayHave(".git") ? readRules(folder, excludeFile(folder)) : []),
      ...this.#files.map((rules) => entering(rules, folder)),
    ]);
  }

  covers(path: string, isFolder: boolean): boolean {
    for (const rules of this.#files) {
      const { ignored, unignored } = rules.patterns.test(routeTo(path, isFolder, rules));
      if (ignored || unignored) return ignored;
    }
    return false;
  }
}

/** Matches the `lines` of an ignore file in `folder`, as git reads them. */
export function matcher(folder: string, lines: string, inAnyCase: boolean): Rules {
  const patterns = ignore({ ignorecase: inAnyCase, allowRelativePaths: true });
  return { folder: join(folder, sep), patterns: patterns.add(lines) };
}

/**
 * The matcher ignores all that is under a folder which it ignores. Git does not, if a nearer file
 * shows that folder again, and neither do we for the workspace, which its owner chose.
 */
function entering(rules: Rules, folder: string): Rules {
  const route = routeTo(folder, true, rules);
  if (route === "/" || !rules.patterns.ignores(route)) return rules;
  const exception = `!/${route.replace(/[\\*?[\]]/g, "\\$&")}`;
  const { patterns } = matcher(rules.folder, "", false);
  return { ...rules, patterns: patterns.add(rules.patterns).add([exception]) };
}

function routeTo(path: string, isFolder: boolean, { folder }: Rules): string {
  const route = path.slice(folder.length).replaceAll(sep, "/");
  return isFolder ? `${route}/` : route;
}

function excludeFile(folder: string): string {
  const git = join(folder, ".git");
  // In a linked work tree or a submodule, `.git` is a file that points elsewhere.
  const elsewhere = isFile(git) && askGit(folder, "rev-parse", "--git-path", "info/exclude");
  return elsewhere || join(git, "info/exclude");
}

function readRules(folder: string, file: string): Rules[] {
  try {
    return isFile(file) ? [matcher(folder, readFileSync(file, "utf8"), false)] : [];
  } catch {
    // Git too passes over a file that it cannot read.
    return [];
  }
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** A path that git prints, if git is installed and has one. */
function askGit(folder: string, ...words: string[]): string | undefined {
  const git = spawnSync("git", words, { cwd: folder, encoding: "utf8", timeout: GIT_WAIT_MS });
  return git.status === 0 ? resolve(folder, git.stdout.trimEnd()) : undefined;
}
