"""Every way to run a model gives the same numbers, also where this package is not installed."""

import io
import json
import pickle
import subprocess
import sys
import zipfile
from typing import get_args

import keras
import numpy as np
import onnx
import pytest

from bolddriver_answers.models import Format
from bolddriver_models.export.raw_columns import split_columns
from bolddriver_models.serving.predictor import Predictor
from bolddriver_models.spec.networks import Activation
from bolddriver_tables.table import Cells
from tests.models.data import cells_of, curve, table_of
from tests.models.standalone import Downloads, fed, predict_with_numpy
from tests.models.support import PLAIN, start, train

STOCK_LOADERS = """
import pickle, sys
from pathlib import Path

for package in ("", "_api", "_models", "_store", "_tables", "_worker"):
    sys.modules[f"bolddriver{package}"] = None
import keras, numpy, onnxruntime, tensorflow as tf

for folder in Path(sys.argv[1]).iterdir():
    inputs = pickle.loads((folder / "inputs").read_bytes())
    tensors = {name: tf.constant(values) for name, values in inputs.items()}
    saved = tf.saved_model.load(folder / "saved_model")
    named = saved.signatures["serving_default"](**tensors)
    outputs = {
        "keras": keras.saving.load_model(folder / "model.keras")(tensors),
        "onnx": onnxruntime.InferenceSession(folder / "model.onnx").run(None, inputs),
        "saved_model": saved.serve(tensors),
        "signature": [named[name] for name in sorted(named, reverse=True)],
    }
    outputs = {name: [*map(numpy.array, keras.tree.flatten(value))] for name, value in outputs.items()}
    (folder / "outputs").write_bytes(pickle.dumps(outputs))
"""


def messy(rows, seed):
    random = np.random.default_rng(seed)
    size, colour = (
        random.normal(size=rows),
        random.choice(["Red", "red ", "Blå", "", "[UNK]", "two\nlines"], rows),
    )
    is_refused = random.random(rows) < 0.2
    times = 1.7e9 + random.integers(0, 10**8, rows)
    return {
        "size (m/s)": np.where(random.random(rows) < 0.1, np.nan, size),
        "Größe.ü x": colour,
        "value": 1.7e15 + random.integers(0, 4, rows),
        "numeric": random.choice([0.1, 0.2, 0.7], rows),
        "shop": np.char.add("s", random.integers(0, 60, rows).astype(str)),
        "when": Cells("date", np.where(random.random(rows) < 0.1, np.nan, times)),
        "income": Cells(
            "number",
            np.where(is_refused, np.nan, random.random(rows)),
            words=Cells("category", is_refused.astype(np.int32), ("", "refused")),
        ),
        "add": random.random((rows, 2, 2)).astype(np.float32),
        "Add": random.integers(0, 9, (rows, 2)).astype(np.uint8),
        "y": 1e6 + 10 * size + 20 * (colour == "Blå"),
        "z": 1e-6 * size,
        "kind": np.where(size > 0.3, "high", np.where(size < -0.3, "low", "mid")),
        "flag": np.where(size > 0, "true", "false"),
    }


TARGETS = {"y", "z", "kind", "flag"}
JOBS = {
    "tabular": {"target": "kind", "epochs": 5},
    "mlp": {
        "target": ["y", "z"],
        "network": {"hidden": [4, 3], "shortcuts": True, "members": 2},
        "epochs": 5,
    },
    "cascade": {"target": "flag", "network": {"type": "cascade", "max_units": 2}},
    "bayesian": {
        "target": "z",
        "network": {"hidden": [2]},
        "regularization": {"bayesian": True},
        "epochs": 5,
    },
    "linear_classes": {
        "target": "kind",
        "network": {"type": "mlp", "hidden": [], "output": "linear"},
        "epochs": 5,
    },
    "sigmoid_classes": {
        "target": "kind",
        "network": {"type": "mlp", "hidden": [], "output": "sigmoid"},
        "epochs": 5,
    },
}


def raw(column):
    cells = cells_of(column)
    if cells.words:
        return [word or value for word, value in zip(raw(cells.words), cells.values, strict=True)]
    return np.array(cells.spellings, object)[cells.values] if cells.spellings else cells.values


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root, data, new, models = tmp_path_factory.mktemp("downloads"), messy(400, 0), messy(30, 1), {}
    new["shop"][0], new["numeric"][1], new["size (m/s)"][2] = "new", np.nan, 1e38
    for name, spec in JOBS.items():
        ignore = sorted(TARGETS - set(np.atleast_1d(spec["target"])))
        model = models[name] = train(data, **spec, ignore=ignore).stored()
        zipfile.ZipFile(io.BytesIO(model.read("saved_model"))).extractall(root / name / "saved_model")
        for kind in ("keras", "onnx"):
            (root / name / f"model.{kind}").write_bytes(model.read(kind))
        inputs = {
            entry.name: fed(entry.model_dump() | {"dtype": entry.dtype}, raw(new[entry.column]))
            for entry in model.encoding.inputs
        }
        (root / name / "inputs").write_bytes(pickle.dumps(inputs))
    loaded = subprocess.run([sys.executable, "-c", STOCK_LOADERS, root], capture_output=True, text=True)
    assert loaded.returncode == 0, loaded.stderr
    outputs = {name: pickle.loads((root / name / "outputs").read_bytes()) for name in JOBS}
    return table_of(data), table_of(new), models, outputs


@pytest.mark.slow
@pytest.mark.parametrize("name", JOBS)
def test_the_downloads_agree_with_the_service(runs, name):
    _, new, models, outputs = runs
    predicted, target = Predictor(models[name]).predict(new), models[name].encoding.target
    assert np.isfinite(predicted.values).all()
    json.dumps(predicted.records(), allow_nan=False)
    if target.classes:
        np.testing.assert_allclose(predicted.values.sum(axis=1), 1)
    centre, spread = (target.centre, target.spread) if target.classes is None else (0, 1)
    for values, *std in outputs[name].values():
        np.testing.assert_allclose(
            (values - centre) / spread, (predicted.values - centre) / spread, atol=2e-5
        )
        assert len(std) == (name == "bayesian")
        np.testing.assert_allclose(std, [predicted.beside["std"]] if std else [], rtol=1e-4)
    onnx.checker.check_model(onnx.load_from_string(models[name].read("onnx")), full_check=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", JOBS)
def test_the_npz_file_predicts_with_numpy_alone(runs, name):
    _, new, models, _ = runs
    by_hand = predict_with_numpy(models[name].read("npz"), {name: raw(cells) for name, cells in new.items()})
    expected = Predictor(models[name]).predict(new).values
    spread = models[name].encoding.target.spread or 1
    np.testing.assert_allclose((by_hand - expected) / spread, 0, atol=1e-4)


@pytest.mark.slow
def test_each_file_says_what_it_predicts_and_takes(runs, tmp_path):
    _, _, models, _ = runs
    model = models["cascade"]
    described = Downloads(model.read, tmp_path).metadata
    described["npz"] = json.loads(np.load(io.BytesIO(model.read("npz")))["metadata"].item())
    for metadata in described.values():
        assert (metadata["target"], metadata["classes"]) == ("flag", [False, True])
        inputs = {entry.pop("column"): entry for entry in metadata["inputs"]}
        assert inputs["Größe.ü x"] == {"name": "Gro_e.u_x", "type": "category", "dtype": "string"}
        assert inputs["add"]["shape"] == [2, 2]
        assert inputs["income"]["words"] == {"refused": 1e37}
        assert "seconds since 1970" in " ".join(metadata["usage"])


@pytest.mark.slow
def test_no_download_grows_with_the_training_rows():
    small, large = (
        train(curve(rows), network={"type": "mlp", "hidden": [2]}, epochs=0).stored()
        for rows in (100, 20_000)
    )
    for format in get_args(Format):
        assert len(large.read(format)) < len(small.read(format)) + 500


def keras_and_service(columns, folder):
    rows = len(next(iter(columns.values())).values)
    data = columns | {"y": np.random.default_rng(0).normal(size=rows)}
    model = train(data, validation=None, network={"type": "tabular", "members": 1}, epochs=20).stored()
    return Downloads(model.read, folder), Predictor(model).predict(columns).values


@pytest.mark.slow
def test_keras_predict_is_exact_although_it_rounds_to_float32(tmp_path):
    random = np.random.default_rng(0)
    columns = {
        "hourly": Cells("date", 1_699_920_000.0 + 3600 * np.arange(500)),
        "when": Cells("date", 1.7e9 + random.integers(0, 10**7, 500)),
        "longitude": Cells("number", random.normal(-73.95, 0.05, 500)),
    }
    downloads, expected = keras_and_service(columns, tmp_path)
    assert downloads.metadata["keras"]["needs_float64"] == []
    predicted = downloads.predict_from_tensors({name: cells.values for name, cells in columns.items()})
    np.testing.assert_allclose(predicted, expected, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["number", "date"])
def test_keras_predict_is_exact_where_float32_is_too_coarse(tmp_path, kind):
    values = 2.0**30 + np.arange(200)
    downloads, expected = keras_and_service({"x": Cells(kind, values)}, tmp_path)
    assert downloads.metadata["keras"]["needs_float64"] == ["x"]
    # float32 happens to hold rows 0 and 128, so that a batch of those alone looks rounded.
    for rows in ([0], [0, 128], slice(None)):
        predicted = downloads.predict_by_the_recipe({"x": values[rows]})
        np.testing.assert_allclose(predicted, expected[rows], atol=1e-5)
    np.testing.assert_allclose(downloads.predict_from_tensors({"x": values[:1]}), expected[:1], atol=1e-5)
    keras.config.set_floatx("float64")
    try:
        predicted = downloads.predict_from_tensors({"x": values})
    finally:
        keras.config.set_floatx("float32")
    np.testing.assert_allclose(predicted, expected, atol=1e-5)


@pytest.mark.slow
def test_the_metrics_are_those_of_the_stored_model(runs):
    data, _, models, _ = runs
    measured, reported = Predictor(models["tabular"]).evaluate(lambda: [data]), models["tabular"].card.metrics
    assert measured.log_loss == pytest.approx(reported.train.log_loss, rel=1e-4)
    assert measured.confusion_matrix == reported.train.confusion_matrix
    assert reported.validation.rows == 400
    parts = models["mlp"].card.metrics
    squares = (
        parts.train.rmse**2 * parts.train.rows + parts.validation.rmse**2 * parts.validation.rows
    ) / 400
    assert Predictor(models["mlp"]).evaluate(lambda: [data]).rmse == pytest.approx(squares**0.5, rel=1e-4)


def test_inputs_keep_their_columns_names_where_they_can():
    encoding = start(messy(40, 0), ignore=sorted(TARGETS - {"y"})).data.encoding
    names = [entry.name for entry in encoding.inputs]
    assert names == ["size_m_s", "Gro_e.u_x", "value", "numeric", "shop", "when", "income", "add", "Add_2"]


def test_no_column_name_breaks_an_export():
    plain = [
        "capital-gain",
        "a.b",
        "0",
        "inputs",
        "unknown",
        "input_0",
        "lookup_0",
        "model",
        "x_",
        "Const",
        "NoOp",
        "spellings",
        "split",
        "max",
        "cumsum",
    ]
    odd = [
        "a_b",
        "a b",
        "self",
        "class",
        "None",
        "年齢",
        "性別",
        "arg_0",
        "_x",
        "a:0",
        "?",
        "serving_default_0",
    ]
    data = {
        name: np.array(["a", "b"] * 5) if place % 2 else np.arange(10.0)
        for place, name in enumerate(plain + odd)
    }
    keras.backend.clear_session()  # Operations are named as in a new worker: `split`, not `split_9`.
    model = train(data | {"y": np.arange(10) / 7}, network={"type": "mlp", "hidden": []}, epochs=0).stored()
    assert [entry.name for entry in model.card.inputs][: len(plain)] == plain
    assert Predictor(model).predict(table_of(data)).values.shape == (10, 1)


@pytest.mark.parametrize(("count", "width"), [(100, 1), (101, 1), (250, 3), (300, 1)])
def test_many_joined_columns_are_split_as_they_were(count, width):
    columns = np.random.default_rng(0).random((count, 2, width), np.float32)
    np.testing.assert_array_equal(split_columns(np.hstack(columns), count, width), columns)


@pytest.mark.slow
def test_the_downloads_of_a_table_with_hundreds_of_columns_agree_with_the_service(tmp_path):
    random = np.random.default_rng(0)
    data = {f"x{place}": random.normal(size=30) for place in range(110)}
    data |= {f"c{place}": random.choice(["a", "b", "c"], 30) for place in range(110)}
    network = {"type": "mlp", "hidden": [4]}
    model = train(data | {"y": random.normal(size=30)}, network=network, epochs=1).stored()
    expected = Predictor(model).predict(table_of(data)).values
    for values in Downloads(model.read, tmp_path).run(data).values():
        np.testing.assert_allclose(values, expected, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("activation", get_args(Activation))
def test_every_activation_converts_to_onnx(activation):
    data = curve()
    model = train(
        data, **PLAIN, network={"type": "mlp", "hidden": [4], "activation": activation}, epochs=0
    ).stored()
    assert Predictor(model).evaluate(lambda: [table_of(data)]).rmse == pytest.approx(
        model.card.metrics.train.rmse, rel=1e-5
    )


def test_the_npz_file_is_the_plain_network():
    data = curve()
    model = train(
        data, **PLAIN, network={"type": "mlp", "hidden": [4], "activation": "tanh"}, epochs=0
    ).stored()
    weights = np.load(io.BytesIO(model.read("npz")))
    by_hand = (
        np.tanh(data["x"] @ weights["kernel_0"] + weights["bias_0"]) @ weights["kernel_1"] + weights["bias_1"]
    )
    np.testing.assert_allclose(Predictor(model).predict(table_of(data)).values, by_hand, atol=1e-5)


def test_the_exported_default_model_predicts_as_its_networks_do():
    new = messy(30, 1)
    done = train(messy(400, 0), target="kind", ignore=["y", "z", "flag"], validation={"folds": 2}, epochs=10)
    predicted = Predictor(done.stored()).predict(table_of(new)).values
    assert predicted.std(axis=0).min() > 0.01
    np.testing.assert_allclose(predicted, done.predict(new), atol=1e-5)


@pytest.mark.slow
def test_hourly_dates_give_the_same_answers_alone_together_and_in_training():
    hours = np.arange(800)
    data = {"when": Cells("date", 1_699_920_000.0 + 3600 * hours), "y": np.sin(hours % 24) + hours // 24 % 7}
    model, table = train(data, epochs=10).stored(), table_of(data)
    predictor = Predictor(model)
    alone = [predictor.predict({"when": table["when"].take([row])}).values[0] for row in range(168)]
    np.testing.assert_allclose(alone, predictor.predict(table).values[:168], atol=1e-4)
    assert predictor.evaluate(lambda: [table]).rmse == pytest.approx(model.card.metrics.train.rmse, rel=1e-4)
