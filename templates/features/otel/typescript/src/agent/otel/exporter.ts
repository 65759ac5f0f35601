/**
 * Hands spans to the official SDK, which sends them in batches.
 *
 * It has no tracer provider: the spans are already whole, and the host's provider is left alone.
 */

import type { HrTime } from "@opentelemetry/api";
import { endsWithin } from "../halt.js";
import { EXIT_FLUSH_MS, PROJECT } from "./constants.js";
import type { Options } from "./options.js";
import type { Span } from "./span.js";

const SCOPE = { name: PROJECT };

export interface Exporter {
  /** Never waits. While the SDK's queue is full, spans are dropped. */
  send(span: Span): void;
  /** Sends what is held back, unless the collector is slow to take it. */
  finish(): Promise<unknown>;
}

export async function startExporter(options: Options): Promise<Exporter> {
  // Loaded only now, so that a program with no collector does not wait for the SDK.
  const { SpanKind, SpanStatusCode, TraceFlags } = await import("@opentelemetry/api");
  const { OTLPTraceExporter } = await import("@opentelemetry/exporter-trace-otlp-proto");
  const { defaultResource, resourceFromAttributes } = await import("@opentelemetry/resources");
  const { BatchSpanProcessor } = await import("@opentelemetry/sdk-trace-base");
  const { url, headers, timeoutMs: timeoutMillis, sampled } = options;
  const processor = new BatchSpanProcessor(new OTLPTraceExporter({ url, headers, timeoutMillis }));
  const resource = defaultResource().merge(resourceFromAttributes(options.resource));

  function send(span: Span): void {
    if (!span.isSampled(sampled)) return;
    const { traceId, parent, error } = span;
    const context = (spanId: string) => ({ traceId, spanId, traceFlags: TraceFlags.SAMPLED });
    const code = error === undefined ? SpanStatusCode.UNSET : SpanStatusCode.ERROR;
    processor.onEnd({
      name: span.name,
      kind: span.isClient ? SpanKind.CLIENT : SpanKind.INTERNAL,
      spanContext: () => context(span.id),
      ...(parent ? { parentSpanContext: context(parent) } : {}),
      startTime: hrTime(span.startMs),
      endTime: hrTime(span.endMs),
      duration: hrTime(span.endMs - span.startMs),
      ended: true,
      status: { code, message: error ?? "" },
      attributes: span.attributes,
      links: [],
      events: [],
      resource,
      instrumentationScope: SCOPE,
      droppedAttributesCount: 0,
      droppedEventsCount: 0,
      droppedLinksCount: 0,
    });
  }

  return { send, finish: () => endsWithin(EXIT_FLUSH_MS, processor.shutdown()) };
}

function hrTime(ms: number): HrTime {
  return [Math.floor(ms / 1000), (ms % 1000) * 1_000_000];
}
