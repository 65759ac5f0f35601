// One parsed file: the places that its imports, exports and expressions name.
import { parseSync } from "oxc-parser";
import { moduleOf } from "./resolver.mjs";
import { assignment, keyOf, Scope, targets, textOf, unwrap, walk } from "./scopes.mjs";

const GLOBALS = new Set(["process", "Bun", "Deno", "require", "module"]);
const GLOBAL_OBJECTS = new Set(["globalThis", "global", "window", "self"]);
const LOADERS = new Set(["require", "module,require", "process,getBuiltinModule"]);
const REFERENCE_DIRECTIVE = /^\/\s*<reference\s+(path|types)\s*=\s*["'](.*?)["']/;

const nameOf = (node) => node.name ?? node.value;

export class Source {
  top = new Scope();
  /** By exported name: the `places` that it re-exports, or its `local` expression. */
  exports = new Map();
  /** The modules of `export * from`. */
  stars = [];
  #imports = [];
  #uses;

  constructor(file, text, resolver) {
    this.file = file;
    this.text = text;
    this.module = moduleOf(file);
    this.resolve = (specifier) => (specifier ? resolver.resolve(specifier, file) : []);
    const { program, errors, comments } = parseSync(file, text, {
      preserveParens: false,
      ...(/\.[cm]?js$/.test(file) && { lang: "jsx" }),
    });
    this.errors = errors.filter((error) => error.severity === "Error").slice(0, 1);
    this.nodes = walk(program, this.top);
    for (const { node, scope } of this.nodes) this.#link(node, scope);
    for (const comment of comments.filter(({ type }) => type === "Line")) {
      const [, kind, target] = REFERENCE_DIRECTIVE.exec(comment.value) ?? [];
      this.#import(comment, kind === "path" ? `./${target}` : target, []);
    }
  }

  locate(node) {
    const lines = this.text.slice(0, node?.start ?? 0).split("\n");
    return { file: this.file, line: lines.length, column: lines.at(-1).length + 1 };
  }

  /** Every place named. One that ends in `*` is taken whole, with all that it exports. */
  get uses() {
    this.#uses ??= [...this.#imports, ...this.#expressionUses()];
    return this.#uses;
  }

  placesOfExport({ places, local }) {
    return places ?? this.places(local, this.top);
  }

  /** What an expression may stand for, through imports and assignments. */
  places(wrapped, scope, seen = new Set()) {
    const node = unwrap(wrapped);
    // Each expression is visited once, however often variables feed each other.
    if (!node || seen.has(node)) return [];
    seen.add(node);
    const of = (inner, where = scope) => this.places(inner, where, seen);
    const loaded = (specifier) => this.resolve(constantText(specifier, scope)).map((m) => [m]);
    switch (node.type) {
      case "Identifier":
      case "JSXIdentifier": {
        const bindings = scope.lookup(node.name);
        if (bindings.length === 0) return globalPlaces(node.name);
        return bindings.flatMap((b) => b.places ?? descend(of(b.value, b.scope), b.keys));
      }
      case "MemberExpression":
      case "JSXMemberExpression":
      case "TSQualifiedName":
        return descend(of(node.object ?? node.left), [keyOf(node) ?? "*"]);
      case "LogicalExpression":
      case "ConditionalExpression":
        return [...of(node.left ?? node.consequent), ...of(node.right ?? node.alternate)];
      case "MetaProperty":
        return [[node.meta.name, node.property.name]];
      case "ImportExpression":
      case "TSExternalModuleReference":
        return loaded(node.source ?? node.expression);
      case "TSImportType":
        return descend(loaded(node.source), qualifiers(node.qualifier));
      case "CallExpression": {
        const callees = of(node.callee).map(String);
        if (callees.includes("module,createRequire")) return [["require"]];
        return callees.some((callee) => LOADERS.has(callee)) ? loaded(node.arguments[0]) : [];
      }
      default:
        return [];
    }
  }

  #import(node, specifier, names) {
    const places = this.resolve(specifier).flatMap((module) => descend([[module]], names));
    this.#imports.push(...places.map((place) => ({ node, place })));
    return places;
  }

  /** Records what an import or export statement brings in and hands on. */
  #link(node, scope) {
    const from = node.source?.value;
    if (node.type === "ImportDeclaration") {
      if (node.specifiers.length === 0) this.#import(node, from, []);
      for (const each of node.specifiers) {
        const name = each.imported ? nameOf(each.imported) : "default";
        const names = each.type === "ImportNamespaceSpecifier" ? [] : [name];
        scope.bind(each.local.name, { places: this.#import(each, from, names) });
      }
    } else if (node.type === "ExportAllDeclaration") {
      const modules = this.#import(node, from, ["*"]).map(([module]) => module);
      if (node.exported)
        this.exports.set(nameOf(node.exported), { places: modules.map((m) => [m]) });
      else this.stars.push(...modules);
    } else if (node.type === "ExportNamedDeclaration") {
      if (node.specifiers.length === 0) this.#import(node, from, []);
      for (const { local, exported } of node.specifiers) {
        const places = from && this.#import(local, from, [nameOf(local)]);
        this.exports.set(nameOf(exported), places ? { places } : { local });
      }
      const declarations = node.declaration?.declarations ?? [node.declaration];
      for (const { id } of declarations.flatMap((each) => targets(each?.id))) {
        this.exports.set(id.name, { local: id });
      }
    } else if (node.type === "ExportDefaultDeclaration") {
      this.exports.set("default", { local: node.declaration });
    } else if (node.type === "TSModuleDeclaration") {
      this.#import(node, textOf(node.id), []);
    }
  }

  *#expressionUses() {
    // `a` in `a.b`, or in `const { b } = a`: its module is used, but not the whole of it.
    const partlyUsed = new Set();
    for (const { node, scope } of this.nodes) {
      const [pattern, value] = assignment(node);
      const aliases = targets(pattern);
      if (aliases.length > 0) partlyUsed.add(unwrap(value));
      if (/MemberExpression|QualifiedName/.test(node.type)) {
        partlyUsed.add(unwrap(node.object ?? node.left));
      }
      for (const { id, keys } of aliases) {
        yield* descend(this.places(value, scope), keys).map((place) => ({ node: id, place }));
      }
      if (node !== unwrap(node)) continue;
      const whole = partlyUsed.has(node) ? [] : ["*"];
      yield* this.places(node, scope).map((place) => ({ node, place: [...place, ...whole] }));
    }
    for (const { local } of this.exports.values()) {
      yield* this.places(local, this.top).map((place) => ({ node: local, place: [...place, "*"] }));
    }
  }
}

function globalPlaces(name) {
  if (GLOBAL_OBJECTS.has(name)) return [["globalThis"]];
  return GLOBALS.has(name) ? [[name]] : [];
}

/** The places that `keys` lead to from each of `places`. */
function descend(places, [key, ...rest] = []) {
  if (key === undefined) return places;
  const members = places.flatMap((place) => {
    if (place.join() === "globalThis") return globalPlaces(key);
    // A package's default export is the package, as in `import process from "node:process"`.
    return key === "default" && !place[0].startsWith("/") ? [place] : [[...place, key]];
  });
  return descend(members, rest);
}

function qualifiers(node) {
  if (!node) return [];
  return node.left ? [...qualifiers(node.left), node.right.name] : [node.name];
}

/** The text of a literal, or of the constant that holds one. */
function constantText(wrapped, scope) {
  const node = unwrap(wrapped);
  const bindings = node?.type === "Identifier" ? scope.lookup(node.name) : [];
  return textOf(bindings.length === 1 ? unwrap(bindings[0].value) : node);
}
