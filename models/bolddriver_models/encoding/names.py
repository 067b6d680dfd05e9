"""Names for a model's inputs and layers in the downloads.

A column may be called anything, but Keras, ONNX and a SavedModel's signature each restrict the names of
inputs. So each column gets one name that all three take, and that no other column has.
"""

import keyword
import re
import unicodedata
from collections.abc import Container, Sequence

from bolddriver_tables.normal_form import decompose


def unique(name: str, taken: Container[str]) -> str:
    """Adds underscores to the name until it is not taken."""
    while name in taken:
        name += "_"
    return name


def input_names(columns: Sequence[str]) -> list[str]:
    """Gives each column a name for the downloads: its own if that is allowed and free, or else one like it.

    Names that would clash get a suffix, as in `price` and `Price_2`.
    """
    names = {}
    # A signature's inputs become Python parameters, so `self` and the keywords are ruled out.
    taken = {"self"}
    # Columns whose own names are allowed choose first, so that they keep them.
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
    """Strips the accents from a name, and replaces whatever else is not allowed by underscores."""
    unaccented = "".join(each for each in decompose(column) if not unicodedata.combining(each))
    return "_".join(re.findall(r"[A-Za-z0-9_.-]+", unaccented)).lstrip("_.-") or "input"


def _as_parameter(name: str) -> str:
    """Gives the form in which TensorFlow compares names. Two that agree in it would clash."""
    return ("arg_" if name[0].isdigit() else "") + re.sub(r"[.-]", "_", name).lower()
