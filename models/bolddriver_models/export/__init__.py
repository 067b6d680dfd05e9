"""A trained model's files. All that can be run come from one Keras model."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from ..evaluation.fitted import FittedNetworks
from ..model.reports import JobReport, Trained
from ..model.stored import pack_arrays
from .keras_model import numeric_model, with_lookups
from .onnx_model import to_onnx
from .saved_model import trace, write_saved_model


def export(report: JobReport, networks: FittedNetworks) -> Trained:
    return Trained(**dict(report), files=_downloads(networks) | own_files(report, networks))


def own_files(report: JobReport, networks: FittedNetworks) -> dict[str, bytes]:
    """What `StoredModel` reads."""
    l2 = report.card.spec.regularization.l2 if networks.l2 is None else networks.l2
    hidden = np.array(networks.architecture.hidden, int)
    return report.records | {
        "encoding": networks.encoding.model_dump_json().encode(),
        "weights": pack_arrays({"weights": networks.weights, "hidden": hidden, "l2": l2}),
    }


def _downloads(networks: FittedNetworks) -> dict[str, bytes]:
    encoding = networks.encoding
    variables = networks.network.host_variables(networks.weights)
    numeric = numeric_model(networks, variables)
    function = trace(numeric)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with_lookups(encoding, numeric).save(folder / "model.keras")
        write_saved_model(encoding, function, folder / "saved_model")
        archive = shutil.make_archive(str(folder / "archive"), "zip", folder / "saved_model")
        files = {"keras": (folder / "model.keras").read_bytes(), "saved_model": Path(archive).read_bytes()}
    stacked = {name: np.array([each[name] for each in variables]) for name in variables[0]}
    return files | {
        "onnx": to_onnx(encoding, function),
        "npz": pack_arrays(variables[0] if len(variables) == 1 else stacked),
    }
