"""Serves a model's effect curves, from the background rows and the histograms that it keeps."""

from typing import Any

from bolddriver_answers.effects import Effect
from bolddriver_models.serving.effects import Effects
from bolddriver_store.store import Store
from bolddriver_tables.errors import TableError

from .predictors import Loaded
from .refusals import ProblemCode, Refusal, invalid
from .training_rows import background_of, histograms_of, refuse_if_erased


def effects_of(store: Store, owner: int, loaded: Loaded) -> Effects:
    """Sets up the model's effects, or refuses with a 409 if nothing is left of its training rows."""
    refuse_if_erased(loaded)
    histograms = histograms_of(store, owner, loaded)
    if histograms is None:
        raise Refusal(
            ProblemCode.CONFLICT,
            "Effects are averaged over training rows. This model keeps none, and its data set is gone. "
            "Upload those rows again, and post a job with `init_from` and `epochs: 0`, or train afresh.",
        )
    background = background_of(store, owner, loaded)
    return Effects(loaded.predictor, background, histograms, loaded.model.description)


def effect_of(store: Store, owner: int, loaded: Loaded, column: str, values: list[Any] | None) -> Effect:
    """Computes one column's curve, at these values or else over those of the training rows."""
    effects = effects_of(store, owner, loaded)
    if values is None:
        effect = effects.curve(column)
    else:
        try:
            effect = effects.at(column, values)
        except TableError as error:
            raise invalid("/values", error.detail) from None
    return effect.model_copy(update={"model_id": loaded.model.id})
