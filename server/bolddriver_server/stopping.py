"""Turns Ctrl-C, SIGTERM and the loss of the terminal into an orderly stop of `serve` or `worker`.

Python's own answer to Ctrl-C is a `KeyboardInterrupt`, raised wherever the main thread happens to be. That
suits a command that is still opening its store, since it cuts a long migration short and rolls it back. It
does not suit one that has threads and workers. The exception may land in the middle of starting a thread, or
in the event loop, and one that lands in a finalizer is dropped. So the request to stop is also kept as a
flag, and a running command goes by that.
"""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

POLL_SECONDS = 0.1


class StopRequest:
    """Tells whether a signal has asked the command to stop."""

    def __init__(self) -> None:
        self.is_made = False
        self._is_deferred = False

    def defer(self) -> None:
        """From now on, lets a signal only set `is_made`. A second Ctrl-C still interrupts."""
        self._is_deferred = True

    def wait(self) -> None:
        """Returns once the request is made."""
        # Only the main thread runs a signal's handler, and only while it is awake. A wait without a limit
        # would sleep through a signal that came just before it, or that the system gave to another thread.
        while not self.is_made:
            time.sleep(POLL_SECONDS)

    def handle(self, stop_signal: int, _frame: FrameType | None) -> None:
        """Notes the request, and interrupts the main thread unless the request is deferred."""
        # A terminal that closes may send SIGHUP twice, which must not cut short the saving of a job.
        insists = self.is_made and stop_signal == signal.SIGINT
        self.is_made = True
        if insists or not self._is_deferred:
            raise KeyboardInterrupt


@contextmanager
def until_stopped() -> Iterator[StopRequest]:
    """Lets the signals make a request to stop, and ends the block quietly if they interrupt it."""
    request = StopRequest()
    stop_signals = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # `nohup` ignores it, to outlive the terminal.
        stop_signals.append(signal.SIGHUP)
    for stop_signal in stop_signals:
        signal.signal(stop_signal, request.handle)
    with suppress(KeyboardInterrupt):
        yield request
