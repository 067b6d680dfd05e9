"""Gives each worker on a machine a GPU of its own, and finds out whether it can compute."""

import fcntl
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from bolddriver_store.settings import Settings

DEVICES = Path("/dev")
WSL_PROGRAMS = "/usr/lib/wsl/lib"
"""WSL has no `/dev/nvidia*`. Its `/dev/dxg` stands for any maker's card, so only the driver can tell."""
CAUSE = re.compile(
    r"\] (Could not load dynamic library .*|failed call to cuInit.*|Ignoring visible gpu device .*)"
)
MOST_CAUSES = 4
TRIAL = """
import pathlib, sys
from bolddriver_models.training import device
device.prepare(sys.argv[1], programs=pathlib.Path(sys.argv[2]), gpu=True)
"""
TRIAL_SECONDS = 600
"""For a card that is newer than the backend, the driver may take minutes to compile the backend's kernels."""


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


def find_fault(settings: Settings) -> str | None:
    """Try the reserved card. If it cannot compute, give advice that says why.

    The trial runs in a child process, since a card that the backend was not built for can abort a process or
    hang it, and since a backend that has once seen a card cannot be made to forget it.
    """
    # TensorFlow names a library that it could not load only in this log.
    verbose = {"TF_CPP_MIN_LOG_LEVEL": "0", "TF_CPP_VMODULE": "dso_loader=1"}
    command = [sys.executable, "-c", TRIAL, settings.worker_backend, str(settings.programs_dir)]
    try:
        trial = subprocess.run(
            command,
            env=os.environ | verbose,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=TRIAL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return _advice(settings, [f"It gave no answer in {TRIAL_SECONDS} s."])
    if trial.returncode == 0:
        return None
    last_words = trial.stderr.strip().splitlines()[-1:] or [f"It ended with status {trial.returncode}."]
    return _advice(settings, [*dict.fromkeys(CAUSE.findall(trial.stderr))][:MOST_CAUSES] + last_words)


def _advice(settings: Settings, causes: list[str]) -> str:
    if settings.worker_backend == "jax":
        library, extra, alternative = "JAX", "jax-gpu", ""
    else:
        library, extra = "TensorFlow", "gpu"
        alternative = (
            " If the card is too new for it, try the `jax-gpu` extra with BOLDDRIVER_WORKER_BACKEND=jax."
        )
    return (
        f"This machine has an NVIDIA GPU that {library} cannot use, so jobs train on the CPU. Install the "
        f"`{extra}` extra (`uv sync --extra {extra}`, or `pip install '.[{extra}]'`) and a current NVIDIA "
        f"driver.{alternative} {library} says: {' | '.join(each[:300] for each in causes)}"
    )
