"""The `bolddriver whoami` command, which asks the service about the key that is in use."""

from typing import Annotated

import typer

from .options import AsJson, DataDir, Url, connect
from .output import print_json, print_table, say


def whoami(
    all_keys: Annotated[
        bool, typer.Option("--all", help="List all its owner's keys instead. This needs a `full` key.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Show the name, the owner and the scope of the key in BOLDDRIVER_API_KEY."""
    with connect(url, data_dir) as client:
        answer = list(client.keys) if all_keys else client.keys.current()
    if as_json:
        print_json(answer)
    elif isinstance(answer, list):
        rows = ([key.id, key.name, key.scope, key.last_used_at, key.revoked_at] for key in answer)
        print_table(["id", "name", "scope", "last used", "revoked"], rows)
    elif key := answer.key:
        say(f"{key.name or key.id} is a key of {key.owner}, with the scope {key.scope}.")
    else:
        say("No key is needed here, and everything is allowed.")
