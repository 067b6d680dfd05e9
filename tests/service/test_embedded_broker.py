"""The broker that needs no server."""

from contextlib import closing

import pytest
from sqlalchemy import event

from bolddriver_store.broker import Broker
from bolddriver_store.settings import Settings
from tests.harness import until

pytestmark = pytest.mark.quick


def test_an_idle_listener_asks_the_database_nothing_and_still_gets_every_message(tmp_path):
    (folder := tmp_path / "a b?%20").mkdir()
    with closing(Broker(Settings(data_dir=folder))) as broker, broker.app.connection_for_read() as connection:
        broker.create()
        channel = connection.default_channel
        statements = []
        event.listen(channel.session.bind, "before_cursor_execute", lambda *each: statements.append(each))

        for _ in range(2):
            assert channel.basic_get("auto") is None
            statements.clear()
            assert channel.basic_get("auto") is None
            assert not statements
            broker.wake("auto")
            broker.wake("auto")
            for _ in range(2):
                until(lambda: channel.basic_get("auto", no_ack=True), 30, every=0.01)
