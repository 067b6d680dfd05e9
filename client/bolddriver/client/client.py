"""The `Client`, whose methods each do one whole task, such as training a model on a table.

They upload, wait and tidy up as needed. The API's single routes are in `resources.py`. The examples below
share a client and two small models:

    client = Client()
    species = client.train("examples/penguins.csv", "species")
    mass = client.train("examples/penguins.csv", "body_mass_g")
"""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack

import httpx

from bolddriver_answers.aliases import Alias
from bolddriver_answers.base import Json
from bolddriver_answers.cleaning import Pruning
from bolddriver_answers.curves import Curves
from bolddriver_answers.datasets import Dataset
from bolddriver_answers.drift import Drift
from bolddriver_answers.effects import Effect
from bolddriver_answers.findings import Finding, Noted
from bolddriver_answers.models import Model
from bolddriver_answers.predictions import MediaType, Threshold
from bolddriver_answers.results import Evaluation, Label, Segments
from bolddriver_answers.sweeps import Sweep
from bolddriver_answers.work import Job, Work

from .aliases import Aliases
from .errors import ApiError, BolddriverError, BolddriverWarning, NotBetter, WorkFailed
from .files import check_apart, findings_in, media_type_of, save
from .frames import only_columns, read_answer
from .installed import require_server
from .kept import own_columns, with_own_columns
from .keys import Keys
from .parts import paths_of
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

    A warning that the service gives about a result is issued as a `BolddriverWarning`.

    Args:
        url: The service's address. It defaults to BOLDDRIVER_URL, or else to http://127.0.0.1:8000.
        api_key: A key from `bolddriver keys create`. It defaults to BOLDDRIVER_API_KEY.
        patience: For how many seconds to wait for a service that has gone away, as in a restart.

    Example:
        >>> with Client() as connected:
        ...     connected.datasets.upload("examples/penguins.csv").rows
        344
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
        self.keys = Keys(self._http)
        self.findings: list[Finding] = []
        """The findings of the latest call, such as `train` or `predict`, also those that are no warnings."""
        self.answered_by: str | None = None
        """The id of the model that gave the latest `predict`."""
        self._latest_inputs: tuple[str, list[str]] | None = None

    @classmethod
    @contextmanager
    def private(
        cls, data_dir: str | os.PathLike[str] | None = None, *, trains: bool = True, downloads: bool = False
    ) -> Iterator[Self]:
        """Starts a service of its own for as long as the `with` block lasts, and gives a client for it.

        Args:
            data_dir: Where data sets, jobs and models are kept. It defaults to your user's data folder.
            trains: Whether to start a worker. Without one, stored models can still predict.
            downloads: Whether to load TensorFlow at once, which saves a SavedModel download some seconds.

        Example:
            >>> with Client.private("experiments", trains=False) as private:
            ...     list(private.models)
            []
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
        """Closes the connections to the service. A `with` block does so by itself."""
        self._http.close()

    def train(
        self,
        data: Data,
        target: Target,
        *,
        progress: bool = True,
        expected_reading: str | None = None,
        **spec: Any,
    ) -> Job:
        """Trains a model, waits for it, and returns the finished job.

        Args:
            data: A path, a folder or a list of parts, a frame, an Arrow table, an array, a dict of arrays, a
                list of dicts, or a data set or its id.
            target: The name of the column to predict, a list of such names, or the target's values.
            progress: Whether to show a progress bar on standard error.
            expected_reading: A `reading.digest`. The data set must still be read in that way.
            **spec: Any other fields of the job's spec, such as `ignore` or `time_budget`.

        Raises:
            ApiError: The service refused the table or the spec.
            WorkFailed: The job failed, or someone cancelled or paused it.

        Example:
            >>> job = client.train("examples/penguins.csv", "species", ignore=["year"], progress=False)
            >>> job.result.metrics.validation.accuracy > 0.95
            True
        """

        def submit(named: Json) -> Job:
            return self.jobs.submit(spec | named, expected_reading=expected_reading)

        return self._run_to_end(data, target, submit, progress)

    def sweep(
        self,
        data: Data,
        target: Target,
        search: Mapping[str, Any],
        *,
        base: Mapping[str, Any] | None = None,
        progress: bool = True,
        expected_reading: str | None = None,
        **options: Any,
    ) -> Sweep:
        """Trains many variants of one spec, and returns the finished sweep, whose model is the best of them.

        Args:
            data: The table, as for `train`.
            target: What to predict, as for `train`.
            search: The `type` of search, and the `space` of dotted paths and the values to try.
            base: The fields of the spec that all trials share.
            progress: Whether to show a progress bar on standard error.
            expected_reading: A `reading.digest`. The data set must still be read in that way.
            **options: Any other fields of the sweep, such as `name`.

        Example:
            >>> search = {"type": "grid", "space": {"optimizer.learning_rate": [1e-6, 0.1]}}
            >>> client.sweep("examples/penguins.csv", "species", search, progress=False).best.params
            {'optimizer.learning_rate': 0.1}
        """

        def submit(named: Json) -> Sweep:
            request = {"base": {**(base or {}), **named}, "search": search, **options}
            return self.sweeps.submit(request, expected_reading=expected_reading)

        return self._run_to_end(data, target, submit, progress)

    def predict(
        self,
        model: Trained,
        data: Data,
        *,
        keep: Sequence[str] = (),
        frame: Library | None = None,
        **options: Unpack[PredictOptions],
    ) -> Any:
        """Returns a frame with a prediction for each row of a table.

        Args:
            model: A model, the job or sweep that made it, the id of either, or an alias.
            data: A table with the model's input columns, in any form that `train` takes.
            keep: Columns of the table to copy into the answer, such as an id. They come back unchanged.
            frame: "pandas" or "polars". By default a pandas table gets a pandas frame with its own index,
                and any other gets Polars if that is installed.
            **options: `threshold` for two classes or for labels, which may each have their own in a dict;
                `interval` for a regression; and `explain`.

        Example:
            >>> list(client.predict(mass, "examples/penguins.csv", keep=["island"], interval=0.9).columns)
            ['island', 'value', 'lower', 'upper']
        """
        library = answer_library(data, frame)
        keep = [keep] if isinstance(keep, str) else list(keep)
        if own := own_columns(data, keep, library):
            keep = []
        index = getattr(data, "index", None) if library_of(data) == "pandas" else None
        if isinstance(data, list) and all(isinstance(row, Mapping) for row in data):
            answer = self.models.predict(self._reference_to(model), data, keep, **options)
            predictions = to_frame(answer, library, index, keep)
        elif isinstance(data, Dataset) or is_dataset_id(data):
            dataset = data if isinstance(data, Dataset) else str(data)
            reference = self._reference_to(model)
            with self.models.predict_file(
                reference, dataset, MediaType.ARROW_STREAM, keep, **options
            ) as sent:
                predictions, answer = read_answer(sent.read(), library)
        else:
            if library_of(data):
                model, inputs = self._inputs_of(model)
                data = only_columns(data, [*inputs, *keep])
            reference = self._reference_to(model)
            sent = self.models.predict_upload(reference, data, MediaType.ARROW_STREAM, keep=keep, **options)
            predictions, answer = read_answer(sent.content, library, index)
        self.answered_by = answer["model_id"]
        self._report(parse(Noted, answer).findings)
        return with_own_columns(predictions, own)

    def save_predictions(
        self,
        model: Trained,
        data: Data,
        path: str | os.PathLike[str],
        *,
        keep: Sequence[str] = (),
        keep_all: bool = False,
        like_upload: bool = False,
        **options: Unpack[PredictOptions],
    ) -> Path:
        """Saves a prediction for each row of a table as a file, and returns its path.

        The answer is streamed, so it may be larger than memory.

        Args:
            model: The model, as for `predict`.
            data: A table with the model's input columns.
            path: Its suffix chooses the format: `.csv`, `.tsv`, `.parquet`, `.xlsx` or `.arrow`.
            keep: Columns of the table to copy into the file, as they were written.
            keep_all: Whether to copy all its columns.
            like_upload: Whether CSV gets the separator and the decimal mark of the table's own file.
            **options: As for `predict`.

        Example:
            >>> client.save_predictions(mass, "examples/penguins.csv", "mass.xlsx", keep=["island"]).exists()
            True
        """
        path = Path(path).expanduser()
        media_type = media_type_of(path)
        check_apart(path, paths_of(data))
        keep = [keep] if isinstance(keep, str) else list(keep)
        with self.open_predictions(
            model, data, media_type, keep, keep_all=keep_all, like_upload=like_upload, **options
        ) as answer:
            self.answered_by = answer.headers["Bolddriver-Model"]
            self._report(findings_in(answer))
            save(answer.iter_bytes(), path)
        return path

    def evaluate(
        self,
        model: Trained,
        data: Data,
        target: Any = None,
        *,
        by: str | None = None,
        threshold: Threshold | None = None,
    ) -> Evaluation:
        """Scores a model on a table whose targets are known.

        Args:
            model: The model, as for `predict`.
            data: A table with the model's inputs, and with its target unless that is given apart.
            target: The target's values, one for each row.
            by: Any column of the table. The answer then has `segments`, for each of its categories or ranges.
            threshold: As for `segments`.

        Example:
            >>> client.evaluate(species, "examples/penguins.csv").rows
            344
        """
        model = self.model(model)
        if target is not None:
            data, _ = with_target(data, target, model.spec["target"])
        with self.lent_to(model, data) as dataset:
            evaluation = self.models.evaluate(model, dataset, by=by, threshold=threshold)
        self._report([*_reading_findings(data, dataset), *evaluation.findings])
        return evaluation

    def segments(self, model: Trained, by: str, *, threshold: Threshold | None = None) -> Segments:
        """Scores a model on its held-out rows, for each category or range of a column.

        Args:
            model: The model, as for `predict`. The service must still have its data set.
            by: Any column of that data set, whether or not it is an input.
            threshold: Rows are flagged from this probability up, as in `predict`. It defaults to 0.5.

        Example:
            >>> sorted(each.value for each in client.segments(mass, "island").segments)
            ['Biscoe', 'Dream', 'Torgersen']
        """
        return self.models.segments(self.model(model), by, threshold=threshold)

    def effects(self, model: Trained, column: str, values: Iterable[Any] | None = None) -> Effect:
        """Tells how a model's mean prediction changes as one input takes each value (partial dependence).

        Args:
            model: The model, as for `predict`.
            column: An input that is a number, a date or a category.
            values: The values to try. By default they cover those of the training rows.

        Example:
            >>> short, long = client.effects(mass, "flipper_length_mm", [180, 220]).predictions
            >>> short < long
            True
        """
        return self.models.effects(self.model(model), column, values)

    def curves(self, model: Trained, *, positive: Label | None = None, label: str | None = None) -> Curves:
        """Tells how well a classifier is calibrated on its held-out rows, and what each threshold flags.

        Args:
            model: The model, as for `predict`. Thresholds need one with two classes.
            positive: The class to flag. It defaults to the second.
            label: One label of a `multilabel` model. Without it, each has its curves in `per_target`.

        Example:
            >>> client.curves(species).calibration_error < 0.1
            True
        """
        curves = self.models.curves(self.model(model), positive=positive, label=label)
        self._report(curves.findings)
        return curves

    def threshold(
        self,
        model: Trained,
        *,
        recall: float | None = None,
        precision: float | None = None,
        positive: Label | None = None,
        label: str | None = None,
    ) -> Any:
        """Finds the `threshold` for `predict` that reaches a recall or a precision on the held-out rows.

        It is a number, or for a `multilabel` model a dict with a number for each label.

        Args:
            model: A model of two classes or of labels, as for `predict`.
            recall: The share of the positive rows that must be flagged.
            precision: The share of the flagged rows that must be positive. Give this or `recall`.
            positive: The class to flag. It defaults to the second.
            label: The only label to find a threshold for. The result is then a number.

        Example:
            >>> sex = client.train("examples/penguins.csv", "sex", progress=False)
            >>> client.threshold(sex, recall=0.99) < client.threshold(sex, recall=0.5)
            True
        """
        if (recall is None) == (precision is None):
            raise BolddriverError("Give either `recall` or `precision`, such as recall=0.8.")
        curves = self.models.curves(
            self.model(model), recall=recall, precision=precision, positive=positive, label=label
        )
        self._report(curves.findings)
        if curves.per_target:
            return {name: own.chosen.threshold for name, own in curves.per_target.items() if own.chosen}
        assert curves.chosen
        return curves.chosen.threshold

    def held_out(self, model: Trained, *, frame: Library | None = None) -> Any:
        """Returns a frame of what the model predicted for each row while that row was held out of training.

        Args:
            model: The model, as for `predict`.
            frame: "pandas" or "polars". It defaults to Polars if that is installed.

        Example:
            >>> list(client.held_out(mass).columns)
            ['row', 'fold', 'value', 'actual']
        """
        library = answer_library(None, frame)
        with self.models.held_out_file(self.model(model), MediaType.ARROW_STREAM) as sent:
            predictions, _ = read_answer(sent.read(), library)
        return predictions

    def drift(self, model: Trained, data: Data) -> Drift:
        """Tells how each of a model's inputs in a table differs from its training rows.

        Args:
            model: The model, as for `predict`.
            data: A table with the model's inputs. It needs no target.

        Example:
            >>> client.drift(species, "examples/penguins.csv").drifted
            []
        """
        model = self.model(model)
        with self.lent_to(model, data) as dataset:
            drift = self.models.drift(model, dataset)
        self._report([*_reading_findings(data, dataset), *drift.findings])
        return drift

    def download(self, model: Trained, path: str | os.PathLike[str]) -> Path:
        """Saves a model as a file, and returns its path.

        Args:
            model: The model, as for `predict`.
            path: Its suffix chooses the format: `.keras`, `.onnx`, `.npz` (the weights), `.mlflow.zip`,
                `.zip` (a SavedModel), `.html` (a report on the model), or `.bolddriver` (a bundle, for
                `models.upload` on another server).

        Example:
            >>> client.download(species, "penguins.onnx").exists()
            True
        """
        return self.models.download(self.model(model), path)

    def promote(
        self,
        alias: str,
        model: Trained,
        *,
        if_better_on: Data | None = None,
        force: bool = False,
        expected: Model | str | None = None,
    ) -> Alias:
        """Points an alias at a model, so that the programs which call the alias get that model.

        Args:
            alias: A name such as "churn". It is made if it is new.
            model: The model, as for `predict`.
            if_better_on: A table with targets, on which the model must beat the alias's current one.
            force: Whether to promote a model that would break the alias's callers, with only a warning.
            expected: The model that the alias must point at now, or its id, or "none" if the alias must be
                new. Otherwise nothing changes, and an `ApiError` has the code `alias_moved`.

        Raises:
            NotBetter: The model did not win on `if_better_on`.
            BreaksCallers: The model needs other inputs or gives other answers, and `force` is not set.

        Example:
            >>> client.promote("penguin-species", species).model_id == species.model_id
            True
        """
        if not isinstance(alias, str):
            raise TypeError('The alias comes first, as in promote("churn", model).')
        model = self.model(model)
        if if_better_on is None:
            promoted = self.aliases.promote(alias, model, force=force, expected=expected)
            self._report(promoted.findings)
            return promoted
        with self.lent_to(model, if_better_on) as dataset:
            findings = _reading_findings(if_better_on, dataset)
            try:
                promoted = self.aliases.promote(
                    alias, model, if_better_on=dataset, force=force, expected=expected
                )
            except NotBetter as refusal:
                self._report([*findings, *refusal.verdict.findings])
                raise
        self._report([*findings, *promoted.findings])
        return promoted

    def rollback(self, alias: str, *, expected: Model | str | None = None) -> Alias:
        """Points an alias at the model that it had before. A second call goes one further back.

        Args:
            alias: The alias's name.
            expected: The model to withdraw, or its id. If the alias points at another, nothing changes.

        Example:
            >>> retrained = client.train("examples/penguins.csv", "body_mass_g", seed=1, progress=False)
            >>> for job in (mass, retrained):
            ...     _ = client.promote("penguin-mass", job)
            >>> client.rollback("penguin-mass").model_id == mass.model_id
            True
        """
        moved = self.aliases.rollback(alias, expected=expected)
        self._report(moved.findings)
        return moved

    def model(self, trained: Trained) -> Model:
        """Fetches the description of a model: its inputs, classes, metrics and spec.

        Args:
            trained: The model, the job or sweep that made it, the id of either, or an alias.

        Example:
            >>> client.model(species).classes
            ['Adelie', 'Chinstrap', 'Gentoo']
        """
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
        """Uploads a table if it is no data set yet, and deletes it again if the service refuses what the
        block asks.
        """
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
        """Uploads a table for this block alone, and has it read by the column types of the model's training
        table.
        """
        dataset, is_new = self._upload(data, options, model.id)
        try:
            yield dataset
        finally:
            if is_new:
                self.discard(dataset)

    def open_predictions(
        self,
        model: Trained,
        data: Data,
        media_type: str,
        keep: Sequence[str] = (),
        *,
        keep_all: bool = False,
        like_upload: bool = False,
        reading: UploadOptions | None = None,
        **options: Unpack[PredictOptions],
    ) -> AbstractContextManager[httpx.Response]:
        """Opens a streamed response with the predictions for a data set, or for a table that is not stored.

        `reading` has the options for reading such a table. The others are as for `save_predictions`.
        """
        reference = self._reference_to(model)
        reading = reading or UploadOptions()
        if isinstance(data, Dataset) or is_dataset_id(data):
            dataset, _ = self._upload(data, reading)
            keep = [*keep, *(column.name for column in dataset.columns if keep_all)]
            return self.models.predict_file(
                reference, dataset, media_type, keep, like_upload=like_upload, **options
            )
        fields = {"keep": keep, "keep_all": keep_all, "like_upload": like_upload, **reading, **options}
        return self.models.predict_upload_file(reference, data, media_type, **fields)

    def prune(self, what: str | Pruning, *, delete: bool = False, limit: int = 1000) -> Pruning:
        """Lists what is old and that no alias, rollback or unfinished work needs, or deletes it.

        Args:
            what: An age such as "12h", "30d" or "8w". With `delete` it may be an earlier listing instead, and
                then nothing is deleted unless that listing is still right.
            delete: Whether to delete it.
            limit: How many things of each kind the answer lists. All are counted, and deleted.

        Example:
            >>> client.prune("30d").counts
            {'model': 0, 'job': 0, 'sweep': 0, 'dataset': 0}
        """
        if isinstance(what, Pruning) and not (delete and what.token):
            raise BolddriverError("A listing can only be deleted, with `delete=True`, and only once.")
        asked = {"limit": limit} | (
            {"token": what.token} if isinstance(what, Pruning) else {"older_than": what}
        )
        if delete:
            return parse(Pruning, self._http.json("POST", "/v1/prune", json=asked))
        return parse(Pruning, self._http.json("GET", "/v1/prune", params=asked))

    def _inputs_of(self, trained: Trained) -> tuple[str, list[str]]:
        """Gives a model's id and the names of its inputs. They never change, so the latest are kept."""
        latest = self._latest_inputs
        reference = self._reference_to(trained)
        if latest is None or latest[0] != reference:
            model = self.model(trained if isinstance(trained, Model) else reference)
            latest = self._latest_inputs = model.id, [each.column for each in model.inputs]
        return latest

    def _reference_to(self, trained: Trained) -> str:
        """Gives the model's id or alias. For a job or a sweep, it asks the service which model that made."""
        id = id_of(trained)
        if not id.startswith(("job_", "swp_")):
            return id
        work = self.jobs.get(id) if id.startswith("job_") else self.sweeps.get(id)
        if work.model_id is None:
            why = "it was deleted" if work.status == "succeeded" else f"its status is {work.status}"
            raise BolddriverError(f"{id} has no model: {why}.")
        return work.model_id

    def _run_to_end(self, data: Data, target: Any, submit: Callable[[Json], W], progress: bool) -> W:
        """Uploads the table, calls `submit` with its id and target, and waits until the work
        has succeeded.
        """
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

    def _report(self, findings: list[Finding]) -> None:
        """Keeps these as the latest findings, each once, and issues those that are warnings."""
        self.findings = list({finding.detail: finding for finding in findings}.values())
        warn(self.findings)

    def _upload(
        self, data: Data, options: UploadOptions, model_id: str | None = None
    ) -> tuple[Dataset, bool]:
        """Gives the data set for `data`, and whether it was uploaded just now."""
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
    """Tells the id of a data set from a path. A file of that name wins."""
    return (
        isinstance(data, str) and data.startswith("ds_") and data.isidentifier() and not Path(data).exists()
    )


def succeeded(work: W) -> W:
    """Returns the work, or raises `WorkFailed` unless it has succeeded."""
    if work.status != "succeeded":
        raise WorkFailed(work)
    return work


def _reading_findings(data: Data, dataset: Dataset) -> list[Finding]:
    """Gives the findings on how a table was read, unless the caller uploaded it and so has seen them."""
    return [] if isinstance(data, Dataset) or is_dataset_id(data) else dataset.findings


def warn(findings: list[Finding]) -> None:
    """Issues a `BolddriverWarning` for each finding that is a warning."""
    for finding in findings:
        if finding.level == "warning":
            # Shown at the caller's line, two calls above this one's caller.
            warnings.warn(BolddriverWarning(finding), stacklevel=4)
