// Finds the fields of a type, through inheritance, aliases, utility types and schema builders.
import { lastName } from "./caps.mjs";
import { keyOf, textOf, unwrap } from "./scopes.mjs";

/** Utility types that keep the fields of their first argument. */
const TRANSPARENT = /^(?:Readonly|Partial|Required|NonNullable|infer|input|output|Static)$/;

/** Where the file declares the name, in any scope, and what it imports or exports under it. */
export function declarations(project, source, name) {
  const scopes = new Set(source.nodes.map(({ scope }) => scope));
  const bindings = [...scopes].flatMap((scope) => scope.names.get(name) ?? []);
  const places = bindings.flatMap((binding) => binding.places ?? []);
  if (source.exports.has(name)) places.push([source.module, name]);
  return [...valuesOf(source, bindings), ...places.flatMap((place) => exported(project, place))];
}

/** Each field of a declaration, as `{source, node, name}`. */
export function fields(project, { source, node: wrapped }, seen = []) {
  const node = unwrap(wrapped);
  if (!node || seen.includes(node)) return [];
  const within = (declared) => declared.flatMap((each) => fields(project, each, [...seen, node]));
  const of = (...nodes) => within(nodes.map((each) => ({ source, node: each })));
  const narrow = (operation, subject, keys) => {
    const isListed = (field) => keys.some((key) => key.name === field.name);
    return subject.filter((field) => isListed(field) === (operation.toLowerCase() === "pick"));
  };
  switch (node.type) {
    case "TSInterfaceDeclaration":
      return of(...node.body.body, ...(node.extends ?? []));
    case "ClassDeclaration":
    case "ClassExpression":
      return of(...node.body.body, node.superClass);
    case "TSTypeAliasDeclaration":
    case "TSTypeQuery":
    case "TSMappedType":
    case "SpreadElement":
      return of(node.constraint ?? node.typeAnnotation ?? node.exprName ?? node.argument);
    case "TSTypeLiteral":
    case "TSUnionType":
    case "TSIntersectionType":
    case "ObjectExpression":
      return of(...(node.members ?? node.types ?? node.properties));
    case "TSPropertySignature":
    case "PropertyDefinition":
    case "AccessorProperty":
    case "Property":
      return [{ source, node, name: keyOf(node) }];
    case "TSLiteralType":
      return [{ source, node, name: textOf(node.literal) }];
    case "TSParameterProperty":
      return [{ source, node, name: (node.parameter.left ?? node.parameter).name }];
    case "MethodDefinition":
    case "TSMethodSignature":
      if (node.kind === "get") return [{ source, node, name: keyOf(node) }];
      return of(...(node.value?.params ?? []).filter(({ parameter }) => parameter));
    case "TSTypeReference":
    case "TSInterfaceHeritage": {
      const type = node.typeName ?? node.expression;
      const [first, second] = node.typeArguments?.params ?? [];
      const name = lastName(type);
      if (name === "Omit" || name === "Pick") return narrow(name, of(first), of(second));
      return name === "Record" || TRANSPARENT.test(name) ? of(first) : of(type);
    }
    case "CallExpression": {
      // A schema, such as `z.object({...}).extend({...})`.
      const name = lastName(node.callee);
      const [subject, given] = [of(node.callee.object), of(...node.arguments)];
      if (name === "omit" || name === "pick") return narrow(name, subject, given);
      return [...subject, ...given];
    }
    case "Identifier":
      return within(declarations(project, source, node.name));
    default:
      return within(source.places(node, source.top).flatMap((place) => exported(project, place)));
  }
}

function exported(project, place) {
  return project.reached(place).flatMap(([module, name]) =>
    project.sourcesOf(module).flatMap((source) => {
      const local = source.exports.get(name)?.local;
      return valuesOf(source, local?.name ? source.top.lookup(local.name) : [{ value: local }]);
    }),
  );
}

function valuesOf(source, bindings) {
  return bindings.filter(({ value }) => value).map(({ value }) => ({ source, node: value }));
}
