"""Turns Ctrl-C and SIGTERM into a cancellation."""

import asyncio
import signal

from ..agent.halt import Cancel


def cancel_on_signal() -> Cancel:
    loop, cancel = asyncio.get_running_loop(), Cancel()

    def handle(*_: object) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(cancel.cancel)

    for number in (signal.SIGINT, signal.SIGTERM):
        try:
            loop.add_signal_handler(number, cancel.cancel)
        except NotImplementedError:
            signal.signal(number, handle)  # Windows has only this.
    return cancel
