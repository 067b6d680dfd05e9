"""A job's training history, which has one entry for each epoch, numbered from 1.

Entries are stored as the very JSON that the API sends, so that serving them parses nothing. A small network
can finish an epoch sooner than the database finishes an INSERT. So one row holds a run of epochs, with one
entry on each line. A worker reports its epochs in batches, and each batch starts a new row.
"""

from sqlalchemy import Connection, select

from .schema import history

EPOCHS_PER_ROW = 1000


def append(connection: Connection, work_id: str, after_epoch: int, entries: list[bytes]) -> None:
    """Stores the entries of the epochs that follow `after_epoch`, in place of any that are there.

    So it is safe to repeat, as a worker does when it cannot tell whether its commit went through.
    """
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
    """Deletes the rows that reach past `epoch`. To cut exactly there, a batch must end with that epoch."""
    connection.execute(history.delete().where(history.c.work_id == work_id, history.c.last_epoch > epoch))


def read(connection: Connection, work_id: str, after_epoch: int, limit: int) -> list[str]:
    """Returns up to `limit` entries, as JSON, of the epochs that follow `after_epoch`."""
    last = after_epoch + limit
    rows = connection.execute(
        select(history.c.first_epoch, history.c.entries)
        .where(
            history.c.work_id == work_id,
            # The upper bound follows from the next condition, but only this column has an index.
            history.c.last_epoch.between(after_epoch + 1, last + EPOCHS_PER_ROW),
            history.c.first_epoch <= last,
        )
        .order_by(history.c.last_epoch)
    ).all()
    entries = [entry for row in rows for entry in row.entries.split("\n")]
    return entries[after_epoch + 1 - rows[0].first_epoch :][:limit] if rows else []
