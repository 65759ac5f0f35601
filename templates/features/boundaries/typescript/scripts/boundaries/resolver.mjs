// Turns an import specifier into modules: relative paths, tsconfig aliases and package.json maps.
import path from "node:path";
import { createPathsMatcher, parseTsconfig } from "get-tsconfig";
import { CannotCheckError, readText } from "./rules.mjs";

const { basename, dirname, join } = path.posix;

export const SOURCE_FILE = /(?:\.d)?\.[cm]?[jt]sx?$/;
export const CONFIG_FILE = /\/(?:[jt]sconfig[^/]*|package)\.json$/;

export const moduleOf = (file) => file.replace(SOURCE_FILE, "").replace(/\/index$|\/$/, "");

export class Resolver {
  /** Each is `{folder, key, targets}`: in `folder`, `key` stands for a target. Both may hold `*`. */
  aliases = [];
  /** Pairs of a folder that the compiler writes to and the folder that it reads. */
  #builds = [];

  constructor(projectFolder, configFiles, exists) {
    this.projectFolder = projectFolder;
    this.exists = exists;
    for (const file of configFiles) {
      try {
        if (basename(file) === "package.json") this.#readManifest(file);
        else this.#readTsconfig(file, dirname(file), []);
      } catch (error) {
        throw new CannotCheckError(`${file.slice(1)}: ${error.message}`);
      }
    }
    // The nearest folder wins, then an exact key, then the longest text before the `*`.
    const rank = ({ key }) => (key.includes("*") ? key.indexOf("*") : Number.MAX_SAFE_INTEGER);
    this.aliases.sort((a, b) => b.folder.length - a.folder.length || rank(b) - rank(a));
  }

  resolve(text, file) {
    const specifier = text.replace(/\?.*/, "");
    if (/^\.\.?(?:\/|$)/.test(specifier)) return [this.#moduleAt(join(dirname(file), specifier))];
    for (const { folder, key, targets, isConditional } of this.aliases) {
      const star = file.startsWith(join(folder, "/")) ? matchKey(key, specifier) : undefined;
      if (star === undefined) continue;
      const modules = targets
        .map((target) => this.#moduleAt(target.replaceAll("*", () => star)))
        .filter((module) => !module.startsWith("/") || this.exists(module));
      if (modules.length > 0) return isConditional ? modules : [modules[0]];
    }
    return [this.#moduleAt(specifier)];
  }

  #moduleAt(target) {
    const bare = target.replace(/^(?:node:|npm:|.*\/node_modules\/)/, "");
    if (!bare.startsWith("/")) return bare.replace(/(?<=\w)@[^/]*/, "");
    const file = path.posix.normalize(bare);
    const [output, input] = this.#builds.find(([folder]) => file.startsWith(folder)) ?? ["", ""];
    return moduleOf(input + file.slice(output.length)) || "/";
  }

  #readTsconfig(file, folder, referrers) {
    const config = parseTsconfig(this.projectFolder + file);
    const { baseUrl, paths = {}, outDir, rootDir = "src" } = config.compilerOptions ?? {};
    const locate = (...parts) => {
      const absolute = path.resolve(this.projectFolder + dirname(file), ...parts);
      return `/${path.relative(this.projectFolder, absolute).replaceAll(path.sep, "/")}`;
    };
    // With no baseUrl, inherited paths start at the file that wrote them, which the library knows.
    const matcher = createPathsMatcher({ path: this.projectFolder + file, config });
    for (const key of [...Object.keys(paths), ...(baseUrl ? ["*"] : [])]) {
      this.aliases.push({ folder, key, targets: matcher(key).map((target) => locate(target)) });
    }
    if (outDir && locate(outDir) !== "/") {
      this.#builds.push([`${locate(outDir)}/`, join(locate(rootDir), "/")]);
    }
    for (const reference of config.references ?? []) {
      const name = reference.path.endsWith(".json") ? "" : "tsconfig.json";
      const referenced = locate(reference.path, name);
      if (!referrers.includes(referenced)) {
        this.#readTsconfig(referenced, folder, [...referrers, file]);
      }
    }
  }

  #readManifest(file) {
    const manifest = JSON.parse(readText(this.projectFolder + file));
    const folder = dirname(file);
    const add = (key, value) => {
      const targets = leaves(value).map((to) => (to.startsWith(".") ? join(folder, to) : to));
      this.aliases.push({ folder, key, targets, isConditional: true });
    };
    for (const [key, value] of Object.entries(manifest.imports ?? {})) add(key, value);
    // A package may import itself by name, through its `exports`.
    const hasSubpaths = Object.keys(manifest.exports ?? {}).some((key) => key.startsWith("."));
    const exported = hasSubpaths ? manifest.exports : { ".": manifest.exports };
    for (const [key, value] of Object.entries(exported)) add(manifest.name + key.slice(1), value);
    const dependencies = { ...manifest.dependencies, ...manifest.devDependencies };
    for (const [name, range] of Object.entries(dependencies)) {
      if (!range.startsWith("npm:")) continue;
      add(name, range);
      add(`${name}/*`, `${range}/*`);
    }
  }
}

/** The text that the key's `*` stands for, or undefined if the key does not match. */
function matchKey(key, specifier) {
  const [before, after] = key.split("*");
  if (after === undefined) return key === specifier ? "" : undefined;
  const rest = specifier.slice(before.length);
  if (!specifier.startsWith(before) || !rest.endsWith(after)) return undefined;
  return rest.slice(0, rest.length - after.length);
}

function leaves(value) {
  return typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(leaves);
}
