"""Gives each worker on a machine a GPU of its own."""

import fcntl
import os
import socket
from contextlib import suppress
from pathlib import Path


def reserve_gpu(folder: Path) -> None:
    """Hides all GPUs but one that no other worker of this data directory has; all of them if none is free.

    The reservation is a file lock, which lasts exactly as long as this process.
    """
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    present = [str(number) for number, _ in enumerate(Path("/dev").glob("nvidia[0-9]*"))]
    cards = present if visible is None else [card.strip() for card in visible.split(",") if card.strip()]
    for card in cards:
        os.environ["CUDA_VISIBLE_DEVICES"] = card
        # Containers share the folder, and each calls its own card 0.
        lock = os.open(
            folder / f"gpu-{socket.gethostname()}-{card.replace('/', '-')}.lock", os.O_CREAT, 0o600
        )
        with suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.close(lock)
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    return None
