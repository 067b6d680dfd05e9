"""The metadata that a download carries, for someone who has nothing but the file.

It is a JSON object with the task, the classes and the inputs. Its `usage` is a list of sentences that say how
to feed and run the file. The npz file has no graph, so its metadata also holds the fitted encoding, and
its `usage` spells out every step of a prediction. `tests/models/standalone.py` follows those steps, so change
the two together. The MLflow model has a manifest of its own instead.
"""

import io
import json
import zipfile
from collections.abc import Iterator
from typing import Any

from bolddriver_answers.models import Format, Input
from bolddriver_tables.options import Description, Notation

from ..encoding.categories import FEWEST_ROWS_TO_SPELL
from ..encoding.encoding import Encoding
from ..encoding.lookup import MULTIPLIER, PRIMES
from ..encoding.names import unique
from ..encoding.statistics import ngrams
from ..encoding.statistics.target_encoding import PRIOR_ROWS
from ..serving.stored import StoredModel
from .rare_values import PublicModel

METADATA_FILE = "bolddriver.json"

FEEDING = [
    "`inputs` is a dict with an array for each input, under its `name`, of its `dtype` and of the shape"
    " (rows, 1), or (rows, *shape) if it has a `shape`.",
    "A number is float64, with NaN for a gap. Give 15% as 0.15, and a duration in seconds.",
    "In place of a word among numbers, give the number that the input's `words` has for it, in NFKC,"
    " trimmed and case-folded.",
    f"A value that fewer than {FEWEST_ROWS_TO_SPELL} rows had is listed under its fingerprint:"
    ' "#" + hashlib.sha256((salt + value).encode()).hexdigest()[:16], with this description\'s `salt`.',
    "A date is float64 seconds since 1970, with NaN for a gap.",
    'A category or a text is a string as it was written, with "" for a gap.',
    "The first output has a column for each of `classes`, or else of `values`, in the target's units.",
]
"""The part of `usage` that all formats share."""

TF32 = "On an NVIDIA GPU, TF32 changes predictions from about their fourth digit. To turn it off,"
TF32_IN_TENSORFLOW = f"{TF32} first call tf.config.experimental.enable_tensor_float_32_execution(False)."

RUNNING: dict[Format, list[str]] = {
    "keras": [
        'model = keras.saving.load_model("model.keras"), on the TensorFlow backend.',
        "Call model(inputs), or for many rows"
        " model.predict(tf.data.Dataset.from_tensor_slices(inputs).batch(1024)).",
        "Given plain tensors, model.predict rounds them to float32, which changes the predictions if"
        ' `needs_float64` names any input. To prevent that, first call keras.config.set_floatx("float64").',
        TF32_IN_TENSORFLOW,
    ],
    "onnx": [
        'Call onnxruntime.InferenceSession("model.onnx").run(None, inputs), with ONNX Runtime 1.17 or later.',
        TF32 + ' give the session providers=[("CUDAExecutionProvider", {"use_tf32": 0})].',
        "From Java, first replace each character above U+FFFF, such as an emoji, with U+FFFD.",
    ],
    "saved_model": ["Unzip it, and call tf.saved_model.load(folder).serve(inputs).", TF32_IN_TENSORFLOW],
    "npz": [
        "`encoding` turns the inputs into features. Names in capitals are in its `constants`.",
        "An input gives one value for each of its `numbers`: an array is flattened. A date t, with a `step`,"
        " becomes floor((float32(t) + TURNOVER) / step) * step. Its values are t; for each of `periods` the"
        " phase ((t + TURNOVER) mod period) / period; the sines of 2 pi phase; their cosines; and for each"
        " [a, b, c, d] of `holidays`, 1 if t + TURNOVER is a to b days after a 1 March and c to d days after"
        " a Thursday, or else 0. Those are whole days in UTC, since the latest such day.",
        "A value v is a gap if it is NaN or stands for a word. A gap becomes `fill`. Then, if `rounded`,"
        " round v to float32. If it has a `most`, lower v to that.",
        "A category's rank is in `ranks` under its spelling in NFKC, trimmed, case-folded unless `keep_case`,"
        " and without the .0 of a whole number; or else under the fingerprint of that. Otherwise it is 0.",
        "The features begin with any `statistics`, each scaled as in 1 by its entry in their `numbers`.",
        "Then come these groups in turn, each over all numbers or categories in the inputs' order:",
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
        " each row is divided by its sum. For `labels`, each sigmoid is the probability of one of the"
        " `values`.",
        "If the network's `count` is above 1, each array has a first axis for the networks. Take the mean of"
        " their predictions.",
    ],
}
"""The part of `usage` that is each format's own."""

STATISTICS = [
    "The statistics are the scores of each input at the `places` of `text`, and then the values for each of"
    " the `pairs` of `means`.",
    f"A gap scores 0. Of any other text take the first {ngrams.MOST_CHARACTERS:,} characters, and put each by"
    " itself in NFKC, case-folded, and then in NFKD. ‘ and ’ become ', and U+200B and U+FEFF nothing."
    " A character that then holds anything but white space and `letters` becomes U+FFFD. Control characters"
    " count as white space. Join the words with single blanks, and put a blank at each end.",
    f"Take every run of characters whose length is in {ngrams.LENGTHS_ANYWHERE}, and those that start at a"
    f" blank and whose length is in {ngrams.LENGTHS_FROM_A_BLANK}, but none that starts at the last blank."
    f" With h = 0, take h = (h * {ngrams.BASE} + code point) mod {ngrams.PRIME} for each character. The run's"
    f" bucket is h * {ngrams.SCRAMBLER} mod {ngrams.PRIME} mod the length of text_table's second axis.",
    "Let s be the sum of text_table[which text, bucket] over the runs. The scores are"
    " s[1:] / sqrt(s[0] + 1).",
    "The key of the pair at place p, whose inputs have the ranks i and j, is (p * radix + i) * radix + j."
    " Let s be the row of mean_sums at its place in mean_keys, or the last if it has none. The pair's values"
    f" are ln(1 + s[0]), and s[1:] / (s[0] + {PRIOR_ROWS}).",
]
"""The further steps of an npz file whose model has text scores or target encodings."""

LOOKUP = [
    "For the `lookup`, take the values of the inputs at its `places`, flattened: a category's rank, and any"
    " other as it is fed. If it is `rounded`, round them to float32. Multiply them by its `scales`, clip to"
    " +-2^52, drop the fractions, and put 2^52 + 1 for a gap.",
    f"For each prime p of {PRIMES}, h is the sum of value i times {MULTIPLIER}^i, from i = 1, mod p."
    f" The key is the first h * {PRIMES[1]} + the second.",
    "If the key is in lookup_keys, let s be that row of lookup_sums, and c the lookup's `counts`. The"
    " prediction then becomes (s[c:] + `prior_rows` * prediction) / (s[:c] + `prior_rows`).",
]
"""The last steps of an npz file whose model knows entities or rows that it has seen."""


TREND = [
    "That mean m still lacks the encoding's `trend`. Let t be the input at the index `time`, as it was given,"
    " or `origin` for a gap, and at least `first`. With b = min(t, bend), let u = b - origin, and if `fade`"
    " is not 0, add fade * (1 - exp((b - t) / fade)).",
    "Each table in `slopes` has a column for each value, and a missing table counts as 0. Take its first row,"
    " or with a `series`, the row at the rank of the input with that index.",
    "The prediction is m * max((1 + proportional * u) * exp(exponential * u), least_factor) + additive * u."
    " Raise to 0 those that are `never_negative`.",
]
"""The further steps of an npz file whose model follows a trend."""


def output_names(encoding: Encoding) -> list[str]:
    """Returns names that no input has, for the prediction and for a Bayesian model's standard deviation."""
    taken = [entry.name for entry in encoding.inputs]
    return [
        unique(name, taken) for name in ("probabilities" if encoding.target.vocabulary else "value", "std")
    ]


def metadata(model: StoredModel, description: Description, format: Format) -> dict[str, Any]:
    """Returns the metadata for one format, with rare values replaced by salted hashes (`rare_values.py`).

    `description` is that of the training table.
    """
    networks = model.networks
    public = PublicModel(model)
    encoding = public.encoding
    facts: dict[str, Any] = {
        "task": model.card.task,
        "target": model.card.spec.target,
        "classes": encoding.target.classes,
        "labels": encoding.target.labels,
        "values": encoding.target.names or None,
        "inputs": [
            code.model_dump(include=set(Input.model_fields)) | {"dtype": code.dtype}
            for code in encoding.inputs
        ],
        "needs_float64": [code.name for code in encoding.inputs if code.needs_float64],
        "salt": public.salt,
        "usage": [*FEEDING, *_on_inputs(encoding, description), *RUNNING[format]],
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
    if encoding.trend:
        facts["usage"] += TREND
    if encoding.statistics:
        facts["usage"] += STATISTICS
    if encoding.lookup:
        facts["usage"] += LOOKUP
    # The large tables are arrays of the npz file. Profiles only serve the service's warnings.
    tables = {"text": {"table"}, "means": {"keys", "sums"}}
    learned = encoding.model_dump(
        mode="json",
        exclude={"inputs": {"__all__": {"profile"}}, "statistics": tables, "lookup": {"keys", "sums"}},
    )
    return facts | {"network": network, "encoding": learned}


def _on_inputs(encoding: Encoding, description: Description) -> Iterator[str]:
    """Yields a sentence on each input of dates or of codes, whose form depends on the training table."""
    for code in encoding.inputs:
        notation = description.notations.get(code.column, Notation())
        if code.type == "date" and notation.zones is None:
            yield (
                f"Give {code.name!r} in UTC if the training table's times had zones. Otherwise give it as the"
                " local clock reads, as if that were UTC."
            )
        elif code.type == "date" and notation.zones == "none":
            yield (
                f"{code.name!r} had no time zones in training. Give it as the local clock reads, as if that"
                " were UTC: drop any zone, and do not convert."
            )
        elif code.type == "date":
            yield f"{code.name!r} had time zones in training. Convert it to UTC."
        elif notation.is_code:
            filled = f", filled with zeros to {notation.padded_to} digits" if notation.padded_to else ""
            yield f"{code.name!r} holds codes. Give each as a string of its digits{filled}."


def with_metadata(archive: bytes, name: str, facts: dict[str, Any]) -> bytes:
    """Returns a zip archive with the metadata added as the member `name`."""
    buffer = io.BytesIO(archive)
    with zipfile.ZipFile(buffer, "a") as opened:
        opened.writestr(name, json.dumps(facts, indent=1))
    return buffer.getvalue()
