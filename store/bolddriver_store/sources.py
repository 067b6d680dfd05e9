"""Records which data sets each model and each unit of work has read.

A spec names its data sets too, but the database cannot search inside a document. `pruning.py` asks this
table which data sets are still in use, and `erasing.py` asks it who keeps something of a data set's rows.
A row has the file's checksum too, so the file is recognized after its data set is deleted, or on another
server.

A model that continues another by `init_from` *inherits* that one's sources, since it takes over the record of
the rows that were trained on. So the trail holds even if the models in between are deleted. A bundle takes
those sources along, since the earlier models stay behind.
"""

from collections.abc import Collection
from typing import Any

from sqlalchemy import CompoundSelect, Connection, select, union

from bolddriver_models.serving.reports import InheritedSource

from .schema import datasets, models, sources, work


def note_work(connection: Connection, work_id: str, dataset_ids: Collection[str]) -> None:
    """Records that a unit of work reads these data sets."""
    for id in set(dataset_ids):
        checksum = select(datasets.c.sha256).where(datasets.c.id == id).scalar_subquery()
        row = {"work_id": work_id, "dataset_id": id, "sha256": checksum, "inherited": False}
        connection.execute(sources.insert().values(row))


def note_model(
    connection: Connection, model_id: str, card: dict[str, Any], imported: Collection[InheritedSource] = ()
) -> None:
    """Records the sources of a model that has just got its row.

    `card` is its card as JSON, and `imported` are the inherited sources that its bundle lists.
    """
    if card.get("rows_erased"):
        return
    for role, dataset_id in named_in(card["spec"]).items():
        own = {"dataset_id": dataset_id, "sha256": (card.get(role) or {}).get("sha256"), "inherited": False}
        connection.execute(sources.insert().values(model_id=model_id, **own))
    inherited = {(each.dataset_id, each.sha256) for each in imported}
    if parent_id := card["spec"].get("init_from"):
        # An imported card may name any id, so the parent must be checked to be the same owner's.
        owner = select(models.c.owner_id).where(models.c.id == model_id).correlate(None).scalar_subquery()
        of_parent = (
            select(sources.c.dataset_id, sources.c.sha256)
            .join_from(sources, models)
            .where(models.c.id == parent_id, models.c.owner_id == owner)
        )
        inherited.update((id, checksum) for id, checksum in connection.execute(of_parent))
    if inherited:
        rows = [{"dataset_id": id, "sha256": checksum} for id, checksum in inherited]
        connection.execute(sources.insert().values(model_id=model_id, inherited=True), rows)


def inherited_by(connection: Connection, model_id: str) -> list[InheritedSource]:
    """Lists the sources that a model has from earlier ones, in an order that is the same on any server."""
    query = select(*sources.c["dataset_id", "sha256"]).where(
        sources.c.model_id == model_id, sources.c.inherited
    )
    found = [InheritedSource(**row._asdict()) for row in connection.execute(query)]
    return sorted(found, key=lambda each: (each.dataset_id, each.sha256 or ""))


def checksums_of(owner: int, dataset_id: str) -> CompoundSelect[Any]:
    """Selects the checksum of an owner's data set, even of a deleted one that something has read.

    It selects a null if the checksum is not known, and nothing if the data set is not.
    """
    stored = select(datasets.c.sha256).where(datasets.c.id == dataset_id, datasets.c.owner_id == owner)
    remembered = select(sources.c.sha256).where(sources.c.dataset_id == dataset_id)
    return union(
        stored, *(remembered.join(table).where(table.c.owner_id == owner) for table in (models, work))
    )


def ids_of(owner: int, checksums: Collection[str | None]) -> CompoundSelect[Any]:
    """Selects the ids that an owner's files with these checksums have, or had when something read them."""
    stored = select(datasets.c.id).where(datasets.c.sha256.in_(checksums), datasets.c.owner_id == owner)
    have_read = select(sources.c.dataset_id).where(sources.c.sha256.in_(checksums))
    return union(
        stored, *(have_read.join(table).where(table.c.owner_id == owner) for table in (models, work))
    )


def named_in(spec: dict[str, Any]) -> dict[str, str]:
    """Gives the ids of a spec's data sets, each under the name that a card has for its file."""
    validation = spec.get("validation") or {}
    ids = {"training_file": spec.get("dataset_id"), "validation_file": validation.get("dataset_id")}
    return {role: id for role, id in ids.items() if id}
