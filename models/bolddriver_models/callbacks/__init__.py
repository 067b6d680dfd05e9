"""What happens at an epoch's end. Files and classes are named as for the optimizers.

`time_limit` has no file: only the host has a clock, so `Training` keeps it.
"""

from importlib import import_module
from typing import Any

from .callback import Callback


def callback_for(settings: Any, *run: Any) -> Callback:
    return getattr(import_module(f".{settings.type}", __package__), type(settings).__name__)(settings, *run)
