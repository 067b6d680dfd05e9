"""An encoding for each fold of a backtest, which knows only that fold's past.

A backtest should score each period as a model that was trained just before it would have done. With one
encoding for all folds it does not. The bins of the date would reach into an early fold's future, so its
validation rows would switch on features that were 0 in all its training rows, and whose weights are random.

So each fold's scales, bins, frequent values and categories are fitted to its own training rows. But the folds
train side by side, and their networks must have one shape. The latest fold's encoding gives that *layout*.
Where an earlier fold has fewer features, the spare ones are always 0:

    the latest fold   | day | 16 bins of the day         | shop: A  B  C |
    an earlier fold   | day | 10 bins of the day   0 … 0 | shop: B  A  0 |      Shop C opened later.

All folds are fed the same arrays. They differ only in how those become features.
"""

from itertools import pairwise

import numpy as np

from .columns.base import ColumnCode
from .columns.date import DateColumn
from .encoding import Encoding
from .holidays import NO_DAY
from .numbers import LARGEST_INPUT, NumberCode

UNUSED_NUMBER = NumberCode(fill=0.0, factor=0.0)
"""The code of a number whose features are all 0."""


def in_layout_of(latest: Encoding, own: Encoding, *, shares_levels: bool) -> Encoding:
    """Rearranges a fold's `own` encoding so that it gives as many features of each kind as `latest` does.

    With `shares_levels`, the bins are centred by the same constants as in `latest`. A packed table needs
    that, since all its rows are unpacked alike. It only shifts what the first layer's biases have to learn.
    """
    inputs = []
    for layout, code in zip(latest.inputs, own.inputs, strict=True):
        pairs = zip(layout.numbers, _numbers_in_place(layout, code), strict=True)
        numbers = tuple(_number_in_layout(*pair, shares_levels) for pair in pairs)
        category = layout.category
        if category and code.category:
            # A value that the fold never saw has rank 0, and so is unknown to it.
            known = code.category.ranks if code.category.one_hot or code.category.embedded else {}
            ranks = {value: known.get(value, 0) for value in category.ranks}
            category = category.model_copy(update={"ranks": ranks})
        changes: dict[str, object] = {"numbers": numbers, "category": category}
        if isinstance(layout, DateColumn) and isinstance(code, DateColumn):
            count = len(layout.holidays)
            changes["holidays"] = (*code.holidays, *[NO_DAY] * count)[:count]
        inputs.append(layout.model_copy(update=changes))
    return Encoding.model_validate(dict(latest) | {"inputs": inputs, "target": own.target})


def _numbers_in_place(layout: ColumnCode, code: ColumnCode) -> list[NumberCode]:
    """Gives the fold's code for each of the layout's numbers. Its dates may not yet span a year, say."""
    if not (isinstance(layout, DateColumn) and isinstance(code, DateColumn)):
        return list(code.numbers)
    time, *seasonal = code.numbers
    count = len(code.periods)
    numbers = [time]
    # The shares of the periods come first, then their sines, and then their cosines.
    for kind in range(3):
        by_period = dict(zip(code.periods, seasonal[kind * count : (kind + 1) * count], strict=True))
        numbers += [by_period.get(period, UNUSED_NUMBER) for period in layout.periods]
    return [
        *numbers,
        *layout.numbers[len(numbers) :],
    ]  # The rest are the holidays' flags, which are all alike.


def _number_in_layout(layout: NumberCode, own: NumberCode, shares_levels: bool) -> NumberCode:
    """Gives the fold's code for a number, with as many bins and frequent values as the layout has."""
    edges, levels = own.edges, own.levels
    if len(edges) > len(layout.edges):
        # This is rare, as the layout comes from more rows. Neighbouring bins are merged.
        kept = np.linspace(0, len(edges) - 1, len(layout.edges)).round().astype(int)
        edges = [edges[place] for place in kept]
        levels = [float(np.mean(levels[start:end])) for start, end in pairwise(kept)]
    frequent = len(layout.frequent)
    return own.model_copy(
        update={
            "flags_gaps": layout.flags_gaps,
            "words": layout.words,
            "edges": _padded_out_of_reach(edges, len(layout.edges)),
            "levels": layout.levels if shares_levels else _padded_with_zeros(levels, len(layout.levels)),
            "frequent": _padded_out_of_reach(own.frequent, frequent),
            "tolerances": _padded_with_zeros(own.tolerances, frequent),
        }
    )


def _padded_out_of_reach(rising: list[float], count: int) -> list[float]:
    """Cuts or pads a list to this length. No input is as large as the padding, so it never matches."""
    return [*rising, *(LARGEST_INPUT * (2 + place) for place in range(count))][:count]


def _padded_with_zeros(values: list[float], count: int) -> list[float]:
    return [*values, *[0.0] * count][:count]
