"""Builds the answer that shows an error surface: a model's error on a grid of points around its weights."""

from bolddriver_answers.work import Surface
from bolddriver_store.records import Work

from .jobs import state_of


def show_surface(unit: Work) -> Surface:
    """Builds the answer from the surface's unit of work, whose parent is the model that it belongs to."""
    return Surface.model_validate(
        state_of(unit) | {"model_id": unit.parent_id, "request": unit.request["surface"]}
    )
