"""The downloads. Each is made from a stored model's encoding and weights, when it is first asked for."""

from collections.abc import Mapping
from importlib import import_module

from bolddriver_answers.models import Format
from bolddriver_tables.options import Notation

from ..model.stored import StoredModel

SOURCES = ("encoding", "weights")
"""The model's files that a download is made from."""

MAKERS: dict[Format, str] = {
    "keras": "keras_model",
    "onnx": "onnx_model",
    "npz": "npz",
    "saved_model": "saved_model",
}
"""The module with each format's `make`. They are imported late, since only some need TensorFlow."""


def make_download(format: Format, model: StoredModel, notations: Mapping[str, Notation]) -> bytes:
    """`notations` are those that the service reads later rows with."""
    return import_module(f".{MAKERS[format]}", __name__).make(model, notations)
