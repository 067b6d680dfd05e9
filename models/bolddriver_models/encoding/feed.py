"""A table's columns as the arrays that a model takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Cells, Table, fold

from ..results import Input
from ..spec import SpecError
from .description import CategoryCode, Encoding


def feed(encoding: Encoding, table: Table, *, looked_up: bool = False) -> list[NDArray[Any]]:
    """One array for each input. Categories are strings, or with `looked_up` their place in the vocabulary."""
    categories = {code.input: code for code in encoding.categories}
    arrays = []
    for position, entry in enumerate(encoding.inputs):
        cells = _checked(entry, table[entry.column])
        if code := categories.get(position):
            used, values = np.unique(cells.values, return_inverse=True)
            spellings = [_known_form(code, cells.spellings[each]) for each in used]
            if looked_up:
                array = np.array([code.positions.get(each, 0) for each in spellings], np.int64)[values]
            else:
                array = np.array(spellings, object)[values]
        else:
            array = cells.values.astype(np.float64, copy=False)
        arrays.append(array if entry.shape else array[:, None])
    return arrays


def unseen_notes(encoding: Encoding, table: Table) -> list[str]:
    notes = []
    for code in encoding.categories:
        column = encoding.inputs[code.input].column
        spellings = (table[column].spellings[each] for each in np.unique(table[column].values))
        if unseen := [each for each in spellings if fold(each) and _known_form(code, each) not in code.ranks]:
            examples = ", ".join(map(repr, unseen[:3])) + (" and more" if len(unseen) > 3 else "")
            notes.append(f"Training never saw {examples} in {column!r}, so the model treats it as unknown.")
    return notes


def _known_form(code: CategoryCode, spelling: str) -> str:
    return spelling if spelling in code.ranks else fold(spelling)


def _checked(entry: Input, cells: Cells) -> Cells:
    shape = list(cells.values.shape[1:])
    if (cells.type in ("category", "text")) != (entry.type == "category") or shape != (entry.shape or []):
        raise SpecError(
            "/dataset_id",
            f"The model takes {entry.column!r} as {entry.type} of shape {entry.shape or []}, "
            f"not {cells.type} of shape {shape}.",
        )
    return cells
