"""Deciding whether a regression's target has a trend that is worth following, and fitting it.

The candidates are each kind of trend in `code.py`, either with one slope for all rows or with one for each
*series*, which is a value of a category such as a shop. A candidate must pass two tests:

1. It is steady: its slope is several standard errors from 0, by the model in `drift.py`.
2. It wins a backtest: fitted without the latest fifth of the rows, it predicts those better than holding the
   last level does.

Of those that pass, the one with the least error in the backtest is fitted to all the rows.

Only training rows take part. So the rows that score a job have no say in the trend that they judge. A refit
decides again, and its latest fifth is then what the job had held out.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bolddriver_answers.findings import Finding
from bolddriver_tables.table import Table

from ...core.arrays import Mask, Numbering, Rows, RowValues, RowWeights, Truth
from ...core.chi_squared import z_score
from ...core.findings import TrainingFinding
from ...spec import Spec
from ...spec.job import HELD_OUT_SHARE
from ..columns.base import ColumnCode
from ..columns.date import PERIODS
from ..encoding import Encoding
from .code import KINDS, Kind, Trend
from .drift import BySeries, Drift, fit_drift
from .levels import History

LEAST_STANDARD_ERRORS = 3.0
"""A slope is steady from this many standard errors on. About one in a hundred made-up random walks pass."""
# The others are rules of thumb.
SPARE_PERIODS = 10
"""A trend needs so many periods, and one more for each wave of a yearly season."""
REACH = HELD_OUT_SHARE / (1 - HELD_OUT_SHARE)
"""A trend is followed in full for this share of the training span, which is as far as the backtest tried."""
FADE = 0.5
"""After that it levels off, and adds at most what it would in this share of the span."""
MOST_ROWS = 100_000
FEWEST_ROWS = 5000
MOST_CELLS = 2**22
"""A sample of the rows is used, of about this many rows × numbers × targets, and between those two sizes."""
MOST_SERIES = 2000
"""A category with more values gets no slopes of its own."""


class Candidate(NamedTuple):
    """A trend in one predicted value that has passed both tests."""

    kind: Kind
    series: int | None
    slopes: BySeries
    """They are for one span of time. The first is for all rows together."""
    error: float
    """The backtest's mean squared error, as a share of the target's variance."""


def with_fitted_trend(
    spec: Spec, encoding: Encoding, table: Table, truth: Truth, weights: RowWeights, training: Rows
) -> Encoding:
    """Gives the encoding with the trend of these `training` rows, if they have one. Nothing but that trend
    then moves the predictions' level past the last of those rows.

    With `init_from` it is the parent's encoding. That may bring a trend, and its target keeps its scale.
    """
    if spec.init_from and not spec.epochs:
        return encoding
    trend = _fit(spec, encoding, table, truth, weights, training)
    inputs = [*encoding.inputs]
    time = _time_input(spec, encoding)
    for place, code in enumerate(inputs):
        if place == time or (code.numbers and code.numbers[0].most is not None):
            inputs[place] = _held_at_last(code, table[code.column].values[training])
    encoding = encoding.model_copy(update={"trend": trend, "inputs": inputs})
    if trend and not spec.init_from:
        left = encoding.without_trend(truth, table)
        encoding.target = encoding.target.scaled_for(spec, left[training], weights[training])
    return encoding


def trend_findings(encoding: Encoding) -> list[Finding]:
    """Tells the person of the trend that a model follows, if it follows one."""
    trend = encoding.trend
    if not trend or not trend.fade:
        return []
    time = encoding.inputs[trend.time]
    unit, units = (PERIODS["day"], "days") if time.type == "date" else (1.0, f"units of {time.column!r}")
    ahead = trend.bend - trend.last
    changes = []
    for kind, table in trend.slopes.items():
        for name, slopes in zip(encoding.target.names, np.transpose(table) * ahead, strict=True):
            if slopes.any():
                least, most = (_change(kind, each) for each in (slopes.min(), slopes.max()))
                changes.append(f"{name!r} by {least}" + ("" if least == most else f" to {most}"))
    each_series = "" if trend.series is None else f", depending on {encoding.columns[trend.series]!r}"
    detail = (
        f"The target has a steady trend in {time.column!r}, which helped to predict the latest rows. "
        f"In the {ahead / unit:.4g} {units} after the last training row, the model changes "
        f"{' and '.join(changes[:3])}{each_series}. After that the trend levels off."
    )
    return [TrainingFinding.TREND.finding(detail, time.column)]


def _change(kind: Kind, amount: float) -> str:
    if kind == "additive":
        return f"{amount:+.3g}"
    return f"{np.expm1(amount) if kind == 'exponential' else amount:+.1%}"


def _fit(
    spec: Spec, encoding: Encoding, table: Table, truth: Truth, weights: RowWeights, training: Rows
) -> Trend | None:
    inherited = encoding.trend if spec.init_from else None
    if inherited and not spec.trend:
        return _ended(inherited)
    time = inherited.time if inherited else _time_input(spec, encoding)
    if time is None:
        return inherited
    times = table[encoding.columns[time]].values
    dated = training[np.isfinite(times[training])]
    span = np.ptp(times[dated]) if len(dated) else 0
    if not span:
        return inherited
    if inherited and span < (1 - HELD_OUT_SHARE) * (inherited.last - inherited.first):
        return inherited  # A short batch of new rows cannot overrule what a longer history showed.

    first, last = times[dated].min(), times[dated].max()
    # A parent's weights predict the values at its own origin.
    origin = inherited.origin if inherited else last
    size = np.clip(MOST_CELLS // len(encoding.number_codes) // truth.shape[1], FEWEST_ROWS, MOST_ROWS)
    shuffled = np.random.default_rng(0).permutation(dated)
    kinds = KINDS[1:] if spec.scaling.target == "log" or spec.network.output == "exponential" else KINDS
    by_value: list[list[Candidate]] = []
    rows, history = shuffled[:0], None
    for values in truth.T:
        # Each value goes by the rows that have it. Where those are the last one's, so is their history.
        own = np.sort(shuffled[~np.isnan(values[shuffled])][:size])
        if len(own) and not np.array_equal(own, rows):
            cells = {name: table[name].take(own) for name in encoding.columns}
            rows, history = own, History.of(encoding, cells, time, weights[own])
        found = (
            _candidates(encoding, history, values[own], kinds, origin, span) if history and len(own) else ()
        )
        by_value.append([*found])
    chosen = _choose(by_value)
    if not chosen:
        return inherited and _ended(inherited)

    series = next((each.series for each in chosen.values() if each.series is not None), None)
    shape = max(len(each.slopes) for each in chosen.values()), truth.shape[1]
    slopes = {each.kind: np.zeros(shape) for each in chosen.values()}
    for value, each in chosen.items():
        slopes[each.kind][:, value] = each.slopes / span
    return Trend(
        time=time,
        series=series,
        slopes={kind: each.tolist() for kind, each in slopes.items()},
        first=first,
        last=last,
        origin=origin,
        bend=last + REACH * span,
        fade=FADE * span,
    )


def _time_input(spec: Spec, encoding: Encoding) -> int | None:
    """Gives the index of the input along which to look for a trend, if the spec asks for one."""
    order_by = spec.validation.order_by if spec.trend and spec.validation else None
    places = (
        place for place, code in enumerate(encoding.inputs) if code.column == order_by and not code.words
    )
    return next(places, None)


def _held_at_last(code: ColumnCode, times: RowValues) -> ColumnCode:
    """Lets the networks take all later times for the last of these, or for a parent's if that is later.

    Their scaled time would otherwise go on rising, and so carry on a part of any jump or wandering.
    """
    time, *seasons = code.numbers
    known = np.append(times[np.isfinite(times)], time.fill if time.most is None else time.most)
    return code.model_copy(
        update={"numbers": (time.model_copy(update={"most": float(known.max())}), *seasons)}
    )


def _ended(trend: Trend) -> Trend:
    """Stops a parent's trend at its last training time. The earlier part stays, as the weights rely on it."""
    return trend.model_copy(update={"bend": trend.last, "fade": 0.0})


def _choose(by_value: list[list[Candidate]]) -> dict[int, Candidate]:
    """Picks the best candidate for each predicted value that has any, by the index of that value.

    A model has only one column of series, which is that of the best candidate with series.
    """
    best = [min(each, key=lambda each: each.error) for each in by_value if each]
    with_series = [each for each in best if each.series is not None]
    series = min(with_series, key=lambda each: each.error).series if with_series else None
    allowed = ([each for each in own if each.series in (None, series)] for own in by_value)
    return {value: min(own, key=lambda each: each.error) for value, own in enumerate(allowed) if own}


def _candidates(
    encoding: Encoding,
    history: History,
    target: RowValues,
    kinds: tuple[Kind, ...],
    origin: float,
    span: float,
) -> Iterator[Candidate]:
    """Yields the trends of one predicted value that pass both tests."""
    if history.period_count < SPARE_PERIODS + history.waves.shape[1] or not np.ptp(target):
        return
    times = history.by_period((history.times[:, None] - origin) / span)[:, 0]
    waves = history.by_period(history.waves)
    cut = round((1 - HELD_OUT_SHARE) * history.period_count)
    is_late = history.periods >= cut
    groupings: dict[int | None, tuple[Numbering, int]] = {None: (np.zeros(len(target), int), 1)}
    for index, positions in history.categories.items():
        if (count := len(encoding.categories[index].ranks) + 1) <= MOST_SERIES:
            groupings[index] = positions, count

    kinds = tuple(kind for kind in kinds if kind == "additive" or target.min() >= 0)
    scales = {kind != "additive" for kind in kinds}
    expectations = {multiplies: history.expected(target, multiplies=multiplies) for multiplies in scales}
    for place, (series, count) in groupings.items():
        for kind in kinds:
            multiplies = kind != "additive"
            expected = expectations[multiplies]
            levels, has_own = history.levels(target, expected, series, count, multiplies=multiplies)
            if kind == "exponential":
                if not levels.all():
                    continue
                levels = np.log(levels)
            slopes, is_steady = _slopes(kind, fit_drift(levels, times, waves), times[-1], has_own)
            if not is_steady:
                continue

            earlier = fit_drift(levels[:cut], times[:cut], waves[:cut])
            held = earlier.level + waves @ earlier.season
            # Here the slopes are relative to the last level, and so that period is the origin.
            earlier_slopes, _ = _slopes(kind, earlier, 0.0, has_own)
            scale = earlier.level if kind == "proportional" else 1
            followed = held + np.outer(times - times[cut - 1], earlier_slopes * scale)
            errors = []
            for forecast in (held, followed):
                level = (np.exp(forecast) if kind == "exponential" else forecast)[history.periods, series]
                misses = target - (expected * level if multiplies else expected + level)
                errors.append(np.average(misses**2, weights=history.weights * is_late) / target.var())
            if errors[1] < errors[0]:
                yield Candidate(kind, place, slopes, errors[1])


def _slopes(kind: Kind, drift: Drift, last_time: float, has_own: Mask) -> tuple[BySeries, bool]:
    """Gives each series' slope, and whether the slopes are steady. `last_time` is counted from the origin.

    Without series, that asks whether the one slope differs from 0. With them, it asks whether theirs differ
    from the common one. Each is then shrunk towards that, the more so the less sure it is (empirical Bayes).
    """
    slopes, errors = drift.slope, drift.standard_error
    if kind == "proportional":
        at_origin = drift.level - last_time * slopes
        # A series that has died out has no level that a slope could be a share of.
        is_alive = at_origin > errors
        slopes = np.divide(slopes, at_origin, out=np.zeros_like(slopes), where=is_alive)
        errors = np.divide(errors, at_origin, out=np.ones_like(slopes), where=is_alive)
        has_own = has_own & is_alive
    is_steady = bool(abs(slopes[0]) > LEAST_STANDARD_ERRORS * errors[0])
    if len(slopes) == 1:
        return slopes, is_steady

    shrunk = np.full(len(slopes), slopes[0] if is_steady else 0.0)
    differences, variances = (slopes - slopes[0])[has_own], errors[has_own] ** 2 + 1e-100
    if len(differences) < 2:
        return shrunk, False
    between = max(np.mean(differences**2 - variances), 0)
    shrunk[has_own] += differences * between / (between + variances)
    return shrunk, z_score(np.sum(differences**2 / variances), len(differences)) > LEAST_STANDARD_ERRORS
