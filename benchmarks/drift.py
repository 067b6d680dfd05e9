"""Whether drift flags ordinary test rows, and whether it flags a column that was changed. It trains nothing.

python -m benchmarks.drift --data DIR [TABLE ...]

Each column of DIR/splits/TABLE/test.csv.gz is changed in turn: a number is multiplied by 1.3, and a category
collapses to its commonest value.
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
from bolddriver_models.serving.reference import pack_reference
from bolddriver_tables import cache
from bolddriver_tables.ingest import ingest
from bolddriver_tables.options import ReadLimits, ReadOptions
from tests.models.data import resolved

KINDS = ("number", "category")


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
    data = prepare(resolved(train, target=target, task=task).spec, train)
    histograms = Histograms.model_validate_json(pack_reference(data)["histograms"])

    def flagged(table):
        return [each.name for each in compare(data.encoding, histograms, [table]) if each.drifted]

    # Each column is judged alone, so all can be changed at once.
    kinds = {kind: [name for name in data.encoding.columns if test[name].type == kind] for kind in KINDS}
    noticed = flagged(test | {name: changed(test[name]) for names in kinds.values() for name in names})
    counts = [(len({*names} & {*noticed}), len(names)) for names in kinds.values()]
    return later.rows, flagged(test), counts


def main():
    options = arguments(__doc__, data=True)
    folder = options.data / "splits"
    index = json.loads((folder / "index.json").read_text())
    header("table", "test rows", "flagged as they are", "flagged of those × 1.3", "of those collapsed")
    clean = 0
    totals = np.zeros((len(KINDS), 2), int)
    for name in options.only or index:
        rows, alarms, counts = check(folder / name, index[name]["target"], index[name]["task"])
        row(name, rows, ", ".join(alarms), *(f"{found} of {tried}" for found, tried in counts))
        clean += not alarms
        totals += counts
    row("all", "", f"none in {clean} tables", *(f"{found} of {tried}" for found, tried in totals))


if __name__ == "__main__":
    main()
