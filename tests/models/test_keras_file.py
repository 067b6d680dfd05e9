"""Files that are written without Keras mean to stock Keras what they were meant to."""

import json
import zipfile

import keras
import numpy as np
import pytest

from bolddriver_models.core.tensors import ops, using
from bolddriver_models.export.keras_file import LAYERS, Model, Operation, archive, symbolic_input
from bolddriver_models.export.keras_operations import OPERATIONS, KerasOps

ROWS = np.array([[0.5, -1.5, 0.0, 2.0], [3.0, 0.25, -0.75, 2.0]], np.float32)
CONSTANT = np.array([0.5, 1.0, 2.0, 4.0], np.float32)
SPECIAL_CASES = {
    "cast": lambda x: ops.cast(x, np.dtype("int32")),
    "clip": lambda x: ops.clip(x, -1, np.float32(1)),
    "concatenate": lambda x: ops.concatenate([x, 1 - x], axis=1),
    "cumsum": lambda x: ops.cumsum(x, axis=1),
    "expand_dims": lambda x: ops.expand_dims(x, 1),
    "gelu": lambda x: ops.gelu(x, approximate=False),
    "get_item": lambda x: x[:, 1:3],
    "matmul": lambda x: ops.matmul(x, CONSTANT[:, None]),
    "max": lambda x: ops.max(x, axis=1, initial=2.5),
    "mean": lambda x: ops.mean(x, 1, keepdims=True),
    "nonzero": lambda x: ops.nonzero(x)[1],
    "pad": lambda x: ops.pad(x, [[0, 0], [0, 1]], constant_values=1.0),
    "reshape": lambda x: ops.reshape(x, (-1, 2)),
    "searchsorted": lambda x: ops.searchsorted(CONSTANT, ops.reshape(x, (-1,))),
    "split": lambda x: ops.split(x, [1], axis=1)[1],
    "squeeze": lambda x: ops.squeeze(x[:, :1], 1),
    "stack": lambda x: ops.stack([x, -x]),
    "sum": lambda x: ops.sum(x, axis=1),
    "take": lambda x: ops.take(x, np.array([2, 0]), axis=1),
    "where": lambda x: ops.where(ops.less(x, 0), 2 / (x + 5), CONSTANT * x % 3),
    "zeros_like": lambda x: ops.zeros_like(x, "int64"),
}


def formula(name, x):
    if name in SPECIAL_CASES:
        return SPECIAL_CASES[name](x)
    return getattr(ops, name)(*[x, CONSTANT][: OPERATIONS[name].operands])


def loaded(model, folder):
    (folder / "written.keras").write_bytes(archive(model))
    return keras.saving.load_model(folder / "written.keras")


def operations_in(file):
    entries = json.loads(zipfile.ZipFile(file).read("config.json"))["config"]["layers"]
    return [(entry["module"], entry["class_name"], entry["name"]) for entry in entries]


def test_each_operation_computes_what_its_namesake_in_keras_does(tmp_path):
    x = symbolic_input("x", "float32", [4])
    with using(KerasOps()):
        model = loaded(Model("model", x, [formula(name, x) for name in OPERATIONS]), tmp_path)
    for name, result in zip(OPERATIONS, model(ROWS), strict=True):
        expected = formula(name, keras.ops.convert_to_tensor(ROWS))
        np.testing.assert_array_equal(np.array(result), np.array(expected), name, strict=True)
    model.save(tmp_path / "saved.keras")
    assert operations_in(tmp_path / "saved.keras") == operations_in(tmp_path / "written.keras")


@pytest.mark.parametrize("seed", range(8))
def test_each_layer_gets_its_own_weights_in_any_graph(tmp_path, seed):
    """The layers have one shape, so Keras would take swapped weights. Some are shared, and some unused."""
    random = np.random.default_rng(seed)
    kernels = {f"layer_{place}": random.normal(size=(4, 4)).astype(np.float32) / 2 for place in range(8)}
    settings = {"units": 4, "use_bias": False}
    layers = [Operation(LAYERS, "Dense", settings, name, [kernel]) for name, kernel in kernels.items()]
    tensors = [symbolic_input("x", "float32", [4])]
    values = [ROWS]
    with using(KerasOps()):
        for layer in random.choice(layers, 16):
            first, second = random.integers(len(tensors), size=2)
            tensors.append(layer(tensors[first], example=ROWS[:1]) + tensors[second])
            values.append(values[first] @ kernels[layer.name] + values[second])
    outer = symbolic_input("rows", "float32", [4])
    inner = Model("inner", tensors[0], tensors[-3:])
    model = loaded(Model("model", outer, inner(outer, example=[ROWS[:1]] * 3)), tmp_path)
    np.testing.assert_allclose(model(ROWS), values[-3:], atol=1e-4)
