"""Turns an uploaded bundle into the record and the files of a model that is safe to store.

No byte of the upload is stored as it came. Each file is parsed, checked and written afresh, and the ONNX
graph is built here from the checked encoding and weights. The model is then tried out, so that one whose
numbers pass every check but still cannot be computed with is refused now, and not at its first request.
"""

from contextlib import suppress
from typing import IO, NamedTuple

import numpy as np

from bolddriver_answers.findings import LONGEST_MESSAGE, Finding, abridge
from bolddriver_answers.predictions import PredictionOptions
from bolddriver_tables.options import Description
from bolddriver_tables.records import from_records, to_values
from bolddriver_tables.table import Cells

from ...core.errors import SpecError
from ...encoding.encoding import Encoding
from ...encoding.statistics.arrays import ArrayAllowance
from ...evaluation.curves import curves
from ...evaluation.metrics import measure
from ...network.formula import onnx_graph
from ...serving.drift import compare
from ...serving.grids import date_grid, number_grid
from ...serving.histograms import Histograms, Numbers
from ...serving.predictor import Predictor
from ...serving.reports import ModelRecord
from ...serving.stored import ERASABLE_FILES, StoredModel, pack_arrays
from .. import make_download
from . import checks
from .archive import RECORD, BundleTooLarge, damage_in, read_arrays, read_bundle, refusing

MOST_INFLATION = 50
"""The arrays within an encoding are compressed. Beyond `FREE_ARRAY_BYTES`, they may take so many times the
encoding's size. That is a rule of thumb, which leaves ample room for tables of sums and sorted keys."""
FREE_ARRAY_BYTES = 64 * 2**20
"""This is room for a table of text weights that is nearly all zeros, which takes up to 16 MiB."""


class BundleLimits(NamedTuple):
    """What the importing server takes. The last two are its settings `max_weights` and `max_columns`."""

    newest_format: int
    weights: int
    columns: int


def open_bundle(file: IO[bytes], limits: BundleLimits) -> tuple[ModelRecord, dict[str, bytes]]:
    """Returns a bundle's record and its model's files, or raises `BundleError` with the reason."""
    members = read_bundle(file, limits.newest_format)
    with damage_in("encoding"):
        allowance = ArrayAllowance(FREE_ARRAY_BYTES + MOST_INFLATION * len(members["encoding"]))
        encoding = checks.parse(Encoding, members["encoding"], allowance)
        _check_limit(len(encoding.inputs), limits.columns, "columns")
        checks.check_encoding(encoding)
        files = {"encoding": encoding.model_dump_json().encode()}
    with damage_in(RECORD):
        record = checks.parse(ModelRecord, members[RECORD])
        card = record.card
        _check_limit(card.weight_count * card.spec.network_count, limits.weights, "weights")
        checks.check_record(record, encoding)
        has_rows = not members.keys().isdisjoint(ERASABLE_FILES)
        checks.require(not (card.rows_erased and has_rows), "it says that rows are erased which it holds")
        # The report searches each finding for quoted cells, which would take too long in a huge one.
        record.findings = [_abridged(finding) for finding in record.findings]
    for name, check in checks.ARRAY_CHECKS.items():
        if name in members:
            with damage_in(name):
                arrays = read_arrays(members.pop(name))
                check(arrays, card, encoding)
                files[name] = pack_arrays(arrays)
    if "histograms" in members:
        with damage_in("histograms"):
            histograms = checks.parse(Histograms, members["histograms"])
            checks.check_histograms(histograms, encoding)
            files["histograms"] = histograms.model_dump_json().encode()
    model = StoredModel(card, files.__getitem__, files)
    with refusing("The bundle's model does not work"):
        files["graph"] = onnx_graph(model.networks)
        _try_out(model, record.description)
    return record, files


def _abridged(finding: Finding) -> Finding:
    return finding.model_copy(update={"detail": abridge(finding.detail, 2 * LONGEST_MESSAGE)})


def _check_limit(count: int, most: int, unit: str) -> None:
    if count > most:
        raise BundleTooLarge(
            f"The bundle's model has {count:,} {unit}, and the limit is {most:,} "
            f"(BOLDDRIVER_MAX_{unit.upper()})."
        )


def _try_out(model: StoredModel, description: Description) -> None:
    """Does once, on a row of gaps and on the rows that the model keeps, what the service will do with it."""
    predictor, encoding = Predictor(model), model.encoding
    table = from_records([dict.fromkeys(encoding.columns)], description, encoding.columns)
    predicted = predictor.predict(table)
    predicted.records()
    predicted.flat()
    outputs = [predicted.values]
    if model.background:
        outputs += predictor.run(model.background.shaped_like(encoding.feed(table)))
    checks.require(
        all(np.isfinite(each).all() for each in outputs), "it predicts numbers that are not finite"
    )
    with suppress(SpecError):  # It is a classifier, or has too few held-out rows.
        predictor.predict(table, PredictionOptions(interval=0.5))
    if held_out := model.held_out:
        measure(held_out)
        if encoding.target.classes:
            curves(held_out)
    compare(encoding, model.histograms, [table])
    for code, own in zip(encoding.inputs, model.histograms.inputs if model.histograms else [], strict=False):
        if code.type in ("number", "date") and isinstance(own[1], Numbers):
            grid = date_grid(own[1]) if code.type == "date" else number_grid(own[1])
            to_values(Cells(code.type, grid), description.notations.get(code.column))
    # The other graphs are traced from the same code as this one, and take longer.
    make_download("keras", model, description)
