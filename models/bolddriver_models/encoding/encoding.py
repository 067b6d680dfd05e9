"""The fitted preprocessing of a model: all that turns a table's columns into a network's features.

It plays the part of scikit-learn's `ColumnTransformer`, and works in two steps:

1. `feed` turns cells into arrays of numbers. It looks up strings, in Python. A *download*, which is the model
   exported as a file, does the same with operations of its own (see `export/`).
2. `encode` turns those arrays into features. It is written on `ops`, so the same code runs on NumPy, and is
   traced into the graphs of the downloads.

An *input* is a column that the model takes, and a *feature* is one of the many values that an input gives the
network. A *code* is the fitted state of one input, number or category, like a fitted transformer. *Target
statistics* are features that were learned from the target: target encodings, and scores for text.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

from numpy.typing import NDArray
from pydantic import BaseModel

from bolddriver_answers.findings import Finding
from bolddriver_tables.table import Cells, Table

from ..core.arrays import Rows, RowWeights, Truth
from ..core.errors import SpecError
from ..core.on_host import on_host
from ..core.settings import one_of, validated_as
from ..core.tensors import Tensor, ops
from ..spec import Spec
from ..spec.job import InputScaling
from . import categories, numbers
from .blocks import Block, ColumnValues, FeatureValues
from .categories import CategoryCode
from .columns import COLUMN_CODES
from .columns.array import image_shape
from .columns.base import ColumnCode
from .columns.date import DateColumn
from .constants import CONSTANTS, Constants
from .lookup import Lookup
from .names import input_names
from .profiles import CellCounts
from .statistics.code import Statistics
from .targets import TargetCode
from .trend.code import Trend


class Image(NamedTuple):
    """Where an input that is an image lies among the features, for augmentation to distort it."""

    start: int
    """The index of the first pixel among the features."""
    height: int
    width: int
    channels: int


class Encoding(BaseModel):
    """The codes of a model's inputs and target.

    A row's features are ordered by kind and not by input: first the target statistics, then the features of
    all numbers, then those of all categories. `owners` leads back from a feature to its input.
    """

    inputs: list[Annotated[ColumnCode, validated_as(one_of(COLUMN_CODES.values()))]]
    scaling: InputScaling
    target: TargetCode
    constants: Constants
    statistics: Statistics | None = None
    """The target encodings and text scores, which `statistics/cross_fitting.py` adds after the rest is
    fitted.
    """
    trend: Trend | None = None
    """A steady trend in the target. The networks learn what is left of the target without it."""
    lookup: Lookup | None = None
    """The targets of known entities or rows, which a finished model blends into its networks' prediction."""

    @classmethod
    def fit(cls, spec: Spec, table: Table, rows: Rows, target: TargetCode, findings: list[Finding]) -> Self:
        """Fits a code for each input to these training `rows`, and adds to `findings`."""
        inputs = []
        looked_up = spec.looked_up_column
        for column, name in zip(spec.inputs, input_names(spec.inputs), strict=True):
            cells = table[column].take(rows)
            shape = list(cells.values.shape[1:]) or None
            is_id = column == looked_up
            # A text column stores none of its cells, so ids that were read as text become a category.
            kind = "category" if is_id and cells.type == "text" else cells.type
            code = COLUMN_CODES[kind](column=column, name=name, type=kind, shape=shape)
            code.fit(cells, spec, findings)
            code.profile = code.describe(cells)
            if is_id and len(spec.inputs) > 1:
                code.hide_from_networks()
            inputs.append(code)
        return cls(inputs=inputs, scaling=spec.scaling.inputs, target=target, constants=CONSTANTS)

    def with_holidays(self, table: Table, rows: Rows, truth: Truth, weights: RowWeights, most: int) -> Self:
        """Gives this encoding with up to `most` holidays for each date, found in these training `rows`."""
        inputs = [code.model_copy() for code in self.inputs]
        for code in inputs:
            if isinstance(code, DateColumn):
                code.add_holidays(table[code.column].take(rows), truth[rows], weights[rows], most)
        return self.model_validate(dict(self) | {"inputs": inputs})

    def with_profiles_of(self, table: Table) -> Self:
        """Gives a copy whose inputs have profiles of this table, for a model that goes on to learn from it.

        A profile is the summary that `inspect` compares new rows with. The features stay as they are.
        """
        inputs = [
            code.model_copy(update={"profile": code.describe(_checked(code, table[code.column]))})
            for code in self.inputs
        ]
        return self.model_copy(update={"inputs": inputs})

    def with_statistics(self, statistics: Statistics) -> Self:
        """Gives this encoding with these statistics. It is built anew, since a copy would keep the cached
        properties.
        """
        return self.model_validate(dict(self) | {"statistics": statistics})

    @property
    def statistic_count(self) -> int:
        """Tells how many of the features, from the first on, are target statistics."""
        return len(self.statistics.numbers) if self.statistics else 0

    @property
    def columns(self) -> list[str]:
        return [code.column for code in self.inputs]

    @cached_property
    def categories(self) -> dict[int, CategoryCode]:
        """Gives the code of each input that is looked up as a category, by the index of that input."""
        return {place: code.category for place, code in enumerate(self.inputs) if code.category}

    @cached_property
    def owners(self) -> list[int]:
        """Gives, for each feature, the index of the input that it comes from."""
        of_numbers = [place for place, code in enumerate(self.inputs) for _ in code.numbers]
        of_categories = list(self.categories)
        owners = list(self.statistics.owners) if self.statistics else []
        for sources in numbers.sources(self.number_codes):
            owners += [of_numbers[each] for each in sources]
        for sources in categories.sources([*self.categories.values()]):
            owners += [of_categories[each] for each in sources]
        return owners

    @cached_property
    def features_by_input(self) -> list[list[int]]:
        """Gives, for each input, the indices of its features."""
        features: list[list[int]] = [[] for _ in self.inputs]
        for place, owner in enumerate(self.owners):
            features[owner].append(place)
        return features

    @property
    def coded(self) -> slice:
        """Gives the range of the features that are bins of numbers, or flags for their frequent values."""
        scaled, flagged, binned, frequent, _ = map(len, numbers.sources(self.number_codes))
        start = self.statistic_count + scaled + flagged
        return slice(start, start + binned + frequent)

    @property
    def image(self) -> Image | None:
        """Finds the first input that can be read as an image, if there is one."""
        for place, code in enumerate(self.inputs):
            if shape := image_shape(code.shape):
                return Image(self.owners.index(place), *shape)
        return None

    def count_rows(self, table: Table) -> int:
        return len(table[self.inputs[0].column].values)

    def chunks(self, table: Table, rows: int) -> Iterator[Table]:
        """Yields the table's input columns, so many rows at a time."""
        for start in range(0, self.count_rows(table), rows):
            yield {name: table[name].take(slice(start, start + rows)) for name in self.columns}

    def feed(self, table: Table) -> list[NDArray[Any]]:
        """Turns the cells into one array of numbers for each input, followed by one of the unscaled
        statistics if there are any.
        """
        columns = [_checked(code, table[code.column]) for code in self.inputs]
        fed = [code.feed(cells) for code, cells in zip(self.inputs, columns, strict=True)]
        return [*fed, self.statistics.look_up(columns, dict(enumerate(fed)))] if self.statistics else fed

    def inspect(self, tables: Iterable[Table], where: str = "") -> list[Finding]:
        """Gives findings on how these batches of rows, taken together, differ from the training rows.

        `where` is a phrase to put after a column's name, such as " of the validation data set".
        """
        later_by_input = [(code, CellCounts()) for code in self.inputs]
        for table in tables:
            for code, later in later_by_input:
                cells = _checked(code, table[code.column])
                later.rows += len(cells.values)
                later.cells += cells.values.size
                code.count(cells, later)
        return [
            each for code, later in later_by_input for each in code.profile.compare(later, code.column, where)
        ]

    def encode(self, inputs: Sequence[Tensor]) -> FeatureValues:
        """Computes the features from a tensor for each array of `feed`."""
        parts = [self.scale_statistics(inputs[-1])] if self.statistics else []
        parts += (block.features() for block in self.blocks(inputs, _join))
        return _join([ops.cast(part, "float32") for part in parts])

    def blocks(self, inputs: Sequence[Tensor], join: Callable[[list[Tensor]], Tensor]) -> Iterator[Block]:
        """Yield all features but the statistics, from what `feed` gave. `join` sets arrays side by side."""
        if self.number_codes:
            # The statistics may follow the inputs, and are left out here.
            fed = zip(self.inputs, inputs, strict=False)
            values = join([code.as_numbers(each, self.constants) for code, each in fed if code.numbers])
            yield from numbers.blocks(self.number_codes, values, self.scaling, self.constants)
        if self.categories:
            positions = join([inputs[place] for place in self.categories])
            yield from categories.blocks([*self.categories.values()], positions)

    def without_trend(self, truth: Truth, table: Table) -> Truth:
        """Takes any trend out of the targets of the table's rows."""
        return self.trend.remove(truth, self._fed_to(self.trend, table)) if self.trend else truth

    @on_host()
    def with_trend(self, values: NDArray[Any], table: Table) -> NDArray[Any]:
        """Puts any trend into what the networks gave for the table's rows. Only `trend_columns` are read."""
        return (
            self.trend.restore(values, self.target, self._fed_to(self.trend, table)) if self.trend else values
        )

    @property
    def trend_columns(self) -> list[str]:
        return [self.inputs[place].column for place in self.trend.places] if self.trend else []

    def _fed_to(self, trend: Trend, table: Table) -> dict[int, NDArray[Any]]:
        return {place: self.inputs[place].feed(table[self.inputs[place].column]) for place in trend.places}

    def scale_statistics(self, values: ColumnValues) -> FeatureValues:
        assert self.statistics
        return numbers.scaled(self.statistics.numbers, values, self.scaling, self.constants)

    @property
    def number_codes(self) -> list[numbers.NumberCode]:
        """Lists the codes of all numbers. A date or an array has several."""
        return [number for code in self.inputs for number in code.numbers]


def _checked(code: ColumnCode, cells: Cells) -> Cells:
    """Returns the cells, or raises `SpecError` if the model takes this column as another type or shape."""
    shape = list(cells.values.shape[1:])
    if cells.type not in code.accepts or shape != (code.shape or []):
        raise SpecError(
            "/dataset_id",
            f"The model takes {code.column!r} as {code.type} of shape {code.shape or []}, "
            f"not {cells.type} of shape {shape}.",
        )
    return cells


def _join(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else ops.concatenate(parts, axis=1)
