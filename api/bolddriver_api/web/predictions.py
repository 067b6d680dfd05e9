"""Predictions as JSON or CSV, written batch by batch."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator
from typing import Any

from pydantic_core import to_json

from ..use_cases.predicting import Batch

MOST_NOTES = 50
MOST_HEADER_BYTES = 3000
# What a spreadsheet would run. A signed number is safe, and must stay a number.
FORMULA = re.compile(r"[\t\r\n]|\s*[=@＝＠＋－]|\s*[+-](?![0-9]+(\.[0-9]+)?\Z)")


def as_json(results: Iterator[Batch]) -> Iterator[bytes]:
    notes: dict[str, None] = {}
    before = b'{"predictions":['
    for batch in results:
        records = batch.predictions.records()
        if kept := _beside(batch.kept, records[0]):
            rows = zip(*kept.values(), strict=True)
            records = [
                dict(zip(kept, row, strict=True)) | record for row, record in zip(rows, records, strict=True)
            ]
        notes |= dict.fromkeys(batch.notes)
        yield before + to_json(records, inf_nan_mode="null")[1:-1]
        before = b","
    yield b'],"notes":' + to_json(list(notes)[:MOST_NOTES]) + b"}"


def as_csv(results: Iterator[Batch]) -> Iterator[bytes]:
    for number, batch in enumerate(results):
        answers = batch.predictions.flat()
        columns = _beside(batch.kept, answers) | answers
        text = io.StringIO()
        writer = csv.writer(text)
        if number == 0:
            writer.writerow(map(_cell, columns))
        writer.writerows(zip(*(map(_cell, column) for column in columns.values()), strict=True))
        yield text.getvalue().encode()


def as_header(notes: list[str]) -> str:
    """An ASCII JSON array of as many notes as any proxy lets through."""
    fitting = notes[:MOST_NOTES]
    while len(header := json.dumps(fitting)) > MOST_HEADER_BYTES:
        fitting.pop()
    return header


def _beside(kept: dict[str, list[Any]], answer: dict[str, Any]) -> dict[str, list[Any]]:
    """Renames a kept column that would hide part of the answer, as a target called `label` would."""
    renamed = {}
    for name, values in kept.items():
        free = name
        while free in answer or (free != name and free in kept):
            free = f"kept_{free}"
        renamed[free] = values
    return renamed


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) else value
    return to_json(value, inf_nan_mode="null").decode() if isinstance(value, bool | list | dict) else value
