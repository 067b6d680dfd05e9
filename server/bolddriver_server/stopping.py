"""Turns Ctrl-C, SIGTERM and the loss of the terminal into an orderly stop of `serve` or `worker`.

Python's own answer to Ctrl-C is a `KeyboardInterrupt`, raised wherever the main thread happens to be. That
may be in the middle of an import, of starting a thread, or of the event loop, and one that lands in a
finalizer is dropped. So here a signal sets a flag, which the command looks at when it can act on it.
It raises as well only within `StopRequest.interrupting`, and at the third Ctrl-C.
"""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

POLL_SECONDS = 0.1


class StopRequest:
    """Tells whether a service or a worker has been asked to stop, and how urgently."""

    def __init__(self) -> None:
        self.is_made = False
        self.is_urgent = False
        """A second Ctrl-C has come, so the workers get no more time to save their jobs."""
        self._interrupts = False

    def wait(self) -> None:
        """Returns once the request is made."""
        # Only the main thread runs a signal's handler, and only while it is awake. A wait without a limit
        # would sleep through a signal that came just before it, or that the system gave to another thread.
        while not self.is_made:
            time.sleep(POLL_SECONDS)

    @contextmanager
    def interrupting(self) -> Iterator[None]:
        """Lets the request raise a `KeyboardInterrupt` in a block that is long, and safe to cut short."""
        self._interrupts = True
        try:
            if self.is_made:
                raise KeyboardInterrupt
            yield
        finally:
            self._interrupts = False

    def handle(self, stop_signal: int, _frame: FrameType | None) -> None:
        """Makes the request. It is the handler of each signal that asks for a stop."""
        # A terminal that closes may send SIGHUP twice, which must not cut short the saving of a job.
        if self.is_made and stop_signal == signal.SIGINT:
            self.is_urgent = True
            signal.signal(signal.SIGINT, signal.default_int_handler)  # A third ends whatever still hangs.
        self.is_made = True
        if self._interrupts:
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
