"""The service's settings, whose docstrings become docs/settings.md.

Each is read from an environment variable: `lease_seconds` from BOLDDRIVER_LEASE_SECONDS, and so on.
"""

import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from platformdirs import user_data_path
from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from .errors import SetupError

PREFIX = "BOLDDRIVER_"
MiB = 2**20
GiB = 2**30

USUAL_PORTS = {"http": 80, "https": 443}
LISTED_HOST = re.compile(r"(?:(?P<name>[a-z0-9_.-]+)|\[(?P<ipv6>[0-9a-f:.]+)\])(?::(?P<port>[0-9]{1,5}))?")
"""One entry of BOLDDRIVER_WEBHOOK_HOSTS: a name, or an IPv6 address in brackets, with or without a port."""


def address(host: str, port: int) -> str:
    """Writes a host and a port in the one form in which webhooks' hosts are compared."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _addresses(listed: Any) -> Any:
    """Parses a comma-separated list of hosts into addresses with ports.

    A host without a port stands for ports 80 and 443 alone, so that listing it opens none of its other
    servers.
    """
    if not isinstance(listed, str):
        return listed
    addresses = []
    for entry in filter(None, map(str.strip, listed.lower().split(","))):
        if not (match := LISTED_HOST.fullmatch(entry)):
            raise ValueError(f"{entry!r} is not a host, such as hooks.example.com or 10.0.0.5:9000")
        ports = [int(match["port"])] if match["port"] else USUAL_PORTS.values()
        addresses += [address(match["name"] or match["ipv6"], port) for port in ports]
    return addresses


Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Addresses = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_addresses)]


class Settings(BaseSettings):
    """All settings of one process. Those that may hold a password are left out of its `repr`."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    data_dir: Folder = Field(default_factory=lambda: user_data_path("bolddriver", appauthor=False))
    """The folder for this machine's files, which `--data-dir` sets too. By default it is
    `~/.local/share/bolddriver`, or on macOS `~/Library/Application Support/bolddriver`.
    """
    database_url: str | None = Field(default=None, repr=False)
    """`postgresql://…` or `sqlite:///FILE`. By default the database is `bolddriver.db` in the data
    directory.
    """
    broker_url: str | None = Field(default=None, repr=False)
    """`redis://…` or `rediss://…`. By default the broker is `broker.db` in the data directory."""
    storage_url: str | None = Field(default=None, repr=False)
    """A folder, or `s3://BUCKET/PREFIX`. By default it is `blobs` in the data directory."""
    first_key: str | None = Field(default=None, min_length=32, pattern=r"^[!-~]+$", repr=False)
    """A text of 32 or more characters, which becomes a key of the owner `admin`. Changing it adds a key,
    so revoke the old one.
    """

    log_format: Literal["auto", "text", "json"] = "auto"
    """`json`, `text`, or `auto`, which is text on a terminal and JSON elsewhere."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """`debug`, `info`, `warning` or `error`."""

    lease_seconds: float = Field(default=20, ge=1)
    """How long a silent worker keeps its job."""
    checkpoint_seconds: PositiveFloat = 10
    """The time between a job's checkpoints. It grows where they would take over 4% of the training time."""
    orphan_seconds: PositiveFloat = 3600
    """The age at which files that a crash left half-written, and unused local copies of stored files, are
    deleted. A write that takes longer than this fails.
    """
    max_crashes: PositiveInt = 3
    """How many workers a job may lose without saving progress, before it fails as `worker_lost`."""
    worker_backend: Literal["tensorflow", "jax"] = "tensorflow"
    """What a worker trains on: `tensorflow` or `jax`."""
    worker_threads: PositiveInt | None = None
    """The number of the backend's threads, by default one for each core. Give all workers the same, since
    results can depend on it.
    """
    worker_restart_bytes: PositiveInt = GiB
    """A worker that has grown by more than this after a job is replaced. It works on until the new one is
    ready, unless it has a GPU or less than twice its memory is free. Growth counts from its start, without
    its warm-up. On a GPU it counts from the end of its first job, in which CUDA loads.
    """
    model_cache_bytes: PositiveInt = 96 * MiB
    """The memory for the models that an API process keeps loaded. A larger model is still loaded, alone,
    and takes about twice the size of its weights and encoding.
    """

    webhook_hosts: Addresses = ()
    """The hosts that webhooks may call, between commas. A host without a port stands for ports 80 and 443.
    Without any, webhooks are off. Give every process the same list.
    """
    webhook_timeout_seconds: PositiveFloat = 15
    """How long a receiver has to answer. An attempt that a crash cut short is repeated after twice this
    time.
    """
    webhook_retry_seconds: PositiveFloat = 5
    """The pause after a webhook's first failed attempt. Each later pause is three times as long."""

    max_upload_bytes: PositiveInt = 4 * GiB
    """The size of an upload, also of one that is only sent for predictions. More is a 413, which comes
    before any of it is read if the request has a `Content-Length`.
    """
    max_unpacked_bytes: PositiveInt = 4 * GiB
    """The size that a compressed file, a zip archive, a workbook, npz, Parquet or Feather may unpack to.
    Parquet and Feather are also measured in memory. More is a 413.
    """
    max_rows: PositiveInt = 20_000_000
    """The rows of a table. More is a 413."""
    max_columns: PositiveInt = 20_000
    """The columns of a table. More is a 413."""
    max_read_memory_bytes: PositiveInt = 8 * GiB
    """The memory of the child process that reads one file. More is a 413. An API process runs two of them
    at most, and other uploads wait.
    """
    max_read_seconds: PositiveFloat = 900
    """The time to read one file. More is a 413."""
    max_weights: PositiveInt = 50_000_000
    """The weights of a model, over all its networks. More is a 422."""
    max_epochs: PositiveInt = 10_000_000
    """The most `epochs` that a job may ask for. More is a 422, and a default is lowered to it. Each epoch
    takes about 200 bytes of the database.
    """
    max_job_memory_bytes: PositiveInt = 16 * GiB
    """A job's estimated memory. More is a 422. Set it to what your smallest worker has."""
    max_trials: PositiveInt = 2048
    """The trials of a sweep, repeats included. More is a 422."""
    max_queued_jobs: PositiveInt = 1000
    """One owner's queued jobs, sweeps and error surfaces. More is a 429, with `Retry-After`."""
    max_json_bytes: PositiveInt = MiB
    """The size of a spec, or of any other JSON body but a prediction's. More is a 413."""
    max_prediction_bytes: PositiveInt = 16 * MiB
    """The size of the body of a `predict` request. More is a 413."""
    max_prediction_rows: PositiveInt = 100_000
    """The `rows` of a `predict` request. More is a 413. A `dataset_id` has no such limit, because its
    answer is streamed.
    """

    @property
    def scratch_dir(self) -> Path:
        """Gives the folder for this machine's temporary files. The reconciler deletes old ones."""
        return self.data_dir / "scratch"

    @property
    def programs_dir(self) -> Path:
        """The compiled programs that this machine's workers share."""
        return self.data_dir / "programs"


def load(data_dir: Path | None = None) -> Settings:
    """Reads the settings from the environment. A bad value or a misspelt name raises `SetupError`."""
    known = [name.upper() for name in Settings.model_fields]
    for name in (variable.removeprefix(PREFIX) for variable in os.environ if variable.startswith(PREFIX)):
        if name not in known and (meant := get_close_matches(name, known, n=1, cutoff=0.8)):
            raise SetupError(f"{PREFIX}{name} is not a setting. Did you mean {PREFIX}{meant[0]}?")
    try:
        return Settings(data_dir=data_dir) if data_dir else Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        raise SetupError(f"{PREFIX}{str(fault['loc'][0]).upper()} is not valid. {fault['msg']}.") from None
