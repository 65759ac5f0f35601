/** The service's description of itself. */

import { readFileSync } from "node:fs";
import type { z } from "zod";
import { jsonSchemaOf } from "../agent/tools/types.js";

/** `openapi.json`, with the schema of the result type in it. */
export function document(resultType: z.ZodType | undefined): object {
  const document = JSON.parse(readFileSync(new URL("openapi.json", import.meta.url), "utf8"));
  if (resultType) {
    // Its references start from its own root, which now lies deeper.
    const schema = JSON.stringify(jsonSchemaOf(resultType));
    const moved = schema.replaceAll('"$ref":"#', () => '"$ref":"#/components/schemas/Result');
    document.components.schemas.Result = JSON.parse(moved);
  }
  return document;
}
