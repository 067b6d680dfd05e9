"""The API's routes, as one class for each kind of stored thing.

A `Client` holds one of each, as `client.datasets`, `client.jobs` and so on. Each method is one request, apart
from those that wait or go through pages. Wherever an id is wanted, the thing itself will do.
"""

import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Generic, TypedDict, TypeVar, Unpack
from urllib.parse import quote

import httpx

from bolddriver_answers.base import Answer, Json
from bolddriver_answers.cleaning import Erasure
from bolddriver_answers.curves import Curves
from bolddriver_answers.datasets import ColumnType, Dataset
from bolddriver_answers.drift import Drift
from bolddriver_answers.effects import Effect
from bolddriver_answers.models import Model
from bolddriver_answers.predictions import MediaType, Threshold
from bolddriver_answers.rankings import Rankings
from bolddriver_answers.results import Epoch, Evaluation, Label, Segments
from bolddriver_answers.stored import Stored
from bolddriver_answers.sweeps import Sweep, Trial
from bolddriver_answers.work import Job, Status, Surface, Validated, ValidatedSweep, Work

from .cells import encode
from .errors import BolddriverError
from .files import format_of, save
from .naming import name_for
from .parts import ALL_MEMBERS, is_in_parts, paths_of
from .tables import Table, as_file, categories_in
from .transport import Transport

S = TypeVar("S", bound=Stored)
A = TypeVar("A", bound=Answer)
W = TypeVar("W", bound=Work)

WATCH_SECONDS = 0.2
"""How often `wait` reports to a function that watches it."""


class ReadOptions(TypedDict, total=False):
    """How to read a file. The service works out whatever is left out."""

    member: str | None
    sheet: str | None
    encoding: str | None
    delimiter: str | None
    quotes: bool | None
    header: bool | None
    header_line: int | None
    keep_headings: bool | None
    keep_comments: bool | None
    keep_totals: bool | None
    keep_empty_rows: bool | None
    decimal: str | None
    minutes_first: bool | None
    day_first: bool | None
    year_first: bool | None
    latest_year: int | None
    keep_case: bool | None
    keep_gap_words: bool | None
    keep_numbers: bool | None


class UploadOptions(ReadOptions, total=False):
    """The reading options, and what else an upload takes. With `model_id`, the file is read as that model's
    training table was.
    """

    name: str | None
    types: Mapping[str, ColumnType] | None
    model_id: str | None


class PredictOptions(TypedDict, total=False):
    """What a prediction can be asked for besides its rows."""

    threshold: float | dict[str, float] | None
    interval: float | None
    explain: bool


class Filters(TypedDict, total=False):
    """What the jobs, sweeps or models that `find` gives must all match."""

    dataset: Dataset | str | None
    target: str | None
    search: str | None
    tags: Mapping[str, str] | None
    created_after: date | str | None
    created_before: date | str | None
    status: Status | None


class LabelChange(TypedDict, total=False):
    """A new name, or `None` for none, and tags that replace all the present ones."""

    name: str | None
    tags: Mapping[str, str]


def id_of(thing: Stored | str) -> str:
    return thing if isinstance(thing, str) else thing.id


def path_to(collection: str, id: str, *rest: str) -> str:
    """Builds a route's path. An id is refused if it could lead to another route."""
    if "/" in id or not id.strip("."):
        raise BolddriverError(f"{id!r} cannot be an id or an alias. Those are like `mdl_…` and `churn-v2`.")
    return "/".join([collection, quote(id, safe=""), *rest])


def parse(kind: type[A], answer: Any) -> A:
    """Builds an answer from its JSON. A field that only a newer server knows is kept, as an attribute too."""
    return kind.model_validate(answer, extra="allow")


def body(content: Any, headers: Mapping[str, str] | None = None) -> dict[str, Any]:
    """Gives the arguments for httpx that send `content` as JSON."""
    return {"content": encode(content), "headers": {"Content-Type": "application/json", **(headers or {})}}


def _given(options: Mapping[str, Any]) -> Json:
    """Leaves out the options that are None."""
    return {name: value for name, value in options.items() if value is not None}


class Collection(Generic[S]):
    """The routes that every kind of stored thing has: listing, getting and deleting."""

    path: str
    kind: type[S]
    page_size: ClassVar[int] = 100

    def __init__(self, http: Transport) -> None:
        self._http = http

    def __iter__(self) -> Iterator[S]:
        """Goes through all of them, newest first, fetching a page at a time."""
        return self._list()

    def get(self, thing: S | str) -> S:
        """Fetches the present state of one."""
        return self._call("GET", self._at(thing))

    def delete(self, thing: S | str) -> None:
        """Deletes one. The service refuses that while unfinished work or an alias needs it."""
        self._http.send("DELETE", self._at(thing))

    def _list(self, **filters: Any) -> Iterator[S]:
        return (
            parse(self.kind, each) for each in self._http.pages(self.path, limit=self.page_size, **filters)
        )

    def _at(self, thing: S | str, *rest: str) -> str:
        return path_to(self.path, id_of(thing), *rest)

    def _call(self, method: str, path: str, **request: Any) -> S:
        return parse(self.kind, self._http.json(method, path, **request))


class LabelledCollection(Collection[S]):
    """The routes that find, rename and tag jobs, sweeps and models."""

    def find(self, **filters: Unpack[Filters]) -> Iterator[S]:
        """Goes through those that match all the filters, newest first.

        Args:
            **filters: `dataset`, or its id; `target`, alone or among several; `search`, for part of the name
                in any case; `tags`, a dict; `created_after` and `created_before`, which without a zone are
                local times; and, except for models, `status`.

        Example:
            >>> found = client.jobs.find(dataset=species.dataset_id, target="species")
            >>> [job.dataset_name for job in found]
            ['penguins.csv']
        """
        query = _given(filters)
        if dataset := query.pop("dataset", None):
            query["dataset_id"] = id_of(dataset)
        query["tag"] = [f"{key}:{text}" for key, text in query.pop("tags", {}).items()]
        for bound in query.keys() & {"created_after", "created_before"}:
            query[bound] = datetime.fromisoformat(str(query[bound])).astimezone().isoformat()
        return self._list(**query)

    def change(self, thing: S | str, **change: Unpack[LabelChange]) -> S:
        """Changes the `name`, or replaces the `tags`. The model of a job or a sweep follows.

        Example:
            >>> client.jobs.change(mass, name="mass", tags={"team": "birds"}).tags
            {'team': 'birds'}
        """
        return self._call("PATCH", self._at(thing), repeatable=True, **body(change))


@contextmanager
def _form(table: Table, options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Gives the arguments of a request that sends a table as a form, with these options as its fields."""
    if is_in_parts(table):
        if options.get("member") not in (None, ALL_MEMBERS):
            raise BolddriverError("`member` applies to one zip archive, and this table is in parts.")
        options = {**options, "member": ALL_MEMBERS}
    fields = {
        name: value if isinstance(value, str) else encode(value).decode()
        for name, value in _given(options).items()
    }
    with as_file(table) as file:
        yield {"data": fields, "files": {"file": file}}


class Datasets(Collection[Dataset]):
    """The routes for uploaded tables."""

    path, kind = "/v1/datasets", Dataset

    def upload(self, table: Table, **options: Unpack[UploadOptions]) -> Dataset:
        """Uploads a table, and returns the data set with the columns that the service found.

        Args:
            table: A path, a folder or a list of files that are the parts of one table, a pandas or Polars
                frame, an Arrow table or stream, a dict of arrays, a pair (x, y) or a list of dicts.
            **options: `name`, `types`, `model_id`, and reading options such as `delimiter` or `sheet`.

        Example:
            >>> dataset = client.datasets.upload("examples/penguins.csv", types={"year": "category"})
            >>> dataset.columns[-1].type
            'category'
        """
        if not options.get("model_id"):
            options["types"] = {**categories_in(table), **(options.get("types") or {})} or None
        with _form(table, options) as form:
            if not paths_of(table) and options.get("name") is None:
                form["data"]["name"] = name_for(table, form["files"]["file"][1])
            return self._call("POST", self.path, **form)

    def rankings(self, dataset: Dataset | str, limit: int = 50) -> Rankings:
        """Ranks a table's jobs and sweeps by target, among those that the same rows judged.

        Other uploads of the same file count as the same table. Each ranking names its best `limit`.

        Example:
            >>> rankings = client.datasets.rankings(species.dataset_id).rankings
            >>> next(each.metric for each in rankings if each.targets == ["species"])
            'log_loss'
        """
        return parse(Rankings, self._http.json("GET", self._at(dataset, "rankings"), params={"limit": limit}))

    def erase(self, dataset: Dataset | str, *, with_copies: bool = False) -> Erasure:
        """Deletes a data set, and erases what models keep of its rows. They go on predicting.

        It also works for one that was deleted before. If the same bytes were uploaded more than once, it is
        refused unless `with_copies` allows it to delete those uploads too.
        """
        options = {"erase": True, "with_copies": with_copies}
        return parse(Erasure, self._http.json("DELETE", self._at(dataset), params=options))

    def erasure(self, dataset: Dataset | str) -> Erasure:
        """Tells what `erase` would touch, and changes nothing."""
        return parse(Erasure, self._http.json("GET", self._at(dataset, "erasure")))

    def preview(self, dataset: Dataset | str, rows: int = 20) -> list[Json]:
        """Gives the first `rows` rows, as the service understood them."""
        return self._http.json("GET", self._at(dataset, "preview"), params={"limit": rows})["rows"]

    def change(
        self,
        dataset: Dataset | str,
        *,
        name: str | None = None,
        types: Mapping[str, ColumnType | None] | None = None,
        **options: Unpack[ReadOptions],
    ) -> Dataset:
        """Renames a data set, or reads its file again with other types or options. `None` takes an option
        back.
        """
        change = body({"name": name, "types": types or {}, **options})
        return self._call("PATCH", self._at(dataset), repeatable=True, **change)


class WorkCollection(Collection[W]):
    """The routes that jobs, sweeps and error surfaces share."""

    def submit(
        self,
        request: Mapping[str, Any],
        *,
        idempotency_key: str | None = None,
        expected_reading: str | None = None,
    ) -> W:
        """Queues work, and returns at once.

        Args:
            request: The JSON to post, such as a job's spec.
            idempotency_key: A repeat with the same key returns the same work. One is made up if none is
                given, so that a retry never queues it twice.
            expected_reading: The `reading.digest` of a data set, a job or a sweep. A job or a sweep is then
                refused if its data set is now read with other options, such as another sheet.

        Example:
            >>> job = client.jobs.submit({"dataset_id": species.spec["dataset_id"], "target": "island"})
            >>> client.jobs.wait(job).status
            'succeeded'
        """
        key = {"Idempotency-Key": idempotency_key or str(uuid.uuid4())}
        params = _given({"expected_reading": expected_reading})
        return self._call("POST", self.path, params=params, repeatable=True, **body(request, key))

    def with_status(self, status: Status) -> Iterator[W]:
        """Goes through those that have this status, newest first."""
        return self._list(status=status)

    def wait(
        self, work: W | str, *, timeout: float | None = None, watch: Callable[[W], object] | None = None
    ) -> W:
        """Waits until the work has ended or is paused, and returns it.

        Args:
            work: The work or its id.
            timeout: After so many seconds, `TimeoutError` is raised. The work goes on.
            watch: A function that is given the work's state a few times a second.
        """
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            seconds = max(0, min(WATCH_SECONDS if watch else 30, deadline - time.monotonic()))
            current = self._call("GET", self._at(work), params={"wait": seconds}, timeout=seconds + 60)
            if watch:
                watch(current)
            if current.ended or current.status == "paused":
                return current
            if time.monotonic() >= deadline:
                raise TimeoutError(f"{current.id} is still {current.status} after {timeout:g} s.")

    def cancel(self, work: W | str) -> W:
        """Ends the work without a model."""
        return self._call("POST", self._at(work, "cancel"))


class Jobs(WorkCollection[Job], LabelledCollection[Job]):
    """The routes for jobs, each of which trains one model."""

    path, kind = "/v1/jobs", Job

    def validate(self, spec: Mapping[str, Any]) -> Validated:
        """Checks a spec, and returns it with every field filled in. Nothing is queued."""
        answer = self._http.json(
            "POST", self.path, params={"validate_only": True}, repeatable=True, **body(spec)
        )
        return parse(Validated, answer)

    def history(self, job: Job | str, *, after: int = 0) -> Iterator[Epoch]:
        """Goes through the job's epochs so far, oldest first, from the one after `after`."""
        return map(
            partial(parse, Epoch), self._http.pages(self._at(job, "history"), limit=10_000, cursor=after)
        )

    def epoch(self, job: Job | str, number: int) -> Epoch | None:
        """Fetches one epoch by its number, or gives None if it has not ended yet."""
        page = self._http.json("GET", self._at(job, "history"), params={"limit": 1, "cursor": number - 1})
        return next(map(partial(parse, Epoch), page["data"]), None)

    def events(self, job: Job | str, *, after: int = 0) -> Iterator[Epoch | Job]:
        """Yields each epoch as it ends, and the job whenever its status changes, until the job has ended."""
        for name, data in self._http.events(self._at(job, "events"), after):
            if name == "epoch":
                yield parse(Epoch, data)
            elif name == "status":
                yield (current := parse(Job, data))
                if current.ended:
                    return

    def stop(self, job: Job | str) -> Job:
        """Ends the job early as `succeeded`, with the best model so far."""
        return self._call("POST", self._at(job, "stop"))

    def pause(self, job: Job | str) -> Job:
        """Saves the job and frees its worker."""
        return self._call("POST", self._at(job, "pause"))

    def resume(self, job: Job | str) -> Job:
        """Queues a paused job again. It goes on from where it was."""
        return self._call("POST", self._at(job, "resume"))


class Sweeps(WorkCollection[Sweep], LabelledCollection[Sweep]):
    """The routes for sweeps, each of which tries many variants of a spec."""

    path, kind = "/v1/sweeps", Sweep

    def validate(self, request: Mapping[str, Any]) -> ValidatedSweep:
        """Checks a sweep, and returns its first trial's spec and the count of trials. Nothing is queued."""
        answer = self._http.json(
            "POST", self.path, params={"validate_only": True}, repeatable=True, **body(request)
        )
        return parse(ValidatedSweep, answer)

    def stop(self, sweep: Sweep | str) -> Sweep:
        """Ends the sweep early as `succeeded`, with the best trial so far as its model."""
        return self._call("POST", self._at(sweep, "stop"))

    def trials(self, sweep: Sweep | str) -> list[Trial]:
        """Lists the sweep's trials, best first. Those that did not finish come last, whatever they scored."""
        trials = map(partial(parse, Trial), self._http.pages(self._at(sweep, "trials"), limit=1000))
        places = {"succeeded": 0, "stopped": 1}

        def rank(trial: Trial) -> tuple[int, bool, float | None, int]:
            error = trial.score if trial.weighted_score is None else trial.weighted_score
            return places.get(trial.status, 2), error is None, error, trial.number

        return sorted(trials, key=rank)


class Surfaces(WorkCollection[Surface]):
    """The routes for one model's error surfaces."""

    kind = Surface

    def __init__(self, http: Transport, path: str) -> None:
        super().__init__(http)
        self.path = path


class Models(LabelledCollection[Model]):
    """The routes for trained models. An alias may stand for any id."""

    path, kind = "/v1/models", Model

    def upload(self, bundle: str | os.PathLike[str]) -> Model:
        """Imports the model in a bundle, which `download` saves under the suffix `.bolddriver`.

        The model gets a new id, and keeps its name, its tags and its scores.
        """
        with Path(bundle).expanduser().open("rb") as file:
            return self._call("POST", self.path, files={"file": file})

    def predict(
        self,
        model: Model | str,
        source: list[Json] | str,
        keep: Sequence[str] = (),
        **options: Unpack[PredictOptions],
    ) -> Json:
        """Gives `{predictions, findings}` for a list of rows, or for the data set with this id."""
        request = {
            "dataset_id" if isinstance(source, str) else "rows": source,
            "keep": keep,
            **_given(options),
        }
        return self._http.json("POST", self._at(model, "predict"), repeatable=True, **body(request))

    def predict_csv(
        self,
        model: Model | str,
        dataset: Dataset | str,
        keep: Sequence[str] = (),
        *,
        like_upload: bool = False,
        **options: Unpack[PredictOptions],
    ) -> AbstractContextManager[httpx.Response]:
        """Opens a streamed CSV response with the predictions for a data set of any size."""
        return self.predict_file(model, dataset, MediaType.CSV, keep, like_upload=like_upload, **options)

    def predict_file(
        self,
        model: Model | str,
        dataset: Dataset | str,
        media_type: str,
        keep: Sequence[str] = (),
        *,
        like_upload: bool = False,
        **options: Unpack[PredictOptions],
    ) -> AbstractContextManager[httpx.Response]:
        """Opens a streamed response with a data set's predictions, in the format of this media type.

        With `like_upload`, CSV has the separator and the decimal mark of the data set's file.
        """
        asked = {"dataset_id": id_of(dataset), "keep": keep, **_given(options)}
        request = body(asked | ({"like_upload": True} if like_upload else {}), {"Accept": media_type})
        return self._http.stream("POST", self._at(model, "predict"), repeatable=True, **request)

    def predict_upload(
        self, model: Model | str, table: Table, media_type: str = MediaType.JSON, **options: Any
    ) -> httpx.Response:
        """Sends a table with the request for its predictions, which come in the format of this media type.

        The service stores nothing. `options` are as for `predict_file`, `keep_all`, or reading options.
        """
        path, headers = self._at(model, "predict", "upload"), {"Accept": media_type}
        with _form(table, options) as form:
            return self._http.send("POST", path, repeatable=True, headers=headers, **form)

    @contextmanager
    def predict_upload_file(
        self, model: Model | str, table: Table, media_type: str, **options: Any
    ) -> Iterator[httpx.Response]:
        """Does as `predict_upload` does, but opens a streamed response, which may be larger than memory."""
        path, headers = self._at(model, "predict", "upload"), {"Accept": media_type}
        with (
            _form(table, options) as form,
            self._http.stream("POST", path, repeatable=True, headers=headers, **form) as answer,
        ):
            yield answer

    def evaluate(
        self,
        model: Model | str,
        dataset: Dataset | str,
        *,
        by: str | None = None,
        threshold: Threshold | None = None,
    ) -> Evaluation:
        """Scores the model on a data set that has its target, and with `by` on each segment of it."""
        request = body(_given({"dataset_id": id_of(dataset), "by": by, "threshold": threshold}))
        return parse(
            Evaluation, self._http.json("POST", self._at(model, "evaluate"), repeatable=True, **request)
        )

    def segments(self, model: Model | str, by: str, *, threshold: Threshold | None = None) -> Segments:
        """Scores the model on each segment of its held-out rows."""
        params = {"by": by} | ({} if threshold is None else {"threshold": encode(threshold).decode()})
        return parse(Segments, self._http.json("GET", self._at(model, "segments"), params=params))

    def effects(self, model: Model | str, column: str, values: Iterable[Any] | None = None) -> Effect:
        """Fetches one column's effect curve, at these values or else over those of the training rows."""
        params = {"column": column} | ({} if values is None else {"values": encode(list(values)).decode()})
        return parse(Effect, self._http.json("GET", self._at(model, "effects"), params=params))

    def curves(
        self,
        model: Model | str,
        *,
        recall: float | None = None,
        precision: float | None = None,
        positive: Label | None = None,
        label: str | None = None,
    ) -> Curves:
        """Fetches a classifier's curves. With `recall` or `precision`, their `chosen` is the point that
        reaches it. Several labels have theirs in `per_target`, unless `label` names one.
        """
        params = _given({"recall": recall, "precision": precision, "positive": positive, "label": label})
        return parse(Curves, self._http.json("GET", self._at(model, "curves"), params=params))

    def held_out(self, model: Model | str, *, sample: int | None = None) -> Json:
        """Fetches the held-out predictions as `predict` gives them, each with its `row`, `fold` and `actual`
        target.
        """
        return self._http.json("GET", self._at(model, "held_out"), params=_given({"sample": sample}))

    def held_out_csv(self, model: Model | str) -> AbstractContextManager[httpx.Response]:
        """Opens a streamed CSV response with the held-out predictions."""
        return self.held_out_file(model, MediaType.CSV)

    def held_out_file(self, model: Model | str, media_type: str) -> AbstractContextManager[httpx.Response]:
        """Opens a streamed response with the held-out predictions, in the format of this media type."""
        return self._http.stream("GET", self._at(model, "held_out"), headers={"Accept": media_type})

    def drift(self, model: Model | str, dataset: Dataset | str) -> Drift:
        """Compares a data set with the model's training rows."""
        request = body({"dataset_id": id_of(dataset)})
        return parse(Drift, self._http.json("POST", self._at(model, "drift"), repeatable=True, **request))

    def download(self, model: Model | str, path: str | os.PathLike[str]) -> Path:
        """Saves the format that the suffix names. A file at `path` is replaced only by a whole download."""
        path = Path(path).expanduser()
        with self._http.stream(
            "GET", self._at(model, "download"), params={"format": format_of(path)}
        ) as file:
            save(file.iter_bytes(), path)
        return path

    def surfaces(self, model: Model | str) -> Surfaces:
        """Gives the routes for this model's error surfaces."""
        return Surfaces(self._http, self._at(model, "surfaces"))
