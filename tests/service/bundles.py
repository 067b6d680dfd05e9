"""A table for models of every kind, a tour of a model's routes, and ways to damage a bundle."""

import base64
import csv
import hashlib
import io
import json
import zipfile
import zlib
from pathlib import Path

import numpy as np

from tests.harness import succeeded

KEPT = Path(__file__).parents[1] / "released" / "bundles"
"""Bundles of each released format, which `record_bundles.py` made."""
SMALL = {"network": {"hidden": [4], "members": 1, "bins": 3, "screening": "never"}, "epochs": 4}
SHOP = {
    "target": "amount",
    "inputs": ["day", "shop", "size", "note"],
    "row_weights": "weight",
    "validation": {"order_by": "day", "fraction": 0.3},
    "trend": True,
    **SMALL,
}
CUSTOMER = {
    "target": "kind",
    "inputs": ["customer", "colour", "size"],
    "validation": {"group_by": "customer", "folds": 2},
    "lookup": True,
    **SMALL,
}
ODD_VALUES = [
    None,
    True,
    0,
    1,
    -1,
    2,
    7,
    10**9,
    2**53,
    10**30,
    0.5,
    -0.5,
    1e308,
    -1e308,
    1e-320,
    "NaN",
    "",
    "x",
]
ODD_VALUES += ["../..", "a\r\nb: c", "\0", '"><script>', "é" * 300, [], [[]], [0], ["x"], {}, {"x": 1}]


def sales(count=160, seed=0):
    """Gives rows with a column of each type, and with a trend, weights, customers and several targets."""
    random = np.random.default_rng(seed)
    rows = []
    for place in range(count):
        size, customer = random.uniform(1, 9), int(random.integers(40))
        words = random.choice(["late", "quick", "kind", "broken", "fine", "parcel", "driver", "again"], 7)
        rows.append(
            {
                "day": str(np.datetime64("2021-01-01") + 5 * place),
                "shop": f"shop {chr(97 + place % 26)}{chr(97 + place % 3)}",
                "colour": ["red", "green", "blue", None][int(random.integers(4))],
                "size": "refused" if place % 17 == 0 else None if place % 19 == 0 else round(size, 4),
                "length": round(random.normal(), 4),
                "note": f"The {' '.join(words)}, as order {place} says.",
                "customer": f"c{customer}",
                "weight": round(random.uniform(0.5, 2), 2),
                "amount": round(20 + place + 3 * size + random.normal(), 3),
                "hours": round(size + random.normal(), 3),
                "kind": ["new", "loyal", "lost"][customer % 3],
                "late": "yes" if "late" in words else "no",
                "large": "yes" if size > 5 else "no",
            }
        )
    return rows


def as_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), rows[0].keys())
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def try_import(api, bundle):
    return api.http.post("/v1/models", files={"file": ("model.bolddriver", bundle)})


def imported(api, bundle):
    return succeeded(try_import(api, bundle)).json()


def tour(api, model, dataset_id, rows):
    """Calls each route that computes something with a model, and gives the responses by name."""
    at, http = f"/v1/models/{model['id']}", api.http
    columns = [each["column"] for each in model["inputs"]]
    rows = [{name: row.get(name) for name in columns} for row in rows]
    on_table = {"dataset_id": dataset_id}
    option = {"interval": 0.8} if model["task"] == "regression" else {"threshold": 0.3}
    return {
        "predictions": http.post(f"{at}/predict", json={"rows": rows}),
        "with an option": http.post(f"{at}/predict", json={"rows": rows, **option}),
        "reasons": http.post(f"{at}/predict", json={"rows": rows[:1], "explain": True}),
        "csv": http.post(f"{at}/predict", json=on_table, headers={"Accept": "text/csv"}),
        "evaluation": http.post(f"{at}/evaluate", json=on_table | {"by": columns[0]}),
        "drift": http.post(f"{at}/drift", json=on_table),
        "curves": http.get(f"{at}/curves"),
        "held out": http.get(f"{at}/held_out"),
        **{f"effect of {name}": http.get(f"{at}/effects", params={"column": name}) for name in columns[:4]},
    }


def answers(api, model, dataset_id, rows):
    """Gives the statuses and the texts of a tour, without the model's id."""
    toured = tour(api, model, dataset_id, rows).items()
    return {name: (each.status_code, each.text.replace(model["id"], "")) for name, each in toured}


def members_of(bundle):
    with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            archive.writestr(name, content)
    return packed.getvalue()


def sealed(members):
    """Packs members as a bundle whose checksums are right."""
    others = {name: content for name, content in members.items() if name != "bundle.json"}
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in others.items()}
    manifest = json.loads(members["bundle.json"]) | {"sha256": checksums}
    return zipped({"bundle.json": json.dumps(manifest), **others})


def with_field(bundle, member, path, value):
    """Sets one field of a document. `path` is dotted."""
    members = members_of(bundle)
    holder = document = json.loads(members[member])
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
    for step in steps:
        holder = holder[step]
    holder[last] = value
    return sealed(members | {member: json.dumps(document).encode()})


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def with_array(bundle, member, name, change):
    """Changes one array of a file. `change` gives the new array, or the bytes of its `.npy` file."""
    members = members_of(bundle)
    arrays = members_of(members[member])
    changed = change(np.load(io.BytesIO(arrays[f"{name}.npy"])))
    arrays[f"{name}.npy"] = changed if isinstance(changed, bytes) else npy(changed)
    return sealed(members | {member: zipped(arrays)})


def stored_array(content):
    """Writes a `.npy` file as an encoding holds it."""
    return base64.b64encode(zlib.compress(content)).decode()


def damaged(bundle, random):
    """Damages a bundle in one way. Gives the result and what was done. `random` is a `random.Random`."""
    members = members_of(bundle)
    files = sorted(members.keys() - {"bundle.json"})
    way = random.choices(
        ["flip", "cut", "drop", "swap", "inner flip", "field", "array"], [1, 1, 1, 1, 2, 16, 6]
    )[0]
    if way == "flip":
        return _flipped(bundle, random), way
    if way == "cut":
        return bundle[: random.randrange(len(bundle))], way
    name, other = random.sample(files, 2)
    if way == "drop":
        return sealed({each: members[each] for each in members if each != name}), f"drop {name}"
    if way == "swap":
        return sealed(members | {name: members[other], other: members[name]}), f"swap {name} and {other}"
    if way == "inner flip":
        return sealed(members | {name: _flipped(members[name], random)}), f"flip in {name}"
    documents = [each for each in files if members[each].startswith(b"{")]
    if way == "array":
        name = random.choice([each for each in files if each not in documents])
        array = random.choice(list(members_of(members[name]))).removesuffix(".npy")
        return with_array(bundle, name, array, lambda each: _mutated(each, random)), f"{array} of {name}"
    name = random.choice(documents)
    document = json.loads(members[name])
    # Choosing among the fields' names first keeps a long list from getting all the damage.
    by_field = {}
    for holder, key, path in _places(document, ""):
        by_field.setdefault(path, []).append((holder, key))
    path = random.choice(sorted(by_field))
    holder, key = random.choice(by_field[path])
    value = holder[key]
    if isinstance(value, str) and value.startswith("eA"):  # It is an array, as zlib's first bytes show.
        array = np.load(io.BytesIO(zlib.decompress(base64.b64decode(value))))
        holder[key] = stored_array(npy(_mutated(array, random)))
    elif random.random() < 0.15:
        del holder[key]
    elif isinstance(value, list) and random.random() < 0.6:
        holder[key] = random.choice([value[1:], value * 2, value[::-1]])
    else:
        alike = [each for each in ODD_VALUES if isinstance(each, str) == isinstance(value, str)]
        holder[key] = random.choice(alike if random.random() < 0.8 else ODD_VALUES)
    now = holder[key : key + 1] if isinstance(holder, list) else holder.get(key, "deleted")
    return sealed(members | {name: json.dumps(document).encode()}), f"{path} of {name}: {now!r:.40}"


def _flipped(content, random):
    changed = bytearray(content)
    changed[random.randrange(len(changed))] ^= 1 << random.randrange(8)
    return bytes(changed)


def _places(value, path):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            own = f"{path}/{key if isinstance(value, dict) and len(value) < 30 else '*'}"
            yield value, key, own
            yield from _places(value[key], own)


def _mutated(array, random):
    def filled(value):
        changed = array.copy()
        if array.size and array.dtype.kind != "U":
            with np.errstate(all="ignore"):
                changed.flat[random.choice([0, slice(None)])] = np.array(value).astype(array.dtype)
        return changed

    flat = array.reshape(-1)
    reshaped = [flat, array[None], array.T, flat[:0], flat[:1], np.tile(array, 2), np.flip(array)]
    shorter = [array[1:], array[..., 1:], array[..., :1], array[:0]] if array.ndim else []
    retyped = [np.zeros(array.shape, kind) for kind in ("bool", "int8", "float16", "complex64", "U2", ">f8")]
    values = [filled(value) for value in (np.nan, np.inf, 0, -1, 10**9, 1e30, 1e308, -1e308)]
    return random.choice(random.choice([reshaped + shorter, retyped, values, values]))
