"""Measures drift: how each of a model's inputs in a data set differs from its training rows.

The statistics are in `bolddriver_models.serving.drift`. This module fetches the two sides for it, which are
the data set's rows and the histograms that the model kept, and warns where either is too thin to show much.
"""

from collections.abc import Callable

from bolddriver_answers.drift import Drift
from bolddriver_models.core.findings import InputFinding
from bolddriver_models.serving.drift import compare
from bolddriver_models.serving.reports import ROWS_ERASED
from bolddriver_store.store import Store

from .predictors import Loaded
from .retrying import afresh
from .sources import batches, paced, reading_for
from .training_rows import histograms_of

FEW_ROWS = 50
"""A data set with fewer rows gets a finding, which says that only a large change can show."""


@afresh
def drift(
    store: Store,
    owner: int,
    loaded: Loaded,
    dataset_id: str,
    between: Callable[[], None],
    expected_reading: str | None,
) -> Drift:
    """Compares the data set with the model's training rows, column by column. It needs no target.

    `between` is called before each batch of rows, and may raise to give the work up.
    """
    encoding = loaded.predictor.encoding
    reading, findings = reading_for(
        store,
        owner,
        dataset_id,
        loaded.model.description,
        encoding.columns,
        expected_reading=expected_reading,
    )
    rows = reading.description.rows
    histograms = histograms_of(store, owner, loaded)
    if histograms is None:
        why = "This model is from a release that kept no histograms, and its training data set is gone."
        detail = (
            f"{ROWS_ERASED if loaded.model.card.rows_erased else why} So only another unit, many gaps and "
            "many new categories can show. Train it again to see more."
        )
        findings.append(InputFinding.COARSE_DRIFT.finding(detail))
    elif rows < FEW_ROWS:
        detail = f"With fewer than {FEW_ROWS} rows, only a large change can be told from chance."
        findings.append(InputFinding.FEW_ROWS_FOR_DRIFT.finding(detail))
    columns = compare(encoding, histograms, paced(batches(store, reading, encoding.columns), between))
    return Drift(model_id=loaded.model.id, rows=rows, columns=columns, findings=findings)
