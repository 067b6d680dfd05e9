"""Writes predictions as JSON or as CSV, part by part, so that an answer of any length takes little memory.

Each part holds the predictions for some rows, and the input columns that the request asked to `keep` beside
them. A JSON answer has the findings after the predictions. CSV has no place for them, so they go in a header.

People open CSV answers in spreadsheets, which run a cell such as `=1+1` as a formula. Kept cells and class
labels come from uploaded files, so any text that a spreadsheet would run gets an apostrophe in front.
"""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator
from types import NoneType
from typing import Any

from pydantic_core import to_json

from bolddriver_answers.findings import Finding
from bolddriver_answers.predictions import kept_beside

from ..schemas.models import Predictions
from ..use_cases.predicting import Predicting

MOST_FINDINGS = 50
"""An answer has at most this many findings, since a wide table could get one for every column."""
# Together they stay within the 4 kB that nginx gives an answer's headers.
MOST_HEADER_BYTES = 3500
FORMULA = re.compile(r"[\t\r\n]|\s*+(?:[=@＝＠＋－]|[+-](?![0-9]++(\.[0-9]++)?\Z))")
"""Matches the start of a text that a spreadsheet would run. A signed number is safe, and stays one."""


def as_json(predicting: Predicting) -> Iterator[bytes]:
    """Yields the pieces of one JSON object, which has the form of `Predictions`.

    Each part is written as a JSON array without its brackets, so that the parts join into one array.
    """
    before = b'{"predictions":['
    for part in predicting.parts:
        records = part.records()
        if kept := kept_beside(part.kept, records[0]):
            rows = zip(*kept.values(), strict=True)
            records = [
                dict(zip(kept, row, strict=True)) | record for row, record in zip(rows, records, strict=True)
            ]
        yield before + to_json(records, inf_nan_mode="null")[1:-1]
        before = b","
    rest = Predictions(
        model_id=predicting.model_id,
        predictions=[],
        findings=_foremost(predicting),
        value_names=predicting.value_names,
    )
    yield b"]," + rest.model_dump_json(exclude={"predictions"}).encode()[1:]


def as_csv(predicting: Predicting) -> Iterator[bytes]:
    """Yields a CSV file in pieces, of which the first begins with the columns' names."""
    for number, part in enumerate(predicting.parts):
        answers = part.flat()
        columns = kept_beside(part.kept, answers) | answers
        text = io.StringIO()
        writer = csv.writer(text)
        if number == 0:
            writer.writerow(map(_cell, columns))
        writer.writerows(zip(*map(_cells, columns.values()), strict=True))
        yield text.getvalue().encode()


def as_headers(predicting: Predicting) -> dict[str, str]:
    """Gives the header for a CSV answer: an ASCII JSON array of as many findings as a proxy lets through."""
    fitting = _foremost(predicting)
    while True:
        header = json.dumps([finding.model_dump() for finding in fitting])
        if len(header) <= MOST_HEADER_BYTES:
            return {"Bolddriver-Findings": header}
        fitting.pop()


def _foremost(predicting: Predicting) -> list[Finding]:
    """Gives the findings that matter most, with the warnings first."""
    return sorted(predicting.findings, key=lambda finding: finding.level != "warning")[:MOST_FINDINGS]


def _cells(column: list[Any]) -> Iterable[Any]:
    """Prepares one column's values for the CSV writer."""
    if not set(map(type, column)) <= {float, int, NoneType}:
        return map(_cell, column)
    # The JSON writer spells a whole column at once, and floats ten times as fast as Python does.
    return to_json(column, inf_nan_mode="null").decode()[1:-1].replace("null", "").split(",")


def _cell(value: Any) -> Any:
    """Prepares one value for the CSV writer. A number that is not finite becomes an empty cell."""
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) else value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return to_json(value, inf_nan_mode="null").decode() if isinstance(value, bool | list | dict) else value
