"""The values that the store takes and returns. Most are rows of the tables in `schema.py`.

A `folder` is the key of a folder of stored files. `seq` numbers a table's rows for paging. Times are seconds
since 1970.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from pydantic import BaseModel

from bolddriver_answers.findings import Finding
from bolddriver_answers.keys import KeyLabel, KeyScope
from bolddriver_answers.work import Phase, Status
from bolddriver_models.serving.reports import ModelCard
from bolddriver_tables.matching import loose_name
from bolddriver_tables.options import Description, ReadOptions

Kind = Literal["job", "surface", "sweep", "group"]
Device = Literal["auto", "cpu", "gpu"]
"""What work must run on. With "auto", any worker may take it."""

HELD: tuple[Status, ...] = ("running", "pausing", "cancelling")
"""The statuses in which a worker holds the work."""


class ReadRequest(BaseModel):
    """How to parse an upload: with these options, and with the column types of the table `like`, if given."""

    options: ReadOptions
    like: Description | None = None

    @classmethod
    def following(cls, like: Description, columns: Collection[str], options: ReadOptions) -> Self:
        """Makes a request in which only these columns take their types from `like`.

        A column that nobody uses then cannot get a file refused.
        """
        wanted = [column for column in like.columns if column.name in columns]
        forms = set(map(loose_name, columns))
        unused = (column.name for column in like.columns if column.name not in columns)
        lookalikes = [name for name in unused if loose_name(name) in forms]
        changes = {"columns": wanted, "findings": [], "lookalikes": lookalikes}
        return cls(options=options, like=like.model_copy(update=changes))


class Reading(BaseModel):
    """An upload parsed in one way. It never changes, so a job trains on the table that it was checked on."""

    id: str
    dataset_id: str
    request: ReadRequest
    description: Description
    folder: str


class Dataset(BaseModel):
    """An uploaded file, with the way in which it is currently parsed."""

    seq: int
    id: str
    name: str
    filename: str
    size: int
    folder: str
    created_at: float
    reading: Reading
    key_id: str | None = None
    """The `read` or `predict` key that uploaded it for its own use. The team's data sets have none."""


class ListedModel(BaseModel):
    """A trained model as a list shows it, without the description of its training table."""

    seq: int
    id: str
    job_id: str
    folder: str
    sizes: dict[str, int]
    """The size in bytes of each of its files, by name."""
    later_folders: dict[str, str]
    """The folder of each file that was added later. The others are in `folder`, which never changes."""
    revision: int = 0
    """It rises when files are taken from the model, so that a process can tell that its copy is stale."""
    created_at: float
    findings: list[Finding]
    card: ModelCard
    summary: dict[str, Any] | None
    dataset_name: str | None
    """The name of its training table, which it keeps once that is deleted."""


class Model(ListedModel):
    """A trained model."""

    description: Description
    """The description of its training table. Other data is parsed for it with the same column types."""

    @property
    def columns(self) -> list[str]:
        """Lists the columns that a table needs for the model to be evaluated on it: inputs and targets."""
        return [*(entry.column for entry in self.card.inputs), *self.card.spec.targets]


@dataclass(frozen=True)
class Receiver:
    """Where a webhook goes."""

    url: str = field(repr=False)
    host: str
    """The URL's host and port, in the form in which `Settings.webhook_hosts` lists them."""


@dataclass(frozen=True)
class Order:
    """Work that is about to be queued. `orders.py` has the `request` of each kind."""

    kind: Kind
    request: BaseModel
    device: Device = "auto"
    findings: list[Finding] = field(default_factory=list)
    size: int = 1
    """How many trials it holds."""
    parts: tuple["Order", ...] = ()
    """Work that has to end before this can be claimed."""
    parent_id: str | None = None
    """The id of what it belongs to and is deleted with, as an error surface belongs to a model."""
    needs_readings: tuple[Reading, ...] = ()
    """The tables that it will read. They, and `needs_models`, cannot be deleted until it ends."""
    needs_models: tuple[str, ...] = ()
    webhook: Receiver | None = None
    created_by: KeyLabel | None = None


@dataclass(frozen=True)
class Idempotency:
    """A client's key for a request, and a digest of that request, by which a repeat is recognized."""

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
    created_by: dict[str, str | None] | None
    """The id and the name of the key that posted it, if one did."""
    idempotency_key: str | None
    fingerprint: str | None
    status: Status
    phase: Phase | None
    stop_epoch: int | None
    """The epoch that it had reached when it was asked to stop. Its model is from no earlier than that."""
    attempt: int
    """How often it has been claimed. Only the latest claim may write."""
    crashes: int
    """How many workers it has lost since it last saved any progress."""
    worker_id: str | None
    ran_on: str | None
    """The name of the device on which it last ran."""
    lease_ends: float | None
    seconds_held: float
    """How long workers have held it, in all its attempts together."""
    epoch: int
    checkpoint: str | None
    """The folder of its last checkpoint, which was made after `checkpoint_epoch`."""
    checkpoint_epoch: int
    output: str | None
    """The folder of a file that a part leaves for its parent."""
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
    """Short copies of its large documents, for lists (`summaries.py`)."""
    dataset_name: str | None
    """The name of a job's or a sweep's table, which it keeps once that is deleted."""
    standing: dict[str, Any] | None
    """Its model's score, and how that was judged (`rankings.py`)."""
    format: int

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Self:
        """Makes a unit from a row of the table `work`."""
        return cls(**{**row, "findings": [Finding(**each) for each in row["findings"]]})

    @property
    def shown_status(self) -> Status:
        """Gives the status that people see. A sweep that waits for its groups shows as running."""
        return (
            "running" if (self.kind, self.status) == ("sweep", "queued") and self.started_at else self.status
        )


@dataclass(frozen=True)
class PartProgress:
    """The few columns of a part from which its parent's progress is summed up."""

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
    """A worker process, as it announces itself."""

    id: str
    host: str
    pid: int
    device: Device
    device_name: str
    advice: str | None
    only_posted_by: str | None
    """The private service that it belongs to, if any. It then takes that service's work alone."""
    started_at: float
    memory_bytes: int = 0

    def may_take(self, unit: Work) -> bool:
        """Tells whether this worker has the device that the unit needs, and serves whoever posted it."""
        return unit.device in ("auto", self.device) and self.only_posted_by in (None, unit.posted_by)


@dataclass(frozen=True)
class Key:
    """What is shown of an API key. `hint` is its last few characters."""

    id: str
    owner_id: int
    owner: str
    name: str | None
    scope: KeyScope
    hint: str
    created_at: float
    last_used_at: float | None
    revoked_at: float | None
