"""Names for a model's inputs and layers."""

import keyword
import re
import unicodedata
from collections.abc import Container, Sequence

from bolddriver_tables.normal_form import decompose


def unique(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def input_names(columns: Sequence[str]) -> list[str]:
    """Each column's own name if Keras, ONNX and a SavedModel's signature allow it, or else one like it."""
    names = {}
    taken = {"self"}
    for column in sorted(columns, key=lambda column: _allowed(column) != column):
        name = stem = _allowed(column)
        count = 1
        while _as_parameter(name) in taken or keyword.iskeyword(name):
            count += 1
            name = f"{stem}_{count}"
        names[column] = name
        taken.add(_as_parameter(name))
    return [names[column] for column in columns]


def _allowed(column: str) -> str:
    unaccented = "".join(each for each in decompose(column) if not unicodedata.combining(each))
    return "_".join(re.findall(r"[A-Za-z0-9_.-]+", unaccented)).lstrip("_.-") or "input"


def _as_parameter(name: str) -> str:
    """TensorFlow takes names that agree in this form for the same."""
    return ("arg_" if name[0].isdigit() else "") + re.sub(r"[.-]", "_", name).lower()
