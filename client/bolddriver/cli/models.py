"""The `bolddriver models` commands, which list, show, import, download and delete models."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from ..client import BolddriverError, Client, Model
from ..client.files import SUFFIXES
from . import labels
from .options import AsJson, DataDir, Limit, ModelId, Url, connect
from .output import print_json, say, tell
from .saving import ModelFile, check_model_file, save_model
from .summaries import describe_model, headline

app = typer.Typer(name="models", help="List, show, import, download and delete models.", no_args_is_help=True)


def find_model(client: Client, reference: str) -> Model:
    """Fetches the model that a MODEL argument names: by an id, an alias, or `latest`."""
    if reference == "latest":
        if (newest := next(iter(client.models), None)) is None:
            raise BolddriverError("There is no model yet; make one with `bolddriver train`.")
        return client.model(newest)
    if Path(reference).suffix in SUFFIXES or (Path(reference).suffix and Path(reference).is_file()):
        raise BolddriverError(
            "MODEL is an alias, an id from `bolddriver models list`, or `latest`, "
            f"not a file such as {reference}."
        )
    model = client.model(reference)
    if not reference.startswith(("mdl_", "job_", "swp_")):
        tell(f"{reference} is {model.id}", "dim")
    return model


@app.command("list")
def list_models(
    dataset: labels.Dataset = None,
    target: labels.Target = None,
    search: labels.Search = None,
    tags: labels.Tagged = None,
    after: labels.After = None,
    before: labels.Before = None,
    limit: Limit = 50,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """List the models, newest first."""
    filters = labels.filters_of(dataset, target, search, tags, after, before)
    with connect(url, data_dir) as client:
        models = list(islice(client.models.find(**filters), limit))
        if as_json:
            print_json(models)
        else:
            labels.print_list(models, {"result": lambda each: headline(each.metrics)})


@app.command()
def show(model_id: ModelId, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """Show a model's inputs, classes and metrics."""
    with connect(url, data_dir) as client:
        (print_json if as_json else describe_model)(find_model(client, model_id))


@app.command()
def download(model_id: ModelId, output: ModelFile = None, url: Url = None, data_dir: DataDir = None) -> None:
    """Save a model as a file, and print the file's name."""
    check_model_file(output)
    with connect(url, data_dir) as client:
        say(str(save_model(client, find_model(client, model_id), output)))


@app.command("import")
def import_model(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A bundle.")],
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Upload a bundle, which `models download -o FILE.bolddriver` saves, and print its model's new id."""
    with connect(url, data_dir) as client:
        model = client.models.upload(file)
        if as_json:
            print_json(model)
        else:
            say(model.id)


labels.add_labelling(app, "model", lambda client: client.models, find_model)


@app.command()
def delete(
    ids: Annotated[list[str], typer.Argument(metavar="MODEL...")], url: Url = None, data_dir: DataDir = None
) -> None:
    """Delete models, with their files."""
    with connect(url, data_dir) as client:
        for id in ids:
            client.models.delete(id)
            tell(f"Deleted {id}.")
