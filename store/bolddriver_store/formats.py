"""The versions of what is stored. No other code knows an older format than today's.

A row that holds documents, such as a spec, a model's card or a table's description, has a `format` column,
and is rewritten when the store is set up. A blob never changes, so its format is in its folder's name, and it
is upgraded as it is read. Steps work on plain JSON and arrays, which today's classes would refuse.

Until a format is released its steps may grow. After that, raise `FORMAT` and add steps from the released one.
"""

import json
import re
import secrets
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table, func, select

from bolddriver_models.stored import pack_arrays, unpack_arrays

from .errors import SetupError
from .schema import FORMAT, models, readings, work
from .summaries import SUMMARIZED, summarize

Row = dict[str, Any]
ROWS_AT_ONCE = 100


def new_folder(kind: str) -> str:
    return f"{kind}/v{FORMAT}-{secrets.token_hex(12)}"


def format_of(key: str) -> int:
    """Of a folder, or of a blob in one."""
    stated = re.match(r"\w+/v(\d+)-", key)
    return int(stated[1]) if stated else 1


def upgrade_blob(key: str, content: bytes) -> bytes:
    name = key.rpartition("/")[2]
    for format in range(format_of(key), FORMAT):
        if step := BLOB_STEPS.get((name, format)):
            content = step(content)
    return content


def upgrade_data_dir(folder: Path) -> None:
    """Format 1 read the folder's path as a URL, and so kept its database where a `?` cut that short."""
    database, misplaced = folder / "bolddriver.db", Path(str(folder).partition("?")[0])
    was_used = (folder / "broker.db").exists()
    if was_used and misplaced.is_file() and not database.exists():
        copy = folder / "bolddriver.db-copy"
        with closing(sqlite3.connect(misplaced)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
        copy.rename(database)


def upgrade_rows(connection: Connection) -> None:
    for table in (readings, models, work):
        if (connection.scalar(select(func.max(table.c.format))) or 0) > FORMAT:
            raise SetupError(f"The database belongs to a newer bolddriver: this one knows format {FORMAT}.")
        outdated = table.select().where(table.c.format < FORMAT).limit(ROWS_AT_ONCE)
        while rows := connection.execute(outdated).all():
            for row in rows:
                _upgrade_row(connection, table, row._asdict())


def _upgrade_row(connection: Connection, table: Table, row: Row) -> None:
    for format in range(row["format"], FORMAT):
        if step := ROW_STEPS.get((table.name, format)):
            step(row, connection)
    if table.name in SUMMARIZED:
        row["summary"] = summarize(table.name, row)
    connection.execute(table.update().where(table.c.id == row["id"]), row | {"format": FORMAT})


# From format 1, in which these were constants of the code.

CONSTANTS_OF_1 = {
    "largest_scaled": 1e6,
    "largest_unscaled": 1e15,
    "soft_limit": 3.0,
    "turnover": 150.5,
    "code_height": 0.3,
    "embedding_size": 8,
    "scale_gain": 6.0,
    "bias_gain": 0.1,
    "embedding_gain": 0.3,
}


def _encoding_from_1(content: bytes) -> bytes:
    return json.dumps(json.loads(content) | {"constants": CONSTANTS_OF_1}).encode()


def _checkpoint_from_1(content: bytes) -> bytes:
    """A sweep's trial holds its own checkpoint. What is damaged is left for the engine to refuse."""
    try:
        arrays: dict[str, Any] = unpack_arrays(content)
    except Exception:
        return content
    for trial in arrays.keys() & {"first", "current"}:
        if arrays[trial].size:
            arrays[trial] = np.frombuffer(_checkpoint_from_1(arrays[trial].tobytes()), np.uint8)
    return pack_arrays(arrays | {"constants": json.dumps(CONSTANTS_OF_1)})


# By a blob's or a table's name, and the format that the step starts from. A row is changed in place.
BLOB_STEPS: dict[tuple[str, int], Callable[[bytes], bytes]] = {
    ("encoding", 1): _encoding_from_1,
    ("state", 1): _checkpoint_from_1,
}
ROW_STEPS: dict[tuple[str, int], Callable[[Row, Connection], None]] = {}
