"""The downloads. Each is made from a stored model's own files, when it is first asked for."""

from importlib import import_module

from bolddriver_answers.models import Format
from bolddriver_tables.options import Description

from ..serving.stored import StoredModel

SOURCES = ("encoding", "weights", "graph")
"""The model's files that a download is made from, beside its histograms if it has any."""

MAKERS: dict[Format, str] = {
    "keras": "keras_model",
    "onnx": "onnx_model",
    "npz": "npz",
    "saved_model": "saved_model",
    "mlflow": "mlflow_model",
}
"""The module with each format's `make`. They are imported late, since only some need TensorFlow."""


def make_download(format: Format, model: StoredModel, description: Description) -> bytes:
    """`description` is of the table by whose types and notations the service reads later rows."""
    return import_module(f".{MAKERS[format]}", __name__).make(model, description)
