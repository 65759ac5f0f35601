"""Sends each run as a trace by OTLP, if the standard OTEL_* variables say where to."""

from collections.abc import Sequence

from ..constants import LEAST_KEY_CHARS
from ..events import Record
from ..parts import Parts
from ..trace import Sink
from .options import options_of


def plug_in(parts: Parts) -> None:
    if (options := options_of(parts.settings.environment)) is None:
        return
    for value in options.headers.values():
        if len(token := value.rpartition(" ")[2]) >= LEAST_KEY_CHARS:
            parts.secrets.add(token)
    # The SDK is slow to import, and a program with no collector does without it.
    from .exporter import Exporter
    from .spans import Spans

    exporter = Exporter(options)

    def follow(parts: Parts, earlier: Sequence[Record]) -> Sink:
        spans = Spans(parts.secrets if options.has_content else None)
        # The spans that ended there were sent by whoever held the run then.
        for record in earlier:
            spans.apply(record)

        def sink(record: Record) -> None:
            for span in spans.apply(record):
                exporter.send(span)

        return sink

    parts.run_sinks.append(follow)
    parts.on_exit.append(exporter.finish)
