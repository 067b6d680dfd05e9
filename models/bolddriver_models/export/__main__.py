"""The child process that makes downloads, which `exporters.py` starts.

It reads pickled requests from its standard input until that closes, and writes one pickled answer for each.
"""

import gc
import os
import pickle
import signal
import sys
import traceback
from contextlib import suppress
from importlib import import_module

from ..core.unused_libraries import hiding_unused_libraries
from .exporters import DownloadRequest


def answer(request: DownloadRequest) -> bytes | Exception:
    """Returns the file, or the error for the parent to raise.

    An `OSError`, such as a full disk, goes as it is. Any other goes as text, since unpickling it could make
    the parent import TensorFlow.
    """
    try:
        return request.make()
    except OSError as error:
        return error
    except Exception:
        return RuntimeError(traceback.format_exc())


def main(modules: list[str]) -> None:
    """Imports `modules` ahead of need, and then answers requests."""
    # Ctrl-C reaches the whole process group, and it is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # What a library prints would corrupt the answers, so standard output is sent to standard error.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # Collecting garbage among a wide model's many objects is slow, so it waits until each file is sent.
    gc.disable()
    for module in modules:
        import_module(module)
    with suppress(EOFError):
        while True:
            pickle.dump(answer(pickle.load(sys.stdin.buffer)), answers)
            answers.flush()
            gc.collect()
            gc.freeze()  # What is left are the libraries, and no later collection need look at them.


if __name__ == "__main__":
    with hiding_unused_libraries("tensorflow"):
        main(sys.argv[1:])
