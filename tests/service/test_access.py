import hashlib
import socket
from contextlib import closing

import httpx
import pytest

from bolddriver import Client
from bolddriver_store.schema import metadata
from bolddriver_store.settings import Settings
from bolddriver_store.store import Store
from tests.harness import PENGUINS, Api, Service, refused, run, succeeded
from tests.service.workloads import SMALL


def new_key(setup, owner):
    done = setup.run("keys", "create", owner)
    assert done.returncode == 0
    (key,) = done.stdout.splitlines()
    return key


def all_rows(setup):
    settings = Settings(data_dir=setup.data_dir, database_url=setup.urls.get("database_url"))
    with closing(Store(settings)) as store, store.database.read() as connection:
        return str([connection.execute(table.select()).all() for table in metadata.sorted_tables])


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example"},
        {"Origin": "https://page.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Forwarded": "for=192.0.2.1"},
        {"X-Forwarded-For": "192.0.2.1"},
        {"X-Forwarded-Proto": "https"},
        {"X-Real-IP": "192.0.2.1"},
        {"CF-Connecting-IP": "192.0.2.1"},
        {"Via": "1.1 proxy"},
    ],
)
def test_without_a_key_neither_a_web_page_nor_a_proxy_can_drive_the_service(service, headers):
    for path in ("/v1/jobs", "/metrics", "/openapi.json"):
        refused(service.http.get(path, headers=headers), 403, "forbidden")
    refused(service.http.post("/v1/datasets", files={"file": b"a\n1\n"}, headers=headers), 403)


def test_the_services_own_pages_may(service):
    succeeded(service.http.get("/v1/jobs", headers={"Origin": service.url}))
    for host in ("localhost", f"localhost:{service.port}", f"[::1]:{service.port}"):
        succeeded(service.http.get("/v1/jobs", headers={"Host": host}))


def test_without_a_key_it_does_not_listen_beyond_loopback(tmp_path):
    done = run("serve", "--host", "0.0.0.0", "--port", 0, data_dir=tmp_path)
    assert done.returncode == 1
    assert "bolddriver keys create" in done.stderr
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.slow
def test_keys_part_owners_from_the_first_one_on(new_setup):
    setup = new_setup()
    with setup.serve() as keyless:
        dataset = keyless.upload(PENGUINS)["id"]
        spec = {"dataset_id": dataset, "target": "species", **SMALL}
        job = keyless.train(**spec)
        model = job["model_id"]
        surface = keyless.post(f"/v1/models/{model}/surfaces", {"points": 3})["id"]
        search = {"type": "grid", "space": {"seed": [0, 1]}}
        sweep = keyless.post("/v1/sweeps", {"base": spec | {"device": "gpu"}, "search": search})["id"]
        keyless.put("/v1/aliases/birds", {"model_id": model})
        secrets = [new_key(setup, owner) for owner in ("ada", "bob", "ada")]
        ada, bob, ada_again = (Api(keyless.url, key) for key in secrets)
        assert ada.all("/v1/datasets") == []
        assert setup.run("keys", "adopt", "ada").returncode == 0

        paths = succeeded(keyless.http.get("/openapi.json")).json()["paths"]
        ids = {
            "dataset_id": dataset,
            "job_id": job["id"],
            "model_id": model,
            "name": "birds",
            "surface_id": surface,
            "sweep_id": sweep,
        }
        bodies = {action: {"dataset_id": dataset} for action in ("predict", "evaluate", "drift")}
        queries = {"effects": {"column": "island"}, "segments": {"by": "island"}}
        bodies["{name}"] = {"model_id": model}
        for template, methods in paths.items():
            for method in methods:
                path, body = template.format_map(ids), bodies.get(template.rpartition("/")[2], {})
                if path in ("/healthz", "/readyz"):
                    succeeded(keyless.http.get(path))
                    continue
                sent = {"files": {"file": b"x\n1\n"}} if path.endswith("/upload") else {"json": body}
                sent["params"] = queries.get(template.rpartition("/")[2])
                refused(keyless.http.request(method, path, **sent), 401, "unauthorized")
                if "{" in template:
                    code = "unknown_id" if method == "put" else "not_found"
                    refused(bob.http.request(method, path, **sent), 404, code)
                    refused(bob.http.request(method, path.replace(model, "birds"), **sent), 404, code)

        for things in ("datasets", "jobs", "sweeps", "models", "aliases"):
            assert bob.all(f"/v1/{things}") == []
            assert len(ada.all(f"/v1/{things}")) == len(ada_again.all(f"/v1/{things}")) == 1
        own = spec | {"dataset_id": bob.upload(PENGUINS)["id"]}
        for borrowed in (
            spec,
            own | {"init_from": model},
            own | {"init_from": "birds"},
            own | {"validation": {"dataset_id": dataset}},
        ):
            refused(bob.http.post("/v1/jobs", json=borrowed), 404, "unknown_id")
        refused(bob.try_upload(PENGUINS, model_id=model), 404, "unknown_id")
        succeeded(ada.http.get("/v1/jobs", headers={"Host": "trainer.example", "X-Real-IP": "192.0.2.1"}))

        listed = setup.run("keys", "list").stdout
        assert [line.split()[-1] for line in listed.splitlines()] == ["ada", "bob", "ada"]
        stored = all_rows(setup)
        assert all(hashlib.sha256(key.encode()).hexdigest() in stored for key in secrets)
        assert not any(key in listed + keyless.output + stored for key in secrets)
        for line, api in zip(listed.splitlines(), (ada, bob, ada_again), strict=True):
            succeeded(api.http.get("/v1/jobs"))
            assert setup.run("keys", "revoke", line.split()[0]).returncode == 0
            refused(api.http.get("/v1/jobs"), 401)
        refused(keyless.http.get("/v1/jobs"), 401)


@pytest.mark.slow
def test_only_adopting_hands_over_what_was_stored_without_a_key(tmp_path):
    def upload_without_a_key():
        with Client.private(tmp_path, trains=False) as client:
            return client.datasets.upload(PENGUINS).id

    earlier = upload_without_a_key()
    created = run("keys", "create", "ada", data_dir=tmp_path)
    assert "bolddriver keys adopt" in created.stderr
    first_key = "k" * 32
    with Service(tmp_path, workers=0, first_key=first_key, key=created.stdout.strip()) as ada:
        admin = Api(ada.url, first_key)
        assert ada.all("/v1/datasets") == admin.all("/v1/datasets") == []
        assert "keys create" in run("keys", "adopt", "adda", data_dir=tmp_path).stderr
        assert run("keys", "adopt", "ada", data_dir=tmp_path).returncode == 0
        upload_without_a_key()
        assert [dataset["id"] for dataset in ada.all("/v1/datasets")] == [earlier]
        assert admin.all("/v1/datasets") == []


def test_a_key_is_checked_before_the_body_is_read(tmp_path):
    key = "k" * 32
    with Service(tmp_path, workers=0, first_key=key) as service:
        with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
            connection.sendall(
                b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n"
                b"Content-Type: multipart/form-data; boundary=b\r\n\r\n"
            )
            assert connection.recv(100).startswith(b"HTTP/1.1 401")
        succeeded(
            httpx.get(f"{service.url}/v1/jobs", headers={"Authorization": f"bearer {key}"}, trust_env=False)
        )
