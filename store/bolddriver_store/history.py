"""Each epoch's entry, kept as the JSON that the API sends on."""

from sqlalchemy import Connection, select

from .schema import history

EPOCHS_PER_ROW = 1000


def append(connection: Connection, work_id: str, after_epoch: int, entries: list[bytes]) -> None:
    """Safe to repeat, as a worker does when it cannot tell whether a commit happened."""
    if not entries:
        return
    truncate(connection, work_id, after_epoch)
    for start in range(0, len(entries), EPOCHS_PER_ROW):
        run = entries[start : start + EPOCHS_PER_ROW]
        row = {
            "work_id": work_id,
            "first_epoch": after_epoch + start + 1,
            "last_epoch": after_epoch + start + len(run),
            "entries": b"\n".join(run).decode(),
        }
        connection.execute(history.insert(), row)


def truncate(connection: Connection, work_id: str, epoch: int) -> None:
    """Forgets what followed `epoch`, at which a report must have ended."""
    connection.execute(history.delete().where(history.c.work_id == work_id, history.c.last_epoch > epoch))


def read(connection: Connection, work_id: str, after_epoch: int, limit: int) -> list[str]:
    last = after_epoch + limit
    rows = connection.execute(
        select(history.c.first_epoch, history.c.entries)
        .where(
            history.c.work_id == work_id,
            history.c.last_epoch.between(after_epoch + 1, last + EPOCHS_PER_ROW),
            history.c.first_epoch <= last,
        )
        .order_by(history.c.last_epoch)
    ).all()
    entries = [entry for row in rows for entry in row.entries.split("\n")]
    return entries[after_epoch + 1 - rows[0].first_epoch :][:limit] if rows else []
