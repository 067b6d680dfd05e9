"""Real `bolddriver` processes, driven over HTTP, for tests and benchmarks."""

import io
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import psutil

# For tests and benchmarks that import ONNX Runtime before bolddriver has turned its telemetry off.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

PENGUINS = Path(__file__).parents[1] / "examples" / "penguins.csv"
ENDED = ("succeeded", "failed", "cancelled")


def until(condition, seconds=120, every=0.05):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s in vain")
        time.sleep(every)
    return value


def environment(data_dir, env=None, **settings):
    """This process's environment, with none of its own bolddriver settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("BOLDDRIVER_")}
    own = {
        f"BOLDDRIVER_{name.upper()}": str(value) for name, value in {"data_dir": data_dir, **settings}.items()
    }
    return inherited | (env or {}) | own


def run(*arguments, data_dir, env=None, **settings):
    """Runs a `bolddriver` command to its end."""
    return subprocess.run(
        [sys.executable, "-m", "bolddriver", *map(str, arguments)],
        env=environment(data_dir, env, **settings),
        capture_output=True,
        text=True,
        timeout=300,
    )


def files_in(folder):
    """Every file below a folder. Unlike `rglob`, it passes over a folder that is deleted meanwhile."""
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Command:
    """A running `bolddriver` command, in a process group of its own. Keywords are settings."""

    def __init__(self, *arguments, data_dir, env=None, **settings):
        self._output = tempfile.NamedTemporaryFile("a", suffix=".log")  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-m", "bolddriver", *map(str, arguments)],
            env=environment(data_dir, env, **settings),
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, error_type, *_):
        if error_type:
            print(self.output[-20_000:], file=sys.stderr)
        self.kill()
        self._output.close()

    @property
    def output(self):
        return Path(self._output.name).read_text()

    @property
    def log(self):
        return [json.loads(line) for line in self.output.split("\n")[:-1] if line.startswith("{")]

    def family(self):
        """The command's process, and then all its descendants in no certain order."""
        with suppress(psutil.NoSuchProcess):
            if self.process.poll() is None:
                parent = psutil.Process(self.process.pid)
                return [parent, *parent.children(recursive=True)]
        return []

    def running(self, module):
        """Those of its processes that run this module. Any of them may end while they are listed."""
        found = []
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                if module in process.cmdline():
                    found.append(process)
        return found

    def interrupt(self):
        """Ctrl-C. Gives the exit status."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(60)

    def kill(self):
        """SIGKILL, for all its processes at once."""
        if family := self.family():
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            until(lambda: not any(map(is_alive, family)))


class Api:
    """Shorthands for the API. Each asserts success; use `http` to look at a refusal."""

    def __init__(self, url, key=None):
        self.url = url
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=180, trust_env=False)

    def get(self, path, **params):
        return succeeded(self.http.get(path, params=params)).json()

    def post(self, path, body=None):
        return succeeded(self.http.post(path, json=body)).json()

    def put(self, path, body):
        return succeeded(self.http.put(path, json=body)).json()

    def try_upload(self, table, filename=None, **options):
        """`table` is a path, a CSV file's text or bytes, or a dict of arrays."""
        if isinstance(table, dict):
            np.savez(packed := io.BytesIO(), **table)
            table, filename = packed.getvalue(), filename or "table.npz"
        form = {
            name: value if isinstance(value, str) else json.dumps(value) for name, value in options.items()
        }
        if isinstance(table, Path):
            with table.open("rb") as file:
                return self.http.post(
                    "/v1/datasets", files={"file": (filename or table.name, file)}, data=form
                )
        content = table.encode() if isinstance(table, str) else table
        return self.http.post("/v1/datasets", files={"file": (filename or "table.csv", content)}, data=form)

    def upload(self, table, filename=None, **options):
        return succeeded(self.try_upload(table, filename, **options)).json()

    def submit(self, **spec):
        return self.post("/v1/jobs", spec)

    def job(self, job_id):
        return self.get(f"/v1/jobs/{job_id}")

    def wait(self, job_id, seconds=600):
        """The job or sweep, once it has ended or is paused."""
        collection = "sweeps" if job_id.startswith("swp_") else "jobs"

        def settled():
            job = self.get(f"/v1/{collection}/{job_id}", wait=min(seconds, 30))
            return job["status"] in (*ENDED, "paused") and job

        return until(settled, seconds)

    def train(self, seconds=600, **spec):
        """A job that has succeeded."""
        job = self.wait(self.submit(**spec)["id"], seconds)
        assert job["status"] == "succeeded", job["error"]
        return job

    def all(self, path, **params):
        """Every page of a list."""
        page = self.get(path, **params)
        entries = page["data"]
        while page["has_more"]:
            page = self.get(path, **params, cursor=page["next_cursor"])
            entries += page["data"]
        return entries

    def history(self, job_id):
        return self.all(f"/v1/jobs/{job_id}/history", limit=10_000)

    def download(self, model_id, format="keras"):
        return succeeded(self.http.get(f"/v1/models/{model_id}/download", params={"format": format})).content

    def weights(self, model_id):
        return dict(np.load(io.BytesIO(self.download(model_id, "npz"))))

    def predict(self, model_id, **request):
        return self.post(f"/v1/models/{model_id}/predict", request)["predictions"]

    def evaluate(self, model_id, dataset_id):
        return self.post(f"/v1/models/{model_id}/evaluate", {"dataset_id": dataset_id})


class Service(Command, Api):
    """`bolddriver serve`, ready for a job. As a context manager it leaves no process behind."""

    def __init__(self, data_dir, *, workers=1, port=0, key=None, env=None, **settings):
        self.data_dir = Path(data_dir)
        Command.__init__(
            self, "serve", "--port", port, "--workers", workers, data_dir=data_dir, env=env, **settings
        )
        try:
            Api.__init__(self, until(self._address), key)
            self.port = self.http.base_url.port
            until(lambda: self.http.get("/readyz").is_success, 180, every=0.2)
        except BaseException:
            self.__exit__(*sys.exc_info())
            raise

    def _address(self):
        assert self.process.poll() is None, "`bolddriver serve` has ended"
        messages = (entry["message"] for entry in self.log)
        return next((message.split()[-1] for message in messages if message.startswith("Serving at")), None)


def succeeded(response):
    assert response.is_success, f"{response.status_code}: {response.text}"
    return response


def said(answer, code):
    """The sentences of an answer's findings with this code, as one text."""
    return " ".join(finding["detail"] for finding in answer["findings"] if finding["code"] == code)


def refused(response, status, code=None):
    """The problem that a request was refused with."""
    assert response.status_code == status, f"{response.status_code}: {response.text}"
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert problem["detail"]
    assert code in (None, problem["code"]), problem
    assert status != 422 or problem["errors"]
    return problem
