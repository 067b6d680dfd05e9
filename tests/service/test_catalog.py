"""The filters of the store's lists, on both databases, against a plain search through all rows."""

import random
from contextlib import closing

import pytest
from pydantic import BaseModel

from bolddriver_store.catalog import Filters
from bolddriver_store.labels import Labels
from bolddriver_store.paging import Window
from bolddriver_store.records import Order, ReadRequest
from bolddriver_store.settings import Settings
from bolddriver_store.store import Store
from bolddriver_tables.options import ReadOptions

NAMES = [None, "Churn", "ÉTÉ 100%", "été_2", "etex2", "Straße", "a/b\\c", "ΟΔΟΣ", "nul\0 100"]
FOUND_BY = {
    "churn": {"Churn"},
    "Été": {"ÉTÉ 100%", "été_2"},
    "e\u0301te\u0301": {"ÉTÉ 100%", "été_2"},
    "%": {"ÉTÉ 100%"},
    "_2": {"été_2"},
    "STRASSE": {"Straße"},
    "/": {"a/b\\c"},
    "\\": {"a/b\\c"},
    "οδος": {"ΟΔΟΣ"},
    "100": {"ÉTÉ 100%", "nul\0 100"},
    "nothing": set(),
}
TARGETS = ["y", "Y", "y2", ["y", "z"], "team:a"]
TAGS = [{}, {"team": "a"}, {"team": "ab"}, {"team": "a", "at": "9:30"}, {"at": ""}]


class Request(BaseModel):
    spec: dict


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def store(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    with closing(Store(Settings(data_dir=tmp_path, database_url=url))) as store:
        store.set_up()
        yield store


def upload(store, name):
    (file := store.settings.scratch_dir / name).write_text("x,y\n1,2\n3,4\n")
    return store.datasets.add(1, file, name=name, filename=name, request=ReadRequest(options=ReadOptions()))


def matches(job, filters, status):
    spec = job.request["spec"]
    targets = [spec["target"]] if isinstance(spec["target"], str) else spec["target"]
    return (
        status in (None, job.status)
        and filters.dataset_id in (None, spec["dataset_id"])
        and filters.target in (None, *targets)
        and (filters.search is None or spec["name"] in FOUND_BY[filters.search])
        and all(tuple(tag.split(":", 1)) in spec["tags"].items() for tag in filters.tags)
        and (filters.created_after or 0) < round(job.created_at, 6) < (filters.created_before or 1e12)
    )


def test_pages_hold_just_what_matches_all_filters(store):
    choose = random.Random(0).choice
    tables = [upload(store, name) for name in ("a.csv", "b.csv")]
    for _ in range(60):
        table = choose(tables)
        spec = {
            "dataset_id": table.id,
            "target": choose(TARGETS),
            "name": choose(NAMES),
            "tags": choose(TAGS),
        }
        job = store.lifecycle.submit(1, Order("job", Request(spec=spec), needs_readings=(table.reading,)))
        fate = choose(["stays", "cancelled", "relabelled", "deleted"])
        if fate == "relabelled":
            store.lifecycle.relabel(job, lambda _: Labels(choose(NAMES), choose(TAGS)))
        elif fate != "stays":
            job = store.lifecycle.cancel(job)
        if fate == "deleted":
            store.lifecycle.delete(job)
    jobs = store.work.page(1, "job", Window(100)).entries
    times = [round(job.created_at, 6) for job in jobs]
    values = {
        "dataset_id": [tables[0].id, "ds_other"],
        "target": ["y", "z", "team:a"],
        "search": list(FOUND_BY),
        "tags": [("team:a",), ("team:a", "at:9:30"), ("at:",), ("team:A",)],
        "created_after": times,
        "created_before": times,
    }
    singles = [Filters(**{field: value}) for field in values for value in values[field][:12]]
    pairs = [Filters(**{f: choose(values[f]) for f in map(choose, [list(values)] * 2)}) for _ in range(60)]
    sizes = set()
    for filters in singles + pairs:
        status = choose([None, None, "queued", "cancelled"])
        found, window = [], Window(7)
        while window:
            page = store.work.page(1, "job", window, status, filters=filters)
            found += [job.id for job in page.entries]
            window = page.next_before and Window(7, page.next_before)
        assert found == [job.id for job in jobs if matches(job, filters, status)], (filters, status)
        sizes.add(len(found))
    assert min(sizes) == 0
    assert max(sizes) > 14
    assert store.work.page(2, "job", Window(7), filters=Filters(target="y")).entries == []

    store.datasets.change(tables[0], name="renamed", request=tables[0].reading.request)
    names = {job.dataset_name for job in store.work.page(1, "job", Window(100)).entries}
    assert names == {"renamed", "b.csv"}
