import secrets
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.harness import Command, Service, files_in, run
from tests.service.servers import S3, Postgres, Redis


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with S3() as server:
            yield server


@dataclass
class Setup:
    """An empty database, broker and storage, and the commands that use them."""

    data_dir: Path
    urls: dict = field(default_factory=dict)
    redis: Redis | None = None
    postgres: Postgres | None = None
    s3: S3 | None = None

    def serve(self, **options):
        return Service(**self._options | options)

    def start(self, *arguments, **options):
        return Command(*arguments, **self._options | options)

    def run(self, *arguments, **options):
        return run(*arguments, **self._options | options)

    def blobs(self):
        if self.s3:
            return self.s3.files.find(self.urls["storage_url"])
        return [str(path) for path in files_in(self.data_dir / "blobs")]

    @property
    def _options(self):
        # Scaled out, each command has a data directory of its own, as on another machine.
        data_dir = self.data_dir / secrets.token_hex(4) if self.urls else self.data_dir
        return {"data_dir": data_dir, "env": self.s3 and self.s3.env, **self.urls}


@pytest.fixture(scope="module", params=["embedded", pytest.param("scaled_out", marks=pytest.mark.slow)])
def new_setup(request, tmp_path_factory):
    """Runs a module's tests on SQLite and a folder, and again on PostgreSQL, Redis and S3."""
    if request.param == "embedded":
        yield lambda: Setup(tmp_path_factory.mktemp("embedded"))
        return
    postgres, s3 = request.getfixturevalue("postgres"), request.getfixturevalue("s3")

    def scaled_out():
        urls = {
            "database_url": postgres.new_database(),
            "broker_url": redis.url,
            "storage_url": f"s3://bolddriver/{secrets.token_hex(4)}",
        }
        return Setup(tmp_path_factory.mktemp("scaled"), urls, redis, postgres, s3)

    with Redis() as redis:
        yield scaled_out
