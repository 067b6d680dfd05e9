"""What a download says about itself, for someone who has nothing but the file."""

from typing import Any

from bolddriver_answers.models import Format, Input

from ..data.encoding import Encoding
from ..data.names import unique
from ..evaluation.fitted import FittedNetworks
from ..model.reports import ModelCard

KERAS_PREDICT = "model.predict(tf.data.Dataset.from_tensor_slices(inputs).batch(1024))"

FEEDING = [
    "`inputs` is a dict with an array for each input, under its `name`, of its `dtype` and of the shape"
    " (rows, 1), or (rows, *shape) if it has a `shape`.",
    "A number is float64, with NaN for a gap. Give 15% as 0.15, and a duration in seconds.",
    "In place of a word among numbers, give the number that the input's `words` has for it.",
    "A date is float64 seconds since 1970 in UTC, with NaN for a gap.",
    'A category is a string as it was written, with "" for a gap.',
    "The first output has a column for each of `classes`, or else of `values`, in the target's units.",
]

RUNNING: dict[Format, list[str]] = {
    "keras": [
        'model = keras.saving.load_model("model.keras"), on the TensorFlow backend.',
        f"Call model(inputs), or for many rows {KERAS_PREDICT}.",
    ],
    "onnx": ['Call onnxruntime.InferenceSession("model.onnx").run(None, inputs).'],
    "saved_model": ["Unzip it, and call tf.saved_model.load(folder).serve(inputs)."],
    "npz": [
        "`encoding` turns the inputs into features. Names in capitals are in its `constants`.",
        "An input gives one value for each of its `numbers`: an array is flattened. A date t, with a `step`,"
        " becomes floor((float32(t) + TURNOVER) / step) * step. Its values are t; for each of `periods` the"
        " phase ((t + TURNOVER) mod period) / period; the sines of 2 pi phase; and their cosines.",
        "A value v is a gap if it is NaN or stands for a word. A gap becomes `fill`. Then, if `rounded`,"
        " round v to float32.",
        "A category's rank is in `ranks` under its spelling in NFKC, trimmed, and case-folded unless"
        " `keep_case`. Otherwise it is 0.",
        "The features are these groups in turn, each over all numbers or categories in the inputs' order:",
        "1. With the `scaling` none, v within +-LARGEST_UNSCALED. With standard, z = (v - centre) * factor"
        " within +-LARGEST_SCALED. With robust, z / sqrt(1 + (z / SOFT_LIMIT)^2).",
        "2. If `flags_gaps`, whether it is a gap.",
        "3. For each bin between two `edges`, (clip((v - lower) / (upper - lower), 0, 1) - its entry in"
        " `levels`) * CODE_HEIGHT.",
        "4. For each of `frequent`, CODE_HEIGHT if v is within its entry in `tolerances` of it, or else 0.",
        "5. For each of the input's `words`, whether it is that word.",
        "6. For each rank from 1 to `one_hot`, whether the category has it.",
        "7. If `embedded` is not 0, a row of embeddings_0. Each such input owns the next embedded + 1 rows,"
        " and takes the one at its rank, or the first if the rank is larger.",
        "Layer i gives signal @ kernel_i + bias_i, through the network's `activation` unless it is the last."
        " With `shortcuts`, a hidden layer's units are appended to the signal, and otherwise replace it.",
        "The last layer goes through the network's `output`. Then a regression's values are multiplied by the"
        " `spread` of the encoding's `target`, and get its `centre` added. Take their exponential if it has"
        " a `log_floor`, and otherwise raise to 0 those that are `never_negative`.",
        "For classes, a single sigmoid p gives (1 - p, p), linear outputs are kept within 1e-7 and 1, and"
        " each row is divided by its sum.",
        "If the network's `count` is above 1, each array has a first axis for the networks. Take the mean of"
        " their predictions.",
    ],
}


def output_names(encoding: Encoding) -> list[str]:
    """Only a Bayesian regression has the second."""
    taken = [entry.name for entry in encoding.inputs]
    return [unique(name, taken) for name in ("probabilities" if encoding.target.classes else "value", "std")]


def metadata(card: ModelCard, networks: FittedNetworks, format: Format) -> dict[str, Any]:
    encoding = networks.encoding
    facts = {
        "task": card.task,
        "target": card.spec.target,
        "classes": encoding.target.classes,
        "values": encoding.target.names or None,
        "inputs": [
            code.model_dump(include=set(Input.model_fields)) | {"dtype": code.dtype}
            for code in encoding.inputs
        ],
        "usage": [*FEEDING, *RUNNING[format]],
    }
    if format != "npz":
        return facts | {"outputs": output_names(encoding)[: 2 if networks.posterior else 1]}
    network = {
        "count": len(networks.weights),
        "hidden": networks.architecture.hidden,
        "activation": networks.architecture.activation,
        "shortcuts": networks.architecture.shortcuts,
        "output": networks.loss.activation,
    }
    learned = encoding.model_dump(mode="json", exclude={"inputs": {"__all__": {"profile"}}})
    return facts | {"network": network, "encoding": learned}
