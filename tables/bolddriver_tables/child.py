"""The process that parses files: each line of input is a request in JSON, and gets one line in answer."""

import gc
import json
import signal
import sys
from pathlib import Path
from typing import Any

from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError, TableTooLarge
from bolddriver_tables.options import Description, ReadLimits, ReadOptions
from bolddriver_tables.reader import read_file


def answer(request: dict[str, Any]) -> dict[str, Any]:
    like = Description(**request["like"]) if request["like"] else None
    context = ReadContext(ReadOptions(**request["options"]), ReadLimits(**request["limits"]), like)
    try:
        description = read_file(Path(request["source"]), Path(request["cache"]), request["filename"], context)
    except TableError as error:
        refusal = {"detail": error.detail, "option": error.option, "column": error.column}
        return {"too_large" if isinstance(error, TableTooLarge) else "refused": refusal}
    except MemoryError:
        return {"too_large": {"detail": "Reading the file takes more memory than the machine has."}}
    except OSError as error:
        return {"os_error": [error.errno, error.strerror]}
    return {"description": description.model_dump()}


def main() -> None:
    # Ctrl-C reaches the whole process group, and it is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Looking for cycles among millions of cells is slow and finds none.
    gc.disable()
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
        gc.collect()


if __name__ == "__main__":
    main()
