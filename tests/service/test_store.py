"""The store's promises, on both databases, where HTTP cannot stage the race."""

import math
import os
import random
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pydantic import BaseModel
from sqlalchemy import event

from bolddriver_answers.findings import Finding
from bolddriver_answers.outcomes import ErrorCode
from bolddriver_answers.work import ENDED
from bolddriver_store.backups import keeping_files
from bolddriver_store.errors import Changed, Conflict, Fenced, Unavailable
from bolddriver_store.ids import new_id
from bolddriver_store.paging import Window
from bolddriver_store.records import Order, Progress, Receiver, Worker
from bolddriver_store.schema import backups, metadata, models
from bolddriver_store.settings import Settings
from bolddriver_store.storage import remove_path
from bolddriver_store.store import Store
from bolddriver_store.webhooks import MOST_ATTEMPTS
from bolddriver_worker.lease import Lease
from tests.harness import until

RECEIVER = Receiver("http://127.0.0.1:9/never-called", "127.0.0.1:9")


class Nothing(BaseModel):
    pass


def worker(name="a", device="cpu"):
    return Worker(name, "here", 1, device, device, None, None, 0)


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def settings(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    return Settings(
        data_dir=tmp_path, database_url=url, webhook_hosts=RECEIVER.host, webhook_retry_seconds=1e-9
    )


@pytest.fixture
def store(settings):
    with closing(Store(settings)) as store:
        store.set_up()
        yield store


def submit(store, owner=1, device="auto"):
    return store.lifecycle.submit(owner, Order("job", Nothing(), device))


def claim_all(store, by):
    return list(iter(lambda: store.lifecycle.claim(by), None))


def test_the_migrations_make_the_schema(store):
    with store.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_any_text_and_number_can_be_stored(store):
    findings = [Finding(code="any", level="info", detail="nul \x00, émoji 🐧")]
    unit = store.lifecycle.submit(1, Order("job", Nothing(), findings=findings))
    store.lifecycle.report(
        store.lifecycle.claim(worker()), Progress("train", {"x": math.inf}, findings, 0, [])
    )
    unit = store.work.get(1, "job", unit.id)
    assert (unit.findings, unit.timings) == (findings, {"x": math.inf})


def test_racing_workers_claim_each_unit_once(store):
    posted = {submit(store).id for _ in range(60)}
    with ThreadPoolExecutor(6) as pool:
        claims = [
            unit for some in pool.map(lambda n: claim_all(store, worker(str(n))), range(6)) for unit in some
        ]
    assert sorted(unit.id for unit in claims) == sorted(posted)


@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_one_owners_hundred_jobs_do_not_starve_anothers(store, device):
    store.keys.create("ada")
    bob = store.keys.identify(store.keys.create("bob"))[1].owner_id
    many = [submit(store, device=device).id for _ in range(100)]
    assert store.lifecycle.claim(worker()).id == many[0]
    one = submit(store, bob).id
    assert [unit.id for unit in claim_all(store, worker())] == [one, *many[1:]]


def test_a_claim_honours_the_device(store):
    anywhere, on_cpu, on_gpu = (submit(store, device=device).id for device in ("auto", "cpu", "gpu"))
    assert [unit.id for unit in claim_all(store, worker(device="gpu"))] == [on_gpu, anywhere]
    assert [unit.id for unit in claim_all(store, worker())] == [on_cpu]


@pytest.mark.parametrize("seed", range(3))
def test_in_any_order_of_events_work_ends_once_and_only_its_latest_claim_writes(store, seed):
    dice, lifecycle = random.Random(seed), store.lifecycle
    unit, claims, ends = submit(store), [], 0

    def report(claim):
        entries = [b"%d" % (unit.epoch + n + 1) for n in range(dice.choice([0, 1, 3, 1200]))]
        for _ in range(dice.choice([1, 2])):
            lifecycle.report(claim, Progress("train", {}, [], unit.epoch, entries))

    writes = (
        [report] * 6
        + [lambda claim: lifecycle.checkpoint(claim, b"%d" % unit.epoch, True)] * 3
        + [
            lifecycle.release,
            lambda claim: lifecycle.succeed(claim, Nothing()),
            lambda claim: lifecycle.fail(claim, "code", "detail"),
        ]
    )
    requests = [lifecycle.pause, lifecycle.resume] * 3 + [lifecycle.stop, lifecycle.cancel]
    for _ in range(400):
        roll = dice.random()
        if roll < 0.25:
            claims += claim_all(store, worker())
        elif roll < 0.35:
            lifecycle.recover("it was killed.", "a")
        elif roll < 0.5:
            with suppress(Conflict):
                dice.choice(requests)(unit)
        elif claims:
            claim = dice.choice(claims[-2:])
            with suppress(Fenced):
                dice.choice(writes)(claim)
                assert (claim.attempt, claim.worker_id) == (unit.attempt, unit.worker_id)

        before, unit = unit, store.work.get(1, "job", unit.id)
        assert store.work.history(unit.id, 0, 10**6) == [str(n + 1) for n in range(unit.epoch)]
        assert (unit.finished_at is not None) == (unit.status in ENDED)
        assert before.status != "cancelling" or unit.status in ("cancelling", "cancelled")
        if unit.status == "queued":
            assert int(lifecycle.last_checkpoint(unit) or 0) == unit.epoch
        if before.status in ENDED:
            assert unit == before
            if dice.random() < 0.3:
                unit, claims, ends = submit(store), [], ends + 1

    assert ends > 3
    store.blobs.sweep()
    kept = {each.checkpoint for each in store.work.page(1, "job", Window(1000)).entries} - {None}
    assert len(list(store.settings.data_dir.glob("blobs/checkpoints/*"))) == len(kept)


def test_a_parent_waits_for_its_parts_and_takes_them_with_it(store):
    lifecycle, part = store.lifecycle, Order("group", Nothing())
    sweep = lifecycle.submit(1, Order("sweep", Nothing(), parts=(part, part)))
    first, second = claim_all(store, worker())
    lifecycle.succeed(first, Nothing(), output=b"state")
    assert lifecycle.claim(worker()) is None
    lifecycle.fail(second, "code", "detail")
    lifecycle.delegate(lifecycle.claim(worker()), [part, part])
    assert lifecycle.output(store.work.parts(sweep.id)[0]) == b"state"

    third = lifecycle.claim(worker())
    lifecycle.checkpoint(third, b"state", True)
    lifecycle.cancel(sweep)
    statuses = [each.status for each in store.work.parts(sweep.id)]
    assert statuses == ["succeeded", "failed", "cancelling", "cancelled"]
    lifecycle.delete(sweep)
    with pytest.raises(Fenced):
        lifecycle.succeed(third, Nothing(), output=b"late")
    assert store.work.counts() == {}
    assert not any(store.settings.data_dir.glob("blobs/checkpoints/*"))


def test_only_a_checkpoint_with_progress_forgives_crashes(store):
    unit = submit(store)
    for progressed in (False, False, True, False, False):
        store.lifecycle.checkpoint(store.lifecycle.claim(worker()), b"state", progressed)
        (unit,) = store.lifecycle.recover("it was killed.", "a")
    assert (unit.attempt, unit.status, unit.error["code"]) == (5, "failed", "worker_lost")


def test_an_outage_does_not_put_off_later_checkpoints(store, monkeypatch):
    blobs, away = (store.settings.data_dir / name for name in ("blobs", "away"))
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)

    def recover_after_a_minute(_seconds):
        clock.now += 60
        blobs.unlink()
        away.rename(blobs)

    clock.sleep = recover_after_a_minute
    monkeypatch.setattr("bolddriver_worker.lease.time", clock)
    unit = submit(store)
    lease = Lease(store, store.lifecycle.claim(worker()))
    blobs.rename(away)
    blobs.touch()
    lease.checkpoint(lambda: b"first")
    assert clock.now == 60
    clock.now += store.settings.checkpoint_seconds
    lease.between_steps(lambda: b"second")
    assert store.lifecycle.last_checkpoint(store.work.get(1, "job", unit.id)) == b"second"


def test_what_a_dead_writer_left_is_swept_and_can_no_longer_be_committed(settings):
    with closing(Store(settings.model_copy(update={"orphan_seconds": 0.05}))) as store:
        store.set_up()
        stranger = settings.data_dir / "blobs" / "models" / "of-another-database"
        stranger.mkdir(parents=True)
        (settings.scratch_dir / "half-an-upload").mkdir()
        with store.blobs.draft("models", {"keras": b"late"}) as folder:
            time.sleep(0.1)
            store.blobs.sweep()
            store.blobs.sweep_scratch()
            assert list(settings.data_dir.glob("blobs/*/*")) == [stranger]
            assert not any(settings.scratch_dir.iterdir())
            with pytest.raises(Unavailable), store.database.write() as connection:
                store.blobs.keep(connection, folder)


def test_cancelling_a_sweep_takes_as_many_statements_for_many_groups_as_for_few(store):
    statements = []
    event.listen(store.database.engine, "before_cursor_execute", lambda *call: statements.append(call))
    counts = []
    for groups in (2, 2048):
        statements.clear()
        sweep = store.lifecycle.submit(
            1, Order("sweep", Nothing(), parts=(Order("group", Nothing()),) * groups)
        )
        store.lifecycle.cancel(sweep)
        counts.append(len(statements))
        assert {(part.status, bool(part.finished_at)) for part in store.work.parts(sweep.id)} == {
            ("cancelled", True)
        }
    assert counts[0] == counts[1]


def test_a_page_of_large_documents_ends_early_and_the_next_goes_on(store, monkeypatch):
    monkeypatch.setattr("bolddriver_store.paging.PAGE_BYTES", 3)
    ids = [submit(store).id for _ in range(3)]
    for claim in claim_all(store, worker()):
        store.lifecycle.succeed(claim, Nothing())
    first = store.work.page(1, "job", Window(50))
    second = store.work.page(1, "job", Window(50, first.next_before))
    assert [[unit.id for unit in page.entries] for page in (first, second)] == [ids[:0:-1], ids[:1]]
    assert second.next_before is None


def add_model(store, owner=1):
    """Enough of one to be pointed at and deleted."""
    id = new_id("mdl")
    blank = dict.fromkeys(("sizes", "findings", "card", "description"), ())
    with store.database.write() as connection:
        row = {"id": id, "owner_id": owner, "job_id": "", "folder": f"models/{id}", "created_at": 0}
        connection.execute(models.insert().values(row | blank))
    return SimpleNamespace(**row)


def point(store, model, owner=1):
    return store.aliases.promote(owner, "churn", model.id, replacing=store.aliases.target(owner, "churn"))


def test_promotions_and_rollbacks_are_a_stack(store):
    choices = [add_model(store) for _ in range(3)]
    dice = random.Random(0)
    stack = [point(store, choices[0]).model_id]
    for _ in range(60):
        if dice.random() < 0.55:
            alias = point(store, model := dice.choice(choices))
            stack += [model.id] if model.id != stack[-1] else []
        elif len(stack) > 1:
            alias = store.aliases.roll_back(1, "churn")
            stack.pop()
        else:
            with pytest.raises(Conflict, match="no model before"):
                store.aliases.roll_back(1, "churn")
            continue
        assert [alias.previous_model_id, alias.model_id] == [None, *stack][-2:]


def test_a_rollback_does_not_pass_over_a_deleted_model(store):
    first, second, third = (add_model(store) for _ in range(3))
    for model in (first, second, third):
        point(store, model)
    store.models.delete(second)
    with pytest.raises(Conflict, match=f"{second.id}, has been deleted"):
        store.aliases.roll_back(1, "churn")
    assert [move.deleted for move in store.aliases.get(1, "churn").history] == [False, True, False]


def test_of_promoting_and_deleting_one_model_exactly_one_succeeds(store):
    with ThreadPoolExecutor() as pool:
        for _ in range(15):
            model = add_model(store)
            races = [pool.submit(point, store, model), pool.submit(store.models.delete, model)]
            (error,) = filter(None, (race.exception() for race in races))
            assert isinstance(error, Conflict)


def test_of_promotions_that_replace_one_model_exactly_one_succeeds(store):
    with ThreadPoolExecutor() as pool:
        for _ in range(3):
            current = store.aliases.target(1, "churn")
            ids = [add_model(store).id for _ in range(4)]
            races = [pool.submit(store.aliases.promote, 1, "churn", id, replacing=current) for id in ids]
            assert [type(race.exception()) for race in races].count(Changed) == 3


def test_adopting_hands_over_no_alias_in_place_of_the_owners_own(store):
    ada = store.keys.identify(store.keys.create("ada"))[1].owner_id
    local, own = add_model(store), add_model(store, ada)
    point(store, local)
    point(store, own, ada)
    with pytest.raises(Conflict, match="'churn'"):
        store.keys.adopt("ada")
    assert [store.aliases.target(owner, "churn") for owner in (1, ada)] == [local.id, own.id]
    store.aliases.delete(ada, "churn")
    store.keys.adopt("ada")
    assert [store.aliases.target(owner, "churn") for owner in (1, ada)] == [None, local.id]


def test_every_way_of_ending_makes_the_webhook_due(store):
    lifecycle = store.lifecycle

    def claim():
        return lifecycle.claim(worker())

    def cancel_while_held(unit):
        held = claim()
        lifecycle.cancel(unit)
        assert store.webhooks.claim() is None
        lifecycle.release(held)

    def lose_workers(_):
        while claim():
            assert store.webhooks.claim() is None
            lifecycle.recover("it died.", "a")

    endings = [
        ("succeeded", lambda _: lifecycle.succeed(claim(), Nothing())),
        ("failed", lambda _: lifecycle.fail(claim(), ErrorCode.DIVERGED, "")),
        ("failed", lose_workers),
        ("failed", lambda _: lifecycle.fail_unclaimed("private", ErrorCode.WORKER_LOST, "")),
        ("cancelled", lifecycle.cancel),
        ("cancelled", lambda unit: lifecycle.cancel(lifecycle.pause(unit))),
        ("cancelled", cancel_while_held),
    ]
    for status, end in endings:
        unit = lifecycle.submit(1, Order("job", Nothing(), webhook=RECEIVER), posted_by="private")
        end(unit)
        due = store.webhooks.claim()
        assert (due.work_id, due.payload["type"]) == (unit.id, f"job.{status}")
        store.webhooks.record(due, "delivered", "")


def test_a_webhook_goes_to_one_listing_process_at_a_time_until_it_is_given_up(store, settings):
    store.lifecycle.cancel(store.lifecycle.submit(1, Order("job", Nothing(), webhook=RECEIVER)))
    with closing(Store(settings.model_copy(update={"webhook_hosts": ("127.0.0.1:10",)}))) as unlisted:
        assert unlisted.webhooks.claim() is None
    with ThreadPoolExecutor() as pool:
        for _ in range(MOST_ATTEMPTS):
            time.sleep(0.005)
            (due,) = filter(None, pool.map(store.webhooks.claim, [()] * 4))
            store.webhooks.record(due, "pending", "It answered 500.")
    (webhook,) = store.webhooks.page(1, Window(10)).entries
    assert (webhook.status, webhook.url, webhook.next_attempt_at) == ("failed", None, None)


def test_a_webhook_is_given_up_even_if_every_attempt_crashes_before_it_is_recorded(store, settings):
    store.lifecycle.cancel(store.lifecycle.submit(1, Order("job", Nothing(), webhook=RECEIVER)))
    with closing(Store(settings.model_copy(update={"webhook_timeout_seconds": 1e-9}))) as crashing:
        claims = []
        for _ in range(MOST_ATTEMPTS + 2):
            time.sleep(0.005)
            claims.append(crashing.webhooks.claim())
    assert [claim.attempts for claim in claims if claim] == list(range(1, MOST_ATTEMPTS + 1))
    (webhook,) = store.webhooks.page(1, Window(10)).entries
    assert (webhook.status, webhook.url, webhook.next_attempt_at) == ("failed", None, None)


def test_a_replaced_checkpoint_stays_until_the_backup_ends(store):
    store.lifecycle.submit(1, Order("job", Nothing()))
    claim = store.lifecycle.claim(worker())
    store.lifecycle.checkpoint(claim, b"first", True)
    in_the_backup = store.work.get(1, "job", claim.id)
    with keeping_files(store.database, 60):
        store.lifecycle.checkpoint(claim, b"second", True)
        store.blobs.sweep()
        assert store.lifecycle.last_checkpoint(in_the_backup) == b"first"
    store.blobs.sweep()
    assert not (store.settings.data_dir / "blobs" / in_the_backup.checkpoint).exists()


def test_a_backup_whose_lease_ran_out_says_that_it_may_not_be_whole(store):
    with (
        pytest.raises(Unavailable, match="Make it again"),
        keeping_files(store.database, 60),
        store.database.write() as connection,
    ):
        connection.execute(backups.update().values(lease_ends=0))


def test_an_adopted_webhook_is_signed_with_the_old_secrets_and_the_new(store):
    secrets = [store.webhooks.secret(1), store.webhooks.replace_secret(1)]
    store.lifecycle.cancel(store.lifecycle.submit(1, Order("job", Nothing(), webhook=RECEIVER)))
    ada = store.keys.identify(store.keys.create("ada"))[1].owner_id
    store.keys.adopt("ada")
    assert store.webhooks.secrets_for(store.webhooks.claim()) == [store.webhooks.secret(ada), *secrets[::-1]]


def test_old_versions_leave_the_log_even_if_another_checkpoint_is_under_way(tmp_path):
    def connect(timeout):
        file = tmp_path / "bolddriver.db"
        return closing(sqlite3.connect(file, timeout, isolation_level=None, check_same_thread=False))

    def is_writable():
        with suppress(sqlite3.OperationalError):
            return probe.executescript("BEGIN IMMEDIATE; ROLLBACK")

    with closing(Store(Settings(data_dir=tmp_path))) as store:
        store.set_up()
        with connect(60) as reader, connect(60) as other, connect(0) as probe, ThreadPoolExecutor() as beside:
            # The other checkpoint keeps its locks for as long as it waits for this reader.
            reader.executescript("BEGIN; SELECT * FROM owners")
            submit(store)
            beside.submit(other.execute, "PRAGMA wal_checkpoint(FULL)")
            until(lambda: not is_writable())
            threading.Timer(0.2, reader.rollback).start()
            store.database.drop_old_versions()
        assert (tmp_path / "bolddriver.db-wal").stat().st_size == 0


def test_a_folder_goes_whole_even_if_another_sweep_takes_some_of_its_files(tmp_path, monkeypatch):
    def unlink_second(*arguments, unlink=os.unlink, **options):
        unlink(*arguments, **options)
        raise FileNotFoundError

    (folder := tmp_path / "folder").mkdir()
    for name in "abc":
        (folder / name).touch()
    monkeypatch.setattr(os, "unlink", unlink_second)
    remove_path(folder)
    assert not folder.exists()
