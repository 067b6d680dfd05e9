"""The service's settings, which docs/deployment.md and docs/limits.md explain one by one.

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

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    data_dir: Folder = Field(default_factory=lambda: user_data_path("bolddriver", appauthor=False))
    database_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)
    storage_url: str | None = Field(default=None, repr=False)
    first_key: str | None = Field(default=None, min_length=32, pattern=r"^[!-~]+$", repr=False)

    log_format: Literal["auto", "text", "json"] = "auto"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    lease_seconds: float = Field(default=20, ge=1)
    checkpoint_seconds: PositiveFloat = 10
    orphan_seconds: PositiveFloat = 3600
    max_crashes: PositiveInt = 3
    worker_backend: Literal["tensorflow", "jax"] = "tensorflow"
    worker_threads: PositiveInt | None = None
    worker_restart_bytes: PositiveInt = GiB
    model_cache_bytes: PositiveInt = 96 * MiB

    webhook_hosts: Addresses = ()
    webhook_timeout_seconds: PositiveFloat = 15
    webhook_retry_seconds: PositiveFloat = 5

    max_upload_bytes: PositiveInt = 4 * GiB
    max_unpacked_bytes: PositiveInt = 4 * GiB
    max_rows: PositiveInt = 20_000_000
    max_columns: PositiveInt = 20_000
    max_read_memory_bytes: PositiveInt = 8 * GiB
    max_read_seconds: PositiveFloat = 900
    max_weights: PositiveInt = 50_000_000
    max_epochs: PositiveInt = 10_000_000
    max_job_memory_bytes: PositiveInt = 16 * GiB
    max_trials: PositiveInt = 2048
    max_queued_jobs: PositiveInt = 1000
    max_json_bytes: PositiveInt = MiB
    max_prediction_bytes: PositiveInt = 16 * MiB
    max_prediction_rows: PositiveInt = 100_000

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
