// JavaScript's scoping rules: which binding a name refers to.
import { visitorKeys } from "oxc-parser";

const OPENS_SCOPE = /^(?:BlockStatement|For\w*Statement|SwitchStatement|CatchClause|\w+Block)$/;
const NAMED_DECLARATION = /^(?:Function|Class|TS(?:Interface|TypeAlias|Enum))Declaration$/;
/** Children that are a label or a member's name, unless they are computed. */
const NOT_REFERENCES = new Set(["key", "property", "label", "imported", "exported", "qualifier"]);

export class Scope {
  /** Bindings by name: `{value, keys, scope}`, where the name holds `value[keys[0]][keys[1]]`. */
  names = new Map();

  constructor(parent, isFunction = true) {
    this.parent = parent;
    this.functionScope = isFunction ? this : parent.functionScope;
  }

  bind(name, binding) {
    this.names.set(name, [...(this.names.get(name) ?? []), binding]);
  }

  lookup(name) {
    return this.names.get(name) ?? this.parent?.lookup(name) ?? [];
  }
}

/** The text of a string literal, or of a template with no substitutions. */
export function textOf(node) {
  if (node?.type === "TemplateLiteral" && node.expressions.length === 0) {
    return node.quasis[0].value.cooked;
  }
  return typeof node?.value === "string" ? node.value : undefined;
}

/** The name of a property or member, unless it is computed at run time. */
export function keyOf(node) {
  const key = node.key ?? node.property ?? node.right;
  return textOf(key) ?? (node.computed ? undefined : key?.name);
}

/** The expression inside type assertions, `await` and the like. */
export function unwrap(node) {
  if (node?.type === "AwaitExpression") return unwrap(node.argument);
  if (node?.type === "SequenceExpression") return unwrap(node.expressions.at(-1));
  const isWrapper = /^(?:Chain|TS(?:As|Satisfies|NonNull|Instantiation))Expression$|TypeAssertion/;
  return isWrapper.test(node?.type) ? unwrap(node.expression) : node;
}

/** The pattern and the value of a declarator, an assignment or a default. */
export function assignment(node) {
  if (node.type === "VariableDeclarator") return [node.id, node.init];
  if (node.type === "TSImportEqualsDeclaration") return [node.id, node.moduleReference];
  const assigns = node.type === "AssignmentPattern" || node.type === "AssignmentExpression";
  return assigns ? [node.left, node.right] : [];
}

/** Each identifier in a pattern, with the keys that lead to it. */
export function targets(pattern, keys = []) {
  switch (pattern?.type) {
    case "Identifier":
      return [{ id: pattern, keys }];
    case "ObjectPattern":
      return pattern.properties.flatMap((each) =>
        each.key ? targets(each.value, [...keys, keyOf(each) ?? "*"]) : targets(each, keys),
      );
    case "ArrayPattern":
      return pattern.elements.flatMap((each, index) => targets(each, [...keys, `${index}`]));
    case "AssignmentPattern":
    case "RestElement":
    case "TSParameterProperty":
      return targets(pattern.left ?? pattern.argument ?? pattern.parameter, keys);
    default:
      return [];
  }
}

/** Every node that is no label or declared name, with its scope. Binds all but imports. */
export function walk(program, top) {
  const nodes = [{ node: program, scope: top }];
  const declared = new Set();
  const declare = (pattern, scope, binding) => {
    for (const { id, keys } of targets(pattern)) {
      declared.add(id);
      scope.bind(id.name, { keys, ...binding });
    }
  };
  // The list grows as it is read, so deep nesting needs no recursion.
  for (const { node, scope: outer } of nodes) {
    const parameters = node.type.startsWith("TSTypeParameter") ? undefined : node.params;
    const opens = parameters || OPENS_SCOPE.test(node.type);
    const scope = opens ? new Scope(outer, Boolean(parameters)) : outer;
    for (const parameter of parameters ?? [node.param]) declare(parameter, scope, {});
    if (NAMED_DECLARATION.test(node.type)) declare(node.id, outer, { value: node, scope });
    if (node.type === "TSImportEqualsDeclaration") {
      declare(node.id, scope, { value: node.moduleReference, scope });
    }
    if (node.type === "VariableDeclaration" && !node.declare) {
      const home = node.kind === "var" ? scope.functionScope : scope;
      for (const { id, init } of node.declarations) declare(id, home, { value: init, scope });
    }
    for (const key of node.type === "ImportDeclaration" ? [] : (visitorKeys[node.type] ?? [])) {
      const isName = NOT_REFERENCES.has(key) || (key === "right" && node.type.startsWith("TSQ"));
      if (isName && !node.computed) continue;
      for (const child of [node[key]].flat()) if (child) nodes.push({ node: child, scope });
    }
  }
  for (const { node, scope } of nodes) {
    const [pattern, value] = node.type === "VariableDeclarator" ? [] : assignment(node);
    for (const { id, keys } of targets(
      pattern ?? (node.type === "UpdateExpression" && node.argument),
    )) {
      scope.lookup(id.name).push({ value, keys, scope });
    }
  }
  return nodes.filter(({ node }) => !declared.has(node));
}
