"""Names that stand for models.

An alias's moves are only ever added to. Each also names the move that a rollback would return to, so the
promotions form a stack, and a second rollback goes further back where it might have undone the first.
"""

import re
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, select

from bolddriver_answers.aliases import Action

from .database import Database
from .errors import Changed, Conflict, NotFound
from .paging import Listing, Window
from .schema import alias_moves, aliases, models, owners

NOUN = "alias"
# `latest` is the command line's word for the newest model.
NAME = re.compile(r"(?!(ds|job|swp|mdl|srf)_|latest\Z)[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
MOST_MOVES = 1000
MOST_LISTED_MOVES = 20

# Built once, because it runs for every prediction.
TARGET = select(aliases.c.model_id).where(
    aliases.c.owner_id == bindparam("owner"), aliases.c.name == bindparam("name")
)


@dataclass(frozen=True)
class Move:
    model_id: str
    action: Action
    at: float
    deleted: bool


@dataclass(frozen=True)
class Alias:
    name: str
    model_id: str
    previous_model_id: str | None
    history: list[Move]
    """Newest first."""
    abridged: bool
    created_at: float


def is_alias(reference: str) -> bool:
    """Whether it has the form of one. No id has."""
    return NAME.fullmatch(reference) is not None


def refuse_if_aliased(connection: Connection, model_id: str) -> None:
    if name := connection.scalar(select(aliases.c.name).where(aliases.c.model_id == model_id).limit(1)):
        raise Conflict(f"The alias {name!r} points at this model. Point it at another, or delete the alias.")


def hand_over(connection: Connection, giver: int, taker: int) -> None:
    """The giver's row in `owners` must be locked."""
    _take_turn(connection, taker)
    taken = select(aliases.c.name).where(aliases.c.owner_id == taker).correlate(None)
    clashing = select(aliases.c.name).where(aliases.c.owner_id == giver, aliases.c.name.in_(taken))
    if name := connection.scalar(clashing.limit(1)):
        raise Conflict(
            f"The alias {name!r} is there both with that owner's key and without a key, so nothing was "
            f"handed over. Delete one of the two, with `bolddriver aliases delete {name}`."
        )
    connection.execute(aliases.update().where(aliases.c.owner_id == giver).values(owner_id=taker))


class Aliases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def target(self, owner: int, name: str) -> str | None:
        """The id of the model that it points at, if there is such an alias."""
        with self._database.read() as connection:
            return connection.scalar(TARGET, {"owner": owner, "name": name})

    def resolve(self, owner: int, reference: str) -> str:
        """A model's id, given that or an alias."""
        if not is_alias(reference):
            return reference
        if (model_id := self.target(owner, reference)) is None:
            raise NotFound("model or alias", reference)
        return model_id

    def get(self, owner: int, name: str) -> Alias:
        with self._database.read() as connection:
            alias = _with_history(connection, _find(connection, owner, name))
        if not alias.history:  # It was deleted between the two queries, and its moves with it.
            raise NotFound(NOUN, name)
        return alias

    def page(self, owner: int, window: Window) -> Listing[Alias]:
        query = aliases.select().where(aliases.c.owner_id == owner)
        with self._database.read() as connection:
            rows = window.fetch(connection, query, aliases.c.name, lambda row: row)
            entries = [_with_history(connection, row, MOST_LISTED_MOVES) for row in rows.entries]
        # One without moves was deleted between the two queries.
        return Listing([alias for alias in entries if alias.history], rows.next_before)

    def promote(self, owner: int, name: str, model_id: str, *, replacing: str | None) -> Alias:
        """Raises `Changed` unless it still points at the model `replacing`, or for None does not exist."""
        with self._database.write() as connection:
            _take_turn(connection, owner)
            alias = connection.execute(aliases.select().where(_named(owner, name))).first()
            if (alias and alias.model_id) != replacing or not _hold(connection, owner, model_id):
                raise Changed
            if alias is None:
                new = {
                    "owner_id": owner,
                    "name": name,
                    "model_id": model_id,
                    "created_at": self._database.now,
                }
                alias = connection.execute(aliases.insert().values(new).returning(aliases)).one()
            if model_id == replacing:
                return _with_history(connection, alias)
            return self._move(connection, alias, "promote", model_id, returns_to=alias.last_move)

    def roll_back(self, owner: int, name: str) -> Alias:
        with self._database.write() as connection:
            _take_turn(connection, owner)
            alias = _find(connection, owner, name)
            earlier = _move_before(connection, alias)
            if earlier is None:
                raise Conflict(f"{name!r} has no model before {alias.model_id} to go back to.")
            # Passing over it would put a model to work that nobody has asked for.
            if not _hold(connection, owner, earlier.model_id):
                raise Conflict(
                    f"The model before, {earlier.model_id}, has been deleted. "
                    f"Choose one from the history of {name!r}, and promote it."
                )
            return self._move(connection, alias, "rollback", earlier.model_id, earlier.returns_to)

    def delete(self, owner: int, name: str) -> None:
        # Its model can be deleted only afterwards.
        with self._database.write(frees_room=True) as connection:
            _take_turn(connection, owner)
            connection.execute(aliases.delete().where(aliases.c.seq == _find(connection, owner, name).seq))

    def _move(
        self, connection: Connection, alias: Row[Any], action: Action, model_id: str, returns_to: int | None
    ) -> Alias:
        move = alias_moves.insert().values(
            alias_seq=alias.seq,
            model_id=model_id,
            action=action,
            at=self._database.now,
            returns_to=returns_to,
        )
        last_move = connection.scalar(move.returning(alias_moves.c.seq))
        point = (
            aliases.update().where(aliases.c.seq == alias.seq).values(model_id=model_id, last_move=last_move)
        )
        return _with_history(connection, connection.execute(point.returning(aliases)).one())


def _take_turn(connection: Connection, owner: int) -> None:
    """Changes to one owner's aliases come one at a time, since a new alias has no row to lock."""
    connection.execute(select(owners.c.id).where(owners.c.id == owner).with_for_update(key_share=True))


def _hold(connection: Connection, owner: int, model_id: str) -> bool:
    """Whether the model is there. Deleting it then waits for this transaction, and sees the alias."""
    model = select(models.c.id).where(models.c.id == model_id, models.c.owner_id == owner)
    return connection.scalar(model.with_for_update(read=True)) is not None


def _named(owner: int, name: str) -> ColumnElement[bool]:
    return (aliases.c.owner_id == owner) & (aliases.c.name == name)


def _find(connection: Connection, owner: int, name: str) -> Row[Any]:
    if is_alias(name) and (row := connection.execute(aliases.select().where(_named(owner, name))).first()):
        return row
    raise NotFound(NOUN, name)


def _move_before(connection: Connection, alias: Row[Any]) -> Row[Any] | None:
    returns_to = select(alias_moves.c.returns_to).where(alias_moves.c.seq == alias.last_move).correlate(None)
    return connection.execute(
        alias_moves.select().where(alias_moves.c.seq == returns_to.scalar_subquery())
    ).first()


def _with_history(connection: Connection, alias: Row[Any], most: int = MOST_MOVES) -> Alias:
    """Moves that came after `alias` was read are left out, so that the answer agrees with itself."""
    moves = connection.execute(
        select(*alias_moves.c["model_id", "action", "at"], models.c.id.is_(None).label("deleted"))
        .outerjoin_from(alias_moves, models, models.c.id == alias_moves.c.model_id)
        .where(alias_moves.c.alias_seq == alias.seq, alias_moves.c.seq <= alias.last_move)
        .order_by(alias_moves.c.seq.desc())
        .limit(most + 1)
    ).all()
    earlier = _move_before(connection, alias)
    return Alias(
        name=alias.name,
        model_id=alias.model_id,
        previous_model_id=earlier.model_id if earlier else None,
        history=[Move(**move._asdict()) for move in moves[:most]],
        abridged=len(moves) > most,
        created_at=alias.created_at,
    )
