"""This is the main program of the child process that parses files.

It reads one request in JSON from each line of its input, and prints one line of JSON in answer. `ingest`
writes the requests, and `parser_process` starts and watches the process.
"""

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
    """Read the file that a request names. The answer has one key, which says how that ended.

    The key is `description` on success, or `extent` if the request asks for columns as `written`. Otherwise
    it is `refused`, `too_large` or `os_error`, and the value holds the arguments with which the parent raises
    that error again.
    """
    like = Description(**request["like"]) if request["like"] else None
    context = ReadContext(ReadOptions(**request["options"]), ReadLimits(**request["limits"]), like)
    files = Path(request["source"]), Path(request["cache"]), request["filename"]
    try:
        if "written" in request:
            # PyArrow takes longer to import than a small CSV file takes to read.
            from bolddriver_tables.written.extract import extract

            return {"extent": extract(*files, context, request["written"]).model_dump()}
        description = read_file(*files, context)
    except TableError as error:
        refusal = {"detail": error.detail, "option": error.option, "column": error.column}
        return {"too_large" if isinstance(error, TableTooLarge) else "refused": refusal}
    except MemoryError:
        return {"too_large": {"detail": "Reading the file takes more memory than the machine has."}}
    except OSError as error:
        return {"os_error": [error.errno, error.strerror]}
    return {"description": description.model_dump()}


def main() -> None:
    """Answer requests until the parent closes this process's input."""
    # Ctrl-C reaches the whole process group, and it is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The garbage collector would search millions of cells for cycles in vain, so it runs only between files.
    # Even then it looks only at the objects that the last file made, or the next file would wait for it.
    gc.disable()
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
        gc.collect(0)


if __name__ == "__main__":
    main()
