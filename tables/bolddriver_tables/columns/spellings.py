"""This reads a whole column's labels at once, with the same result as reading them one by one.

`cells.labels.read_label` and `normal_form.normalize` define what a cell stands for. Calling them for each of
a million different ids or remarks would take most of an upload's time. But nearly all such cells come out of
`read_label` unchanged, and the normal form of ASCII text is only its trimmed lower case. So Polars deals with
those, and the two functions are called for the few cells that remain.
"""

from typing import Annotated, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bolddriver_tables.cells.gaps import WRITTEN_BY_PROGRAMS
from bolddriver_tables.cells.labels import encode_labels, read_label
from bolddriver_tables.normal_form import normalize
from bolddriver_tables.options import Notation
from bolddriver_tables.raw import FEW_TEXTS, are_all_different, factorize_series
from bolddriver_tables.table import Cells

# The ASCII characters that `str.strip` removes. Polars' own choice lacks the last four.
_BLANKS = " \t\n\r\x0b\x0c\x1c\x1d\x1e\x1f"
_GAP_FORMS = sorted(set(map(normalize, WRITTEN_BY_PROGRAMS)))


class Labels(NamedTuple):
    """This is a column that has been read as categories."""

    cells: Cells
    forms: pl.Series
    """The different normal forms of its spellings, whatever their case, and without that of a gap."""


def read_spellings(
    texts: pl.Series, codes: Annotated[NDArray[np.intp], "rows"], notation: Notation
) -> Labels:
    """Do as `encode_labels` does. Row `i` holds the cell `texts[codes[i]]`, and `texts` are all different."""
    if len(texts) <= FEW_TEXTS:
        cells = encode_labels(texts.to_list(), codes, "category", notation)
        return Labels(cells, pl.Series(list(set(map(normalize, cells.spellings)) - {""}), dtype=pl.String))
    forms = _normal_forms(texts)
    places = _may_change(texts, forms, notation).arg_true()
    written = texts.gather(places).to_list()
    labels = [read_label(text, notation) for text in written]
    if labels != written:
        texts, merged = factorize_series(texts.clone().scatter(places, labels))
        codes = merged[codes]
        forms = _normal_forms(texts)
    forms = forms if are_all_different(forms) else forms.unique()
    cells = Cells("category", codes.astype(np.int32), tuple(texts.to_list()), notation.keep_case)
    return Labels(cells, forms.filter(forms != ""))


def _normal_forms(texts: pl.Series) -> pl.Series:
    """Return what `normalize` gives for each text."""
    text = pl.first()
    forms, is_ascii = texts.to_frame().select(
        form=text.str.strip_chars(_BLANKS).str.to_lowercase(),
        is_ascii=text.str.len_bytes() == text.str.len_chars(),
    )
    if is_ascii.all():
        return forms
    places = (~is_ascii).arg_true()
    return forms.scatter(places, list(map(normalize, texts.gather(places).to_list())))


def _may_change(texts: pl.Series, forms: pl.Series, notation: Notation) -> pl.Series:
    """Mark every text that `read_label` could respell or take for a gap. Marking more only costs time."""
    text, form = pl.col("text"), pl.col("form")
    signs = [
        pl.lit(notation.booleans is not None),
        form.is_in([*_GAP_FORMS, *notation.gaps]),
        # A guard as in '007 or ="007", and padding with NUL.
        text.str.starts_with("'"),
        text.str.starts_with("="),
        text.str.contains("\0", literal=True),
        # A whole number that was written as a float.
        form.str.ends_with(".0"),
        form.str.ends_with(",0"),
    ]
    if notation.padded_to:
        signs.append(~text.str.contains(f"^[0-9]{{{notation.padded_to}}}$"))
    return pl.DataFrame({"text": texts, "form": forms}).select(pl.any_horizontal(signs)).to_series()
