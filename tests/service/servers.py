"""Redis, PostgreSQL, PgBouncer and S3, each started by the tests on free loopback ports, and a small disk."""

import importlib.util
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from tests.harness import until


def require(found, what):
    """CI must have everything. Elsewhere, a test that lacks something is skipped."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"This test needs {what}.")
    return found


def program(name):
    debian = ["/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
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


@contextmanager
def small_disk(folder, megabytes=400):
    command = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
    mounted = sys.platform == "linux" and subprocess.run(command, check=False).returncode == 0
    require(mounted, "the right to mount a small file system")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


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


class RedisCluster(Redis):
    """A cluster of one node, which serves no keys until it is given their slots."""

    def configure(self):
        command = super().configure()
        bus_port = next(port for port in free_ports(2) if port != self.port)
        return [*command, "--cluster-enabled", "yes", "--cluster-port", bus_port]


class TlsRedis(Redis):
    """Its certificate is its own authority, and names 127.0.0.1 alone."""

    def configure(self):
        (self.port,) = free_ports(1)
        self.certificate = self.folder / "redis.crt"
        create = [
            *(program("openssl"), "req", "-x509", "-nodes", "-days", "2", "-subj", "/CN=test"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"),
            *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "redis.key", "-out", "redis.crt"),
        ]
        subprocess.run(create, cwd=self.folder, check=True, capture_output=True)
        return [
            *(program("redis-server"), "--bind", "127.0.0.1", "--port", 0, "--tls-port", self.port),
            *("--tls-cert-file", "redis.crt", "--tls-key-file", "redis.key", "--tls-auth-clients", "no"),
            *("--save", ""),
        ]


class Postgres(Server):
    # It refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    # "Immediate shutdown": every connection is cut, and the next start recovers from the log.
    crash_signal = signal.SIGQUIT

    def configure(self):
        self._psycopg = extra_module("psycopg", "postgres")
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

    def new_database(self, options=""):
        name = f"test_{secrets.token_hex(4)}"
        self._execute(f"CREATE DATABASE {name} {options}")
        return self._url(name)

    @contextmanager
    def read_only(self, url):
        """As in a failover, a connection that is made meanwhile stays read-only for good."""
        name = url.rpartition("/")[2]
        self._execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        self._execute(
            f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
        )
        try:
            yield
        finally:
            self._execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")

    def _execute(self, statement):
        with self._psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _url(self, database):
        return f"postgresql://bolddriver@127.0.0.1:{self.port}/{database}"


class PgBouncer(Server):
    """It gives each transaction the next of a few sessions."""

    user = Postgres.user
    errors = (OSError,)

    def __init__(self, postgres):
        self._postgres = postgres

    def configure(self):
        (self.port,) = free_ports(1)
        (self.folder / "users").write_text('"bolddriver" ""')
        lines = [
            "[databases]",
            f"* = host=127.0.0.1 port={self._postgres.port}",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {self.port}",
            "unix_socket_dir =",
            "auth_type = trust",
            "auth_file = users",
            "pool_mode = transaction",
            "default_pool_size = 3",
            "server_round_robin = 1",
        ]
        (self.folder / "pgbouncer.ini").write_text("\n".join(lines))
        return [program("pgbouncer"), "pgbouncer.ini"]

    def probe(self):
        socket.create_connection(("127.0.0.1", self.port)).close()

    def in_front_of(self, url):
        return url.replace(f":{self._postgres.port}/", f":{self.port}/")


class S3(Server):
    """SeaweedFS."""

    errors = (Exception,)

    def configure(self):
        s3fs = extra_module("s3fs", "s3")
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
        # It takes its very first write at once, and holds the next for up to 15 s, while it awaits its peers.
        for bucket in ("first-probe", "second-probe"):
            self.files.makedirs(bucket, exist_ok=True)
            self.files.pipe_file(f"{bucket}/file", b"ready")


def extra_module(name, extra):
    require(importlib.util.find_spec(name), f"bolddriver's `{extra}` extra")
    return importlib.import_module(name)
