"""Gives each worker on a machine a GPU of its own, and finds out whether that card can compute.

Both happen before the worker imports its backend, TensorFlow or JAX. A backend reads `CUDA_VISIBLE_DEVICES`
only once, so that is the last moment at which cards can be hidden from it.
"""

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
"""The folder in which the Windows Subsystem for Linux keeps `nvidia-smi`.

That system has no `/dev/nvidia*`, and its `/dev/dxg` stands for any maker's card. So only this program can
tell whether there is an NVIDIA card.
"""
CAUSE = re.compile(
    r"(?:Could not load dynamic library|failed call to cuInit|Ignoring visible gpu device|^RuntimeError:).*",
    re.MULTILINE,
)
"""Matches the lines of a backend's log that say why it cannot use a card.

JAX logs the `RuntimeError` of a CUDA library that it cannot load, and goes on without the card.
"""
MOST_CAUSES = 4
"""The advice quotes at most this many of those lines."""
TRIAL = """
import pathlib, sys
from bolddriver_models.training import device
device.prepare(sys.argv[1], programs=pathlib.Path(sys.argv[2]), gpu=True)
"""
"""The program that a child process runs to try the card.

Its arguments are the backend's name and the folder in which compiled programs are kept.
"""
TRIAL_SECONDS = 600
"""How long the trial may take.

For a card that is newer than the backend, the driver may need minutes to compile the backend's kernels.
"""


def reserve_gpu(folder: Path) -> bool:
    """Reserves a GPU that no other worker of this data directory has, and tells whether it got one.

    All other cards are hidden from this process, and every card is if none is free. The reservation is a lock
    on a file in `folder`, the data directory. That file is never closed, so the lock lasts exactly as long as
    this process.
    """
    identities = _identities()
    present = list(identities) or [str(number) for number, _ in enumerate(DEVICES.glob("nvidia[0-9]*"))]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        # CUDA would otherwise number the cards fastest first, and not as the driver does.
        os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"
    cards = present if visible is None else [card.strip() for card in visible.split(",")]
    for card in (card for card in cards if card not in ("", "-1")):
        # Containers share the folder, and each numbers the cards that it sees from 0. So a lock is named
        # for the card's UUID, or else for both the host and the number.
        identity = identities.get(card, card)
        name = f"{socket.gethostname()}-{card}" if identity.isdecimal() else identity
        lock = os.open(folder / f"gpu-{name.replace('/', '-')}.lock", os.O_CREAT, 0o600)
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.environ["CUDA_VISIBLE_DEVICES"] = card
            # The variable may have named a card although none was found on this machine.
            return bool(present)
        os.close(lock)
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    return False


def _identities() -> dict[str, str]:
    """Returns each card's UUID by its number. The result is empty if the driver does not answer."""
    program = shutil.which("nvidia-smi") or shutil.which("nvidia-smi", path=WSL_PROGRAMS)
    if program is None:
        return {}
    with suppress(OSError, subprocess.TimeoutExpired):
        listing = subprocess.run([program, "-L"], capture_output=True, text=True, timeout=30).stdout
        return dict(re.findall(r"^GPU (\d+): .*\(UUID: (\S+)\)", listing, re.MULTILINE))
    return {}


def find_fault(settings: Settings) -> str | None:
    """Tries the reserved card. Returns `None` if it can compute, and otherwise advice that says why not.

    The trial runs in a child process, for two reasons. A card that the backend was not built for can abort a
    process or hang it. And a backend that has once seen a card cannot be made to forget it.
    """
    # TensorFlow names a library that it could not load only if it logs this much.
    verbose = {"TF_CPP_MIN_LOG_LEVEL": "0", "TF_CPP_VMODULE": "dso_loader=1"}
    # JAX would otherwise end each traceback with a remark on its frames, and not with the error.
    verbose["JAX_TRACEBACK_FILTERING"] = "off"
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
    causes = [each for each in dict.fromkeys(CAUSE.findall(trial.stderr)) if each not in last_words]
    return _advice(settings, causes[:MOST_CAUSES] + last_words)


def _advice(settings: Settings, causes: list[str]) -> str:
    """Words the advice for a card that cannot be used: what to install, and what the backend said."""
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
