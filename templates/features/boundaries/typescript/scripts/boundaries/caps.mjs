// Finds the names that a file gives a fixed number.
import { assignment, keyOf, textOf, unwrap } from "./scopes.mjs";

const ARITHMETIC = new Set(["+", "-", "*", "/", "**", "%", "<<", ">>"]);
const PLAIN_ASSIGNMENT = new Set([undefined, "=", "??=", "||="]);
/** Calls that take a key and then its value or fallback. */
const KEYED_CALLS = new Set(["get", "set"]);
/** Methods for which one number among the arguments is enough. */
const FALLBACKS = new Set(["default", "catch", "min"]);

export function* numberedNames(source) {
  for (const { node, scope } of source.nodes) {
    for (const [name, value] of givenValues(node)) {
      if (name && isNumber(value, scope, [])) yield { node, name };
    }
  }
}

/** The last name in `a`, `x.a` or `x["a"]`. */
export function lastName(wrapped) {
  const node = unwrap(wrapped);
  return node?.name ?? (node && keyOf(node));
}

function givenValues(node) {
  const [target, value] = assignment(node);
  if (target) return PLAIN_ASSIGNMENT.has(node.operator) ? assigned(target, value) : [];
  switch (node.type) {
    case "Property":
      // In `{ maxTurns: turns = 3 }` the default belongs to both names.
      return [
        [keyOf(node), node.value.type === "AssignmentPattern" ? node.value.right : node.value],
      ];
    case "PropertyDefinition":
    case "AccessorProperty":
    case "MethodDefinition":
      return [[keyOf(node), node.value]];
    case "TSEnumMember":
    case "FunctionDeclaration":
      return [[node.id?.name ?? textOf(node.id), node.initializer ?? node]];
    case "JSXAttribute":
      return typeof node.name.name === "string" ? [[node.name.name, node.value?.expression]] : [];
    case "ArrayExpression":
      return node.elements.length === 2 ? [[textOf(node.elements[0]), node.elements[1]]] : [];
    case "CallExpression": {
      const [last, key] = node.arguments.toReversed();
      // With one argument it may be a setter, such as `request.setMaxTokens(100)`.
      if (!key) return [[lastName(node.callee), last]];
      return KEYED_CALLS.has(lastName(node.callee)) ? [[textOf(key), last]] : [];
    }
    default:
      return [];
  }
}

function assigned(target, value) {
  if (target.type !== "ArrayPattern") return [[lastName(target), value]];
  const values = unwrap(value)?.elements ?? [];
  return target.elements.flatMap((each, index) => (each ? assigned(each, values[index]) : []));
}

/** Whether the value is, or falls back to, a number written in this file. */
function isNumber(wrapped, scope, seen) {
  const node = unwrap(wrapped);
  if (!node || seen.includes(node)) return false;
  const number = (part, where = scope) => isNumber(part, where, [...seen, node]);
  switch (node.type) {
    case "Literal":
      return typeof node.value === "number" || node.bigint !== undefined;
    case "UnaryExpression":
      return ARITHMETIC.has(node.operator) && number(node.argument);
    case "BinaryExpression":
      return ARITHMETIC.has(node.operator) && number(node.left) && number(node.right);
    case "LogicalExpression":
      return number(node.left) || number(node.right);
    case "ConditionalExpression":
      return number(node.consequent) || number(node.alternate);
    case "Identifier": {
      // A name that is bound twice is a variable.
      const [only, ...others] = scope.lookup(node.name);
      return others.length === 0 && only?.keys?.length === 0 && number(only.value, only.scope);
    }
    case "ArrowFunctionExpression":
    case "FunctionExpression":
    case "FunctionDeclaration": {
      const first = node.body?.body?.[0];
      return number(first?.type === "ReturnStatement" ? first.argument : node.body);
    }
    case "CallExpression":
    case "NewExpression": {
      const { callee, arguments: values } = node;
      if (FALLBACKS.has(lastName(callee))) {
        const isFallback = lastName(callee) !== "min" || callee.object?.name === "Math";
        return isFallback && values.some((value) => number(value));
      }
      if (KEYED_CALLS.has(lastName(callee))) return number(values[1]);
      // A wrapper, such as `seconds(30)` or `AbortSignal.timeout(500)`, but no object's method.
      const isWrapper = !callee.object || /^[A-Z]/.test(callee.object.name ?? "");
      return isWrapper && values.length > 0 && values.every((value) => number(value));
    }
    default:
      return false;
  }
}
