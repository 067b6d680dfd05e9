"""The `bolddriver prune` command, which lists and deletes what is old and unneeded."""

from typing import Annotated

import typer
from rich.filesize import decimal

from bolddriver_answers.cleaning import Pruning

from .options import AsJson, DataDir, Url, connect
from .output import print_json, print_table, say, tell

NOUNS = {"model": "model", "job": "job", "sweep": "sweep", "dataset": "data set"}


def prune(
    older_than: Annotated[str, typer.Option(metavar="AGE", help="Such as 12h, 30d or 8w.")],
    yes: Annotated[bool, typer.Option("--yes", help="Delete it. Without this, it is only listed.")] = False,
    limit: Annotated[int, typer.Option(min=0, help="How many of each kind to list. All are counted.")] = 1000,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """List what is old and that no alias, rollback or unfinished work needs, or delete it."""
    with connect(url, data_dir) as client:
        pruning = client.prune(older_than, delete=yes, limit=limit)
    (print_json if as_json else _describe)(pruning)


def _describe(pruning: Pruning) -> None:
    total = sum(pruning.counts.values())
    if not total:
        say("Nothing is that old and unneeded.")
        return
    if pruning.things:
        print_table(
            ["id", "name", "created", "size"],
            (
                [each.id, each.name, each.created_at, decimal(each.size) if each.size else None]
                for each in pruning.things
            ),
        )
    if unlisted := total - len(pruning.things):
        say(f"And {unlisted:,} more, which a higher --limit lists.")
    counts = ", ".join(
        f"{count:,} {NOUNS[kind]}{'s' * (count > 1)}" for kind, count in pruning.counts.items() if count
    )
    if pruning.deleted:
        say(f"Deleted {counts}, which freed {decimal(pruning.size)}.")
    else:
        say(f"Deleting {counts} would free {decimal(pruning.size)}.")
        tell("Nothing was deleted. Add --yes to do so.")
