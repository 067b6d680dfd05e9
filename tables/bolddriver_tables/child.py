"""The process that parses a file: a request as JSON on standard input, and the answer on standard output."""

import gc
import json
import sys
from pathlib import Path
from typing import Any

from bolddriver_tables.errors import TableError, TableTooLarge
from bolddriver_tables.options import Description, ReadLimits, ReadOptions
from bolddriver_tables.raw import Reading
from bolddriver_tables.reader import read_file


def answer(request: dict[str, Any]) -> dict[str, Any]:
    like = Description(**request["like"]) if request["like"] else None
    reading = Reading(ReadOptions(**request["options"]), ReadLimits(**request["limits"]), like)
    try:
        description = read_file(Path(request["source"]), Path(request["cache"]), request["filename"], reading)
    except TableError as error:
        refusal = {"detail": error.detail, "option": error.option, "column": error.column}
        return {"too_large" if isinstance(error, TableTooLarge) else "refused": refusal}
    except MemoryError:
        return {"too_large": {"detail": "Reading the file takes more memory than the machine has."}}
    except OSError as error:
        return {"os_error": [error.errno, error.strerror]}
    return {"description": description.model_dump()}


if __name__ == "__main__":
    # Cells form no cycles, and looking for them among millions of rows takes a third of the time.
    gc.disable()
    json.dump(answer(json.load(sys.stdin)), sys.stdout)
