"""The downloads: files that make a model's predictions without the service.

Each is made from a stored model's own files, when it is first asked for. Each format has a module with a
function `make`. Keras, ONNX and SavedModel files are computation graphs, and share the code that starts in
`raw_columns.py`. The npz file is plain data, and the MLflow model carries the service's own Python code.
"""

from importlib import import_module

from bolddriver_answers.models import Format
from bolddriver_tables.options import Description

from ..serving.stored import StoredModel

MAKERS: dict[Format, str] = {
    "keras": "keras_model",
    "onnx": "onnx_model",
    "npz": "npz",
    "saved_model": "saved_model",
    "mlflow": "mlflow_model",
}
"""These modules have each format's `make`. They are imported late, since only some need TensorFlow."""


def make_download(format: Format, model: StoredModel, description: Description) -> bytes:
    """Returns the content of a model's download.

    `description` is that of the training table. It tells how each column was written, such as which words
    meant a gap, so that the file can read a cell as the service does.
    """
    return import_module(f".{MAKERS[format]}", __name__).make(model, description)
