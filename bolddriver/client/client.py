"""From a table to a model and its predictions, one call each."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack

from .answers import Dataset, Job, Metrics, Model, Sweep, Work
from .errors import ApiError, BolddriverError, BolddriverWarning, WorkFailed
from .progress import Bar
from .resources import Datasets, Jobs, Models, ReadOptions, Sweeps, id_of
from .tables import Library, Table, library_of, to_frame
from .transport import Transport

W = TypeVar("W", bound=Work)

Data = Table | Dataset
"""A table to upload, or a data set that is there already, or its id."""
Trained = Model | Job | Sweep | str
"""A model, what made it, or the id of either."""

DEFAULT_URL = "http://127.0.0.1:8000"


class Client:
    """A connection to a bolddriver service.

    `url` and `api_key` default to BOLDDRIVER_URL and BOLDDRIVER_API_KEY. A service that has gone away is
    waited for during `patience` seconds, which is enough for a restart.
    """

    def __init__(self, url: str | None = None, api_key: str | None = None, *, patience: float = 60) -> None:
        url = url or os.environ.get("BOLDDRIVER_URL") or DEFAULT_URL
        api_key = api_key or os.environ.get("BOLDDRIVER_API_KEY", "")
        self._http = Transport(url, api_key.strip(), patience)
        self.url = self._http.url
        self.datasets = Datasets(self._http)
        self.jobs = Jobs(self._http)
        self.models = Models(self._http)
        self.sweeps = Sweeps(self._http)

    @classmethod
    @contextmanager
    def private(
        cls, data_dir: str | os.PathLike[str] | None = None, *, trains: bool = True
    ) -> Iterator[Self]:
        """A client with a service of its own on the data directory, for as long as the block lasts."""
        from bolddriver_store.errors import StoreError
        from bolddriver_store.settings import load

        from ..service import private_service

        with ExitStack() as stack:
            try:
                settings = load(None if data_dir is None else Path(data_dir))
                service = stack.enter_context(private_service(settings, trains=trains))
            except StoreError as error:
                raise BolddriverError(str(error)) from None
            key = os.environ.get("BOLDDRIVER_API_KEY") or service.api_key
            with cls(service.url, key) as client:
                yield client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def close(self) -> None:
        self._http.close()

    def train(self, data: Data, target: str | Sequence[str], *, progress: bool = True, **spec: Any) -> Job:
        """Trains a model and returns the finished job. Other keywords are the spec's fields."""
        with Bar(hidden=not progress).shown() as bar:
            with self.dataset_for(data, bar) as dataset:
                job = self.jobs.submit({**spec, "dataset_id": dataset.id, "target": target})
            _warn(_reading_notes(data, dataset))
            return succeeded(self.follow(job, bar))

    def sweep(
        self,
        data: Data,
        target: str | Sequence[str],
        search: Mapping[str, Any],
        *,
        base: Mapping[str, Any] | None = None,
        progress: bool = True,
        **options: Any,
    ) -> Sweep:
        """Tries variants of the spec `base`, and returns the finished sweep with the best one's model."""
        with Bar(hidden=not progress).shown() as bar:
            with self.dataset_for(data, bar) as dataset:
                base = {**(base or {}), "dataset_id": dataset.id, "target": target}
                sweep = self.sweeps.submit({"base": base, "search": search, **options})
            _warn(_reading_notes(data, dataset))
            return succeeded(self.follow(sweep, bar))

    def predict(
        self, model: Trained, data: Data, *, keep: Sequence[str] = (), frame: Library | None = None
    ) -> Any:
        """A frame with a row for each of the table's: pandas for pandas, with its index, otherwise Polars."""
        model = self.model(model)
        keep = [keep] if isinstance(keep, str) else keep
        if isinstance(data, list):
            answer = self.models.predict(model, data, keep)
        else:
            with self.lent_to(model, data) as dataset:
                answer = self.models.predict(model, dataset.id, keep)
            _warn(_reading_notes(data, dataset))
        _warn(answer["notes"])
        library = library_of(data)
        index = getattr(data, "index", None) if library == "pandas" else None
        return to_frame(answer["predictions"], model.spec["target"], frame or library or "polars", index)

    def evaluate(self, model: Trained, data: Data) -> Metrics:
        """The model's metrics on a table that has its inputs and its target."""
        model = self.model(model)
        with self.lent_to(model, data) as dataset:
            _warn(_reading_notes(data, dataset))
            return self.models.evaluate(model, dataset)

    def download(self, model: Trained, path: str | os.PathLike[str]) -> Path:
        """Saves the model as `.keras`, `.onnx`, `.npz` (the weights) or `.zip` (a SavedModel)."""
        return self.models.download(self.model(model), path)

    def model(self, trained: Trained) -> Model:
        """The model itself, given it or the job or sweep that made it."""
        if isinstance(trained, Model) and not trained.abridged:
            return trained
        id = id_of(trained)
        if not id.startswith(("job_", "swp_")):
            return self.models.get(id)
        work = self.jobs.get(id) if id.startswith("job_") else self.sweeps.get(id)
        if work.model_id is None:
            why = "it was deleted" if work.status == "succeeded" else f"its status is {work.status}"
            raise BolddriverError(f"{id} has no model: {why}.")
        return self.models.get(work.model_id)

    def follow(self, work: W, bar: Bar) -> W:
        """Shows a job's or a sweep's progress until it has ended or is paused."""
        settled: Any
        if isinstance(work, Job):
            settled = self.jobs.wait(work, watch=lambda job: bar.show_job(self.jobs, job))
        else:
            settled = self.sweeps.wait(work.id, watch=bar.show_sweep)
        return settled

    @contextmanager
    def dataset_for(self, data: Data, bar: Bar, **options: Unpack[ReadOptions]) -> Iterator[Dataset]:
        """Uploads a table if need be, and takes it back if the service refuses what the block asks."""
        bar.show("Reading the table")
        dataset, is_new = self._upload(data, options)
        try:
            yield dataset
        except ApiError:
            if is_new:
                self._discard(dataset)
            raise

    @contextmanager
    def lent_to(self, model: Model, data: Data, **options: Unpack[ReadOptions]) -> Iterator[Dataset]:
        """Uploads a table for this block alone, read as the model's own was."""
        dataset, is_new = self._upload(data, options, model.id)
        try:
            yield dataset
        finally:
            if is_new:
                self._discard(dataset)

    def _upload(self, data: Data, options: ReadOptions, model_id: str | None = None) -> tuple[Dataset, bool]:
        if not (isinstance(data, Dataset) or is_dataset_id(data)):
            return self.datasets.upload(data, **(options | ReadOptions(model_id=model_id))), True
        if given := [name for name, value in options.items() if value is not None]:
            raise BolddriverError(f"`{given[0]}` applies to a file, and this data set has been read already.")
        return data if isinstance(data, Dataset) else self.datasets.get(str(data)), False

    def _discard(self, dataset: Dataset) -> None:
        with suppress(BolddriverError):  # Tidying up must not hide the result, or the error that matters.
            self.datasets.delete(dataset)


def is_dataset_id(data: object) -> bool:
    return (
        isinstance(data, str) and data.startswith("ds_") and data.isidentifier() and not Path(data).exists()
    )


def succeeded(work: W) -> W:
    if work.status != "succeeded":
        raise WorkFailed(work)
    return work


def _reading_notes(data: Data, dataset: Dataset) -> list[str]:
    """What the reader decided about a table whose data set the caller never sees."""
    return [] if isinstance(data, Dataset) or is_dataset_id(data) else dataset.notes


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, BolddriverWarning, stacklevel=3)
