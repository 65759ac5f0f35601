"""Hands spans to the official SDK, which sends them in batches from its own thread.

It has no tracer provider: the spans are already whole, and the host's is left alone.
"""

import threading

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode, TraceFlags

from .constants import EXIT_FLUSH, PROJECT
from .options import Options
from .span import Span

SAMPLED = TraceFlags(TraceFlags.SAMPLED)
SCOPE = InstrumentationScope(PROJECT)


class Exporter:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._resource = Resource.create(options.resource)
        # Made when needed, since parts can be opened again after they were closed.
        self._processor: BatchSpanProcessor | None = None

    def send(self, span: Span) -> None:
        """Never waits. While the SDK's queue is full, spans are dropped."""
        if not span.is_sampled(self._options.sampled):
            return

        def context(span_id: int) -> SpanContext:
            return SpanContext(span.trace_id, span_id, False, SAMPLED)

        code = StatusCode.UNSET if span.error is None else StatusCode.ERROR
        whole = ReadableSpan(
            name=span.name,
            context=context(span.id),
            parent=None if span.parent is None else context(span.parent),
            resource=self._resource,
            attributes=span.attributes,
            kind=SpanKind.CLIENT if span.is_client else SpanKind.INTERNAL,
            status=Status(code, span.error),
            start_time=span.start_ms * 1_000_000,
            end_time=span.end_ms * 1_000_000,
            instrumentation_scope=SCOPE,
        )
        self._processor = self._processor or self._start()
        self._processor.on_end(whole)

    def finish(self) -> None:
        """Send what is held back, unless the collector is slow to take it."""
        processor, self._processor = self._processor, None
        if processor:
            # The SDK would wait for half a minute.
            flush = threading.Thread(target=processor.shutdown, daemon=True)
            flush.start()
            flush.join(EXIT_FLUSH)

    def _start(self) -> BatchSpanProcessor:
        url, headers = self._options.url, self._options.headers
        seconds = self._options.timeout_seconds
        exporter = OTLPSpanExporter(url, headers=headers, timeout=seconds)
        return BatchSpanProcessor(exporter)
