"""The API's routes for aliases."""

from collections.abc import Iterator

from bolddriver_answers.aliases import Alias
from bolddriver_answers.datasets import Dataset
from bolddriver_answers.models import Model

from .resources import body, id_of, parse, path_to
from .transport import Transport

PATH = "/v1/aliases"


class Aliases:
    """The routes for aliases, which are names that stand for a model and can be moved to another."""

    def __init__(self, http: Transport) -> None:
        self._http = http

    def __iter__(self) -> Iterator[Alias]:
        """Goes through all aliases, newest first."""
        return (parse(Alias, each) for each in self._http.pages(PATH, limit=100))

    def get(self, name: str) -> Alias:
        """Fetches an alias with its history."""
        return parse(Alias, self._http.json("GET", path_to(PATH, name)))

    def promote(
        self,
        name: str,
        model: Model | str,
        *,
        if_better_on: Dataset | str | None = None,
        force: bool = False,
        expected: Model | str | None = None,
    ) -> Alias:
        """Points the alias at the model, and creates the alias if it is new.

        Raises `NotBetter` if the model does not beat the current one on the data set `if_better_on`, and
        `BreaksCallers` if it would break the programs that call the alias, unless `force` is true.
        If `expected` is given and the alias points at another model, it raises an `ApiError` with the code
        `alias_moved`. Expecting "none" means that the alias must be new.
        """
        dataset_id = None if if_better_on is None else id_of(if_better_on)
        request = body(
            {"model_id": id_of(model), "if_better_on": dataset_id, "force": force} | _expecting(expected)
        )
        # A repeat would find the model no better than itself, or the alias moved by the first attempt.
        repeatable = dataset_id is None and expected is None
        return parse(Alias, self._http.json("PUT", path_to(PATH, name), repeatable=repeatable, **request))

    def rollback(self, name: str, *, expected: Model | str | None = None) -> Alias:
        """Points the alias at the model that it had before. `expected` is as for `promote`."""
        path = path_to(PATH, name, "rollback")
        return parse(Alias, self._http.json("POST", path, params=_expecting(expected)))

    def delete(self, name: str, *, expected: Model | str | None = None) -> None:
        """Deletes the alias. Its models stay. `expected` is as for `promote`."""
        self._http.send("DELETE", path_to(PATH, name), params=_expecting(expected))


def _expecting(model: Model | str | None) -> dict[str, str]:
    return {} if model is None else {"expected_model_id": id_of(model)}
