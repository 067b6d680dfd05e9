import hashlib
import io
import json
import socket
from contextlib import closing

import httpx
import pandas as pd
import pytest

from bolddriver import Client
from bolddriver.client import ApiError
from bolddriver_store.schema import metadata
from bolddriver_store.settings import Settings
from bolddriver_store.store import Store
from tests.harness import PENGUINS, Api, Service, refused, run, succeeded, until
from tests.service.team import MARKERS, OWN_ROW, SCOPES, TOKEN, own_table, shown_markers, team_of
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


PREDICTING = {"list_models", "get_model", "predict", "predict_upload", "get_current_key"}
"""With these two sets, the test says by itself what each route needs for the team's own things."""
OWN_UPLOADS = {"upload_dataset", "list_datasets"}


def scope_needed(method, operation):
    name = operation["operationId"]
    if name in PREDICTING | OWN_UPLOADS | {"check_health", "check_readiness"}:
        return "predict"
    if name in ("get_webhook_secret", "list_keys", "preview_erasure"):
        return "full"
    return "read" if method == "get" or name in ("evaluate", "measure_drift") else "full"


@pytest.fixture(scope="module")
def team(new_setup):
    with team_of(new_setup()) as made:
        yield made


def every_request(team):
    """A request that makes sense for each route of the OpenAPI document, with the scope that it needs."""
    stored = {"dataset_id": team.ids["dataset_id"]}
    file = {"files": {"file": ("own.csv", own_table().encode())}}
    arguments = {
        "predict": {"json": {"rows": [OWN_ROW], "explain": True, "interval": 0.5}},
        "evaluate": {"json": stored | {"by": "note"}},
        "measure_drift": {"json": stored},
        "get_effect": {"params": {"column": "town"}},
        "get_segments": {"params": {"by": "note"}},
        "list_unneeded": {"params": {"older_than": "0s"}},
        "download_model": {"params": {"format": "report"}},
        "create_job": {"json": team.spec | {"device": "gpu"}},
        "create_sweep": {"json": team.sweep},
        "create_surface": {"json": {"points": 3}},
        "promote": {"json": {"model_id": team.ids["model_id"]}},
    }
    for template, methods in team.service.get("/openapi.json")["paths"].items():
        for method, operation in methods.items():
            content = operation.get("requestBody", {}).get("content", {})
            usual = file if "multipart/form-data" in content else {"json": {}} if content else {}
            sent = arguments.get(operation["operationId"], usual)
            yield method, template.format_map(team.ids), sent, scope_needed(method, operation)


def team_state(team):
    full = team.apis["full"]
    lists = ["datasets", "jobs", "sweeps", "models", "aliases", f"models/{team.ids['model_id']}/surfaces"]
    return [full.all(f"/v1/{things}") for things in lists], full.get("/v1/webhooks/secret")


def walk(team, scope):
    """Calls every route with this scope's key, and gives all that it was told. Deletions come last."""
    told = []
    for method, path, sent, needed in sorted(every_request(team), key=lambda each: each[0] == "delete"):
        response = team.apis[scope].http.request(method, path, **sent)
        if SCOPES.index(scope) < SCOPES.index(needed):
            assert f"the scope `{needed}`" in refused(response, 403, "forbidden")["detail"], (method, path)
        else:
            assert response.status_code not in (401, 403, 500), (method, path, response.text)
        told += [response.text, str(response.headers)]
    return "\n".join(told)


@pytest.mark.slow
def test_a_predict_key_sees_no_stored_cell_by_any_route(team):
    before = team_state(team)
    told = walk(team, "predict")
    assert shown_markers(told) == set()
    assert TOKEN not in told
    assert team_state(team) == before


@pytest.mark.slow
def test_a_read_key_sees_the_rows_but_no_secret_and_changes_nothing(team):
    before = team_state(team)
    told = walk(team, "read")
    assert shown_markers(told) == MARKERS.keys()
    assert not any(secret in told for secret in (TOKEN, before[1]["secret"], *team.secrets.values()))
    read, path = team.apis["read"].http, f"/v1/models/{team.ids['model_id']}/download"
    for things, body in (("jobs", team.spec), ("sweeps", team.sweep)):
        assert read.post(f"/v1/{things}?validate_only=true", json=body).status_code == 200
        refused(team.apis["predict"].http.post(f"/v1/{things}?validate_only=true", json=body), 403)
        for query in ("validate_only=false", "validate_only=true&validate_only=0", "validate_only=perhaps"):
            refused(read.post(f"/v1/{things}?{query}", json=body), 403)
    assert "`full`" in refused(read.get(path, params={"format": "bundle"}), 403)["detail"]
    assert team_state(team) == before


@pytest.mark.slow
def test_nor_by_naming_a_stored_data_set_or_by_what_is_said_of_its_own_rows(team):
    app, model = team.apis["predict"], f"/v1/models/{team.ids['name']}"
    others = team.apis["read"].upload(own_table())["id"]
    for dataset in (team.ids["dataset_id"], others):
        for more in ({}, {"keep": ["customer"]}, {"explain": True}, {"keep": ["misspelt"]}):
            refused(app.http.post(f"{model}/predict", json={"dataset_id": dataset} | more), 403, "forbidden")

    def answers(api):
        told = []
        for table in (own_table(), own_table("%"), own_table("e9"), own_table(" kg"), "town\nElsewhere\n"):
            form = {"files": {"file": ("own.csv", table.encode())}, "data": {"keep_all": "true"}}
            told.append(api.http.post(f"{model}/predict/upload", headers={"Accept": "text/csv"}, **form))
            told.append(api.try_upload(table, model_id=team.ids["name"]))
            if told[-1].is_success:
                own = {"dataset_id": told[-1].json()["id"]}
                told.append(api.http.get(f"/v1/datasets/{own['dataset_id']}/preview?model_id=spending"))
                told += [api.http.post(f"{model}/{verb}", json=own) for verb in ("predict", "drift")]
                told += [api.http.post(f"{model}/evaluate", json=own | {"by": by}) for by in ("town", "not")]
        for cell in ("5%", "zq", "", None, [1], 1e30):
            told += [api.http.post(f"{model}/predict", json={"rows": [OWN_ROW | {c: cell}]}) for c in OWN_ROW]
        assert {each.status_code for each in told} == {200, 201, 422}
        return "\n".join(each.text + str(each.headers) for each in told)

    assert shown_markers(answers(app)) == set()
    # Drift is told by values that bound the training rows, whichever those happen to be.
    for scope, quotes_values in (("read", True), ("predict", False)):
        api = team.apis[scope]
        columns = api.post(f"{model}/drift", {"dataset_id": api.upload(own_table())["id"]})["columns"]
        assert all(each["drifted"] for each in columns if each["name"] == "amount")
        assert any(letter.isdigit() for each in columns for letter in each["detail"]) == quotes_values


@pytest.mark.slow
def test_a_predict_key_cannot_ask_whether_a_row_was_trained_on(team):
    guess = "town,amount,day,spent\nzqtown1,977977,1987-01-02,1000\n"
    for scope, is_told in (("read", True), ("predict", False)):
        api = team.apis[scope]
        findings = api.evaluate(team.ids["model_id"], api.upload(guess)["id"])["findings"]
        assert ("evaluated_on_training_rows" in [each["code"] for each in findings]) == is_told


@pytest.mark.slow
@pytest.mark.parametrize("scope", ["predict", "read"])
def test_a_limited_key_uploads_scores_and_deletes_a_table_of_its_own(team, scope):
    api, full = team.apis[scope], team.apis["full"]
    own, key_id = api.upload(own_table())["id"], api.get("/v1/keys/current")["key"]["id"]
    assert own in [each["id"] for each in api.all("/v1/datasets")]
    assert own not in [each["id"] for each in full.all("/v1/datasets")]
    assert own in [each["id"] for each in full.all("/v1/datasets", key_id=key_id)]
    other = team.apis["read" if scope == "predict" else "predict"].http
    refused(other.get("/v1/datasets", params={"key_id": key_id}), 403)
    refused(other.delete(f"/v1/datasets/{own}"), 403)
    succeeded(api.http.patch(f"/v1/datasets/{own}", json={"name": "mine"}))
    assert api.predict("spending", dataset_id=own, keep=["customer"])[7]["customer"] == "mine7"
    refused(api.http.delete(f"/v1/datasets/{own}?erase=true&with_copies=true"), 403)
    succeeded(api.http.delete(f"/v1/datasets/{own}"))
    refused(api.http.get(f"/v1/datasets/{own}"), 404)

    trained_on = api.upload(own_table())["id"]
    job = full.submit(**team.spec | {"dataset_id": trained_on, "device": "gpu"})
    full.post(f"/v1/jobs/{job['id']}/cancel")
    refused(api.http.delete(f"/v1/datasets/{trained_on}"), 403)
    assert trained_on in [each["id"] for each in full.all("/v1/datasets")]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bolddriver.BolddriverWarning")
@pytest.mark.parametrize("scope", ["predict", "read"])
def test_any_key_scores_its_own_frames_and_files_by_client_and_command(team, scope, tmp_path):
    (file := tmp_path / "own.csv").write_text(own_table())
    frame = pd.read_csv(io.StringIO(own_table()))
    expected = [each["value"] for each in team.service.predict("spending", rows=frame.to_dict("records"))]
    with Client(team.service.url, team.secrets[scope]) as client:
        assert (client.keys.current().scope, client.keys.current().key.name) == (scope, f"{scope} key")
        for table in (frame, file, client.datasets.upload(file)):
            assert list(client.predict("spending", table, keep=["customer"])["value"]) == pytest.approx(
                expected
            )
        assert client.evaluate("spending", frame).rows == 100
        assert "amount" in [column.name for column in client.drift("spending", file).drifted]
        with pytest.raises(ApiError, match="`full`"):
            list(client.keys)

    def command(*arguments):
        return run(*arguments, "--url", team.service.url, data_dir="", api_key=team.secrets[scope])

    assert f"{scope} key is a key of ada, with the scope {scope}" in command("whoami").stdout
    assert len(command("predict", "latest", file).stdout.splitlines()) == 101
    for arguments in (("evaluate", "spending", file), ("models", "list"), ("models", "show", "spending")):
        assert command(*arguments).returncode == 0
    denied = command("aliases", "delete", "spending")
    assert (denied.returncode, "`full`" in denied.stderr) == (4, True)


@pytest.mark.slow
def test_work_and_moves_name_their_key_even_once_it_is_revoked(team):
    full, setup = team.apis["full"], team.setup
    nightly = Api(full.url, setup.run("keys", "create", "ada", "--name", "nightly").stdout.strip())
    stranger = Api(full.url, new_key(setup, "bob"))
    assert full.get("/v1/keys")["data"][0]["last_used_at"] is None
    nightly.get("/v1/jobs")
    key = until(lambda: (newest := full.get("/v1/keys")["data"][0])["last_used_at"] and newest)
    # Later requests within the minute write nothing.
    nightly.get("/v1/jobs")
    assert nightly.get("/v1/keys/current")["key"] == key
    job = nightly.train(**team.spec)
    sweep = nightly.post("/v1/sweeps", team.sweep)
    full.put("/v1/aliases/moved", {"model_id": team.ids["model_id"]})
    nightly.put("/v1/aliases/moved", {"model_id": job["model_id"], "force": True})
    nightly.post("/v1/aliases/moved/rollback")
    assert setup.run("keys", "revoke", key["id"]).returncode == 0

    label = {"id": key["id"], "name": "nightly"}
    assert full.job(job["id"])["created_by"] == full.get("/v1/jobs")["data"][0]["created_by"] == label
    assert full.get(f"/v1/sweeps/{sweep['id']}")["created_by"] == label
    moves = full.get("/v1/aliases/moved")["history"]
    assert [move["created_by"]["name"] for move in moves] == ["nightly", "nightly", "full key"]
    for arguments in (("jobs", "show", job["id"]), ("aliases", "show", "moved"), ("whoami", "--all")):
        assert (
            "nightly" in run(*arguments, "--url", full.url, data_dir="", api_key=team.secrets["full"]).stdout
        )
    (line,) = (each for each in setup.run("keys", "list").stdout.splitlines() if key["id"] in each)
    (used_at,) = (each["last_used_at"] for each in full.get("/v1/keys")["data"] if each["id"] == key["id"])
    assert line.split()[3:] == ["revoked", "full", "used", f"{used_at[:19]}Z", "nightly", "ada"]
    assert [each["owner"] for each in stranger.get("/v1/keys")["data"]] == ["bob"]
    assert not any(secret in json.dumps(full.get("/v1/keys")) for secret in team.secrets.values())


@pytest.mark.slow
def test_a_full_key_is_refused_by_no_route(team):
    """It deletes the team's things, so it is the last test that uses them."""
    walk(team, "full")


def test_without_keys_the_caller_may_do_everything_and_is_not_named(service, penguin_job):
    assert service.get("/v1/keys/current") == {"scope": "full", "key": None}
    assert service.job(penguin_job["id"])["created_by"] is None
