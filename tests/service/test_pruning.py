"""What pruning and shared uploads promise, on both databases, where HTTP cannot stage the race."""

import hashlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from pydantic import BaseModel
from sqlalchemy import select

from bolddriver_store import schema, sources
from bolddriver_store.backups import keeping_files
from bolddriver_store.errors import Changed, Conflict, NotFound
from bolddriver_store.ids import new_id
from bolddriver_store.records import Order, ReadRequest
from bolddriver_store.schema import datasets, models, work
from bolddriver_store.settings import Settings
from bolddriver_store.store import Store
from bolddriver_tables.errors import TableError
from bolddriver_tables.options import ReadOptions

ME = 1
CSV = b"code,amount\n" + b"".join(b"%d,%d.5\n" % (row % 7, row) for row in range(30))


class Request(BaseModel):
    spec: dict


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def store(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    with closing(Store(Settings(data_dir=tmp_path, database_url=url, max_queued_jobs=10_000))) as store:
        store.set_up()
        yield store


def upload(store, content=CSV, *, owner=ME, filename="a.csv", key_id=None, **options):
    request = ReadRequest(options=ReadOptions(**options))
    with store.blobs.scratch() as scratch:
        (scratch / "file").write_bytes(content)
        return store.datasets.add(
            owner, scratch / "file", name=filename, filename=filename, request=request, key_id=key_id
        )


def retyped(store, dataset, **types):
    return store.datasets.change(dataset, name=None, request=ReadRequest(options=ReadOptions(types=types)))


def files(store, name="*"):
    store.blobs.sweep()
    return sorted(store.settings.data_dir.glob(f"blobs/datasets/*/{name}"))


def is_whole(store, dataset):
    amounts = store.datasets.column(dataset.reading, "amount").values
    return len(amounts) == 30 and store.blobs.read(f"{dataset.folder}/upload") == CSV


def another_owner(store):
    store.keys.create("ada")
    return store.keys.identify(store.keys.create("bob"))[1].owner_id


def queue(store, dataset, *, validation=None, parent=None, kind="job"):
    spec = {"dataset_id": dataset.id, "target": "amount", "init_from": parent}
    spec["validation"] = validation and {"dataset_id": validation.id}
    tables = tuple(each.reading for each in (dataset, validation) if each)
    order = Order(kind, Request(spec=spec), needs_readings=tables, needs_models=(parent,) if parent else ())
    return store.lifecycle.submit(ME, order)


def trained(store, dataset, **options):
    """Gives the ids of an ended job and of its model, which has a row but no files."""
    job = store.lifecycle.cancel(queue(store, dataset, **options))
    id, card = new_id("mdl"), {"spec": job.request["spec"]}
    row = {"id": id, "owner_id": ME, "job_id": job.id, "folder": f"models/{id}", "sizes": {"weights": 100}}
    with store.database.write() as connection:
        documents = {"findings": [], "card": card, "description": {}, "created_at": job.finished_at}
        connection.execute(models.insert().values(row | documents))
        connection.execute(work.update().where(work.c.id == job.id).values(model_id=id))
        sources.note_model(connection, id, card)
    return job.id, id


def promote(store, model, name="live"):
    store.aliases.promote(ME, name, model, replacing=store.aliases.target(ME, name))


def age_everything(store):
    with store.database.write() as connection:
        for table in (datasets, models, work):
            connection.execute(table.update().values(created_at=table.c.created_at - 1000))
        connection.execute(work.update().values(finished_at=work.c.finished_at - 1000))


def plan(store, owner=ME):
    return store.pruning.plan(owner, store.pruning.cutoff(500))


def ids_in(plan):
    return {thing.id for thing in plan.things}


def stored(store):
    with store.database.read() as connection:
        return {id for table in (datasets, models, work) for id in connection.scalars(select(table.c.id))}


def at_once(*actions):
    start = threading.Barrier(len(actions))

    def run(action):
        start.wait()
        with suppress(Conflict, NotFound):
            return action()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(run, actions))


def test_an_upload_stays_while_it_stands_in_for_a_kept_models_table(store):
    original, copy = upload(store), upload(store)
    of_a_key, other = upload(store, key_id="key_1"), upload(store, CSV + b"1,2\n")
    _, model = trained(store, original)
    with store.database.write() as connection:
        connection.execute(schema.sources.update().values(sha256=hashlib.sha256(CSV).hexdigest()))
    promote(store, model)
    age_everything(store)
    assert ids_in(plan(store)) == {copy.id, of_a_key.id, other.id}

    store.datasets.delete(original)
    assert ids_in(store.pruning.carry_out(ME, plan(store))) == {of_a_key.id, other.id}
    assert is_whole(store, copy)
    store.aliases.delete(ME, "live")
    assert copy.id in ids_in(store.pruning.carry_out(ME, plan(store)))


def test_only_what_is_old_and_unneeded_goes(store):
    live, judging, waiting, recent, compared, idle, ancient = (upload(store) for _ in range(7))
    forebear = trained(store, ancient)
    first, second, undone, third = (
        trained(store, live, validation=judging, parent=forebear[1]) for _ in range(4)
    )
    for _, model in (first, second, undone):
        promote(store, model)
    store.aliases.roll_back(ME, "live")
    promote(store, third[1])
    parent, surfaced, forgotten = trained(store, live), trained(store, live), trained(store, idle)
    store.lifecycle.pause(queue(store, waiting, parent=parent[1]))
    queue(store, live, parent=surfaced[1], kind="surface")
    failed = store.lifecycle.cancel(queue(store, idle)).id
    late = queue(store, recent)
    theirs = upload(store, owner=another_owner(store))
    age_everything(store)
    store.lifecycle.cancel(late)
    store.datasets.note_comparison(ME, compared.id)

    before, planned = stored(store), plan(store)
    assert ids_in(planned) == {*forebear, ancient.id, *undone, *forgotten, failed, idle.id}
    assert stored(store) == before
    assert store.pruning.carry_out(ME, planned) == planned
    assert stored(store) == before - ids_in(planned)
    assert theirs.id in stored(store)
    assert [store.aliases.roll_back(ME, "live").model_id for _ in range(2)] == [second[1], first[1]]
    assert is_whole(store, live)


def test_the_space_that_is_promised_is_freed(store):
    kept, *_ = upload(store), upload(store), upload(store, types={"code": "category"})
    for _ in range(2):
        upload(store, CSV + b"1,1\n")
    queue(store, kept)
    age_everything(store)
    used, planned = sum(file.stat().st_size for file in files(store)), plan(store)
    store.pruning.carry_out(ME, planned)
    assert used - sum(file.stat().st_size for file in files(store)) == sum(
        each.size for each in planned.things
    )
    assert len(files(store)) == 2


def test_what_comes_to_be_needed_after_the_plan_stays_with_its_job_and_data_set(store):
    first, second, third = (upload(store) for _ in range(3))
    promoted, parent, unneeded = trained(store, first), trained(store, first), trained(store, second)
    age_everything(store)
    planned = plan(store)
    promote(store, promoted[1])
    queue(store, third, parent=parent[1])
    assert ids_in(store.pruning.carry_out(ME, planned)) == {*unneeded, second.id}


def test_pruning_races_promotions_rollbacks_and_new_jobs(store):
    for turn in range(15):
        own, other = upload(store), upload(store)
        earlier, passing, last, parent = (trained(store, own) for _ in range(4))
        name = f"live-{turn}"
        promote(store, earlier[1], name)
        age_everything(store)
        planned = plan(store)

        def promote_twice(passing=passing, last=last, name=name):
            # The first is then needed only by a rollback, which no foreign key protects.
            for each in (passing, last):
                with suppress(Changed):
                    promote(store, each[1], name)

        _, job, *_ = at_once(
            promote_twice,
            lambda other=other, parent=parent: queue(store, other, parent=parent[1]),
            lambda name=name: store.aliases.roll_back(ME, name),
            *[lambda planned=planned: store.pruning.carry_out(ME, planned)] * 2,
        )
        left, alias = stored(store), store.aliases.get(ME, name)
        while True:
            assert next({*each} for each in (earlier, passing, last) if alias.model_id in each) <= left
            if alias.previous_model_id is None:
                break
            alias = store.aliases.roll_back(ME, name)
        assert is_whole(store, own)
        if job:
            assert {*parent, other.id} <= left


def test_the_same_bytes_are_stored_and_parsed_once(store, monkeypatch):
    first = upload(store)
    with monkeypatch.context() as patch:
        patch.delattr("bolddriver_store.datasets.ingest")
        second = upload(store, filename="b.txt")
    assert (second.name, second.reading.description) == ("b.txt", first.reading.description)
    assert len(files(store)) == 2

    second = retyped(store, second, code="text")
    third = upload(store, types={"code": "text"})
    assert store.datasets.get(ME, first.id) == first
    assert (len(files(store, "upload")), len(files(store, "table"))) == (1, 2)
    store.datasets.delete(first)
    assert (len(files(store, "upload")), len(files(store, "table"))) == (1, 1)
    store.datasets.delete(second)
    assert is_whole(store, third)
    store.datasets.delete(third)
    assert files(store) == []


def test_a_name_like_jsons_is_another_reading(store):
    content = b'title\n{"a": 1}\n{"a": 2}\n'
    assert upload(store, content).reading.description.layout.format == "csv"
    with pytest.raises(TableError):
        upload(store, content, filename="a.json")


def test_owners_and_limited_keys_share_nothing_and_adopted_copies_stay_whole(store):
    local = [upload(store), upload(store)]
    bob = another_owner(store)
    bobs = [upload(store, owner=bob), *(upload(store, owner=bob, key_id="key_1") for _ in range(2))]
    assert len(files(store, "upload")) == 3
    store.keys.adopt("bob")
    copies = [*local, *bobs, upload(store, owner=bob)]
    assert len(files(store, "upload")) == 3
    while copies:
        assert all(is_whole(store, each) for each in copies)
        store.datasets.delete(copies.pop(0))
    assert files(store) == []


@pytest.mark.parametrize("name", ["upload", "table"])
def test_uploading_again_mends_a_lost_file(store, name):
    upload(store)
    files(store, name)[0].unlink()
    assert is_whole(store, upload(store))


def test_a_file_that_only_a_backup_keeps_is_not_shared(store):
    first = upload(store)
    with keeping_files(store.database, 60):
        store.datasets.delete(first)
        second = upload(store)
        assert len(files(store)) == 4
    assert len(files(store)) == 2
    assert is_whole(store, second)


def test_a_copy_is_deleted_while_their_first_table_still_waits_for_the_sweep(store):
    first, second = upload(store), upload(store, types={"code": "text"})
    third = upload(store, types={"code": "text"})
    # No sweep comes between the two, as during a backup.
    for each in first, second:
        with store.database.write() as connection:
            store.datasets.delete_within(connection, [each.id])
    assert is_whole(store, third)
    assert len(files(store, "table")) == 1


def test_uploads_changes_and_deletions_of_copies_race(store):
    dice = random.Random(0)
    living = at_once(*[lambda: upload(store)] * 3)
    assert len(files(store)) == 2
    for _ in range(12):
        doomed = dice.sample(living, dice.choice([len(living), len(living) - 1]))
        deletions = [lambda each=each: store.datasets.delete(each) for each in doomed]
        changed = dice.choice(living)
        at_once(
            *deletions, *[lambda: upload(store)] * 2, lambda each=changed: retyped(store, each, code="text")
        )
        store.datasets.prune()
        living = [store.datasets.get(ME, id) for id in sorted(stored(store))]
        assert all(is_whole(store, each) for each in living)
        assert len(files(store, "upload")) == len({each.folder for each in living})
        assert len(files(store, "table")) == len({each.reading.folder for each in living})
    at_once(*[lambda each=each: store.datasets.delete(each) for each in living])
    assert files(store) == []


@pytest.mark.slow
def test_copies_share_their_objects_in_a_bucket(s3, tmp_path, monkeypatch):
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    url = f"s3://bolddriver/{new_id('copies')}"
    with closing(Store(Settings(data_dir=tmp_path, storage_url=url))) as store:
        store.set_up()

        def objects():
            store.blobs.sweep()
            # The server also lists a folder that has just been emptied.
            found = s3.files.find(url, detail=True)
            return sorted(key.rpartition("/")[2] for key in found if found[key]["type"] == "file")

        first, second, other = upload(store), upload(store), upload(store, types={"code": "text"})
        assert objects() == ["table", "table", "upload"]
        for each in (first, second):
            assert is_whole(store, each)
            store.datasets.delete(each)
        assert objects() == ["table", "upload"]
        assert is_whole(store, other)
        store.datasets.delete(other)
        assert objects() == []
