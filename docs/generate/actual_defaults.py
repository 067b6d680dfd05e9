"""Finds the defaults that jobs really get, for the page on the spec.

A settings class states a default for most of its fields, but a recipe may overrule it. The class `Muon` has a
learning rate of 0.01, say, and no default job trains with that. So the page does not trust the classes. It
resolves many requests on made-up tables, and looks at the values of the fields that they left out.
"""

import json
from collections import defaultdict
from contextlib import suppress
from functools import cache
from itertools import product

import numpy as np

from bolddriver_models.core.errors import SpecError
from bolddriver_models.core.settings import Settings
from bolddriver_models.methods.callbacks import CALLBACKS
from bolddriver_models.methods.optimizers import OPTIMIZERS
from bolddriver_models.spec.networks import NETWORKS
from bolddriver_tables.table import Cells
from tests.models.data import customers, resolved

ROWS = 300
CALLBACK_WISHES = [{"type": kind} | ({"seconds": 1} if kind == "time_limit" else {}) for kind in CALLBACKS]
WISHES = [
    {},
    *({"optimizer": {"type": kind}} for kind in OPTIMIZERS),
    *({"callbacks": [each]} for each in CALLBACK_WISHES),
    *({"callbacks": [each], "validation": None} for each in CALLBACK_WISHES),
    *({"regularization": {"augment": {field: 1}}} for field in ("shift", "rotate")),
    {"regularization": {"bayesian": True}},
    {"validation": {"group_by": "customer"}},
]
"""Each of these requests brings in one part of the spec, or changes what a recipe chooses."""


def tables():
    """Gives images with classes, customers with several rows each, and an amount that grows with time."""
    random = np.random.default_rng(0)
    days = np.arange(ROWS)
    return (
        {"image": random.random((ROWS, 3, 3)), "y": days % 3},
        customers()[0],
        {"day": Cells("date", 86_400.0 * days), "y": days + random.normal(size=ROWS)},
    )


def left_out(part, asked):
    """Gives the class's name, the field's name and its value as JSON, for each field that `asked` lacks."""
    values = part.model_dump(mode="json")
    for name, value in part:
        if name not in asked:
            yield type(part).__name__, name, json.dumps(values.get(name))
        if isinstance(value, Settings):
            yield from left_out(value, asked.get(name) or {})
    for callback in getattr(part, "callbacks", ()):
        listed = (each for each in asked.get("callbacks", ()) if each["type"] == callback.type)
        yield from left_out(callback, next(listed, {}))


@cache
def real_defaults():
    """Maps a class's name and a field's name to the values that jobs get, by their type of network."""
    found = defaultdict(lambda: defaultdict(set))
    for table, network, wish in product(tables(), NETWORKS, WISHES):
        asked = {"dataset_id": "ds", "target": "y", "network": {"type": network}, **wish}
        with suppress(SpecError):  # Not every network takes every optimizer and callback.
            for part, field, value in left_out(resolved(table, **asked).spec, asked):
                found[part, field][network].add(value)
    return found


def shown_default(part: str, field: str, stated: str) -> str:
    """Words a field's default: the value that its class states, but only if every job gets that."""
    by_network = real_defaults()[part, field]
    if set().union(*by_network.values()) <= {stated}:
        return f"`{stated}`"
    is_textbooks = by_network.get("mlp") == {stated} and stated != "null"
    return f"recipe (`mlp`: `{stated}`)" if is_textbooks else "recipe"
