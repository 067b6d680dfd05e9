"""It starts and trains in the places where people put it."""

import logging
import os
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, contextmanager

import pytest
from playwright.sync_api import expect

from bolddriver import Client
from bolddriver_server.stopping import StopRequest
from bolddriver_server.supervisor import supervising
from bolddriver_store.errors import SetupError
from bolddriver_store.settings import Settings
from bolddriver_store.store import Store
from tests.harness import PENGUINS, Api, Command, Service, refused, until
from tests.interfaces.browser import CHROMIUM, chromium
from tests.service.imitations import PrefixProxy
from tests.service.servers import PgBouncer, require
from tests.service.workloads import ENDLESS, SMALL, reach, training

KEY = "k" * 40


def trains(api, name="penguins"):
    dataset = api.upload(PENGUINS, name=name)["id"]
    job = api.train(name=name, dataset_id=dataset, target="species", **SMALL)
    assert api.evaluate(job["model_id"], dataset)["accuracy"] > 0.9
    assert api.download(job["model_id"])
    assert job["spec"]["name"] == api.get(f"/v1/datasets/{dataset}")["name"] == name
    return job


def complaints(service):
    return [entry for entry in service.log if entry["level"] != "info"]


@pytest.mark.slow
def test_behind_pgbouncer_on_a_sql_ascii_database(postgres, tmp_path):
    url = postgres.new_database("ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    with PgBouncer(postgres) as bouncer, Service(tmp_path, database_url=bouncer.in_front_of(url)) as service:
        job = trains(service, "企鹅 – pingüinos")
        # Often enough for psycopg to prepare the statement, if it were allowed to.
        assert all(service.job(job["id"]) == job for _ in range(30))
        assert complaints(service) == []


@pytest.mark.slow
def test_in_a_folder_whose_name_looks_like_a_url_or_a_pattern(tmp_path):
    folder = tmp_path / "my%20data? [a]*; b::c #1"
    with Service(folder, env={"TMPDIR": str(folder)}) as service:
        job = trains(service)
        service.http.delete(f"/v1/models/{job['model_id']}")
        assert not list(folder.glob("blobs/models/*"))
        assert complaints(service) == []
    assert list(tmp_path.iterdir()) == [folder]


def test_the_database_that_was_kept_beside_a_folder_with_a_question_mark_is_found(tmp_path):
    def owners_in(folder, **settings):
        with closing(Store(Settings(data_dir=tmp_path / folder, **settings))) as store:
            store.set_up()
            return [key.owner for key in store.keys.all()]

    assert owners_in("data?old", database_url=f"sqlite:///{tmp_path}/data", first_key=KEY) == ["admin"]
    assert owners_in("data?old") == ["admin"]
    assert owners_in("data?new") == []


def test_an_old_sqlite_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(SetupError, match=r"needs 3\.35"):
        Store(Settings(data_dir=tmp_path))


@pytest.mark.slow
def test_the_same_command_trains_again_after_a_failover(postgres, tmp_path):
    url = postgres.new_database()
    with Service(tmp_path, database_url=url, lease_seconds=4) as service:
        spec = {"dataset_id": service.upload(PENGUINS)["id"], "target": "species"}
        running = reach(service, service.submit(**spec, **ENDLESS)["id"], training)["id"]
        [worker] = service.get("/v1/workers")["data"]
        with postgres.read_only(url):
            for response in (service.http.post("/v1/jobs", json=spec), service.http.get("/readyz")):
                refused(response, 503, "unavailable")
                assert response.headers["retry-after"]
            # Its supervisor then has to write too, and so has the reconciler once the lease is over.
            os.kill(worker["pid"], signal.SIGKILL)
            until(lambda: service.output.count("The database is read-only") >= 3)
        reach(service, running, lambda job: job["attempt"] >= 2 and training(job))
        service.post(f"/v1/jobs/{running}/cancel")
        service.train(**spec, **SMALL)
        assert "Traceback" not in service.output


def test_the_supervisor_outlives_any_error(tmp_path, monkeypatch, caplog):
    tried_again = threading.Event()
    errors = [OSError("Too many open files")]
    start = subprocess.Popen

    def start_badly(_command, **options):
        if errors:
            raise errors.pop()
        if "no such table" in caplog.text:
            tried_again.set()
        return start([sys.executable, "-c", "exit(1)"], **options)

    monkeypatch.setattr(subprocess, "Popen", start_badly)
    # It is never set up, so each of its queries fails.
    with (
        caplog.at_level(logging.WARNING),
        closing(Store(Settings(data_dir=tmp_path))) as store,
        (tmp_path / "log").open("w") as log,
        supervising(store, 1, log, StopRequest()),
    ):
        assert tried_again.wait(60)


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxied")
    with Service(folder, workers=0, key=KEY, first_key=KEY) as service, PrefixProxy(service.url) as proxy:
        yield service, proxy.url + proxy.prefix


def test_under_a_prefix_location_leads_to_the_thing_and_the_client_works(proxied):
    service, url = proxied
    api = Api(url, KEY)
    upload = api.try_upload(PENGUINS)
    job = api.http.post("/v1/jobs", json={"dataset_id": upload.json()["id"], "target": "species"})
    for made in (upload, job):
        assert api.get(made.url.join(made.headers["location"]))["id"] == made.json()["id"]
    with Client(url, KEY) as client:
        assert client.jobs.cancel(job.json()["id"]).status == "cancelled"

    elsewhere = {"X-Forwarded-Prefix": "//example.invalid"}
    direct = service.http.post("/v1/jobs", json=job.json()["spec"], headers=elsewhere)
    assert direct.headers["location"] == f"/v1/jobs/{direct.json()['id']}"


@pytest.mark.parametrize("path", ["/v1/jobs", "/metrics"])
def test_no_prefix_opens_what_needs_a_key(proxied, path):
    service, url = proxied
    refused(Api(url).http.get(path), 401)
    stranger = Api(service.url).http
    for prefix in ("/v1", "/metrics", "/x"):
        headers = {"X-Forwarded-Prefix": prefix}
        refused(stranger.get(path, headers=headers), 401)
        assert stranger.get(prefix + path, headers=headers).status_code in (401, 404)


@pytest.mark.slow
def test_under_a_prefix_the_dashboard_and_the_api_page_work_and_ask_nothing_beyond_it(proxied):
    require(CHROMIUM, "Chromium")
    service, url = proxied
    service.upload(PENGUINS, name="Seen through the proxy")
    beyond = []
    with chromium() as browser:
        page = browser.new_page(extra_http_headers={"Authorization": f"Bearer {KEY}"})
        page.route(
            lambda to: not to.startswith(f"{url}/"), lambda route: beyond.append(route) or route.abort()
        )
        page.goto(f"{url}/#/data")
        expect(page.get_by_text("Seen through the proxy")).to_be_visible(timeout=60_000)

        page.get_by_role("link", name="API", exact=True).click()
        page.get_by_text("Check Health").click()
        page.get_by_role("button", name="Try it out").click()
        with page.expect_response(f"{url}/healthz") as tried:
            page.get_by_role("button", name="Execute").click()
        assert tried.value.ok
    assert beyond == []


@contextmanager
def read_only_sqlite(folder):
    """SQLite only reads a file whose write version is above 2. Unlike a file's mode, that binds root too."""

    def set_write_version(version):
        with (folder / "bolddriver.db").open("r+b") as file:
            file.seek(18)
            file.write(bytes([version]))

    set_write_version(3)
    yield
    set_write_version(2)


@pytest.mark.slow
def test_a_read_only_sqlite_database_is_not_ready_until_it_takes_writes_again(tmp_path):
    with closing(Store(Settings(data_dir=tmp_path))) as store:
        store.set_up()
    with ExitStack() as running:
        with read_only_sqlite(tmp_path):
            command = running.enter_context(Command("serve", "--port", 0, "--workers", 0, data_dir=tmp_path))
            (address,) = until(
                lambda: [line for line in command.log if line["message"].startswith("Serving")]
            )
            api = Api(address["message"].split()[-1])
            assert "read-only" in refused(api.http.get("/readyz"), 503, "unavailable")["detail"]
            refused(api.try_upload(PENGUINS), 503, "unavailable")
            assert api.all("/v1/datasets") == []
        api.get("/readyz")
        api.upload(PENGUINS)


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def test_a_store_that_was_opened_during_a_failover_writes_as_soon_as_that_is_over(kind, request, tmp_path):
    postgres = request.getfixturevalue("postgres") if kind == "postgres" else None
    settings = Settings(data_dir=tmp_path, database_url=postgres and postgres.new_database(), first_key=KEY)
    with closing(Store(settings)) as store:
        store.set_up()
    with closing(Store(settings)) as store:
        with postgres.read_only(settings.database_url) if postgres else read_only_sqlite(tmp_path):
            store.set_up()
            assert len(store.keys.all()) == 1
        store.keys.admit("another" + KEY)
        assert len(store.keys.all()) == 2
