"""Limits how many rows one request may have explained, and sets up the explainer for a model.

An explanation gives each input's Shapley value, which takes hundreds of predictions for each input of each
row. So a request that is cheap without `explain` could run for hours with it. Its cost is therefore estimated
first, from the size of the model and the number of rows.
"""

from bolddriver_models.serving.explainer import Explainer, count_steps
from bolddriver_store.store import Store
from bolddriver_tables.wording import count

from ..schemas.models import PredictionRequest
from .predictors import Loaded
from .refusals import ProblemCode, Refusal, blaming
from .training_rows import background_of

MOST_ROWS = 1000
"""No request may have more rows explained, however small the model is."""
MOST_OPERATIONS = 2 * 10**12
"""The multiplications that one request may cost. They take about a minute of one core."""


def check_size(store: Store, owner: int, loaded: Loaded, request: PredictionRequest) -> None:
    """Refuses a request whose explanations would take too long, and says how many rows would do.

    It reads no rows, so the route can call it before the request waits for a thread.
    """
    rows = len(request.rows or ())
    if request.dataset_id is not None:
        with blaming("/dataset_id"):
            rows = store.datasets.get(owner, request.dataset_id).reading.description.rows
    check_rows(loaded, rows)


def check_rows(loaded: Loaded, rows: int) -> None:
    """Refuses to explain this many rows if that would take too long."""
    operations = count_steps(len(loaded.predictor.columns)) * loaded.predictor.operations
    most = min(MOST_ROWS, MOST_OPERATIONS // operations)
    if not most:
        raise Refusal(
            ProblemCode.TOO_LARGE,
            "This model is too large to explain even one row at once. Its `importance` ranks the inputs: "
            "train a smaller one, with the foremost of them as its `inputs`.",
        )
    if rows > most:
        raise Refusal(
            ProblemCode.TOO_LARGE,
            f"This model can explain {count(most, 'row')} at once, and these are {rows:,}. Predict without "
            f"`explain`, and then send the rows that need reasons, up to {most:,} in a request.",
        )


def explainer_for(store: Store, owner: int, loaded: Loaded) -> Explainer:
    """Makes the model's explainer, with the sample of training rows that fills in a left-out input."""
    return Explainer(loaded.predictor, background_of(store, owner, loaded))
