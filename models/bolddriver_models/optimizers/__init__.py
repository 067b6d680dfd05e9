"""How the weights move. Each optimizer is in the file named after its `type`, in a class named like its
settings, so adding one changes nothing here."""

from importlib import import_module
from typing import Any

from .method import Clock, Method

__all__ = ["Clock", "Method", "method_for"]


def method_for(settings: Any) -> Any:
    return getattr(import_module(f".{settings.type}", __package__), type(settings).__name__)(settings)
