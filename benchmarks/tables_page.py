"""Writes docs/benchmark-tables.md: each table's figures from a saved run of `tabular`, and its source.

python -m benchmarks.tables_page --data FOLDER [--data FOLDER ...] FILE > docs/benchmark-tables.md

FILE is what `tabular --save` wrote. Each FOLDER's `index.json` gives the sources and the credits.
"""

import argparse
import json
from pathlib import Path

from benchmarks.common import header, row
from benchmarks.intervals import LEAST_TEST_ROWS, LEVEL
from benchmarks.tables import tables_in

INTRODUCTION = """\
# The benchmark's tables

<!-- Written by `python -m benchmarks.tables_page`, from a saved run. -->

These are the figures for each table. [Benchmarks](benchmarks.md#the-default-model) has their method, and sums
them up. The error is the test log loss or RMSE, and ÷ means ours over the other's."""
SOURCES = """
## Sources

These public tables belong to the people credited, and are not in this repository. A source such as
`owner/repository@commit:path` is on GitHub. Large tables were sampled, so another copy gives other splits."""


def print_defaults(saved):
    print("\n## The default")
    header("table", "error", "s", "÷ peer", "CatBoost, s", "÷ LightGBM", "LightGBM, s", "reported ÷ test")
    for name, (_, (_, catboost_seconds), (lightgbm_error, lightgbm_seconds)) in saved["times"].items():
        own = saved["default"][name]
        row(
            name,
            own["test"],
            f"{own['seconds']:.1f}",
            f"{own['test'] / own['peer']:.3f}",
            f"{catboost_seconds:.1f}",
            f"{own['test'] / lightgbm_error:.3f}",
            f"{lightgbm_seconds:.2f}",
            f"{own['reported'] / own['test']:.2f}",
        )


def print_budgets_and_bags(saved):
    print("\n## A budget, and a bag of CatBoosts")
    header("table", "budget ÷ peer", "budget ÷ default", "default ÷ bag", "budget ÷ bag", "the bag, s")
    for name, budget in saved["budget"].items():
        (default, _), (bag, seconds) = saved["bag"][name]
        ratios = (
            budget["test"] / budget["peer"],
            budget["test"] / default,
            default / bag,
            budget["test"] / bag,
        )
        row(name, *(f"{ratio:.3f}" for ratio in ratios), f"{seconds:.1f}")


def print_intervals(saved):
    print(f"\n## {LEVEL:.0%} intervals")
    header("table", "test rows within", "in the worst quarter by prediction")
    for name, result in saved["scores"].items():
        found = result.get("intervals")
        if found and found["rows"] >= LEAST_TEST_ROWS:
            row(name, f"{found['coverage']:.1%}", f"{min(found['by_quarter']):.1%}")


def print_sources(tables):
    print(SOURCES)
    header("table", "target", "source", "credit", "changes")
    for name, table in tables.items():
        credit, changes = (table.entry.get(field, "") for field in ("credit", "changes"))
        if left_out := table.entry.get("ignore") or table.entry.get("dropped"):
            changes = f"Without {', '.join(left_out)}. {changes}".strip()
        row(name, f"`{table.target}`", table.source, credit, changes)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, action="append", required=True, help="a folder of tables")
    parser.add_argument("saved", type=Path, metavar="FILE")
    options = parser.parse_args()
    saved = json.loads(options.saved.read_text())
    print(INTRODUCTION)
    print_defaults(saved)
    print_budgets_and_bags(saved)
    print_intervals(saved)
    print_sources({name: table for folder in options.data for name, table in tables_in(folder).items()})


if __name__ == "__main__":
    main()
