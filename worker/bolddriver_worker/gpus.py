"""Gives each worker on a machine a GPU of its own, and says why where TensorFlow cannot use it."""

import fcntl
import os
import re
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DEVICES = Path("/dev")
WSL_PROGRAMS = "/usr/lib/wsl/lib"
"""WSL has no `/dev/nvidia*`. Its `/dev/dxg` stands for any maker's card, so only the driver can tell."""
CAUSE = re.compile(
    r"\] (Could not load dynamic library .*|failed call to cuInit.*|Ignoring visible gpu device .*)"
)
MOST_CAUSES = 4


def reserve_gpu(folder: Path) -> bool:
    """Hides all GPUs but one that no other worker of this data directory has; all of them if none is free.

    The reservation is a file lock, which lasts exactly as long as this process. Tells whether it got one.
    """
    identities = _identities()
    present = list(identities) or [str(number) for number, _ in enumerate(DEVICES.glob("nvidia[0-9]*"))]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # As the driver numbers them, and not fastest first.
    cards = present if visible is None else [card.strip() for card in visible.split(",")]
    for card in (card for card in cards if card not in ("", "-1")):
        # Containers share the folder, and each numbers the cards that it sees from 0.
        identity = identities.get(card, card)
        name = f"{socket.gethostname()}-{card}" if identity.isdecimal() else identity
        lock = os.open(folder / f"gpu-{name.replace('/', '-')}.lock", os.O_CREAT, 0o600)
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.environ["CUDA_VISIBLE_DEVICES"] = card
            return bool(present)
        os.close(lock)
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    return False


def _identities() -> dict[str, str]:
    """Each card's UUID by its number, if the driver answers."""
    program = shutil.which("nvidia-smi") or shutil.which("nvidia-smi", path=WSL_PROGRAMS)
    if program is None:
        return {}
    with suppress(OSError, subprocess.TimeoutExpired):
        listing = subprocess.run([program, "-L"], capture_output=True, text=True, timeout=30).stdout
        return dict(re.findall(r"^GPU (\d+): .*\(UUID: (\S+)\)", listing, re.MULTILINE))
    return {}


@contextmanager
def listening_to_cuda() -> Iterator[list[str]]:
    """For the block that starts TensorFlow. Afterwards the list holds its complaints about CUDA."""
    # It names a library that it could not load only in this log.
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "0"
    os.environ.setdefault("TF_CPP_VMODULE", "dso_loader=1")
    causes: list[str] = []
    with tempfile.TemporaryFile() as heard, os.fdopen(os.dup(2), "wb") as errors:
        os.dup2(heard.fileno(), 2)
        try:
            yield causes
        finally:
            os.dup2(errors.fileno(), 2)
            heard.seek(0)
            errors.write(said := heard.read())
            causes += dict.fromkeys(CAUSE.findall(said.decode(errors="replace")))


def advice(causes: list[str]) -> str:
    """For a worker that has a card, and trains on the CPU all the same."""
    said = f" TensorFlow says: {' | '.join(each[:300] for each in causes[:MOST_CAUSES])}" if causes else ""
    return (
        "This machine has an NVIDIA GPU that TensorFlow cannot use, so jobs train on the CPU. Install the "
        f"`gpu` extra (`uv sync --extra gpu`, or `pip install '.[gpu]'`) and a current NVIDIA driver.{said}"
    )
