"""The process that makes downloads. Each pickled order on its input gets one pickled answer."""

import gc
import os
import pickle
import signal
import sys
import traceback
from contextlib import suppress
from importlib import import_module

from ..serving.stored import StoredModel
from . import make_download
from .exporters import Order


def answer(order: Order) -> bytes | Exception:
    try:
        model = StoredModel(order.card, order.files.__getitem__, order.files)
        return make_download(order.format, model, order.description)
    except OSError as error:
        return error
    except Exception:
        return RuntimeError(traceback.format_exc())


def main(modules: list[str]) -> None:
    """`modules` are imported before the first order."""
    # Ctrl-C reaches the whole process group, and it is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Libraries print, and must not get between the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # Looking for cycles among a wide model's objects is slow, and can wait until it is made.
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
    main(sys.argv[1:])
