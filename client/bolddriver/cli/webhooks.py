"""The `bolddriver webhooks` commands, which show what became of webhooks, and their secret."""

from itertools import islice
from typing import Annotated

import typer

from .options import AsJson, DataDir, Limit, Url, connect
from .output import print_json, print_table, say

app = typer.Typer(
    name="webhooks", help="See what became of webhooks, and get their secret.", no_args_is_help=True
)


@app.command("list")
def list_webhooks(
    limit: Limit = 50, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None
) -> None:
    """List the webhooks, newest first."""
    with connect(url, data_dir) as client:
        webhooks = list(islice(client.webhooks, limit))
        if as_json:
            print_json(webhooks)
        else:
            print_table(
                ["id", "host", "status", "attempts", "last result", "next attempt"],
                (
                    [
                        each.work_id,
                        each.host,
                        each.status,
                        each.attempts,
                        each.last_result,
                        each.next_attempt_at,
                    ]
                    for each in webhooks
                ),
            )


@app.command()
def secret(
    replace: Annotated[
        bool, typer.Option("--replace", help="Make a new one first. The old one also signs for a day.")
    ] = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Print the secret that signs your webhooks."""
    with connect(url, data_dir) as client:
        say(client.webhooks.replace_secret() if replace else client.webhooks.secret())
