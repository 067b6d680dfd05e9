"""Checks that the documents and arrays of an uploaded model are such as training could have written.

Pydantic checks each field's type. But the rest of the library also relies on what training guarantees: that
an index is in range, that two lists are equally long, that a count matches what it counts. NumPy would often
broadcast a wrong shape without a word, and one large count could allocate gigabytes. So those rules are
spelled out here, with a function for each file. Each raises `ValueError` with the rule that is broken.

A new field of the encoding that holds an index, a count or an array needs its rule here.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sized
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from pydantic_core import from_json

from bolddriver_tables.options import LONGEST_NAME, LONGEST_VALUE, Description

from ...encoding.columns.base import ColumnCode
from ...encoding.columns.category import ONE_HOT_BESIDE_MEANS
from ...encoding.columns.date import PERIODS, STEP, DateColumn
from ...encoding.encoding import Encoding
from ...encoding.lookup import Lookup
from ...encoding.names import input_names
from ...encoding.numbers import NumberCode
from ...encoding.profiles import Scale
from ...encoding.statistics.code import Statistics
from ...encoding.targets import TargetCode, label_key
from ...encoding.trend.code import Trend
from ...evaluation.error_sizes import SIZE_BINS
from ...evaluation.intervals import Intervals
from ...network.architecture import Architecture
from ...serving.background import MOST_BACKGROUND_ROWS
from ...serving.histograms import MOST_WATCHED_ELEMENTS, Categories, Gaps, Histogram, Histograms, Numbers
from ...serving.reports import ModelCard, ModelRecord
from ...validation.rounded_rows import MOST_COLUMNS

Arrays = Mapping[str, NDArray[Any]]
Document = TypeVar("Document", bound=BaseModel)

FLOATS = ("float32", "float64")
MOST_INHERITED_SOURCES = 100_000
"""Each takes a row in the database. A model that is continued on a new table every hour needs 11 years."""
LARGEST_COUNT = 2**53
MOST_LAYERS = 100
"""A spec allows so many hidden layers, and a cascade so many units."""
NOT_COUNTS = {"classes", "labels", "label", "holidays"}
"""The whole numbers in these fields are neither counts nor indices, and may be negative or huge."""
ID = re.compile(r"[a-z]{1,8}_[0-9a-f]{20}")
SHA256 = re.compile(r"[0-9a-f]{64}")


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def parse(kind: type[Document], text: bytes, context: Any = None) -> Document:
    """Parses a document, in which every number must be finite, and every count between 0 and 2⁵³."""
    document = kind.model_validate(from_json(text, allow_inf_nan=False), context=context)
    _check_numbers(document, "")
    return document


def _check_numbers(value: Any, field: str) -> None:
    # Pydantic reads "NaN" and 1e999 as floats, so this looks at the parsed values and not at the text.
    if isinstance(value, float):
        require(math.isfinite(value), f"`{field}` is not finite")
    elif isinstance(value, int):
        require(field in NOT_COUNTS or 0 <= value <= LARGEST_COUNT, f"`{field}` is out of range")
    elif isinstance(value, BaseModel):
        for name, each in value:
            _check_numbers(each, name)
    elif isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            _check_numbers(each, field)


def _array(
    name: str, array: NDArray[Any], dtypes: Iterable[str], *shape: int | None, gaps: bool = False
) -> NDArray[Any]:
    """Checks an array, and returns it. An axis that is None may have any length. `gaps` allows NaN and ±∞."""
    require(array.dtype.name in dtypes, f"`{name}` has the type {array.dtype}")
    axes = zip(shape, array.shape, strict=False)
    fits = array.ndim == len(shape) and all(wanted in (None, length) for wanted, length in axes)
    require(fits, f"`{name}` has the shape {array.shape}, which does not fit the rest of the model")
    require(gaps or np.isfinite(array).all(), f"`{name}` has a number that is not finite")
    return array


def _only(arrays: Arrays, *names: str) -> None:
    require(
        arrays.keys() <= set(names), f"it has an unknown array, {min(arrays.keys() - names, default='')!r}"
    )


def _is_rising(values: Any) -> bool:
    values = np.asarray(values)
    return bool(np.all(values[1:] > values[:-1]))


def _are_distinct(values: list[Any]) -> bool:
    return len(set(values)) == len(values)


def _have_length(length: int, *lists: Sized) -> bool:
    return all(len(each) == length for each in lists)


def _elements(shape: list[int] | None) -> int:
    return math.prod(shape or [])


# The encoding.


def check_encoding(encoding: Encoding) -> None:
    """Checks the encoding on its own. After that, it has no more features than its text has entries."""
    inputs = encoding.inputs
    require(inputs, "it has no inputs")
    require(_are_distinct([*encoding.columns, *encoding.target.columns]), "it has a column twice")
    # The names become identifiers in the downloads, so they must be such as `input_names` gives.
    names = [code.name for code in inputs]
    require(input_names(names) == names, "an input has a `name` that a download cannot take")
    constants = encoding.constants.model_dump()
    require(all(0 < each <= 1e30 for each in constants.values()), "one of its `constants` is out of range")
    for code in inputs:
        _check_input(code)
    _check_target(encoding.target)
    if encoding.statistics:
        _check_statistics(encoding.statistics, encoding)
    if encoding.trend:
        _check_trend(encoding.trend, encoding)
    if encoding.lookup:
        _check_lookup(encoding.lookup, encoding)
    require(encoding.owners, "it has no features")


def _check_input(code: ColumnCode) -> None:
    which = f"the input {code.column[:100]!r}"
    require(
        bool(code.shape) == (code.type == "array") and all(code.shape or []), f"{which} has a wrong `shape`"
    )
    has_strings = code.dtype == "string"
    require(has_strings == (code.category is not None), f"{which} has a wrong `category`")
    require(code.type == "number" or not code.words, f"{which} cannot have `words`")
    require(has_strings or not (code.is_text or code.has_means), f"{which} cannot have target statistics")
    count = 0 if has_strings else _elements(code.shape)
    if isinstance(code, DateColumn):
        require(set(code.periods) <= set(PERIODS.values()), f"{which} has unknown `periods`")
        require(code.step in (0, STEP), f"{which} has an unknown `step`")
        require(code.periods or not code.holidays, f"{which} has `holidays` without a year")
        count += 3 * len(code.periods) + len(code.holidays)
    # An id that is only looked up has no numbers.
    require(
        len(code.numbers) == count or (not code.numbers and not code.shape), f"{which} has wrong `numbers`"
    )
    for number in code.numbers:
        _check_number(number, len(code.words or ()), which)
    if category := code.category:
        values = len(category.ranks)
        require(all(1 <= rank <= values for rank in category.ranks.values()), f"{which} has wrong `ranks`")
        require(category.one_hot <= max(values, ONE_HOT_BESIDE_MEANS), f"{which} has too large a `one_hot`")
        require(max(category.embedded, category.common) <= values, f"{which} counts values that it lacks")
        require(category.salt is None, f"{which} has a `salt`, as only a download does")
    profile = code.profile
    require(0 <= profile.gap_share <= 1 and 0 <= profile.unseen_share <= 1, f"{which} has a wrong `profile`")
    _check_scale(profile.scale, which)


def _check_scale(scale: Scale | None, which: str) -> None:
    if scale:
        # The logarithm of any float64 is within this.
        has_logarithms = abs(scale.log_mean or 0) <= 750 and 0 <= scale.log_deviation <= 750
        require(scale.count and has_logarithms, f"{which} has a wrong `scale`")


def _check_number(number: NumberCode, words: int, which: str) -> None:
    bins = max(len(number.edges) - 1, 0)
    require(len(number.levels) == bins and _is_rising(number.edges), f"{which} has wrong bins")
    require(len(number.tolerances) == len(number.frequent), f"{which} has wrong `tolerances`")
    require(number.words == words, f"{which} has a wrong count of `words`")


def _check_target(target: TargetCode) -> None:
    require(target.columns and target.outputs, "it has no target")
    if target.classes is not None:
        keys = [*map(label_key, target.classes)]
        require(len(keys) >= 2 and _are_distinct(keys), "`classes` must be two or more different ones")
        require(len(target.columns) == 1 and len(target.guess) == len(keys), "`guess` does not fit `classes`")
        require(target.outputs == len(keys) or (target.outputs, len(keys)) == (1, 2), "`outputs` is wrong")
        require(not (target.labels or target.log_floor or target.is_list), "a classifier has wrong fields")
        require(all(0 <= share <= 1 for share in target.guess), "`guess` does not hold shares")
        return
    values = target.outputs
    by_value: list[Sized] = [target.guess, target.centre, target.spread, target.names]
    optional: list[Sized] = [target.never_negative, target.log_floor, target.deviations]
    by_value += filter(len, optional)
    require(_have_length(values, *by_value), "the target's lists do not have an entry for each of `outputs`")
    require(_are_distinct(target.names) and (target.is_list or values == 1), "the target has wrong `names`")
    require(
        min(*target.spread, *target.log_floor, *target.deviations, 1) > 0, "a target's scale is not above 0"
    )
    if target.labels is not None:
        require([*target.labels] == target.columns == target.names, "`labels` are not those of the targets")
        require(_have_length(2, *target.labels.values()), "a label does not have two values")


def _check_statistics(statistics: Statistics, encoding: Encoding) -> None:
    outcomes = len(statistics.centre)
    require(outcomes and len(statistics.spread) == outcomes, "the statistics have a wrong `spread`")
    require(min(statistics.spread) > 0, "the statistics have a wrong `spread`")
    count = 0
    if text := statistics.text:
        require(text.places and {*text.places} <= encoding.categories.keys(), "`text` has wrong `places`")
        table = _array("table", text.table, FLOATS, len(text.places), None, 1 + outcomes)
        require(table.size and table[:, :, 0].min() >= 0, "`text` has a wrong `table`")
        count += len(text.places) * outcomes
    if means := statistics.means:
        places = {place for pair in means.pairs for place in pair}
        require(places and places <= encoding.categories.keys(), "`means` has wrong `pairs`")
        require(means.radix and len(means.pairs) * means.radix**2 < 2**63, "`means` has a wrong `radix`")
        require(_is_rising(_array("keys", means.keys, ["int64"], None)), "the `keys` of `means` do not rise")
        sums = _array("sums", means.sums, FLOATS, len(means.keys) + 1, 1 + outcomes)
        require(sums[:, 0].min() >= 0, "`means` has a negative count")
        count += len(means.pairs) * (1 + outcomes)
    require(count and len(statistics.numbers) == count, "the statistics have wrong `numbers`")
    for number in statistics.numbers:
        _check_number(number, 0, "a statistic")


def _check_trend(trend: Trend, encoding: Encoding) -> None:
    inputs = encoding.inputs
    is_time = trend.time < len(inputs) and inputs[trend.time].type in ("number", "date")
    require(is_time and not encoding.target.vocabulary, "the `trend` has a wrong `time`")
    require(trend.series in (None, *encoding.categories), "the `trend` has a wrong `series`")
    rows = 1 if trend.series is None else 1 + len(encoding.categories[trend.series].ranks)
    require(trend.slopes and trend.fade >= 0 and trend.least_factor > 0, "the `trend` is out of range")
    for table in trend.slopes.values():
        require(len(table) == rows and _have_length(encoding.target.outputs, *table), "`slopes` are wrong")


def _check_lookup(lookup: Lookup, encoding: Encoding) -> None:
    require(lookup.places and max(lookup.places) < len(encoding.inputs), "the `lookup` has wrong `places`")
    width = sum(_elements(encoding.inputs[place].shape) for place in lookup.places)
    require(len(lookup.scales) == width, "the `lookup` has wrong `scales`")
    values = len(encoding.target.guess)
    require(lookup.counts in (1, values) and lookup.prior_rows > 0, "the `lookup` is out of range")
    require(
        _is_rising(_array("keys", lookup.keys, ["int64"], None)), "the `keys` of the `lookup` do not rise"
    )
    sums = _array("sums", lookup.sums, FLOATS, len(lookup.keys), lookup.counts + values)
    require(np.all(sums[:, : lookup.counts] >= 0), "the `lookup` has a negative count")


# The record.


def check_record(record: ModelRecord, encoding: Encoding) -> None:
    # Ids go into the dashboard's addresses.
    spec = record.card.spec
    validated_on = spec.validation.dataset_id if spec.validation else None
    inherited = record.inherited_sources
    ids = (
        record.job_id,
        spec.dataset_id,
        spec.init_from,
        validated_on,
        *(each.dataset_id for each in inherited),
    )
    require(all(each is None or ID.fullmatch(each) for each in ids), "it has a malformed id")
    # These go into the database as text, in which PostgreSQL allows no NUL, and some into its indexes.
    files = filter(None, (record.card.training_file, record.card.validation_file))
    checksums = [file.sha256 for file in files] + [
        each.sha256 for each in inherited if each.sha256 is not None
    ]
    require(all(map(SHA256.fullmatch, checksums)), "a file has a malformed `sha256`")
    require(len(inherited) <= MOST_INHERITED_SOURCES, "it names too many data sets of earlier models")
    name = record.dataset_name or ""
    require("\0" not in name and len(name) <= LONGEST_NAME, "`dataset_name` is no name")
    _check_card(record.card, encoding)
    _check_description(record.description, encoding)


def _check_card(card: ModelCard, encoding: Encoding) -> None:
    """Checks that the card and its spec tell of the model that the encoding is for."""
    spec, target = card.spec, encoding.target
    ours, theirs = (
        [(each.column, each.name, each.type, each.shape) for each in inputs]
        for inputs in (card.inputs, encoding.inputs)
    )
    require(ours == theirs and list(spec.inputs) == encoding.columns, "its inputs are not the encoding's")
    require(list(spec.targets) == target.columns, "its target is not the encoding's")
    require(
        (card.classes, card.labels) == (target.classes, target.labels), "its classes are not the encoding's"
    )
    task = "classification" if target.classes else "multilabel" if target.labels else "regression"
    require(card.task == spec.task == task, "its task is not the encoding's")
    named = {*spec.monotone, *(each.column for each in card.importance)}
    require(named <= set(encoding.columns), "`importance` or `monotone` has a column that is no input")
    for metrics in filter(None, (card.metrics.train, card.metrics.validation)):
        require(metrics.rows, "its metrics are of no rows")
        if (matrix := metrics.confusion_matrix) is not None:
            require(_have_length(len(card.classes or ()), matrix, *matrix), "a confusion matrix is misshapen")
        require((metrics.per_target or {}).keys() <= set(target.names), "`per_target` has an unknown target")


def _check_description(description: Description, encoding: Encoding) -> None:
    """Checks that a table which is read as the training table was has the columns that the model takes."""
    columns = {column.name: column for column in description.columns}
    require(len(columns) == len(description.columns), "its table has a column twice")
    require(
        all(0 < len(name) <= 2 * LONGEST_NAME for name in columns), "a column's name is empty or too long"
    )
    for column in description.columns:
        has_shape = bool(column.shape) == (column.type == "array") and all(column.shape or [])
        require(has_shape, f"the column {column.name[:100]!r} has a wrong `shape`")
    for code in encoding.inputs:
        column = columns[code.column]
        fits = column.type in code.accepts and column.shape == code.shape
        require(fits, f"the column {column.name[:100]!r} is not of its input's type")
    targets = [columns[name] for name in encoding.target.columns]
    if encoding.target.vocabulary:
        require(all(column.type != "array" for column in targets), "an array cannot hold classes")
    else:
        values = sum(_elements(column.shape) for column in targets if column.type in ColumnCode.accepts)
        require(values == encoding.target.outputs, "the target's columns do not hold the predicted values")
    for notation in description.notations.values():
        require((notation.padded_to or 0) <= LONGEST_VALUE, "`padded_to` is out of range")
        require((notation.latest_year or 0) <= 9999, "`latest_year` is out of range")


# The other files.


def check_weights(arrays: Arrays, card: ModelCard, encoding: Encoding) -> None:
    _only(arrays, "weights", "hidden", "l2", "noise", "root")
    hidden = _array("hidden", arrays["hidden"], ["int64"], None)
    require(
        len(hidden) <= MOST_LAYERS and np.all(hidden > 0), "`hidden` has too many layers, or an empty one"
    )
    architecture = Architecture.of(card.spec, encoding, tuple(hidden.tolist()))
    _array("weights", arrays["weights"], FLOATS, card.spec.network_count, architecture.size)
    require(card.weight_count == architecture.size, "the card has another `weight_count`")
    require(_array("l2", arrays["l2"], FLOATS) >= 0, "`l2` is negative")
    if arrays.keys() & {"noise", "root"}:
        require(
            card.task == "regression" and card.spec.network_count == 1, "this model can have no posterior"
        )
        require(_array("noise", arrays["noise"], FLOATS) >= 0, "`noise` is negative")
        terms = architecture.shapes[f"kernel_{len(hidden)}"][0] + 1
        root = _array("root", arrays["root"], ["float64"], None, None)
        require(len(root) in (terms, terms + architecture.features), "`root` does not fit the last layer")


def check_seen(arrays: Arrays, card: ModelCard, encoding: Encoding) -> None:
    columns = arrays["columns"]
    require(columns.dtype.kind == "U" and columns.ndim == 1, "`columns` is not a list of names")
    require(len(arrays) == 2 + len(columns), "it does not have an array for each of `columns`")
    "".join(columns.tolist()).encode()  # NumPy's strings can hold what is no character.
    rows = _array("rows", arrays["rows"], ["uint64"], None)
    require(len(rows) and np.all(rows[1:] >= rows[:-1]), "`rows` are empty, or do not rise")
    for place in range(len(columns)):
        _array("groups", arrays[f"groups.{place}"], ["uint64"], None)


def check_seen_numbers(arrays: Arrays, card: ModelCard, encoding: Encoding) -> None:
    _only(arrays, "places", "keys", "values", "digests")
    places = _array("places", arrays["places"], ["int64"], None)
    of_inputs = sum(_elements(code.shape) for code in encoding.inputs if code.type in ("number", "array"))
    numbers = of_inputs + _truth_width(encoding.target)
    require(len(places) and places.min() >= 0 and places.max() < numbers, "`places` are out of range")
    rows = len(_array("keys", arrays["keys"], ["uint64"], None))
    _array("digests", arrays["digests"], ["uint64"], rows)
    _array("values", arrays["values"], ["float32"], rows, min(len(places), MOST_COLUMNS))


def _truth_width(target: TargetCode) -> int:
    return 1 if target.classes else target.outputs


def check_held_out(arrays: Arrays, card: ModelCard, encoding: Encoding) -> None:
    _only(arrays, "rows", "folds", "truth", "predicted", "weights")
    target = encoding.target
    require(card.spec.validation and card.metrics.validation, "the card tells of no validation")
    rows = _array("rows", arrays["rows"], ["int32", "int64"], None)
    require(len(rows) and rows.min() >= 0, "`rows` are out of range")
    _array("folds", arrays["folds"], ["uint8"], len(rows))
    predicted = _array("predicted", arrays["predicted"], FLOATS, len(rows), len(target.guess))
    truth = _array("truth", arrays["truth"], FLOATS, len(rows), _truth_width(target), gaps=True)
    is_gap = np.isnan(truth)
    require(not np.isinf(truth).any() and not is_gap.all(axis=1).any(), "a row has no finite `truth`")
    if target.vocabulary:
        # A label may have the index 2, which stands for a value that the model lacks.
        indices = np.arange(len(target.classes) if target.classes else 3)
        require(np.isin(truth[~is_gap], indices).all(), "`truth` has a class that the model lacks")
        require(predicted.min() >= 0 and predicted.max() <= 1 + 1e-6, "`predicted` are not probabilities")
    if "weights" in arrays:
        require(_array("weights", arrays["weights"], FLOATS, len(rows)).min() > 0, "a weight is not above 0")


def check_intervals(arrays: Arrays, card: ModelCard, encoding: Encoding) -> None:
    _only(arrays, *Intervals._fields)
    require(card.task == "regression", "only a regression has intervals")
    values = encoding.target.outputs
    covariates = _array("covariates", arrays["covariates"], ["int64"], None, 3)
    for place, element, period in covariates.tolist():
        is_input = 0 <= place < len(encoding.inputs)
        fits = is_input and 0 <= element < _elements(encoding.inputs[place].shape) and period >= 0
        require(fits, "`covariates` are out of range")
    # An edge may be infinite, for a bin that is not in use.
    _array("edges", arrays["edges"], FLOATS, len(covariates), SIZE_BINS, gaps=True)
    _array("predicted_edges", arrays["predicted_edges"], FLOATS, values, SIZE_BINS, gaps=True)
    _array("factors", arrays["factors"], FLOATS, values, 1 + len(covariates), SIZE_BINS + 1)
    rows = _array("predicted", arrays["predicted"], FLOATS, values, None).shape[1]
    require(rows, "it has no rows")
    _array("scores", arrays["scores"], FLOATS, values, rows)
    _array("is_zero", arrays["is_zero"], ["bool"], values, rows)
    if "weights" in arrays:
        require(_array("weights", arrays["weights"], FLOATS, values, rows).min() >= 0, "a weight is negative")


def check_background(arrays: Arrays, card: ModelCard, encoding: Encoding) -> None:
    _only(arrays, "cells", "weights")
    weights = _array("weights", arrays["weights"], FLOATS, None)
    require(len(weights) <= MOST_BACKGROUND_ROWS, "it has too many rows")
    require(np.all(weights >= 0) and abs(weights.sum() - 1) < 1e-4, "`weights` are not shares")
    starts = np.cumsum([0, *(_elements(code.shape) for code in encoding.inputs)]).tolist()
    width = starts[-1] + encoding.statistic_count
    cells = _array("cells", arrays["cells"], ["float64"], len(weights), width, gaps=True)
    _array("cells", cells[:, starts[-1] :], ["float64"], None, None)  # A statistic is never a gap.
    for place, category in encoding.categories.items():
        is_position = np.isin(cells[:, starts[place]], np.arange(1 + len(category.ranks)))
        require(is_position.all(), "`cells` has a category that the model lacks")


def check_histograms(histograms: Histograms, encoding: Encoding) -> None:
    require(len(histograms.inputs) == len(encoding.inputs), "it does not have an entry for each input")
    for code, own in zip(encoding.inputs, histograms.inputs, strict=True):
        which = f"the input {code.column[:100]!r}"
        kinds = [each.measure if isinstance(each, Numbers) else each.kind for each in own]
        expected = {
            "text": ["length", "common_words"],
            "category": ["categories"],
            "date": ["date"],
            "number": ["value"],
            "array": ["value"] * min(_elements(code.shape), MOST_WATCHED_ELEMENTS),
        }
        require(kinds == ["gaps", *expected[code.type]], f"{which} has the wrong kinds of histogram")
        for histogram in own:
            require(len(histogram.counts) == _count_bins(histogram, code), f"{which} has wrong `counts`")
            if isinstance(histogram, Numbers):
                is_in_range = all(abs(edge) <= np.finfo(np.float32).max for edge in histogram.edges)
                require(is_in_range and _is_rising(histogram.edges), f"{which} has wrong `edges`")
                require(histogram.element < _elements(code.shape), f"{which} has a wrong `element`")
                _check_scale(histogram.scale, which)
                require(
                    not histogram.scale or histogram.scale.log_mean is not None, f"{which} lacks `log_mean`"
                )
        require(any(own[0].counts), f"{which} has no rows")


def _count_bins(histogram: Histogram, code: ColumnCode) -> int:
    if isinstance(histogram, Gaps):
        require(histogram.words == list(code.words or ()), "its `words` are not the encoding's")
        return 2 + len(histogram.words)
    if isinstance(histogram, Categories):
        assert code.category
        return 1 + len(code.category.ranks)
    return 2 * len(histogram.edges) + 1


ARRAY_CHECKS = {
    "weights": check_weights,
    "seen": check_seen,
    "seen_numbers": check_seen_numbers,
    "held_out": check_held_out,
    "intervals": check_intervals,
    "background": check_background,
}
"""The check of each file that holds arrays."""
