"""Child processes that make downloads, so that the API needs neither TensorFlow nor a free worker."""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import NamedTuple

import psutil

from bolddriver_answers.models import Format
from bolddriver_tables.options import Description

from ..serving.reports import ModelCard
from ..serving.stored import StoredModel
from . import SOURCES

# -P keeps the working folder off the path, where a stray keras.py would be imported.
COMMAND = [sys.executable, "-P", "-m", "bolddriver_models.export"]
ENVIRONMENT = {"KERAS_BACKEND": "tensorflow", "CUDA_VISIBLE_DEVICES": "-1", "OPENBLAS_NUM_THREADS": "1"}
IDLE_SECONDS = 900
MOST_IDLE_BYTES = 1536 * 2**20


class Order(NamedTuple):
    format: Format
    card: ModelCard
    files: dict[str, bytes]
    description: Description


class ExporterLost(Exception):
    """The child ended before it answered."""


class Exporter:
    """It ends by itself when its parent does, for its input closes."""

    def __init__(self, *modules: str) -> None:
        self._child = psutil.Popen(
            [*COMMAND, *modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | ENVIRONMENT,
        )

    def ask(self, order: Order) -> bytes:
        try:
            self._child.stdin.write(pickle.dumps(order))
            self._child.stdin.flush()
            answer = pickle.load(self._child.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise ExporterLost from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    @property
    def is_worth_keeping(self) -> bool:
        with suppress(psutil.NoSuchProcess):
            return self._child.poll() is None and self._child.memory_info().rss < MOST_IDLE_BYTES
        return False

    def close(self) -> None:
        with suppress(BrokenPipeError, psutil.NoSuchProcess), self._child:
            self._child.kill()


class Exporters:
    """Keeps one between downloads for a while, since loading TensorFlow takes longer than making a file."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._spare: Exporter | None = None
        self._expiry: threading.Timer | None = None

    def make(self, format: Format, model: StoredModel, description: Description) -> bytes:
        names = [*SOURCES, *{"histograms"}.intersection(model.names)]
        order = Order(format, model.card, {name: model.read(name) for name in names}, description)
        with suppress(ExporterLost):
            return self._ask(self._swap(None) or Exporter(), order)
        return self._ask(Exporter(), order)

    def warm_up(self) -> None:
        """For a caller who knows that a Keras file will be asked for."""
        self._keep(Exporter("keras"))

    def close(self) -> None:
        self._keep(None)

    def _ask(self, exporter: Exporter, order: Order) -> bytes:
        try:
            return exporter.ask(order)
        finally:
            if exporter.is_worth_keeping:
                self._keep(exporter)
            else:
                exporter.close()

    def _keep(self, exporter: Exporter | None) -> None:
        if earlier := self._swap(exporter):
            earlier.close()

    def _swap(self, exporter: Exporter | None) -> Exporter | None:
        with self._lock:
            if self._expiry:
                self._expiry.cancel()
            if exporter:
                self._expiry = threading.Timer(IDLE_SECONDS, self.close)
                self._expiry.daemon = True
                self._expiry.start()
            earlier, self._spare = self._spare, exporter
        return earlier
