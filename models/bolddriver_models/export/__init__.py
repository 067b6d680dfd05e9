"""A trained model's files. All that can be run come from one Keras model."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from ..encoding.description import Encoding
from ..networks.network import network_of
from ..plans import Trainee
from ..spec import Spec
from ..stored import pack_arrays
from .keras_model import numeric_model, with_lookups
from .onnx_model import to_onnx
from .saved_model import trace, write_saved_model


def export(spec: Spec, encoding: Encoding, trainee: Trainee) -> dict[str, bytes]:
    members = network_of(trainee.architecture).members(trainee.weights)
    numeric = numeric_model(encoding, spec.network.output, trainee, members)
    model, function = with_lookups(encoding, numeric), trace(numeric)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model.save(folder / "model.keras")
        write_saved_model(encoding, function, folder / "saved_model")
        archive = shutil.make_archive(str(folder / "archive"), "zip", folder / "saved_model")
        files = {"keras": (folder / "model.keras").read_bytes(), "saved_model": Path(archive).read_bytes()}
    stacked = {name: np.array([member[name] for member in members]) for name in members[0]}
    return files | {
        "onnx": to_onnx(encoding, function),
        "npz": pack_arrays(members[0] if len(members) == 1 else stacked),
        "encoding": encoding.model_dump_json().encode(),
        "weights": pack_arrays(
            {
                "weights": trainee.weights,
                "hidden": np.array(trainee.architecture.hidden, int),
                "l2": trainee.results.get("l2", spec.regularization.l2),
            }
        ),
    }
