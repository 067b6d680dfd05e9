"""Redis, PostgreSQL and an S3 server, each started by the tests on free loopback ports."""

import importlib.util
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.harness import until


def require(found, what):
    """CI must have everything. Elsewhere, a test that lacks something is skipped."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"This test needs {what}.")
    return found


def program(name):
    debian = map(str, Path("/usr/lib/postgresql").glob("*/bin"))
    return require(
        shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *debian])), f"`{name}` on PATH"
    )


def free_ports(count):
    """Below the range of outgoing connections, so that none takes the port while its server is stopped."""
    ports = []
    with ExitStack() as held:
        while len(ports) < count:
            with suppress(OSError):
                port = 20_000 + secrets.randbelow(12_000)
                held.enter_context(socket.create_server(("127.0.0.1", port)))
                ports.append(port)
    return ports


class Server:
    user = None
    crash_signal = signal.SIGKILL

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="bolddriver-test-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        self.process = None
        try:
            self.command = list(map(str, self.configure()))
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, user=self.user, stdout=log, stderr=log
            )
        until(self._serving, every=0.1)

    def crash(self):
        if self.process:
            self.process.send_signal(self.crash_signal)
            self.process.wait()

    def _serving(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(*self.errors):
            self.probe()
            return True


class Redis(Server):
    """It saves nothing, so a restart empties it."""

    errors = (OSError,)

    def configure(self):
        (self.port,) = free_ports(1)
        self.url = f"redis://127.0.0.1:{self.port}/0"
        return [program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]

    def probe(self):
        socket.create_connection(("127.0.0.1", self.port)).close()


class Postgres(Server):
    # It refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    # "Immediate shutdown": every connection is cut, and the next start recovers from the log.
    crash_signal = signal.SIGQUIT

    def configure(self):
        self._psycopg = _module("psycopg", "postgres")
        self.errors = (self._psycopg.OperationalError,)
        (self.port,) = free_ports(1)
        create = [
            program("initdb"),
            "--no-sync",
            "--auth=trust",
            "--username=bolddriver",
            "-E",
            "UTF8",
            "data",
        ]
        subprocess.run(create, cwd=self.folder, user=self.user, check=True, capture_output=True)
        return [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", self.folder]

    def probe(self):
        self._psycopg.connect(self._url("postgres")).close()

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        with self._psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://bolddriver@127.0.0.1:{self.port}/{database}"


class S3(Server):
    """SeaweedFS."""

    errors = (Exception,)

    def configure(self):
        s3fs = _module("s3fs", "s3")
        parts = [
            f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
        ]
        ports = free_ports(len(parts))
        endpoint = f"http://127.0.0.1:{ports[0]}"
        self.env = {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test-secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.files = s3fs.S3FileSystem(
            key="test",
            secret="test-secret",
            endpoint_url=endpoint,
            use_listings_cache=False,
            client_kwargs={"region_name": "us-east-1"},
            config_kwargs={"retries": {"max_attempts": 0}},
        )
        identity = {
            "name": "test",
            "credentials": [{"accessKey": "test", "secretKey": "test-secret"}],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        return [
            *(program("weed"), "server", f"-dir={self.folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"),
            *("-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=200"),
            *(f"-filer.localSocket={self.folder}/filer.sock", f"-s3.localSocket={self.folder}/s3.sock"),
            *(f"{part}={port}" for part, port in zip(parts, ports, strict=True)),
        ]

    def probe(self):
        self.files.makedirs("probe", exist_ok=True)
        self.files.pipe_file("probe/file", b"ready")


def _module(name, extra):
    require(importlib.util.find_spec(name), f"bolddriver's `{extra}` extra")
    return importlib.import_module(name)
