"""Learning the encoding from the training rows."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from keras import ops
from numpy.typing import NDArray

from bolddriver_tables.table import Cells, Table, fold

from ..results import Input
from ..spec import Spec
from .description import (
    CONSTANTS,
    CYCLES,
    ONE_HOT_LIMITS,
    CategoryCode,
    Encoding,
    NumberCode,
    TargetCode,
    image_shape,
    is_image,
)
from .layers import LARGEST_INPUT, numbers_of
from .names import input_names

FEWEST_ROWS_TO_EMBED = 3
FEWEST_ROWS_IN_A_BIN = 8
Values = NDArray[np.float64]


def fit_encoding(
    spec: Spec, table: Table, rows: NDArray[np.intp], target: TargetCode, notes: list[str]
) -> Encoding:
    """`table` holds the input columns, and `rows` are the ones that train."""
    inputs = [
        Input(column=column, name=name, type=cells.type, shape=list(cells.values.shape[1:]) or None)
        for (column, cells), name in zip(table.items(), input_names(list(table)), strict=True)
    ]
    cycles, numbers, categories = {}, list[NumberCode](), []
    for position, entry in enumerate(inputs):
        cells = table[entry.column].take(rows)
        if entry.type == "category":
            categories.append(_fit_category(spec, position, cells, entry.column, notes))
        elif is_image(entry.shape) or (spec.regularization.augment and image_shape(entry.shape)):
            numbers += [_fit_image(spec, position, cells.values)] * cells.values[0].size
        elif entry.type == "date":
            cycles[position] = list(_cycles(cells.values[~np.isnan(cells.values)]))
            numbers += _fit_date(spec, position, entry, cycles[position], cells.values)
        else:
            columns = cells.values.reshape(len(rows), -1).T
            numbers += [_fit_number(spec, position, column.astype(np.float64)) for column in columns]
    return Encoding(
        inputs=inputs,
        cycles=cycles,
        scaling=spec.scaling.inputs,
        numbers=numbers,
        categories=categories,
        target=target,
        constants=CONSTANTS,
    )


def _cycles(times: Values) -> Iterator[float]:
    """The periods that the dates span more than once, and within which they vary."""
    for period in CYCLES.values():
        if len(times) and np.ptp(times) > 1.5 * period and np.ptp(times % period) > 0:
            yield period


def _fit_date(
    spec: Spec, position: int, entry: Input, periods: list[float], times: Values
) -> list[NumberCode]:
    """Nothing here may hang on a value's last digits, which differ between runtimes.

    So no value gets an input of its own, and the sines and cosines stay as they are.
    """
    values = ops.convert_to_numpy(
        numbers_of(entry, periods, CONSTANTS.turnover, ops.convert_to_tensor(times[:, None]))
    )
    smooth: dict[str, Any] = {"frequent": [], "tolerances": []}
    lines = [
        _fit_number(spec, position, each).model_copy(update=smooth) for each in values.T[: 1 + len(periods)]
    ]
    return lines + [NumberCode(input=position, fill=0.0)] * 2 * len(periods)


def _fit_number(spec: Spec, position: int, values: Values) -> NumberCode:
    present = np.clip(values[~np.isnan(values)], -LARGEST_INPUT, LARGEST_INPUT)
    flags_gaps = 0 < len(present) < len(values)
    if not len(present) or np.ptp(present) == 0:
        # The weights of an input that never varied are untrained, so it must not reach them later.
        constant = present[0] if len(present) else 0.0
        return NumberCode(input=position, fill=constant, centre=constant, factor=0.0, flags_gaps=flags_gaps)
    if spec.scaling.inputs == "robust":
        low, centre, high = np.quantile(present, [0.25, 0.5, 0.75])
        spread = high - low or np.ptp(present) / 2
    else:
        centre, spread = present.mean(), present.std()
    code = NumberCode(
        input=position, fill=centre, centre=centre, factor=1 / max(spread, 1e-200), flags_gaps=flags_gaps
    )
    if spec.network.type == "tabular":
        return code.model_copy(update=_rich_codes(present, spec.network.bins, spec.network.frequent_values))
    return code


def _rich_codes(values: Values, bins: int, most_frequent: int) -> dict[str, list[float]]:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= 2:
        return {}
    edges = _edges(distinct, counts, bins)
    commonest = np.argsort(-counts, kind="stable")[:most_frequent]
    # Among many values only a real spike is special. Among few, each may be a code with its own meaning.
    fewest = 5 if len(distinct) <= 2 * most_frequent else max(20, len(values) / 100)
    frequent = np.sort(commonest[counts[commonest] >= fewest])
    spacing = np.diff(distinct, prepend=-np.inf, append=np.inf)
    nearest = np.minimum(spacing[:-1], spacing[1:])[frequent]
    sample = values[:: 1 + len(values) // 10_000, None]
    return {
        "edges": edges.tolist(),
        "levels": np.clip((sample - edges[:-1]) / np.diff(edges), 0, 1).mean(axis=0).tolist(),
        "frequent": distinct[frequent].tolist(),
        "tolerances": np.minimum(1e-6 * np.abs(distinct[frequent]), nearest / 4).tolist(),
    }


def _edges(distinct: Values, counts: NDArray[np.intp], bins: int) -> Values:
    """Quantiles, but a very common value counts for one bin at most, and so leaves bins for the others."""
    if not bins:
        return distinct[:0]
    masses = np.cumsum(np.minimum(counts, counts.sum() / bins))
    bins = min(bins, max(2, int(masses[-1] / FEWEST_ROWS_IN_A_BIN)))
    inner = distinct[np.searchsorted(masses, masses[-1] * np.arange(1, bins) / bins)]
    return np.unique([distinct[0], *inner, distinct[-1]])


def _fit_image(spec: Spec, position: int, pixels: NDArray[Any]) -> NumberCode:
    """All pixels share one scale, so that a picture stays a picture."""
    sample = pixels[:: max(1, pixels.size // 2**22)].astype(np.float64)
    sample = np.clip(sample[~np.isnan(sample)], -LARGEST_INPUT, LARGEST_INPUT)
    centre, spread = (sample.mean(), sample.std()) if len(sample) else (0.0, 0.0)
    return NumberCode(input=position, fill=centre, centre=centre, factor=1 / (spread or 1.0))


def _fit_category(spec: Spec, position: int, cells: Cells, column: str, notes: list[str]) -> CategoryCode:
    counts = np.bincount(cells.values, minlength=len(cells.spellings)).tolist()
    seen = sorted(spelling for spelling, count in zip(cells.spellings, counts, strict=True) if count)
    sizes = Counter[str]()
    for spelling, count in zip(cells.spellings, counts, strict=True):
        sizes[fold(spelling)] += count
    categories = sorted(+sizes, key=lambda category: (-sizes[category], category))
    ranks = {category: rank for rank, category in enumerate(categories, start=1)}
    ranks |= {
        form: ranks[fold(spelling)]
        for spelling in seen
        for form in (spelling, spelling.strip(), spelling.strip().casefold())
    }
    # The reader spells booleans in lower case, however the file had them.
    ranks |= {form: ranks[fold(form)] for form in ("True", "TRUE", "False", "FALSE") if fold(form) in ranks}
    one_hot, embedded = min(len(categories), ONE_HOT_LIMITS[spec.network.type]), 0
    if one_hot < len(categories) and spec.network.type == "tabular":
        embedded = sum(size >= FEWEST_ROWS_TO_EMBED for size in sizes.values())
    elif one_hot < len(categories):
        notes.append(
            f"Only the {one_hot} commonest of {len(categories):,} values of {column!r} are told apart."
        )
    return CategoryCode(
        input=position, ranks=ranks, one_hot=one_hot, embedded=embedded * (embedded > one_hot)
    )
