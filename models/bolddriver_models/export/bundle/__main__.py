"""The child process that opens uploaded bundles, which `importers.py` starts.

It reads one request in JSON from each line of its input, and prints one line of JSON in answer.
"""

import json
import signal
import sys
import warnings
from pathlib import Path
from typing import Any

from .archive import BundleError, BundleTooLarge
from .opening import BundleLimits, open_bundle


def answer(upload: str, folder: str, limits: list[int]) -> dict[str, Any]:
    """Writes the model's files into `folder`. The answer has one key, which says how that ended."""
    try:
        with Path(upload).open("rb") as file:
            record, files = open_bundle(file, BundleLimits(*limits))
        for name, content in files.items():
            (Path(folder) / name).write_bytes(content)
    except BundleError as error:
        return {"too_large" if isinstance(error, BundleTooLarge) else "refused": str(error)}
    except OSError as error:
        return {"os_error": [error.errno, error.strerror]}
    return {"record": record.model_dump_json()}


def main() -> None:
    """Answers requests until the parent closes this process's input."""
    # Ctrl-C reaches the whole process group, and it is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # NumPy would warn in the server's log of a damaged bundle's numbers.
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        print(json.dumps(answer(**json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
