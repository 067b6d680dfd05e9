"""The child process, its limits, and the cache that it leaves."""

import bz2
import gzip
import json
import lzma
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

from bolddriver_tables import cache
from bolddriver_tables.child_process import ChildProcess, SpareChild
from bolddriver_tables.errors import TableError, TableTooLarge
from bolddriver_tables.ingest import ingest
from bolddriver_tables.options import ReadLimits, ReadOptions
from bolddriver_tables.records import to_values

PUBLIC_TABLES = Path(__file__).parents[3] / "shared" / "data" / "tables"


def upload(folder, content, name="table", **limits):
    (folder / name).write_bytes(content)
    return ingest(
        folder / name,
        folder / f"{name}.cache",
        filename=name,
        options=ReadOptions(),
        limits=ReadLimits(**limits),
    )


def parsers():
    children = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in children if "bolddriver_tables.child" in child.cmdline()]


def test_threads_get_their_own_tables_and_leave_one_child(tmp_path):
    def rows(count):
        return upload(tmp_path, b"x,y\n" + b"1,2\n" * count, str(count)).rows

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(rows, range(1, 13))) == list(range(1, 13))
    assert len(parsers()) == 1


def test_a_child_that_died_while_idle_is_replaced(tmp_path):
    upload(tmp_path, b"x,y\n1,2\n")
    (child,) = parsers()
    child.kill()
    while parsers():
        time.sleep(0.01)
    assert upload(tmp_path, b"x,y\n1,2\n").rows == 1


def test_a_spare_childs_timer_runs_unless_the_child_is_taken_first():
    spare = SpareChild()
    child = ChildProcess("bolddriver_tables.child", environment={})
    distant = threading.Timer(3600, spare.close)
    spare.keep(child, distant)
    assert spare.take() is child
    distant.join()
    assert child.memory() > 0

    due = threading.Timer(0, spare.close)
    spare.keep(child, due)
    due.join()
    assert (spare.take(), child.memory()) == (None, 0)


def test_a_refusal_crosses_the_process_and_leaves_no_cache(tmp_path):
    with pytest.raises(TableError) as caught:
        upload(tmp_path, b"x;y\n1;1,234\n")
    assert (caught.value.option, caught.value.column) == ("decimal", "y")
    assert not (tmp_path / "table.cache").exists()


def test_a_fault_of_the_disk_is_not_blamed_on_the_file(tmp_path):
    (tmp_path / "table").write_text("x,y\n1,2\n")
    with pytest.raises(FileNotFoundError):
        ingest(
            tmp_path / "table",
            tmp_path / "no" / "cache",
            filename="",
            options=ReadOptions(),
            limits=ReadLimits(),
        )


def test_the_caller_stays_small_and_stray_modules_are_ignored(tmp_path):
    for name in ("numpy", "polars", "csv", "models"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported a stray file')")
    (tmp_path / "table").write_text("x,y\n1,2\n")
    script = """
import sys
from pathlib import Path
from bolddriver_tables import cache, ingest, options, records
settings = dict(filename="", options=options.ReadOptions(), limits=options.ReadLimits())
ingest.ingest(Path("table"), Path("cache"), **settings)
print(records.to_values(cache.load(Path("cache"), ["y"])["y"]), {"polars", "clevercsv"} & set(sys.modules))
"""
    command = [sys.executable, "-P", "-W", "error", "-c", script]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (finished.stdout, finished.stderr) == ("[2] set()\n", "")


@pytest.mark.parametrize(
    ("limit", "cause"), [({"memory_bytes": 2**27}, "memory"), ({"seconds": 0.01}, "seconds")]
)
def test_a_child_past_its_limit_is_ended(tmp_path, limit, cause):
    with pytest.raises(TableTooLarge, match=cause):
        upload(tmp_path, gzip.compress(b"x,y\n" + b"1,2\n" * 19_000_000, 1), **limit)
    assert not parsers()
    assert not (tmp_path / "table.cache").exists()


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl", "parquet", "feather", "npz"])
def test_limits_on_rows_and_columns(read, save, format):
    content = getattr(save, format)({name: [5] * 20 for name in "abc"})
    assert read(content, limits=ReadLimits(rows=20, columns=3)).description.rows == 20
    for limit, cause in ({"rows": 19}, "19 rows"), ({"columns": 2}, "2 columns"):
        with pytest.raises(TableTooLarge, match=cause):
            read(content, limits=ReadLimits(**limit))


def test_limit_on_unpacked_size(read, save):
    rows = b"1,2\n" * 100_000
    packed = [
        gzip.compress(rows),
        bz2.compress(rows[:120_000]),
        lzma.compress(rows),
        save.zip({"rows.csv": rows}),
        save.zip({"rows.csv.gz": gzip.compress(rows)}),
        save.feather({"x": [0.0] * 50_000}),
        gzip.compress(rows) + gzip.compress(b""),
        save.npz({"x": np.zeros(50_000)}),
        save.parquet({"x": [0.0] * 50_000}),
    ]
    for content in [rows, *packed]:
        with pytest.raises(TableTooLarge, match="Unpacked"):
            read(content, limits=ReadLimits(unpacked_bytes=100_000))


def test_batches_add_up_to_the_table(read, save):
    columns = {
        "id": [f"r{row}" for row in range(25)],
        "x": [row / 7 for row in range(25)],
        "grid": [[1, 2]] * 25,
    }
    result = read(save.json(columns))
    batches = list(cache.load_batches(result.cache, columns, 10))
    assert [len(batch["id"].spellings) for batch in batches] == [10, 10, 5]
    assert {
        name: [value for batch in batches for value in to_values(batch[name])] for name in columns
    } == columns
    assert [cells.values.dtype for cells in batches[0].values()] == [np.int32, np.float64, np.float64]


def test_some_rows_alone(read, save):
    result = read(save.csv({"kind": [f"k{row % 7}" for row in range(40)], "x": [*range(36), *["n/k"] * 4]}))
    rows = np.array([0, 1, 2, 20, 35, 36, 39])
    table = cache.load_rows(result.cache, result.columns, rows)
    assert {name: to_values(cells) for name, cells in table.items()} == {
        name: [values[row] for row in rows] for name, values in result.values.items()
    }


def test_loading_a_column_that_is_not_there(read):
    with pytest.raises(TableError, match=r"no column 'hieght'.*'height'"):
        cache.load(read("height,n\n1,2\n").cache, ["hieght"])


# The first letter of each column's type.
PUBLIC_TYPES = {
    "abalone": "c" + "n" * 8,
    "adult": "ncncncccccnnncc",
    "auto-mpg": "n" * 8 + "t",
    "bank": "nccccncccncnnnncc",
    "bike-hour": "nd" + "n" * 15,
    "california": "n" * 9 + "c",
    "concrete": "n" * 9,
    "credit-g": "cnccnccnccncnccncnccn",
    "diamonds": "ncccnnnnnn",
    "letter": "c" + "n" * 16,
    "penguins": "ccnnnnc",
    "phoneme": "n" * 6,
    "spambase": "n" * 58,
    "telco": "tcnccnccccccccccccnnc",
    "titanic": "nnntcnnntntc",
    "wine": "n" * 12,
}


@pytest.mark.skipif(not PUBLIC_TABLES.exists(), reason="needs the public tables")
@pytest.mark.parametrize("name", PUBLIC_TYPES)
def test_public_tables_as_published(read, name):
    entry = json.loads((PUBLIC_TABLES / "index.json").read_text())[name]
    result = read((PUBLIC_TABLES / entry["file"]).read_bytes())
    assert (result.description.rows, result.description.layout.header) == (entry["rows"], entry["has_header"])
    assert "".join(kind[0] for kind in result.types.values()) == PUBLIC_TYPES[name]
