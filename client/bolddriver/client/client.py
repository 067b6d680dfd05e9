"""From a table to a model and its predictions, one call each."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack

from bolddriver_answers.aliases import Alias
from bolddriver_answers.base import Json
from bolddriver_answers.curves import Curves
from bolddriver_answers.datasets import Dataset
from bolddriver_answers.drift import Drift
from bolddriver_answers.findings import Finding, Noted
from bolddriver_answers.models import Model
from bolddriver_answers.results import Evaluation, Label
from bolddriver_answers.sweeps import Sweep
from bolddriver_answers.work import Job, Work

from .aliases import Aliases
from .errors import ApiError, BolddriverError, BolddriverWarning, NotBetter, WorkFailed
from .installed import require_server
from .progress import Bar
from .resources import Datasets, Jobs, Models, PredictOptions, Sweeps, UploadOptions, id_of, parse
from .tables import (
    ArrayLike,
    Library,
    Table,
    answer_library,
    library_of,
    names_columns,
    to_frame,
    with_target,
)
from .transport import Transport
from .webhooks import Webhooks

W = TypeVar("W", bound=Work)

Data = Table | Dataset
"""A table to upload, or a data set that is there already, or its id."""
Target = str | Sequence[Any] | ArrayLike
"""The name of a column or of several, or the target's values."""
Trained = Model | Job | Sweep | str
"""A model, what made it, the id of either, or an alias."""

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
        self.aliases = Aliases(self._http)
        self.sweeps = Sweeps(self._http)
        self.webhooks = Webhooks(self._http)
        self.findings: list[Finding] = []
        """All that the latest call, such as `train`, `predict` or `promote`, found, whatever its level."""
        self.answered_by: str | None = None
        """The id of the model that gave the latest `predict`."""

    @classmethod
    @contextmanager
    def private(
        cls, data_dir: str | os.PathLike[str] | None = None, *, trains: bool = True, downloads: bool = False
    ) -> Iterator[Self]:
        """A client with a service of its own on the data directory, for as long as the block lasts.

        With `downloads` it gets ready for a Keras download from the start, which saves some seconds later.
        """
        require_server("A private service", "Or name a running one, with --url or BOLDDRIVER_URL.")
        from bolddriver_server.run import StoreError, private_service

        folder = None if data_dir is None else Path(data_dir)
        with ExitStack() as stack:
            try:
                service = stack.enter_context(private_service(folder, trains=trains, downloads=downloads))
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

    def train(self, data: Data, target: Target, *, progress: bool = True, **spec: Any) -> Job:
        """Trains a model and returns the finished job. Other keywords are the spec's fields."""
        return self._see_through(data, target, lambda named: self.jobs.submit(spec | named), progress)

    def sweep(
        self,
        data: Data,
        target: Target,
        search: Mapping[str, Any],
        *,
        base: Mapping[str, Any] | None = None,
        progress: bool = True,
        **options: Any,
    ) -> Sweep:
        """Tries variants of the spec `base`, and returns the finished sweep with the best one's model."""

        def submit(named: Json) -> Sweep:
            return self.sweeps.submit({"base": {**(base or {}), **named}, "search": search, **options})

        return self._see_through(data, target, submit, progress)

    def predict(
        self,
        model: Trained,
        data: Data,
        *,
        keep: Sequence[str] = (),
        frame: Library | None = None,
        **options: Unpack[PredictOptions],
    ) -> Any:
        """A frame with a row for each of the table's: pandas for pandas, with its index, otherwise Polars."""
        library = answer_library(data, frame)
        keep = [keep] if isinstance(keep, str) else keep
        if isinstance(data, list) and all(isinstance(row, Mapping) for row in data):
            findings = []
            answer = self.models.predict(self._reference_to(model), data, keep, **options)
        else:
            model = self.model(model)
            with self.lent_to(model, data) as dataset:
                findings = _reading_findings(data, dataset)
                answer = self.models.predict(model, dataset.id, keep, **options)
        self.answered_by = answer.get("model_id")
        self._tell([*findings, *parse(Noted, answer).findings])
        index = getattr(data, "index", None) if library_of(data) == "pandas" else None
        return to_frame(answer, library, index, keep)

    def evaluate(self, model: Trained, data: Data, target: Any = None) -> Evaluation:
        """The model's metrics on a table that has its inputs, and its target unless `target` holds that."""
        model = self.model(model)
        if target is not None:
            data, _ = with_target(data, target, model.spec["target"])
        with self.lent_to(model, data) as dataset:
            evaluation = self.models.evaluate(model, dataset)
        self._tell([*_reading_findings(data, dataset), *evaluation.findings])
        return evaluation

    def curves(self, model: Trained, *, positive: Label | None = None) -> Curves:
        """A classifier's calibration on its held-out rows, and for two classes what each threshold flags."""
        curves = self.models.curves(self.model(model), positive=positive)
        self._tell(curves.findings)
        return curves

    def threshold(
        self,
        model: Trained,
        *,
        recall: float | None = None,
        precision: float | None = None,
        positive: Label | None = None,
    ) -> float:
        """The one for `predict` that reaches this recall, or this precision, on the held-out rows.

        They are those of the class `positive`, or else of the second class.
        """
        if (recall is None) == (precision is None):
            raise BolddriverError("Give either `recall` or `precision`, such as recall=0.8.")
        curves = self.models.curves(self.model(model), recall=recall, precision=precision, positive=positive)
        self._tell(curves.findings)
        assert curves.chosen
        return curves.chosen.threshold

    def held_out(self, model: Trained, *, frame: Library | None = None) -> Any:
        """A frame of the held-out rows' predictions, with each one's `row`, `fold` and `actual` target."""
        library = answer_library(None, frame)
        return to_frame(self.models.held_out(self.model(model)), library)

    def drift(self, model: Trained, data: Data) -> Drift:
        """How each of the model's inputs in a table differs from the training rows."""
        model = self.model(model)
        with self.lent_to(model, data) as dataset:
            drift = self.models.drift(model, dataset)
        self._tell([*_reading_findings(data, dataset), *drift.findings])
        return drift

    def download(self, model: Trained, path: str | os.PathLike[str]) -> Path:
        """Saves it as `.keras`, `.onnx`, `.npz` (the weights), `.mlflow.zip` or `.zip` (a SavedModel)."""
        return self.models.download(self.model(model), path)

    def promote(
        self, alias: str, model: Trained, *, if_better_on: Data | None = None, force: bool = False
    ) -> Alias:
        """Points the alias at the model, and creates the alias if it is new.

        Raises `NotBetter` unless the model wins on the table `if_better_on`. Raises `BreaksCallers` if it
        would break the programs that call the alias; with `force`, that is only a warning.
        """
        if not isinstance(alias, str):
            raise TypeError('The alias comes first, as in promote("churn", model).')
        model = self.model(model)
        if if_better_on is None:
            promoted = self.aliases.promote(alias, model, force=force)
            self._tell(promoted.findings)
            return promoted
        with self.lent_to(model, if_better_on) as dataset:
            findings = _reading_findings(if_better_on, dataset)
            try:
                promoted = self.aliases.promote(alias, model, if_better_on=dataset, force=force)
            except NotBetter as refusal:
                self._tell([*findings, *refusal.verdict.findings])
                raise
        self._tell([*findings, *promoted.findings])
        return promoted

    def rollback(self, alias: str) -> Alias:
        """Points the alias at the model before. A second call goes one further back."""
        moved = self.aliases.rollback(alias)
        self._tell(moved.findings)
        return moved

    def model(self, trained: Trained) -> Model:
        """The model itself, given it, an alias, or the job or sweep that made it."""
        if isinstance(trained, Model) and not trained.abridged:
            return trained
        return self.models.get(self._reference_to(trained))

    def follow(self, work: W, bar: Bar) -> W:
        """Shows a job's or a sweep's progress until it has ended or is paused."""
        settled: Any
        if isinstance(work, Job):
            settled = self.jobs.wait(work, watch=lambda job: bar.show_job(self.jobs, job))
        else:
            settled = self.sweeps.wait(work.id, watch=bar.show_sweep)
        return settled

    @contextmanager
    def dataset_for(self, data: Data, bar: Bar, **options: Unpack[UploadOptions]) -> Iterator[Dataset]:
        """Uploads a table if need be, and takes it back if the service refuses what the block asks."""
        bar.show("Reading the table")
        dataset, is_new = self._upload(data, options)
        try:
            yield dataset
        except (ApiError, BolddriverWarning):
            if is_new:
                self.discard(dataset)
            raise

    @contextmanager
    def lent_to(self, model: Model, data: Data, **options: Unpack[UploadOptions]) -> Iterator[Dataset]:
        """Uploads a table for this block alone, read as the model's own was."""
        dataset, is_new = self._upload(data, options, model.id)
        try:
            yield dataset
        finally:
            if is_new:
                self.discard(dataset)

    def _reference_to(self, trained: Trained) -> str:
        """The model's id, or its alias."""
        id = id_of(trained)
        if not id.startswith(("job_", "swp_")):
            return id
        work = self.jobs.get(id) if id.startswith("job_") else self.sweeps.get(id)
        if work.model_id is None:
            why = "it was deleted" if work.status == "succeeded" else f"its status is {work.status}"
            raise BolddriverError(f"{id} has no model: {why}.")
        return work.model_id

    def _see_through(self, data: Data, target: Any, submit: Callable[[Json], W], progress: bool) -> W:
        if not names_columns(target, data):
            data, target = with_target(data, target)
        with Bar(hidden=not progress).shown() as bar:
            with self.dataset_for(data, bar) as dataset:
                findings = _reading_findings(data, dataset)
                warn(findings)
                work = submit({"dataset_id": dataset.id, "target": target})
            work = succeeded(self.follow(work, bar))
        self.findings = [*findings, *work.findings]
        warn(work.findings)
        return work

    def _tell(self, findings: list[Finding]) -> None:
        self.findings = list({finding.detail: finding for finding in findings}.values())
        warn(self.findings)

    def _upload(
        self, data: Data, options: UploadOptions, model_id: str | None = None
    ) -> tuple[Dataset, bool]:
        if not (isinstance(data, Dataset) or is_dataset_id(data)):
            return self.datasets.upload(data, **(options | UploadOptions(model_id=model_id))), True
        if given := [name for name, value in options.items() if value is not None]:
            raise BolddriverError(f"`{given[0]}` applies to a file, and this data set has been read already.")
        return data if isinstance(data, Dataset) else self.datasets.get(str(data)), False

    def discard(self, dataset: Dataset) -> None:
        """Deletes a data set if it can. Tidying up must not hide the result, or the error that matters."""
        with suppress(BolddriverError):
            self.datasets.delete(dataset)


def is_dataset_id(data: object) -> bool:
    return (
        isinstance(data, str) and data.startswith("ds_") and data.isidentifier() and not Path(data).exists()
    )


def succeeded(work: W) -> W:
    if work.status != "succeeded":
        raise WorkFailed(work)
    return work


def _reading_findings(data: Data, dataset: Dataset) -> list[Finding]:
    """What the reader decided about a table whose data set the caller never sees."""
    return [] if isinstance(data, Dataset) or is_dataset_id(data) else dataset.findings


def warn(findings: list[Finding]) -> None:
    for finding in findings:
        if finding.level == "warning":
            # Shown at the caller's line, two calls above this one's caller.
            warnings.warn(BolddriverWarning(finding), stacklevel=4)
