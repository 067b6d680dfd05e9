"""What a job takes over from the model in `init_from`."""

import math
from typing import Any

from ..results import ModelCard
from ..spec import Spec, SpecError
from .columns import Outline
from .recipes import FEWEST_ROWS_TO_SPLIT

# These shape the training that is to come, not the weights that exist.
FREE_NETWORK_FIELDS = ("members", "max_units", "candidates")


def inherit(spec: Spec, parent: ModelCard, data: Outline, notes: list[str]) -> Spec:
    """`spec`, with all that the parent's weights and encoding depend on set as the parent has it."""
    before, given = parent.spec.model_dump(), spec.model_dump(exclude_unset=True)
    _check_columns(spec, parent, data)
    _check_same("/task", given.get("task", before["task"]), before["task"])
    for part in ("network", "scaling"):
        for field, value in given.get(part, {}).items():
            if field not in FREE_NETWORK_FIELDS:
                _check_same(f"/{part}/{field}", value, before[part].get(field))

    validation = given.get("validation", {}) or {}
    names_a_way = any(validation.get(way) for way in ("fraction", "dataset_id", "folds", "order_by"))
    splits = spec.given("validation") or data.rows >= FEWEST_ROWS_TO_SPLIT
    if spec.validation and splits and not names_a_way:
        keeps_folds = 1 < parent.spec.folds <= data.rows and spec.validation.group_by is None
        way = {"folds": parent.spec.folds} if keeps_folds else {"fraction": 0.2}
        given["validation"] = validation = {**validation, **way}
    folds, networks = validation.get("folds") or 1, parent.spec.members
    free = {field: value for field, value in given.get("network", {}).items() if field in FREE_NETWORK_FIELDS}
    network = {**before["network"], "members": networks // math.gcd(networks, folds), **free}
    if unknown := free.keys() - before["network"].keys():
        raise SpecError(f"/network/{min(unknown)}", "The model in `init_from` has no such setting.")
    if folds * network["members"] % networks:
        raise SpecError(
            "/network/members",
            f"The model in `init_from` averages {networks} networks, and each must go on: "
            f"folds × members must be a multiple of {networks}.",
        )
    if spec.dataset_id == parent.spec.dataset_id and spec.validation and not spec.validation.dataset_id:
        notes.append("The model in `init_from` learned from this data set, so validation may flatter it.")
    inherited = {"task": before["task"], "network": network, "scaling": before["scaling"]}
    return Spec.model_validate({"loss": before["loss"], **given, **inherited})


def _check_columns(spec: Spec, parent: ModelCard, data: Outline) -> None:
    _check_same("/target", list(spec.targets), list(parent.spec.targets))
    for entry in parent.inputs:
        if entry.column in spec.ignore:
            raise SpecError("/ignore", f"The model in `init_from` needs {entry.column!r} as an input.")
        column = data.column(entry.column, "/dataset_id", "the data set, but `init_from` takes it")
        if column.shape != entry.shape:
            raise SpecError(
                "/dataset_id",
                f"{column.name!r} has rows of shape {column.shape or []}, "
                f"but the model in `init_from` takes {entry.shape or []}.",
            )


def _check_same(pointer: str, given: Any, inherited: Any) -> None:
    if given != inherited:
        raise SpecError(
            pointer,
            f"The model in `init_from` has {inherited!r} here, not {given!r}. Its weights fit nothing else.",
        )
