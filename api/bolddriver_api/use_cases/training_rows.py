"""What a model's training rows were like: from its own files, or else from its training data set."""

from contextlib import suppress

from bolddriver_models.serving.background import Background
from bolddriver_models.serving.histograms import Histograms
from bolddriver_models.validation.samples import sample_rows
from bolddriver_store.errors import NotFound
from bolddriver_store.store import Store
from bolddriver_tables.errors import TableError
from bolddriver_tables.table import Table

from .predictors import Loaded
from .refusals import ProblemCode, Refusal
from .sources import width_of


def histograms_of(store: Store, owner: int, loaded: Loaded) -> Histograms | None:
    if histograms := store.models.stored(loaded.model).histograms:
        return histograms
    sample = _sample(store, owner, loaded)
    return Histograms.fit(loaded.predictor.encoding, sample) if sample else None


def background_of(store: Store, owner: int, loaded: Loaded) -> Background:
    if background := store.models.stored(loaded.model).background:
        return background
    if sample := _sample(store, owner, loaded):
        return Background.choose(loaded.predictor.encoding, sample)
    raise Refusal(
        ProblemCode.CONFLICT,
        "This model is from a release that kept no training rows to explain by, and its training data set is "
        "gone. Upload those rows again, and post a job with `init_from` and `epochs: 0`, or train afresh.",
    )


def _sample(store: Store, owner: int, loaded: Loaded) -> Table | None:
    model = loaded.model
    with suppress(NotFound, TableError):
        dataset = store.datasets.get(owner, model.card.spec.dataset_id)
        reading = store.datasets.read_like(dataset, model.description, model.columns)
        rows = sample_rows(reading.description.rows, width_of(reading.description, model.columns))
        return store.datasets.rows(reading, model.columns, rows)
    return None
