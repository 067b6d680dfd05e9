"""Makes downloads for the API, which then needs neither TensorFlow nor a free worker.

A *download* is a trained model as a file that runs without the service, such as an ONNX or a Keras file.
The Keras file needs no large library and is made in less time than a process takes to start, so the API makes
it itself. The others are made in a child process.

The API pickles a `DownloadRequest` to the child, which is `__main__.py`. The child calls this package's
`make_download`, and pickles back the file's bytes or an exception. The child is then kept for a while, since
loading TensorFlow takes longer than making a file. An API process makes two files at a time, and one for each
owner.
"""

import pickle
import subprocess
from contextlib import suppress
from typing import NamedTuple

from bolddriver_answers.models import Format
from bolddriver_tables.child_process import ChildProcess, SpareChild
from bolddriver_tables.options import Description

from ..serving.reports import ModelCard
from ..serving.stored import StoredModel
from . import make_download

MODULE = "bolddriver_models.export"
ENVIRONMENT = {"KERAS_BACKEND": "tensorflow", "CUDA_VISIBLE_DEVICES": "-1"}
IDLE_SECONDS = 900
"""A child that nobody has asked for so long is closed."""
MOST_IDLE_BYTES = 1536 * 2**20
"""A child takes about 1 GiB with TensorFlow loaded. One that has grown well past that is not kept."""


class DownloadRequest(NamedTuple):
    """The arguments of `make_download`, with the model as plain data that can be pickled."""

    format: Format
    card: ModelCard
    files: dict[str, bytes]
    description: Description
    """How the training table was read, so that the download can read a cell in the same way."""

    def make(self) -> bytes:
        model = StoredModel(self.card, self.files.__getitem__, self.files)
        return make_download(self.format, model, self.description)


class ExporterLost(Exception):
    """The child ended before it answered."""


class Exporters(SpareChild):
    """Makes downloads for any number of threads. Each takes the idle child, or else starts one.

    `SpareChild` holds at most one idle child: `keep` hands one to it, and `take` gets it back, or None.
    """

    def __init__(self) -> None:
        super().__init__(IDLE_SECONDS)

    def make(self, format: Format, model: StoredModel, description: Description) -> bytes:
        """Returns the file. If the child dies, as an idle one may have, a new one gets a second try."""
        # The encoding, the weights and the ONNX graph are the model itself. The histograms help to tell which
        # values are so rare that a download holds only their hashes (see `rare_values.py`). The model's other
        # files tell of the rows that it learned from, so no download's code sees them.
        names = {"encoding", "weights", "graph"} | {"histograms"}.intersection(model.names)
        request = DownloadRequest(format, model.card, {name: model.read(name) for name in names}, description)
        if format == "keras":
            return request.make()
        with suppress(ExporterLost):
            return self._ask(self.take() or _start(), request)
        return self._ask(_start(), request)

    def warm_up(self) -> None:
        """Starts loading TensorFlow now, for a caller who knows that a SavedModel will be asked for."""
        self.keep(_start(f"{MODULE}.saved_model"))

    def _ask(self, child: ChildProcess, request: DownloadRequest) -> bytes:
        try:
            child.send(pickle.dumps(request))
            answer = pickle.load(child.answers)
        except (EOFError, pickle.UnpicklingError):
            raise ExporterLost from None
        finally:
            if child.is_worth_keeping(MOST_IDLE_BYTES):
                self.keep(child)
            else:
                child.close()
        if isinstance(answer, Exception):
            raise answer
        return answer


def _start(*modules: str) -> ChildProcess:
    """Starts a child that imports these modules before its first request."""
    return ChildProcess(MODULE, *modules, environment=ENVIRONMENT, stderr=subprocess.DEVNULL)
