"""How a target becomes what a network learns, and how its outputs become predictions again.

A target passes through three forms:

    cells  --read_truth-->  truth  --TargetCode.encode-->  what the output units should give
                            predictions  <--TargetCode.decode--  the network's logits

*Truth* is each row's class index, or its values in their own units. A regression's values are standardised
for training, perhaps after taking logarithms. A class is known by its *label*, which keeps the spelling and
type that it has in the table. The several targets of a `multilabel` task are described in `labels.py`.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from bolddriver_answers.models import Task
from bolddriver_answers.results import Label, MetricName
from bolddriver_tables.normal_form import normalize
from bolddriver_tables.table import Cells, Table

from ..core.arrays import Predicted, RowValues, RowWeights, Truth
from ..core.known_cells import mean_of_known, over_known_cells
from ..core.tensors import Tensor, ops
from ..spec import Spec
from .labels import LabelValues, two_values
from .whole_numbers import meaning_of

LARGEST_EXPONENT = 300.0
"""A logarithm is clipped to this before it is undone, so that even the square of a prediction is finite."""

Vocabulary = list[Label] | LabelValues | None
"""What a target's cells are looked up in: a classifier's classes, or each label's two values. A regression
has none."""


class TargetCode(BaseModel):
    """What was learned about the target. Classifiers have `classes`, and regressions the fields from `centre`
    to `metric`. A `multilabel` model has those fields too, and `labels`.
    """

    columns: list[str]
    outputs: int
    """How many output units the network has."""
    classes: list[Label] | None = None
    labels: LabelValues | None = None
    guess: list[float]
    """The best prediction without inputs: the classes' shares in training, or the `best_constant`."""
    centre: list[float] = []
    """The network learns (value − centre) / spread."""
    spread: list[float] = []
    names: list[str] = []
    """The name of each value that a regression predicts."""
    is_list: bool = False
    """Whether a prediction is a list of values, as it is for several targets or an array."""
    never_negative: list[bool] = []
    """For each value, whether it was never below 0 in training. Its predictions are then clipped at 0."""
    log_floor: list[float] = []
    """It is empty unless the network learns logarithms. Lower values, such as 0, are raised to it."""
    metric: MetricName = "rmse"
    """The metric that matches a regression's loss."""
    deviations: list[float] = []
    """With several targets, each value's standard deviation in the training data set. See `units`."""
    is_rating: bool = False
    """Whether the classes are whole numbers that look like ratings or counts, so that a mean makes sense."""

    @classmethod
    def fit(cls, spec: Spec, table: Table, truth: Truth, weights: RowWeights, classes: Vocabulary) -> Self:
        """Fits the code to `truth` and `weights`, which hold the training rows alone. `table` gives the
        target columns' types and shapes, and shows whether classes are ratings.
        """
        columns = list(spec.targets)
        if isinstance(classes, list):
            shares = np.bincount(truth[:, 0].astype(int), weights, len(classes)) / weights.sum()
            outputs = class_outputs(len(classes), spec.network.output)
            is_rating = _is_on_a_scale(table[columns[0]])
            return cls(
                columns=columns, outputs=outputs, classes=classes, guess=shares.tolist(), is_rating=is_rating
            )
        elements = [(name, element) for name in columns for element in range(table[name].values[0].size)]
        names = [f"{name}_{element}" if table[name].type == "array" else name for name, element in elements]
        is_amount = [table[name].type != "date" for name, _ in elements]  # A date may be before 1970.
        code = cls(
            columns=columns,
            outputs=truth.shape[1],
            labels=classes,
            guess=[],
            names=names,
            is_list=len(columns) > 1 or table[columns[0]].type == "array",
            never_negative=[] if classes else (_is_never_negative(truth) & is_amount).tolist(),
            log_floor=_log_floor(truth).tolist() if spec.scaling.target == "log" else [],
            metric=spec.metric,
        )
        code.guess = code.best_constant(truth, weights).tolist()
        return code.scaled_for(spec, truth, weights)

    def scaled_for(self, spec: Spec, values: Truth, weights: RowWeights) -> Self:
        """Gives a copy whose `centre` and `spread` suit these values, which the network is to learn."""
        centre, spread = over_known_cells(partial(_centre_and_spread, spec), self.transform(values), weights)
        return self.model_copy(update={"centre": centre.tolist(), "spread": spread.tolist()})

    def continued(self, spec: Spec, truth: Truth, weights: RowWeights) -> Self:
        """Gives a copy for a model that goes on to learn from these rows too.

        The scale stays, since the weights rely on it. A value that is now negative is no longer clipped at 0.
        If the spec has another metric, the copy takes that, and a `guess` to suit it.
        """
        code = self.model_copy()
        if self.never_negative:
            code.never_negative = (_is_never_negative(truth) & self.never_negative).tolist()
        if self.classes is None and self.metric != spec.metric:
            code.metric = spec.metric
            code.guess = code.best_constant(truth, weights).tolist()
        return code

    @property
    def vocabulary(self) -> Vocabulary:
        """Gives what `read_truth` needs to read this target's cells."""
        return self.classes or self.labels

    @property
    def main_metric(self) -> MetricName:
        """Names the error that the model is judged by."""
        return "log_loss" if self.classes else main_metric(self.metric, self.columns)

    @property
    def units(self) -> Annotated[NDArray[np.float64], "values"]:
        """Gives what each value is divided by for the main metric, so that no target drowns out the others.

        The scale of training stands in where no deviations were recorded.
        """
        if self.main_metric != "scaled_error":
            return np.ones(self.outputs)
        return np.array(self.deviations or self.spread)

    def with_deviations(self, truth: Truth, weights: RowWeights) -> Self:
        """Gives a copy whose `units` are taken from these rows."""
        if len(self.columns) == 1:
            return self
        deviations = over_known_cells(
            lambda values, own: np.where(np.ptp(values, axis=0) > 0, _deviation(values, own), 1.0),
            truth,
            weights,
        )
        return self.model_copy(update={"deviations": deviations.tolist()})

    def of_value(self, index: int) -> Self:
        """Gives the code of one predicted value, as if that were the only target. A label has two classes."""
        if self.labels:
            name, share = self.names[index], self.guess[index]
            return type(self)(columns=[name], outputs=1, classes=self.labels[name], guess=[1 - share, share])
        by_value = ("guess", "centre", "spread", "names", "never_negative", "log_floor", "deviations")
        own = {field: getattr(self, field)[index : index + 1] for field in by_value}
        return self.model_copy(update=own | {"columns": own["names"], "outputs": 1, "is_list": False})

    def best_constant(self, truth: Truth, weights: RowWeights) -> NDArray[np.float64]:
        """Gives the one prediction that suits all these rows best: the median if `metric` is the absolute
        error, or else the mean, which is geometric if the network learns logarithms.
        """
        if self.metric == "mae":
            return over_known_cells(_median, truth, weights)
        mean = mean_of_known(self.transform(truth), weights)
        return np.exp(mean) if self.log_floor else mean

    def transform(self, values: Truth) -> Truth:
        """Takes logarithms if the network learns those, and otherwise changes nothing."""
        return np.log(np.maximum(values, self.log_floor)) if self.log_floor else values

    def encode(self, truth: Truth, dtype: str) -> Annotated[NDArray[np.floating], "rows outputs"]:
        """Gives what the network's output units should be for these rows. A gap stays NaN."""
        if self.classes is None:
            return ((self.transform(truth) - self.centre) / self.spread).astype(dtype)
        return (truth if self.outputs == 1 else truth == np.arange(self.outputs)).astype(dtype)

    def decode(
        self, logits: Annotated[Tensor, "rows outputs"], output: str
    ) -> Annotated[Tensor, "rows predicted"]:
        """Turns logits into the probabilities of the classes or of the labels, or into values in the target's
        units. `output` names the output activation.
        """
        values = ops.cast(logits, "float64")
        if output == "softmax":
            return ops.softmax(values)
        if output == "sigmoid":
            if self.classes and self.outputs == 1:
                # One logit stands for the second class, so its negative stands for the first.
                values = ops.concatenate([-values, values], axis=1)
            values = 1.0 / (1.0 + ops.exp(-ops.clip(values, -500.0, 500.0)))
        if output == "exponential":
            values = _exp(values)
        if self.labels:
            return values
        if self.classes is None:
            return self._in_own_units(values)
        if output == "linear":
            # Linear outputs aim at 0 and 1 but can overshoot, which a probability must not.
            values = ops.clip(values, 1e-7, 1.0)
        return values / ops.sum(values, axis=1, keepdims=True)

    def expected_rating(self, probabilities: Predicted) -> RowValues:
        """Gives the mean of a rating's classes, weighted by their probabilities."""
        return probabilities @ np.array(self.classes, float)

    def clipped(self, values: Tensor) -> Tensor:
        """Raises to 0 the predictions of those values that were never negative in training."""
        if not any(self.never_negative):
            return values
        return ops.maximum(values, np.where(self.never_negative, 0.0, np.finfo(float).min))

    def _in_own_units(self, values: Tensor) -> Tensor:
        values = values * np.array(self.spread) + np.array(self.centre)
        return _exp(values) if self.log_floor else self.clipped(values)


def main_metric(metric: MetricName, targets: Sequence[str]) -> MetricName:
    """Names the error that a model is judged by, given the metric of its loss and its target columns.

    Several targets may have different units, so their errors are scaled before they are averaged. Errors of
    logarithms have no unit, and the elements of a single array column share one.
    """
    return "scaled_error" if len(targets) > 1 and metric not in ("log_rmse", "log_loss") else metric


def class_outputs(classes: int, output: str) -> int:
    """Tells how many output units a classifier has. One sigmoid is enough for two classes."""
    return 1 if classes == 2 and output == "sigmoid" else classes


def label_key(label: Label) -> str:
    """Spells a label as the key of a JSON object."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def count_classes(cells: Cells) -> dict[Label, int]:
    """Counts the rows of each label, in the order that a model gives its classes.

    Numbers come before words, and each kind is sorted. A column of only "true" and "false" gives booleans.
    """
    if cells.spellings:
        words = count_words(cells)
        by_category = {cells.category(word): rows for word, rows in words.items()}
        if by_category.keys() == {"false", "true"}:
            return {False: by_category["false"], True: by_category["true"]}
        return dict[Label, int](words.items())
    values, rows = np.unique(cells.values[~np.isnan(cells.values)], return_counts=True)
    numbers = values.astype(float).tolist()
    labels = map(int, numbers) if all(number.is_integer() for number in numbers) else numbers
    counts: dict[Label, int] = dict(zip(labels, rows.tolist(), strict=True))
    counts.update(count_words(cells.words).items() if cells.words else ())
    return counts


def count_words(cells: Cells) -> dict[str, int]:
    """Counts the rows of each category, under its commonest spelling."""
    counts = np.bincount(cells.values, minlength=len(cells.spellings)).tolist()
    commonest: dict[str, str] = {}
    words = Counter[str]()
    for spelling, rows in Counter(dict(zip(cells.spellings, counts, strict=True))).most_common():
        if rows and (category := cells.category(spelling)):
            words[commonest.setdefault(category, spelling.strip())] += rows
    return dict(sorted(words.items()))


def place_labels(names: Iterable[str], classes: list[Label]) -> list[int | None]:
    """Gives the index of the class that each name spells, or None. Case counts only if two classes differ in
    nothing else.
    """
    keys = [label_key(label) for label in classes]
    keep_case = len({normalize(key) for key in keys}) < len(keys)
    places = {normalize(key, keep_case): place for place, key in enumerate(keys)}
    return [places.get(normalize(name, keep_case)) for name in names]


def weigh_classes(weights: dict[str, float], classes: list[Label]) -> NDArray[np.float64]:
    """Turns a spec's weights by name into one for each class. A name that is no class has no effect."""
    by_class = np.ones(len(classes))
    for weight, place in zip(weights.values(), place_labels(weights, classes), strict=True):
        if place is not None:
            by_class[place] = weight
    return by_class


def find_vocabulary(
    task: Task, targets: Sequence[str], counts_in: Callable[[str], dict[Label, int]]
) -> Vocabulary:
    """Finds the classes, or each label's values. `counts_in` gives a named column's `count_classes`."""
    if task == "multilabel":
        return {name: two_values(counts_in(name)) or [*counts_in(name)] for name in targets}
    return [*counts_in(targets[0])] if task == "classification" else None


def read_truth(table: Table, columns: Sequence[str], classes: Vocabulary, unknown: float = np.nan) -> Truth:
    """Reads the target columns. A gap gives NaN, and a cell that is none of its `classes` gives `unknown`."""
    if classes is None:
        return np.hstack([_read_values(table[name]) for name in columns])
    if isinstance(classes, dict):
        return np.hstack([read_truth(table, [name], classes[name], unknown) for name in columns])
    cells = table[columns[0]]
    if cells.spellings:
        return _read_words(cells, classes, unknown)[:, None]
    values, rows = np.unique(cells.values.ravel(), return_inverse=True)
    by_value = {label: index for index, label in enumerate(classes)}
    places = np.array([by_value.get(value, unknown) for value in values.tolist()], float)
    in_gaps = _read_words(cells.words, classes, unknown) if cells.words else np.nan
    return np.where(np.isnan(values)[rows], in_gaps, places[rows])[:, None]


def _read_values(cells: Cells) -> Truth:
    """Reads a column of numbers. An array is one cell, so it is a gap if any of its elements is."""
    values = cells.values.reshape(len(cells.values), -1).astype(np.float64)
    return np.where(np.isfinite(values).all(axis=1, keepdims=True), values, np.nan)


def _read_words(cells: Cells, classes: list[Label], unknown: float) -> NDArray[np.float64]:
    """Gives the class index of each cell of a column of words."""
    places = [unknown if place is None else place for place in place_labels(cells.spellings, classes)]
    is_gap = [not cells.category(spelling) for spelling in cells.spellings]
    return np.where(is_gap, np.nan, places)[cells.values]


def has_truth(truth: Truth) -> NDArray[np.bool_]:
    """Flags the rows that have at least one of their targets."""
    return np.logical_not(np.isnan(truth).all(axis=1))


def _is_never_negative(truth: Truth) -> Annotated[NDArray[np.bool_], "values"]:
    return np.logical_not((truth < 0).any(axis=0))


def _exp(values: Tensor) -> Tensor:
    return ops.exp(ops.clip(values, -LARGEST_EXPONENT, LARGEST_EXPONENT))


def _is_on_a_scale(cells: Cells) -> bool:
    """Tells whether the classes are whole numbers that stand for amounts, such as stars."""
    counts = count_classes(cells)
    whole = {label: rows for label, rows in counts.items() if isinstance(label, int)}
    return len(whole) == len(counts) and meaning_of(whole) != "code"


def _log_floor(truth: Truth) -> NDArray[np.float64]:
    """Gives half the least value above 0. Unlike the 1 in log(1 + y), that does not depend on the units."""
    least = truth.min(axis=0, where=truth > 0, initial=np.inf)
    return np.where(np.isfinite(least), least, 1.0) / 2


def _median(values: Truth, weights: RowWeights) -> Annotated[NDArray[np.float64], "values"]:
    """Gives each column's weighted median. As `np.median` does, it takes the midpoint of a tie."""
    lower = np.quantile(values, 0.5, axis=0, weights=weights, method="inverted_cdf")
    upper = -np.quantile(-values, 0.5, axis=0, weights=weights, method="inverted_cdf")
    return (lower + upper) / 2


def _deviation(values: Truth, weights: RowWeights) -> Annotated[NDArray[np.float64], "values"]:
    """Gives each column's weighted standard deviation."""
    return np.sqrt(np.average((values - np.average(values, 0, weights)) ** 2, 0, weights))


def _centre_and_spread(
    spec: Spec, values: Truth, weights: RowWeights
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Chooses the scale so that a network of zeros predicts the best constant, and is off by about 1, unless
    the spec turns scaling off.
    """
    zeros = np.zeros(values.shape[1])
    if spec.scaling.target == "none":
        return zeros, zeros + 1
    if spec.network.output == "exponential":
        # Such an output is 1 for a logit of 0, and never negative. So the values are only divided.
        mean = np.average(values, 0, weights)
        return zeros, np.where(mean > 0, mean, 1.0)
    if spec.metric == "mae":
        centre = _median(values, weights)
        spread = np.average(np.abs(values - centre), 0, weights)
    else:
        centre = np.average(values, 0, weights)
        spread = _deviation(values, weights)
    return centre, np.where(np.ptp(values, axis=0) > 0, spread, 1.0)
