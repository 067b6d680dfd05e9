from bolddriver_answers.work import Surface
from bolddriver_store.records import Work

from .jobs import state_of


def show_surface(unit: Work) -> Surface:
    return Surface.model_validate(
        state_of(unit) | {"model_id": unit.parent_id, "request": unit.request["surface"]}
    )
