"""Nothing reports to its makers. Each command here runs where loopback is the only network."""

import ipaddress
import os
import re
import subprocess
import sys

import pytest

from tests.harness import PENGUINS
from tests.service.servers import program, require

pytestmark = pytest.mark.slow

DESTINATION = re.compile(r'sin6?_port=htons\((\d+)\)[^"]*"([^"]+)"')
DNS_PORT = "53"
HARMLESS = re.compile(r"\.keras/keras\.json|\.cache/matplotlib/fontlist.*|tmp/.*__autograph_generated.*")
SESSION = """
import sys, time
from bolddriver import Client

with Client.private(sys.argv[2]) as client:
    job = client.train(sys.argv[1], "species", progress=False, epochs=2)
    assert len(client.predict(job, sys.argv[1])) == 344
    client.download(job, "model.onnx")
    # ONNX Runtime would send its first report some seconds after it was loaded.
    time.sleep(15)
"""
BARE_ONNX_RUNTIME = """
import pathlib, sys, time
import onnxruntime, onnxruntime.datasets

onnxruntime.InferenceSession(onnxruntime.datasets.get_example("sigmoid.onnx"))
deadline = time.monotonic() + 60
while "htons" not in pathlib.Path(sys.argv[1]).read_text() and time.monotonic() < deadline:
    time.sleep(0.2)
"""


class Isolation:
    """Runs commands in a new network namespace and an empty home, with no variable that opts out."""

    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.trace = folder / "trace"
        (self.home / "tmp").mkdir(parents=True)
        self._namespace = [program("unshare"), "--net", "--map-root-user"]
        require(subprocess.run([*self._namespace, "true"]).returncode == 0, "the right to make a namespace")

    def run(self, *command):
        traced = [
            *(program("strace"), "--follow-forks", "--seccomp-bpf", "--output-append-mode"),
            *("--trace=connect,sendto,sendmsg,sendmmsg", "--string-limit=0", f"--output={self.trace}"),
        ]
        loopback_first = ["sh", "-c", f'{program("ip")} link set lo up && exec "$@"', "sh"]
        done = subprocess.run(
            [*self._namespace, *loopback_first, *traced, *map(str, command)],
            env={"PATH": os.environ["PATH"], "HOME": str(self.home), "TMPDIR": str(self.home / "tmp")},
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def destinations(self):
        return {(address, port) for port, address in DESTINATION.findall(self.trace.read_text())}

    def beyond_loopback(self):
        """Looking up a name counts, even where the resolver is on loopback."""
        return {
            (address, port)
            for address, port in self.destinations()
            if port == DNS_PORT or not ipaddress.ip_address(address).is_loopback
        }

    def left_behind(self):
        return {str(path.relative_to(self.home)) for path in self.home.rglob("*") if path.is_file()}


def test_training_and_predicting_try_no_connection_and_leave_no_device_id(tmp_path):
    isolation = Isolation(tmp_path)
    isolation.run(sys.executable, "-c", SESSION, PENGUINS, tmp_path / "data")
    assert isolation.destinations(), "The client's own requests are missing from the trace."
    assert isolation.beyond_loopback() == set()
    assert [name for name in isolation.left_behind() if not HARMLESS.fullmatch(name)] == []


def test_the_same_checks_catch_onnx_runtime_when_it_is_left_to_itself(tmp_path):
    isolation = Isolation(tmp_path)
    isolation.run(sys.executable, "-c", BARE_ONNX_RUNTIME, isolation.trace)
    assert isolation.beyond_loopback()
    assert any("deviceid" in name for name in isolation.left_behind())
