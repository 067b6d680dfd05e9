"""Time and memory of reading a large CSV file, and of one a tenth its size.

    python benchmarks/reading.py [--rows 1000000]

Fails unless the large file takes under 20 s and 2 GiB, and at most 12 times what the small one takes.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import psutil

from bolddriver_tables import cache
from bolddriver_tables.ingest import ingest
from bolddriver_tables.options import Description, ReadLimits, ReadOptions
from bolddriver_tables.records import from_records, to_values

TYPES = ["number"] * 22 + ["category"] * 6 + ["date", "text"]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def write_table(path: Path, rows: int, *, european: bool = False) -> None:
    """16 columns of fractions (4 with gaps), 6 of whole numbers, 6 of categories, times, and ids."""
    random = np.random.default_rng(0)
    columns = [pl.Series(random.normal(0, 10.0 ** (at % 5), rows).round(4)) for at in range(16)]
    columns[:4] = [column.set(pl.Series(random.random(rows) < 0.05), None) for column in columns[:4]]
    columns += [pl.Series(random.integers(0, 10**digits, rows)) for digits in range(1, 7)]
    columns += [
        "kind " + pl.Series(random.integers(0, 4**power, rows)).cast(pl.String) for power in range(1, 7)
    ]
    columns.append(pl.Series(random.integers(1.6e9, 1.7e9, rows) * 1000).cast(pl.Datetime("ms")))
    columns.append("C-" + pl.Series(random.permutation(rows)).cast(pl.String))
    frame = pl.DataFrame({f"x{at}": column for at, column in enumerate(columns)})
    if european:
        frame.write_csv(path, separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %H:%M:%S")
    else:
        frame.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")


def read(path: Path) -> Description:
    return ingest(
        path, path.with_suffix(".cache"), filename=path.name, options=ReadOptions(), limits=ReadLimits()
    )


def measure(path: Path) -> tuple[Description, Cost]:
    """What it costs the process that parses, which is started afresh."""
    for idle in psutil.Process().children():
        idle.kill()
        while idle.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.01)
    peak, cpu_seconds, start = 0, 0.0, time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read, path)
        while not wait([reading], timeout=0.02).done:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process().children():
                    peak, cpu_seconds = max(peak, child.memory_info().rss), sum(child.cpu_times()[:2])
    return reading.result(), Cost(time.perf_counter() - start, cpu_seconds, peak)


def median_seconds(action: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(repeats))


def report_large(path: Path, rows: int, *, european: bool = False) -> Cost:
    write_table(path, rows, european=european)
    description, cost = measure(path)
    assert (description.rows, [column.type for column in description.columns]) == (rows, TYPES)
    style = "1,5;31.12.2024" if european else "1.5,2024-12-31"
    times = f"{cost.seconds:>8.2f} {cost.cpu_seconds:>8.2f}"
    print(
        f"{rows:>10,} {style:>14} {path.stat().st_size / 2**20:>9.0f} {times} {cost.peak_bytes / 2**20:>9.0f}"
    )
    return cost


def report_small(path: Path) -> None:
    write_table(path, 300)
    description, cost = measure(path)
    again = median_seconds(lambda: read(path), 9)
    print(f"300 rows: {cost.seconds:.2f} s with a new process, then {again:.2f} s")
    table = cache.load(path.with_suffix(".cache"), [column.name for column in description.columns])
    row = {name: to_values(cells)[0] for name, cells in table.items()}
    seconds = median_seconds(lambda: from_records([row], description, row), 999)
    print(f"one prediction row: {seconds * 1e3:.2f} ms")


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        print(f"{'rows':>10} {'style':>14} {'file MiB':>9} {'seconds':>8} {'CPU s':>8} {'peak MiB':>9}")
        tenth = report_large(path, rows // 10)
        whole = report_large(path, rows)
        report_large(path, rows, european=True)
        report_small(path)
    slower, larger = whole.seconds / tenth.seconds, whole.peak_bytes / tenth.peak_bytes
    print(f"ten times the rows: {slower:.1f} times the time, {larger:.1f} times the memory")
    return whole.seconds < 20 and whole.peak_bytes < 2 * 2**30 and max(slower, larger) <= 12


if __name__ == "__main__":
    sys.exit(not main())
