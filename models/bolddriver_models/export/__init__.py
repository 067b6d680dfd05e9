"""A trained model's files. All that can be run come from one Keras model."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bolddriver_answers.models import Format
from bolddriver_tables.options import Notation

from ..evaluation.fitted import FittedNetworks
from ..model.reports import JobReport, ModelCard, Trained
from ..model.stored import pack_arrays
from .keras_model import numeric_model, whole_model
from .metadata import metadata
from .onnx_model import to_onnx
from .saved_model import Graphs, write_saved_model
from .spellings import Spellings
from .statistics import StatisticsReader

METADATA = "bolddriver.json"


def export(report: JobReport, networks: FittedNetworks, notations: Mapping[str, Notation]) -> Trained:
    """`notations` are those that the service will read later rows with."""
    return Trained(
        **dict(report), files=_downloads(report.card, networks, notations) | own_files(report, networks)
    )


def own_files(report: JobReport, networks: FittedNetworks) -> dict[str, bytes]:
    """What `StoredModel` reads."""
    l2 = report.card.spec.regularization.l2 if networks.l2 is None else networks.l2
    hidden = np.array(networks.architecture.hidden, int)
    return report.records | {
        "encoding": networks.encoding.model_dump_json().encode(),
        "weights": pack_arrays({"weights": networks.weights, "hidden": hidden, "l2": l2}),
    }


def _downloads(
    card: ModelCard, networks: FittedNetworks, notations: Mapping[str, Notation]
) -> dict[str, bytes]:
    encoding = networks.encoding
    variables = networks.network.host_variables(networks.weights)
    numeric = numeric_model(networks, variables)
    spellings = Spellings(encoding, notations) if encoding.categories else None
    reader = StatisticsReader(encoding) if encoding.statistics else None
    graphs = Graphs(numeric, spellings, reader)

    def described(format: Format) -> bytes:
        return json.dumps(metadata(card, networks, format), indent=None if format == "npz" else 1).encode()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        whole_model(encoding, numeric, spellings, reader).save(folder / "model.keras")
        write_saved_model(encoding, graphs, folder / "saved_model")
        archive = Path(shutil.make_archive(str(folder / "archive"), "zip", folder / "saved_model"))
        files = {
            "keras": _with_member(folder / "model.keras", METADATA, described("keras")),
            "saved_model": _with_member(archive, f"assets.extra/{METADATA}", described("saved_model")),
        }
    stacked = {name: np.array([each[name] for each in variables]) for name in variables[0]}
    weights = variables[0] if len(variables) == 1 else stacked
    tables = encoding.statistics.tables if encoding.statistics else {}
    return files | {
        "onnx": to_onnx(encoding, graphs, metadata(card, networks, "onnx")),
        "npz": pack_arrays(weights | tables | {"metadata": described("npz")}),
    }


def _with_member(archive: Path, name: str, content: bytes) -> bytes:
    with zipfile.ZipFile(archive, "a") as opened:
        opened.writestr(name, content)
    return archive.read_bytes()
