"""What a model keeps of its training rows, to compare later rows with.

The *histograms* of each column show whether later rows have drifted. The *background* is a few rows against
which a prediction is explained. Both are kept even if the data set is deleted. They tell of real rows, so no
download holds them.
"""

from ..encoding.prepared import TrainingData
from ..validation.samples import sample_rows
from ..validation.splits import training_rows
from .background import Background
from .histograms import Histograms
from .stored import pack_arrays


def pack_reference(data: TrainingData) -> dict[str, bytes]:
    """Make the files `histograms` and `background`, from a sample of the training rows."""
    encoding = data.encoding
    table = data.sources[0].table  # Any second source is a validation data set.
    columns = {name: table[name] for name in (*encoding.columns, *encoding.target.columns)}
    rows = training_rows(data.folds)
    # The more numbers a row holds, the fewer rows are sampled.
    rows = rows[sample_rows(len(rows), sum(cells.values[0].size for cells in columns.values()))]
    sample = {name: cells.take(rows) for name, cells in columns.items()}
    return {
        "histograms": Histograms.fit(encoding, sample).model_dump_json().encode(),
        "background": pack_arrays(Background.choose(encoding, sample)._asdict()),
    }
