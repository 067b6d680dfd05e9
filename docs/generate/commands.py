"""Writes docs/commands.md from the command line's own parser."""

from collections.abc import Iterator
from typing import Any

from typer.core import TyperArgument
from typer.main import get_command

from bolddriver.cli.commands import app

from .markdown import document, one_line, table

INTRODUCTION = "Every command, as `--help` describes it. [The command line](cli.md) shows how to use them."
SHARED = ("--url", "--data-dir", "--json")
"""Nearly every command has these options, so the page describes them once."""


def page() -> str:
    """Writes a section for each command, with a table of its arguments and options."""
    commands = dict(_commands("bolddriver", get_command(app)))
    shared = [each for each in commands["bolddriver jobs show"].params if each.opts[0] in SHARED]
    blocks = ["Most commands take these options.", table(("option", "meaning"), map(_row, shared))]
    described = set(map(_row, shared))
    for name, command in commands.items():
        arguments = [_placeholder(each) for each in command.params if _is_argument(each)]
        blocks += [f"## {name}", f"`{' '.join([name, *arguments])}`: {one_line(command.help)}"]
        if rows := [row for row in map(_row, command.params) if row[1] and row not in described]:
            blocks.append(table(("option", "meaning"), rows))
    return document("Commands", INTRODUCTION, *blocks)


def _commands(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    """Finds the commands in a group and in its subgroups, each with its full name."""
    if not hasattr(command, "commands"):
        yield name, command
        return
    for word, subcommand in command.commands.items():
        yield from _commands(f"{name} {word}", subcommand)


def _is_argument(parameter: Any) -> bool:
    return isinstance(parameter, TyperArgument)


def _placeholder(argument: Any) -> str:
    return str(argument.metavar or argument.name.upper())


def _row(parameter: Any) -> tuple[str, str]:
    names = [_placeholder(parameter)] if _is_argument(parameter) else parameter.opts
    meaning = one_line(parameter.help)
    if isinstance(parameter.show_default, str):
        meaning += f" The default is {parameter.show_default}."
    elif parameter.default and not isinstance(parameter.default, bool):
        meaning += f" The default is `{parameter.default}`."
    return ", ".join(f"`{name}`" for name in [*names, *parameter.secondary_opts]), meaning
