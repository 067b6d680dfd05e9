"""What the commands for jobs, sweeps and models share: filters, the columns of a list, names and tags."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, TypeVar

import typer

from bolddriver_answers.base import Json
from bolddriver_answers.work import Status

from ..client import BolddriverError, Client, Job, Model, Sweep
from ..client.resources import Filters, LabelledCollection
from .options import AsJson, DataDir, Url, connect
from .output import print_json, print_table, say
from .summaries import table_of, tags_in_words

L = TypeVar("L", Job, Sweep, Model)

PANEL = "Filters"
Dataset = Annotated[
    str | None,
    typer.Option("--dataset", metavar="ID", help="Trained on this data set.", rich_help_panel=PANEL),
]
Target = Annotated[
    str | None,
    typer.Option("--target", metavar="COLUMN", help="With this among its targets.", rich_help_panel=PANEL),
]
Search = Annotated[
    str | None,
    typer.Option(
        "--search", metavar="TEXT", help="With this in its name, in any case.", rich_help_panel=PANEL
    ),
]
Tagged = Annotated[
    list[str] | None,
    typer.Option(
        "--tag", metavar="KEY:TEXT", help="With this tag. It may be repeated.", rich_help_panel=PANEL
    ),
]
WithStatus = Annotated[
    Status | None,
    typer.Option("--status", metavar="STATUS", help="Such as running or failed.", rich_help_panel=PANEL),
]


def _moment(option: str, help: str) -> Any:
    return typer.Option(
        option, metavar="TIME", parser=datetime.fromisoformat, help=help, rich_help_panel=PANEL
    )


After = Annotated[datetime | None, _moment("--created-after", "Such as 2026-03-01, or 2026-03-01T09:30.")]
Before = Annotated[datetime | None, _moment("--created-before", "Without a zone, a time is local.")]

Name = Annotated[str | None, typer.Option("--name", help="What to call it and its model.")]
Tags = Annotated[
    list[str] | None,
    typer.Option("--tag", metavar="KEY:TEXT", help="A tag to find it by. It may be repeated."),
]


def parse_tags(pairs: list[str] | None) -> dict[str, str]:
    """Parses each KEY:TEXT. The text may have further colons."""
    tags: dict[str, str] = {}
    for pair in pairs or ():
        key, colon, text = pair.partition(":")
        if not (key and colon):
            raise BolddriverError(f"A tag is KEY:TEXT, such as team:risk; not {pair!r}.")
        if tags.setdefault(key, text) != text:
            raise BolddriverError(f"The tag {key!r} can have only one text.")
    return tags


def filters_of(
    dataset: str | None,
    target: str | None,
    search: str | None,
    tags: list[str] | None,
    after: datetime | None,
    before: datetime | None,
) -> Filters:
    """Gives a command's options as the client takes them."""
    return Filters(
        dataset=dataset,
        target=target,
        search=search,
        tags=parse_tags(tags),
        created_after=after,
        created_before=before,
    )


def with_labels(request: Json, name: str | None, tags: list[str] | None) -> Json:
    """Gives the request for a job or a sweep with `--name`, and with `--tag` added to its own tags."""
    if name is not None:
        request = request | {"name": name}
    if not tags:
        return request
    if not isinstance(own := request.get("tags") or {}, dict):
        raise BolddriverError("`tags` should hold keys and their texts, such as `team: risk`.")
    return request | {"tags": own | parse_tags(tags)}


def print_list(entries: Sequence[L], columns: Mapping[str, Callable[[L], object]]) -> None:
    """Prints what tells the entries apart, and then `columns`, each of which has a function for its cell."""
    cells: dict[str, Callable[[L], object]] = {
        "id": lambda each: each.id,
        "name": lambda each: each.name,
        "table": table_of,
        "target": lambda each: ", ".join(each.targets),
        **columns,
        "created": lambda each: each.created_at,
    }
    if any(each.tags for each in entries):
        cells["tags"] = lambda each: tags_in_words(each.tags)
    print_table(list(cells), ([cell(each) for cell in cells.values()] for each in entries))


def add_labelling(
    app: typer.Typer,
    noun: str,
    collection: Callable[[Client], LabelledCollection[Any]],
    find: Callable[[Client, str], Any] | None = None,
) -> None:
    """Adds `rename` and `tag` to a group of commands. `find` fetches one that need not be an id."""
    argument = typer.Argument(metavar=noun.upper())

    def change(url: Any, data_dir: Any, id: str, as_json: bool, changes: Callable[[Any], Json]) -> None:
        with connect(url, data_dir) as client:
            before = find(client, id) if find else collection(client).get(id)
            after = collection(client).change(before, **changes(before))
        if as_json:
            print_json(after)
        else:
            name = f"is called {after.name}" if after.name else "has no name"
            say(f"{after.id} {name}, and has {tags_in_words(after.tags) or 'no tags'}.")

    @app.command(help=f'Give a {noun} another name, or with "" none.')
    def rename(
        id: Annotated[str, argument],
        name: str,
        as_json: AsJson = False,
        url: Url = None,
        data_dir: DataDir = None,
    ) -> None:
        change(url, data_dir, id, as_json, lambda _: {"name": name or None})

    @app.command(help=f"Add or remove tags of a {noun}. Its other tags stay.")
    def tag(
        id: Annotated[str, argument],
        tags: Annotated[list[str] | None, typer.Argument(metavar="[KEY:TEXT]...")] = None,
        remove: Annotated[list[str] | None, typer.Option(metavar="KEY", help="Take this tag away.")] = None,
        as_json: AsJson = False,
        url: Url = None,
        data_dir: DataDir = None,
    ) -> None:
        added, removed = parse_tags(tags), set(remove or ())

        def changes(before: Any) -> Json:
            if unknown := removed - before.tags.keys():
                raise BolddriverError(f"{before.id} has no tag {min(unknown)!r}.")
            return {"tags": {key: text for key, text in before.tags.items() if key not in removed} | added}

        change(url, data_dir, id, as_json, changes)
