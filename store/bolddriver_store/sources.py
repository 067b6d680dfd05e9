"""Records which data sets each model and each unit of work has read.

A spec names its data sets too, but the database cannot search inside a document. `pruning.py` asks this
table which data sets are still in use, and `erasing.py` asks it who keeps something of a data set's rows.

A model that continues another by `init_from` *inherits* that one's sources, since it takes over the record of
the rows that were trained on. So the trail holds even if the models in between are deleted.
"""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, literal, select, true

from .schema import datasets, models, sources


def note_work(connection: Connection, work_id: str, dataset_ids: Collection[str]) -> None:
    """Records that a unit of work reads these data sets."""
    for id in set(dataset_ids):
        checksum = select(datasets.c.sha256).where(datasets.c.id == id).scalar_subquery()
        row = {"work_id": work_id, "dataset_id": id, "sha256": checksum, "inherited": False}
        connection.execute(sources.insert().values(row))


def note_model(connection: Connection, model_id: str, card: dict[str, Any]) -> None:
    """Records the sources of a model that has just got its row. `card` is its card as JSON."""
    if card.get("rows_erased"):
        return
    for role, dataset_id in named_in(card["spec"]).items():
        own = {"dataset_id": dataset_id, "sha256": (card.get(role) or {}).get("sha256"), "inherited": False}
        connection.execute(sources.insert().values(model_id=model_id, **own))
    if parent_id := card["spec"].get("init_from"):
        # An imported card may name any id, so the parent must be checked to be the same owner's.
        owner = select(models.c.owner_id).where(models.c.id == model_id).correlate(None).scalar_subquery()
        of_parent = (
            select(literal(model_id), sources.c.dataset_id, sources.c.sha256, true())
            .join_from(sources, models)
            .where(models.c.id == parent_id, models.c.owner_id == owner)
        )
        columns = ["model_id", "dataset_id", "sha256", "inherited"]
        connection.execute(sources.insert().from_select(columns, of_parent.distinct()))


def named_in(spec: dict[str, Any]) -> dict[str, str]:
    """Gives the ids of a spec's data sets, each under the name that a card has for its file."""
    validation = spec.get("validation") or {}
    ids = {"training_file": spec.get("dataset_id"), "validation_file": validation.get("dataset_id")}
    return {role: id for role, id in ids.items() if id}
