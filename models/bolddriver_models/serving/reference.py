"""What a model keeps of its training rows, to compare later rows with.

The *histograms* of each column show whether later rows have drifted. The *background* is a few rows against
which a prediction is explained, and over which effect curves are averaged. Both are kept even if the data set
is deleted. They tell of real rows, so no download but a bundle holds them.
"""

from collections.abc import Sequence

from bolddriver_tables.table import Table

from ..core.arrays import Rows
from ..encoding.prepared import TrainingData
from ..evaluation.judged import JudgedRows
from ..validation.samples import sample_rows
from ..validation.splits import training_rows
from .background import Background
from .histograms import Histograms
from .prediction_moments import prediction_moments
from .stored import pack_arrays


def pack_histograms(data: TrainingData) -> bytes:
    """Make the file `histograms`, from a sample of the training rows."""
    _, sample = _sample(data)
    return Histograms.fit(data.encoding, sample).model_dump_json().encode()


def pack_background(data: TrainingData, trained_on: JudgedRows, by_importance: Sequence[str]) -> bytes:
    """Make the file `background`. `trained_on` has the predictions for all training rows."""
    places, sample = _sample(data)
    weights = trained_on.weights[places]
    moments = prediction_moments(
        trained_on.predicted[places], weights, [sample[name] for name in by_importance]
    )
    inputs = {name: sample[name] for name in data.encoding.columns}
    return pack_arrays(Background.choose(data.encoding, inputs, weights, moments)._asdict())


def _sample(data: TrainingData) -> tuple[Rows, Table]:
    """Sample the training rows. Returns their places among all those, and their inputs and targets."""
    table = data.sources[0].table  # Any second source is a validation data set.
    columns = {name: table[name] for name in (*data.encoding.columns, *data.encoding.target.columns)}
    rows = training_rows(data.folds)
    # The more numbers a row holds, the fewer rows are sampled.
    places = sample_rows(len(rows), sum(cells.values[0].size for cells in columns.values()))
    return places, {name: cells.take(rows[places]) for name, cells in columns.items()}
