"""The lock that makes one owner's changes happen one after the other."""

from sqlalchemy import Connection, select

from .schema import owners


def take_turn(connection: Connection, owner: int) -> None:
    """Locks the owner's row until the transaction ends. Take it before any other lock.

    All that starts to need something takes it: new work, a promotion, a rollback and an upload. So its holder
    can see what is unneeded, and delete that, without anything coming between.
    """
    connection.execute(select(owners.c.id).where(owners.c.id == owner).with_for_update(key_share=True))
