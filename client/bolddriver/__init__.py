"""A self-hosted service that trains feed-forward networks on tables, and its Python client."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .client import *  # noqa: F403
else:
    # The client loads on first use, so that the command is ready for Ctrl-C before any slow import.
    def __dir__():
        return import_module("bolddriver.client").__all__

    def __getattr__(name):
        if name == "__all__" or name in __dir__():
            return getattr(import_module("bolddriver.client"), name)
        raise AttributeError(f"module 'bolddriver' has no attribute {name!r}")
