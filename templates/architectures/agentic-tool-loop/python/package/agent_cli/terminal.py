"""What a command does during a run: progress, the trace, live text and questions."""

import os
import sys
from argparse import Namespace
from io import FileIO
from pathlib import Path

from ..agent import Parts, Record, SettingsError, Verdict, trace
from ..agent.outcome import Pending
from ..agent.text import json_utf8
from ..agent.toolbox import in_thread
from . import show
from .output import harmless, note, visible_json, write

# A terminal gives one line at a time, and none longer than this.
LINE_BYTES = 4096


class LiveText:
    """The text of the latest reply, as far as the terminal has shown it."""

    def __init__(self) -> None:
        self.shown = ""

    def follow(self, record: Record) -> None:
        match record["event"]:
            case "reserved":
                self.shown = ""
            case "text":
                self.shown += record["text"]
                write(sys.stdout, harmless(record["text"]))
            case "turn" if self.shown and not self.shown.endswith("\n"):
                write(sys.stdout, "\n")


def plug_in(parts: Parts, options: Namespace, *, streams: bool) -> LiveText:
    file = _open_trace(options.trace) if options.trace else None
    shows_progress = options.verbose or sys.stderr.isatty()
    live_text = LiveText()

    def watch(record: Record) -> None:
        if record["event"] == "warning":
            note(f"warning: {record['text']}")
        if (file or shows_progress) and (line := trace.line_of(record)):
            if file:
                _append(file, line)
            if shows_progress:
                note(show.progress(line))

    if streams and sys.stdout.isatty():
        parts.sinks.append(live_text.follow)
    parts.sinks.append(watch)
    if file:
        parts.on_exit.append(file.close)
    if os.isatty(0) and sys.stderr.isatty():
        parts.approver = parts.approver or _ask
    return live_text


def _open_trace(path: Path) -> FileIO:
    try:
        return FileIO(path, "ab")
    except OSError as error:
        message = f"cannot open the trace file {path}: {error.strerror}"
        raise SettingsError(message) from error


def _append(file: FileIO, line: Record) -> None:
    """One write a line, so that processes can share the file."""
    try:
        file.write(json_utf8(line) + b"\n")
    except OSError as error:
        note(f"cannot write the trace: {error}")


async def _ask(call: Pending) -> Verdict | None:
    """None at the end of the input, which leaves the call pending."""
    asker = call.task_id or "The agent"
    note(f"{asker} wants to call {call.tool} with {visible_json(call.arguments)}")
    write(sys.stderr, "Allow it? [y/N, or type a reason to deny] ")
    try:
        # Not through `sys.stdin`, whose lock a waiting thread would keep at exit.
        typed = await in_thread(lambda: os.read(0, LINE_BYTES))
    except OSError:
        return None
    line = typed.decode(errors="replace").strip()
    if line.lower() in ("y", "yes"):
        return Verdict(approve=True)
    reason = None if line.lower() in ("", "n", "no") else line
    return Verdict(approve=False, reason=reason) if typed else None
