// Reads a rule file.
import { readFileSync } from "node:fs";
import path from "node:path";
import { parse } from "smol-toml";

const COMMON_KEYS = ["name", "check", "advice", "example", "within", "exempt"];
const KEYS_BY_CHECK = {
  uses: ["modules", "allow", "packages"],
  siblings: [],
  registered: ["registry"],
  numbers: ["names"],
  fields: ["type", "names"],
};

/** The rule file is wrong, or does not fit the project. */
export class CannotCheckError extends Error {}

export const readText = (file) => new TextDecoder().decode(readFileSync(file));

export const squash = (name) => name.replace(/[_#-]/g, "").toLowerCase();

/** One expression for patterns in which `*` stands for any text without a `/`. */
export function anyOf(patterns, ending = "$") {
  const choices = patterns.map((pattern) =>
    pattern.replace(/[^\w*]/g, "\\$&").replaceAll("*", "[^/]*"),
  );
  return new RegExp(`^(?:${choices.join("|") || "(?!)"})${ending}`);
}

/** Some modules, and everything below them. */
class Modules {
  constructor(patterns) {
    this.expression = anyOf(patterns, "(?:/|$)");
    /** Each pattern, up to its first part that holds a `*`. */
    this.stems = patterns.map((pattern) => pattern.replace(/\/[^/]*\*.*/, ""));
  }

  has(module) {
    return this.expression.test(module);
  }
}

class Rule {
  constructor(table, root) {
    const inRoot = (module) => path.posix.join("/", root, module);
    const modules = (key) => strings(table, key).map(inRoot);
    this.name = string(table, "name");
    this.check = string(table, "check");
    if (!Object.hasOwn(KEYS_BY_CHECK, this.check)) {
      const known = Object.keys(KEYS_BY_CHECK).join(", ");
      throw new Error(`${this.name}: \`check\` must be one of ${known}`);
    }
    refuseOtherKeys(table, [...COMMON_KEYS, ...KEYS_BY_CHECK[this.check]]);
    this.advice = string(table, "advice");
    this.within = new Modules(table.within ? modules("within") : ["/*"]);
    this.exempt = new Modules(modules("exempt"));
    this.modules = new Modules(modules("modules"));
    this.allow = new Modules(modules("allow"));
    // A dot is part of a package's name, or else leads to a member as in `process.env`.
    const packages = strings(table, "packages");
    this.packages = new Modules(packages.flatMap((name) => [name, name.replaceAll(".", "/")]));
    this.registry = this.check === "registered" ? inRoot(string(table, "registry")) : "";
    this.type = this.check === "fields" ? string(table, "type") : "";
    this.names = anyOf(strings(table, "names").map(squash));
    this.example = [inRoot(string(table.example, "file")), string(table.example, "code")];
    this.required = [...this.within.stems, ...this.modules.stems, this.registry].filter(Boolean);
    // Only a rule over the whole project has enough files to need the shortcut.
    this.hasShortcut = !table.within && packages.length === 0;
  }

  covers(module) {
    return this.within.has(module) && !this.exempt.has(module);
  }

  forbids([module, ...names]) {
    if (!module.startsWith("/")) return this.packages.has([module, ...names].join("/"));
    return this.modules.has(module) && !this.allow.has(module);
  }
}

export function readRules(file) {
  const projectFolder = path.resolve(file, "../../..");
  const name = path.relative(projectFolder, file);
  try {
    const data = parse(readText(file));
    refuseOtherKeys(data, ["root", "skip", "rule"]);
    if (!Array.isArray(data.rule)) throw new Error("there is no [[rule]]");
    const rules = data.rule.map((table) => new Rule(table, string(data, "root")));
    return { name, projectFolder, skip: strings(data, "skip"), rules };
  } catch (error) {
    throw new CannotCheckError(`${name}: ${error.message}`);
  }
}

function refuseOtherKeys(table, known) {
  const unknown = Object.keys(table).find((key) => !known.includes(key));
  if (unknown) throw new Error(`unknown key \`${unknown}\``);
}

function string(table, key) {
  if (typeof table?.[key] !== "string") throw new Error(`\`${key}\` must be a string`);
  return table[key];
}

function strings(table, key) {
  const value = table[key] ?? [];
  if (Array.isArray(value) && value.every((item) => typeof item === "string")) return value;
  throw new Error(`\`${key}\` must be a list of strings`);
}
