"""Webhooks, sent by real services to a receiver on loopback, and checked by the standard's own library."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from email.utils import formatdate
from itertools import pairwise

import pytest
from standardwebhooks import Webhook, WebhookVerificationError
from typer.testing import CliRunner

from bolddriver import Client
from bolddriver.cli.commands import app
from bolddriver_store.delivery import MOST_CALLS_TO_A_URL
from bolddriver_store.errors import SetupError
from bolddriver_store.settings import load
from bolddriver_store.webhooks import LONGEST_RETRY_AFTER_SECONDS, MOST_ATTEMPTS
from tests.harness import PENGUINS, Api, Service, refused, run, succeeded, until
from tests.service.receiver import GarblingReceiver, Receiver
from tests.service.workloads import SMALL

SEARCH = {"type": "grid", "space": {"seed": [0, 1]}}


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture(scope="module")
def api(tmp_path_factory, receiver):
    """It has no worker, so work ends by being cancelled. Its environment offers a proxy and a password."""
    folder = tmp_path_factory.mktemp("webhooks")
    (folder / "netrc").write_text("default login ada password secret")
    env = {
        "http_proxy": f"http://{receiver.host}",
        "no_proxy": "",
        "NO_PROXY": "",
        "NETRC": str(folder / "netrc"),
    }
    settings = {"webhook_hosts": receiver.host, "webhook_retry_seconds": 0.2, "webhook_timeout_seconds": 600}
    with Service(folder, workers=0, env=env, **settings) as running:
        yield running


@pytest.fixture(scope="module")
def spec(api):
    return spec_for(api)


def spec_for(api):
    return {"dataset_id": api.upload(PENGUINS)["id"], "target": "species", **SMALL}


def cancelled(api, spec, url):
    job_id = api.submit(**spec, webhook_url=url)["id"]
    api.post(f"/v1/jobs/{job_id}/cancel")
    return job_id


def webhook_of(api, work_id):
    (webhook,) = api.all("/v1/webhooks", work_id=work_id)
    return webhook


def settled(api, work_id):
    until(lambda: webhook_of(api, work_id)["status"] in ("delivered", "failed"))
    return webhook_of(api, work_id)


def verified(api, call):
    return Webhook(api.get("/v1/webhooks/secret")["secret"]).verify(call.body, call.headers)


def test_it_is_signed_retried_and_visible_and_follows_no_redirect(api, spec, receiver):
    path = "/retried?token=hush"
    job_id = api.submit(**spec, webhook_url=receiver.url(path, 500, 307))["id"]
    assert webhook_of(api, job_id)["status"] == "waiting"
    job = api.post(f"/v1/jobs/{job_id}/cancel")
    succeeded(api.http.delete(f"/v1/jobs/{job_id}"))

    webhook = settled(api, job_id)
    assert (webhook["status"], webhook["attempts"], webhook["event"]) == ("delivered", 3, "job.cancelled")
    calls = receiver.calls_to(path)
    assert [call.headers["webhook-id"] for call in calls] == [webhook["id"]] * 3
    data = {"id": job_id, "status": "cancelled", "model_id": None, "error": None}
    for call in calls:
        assert verified(api, call) == {"type": "job.cancelled", "timestamp": job["finished_at"], "data": data}
        assert "authorization" not in map(str.lower, call.headers)
    pauses = [later.at - earlier.at for earlier, later in pairwise(calls)]
    assert pauses[0] >= 0.2 and pauses[1] >= 0.6
    assert receiver.calls_to("/elsewhere") == []
    assert "hush" not in json.dumps([job, webhook]) + api.output


def test_a_receiver_that_hangs_holds_up_no_other_and_one_that_is_gone_is_given_up(api, spec, receiver):
    hanging = receiver.url("/hangs", *[None] * 20)
    for _ in range(MOST_CALLS_TO_A_URL + 1):
        cancelled(api, spec, hanging)
    receiver.wait("/hangs", MOST_CALLS_TO_A_URL)
    webhook = settled(api, cancelled(api, spec, receiver.url("/gone", 410)))
    assert (webhook["status"], webhook["attempts"], webhook["last_result"]) == (
        "failed",
        1,
        "It answered 410.",
    )
    assert len(receiver.calls_to("/hangs")) == MOST_CALLS_TO_A_URL


def test_a_sweep_has_one_wherever_it_is_written(api, spec, receiver):
    url = receiver.url("/sweep?token=hush")
    for request in ({"base": spec, "webhook_url": url}, {"base": spec | {"webhook_url": url}}):
        sweep = api.post("/v1/sweeps", request | {"search": SEARCH})
        assert "hush" not in json.dumps([sweep, api.all(f"/v1/sweeps/{sweep['id']}/trials")])
        api.post(f"/v1/sweeps/{sweep['id']}/cancel")
        assert settled(api, sweep["id"])["event"] == "sweep.cancelled"
    assert len(receiver.calls_to("/sweep?token=hush")) == 2
    two = {"base": spec | {"webhook_url": url}, "webhook_url": f"{url}2", "search": SEARCH}
    refused(api.http.post("/v1/sweeps", json=two), 422)
    searched = {"base": spec, "search": {"type": "grid", "space": {"webhook_url": [url]}}}
    refused(api.http.post("/v1/sweeps", json=searched), 422)


def test_only_a_listed_host_is_taken(api, spec, receiver, service, penguins):
    def detail(api, spec, url):
        problem = refused(api.http.post("/v1/jobs?validate_only=true", json=spec | {"webhook_url": url}), 422)
        assert problem["errors"][0]["pointer"] == "/webhook_url"
        return problem["detail"]

    by_name = f"localhost:{receiver.server_port}"
    for url in (f"http://{by_name}/", f"http://{receiver.host}@{by_name}/"):
        assert f"add {by_name} to BOLDDRIVER_WEBHOOK_HOSTS" in detail(api, spec, url)
    for url in ("", receiver.host, f"ftp://{receiver.host}/", f"http://{receiver.host}/\n", "http://:x"):
        assert "must be a URL" in detail(api, spec, url)
    assert "Webhooks are off" in detail(service, spec | {"dataset_id": penguins}, receiver.url("/"))


@pytest.mark.quick
def test_the_list_of_hosts(monkeypatch):
    monkeypatch.setenv("BOLDDRIVER_WEBHOOK_HOSTS", "Hooks.example, [::1]:9000,")
    assert load().webhook_hosts == ("hooks.example:80", "hooks.example:443", "[::1]:9000")
    for bad in ("*", "*.example", "https://hooks.example", "hooks.example/path", "hooks.example:port", "a b"):
        monkeypatch.setenv("BOLDDRIVER_WEBHOOK_HOSTS", bad)
        with pytest.raises(SetupError, match="BOLDDRIVER_WEBHOOK_HOSTS"):
            load()


def test_the_client_and_the_command_line_show_them_and_replace_the_secret(api, spec, receiver):
    def cli(*arguments):
        return CliRunner().invoke(app, ["webhooks", *arguments, "--url", api.url]).stdout

    with Client(api.url) as client:
        old = client.webhooks.secret()
        assert old == client.webhooks.secret() != cli("secret", "--replace").strip()
        job_id = cancelled(api, spec, receiver.url("/replaced"))
        (call,) = receiver.wait("/replaced")
        assert client.webhooks.of(job_id).id == call.headers["webhook-id"]
    assert job_id in cli("list")
    Webhook(cli("secret").strip()).verify(call.body, call.headers)


def test_replaced_secrets_sign_beside_the_new_one_until_they_expire(api, spec, receiver):
    *old, new = (api.post("/v1/webhooks/secret")["secret"] for _ in range(3))
    cancelled(api, spec, receiver.url("/overlap"))
    (call,) = receiver.wait("/overlap")
    for secret in (*old, new):
        Webhook(secret).verify(call.body, call.headers)

    expire_retired_secrets(api)
    cancelled(api, spec, receiver.url("/expired"))
    (call,) = receiver.wait("/expired")
    Webhook(new).verify(call.body, call.headers)
    with pytest.raises(WebhookVerificationError):
        Webhook(old[-1]).verify(call.body, call.headers)


def expire_retired_secrets(api):
    with closing(sqlite3.connect(api.data_dir / "bolddriver.db")) as database, database:
        database.execute("UPDATE retired_secrets SET expires_at = 0")


@pytest.mark.slow
def test_adopted_work_is_signed_with_the_secret_that_it_was_posted_under(tmp_path, receiver):
    with Service(tmp_path, workers=0, webhook_hosts=receiver.host) as local:
        spec, old = spec_for(local), local.get("/v1/webhooks/secret")["secret"]
        in_flight = local.submit(**spec, webhook_url=receiver.url("/adopted"))["id"]
        ada = Api(local.url, run("keys", "create", "ada", data_dir=tmp_path).stdout.strip())
        assert run("keys", "adopt", "ada", data_dir=tmp_path).returncode == 0

        cancelled(ada, spec, receiver.url("/soon-after"))
        receiver.wait("/soon-after")
        expire_retired_secrets(local)
        ada.post(f"/v1/jobs/{in_flight}/cancel")
        for (call,) in map(receiver.wait, ("/soon-after", "/adopted")):
            assert Webhook(old).verify(call.body, call.headers) == verified(ada, call)


@pytest.mark.parametrize(
    ("retry_after", "seconds"),
    [
        (lambda: "600", 600),
        (lambda: formatdate(time.time() + 600, usegmt=True), 600),
        (lambda: time.asctime(time.gmtime(time.time() + 600)), 600),
        (lambda: "9" * 5000, LONGEST_RETRY_AFTER_SECONDS),
    ],
    ids=["seconds", "date", "date without a zone", "too long"],
)
def test_retry_after_is_honoured_within_a_bound(api, spec, receiver, retry_after, seconds):
    began = time.time()
    job_id = cancelled(api, spec, receiver.url(f"/busy-{began}", (429, retry_after())))
    until(lambda: webhook_of(api, job_id)["last_result"])
    due = datetime.fromisoformat(webhook_of(api, job_id)["next_attempt_at"]).timestamp()
    assert began + seconds - 2 <= due <= time.time() + 1.1 * seconds


def test_a_retry_after_that_is_past_or_unreadable_changes_nothing(api, spec, receiver):
    url = receiver.url("/muddled", (503, "soon"), (503, formatdate(0, usegmt=True)))
    assert settled(api, cancelled(api, spec, url))["status"] == "delivered"
    _, second, third = receiver.calls_to("/muddled")
    assert third.at - second.at >= 0.6


@pytest.mark.slow
def test_a_tls_error_after_the_handshake_is_recorded_and_given_up(tmp_path):
    with GarblingReceiver(tmp_path) as garbling:
        env = {"SSL_CERT_FILE": str(garbling.certificate)}
        settings = {"webhook_hosts": garbling.host, "webhook_retry_seconds": 1e-9}
        with Service(tmp_path, workers=0, env=env, **settings) as api:
            webhook = settled(api, cancelled(api, spec_for(api), f"https://{garbling.host}/"))
    assert (webhook["status"], webhook["attempts"]) == ("failed", MOST_ATTEMPTS)
    assert "TLS failed" in webhook["last_result"]
    assert len(garbling.calls) == MOST_ATTEMPTS


@pytest.mark.slow
def test_one_arrives_across_a_kill_and_its_url_is_in_nothing_of_the_model(new_setup, receiver):
    setup = new_setup()
    path = f"/{setup.data_dir.name}?token=hush"
    listed = {"webhook_hosts": receiver.host, "webhook_timeout_seconds": 3}
    with setup.serve(**listed) as first:
        job = first.train(**spec_for(first), webhook_url=receiver.url(path, *[None] * 100))
        receiver.wait(path)
        first.train(**job["spec"])
        model = job["model_id"]
        shown = json.dumps([job, first.get(f"/v1/models/{model}")]).encode()
        assert b"hush" not in shown + first.download(model, "onnx") + first.download(model, "npz")
    receiver.url(path)

    with setup.serve(workers=0) as unlisted:
        assert "no longer in BOLDDRIVER_WEBHOOK_HOSTS" in webhook_of(unlisted, job["id"])["last_result"]
    keys = [setup.run("keys", "create", owner).stdout.strip() for owner in ("ada", "bob")]
    assert setup.run("keys", "adopt", "ada").returncode == 0
    with setup.serve(workers=0, key=keys[0], **listed) as ada:
        assert settled(ada, job["id"])["status"] == "delivered"
        message = verified(ada, receiver.calls_to(path)[-1])
        assert (message["type"], message["data"]["model_id"]) == ("job.succeeded", model)
        bob = Api(ada.url, keys[1])
        assert bob.all("/v1/webhooks") == bob.all("/v1/webhooks", work_id=job["id"]) == []
        assert bob.get("/v1/webhooks/secret") != ada.get("/v1/webhooks/secret")


@pytest.mark.slow
def test_a_private_service_calls_before_it_ends(tmp_path, monkeypatch, receiver):
    monkeypatch.setenv("BOLDDRIVER_WEBHOOK_HOSTS", receiver.host)
    with Client.private(tmp_path, trains=False) as client:
        spec = {"dataset_id": client.datasets.upload(PENGUINS).id, "target": "species"}
        client.jobs.cancel(client.jobs.submit(spec | {"webhook_url": receiver.url("/private")}))
    assert len(receiver.calls_to("/private")) == 1
