// The project's files, parsed on demand, and the way from a name to the module that defines it.
import { readdirSync, statSync } from "node:fs";
import { CONFIG_FILE, moduleOf, Resolver, SOURCE_FILE } from "./resolver.mjs";
import { anyOf, readText } from "./rules.mjs";
import { shortcutFor } from "./shortcut.mjs";
import { Source } from "./source.mjs";

export class Project {
  syntaxErrors = [];
  #sources = new Map();
  #usesPrivate = new Map();
  #shortcut;
  #filesByModule = new Map();

  constructor({ projectFolder, skip, rules }, extraFiles) {
    const all = [...listFiles(projectFolder, "", anyOf(skip)), ...extraFiles.keys()];
    this.files = all.filter((file) => SOURCE_FILE.test(file));
    for (const file of this.files) {
      this.#filesByModule.set(moduleOf(file), [...this.filesOf(moduleOf(file)), file]);
    }
    this.read = (file) => extraFiles.get(file) ?? readText(projectFolder + file);
    const configFiles = all.filter((file) => CONFIG_FILE.test(file));
    this.resolver = new Resolver(projectFolder, configFiles, (module) => this.has(module));
    const projectWide = rules.filter((rule) => rule.hasShortcut);
    this.#shortcut = shortcutFor(projectWide, this.resolver);
  }

  filesOf(module) {
    return this.#filesByModule.get(module) ?? [];
  }

  isFolder(module) {
    return this.files.some((file) => file.startsWith(`${module}/`));
  }

  has(module) {
    return this.#filesByModule.has(module) || this.isFolder(module);
  }

  mayUsePrivate(file) {
    return remember(this.#usesPrivate, file, () => this.#shortcut(file, this.read(file)));
  }

  source(file) {
    return remember(this.#sources, file, () => {
      const source = new Source(file, this.read(file), this.resolver);
      for (const error of source.errors) {
        const message = `${error.message}; fix it so that the file can be checked`;
        this.syntaxErrors.push({ ...source.locate(error.labels[0]), rule: "parse-error", message });
      }
      return source;
    });
  }

  sourcesOf(module) {
    return this.filesOf(module).map((file) => this.source(file));
  }

  /**
   * The place, then every place that it is re-exported from. The trail ends at a gate: what a
   * gate hands on is its own public surface.
   */
  reached(place, gates = new Set()) {
    const trail = new Map([[place.join(), place]]);
    const depths = new Map();
    for (const [module, ...names] of trail.values()) {
      if (names.length === 0 || gates.has(module)) continue;
      // To come back to a name with more names behind it is to go in a circle.
      if (names.length > remember(depths, `${module},${names[0]}`, () => names.length)) continue;
      for (const source of this.sourcesOf(module)) {
        for (const onward of this.#forwards(source, names)) trail.set(onward.join(), onward);
      }
    }
    return [...trail.values()];
  }

  #forwards(source, [name, ...rest]) {
    const exported = source.exports.get(name);
    if (exported) return source.placesOfExport(exported).map((place) => [...place, ...rest]);
    const offering = source.stars.filter((star) => this.#offers(star, name, []));
    const own = offering.filter((star) => star.startsWith("/"));
    const stars = own.length > 0 ? own : offering;
    if (stars.length > 0) return stars.map((star) => [star, name, ...rest]);
    // The module is taken whole, or asked for a name that it does not declare.
    const everything = [...source.exports.keys()].map((key) => [source.module, key, "*"]);
    return [...everything, ...source.stars.map((star) => [star, "*"])];
  }

  /** Whether `export * from module` may provide the name. */
  #offers(module, name, seen) {
    if (!module.startsWith("/")) return name !== "*";
    const offers = ({ exports, stars }) =>
      exports.has(name) || stars.some((star) => this.#offers(star, name, [...seen, module]));
    return !seen.includes(module) && this.sourcesOf(module).some(offers);
  }
}

function remember(cache, key, compute) {
  if (!cache.has(key)) cache.set(key, compute());
  return cache.get(key);
}

function* listFiles(projectFolder, folder, skip) {
  for (const entry of readdirSync(projectFolder + folder, { withFileTypes: true })) {
    const path = `${folder}/${entry.name}`;
    if (skip.test(entry.name) || skip.test(path)) continue;
    if (entry.isDirectory()) {
      yield* listFiles(projectFolder, path, skip);
    } else if (entry.isFile() || isLinkToFile(projectFolder + path)) {
      yield path;
    }
  }
}

function isLinkToFile(path) {
  return statSync(path, { throwIfNoEntry: false })?.isFile();
}
