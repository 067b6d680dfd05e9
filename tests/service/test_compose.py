"""The compose file, as far as it can be tried without a Docker engine."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import PENGUINS, Api, Command, environment, refused, until
from tests.service.servers import Redis, free_ports, program
from tests.service.workloads import SMALL

FILE = Path(__file__).parents[2] / "docker-compose.yml"
SECRETS = {"BOLDDRIVER_FIRST_KEY": "k" * 40, "POSTGRES_PASSWORD": "p@ss/word"}


def configure(variables):
    options = ["--file", FILE, "--env-file", os.devnull, "--profile", "gpu"]
    command = [program("docker-compose"), *options, "config", "--format", "json"]
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)


def test_no_secret_has_a_default():
    for missing in SECRETS:
        done = configure({name: value for name, value in SECRETS.items() if name != missing})
        assert done.returncode != 0
        assert missing in done.stderr


def test_only_the_api_is_published_and_everything_has_a_health_check():
    services = json.loads(configure(SECRETS).stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert all(service["healthcheck"]["test"] for service in services.values())
    assert services["gpu-worker"]["deploy"]["resources"]["reservations"]["devices"][0]["driver"] == "nvidia"


@pytest.mark.slow
def test_its_commands_and_environment_train_a_model(postgres, tmp_path):
    services = json.loads(configure(SECRETS).stdout)["services"]
    (port,) = free_ports(1)
    with Redis() as redis:
        here = {
            "postgresql://bolddriver@postgres:5432/bolddriver": postgres.new_database(),
            "redis://redis:6379/0": redis.url,
            "/data/": f"{tmp_path}/",
            "0.0.0.0": "127.0.0.1",
            "8000": str(port),
        }

        def native(text):
            return next((text.replace(old, new) for old, new in here.items() if old in text), text)

        def options(name):
            variables = {key: native(value) for key, value in services[name]["environment"].items()}
            return {"data_dir": tmp_path, "env": variables}

        def start(name):
            return Command(*map(native, services[name]["command"][1:]), **options(name))

        def is_healthy(name):
            _, executable, *arguments = map(native, services[name]["healthcheck"]["test"])
            command = [Path(sys.executable).with_name(executable), *arguments]
            return (
                subprocess.run(command, env=environment(**options(name)), capture_output=True).returncode == 0
            )

        with start("api"):
            until(lambda: is_healthy("api"), every=0.5)
            assert not is_healthy("worker")
            with start("worker"):
                url = f"http://127.0.0.1:{port}"
                refused(Api(url).http.get("/v1/jobs"), 401)
                api = Api(url, SECRETS["BOLDDRIVER_FIRST_KEY"])
                api.train(dataset_id=api.upload(PENGUINS)["id"], target="species", **SMALL)
                assert is_healthy("worker")
