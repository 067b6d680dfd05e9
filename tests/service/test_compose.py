"""The compose file, as far as it can be tried without a Docker engine."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.harness import PENGUINS, Api, Command, environment, refused, until
from tests.service.servers import Redis, free_ports, program
from tests.service.workloads import SMALL

ROOT = Path(__file__).parents[2]
FILE = ROOT / "docker-compose.yml"
RECIPE = (ROOT / "Dockerfile").read_text()
GUIDE = ROOT / "docs" / "guides" / "to-production.md"
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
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


@pytest.mark.quick
def test_the_image_gets_what_the_package_is_built_from():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {"pyproject.toml", "LICENSE", settings["project"]["readme"]}
    let_in = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert set(let_in) == needed | {package.partition("/")[0] for package in packages}
    for extras in re.findall(r"EXTRAS[=:] ?(\S+)", RECIPE + FILE.read_text()):
        assert {"postgres"} <= set(extras.split(",")) <= settings["project"]["optional-dependencies"].keys()


@pytest.mark.quick
def test_the_images_pg_dump_can_read_the_compose_files_database():
    (server,) = re.findall(r"image: postgres:(\d+)", FILE.read_text())
    assert f"postgresql-client-{server} " in RECIPE


class Stack:
    """The compose file's own services as plain processes, with their commands and environments."""

    def __init__(self, database_url, broker_url, volume):
        self.services = json.loads(configure(SECRETS).stdout)["services"]
        self.volume = volume
        (port,) = free_ports(1)
        self.url = f"http://127.0.0.1:{port}"
        self.here = {
            "postgresql://bolddriver@postgres:5432/bolddriver": database_url,
            "redis://redis:6379/0": broker_url,
            "/data/": f"{volume}/",
            "0.0.0.0": "127.0.0.1",
            "8000": str(port),
        }

    def native(self, text):
        return next((text.replace(old, new) for old, new in self.here.items() if old in text), text)

    def options(self, name):
        variables = {key: self.native(value) for key, value in self.services[name]["environment"].items()}
        return {"data_dir": self.volume, "env": variables | {"PATH": PATH}}

    def start(self, name):
        return Command(*map(self.native, self.services[name]["command"][1:]), **self.options(name))

    def is_healthy(self, name):
        command = map(self.native, self.services[name]["healthcheck"]["test"][1:])
        checked = subprocess.run([*command], env=environment(**self.options(name)), capture_output=True)
        return checked.returncode == 0


@pytest.mark.slow
def test_its_commands_and_environment_train_a_model(postgres, tmp_path):
    with Redis() as redis:
        stack = Stack(postgres.new_database(), redis.url, tmp_path)
        with stack.start("api"):
            until(lambda: stack.is_healthy("api"), every=0.5)
            assert not stack.is_healthy("worker")
            with stack.start("worker"):
                refused(Api(stack.url).http.get("/v1/jobs"), 401)
                api = Api(stack.url, SECRETS["BOLDDRIVER_FIRST_KEY"])
                api.train(dataset_id=api.upload(PENGUINS)["id"], target="species", **SMALL)
                assert stack.is_healthy("worker")


def follow_the_guide(stack, test_server, folder):
    """Runs all its blocks in one shell, since later ones use the variables of earlier ones."""
    blocks = re.findall(r"^```sh\n(.*?)^```", GUIDE.read_text(), re.MULTILINE | re.DOTALL)
    stand_in = Path(__file__).with_name("docker_stand_in.py")
    script = f'docker() {{ python "{stand_in}" "$@"; }}\n' + "".join(blocks)
    container = {
        "environment": environment(**stack.options("api")),
        "volume": str(stack.volume),
        "compose": program("docker-compose"),
        "file": str(FILE),
    }
    variables = {"PATH": PATH, "BOLDDRIVER_URL": test_server.url, "CONTAINER": json.dumps(container)}
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script.replace("http://127.0.0.1:8000", stack.url)],
        cwd=folder,
        env=environment(folder / "unused", variables | {"no_proxy": "*"}),
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_the_guide_to_production_moves_a_model_and_its_backup_restores(service, penguins, postgres, tmp_path):
    model = service.train(dataset_id=penguins, target="species", **SMALL)["model_id"]
    with Redis() as redis:
        stack = Stack(postgres.new_database(), redis.url, tmp_path / "volume")
        with stack.start("api"):
            until(lambda: stack.is_healthy("api"), every=0.5)
            assert '"label":"Gentoo"' in follow_the_guide(stack, service, tmp_path)

        (backup,) = tmp_path.glob("backup-*")
        database = postgres.new_database()
        load = [program("psql"), "--set", "ON_ERROR_STOP=1", "--file", backup / "database.sql", database]
        subprocess.run(load, check=True, capture_output=True)
        restored = Stack(database, redis.url, backup)
        with restored.start("api"):
            until(lambda: restored.is_healthy("api"), every=0.5)
            api = Api(restored.url, SECRETS["BOLDDRIVER_FIRST_KEY"])
            after = api.predict("penguins", dataset_id=api.upload(PENGUINS)["id"])
            assert after == service.predict(model, dataset_id=penguins)
