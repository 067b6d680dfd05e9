"""Aliases: names such as `churn` that stand for a model, so that an app need not change when its model does.

A promotion points an alias at a model, and a rollback undoes the last promotion. Both are recorded as moves,
and no move is ever changed. If a rollback simply went to the previous move's model, a second one would undo
the first. So each move has `returns_to`, the move that a rollback from it restores, which makes a stack:

    move   action     model   returns_to
    1      promote    A
    2      promote    B       1
    3      promote    C       2
    4      rollback   B       1            as move 2 did, so that the next rollback gives A
"""

import re
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, select

from bolddriver_answers.aliases import Action
from bolddriver_answers.keys import KeyLabel

from .database import Database
from .errors import AliasMoved, Changed, Conflict, NotFound
from .paging import Listing, Window
from .schema import alias_moves, aliases, models
from .turns import take_turn

NOUN = "alias"
# A name must not look like an id, nor be `latest`, the command line's word for the newest model.
NAME = re.compile(r"(?!(ds|job|swp|mdl|srf)_|latest\Z)[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
MOST_MOVES = 1000
"""How many of its latest moves an alias comes with. In a list, that is `MOST_LISTED_MOVES`."""
MOST_LISTED_MOVES = 20

# Built once, because it runs for every prediction.
TARGET = select(aliases.c.model_id).where(
    aliases.c.owner_id == bindparam("owner"), aliases.c.name == bindparam("name")
)


@dataclass(frozen=True)
class Move:
    """One promotion or rollback, with the model that the alias pointed at afterwards."""

    model_id: str
    action: Action
    at: float
    created_by: dict[str, str | None] | None
    """The id and the name of the key that made the move, if one did."""
    deleted: bool
    """Whether that model has been deleted since."""


@dataclass(frozen=True)
class Alias:
    """An alias with the model that it points at, and its latest moves."""

    name: str
    model_id: str
    previous_model_id: str | None
    """The model that a rollback would return to."""
    history: list[Move]
    """The moves, newest first."""
    abridged: bool
    """Whether older moves were left out of `history`."""
    created_at: float


def is_alias(reference: str) -> bool:
    """Tells whether the text has the form of an alias's name, which no id has."""
    return NAME.fullmatch(reference) is not None


def refuse_if_aliased(connection: Connection, model_id: str) -> None:
    """Raises `Conflict` if any alias points at the model, which must then not be deleted."""
    if name := connection.scalar(select(aliases.c.name).where(aliases.c.model_id == model_id).limit(1)):
        raise Conflict(f"The alias {name!r} points at this model. Point it at another, or delete the alias.")


def hand_over(connection: Connection, giver: int, taker: int) -> None:
    """Gives all of one owner's aliases to another, or raises `Conflict` if both have one of the same name.

    The caller must have locked the giver's row in `owners`.
    """
    take_turn(connection, taker)
    taken = select(aliases.c.name).where(aliases.c.owner_id == taker).correlate(None)
    clashing = select(aliases.c.name).where(aliases.c.owner_id == giver, aliases.c.name.in_(taken))
    if name := connection.scalar(clashing.limit(1)):
        raise Conflict(
            f"The alias {name!r} is there both with that owner's key and without a key, so nothing was "
            f"handed over. Delete one of the two, with `bolddriver aliases delete {name}`."
        )
    connection.execute(aliases.update().where(aliases.c.owner_id == giver).values(owner_id=taker))


class Aliases:
    """Reads, moves and deletes aliases. Each owner has names of their own."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def target(self, owner: int, name: str) -> str | None:
        """Returns the id of the model that an alias points at, or `None` if there is no such alias."""
        with self._database.read() as connection:
            return connection.scalar(TARGET, {"owner": owner, "name": name})

    def resolve(self, owner: int, reference: str) -> str:
        """Returns the model's id that an alias stands for. An id is returned as it is, unchecked."""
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

    def promote(
        self, owner: int, name: str, model_id: str, *, replacing: str | None, by: KeyLabel | None = None
    ) -> Alias:
        """Points an alias at a model, creating the alias if need be.

        `replacing` is the model that the caller saw the alias point at and compared the new one with, or
        `None` if it saw no alias. If that no longer holds, or the new model is gone, this raises `Changed`.
        """
        with self._database.write() as connection:
            take_turn(connection, owner)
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
            return self._move(connection, alias, "promote", model_id, alias.last_move, by)

    def roll_back(
        self, owner: int, name: str, *, expected: str | None = None, by: KeyLabel | None = None
    ) -> Alias:
        """Undoes the last promotion that is still in force. It raises `Conflict` if there is no way back.

        If the model `expected` is given and the alias points at another, it raises `AliasMoved`.
        """
        with self._database.write() as connection:
            take_turn(connection, owner)
            alias = _find(connection, owner, name, expected)
            earlier = _move_before(connection, alias)
            if earlier is None:
                raise Conflict(f"{name!r} has no model before {alias.model_id} to go back to.")
            # Skipping a deleted model would put an older one to work that nobody has asked for.
            if not _hold(connection, owner, earlier.model_id):
                raise Conflict(
                    f"The model before, {earlier.model_id}, has been deleted. "
                    f"Choose one from the history of {name!r}, and promote it."
                )
            return self._move(connection, alias, "rollback", earlier.model_id, earlier.returns_to, by)

    def delete(self, owner: int, name: str, *, expected: str | None = None) -> None:
        """Deletes an alias with its history. The models stay. `expected` is as for `roll_back`."""
        # This must work on a full disk, since the alias keeps its model from being deleted.
        with self._database.write(frees_room=True) as connection:
            take_turn(connection, owner)
            alias = _find(connection, owner, name, expected)
            connection.execute(aliases.delete().where(aliases.c.seq == alias.seq))

    def _move(
        self,
        connection: Connection,
        alias: Row[Any],
        action: Action,
        model_id: str,
        returns_to: int | None,
        by: KeyLabel | None,
    ) -> Alias:
        """Records a move, and points the alias at its model."""
        move = alias_moves.insert().values(
            alias_seq=alias.seq,
            model_id=model_id,
            action=action,
            at=self._database.now,
            returns_to=returns_to,
            created_by=by,
        )
        last_move = connection.scalar(move.returning(alias_moves.c.seq))
        point = (
            aliases.update().where(aliases.c.seq == alias.seq).values(model_id=model_id, last_move=last_move)
        )
        return _with_history(connection, connection.execute(point.returning(aliases)).one())


def _hold(connection: Connection, owner: int, model_id: str) -> bool:
    """Locks the owner's model against deletion, and returns whether it exists.

    A deletion then waits for this transaction, sees the alias, and is refused.
    """
    model = select(models.c.id).where(models.c.id == model_id, models.c.owner_id == owner)
    return connection.scalar(model.with_for_update(read=True)) is not None


def _named(owner: int, name: str) -> ColumnElement[bool]:
    return (aliases.c.owner_id == owner) & (aliases.c.name == name)


def _find(connection: Connection, owner: int, name: str, expected: str | None = None) -> Row[Any]:
    """Returns the alias's row, after checking that it points at the model `expected`, if that is given."""
    if is_alias(name) and (row := connection.execute(aliases.select().where(_named(owner, name))).first()):
        if expected not in (None, row.model_id):
            raise AliasMoved(name, expected, row.model_id)
        return row
    raise NotFound(NOUN, name)


def _move_before(connection: Connection, alias: Row[Any]) -> Row[Any] | None:
    """Returns the move that a rollback would restore, if there is one."""
    returns_to = select(alias_moves.c.returns_to).where(alias_moves.c.seq == alias.last_move).correlate(None)
    return connection.execute(
        alias_moves.select().where(alias_moves.c.seq == returns_to.scalar_subquery())
    ).first()


def _with_history(connection: Connection, alias: Row[Any], most: int = MOST_MOVES) -> Alias:
    """Makes an `Alias` of a row, with up to `most` moves.

    Moves that came after the row was read are left out, so that the history agrees with `model_id`.
    """
    moves = connection.execute(
        select(
            *alias_moves.c["model_id", "action", "at", "created_by"], models.c.id.is_(None).label("deleted")
        )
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
