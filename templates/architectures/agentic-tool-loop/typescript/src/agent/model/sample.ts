/** A value that fits a JSON schema, so that the offline stand-in can hand in any result type. */

import { fieldsOf, head, itemsOf, textOf } from "../text.js";

/** Free text in the value is `text`. Patterns are not followed. */
export function sample(given: unknown, text: string): unknown {
  const schema = fieldsOf(given);
  if ("const" in schema) return schema.const;
  if (itemsOf(schema.enum).length > 0) return itemsOf(schema.enum)[0];
  const [first] = itemsOf(schema.anyOf ?? schema.oneOf);
  if (first) return sample(first, text);
  switch ([schema.type].flat()[0]) {
    case "object": {
      const field = (name: string) => [name, sample(fieldsOf(schema.properties)[name], text)];
      return Object.fromEntries(itemsOf(schema.required).map(textOf).map(field));
    }
    case "array":
      return Array.from({ length: Number(schema.minItems ?? 0) }, () => sample(schema.items, text));
    case "string":
      return head(text, Number(schema.maxLength ?? Infinity));
    case "integer":
    case "number":
      return schema.minimum ?? 1;
    case "boolean":
      return false;
    default:
      return null;
  }
}
