"""Writes docs/calls.md from the signatures and docstrings of the Python client."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import closing
from enum import Enum
from typing import Any, Unpack, get_args, get_origin

from bolddriver.client import Client, errors

from .markdown import document, table

INTRODUCTION = """\
The methods of [the Python client](client.md). `help(client.predict)` and the like say more, with examples."""
PLUMBING = {"dataset_for", "discard", "follow", "lent_to", "open_predictions"}
"""The client has these methods for the command line and the estimators, and promises them to nobody else."""


def page() -> str:
    """Writes a table for the client, one for each of its collections, and one of its errors."""
    with closing(Client()) as client:  # It connects only when it is first used.
        collections = {
            f"client.{name}": part for name, part in vars(client).items() if _is_collection(name, part)
        }
    blocks = []
    for name, part in {"client": client, **collections}.items():
        blocks += [f"## {name}", table(("call", "what it does"), _methods(part))]
    raised = [each for each in vars(errors).values() if getattr(each, "__module__", "") == errors.__name__]
    rows = ((f"`{each.__name__}`", f"`{each.__bases__[0].__name__}`", _summary(each)) for each in raised)
    blocks += ["## Errors", table(("class", "is a", "meaning"), rows)]
    return document("The client's calls", INTRODUCTION, *blocks)


def _is_collection(name: str, part: object) -> bool:
    return not name.startswith("_") and type(part).__module__.startswith("bolddriver.")


def _methods(part: object) -> Iterator[tuple[str, str]]:
    for name, method in inspect.getmembers(part, inspect.isroutine):
        if not name.startswith("_") and name not in PLUMBING:
            yield f"`{name}({', '.join(_parameters(method))})`", _summary(method)


def _parameters(method: Callable[..., Any]) -> Iterator[str]:
    """Writes the parameters without their types. Keywords that a `TypedDict` declares are spelled out."""
    for parameter in inspect.signature(method).parameters.values():
        if get_origin(parameter.annotation) is Unpack:
            [keywords] = get_args(parameter.annotation)
            yield from (f"{keyword}=" for keyword in keywords.__annotations__)
        else:
            yield str(parameter.replace(annotation=parameter.empty, default=_plain(parameter.default)))


def _plain(default: object) -> object:
    return default.value if isinstance(default, Enum) else default


def _summary(documented: object) -> str:
    """Gives a docstring up to its list of arguments or its example."""
    paragraphs = (inspect.getdoc(documented) or "").split("\n\n")
    return " ".join(each for each in paragraphs if not _is_section(each))


def _is_section(paragraph: str) -> bool:
    return paragraph.partition("\n")[0].endswith(":") or paragraph.startswith((" ", ">>>"))
