"""Finds out what a model's training rows were like, which drift and explanations both need to know.

A model keeps two summaries of them in its own files. Its "histograms" count the values of each input, and
drift compares new rows with those. Its "background" is a small sample of rows, from which an explanation
fills in the inputs that it leaves out. Models of release 0.1.0 have neither file. For those, both are
computed from the training data set, if that is still there. They never are for a model whose rows have been
erased.
"""

from contextlib import suppress

from bolddriver_models.serving.background import Background
from bolddriver_models.serving.histograms import Histograms
from bolddriver_models.serving.reports import ROWS_ERASED
from bolddriver_models.validation.samples import sample_rows
from bolddriver_store.errors import NotFound
from bolddriver_store.store import Store
from bolddriver_tables.errors import TableError
from bolddriver_tables.table import Table

from .predictors import Loaded
from .refusals import ProblemCode, Refusal
from .sources import width_of


def histograms_of(store: Store, owner: int, loaded: Loaded) -> Histograms | None:
    """Gives the histograms of the model's inputs, or None if they cannot be had any more."""
    if histograms := store.models.stored(loaded.model).histograms:
        return histograms
    sample = _sample(store, owner, loaded)
    return Histograms.fit(loaded.predictor.encoding, sample) if sample else None


def background_of(store: Store, owner: int, loaded: Loaded) -> Background:
    """Gives the model's background rows, and refuses the request if they cannot be had any more."""
    refuse_if_erased(loaded)
    if background := store.models.stored(loaded.model).background:
        return background
    if sample := _sample(store, owner, loaded):
        return Background.choose(loaded.predictor.encoding, sample)
    raise Refusal(
        ProblemCode.CONFLICT,
        "This model is from a release that kept no training rows to explain by, and its training data set is "
        "gone. Upload those rows again, and post a job with `init_from` and `epochs: 0`, or train afresh.",
    )


def refuse_if_erased(loaded: Loaded) -> None:
    if loaded.model.card.rows_erased:
        raise Refusal(
            ProblemCode.CONFLICT,
            f"{ROWS_ERASED} Reasons and effects need such rows. To give it others, post a job on them with "
            "`init_from` and `epochs: 0`, or train afresh.",
        )


def _sample(store: Store, owner: int, loaded: Loaded) -> Table | None:
    """Samples rows of the model's training data set, or gives None if that is deleted or cannot be read."""
    model = loaded.model
    if model.card.rows_erased:
        return None
    with suppress(NotFound, TableError):
        dataset = store.datasets.get(owner, model.card.spec.dataset_id)
        reading = store.datasets.read_like(dataset, model.description, model.columns)
        rows = sample_rows(reading.description.rows, width_of(reading.description, model.columns))
        return store.datasets.rows(reading, model.columns, rows)
    return None
