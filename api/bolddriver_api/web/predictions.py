"""Writes predictions as JSON, part by part, so that an answer of any length takes little memory.

Each part holds the predictions for some rows, and the input columns that the request asked to `keep` beside
them. The findings follow the predictions. For the answers in `answer_files`, they go in a header.
"""

import json
from collections.abc import Iterator

from pydantic_core import to_json

from bolddriver_answers.findings import Finding
from bolddriver_answers.predictions import kept_beside
from bolddriver_tables.findings import ReaderFinding

from ..schemas.models import Predictions
from ..use_cases.predicting import Predicting

MOST_FINDINGS = 50
"""An answer has at most this many findings, since a wide table could get one for every column."""
# Together they stay within the 4 kB that nginx gives an answer's headers.
MOST_HEADER_BYTES = 3500


def as_json(predicting: Predicting) -> Iterator[bytes]:
    """Yields the pieces of one JSON object, which has the form of `Predictions`.

    Each part is written as a JSON array without its brackets, so that the parts join into one array.
    """
    yield b'{"predictions":['
    before = b""
    for part in predicting.parts:
        if not (records := part.records()):
            continue
        if kept := kept_beside(part.kept, records[0]):
            columns = (cells if isinstance(cells, list) else cells.to_json() for cells in kept.values())
            rows = zip(*columns, strict=True)
            records = [
                dict(zip(kept, row, strict=True)) | record for row, record in zip(rows, records, strict=True)
            ]
        yield before + to_json(records, inf_nan_mode="null")[1:-1]
        before = b","
    yield b"]," + summary_of(predicting).encode()[1:]


def summary_of(predicting: Predicting) -> str:
    """Gives a JSON object with all that an answer has besides its predictions."""
    summary = Predictions(
        model_id=predicting.model_id,
        predictions=[],
        findings=_foremost(predicting),
        value_names=predicting.value_names,
    )
    return summary.model_dump_json(exclude={"predictions"})


def as_headers(predicting: Predicting) -> dict[str, str]:
    """Gives a file's headers: its number of rows, and as many findings as a proxy lets through."""
    most = MOST_FINDINGS
    while True:
        findings = json.dumps([finding.model_dump() for finding in _foremost(predicting, most)])
        if len(findings) <= MOST_HEADER_BYTES:
            return {"Bolddriver-Findings": findings, "Bolddriver-Rows": str(predicting.rows)}
        most = min(most, len(predicting.findings) + 1) - 1


def _foremost(predicting: Predicting, most: int = MOST_FINDINGS) -> list[Finding]:
    """Gives at most so many findings, with the warnings first. If there are more, the last counts those."""
    findings = sorted(predicting.findings, key=lambda finding: finding.level != "warning")
    if len(findings) <= most:
        return findings
    rest = ReaderFinding.NOTE.finding(f"{len(findings) - most + 1:,} more findings are left out.")
    return [*findings[: most - 1], rest]
