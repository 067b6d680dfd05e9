"""From what a person asked for to a spec with every field filled in, or the reason why it cannot work."""

from typing import NamedTuple

from ..results import ModelCard
from ..spec import Spec
from .columns import Outline, assign_roles, check_validation_data, needed_columns
from .conflicts import check_conflicts
from .parent import inherit
from .recipes import fill_in
from .size import JobLimits, check_size

__all__ = ["JobLimits", "Outline", "Resolved", "needed_columns", "resolve"]


class Resolved(NamedTuple):
    spec: Spec
    notes: list[str]
    memory: tuple[int, int]
    """Estimated bytes for the data, and for each network."""


def resolve(
    spec: Spec,
    data: Outline,
    *,
    validation: Outline | None = None,
    parent: ModelCard | None = None,
    limits: JobLimits = JobLimits(),  # noqa: B008
) -> Resolved:
    """Fill in `spec` for this data, or raise `SpecError`. Resolving the result again changes nothing."""
    notes: list[str] = []
    if parent:
        spec = inherit(spec, parent, data, notes)
    roles = assign_roles(spec, data, parent, notes)
    if validation:
        check_validation_data(spec, roles, validation)
    resolved = fill_in(spec, roles, notes)
    check_conflicts(resolved, roles)
    return Resolved(resolved, notes, check_size(resolved, roles, parent, limits))
