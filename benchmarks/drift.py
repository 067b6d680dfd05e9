"""Whether drift flags ordinary test rows, and whether it flags a column that was changed. It trains nothing.

python -m benchmarks.drift [--data DIR [TABLE ...]]

Without `--data`, it draws made-up columns of every kind, and gives the share of batches that are flagged:
first of unchanged ones, and then of ones with a real change.

With it, each column of DIR/splits/TABLE/test.csv.gz is changed in turn: a number is multiplied by 1.3, and a
category collapses to its commonest value.
"""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import arguments, header, row
from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.serving.drift import compare
from bolddriver_models.serving.histograms import Histograms
from bolddriver_models.serving.reference import pack_histograms
from bolddriver_tables import cache
from bolddriver_tables.ingest import ingest
from bolddriver_tables.options import ReadLimits, ReadOptions
from tests.models.data import resolved
from tests.models.populations import KINDS, SHIFTS, share_flagged

TYPES = ("number", "category")
TRAINING_ROWS = (300, 3000)
BATCH_ROWS = (30, 300, 3000, 100_000)
DRAWS = 200


def read(file, like=None):
    with tempfile.TemporaryDirectory() as folder:
        typed = Path(folder) / "table"
        description = ingest(
            file, typed, filename=file.name, options=ReadOptions(), limits=ReadLimits(), like=like
        )
        return cache.load(typed, [column.name for column in description.columns]), description


def changed(cells):
    if cells.type == "number":
        return replace(cells, values=cells.values * 1.3)
    return replace(cells, values=np.full_like(cells.values, np.bincount(cells.values).argmax()))


def check(folder, target, task):
    train, description = read(folder / "train.csv.gz")
    test, later = read(folder / "test.csv.gz", description)
    # With folds every row trains, as it does in the refit that follows a split by time.
    data = prepare(resolved(train, target=target, task=task, validation={"folds": 5}).spec, train)
    histograms = Histograms.model_validate_json(pack_histograms(data))

    def flagged(table):
        return [each.name for each in compare(data.encoding, histograms, [table]) if each.drifted]

    # Each column is judged alone, so all can be changed at once.
    kinds = {kind: [name for name in data.encoding.columns if test[name].type == kind] for kind in TYPES}
    noticed = flagged(test | {name: changed(test[name]) for names in kinds.values() for name in names})
    counts = [(len({*names} & {*noticed}), len(names)) for names in kinds.values()]
    return later.rows, flagged(test), counts


def on_made_up_columns():
    def shares(kinds, training_rows, draws, later=None):
        # Drawing and counting texts is slow, so they get no batch of the largest size.
        sizes = BATCH_ROWS[:-1] if "text" in kinds else BATCH_ROWS
        found = [f"{share:.1%}" for share in share_flagged(kinds, training_rows, sizes, draws, later)]
        return found + [""] * (len(BATCH_ROWS) - len(sizes))

    sizes = [f"{rows:,} rows" for rows in BATCH_ROWS]
    tables = {name: {name: kind} for name, kind in KINDS.items()} | {"all of those in one table": KINDS}
    header("unchanged", "training rows", *sizes)
    for name, kinds in tables.items():
        for training_rows in TRAINING_ROWS:
            row(name, training_rows, *shares(kinds, training_rows, DRAWS))
    print()
    header("changed", "training rows", *sizes)
    for name, (before, later) in SHIFTS.items():
        row(name, TRAINING_ROWS[-1], *shares({"x": before}, TRAINING_ROWS[-1], DRAWS // 5, {"x": later}))


def main():
    options = arguments(__doc__, more=lambda parser: parser.add_argument("--data", type=Path))
    if options.data is None:
        on_made_up_columns()
        return
    folder = options.data / "splits"
    index = json.loads((folder / "index.json").read_text())
    header("table", "test rows", "flagged as they are", "flagged of those × 1.3", "of those collapsed")
    clean = 0
    totals = np.zeros((len(TYPES), 2), int)
    for name in options.only or index:
        rows, alarms, counts = check(folder / name, index[name]["target"], index[name]["task"])
        row(name, rows, ", ".join(alarms), *(f"{found} of {tried}" for found, tried in counts))
        clean += not alarms
        totals += counts
    row("all", "", f"none in {clean} tables", *(f"{found} of {tried}" for found, tried in totals))


if __name__ == "__main__":
    main()
