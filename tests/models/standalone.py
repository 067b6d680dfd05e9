"""A model's downloads, run with their own libraries and by what they say about themselves."""

import hashlib
import io
import json
import re
import unicodedata
import zipfile
from itertools import chain

import keras
import numpy as np
import onnxruntime
import tensorflow as tf


class Downloads:
    def __init__(self, read, folder):
        """`read` gives a format's bytes."""
        folder.mkdir(exist_ok=True)
        (folder / "model.keras").write_bytes(read("keras"))
        zipfile.ZipFile(io.BytesIO(read("saved_model"))).extractall(folder / "saved_model")
        self.keras = keras.saving.load_model(folder / "model.keras")
        self.onnx = onnxruntime.InferenceSession(read("onnx"))
        self.saved_model = tf.saved_model.load(folder / "saved_model")
        properties = self.onnx.get_modelmeta().custom_metadata_map
        self.metadata = {
            "keras": json.loads(zipfile.ZipFile(folder / "model.keras").read("bolddriver.json")),
            "onnx": {name: json.loads(value) for name, value in properties.items()},
            "saved_model": json.loads((folder / "saved_model/assets.extra/bolddriver.json").read_text()),
        }

    def inputs(self, columns):
        about = self.metadata["onnx"]
        return {
            entry["name"]: fed(entry, columns[entry["column"]], about["salt"]) for entry in about["inputs"]
        }

    def run(self, columns):
        inputs = self.inputs(columns)
        return {
            "keras": np.array(self.keras(inputs)),
            "onnx": self.onnx.run(None, inputs)[0],
            "saved_model": np.array(self.saved_model.serve(inputs)),
        }

    def predict_by_the_recipe(self, columns):
        inputs = self.inputs(columns)
        return self.keras.predict(tf.data.Dataset.from_tensor_slices(inputs).batch(1024), verbose=0)

    def predict_from_tensors(self, columns):
        """The obvious way, which rounds to float32."""
        return self.keras.predict(keras.tree.map_structure(tf.constant, self.inputs(columns)), verbose=0)


def look_up(table, value, salt, default):
    fingerprint = "#" + hashlib.sha256(f"{salt}{value}".encode()).hexdigest()[:16]
    return table.get(value, table.get(fingerprint, default))


def fed(entry, cells, salt=""):
    if words := entry.get("words"):
        cells = [look_up(words, cell, salt, cell) for cell in cells]
    values = np.array(cells, object if entry["dtype"] == "string" else entry["dtype"])
    return values.reshape(len(values), *entry.get("shape", [1]))


ACTIVATIONS = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(x / 2),
    "softmax": lambda x: np.exp(x - x.max(axis=1, keepdims=True)),
    "exponential": np.exp,
}


def predict_with_numpy(npz, columns):
    """Follows the file's `usage`, step by step."""
    arrays = dict(np.load(io.BytesIO(npz)))
    metadata = json.loads(arrays.pop("metadata").item())
    network, encoding = metadata["network"], metadata["encoding"]
    inputs = [fed(entry, columns[entry["column"]], metadata["salt"]) for entry in metadata["inputs"]]
    table = [arrays.pop(name, None) for name in ("lookup_keys", "lookup_sums")]
    features, rows = _features(encoding, inputs)
    if statistics := encoding["statistics"]:
        values = _statistics(statistics, encoding, inputs, arrays)
        scaled = [
            _of_number(*each, [], encoding)[0][0]
            for each in zip(statistics["numbers"], values.T, strict=True)
        ]
        features = np.column_stack([*scaled, features])
    predictions = []
    for place in range(network["count"]):
        weights = {name: each[place] if network["count"] > 1 else each for name, each in arrays.items()}
        signal = np.column_stack([features, *(weights["embeddings_0"][each] for each in rows)])
        for layer in range(len(network["hidden"])):
            units = ACTIVATIONS[network["activation"]](
                signal @ weights[f"kernel_{layer}"] + weights[f"bias_{layer}"]
            )
            signal = np.column_stack([signal, units]) if network["shortcuts"] else units
        last = len(network["hidden"])
        logits = signal @ weights[f"kernel_{last}"] + weights[f"bias_{last}"]
        predictions.append(_decoded(encoding["target"], logits, network["output"]))
    mean = np.mean(predictions, axis=0)
    mean = _with_trend(mean, encoding["trend"], encoding, inputs) if encoding["trend"] else mean
    return _looked_up(encoding, inputs, mean, *table) if encoding["lookup"] else mean


def _looked_up(encoding, inputs, predicted, keys, sums):
    lookup = encoding["lookup"]
    categories = [entry["category"] for entry in encoding["inputs"]]
    columns = [
        _ranks(categories[place], inputs[place]) if categories[place] else inputs[place]
        for place in lookup["places"]
    ]
    values = np.hstack([each.reshape(len(each), -1) for each in columns], dtype=float)
    scaled = (values.astype(np.float32) if lookup["rounded"] else values) * np.array(lookup["scales"])
    table = dict(zip(keys.tolist(), sums, strict=True))
    for row, own in enumerate(np.nan_to_num(np.clip(scaled, -(2**52), 2**52), nan=2**52 + 1)):
        total = sum(int(value) * 3 ** (39 * place) for place, value in enumerate(own, start=1))
        if (seen := table.get(total % (2**31 - 1) * 2_097_143 + total % 2_097_143)) is not None:
            counts, totals = np.split(seen, [lookup["counts"]])
            predicted[row] = (totals + lookup["prior_rows"] * predicted[row]) / (
                counts + lookup["prior_rows"]
            )
    return predicted


def _with_trend(mean, trend, encoding, inputs):
    t = np.maximum(np.nan_to_num(inputs[trend["time"]], nan=trend["origin"]), trend["first"])
    b = np.minimum(t, trend["bend"])
    u = b - trend["origin"] + (trend["fade"] and trend["fade"] * (1 - np.exp((b - t) / trend["fade"])))
    series = trend["series"]
    row = 0 if series is None else _ranks(encoding["inputs"][series]["category"], inputs[series])
    additive, proportional, exponential = (
        np.array(trend["slopes"][kind])[row] * u if kind in trend["slopes"] else 0
        for kind in ("additive", "proportional", "exponential")
    )
    values = mean * np.maximum((1 + proportional) * np.exp(exponential), trend["least_factor"]) + additive
    return np.where(encoding["target"]["never_negative"], np.maximum(values, 0), values)


def _decoded(target, logits, output):
    values = ACTIVATIONS[output](logits)
    if not target["classes"]:
        values = values * target["spread"] + target["centre"]
        if target["log_floor"]:
            return np.exp(values)
        return np.where(target["never_negative"] or False, np.maximum(values, 0), values)
    if values.shape[1] == 1:
        values = np.column_stack([1 - values, values])
    if output == "linear":
        values = np.clip(values, 1e-7, 1)
    return values / values.sum(axis=1, keepdims=True)


def _features(encoding, inputs):
    constants = encoding["constants"]
    groups = [[] for _ in range(6)]
    rows = []
    first_row = 0
    for entry, given in zip(encoding["inputs"], inputs, strict=True):
        if category := entry["category"]:
            ranks = _ranks(category, given)
            groups[5] += [ranks == rank for rank in range(1, category["one_hot"] + 1)]
            if category["embedded"]:
                rows.append(first_row + np.where(ranks <= category["embedded"], ranks, 0))
                first_row += category["embedded"] + 1
            continue
        values = (
            _of_date(entry, given, constants) if entry["type"] == "date" else given.reshape(len(given), -1)
        )
        if not entry["numbers"]:
            continue
        words = list(entry.get("words", {}).values())
        for number, value in zip(entry["numbers"], values.T, strict=True):
            for group, more in zip(groups, _of_number(number, value, words, encoding), strict=False):
                group += more
    return np.column_stack([np.zeros((len(inputs[0]), 0)), *chain(*groups)]), rows


def _ranks(category, given):
    spellings = (unicodedata.normalize("NFKC", cell).strip() for cell in given[:, 0])
    spellings = (re.sub(r"^(-?\d+)\.0$", r"\1", each) for each in spellings)
    keys = (each if category["keep_case"] else each.casefold() for each in spellings)
    return np.array([look_up(category["ranks"], key, category["salt"], 0) for key in keys])


def _statistics(statistics, encoding, inputs, arrays):
    parts = []
    if text := statistics["text"]:
        for place, table in zip(text["places"], arrays.pop("text_table").astype(float), strict=True):
            runs = (buckets_of(cell, text["letters"], len(table)) for cell in inputs[place][:, 0])
            sums = np.array([table[each].sum(axis=0) for each in runs])
            parts.append(sums[:, 1:] / np.sqrt(sums[:, :1] + 1))
    if means := statistics["means"]:
        table = dict(zip(arrays.pop("mean_keys").tolist(), sums := arrays.pop("mean_sums"), strict=False))
        for place, pair in enumerate(means["pairs"]):
            first, second = (_ranks(encoding["inputs"][each]["category"], inputs[each]) for each in pair)
            keys = (place * means["radix"] + first) * means["radix"] + second
            found = np.array([table.get(key, sums[-1]) for key in keys])
            parts += [np.log(1 + found[:, 0]), found[:, 1:] / (found[:, :1] + 5)]
    return np.column_stack(parts)


def buckets_of(cell, letters, buckets):
    def fold(character):
        plain = unicodedata.normalize("NFKC", character).translate(str.maketrans("‘’", "''", "\u200b\ufeff"))
        folded = unicodedata.normalize("NFKD", plain.casefold())
        if not all(each in letters or each.isspace() for each in folded):
            return "\ufffd"
        return "".join(max(each, " ") for each in folded)

    words = "".join(map(fold, cell[:100_000])).split()
    text = f" {' '.join(words)} " if words else ""
    found = []
    for start in range(len(text) - 1):
        hashed = 0
        for length, character in enumerate(text[start : start + 11], start=1):
            hashed = (hashed * 1_000_003 + ord(character)) % (2**31 - 1)
            if length in (1, 2, 4) or (text[start] == " " and length in (3, 5, 6, 8, 11)):
                found.append(hashed * 48_271 % (2**31 - 1) % buckets)
    return found


def _of_date(entry, times, constants):
    if entry["step"]:
        rounded = times.astype(np.float32).astype(float)
        times = np.floor((rounded + constants["turnover"]) / entry["step"]) * entry["step"]
    phases = (times + constants["turnover"]) % entry["periods"] / entry["periods"]
    days = np.floor((times[:, 0] + constants["turnover"]) / 86_400).astype("datetime64[D]")
    march = (days.astype("datetime64[M]") - 2).astype("datetime64[Y]").astype("datetime64[M]") + 2
    date, weekday = (days - march).astype(int), days.astype(int) % 7
    holidays = [
        (a <= date) & (date <= b) & (c <= weekday) & (weekday <= d) for a, b, c, d in entry["holidays"]
    ]
    return np.column_stack([times, phases, np.sin(2 * np.pi * phases), np.cos(2 * np.pi * phases), *holidays])


def _of_number(number, given, words, encoding):
    constants = encoding["constants"]
    is_gap = np.isnan(given) | np.isin(given, words)
    value = np.where(is_gap, number["fill"], given)
    if number["rounded"]:
        value = value.astype(np.float32).astype(float)
    if number["most"] is not None:
        value = np.minimum(value, number["most"])
    z = np.clip(
        (value - number["centre"]) * number["factor"],
        -constants["largest_scaled"],
        constants["largest_scaled"],
    )
    scaled = {
        "none": np.clip(value, -constants["largest_unscaled"], constants["largest_unscaled"]),
        "standard": z,
        "robust": z / np.hypot(1, z / constants["soft_limit"]),
    }
    bins = zip(number["edges"], number["edges"][1:], number["levels"], strict=False)
    frequent = zip(number["frequent"], number["tolerances"], strict=True)
    return [
        [scaled[encoding["scaling"]]],
        [is_gap] if number["flags_gaps"] else [],
        [(np.interp(value, ends, [0, 1]) - level) * constants["code_height"] for *ends, level in bins],
        [(np.abs(value - each) <= tolerance) * constants["code_height"] for each, tolerance in frequent],
        [given == word for word in words],
    ]
