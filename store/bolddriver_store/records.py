"""Rows as Python objects."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from pydantic import BaseModel

from bolddriver_answers.findings import Finding
from bolddriver_answers.work import Phase, Status
from bolddriver_models.serving.reports import ModelCard
from bolddriver_tables.options import Description, ReadOptions

Kind = Literal["job", "surface", "sweep", "group"]
Device = Literal["auto", "cpu", "gpu"]

HELD: tuple[Status, ...] = ("running", "pausing", "cancelling")


class ReadRequest(BaseModel):
    """How to read an upload: with these options, and by the column types of `like`."""

    options: ReadOptions
    like: Description | None = None

    @classmethod
    def following(cls, like: Description, columns: Collection[str], options: ReadOptions) -> Self:
        """Only these columns have to fit `like`, so that one which nobody uses cannot get a file refused."""
        wanted = [column for column in like.columns if column.name in columns]
        return cls(options=options, like=like.model_copy(update={"columns": wanted, "findings": []}))


class Reading(BaseModel):
    """An upload read in one way. It never changes, so a job trains on the table that it was checked on."""

    id: str
    dataset_id: str
    request: ReadRequest
    description: Description
    folder: str


class Dataset(BaseModel):
    seq: int
    id: str
    name: str
    filename: str
    size: int
    folder: str
    created_at: float
    reading: Reading


class ListedModel(BaseModel):
    seq: int
    id: str
    job_id: str
    folder: str
    sizes: dict[str, int]
    """Of each of its files."""
    later_folders: dict[str, str]
    """Of the files that were made after the model, since a folder never changes."""
    created_at: float
    findings: list[Finding]
    card: ModelCard
    summary: dict[str, Any] | None


class Model(ListedModel):
    description: Description
    """Its training table, by whose column types other data is read for it."""

    @property
    def columns(self) -> list[str]:
        """What it takes to judge the model."""
        return [*(entry.column for entry in self.card.inputs), *self.card.spec.targets]


@dataclass(frozen=True)
class Receiver:
    """Where a webhook goes."""

    url: str = field(repr=False)
    host: str
    """With its port, as `Settings.webhook_hosts` has them."""


@dataclass(frozen=True)
class Order:
    """Work that a person asks for."""

    kind: Kind
    request: BaseModel
    device: Device = "auto"
    findings: list[Finding] = field(default_factory=list)
    size: int = 1
    """How many trials it holds."""
    parts: tuple["Order", ...] = ()
    """Work that has to end before this can be claimed."""
    parent_id: str | None = None
    """What it belongs to, and is deleted with."""
    needs_readings: tuple[Reading, ...] = ()
    needs_models: tuple[str, ...] = ()
    webhook: Receiver | None = None


@dataclass(frozen=True)
class Idempotency:
    """A client's name for a request, and a digest of that request."""

    key: str
    fingerprint: str


@dataclass(frozen=True)
class Work:
    """A unit of work that one worker at a time can claim. Its `kind` gives `request` and `result` meaning."""

    seq: int
    id: str
    kind: Kind
    owner_id: int
    parent_id: str | None
    device: Device
    size: int
    posted_by: str | None
    """The private service that took the order, if one did."""
    idempotency_key: str | None
    fingerprint: str | None
    status: Status
    phase: Phase | None
    stop_epoch: int | None
    """How far it had come when it was asked to stop. Its model is from no earlier than that."""
    attempt: int
    """How often it has been claimed. Only the latest claim may write."""
    crashes: int
    """Workers lost since it last saved any progress."""
    worker_id: str | None
    ran_on: str | None
    lease_ends: float | None
    seconds_held: float
    """By workers, in all its attempts."""
    epoch: int
    checkpoint: str | None
    checkpoint_epoch: int
    output: str | None
    """A blob that a part leaves for its parent."""
    model_id: str | None
    created_at: float
    started_at: float | None
    finished_at: float | None
    timings: dict[str, float]
    findings: list[Finding]
    request: dict[str, Any]
    result: dict[str, Any] | None
    error: dict[str, str] | None
    summary: dict[str, Any] | None
    format: int

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Self:
        return cls(**{**row, "findings": [Finding(**each) for each in row["findings"]]})

    @property
    def shown_status(self) -> Status:
        """A sweep waits in the queue while its groups train, and to people that is running."""
        return (
            "running" if (self.kind, self.status) == ("sweep", "queued") and self.started_at else self.status
        )


@dataclass(frozen=True)
class PartProgress:
    """Enough about a part to sum up its parent's progress."""

    status: Status
    size: int
    timings: dict[str, float]


@dataclass(frozen=True)
class Progress:
    """What a worker reports as it renews its lease."""

    phase: Phase
    timings: dict[str, float]
    findings: list[Finding]
    after_epoch: int
    entries: list[bytes]
    """The history, as JSON, of the epochs that follow `after_epoch`."""
    seconds_held: float = 0.0


@dataclass(frozen=True)
class Worker:
    id: str
    host: str
    pid: int
    device: Device
    device_name: str
    advice: str | None
    only_posted_by: str | None
    """A private service's worker takes that service's work alone."""
    started_at: float
    memory_bytes: int = 0

    def may_take(self, unit: Work) -> bool:
        return unit.device in ("auto", self.device) and self.only_posted_by in (None, unit.posted_by)


@dataclass(frozen=True)
class Key:
    id: str
    owner: str
    hint: str
    created_at: float
    revoked_at: float | None
