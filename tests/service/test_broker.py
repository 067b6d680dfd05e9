"""Redis as it is found in the wild: behind TLS, shared with others, or wrongly named."""

import json
from contextlib import closing

import pytest
import redis
from celery import Celery

from bolddriver_store.broker import Broker
from bolddriver_store.errors import SetupError
from bolddriver_store.settings import Settings
from tests.harness import until
from tests.service.servers import Redis, RedisCluster, TlsRedis, free_ports

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def plain():
    with Redis() as server:
        yield server


@pytest.fixture(scope="module")
def tls():
    with TlsRedis() as server:
        yield server


def broker_at(url):
    return closing(Broker(Settings(broker_url=url)))


def passes_a_message(broker):
    with broker.app.connection_for_read() as connection:
        channel = connection.default_channel
        broker.wake("auto")
        return until(lambda: channel.basic_get("auto", no_ack=True), 30)


@pytest.mark.parametrize(
    "url",
    [
        "rediss://127.0.0.1:{port}/0",
        "rediss://localhost:{port}/0?ssl_ca_certs={certificate}",
        "rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}.missing",
    ],
)
def test_an_unknown_authority_or_another_host_name_is_refused(tls, url):
    with broker_at(url.format(**vars(tls))) as broker:
        with pytest.raises(SetupError, match="certificate"):
            broker.create()
        # A worker's own connection does not depend on that check at the start.
        with broker.app.connection_for_read() as connection, pytest.raises(redis.ConnectionError):
            connection.transport.establish_connection()


@pytest.mark.parametrize("options", ["ssl_ca_certs={certificate}", "ssl_cert_reqs=none"])
def test_a_certificate_is_accepted_if_the_url_vouches_for_it(tls, options):
    with broker_at(f"rediss://127.0.0.1:{tls.port}/0?{options.format(**vars(tls))}") as broker:
        broker.create()
        assert passes_a_message(broker)


@pytest.mark.parametrize(
    "url",
    [
        "redis://127.0.0.1:{port}/first",
        "redis://127.0.0.1:{port}/99",
        "redis://127.0.0.1:{port}/0?colour=red",
        "redis://127.0.0.1:99999/0",
        "redis://:hunter/2@127.0.0.1:{port}/0",
        "redis://ada:hunter2@127.0.0.1:{port}/0",
        "rediss://127.0.0.1:{port}/0?ssl_cert_reqs=perhaps",
        "rediss://127.0.0.1:{port}/0?ssl_colour=red",
    ],
)
def test_a_url_that_can_never_work_is_refused_and_no_password_is_shown(plain, url):
    with broker_at(url.format(port=plain.port)) as broker, pytest.raises(SetupError) as refusal:
        broker.create()
    assert "BOLDDRIVER_BROKER_URL" in str(refusal.value)
    assert "hunter" not in str(refusal.value)


@pytest.mark.parametrize("has_slots", [True, False])
def test_a_cluster_is_refused(has_slots):
    with RedisCluster() as cluster, redis.Redis.from_url(cluster.url) as client:
        if has_slots:
            client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
            until(lambda: client.cluster("INFO")["cluster_state"] == "ok")
        with broker_at(cluster.url) as broker, pytest.raises(SetupError, match="names a Redis Cluster"):
            broker.create()
        with broker_at(cluster.url.replace("/0", "/1")) as broker, pytest.raises(SetupError, match="cluster"):
            broker.create()


@pytest.mark.parametrize("denied", ["-@dangerous", "-exists"])
def test_a_user_with_few_rights_is_not_refused(plain, denied):
    with redis.Redis.from_url(plain.url) as admin:
        admin.execute_command(
            "ACL", "SETUSER", "few", "reset", "on", ">word", "~bolddriver.*", "+@all", denied
        )
    with broker_at(f"redis://few:word@127.0.0.1:{plain.port}/4") as broker:
        broker.create()
        assert passes_a_message(broker)


def test_a_redis_that_is_down_does_not_stop_the_start(caplog):
    with broker_at(f"redis://127.0.0.1:{free_ports(1)[0]}/0") as broker:
        broker.create()
    assert "does not answer" in caplog.text


def test_another_programs_overdue_task_is_left_alone(plain):
    url = plain.url.replace("/0", "/1")
    client = redis.Redis.from_url(url)
    with Celery("other", broker=url, set_as_current=False) as other, other.connection_for_read() as theirs:
        other.send_task("send_invoices", connection=theirs, ignore_result=True)
        taken = theirs.default_channel.basic_get("celery")
        # It has been running since 1970.
        client.zadd("unacked_index", {taken.delivery_tag: 1})

        with broker_at(url) as broker, broker.app.connection_for_read() as ours:
            assert passes_a_message(broker)
            ours.default_channel.qos.restore_visible(interval=1)
        assert client.llen("celery") == 0
        assert json.loads(client.hget("unacked", taken.delivery_tag))[0]["headers"]["task"] == "send_invoices"
        taken.ack()


def test_another_programs_variables_do_not_redirect_the_broker(plain, monkeypatch):
    theirs = plain.url.replace("/0", "/3")
    monkeypatch.setenv("CELERY_BROKER_URL", theirs)
    monkeypatch.setenv("CELERY_BROKER_WRITE_URL", theirs)
    monkeypatch.setenv("CELERY_CONFIG_MODULE", "their_settings")
    ours = plain.url.replace("/0", "/2")
    with broker_at(ours) as broker:
        broker.wake("auto")
        until(lambda: redis.Redis.from_url(ours).llen("bolddriver.auto"), 30)
    assert redis.Redis.from_url(theirs).keys() == []
