/**
 * Hands spans to the official SDK, which sends them in batches.
 *
 * It has no tracer provider: the spans are already whole, and the host's provider is left alone.
 */

import { type HrTime, SpanKind, SpanStatusCode, TraceFlags } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, type Resource, resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { endsWithin } from "../halt.js";
import { EXIT_FLUSH_MS, PROJECT } from "./constants.js";
import type { Options } from "./options.js";
import type { Span } from "./span.js";

const SCOPE = { name: PROJECT };

export class Exporter {
  readonly #processor: BatchSpanProcessor;
  readonly #resource: Resource;
  readonly #sampled: number;

  constructor({ url, headers, timeoutMs, resource, sampled }: Options) {
    const exporter = new OTLPTraceExporter({ url, headers, timeoutMillis: timeoutMs });
    this.#processor = new BatchSpanProcessor(exporter);
    this.#resource = defaultResource().merge(resourceFromAttributes(resource));
    this.#sampled = sampled;
  }

  /** Never waits. While the SDK's queue is full, spans are dropped. */
  send(span: Span): void {
    if (!span.isSampled(this.#sampled)) return;
    const { traceId, parent, error } = span;
    const context = (spanId: string) => ({ traceId, spanId, traceFlags: TraceFlags.SAMPLED });
    const code = error === undefined ? SpanStatusCode.UNSET : SpanStatusCode.ERROR;
    this.#processor.onEnd({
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
      resource: this.#resource,
      instrumentationScope: SCOPE,
      droppedAttributesCount: 0,
      droppedEventsCount: 0,
      droppedLinksCount: 0,
    });
  }

  /** Sends what is held back, unless the collector is slow to take it. */
  async finish(): Promise<void> {
    await endsWithin(EXIT_FLUSH_MS, this.#processor.shutdown());
  }
}

function hrTime(ms: number): HrTime {
  return [Math.floor(ms / 1000), (ms % 1000) * 1_000_000];
}
