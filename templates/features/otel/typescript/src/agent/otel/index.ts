/** Sends each run as a trace by OTLP, if the standard `OTEL_*` variables name a collector. */

import { LEAST_KEY_CHARS } from "../constants.js";
import type { Parts } from "../parts.js";
import { startExporter } from "./exporter.js";
import { optionsOf } from "./options.js";
import { Spans } from "./spans.js";

export async function plugIn(parts: Parts): Promise<void> {
  const options = optionsOf(parts.config.env);
  if (!options) return;
  for (const value of Object.values(options.headers)) {
    const token = value.split(/\s+/).pop() ?? "";
    if (token.length >= LEAST_KEY_CHARS) parts.secrets.add(token);
  }
  const exporter = await startExporter(options);
  parts.onExit.push(() => exporter.finish());
  parts.runSinks.push(({ secrets }, earlier) => {
    const spans = new Spans(options.hasContent ? secrets : undefined);
    // The spans that ended there were sent by whoever held the run. The rest are ours to end.
    for (const record of earlier) spans.apply(record);
    return (record) => {
      for (const span of spans.apply(record)) exporter.send(span);
    };
  });
}
