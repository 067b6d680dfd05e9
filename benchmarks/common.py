"""What the benchmarks share."""

import argparse
import os
import platform
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.harness import Service, until


def arguments(description, *, data=False, parts=(), more=None):
    """`more` adds a benchmark's own options to the parser."""
    parser = argparse.ArgumentParser(description=description)
    if more:
        more(parser)
    if data:
        parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    parser.add_argument("only", nargs="*", help=f"what to run; all by default. {', '.join(parts)}")
    parsed = parser.parse_args()
    if unknown := set(parsed.only) - set(parts or parsed.only):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    parsed.only = parsed.only or list(parts)
    print(f"{os.cpu_count()} cores, {platform.platform()}")
    return parsed


@contextmanager
def warm_service(**settings):
    """A service that has trained one job, of a shape that no benchmark uses, and has then been left idle."""
    with tempfile.TemporaryDirectory() as folder, Service(folder, **settings) as service:
        table = service.upload(
            "a,b,y\n" + "".join(f"{row % 7},{'pq'[row % 2]},{row / 3}\n" for row in range(41))
        )
        service.train(dataset_id=table["id"], target="y", epochs=1)
        if any(entry.get("device") == "cpu" for entry in service.log):
            until(lambda: "has warmed up" in service.output)
        yield service


def timed(function, *arguments, **keywords):
    started = time.perf_counter()
    result = function(*arguments, **keywords)
    return result, time.perf_counter() - started


def row(*cells):
    """One line of a Markdown table."""
    shown = (
        format(cell, ",.0f" if cell >= 1000 else "#.4g") if isinstance(cell, float) else str(cell)
        for cell in cells
    )
    print("|", " | ".join(shown), "|", flush=True)


def header(*names):
    print()
    row(*names)
    print("|---" * len(names) + "|")
