"""The files of a finished model: how they are written, and how they are read back.

Three files are the model itself, and the downloads are made from them:

- `encoding` is the fitted preprocessing, as JSON.
- `weights` has the networks' weights, the sizes of their hidden layers, and any Bayesian posterior.
- `graph` is both of those as one ONNX graph, which the service predicts with.

The others tell of the rows that it learned from, so no download but a bundle holds them:

- `seen` has hashes of its training rows, to notice when later rows are not new.
- `seen_numbers` has a few numbers of each of those rows, to notice them even after rounding.
- `held_out` has the validation rows' numbers, targets, predictions and any weights.
- `intervals` has what a regression needs for prediction intervals.
- `histograms` and `background` serve drift and explanations. `reference.py` writes them.
"""

import io
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..encoding.encoding import Encoding
from ..evaluation.intervals import Intervals
from ..evaluation.judged import JudgedRows
from ..network.architecture import Architecture
from ..network.fitted import FittedNetworks, Posterior
from ..network.formula import onnx_graph
from ..spec import Spec
from ..validation.rounded_rows import KeptNumbers
from ..validation.seen import SeenRows
from .background import Background
from .histograms import Histograms
from .reports import ModelCard

ERASABLE_FILES = ("seen", "seen_numbers", "held_out", "histograms", "background")
"""A model with `rows_erased` lacks these. It keeps `intervals`, since apps that ask for them must go on."""
HELD_OUT_ARRAYS = ("rows", "folds", "truth", "predicted")
MOST_HELD_OUT_VALUES = 2**25
"""A model keeps up to 256 MiB of held-out predictions. Of more, it keeps evenly spaced rows."""


def pack_arrays(arrays: dict[str, Any]) -> bytes:
    """Write named arrays as an `.npz` file."""
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack_arrays(packed: bytes) -> dict[str, NDArray[Any]]:
    return dict(np.load(io.BytesIO(packed)))


def pack_networks(networks: FittedNetworks, spec: Spec) -> dict[str, bytes]:
    """Make the files that it takes to predict, to train on, and to make the downloads."""
    arrays = {
        "weights": networks.weights,
        "hidden": np.array(networks.architecture.hidden, int),
        "l2": spec.regularization.l2 if networks.l2 is None else networks.l2,
    }
    if networks.posterior:
        arrays |= networks.posterior._asdict()
    return {
        "encoding": networks.encoding.model_dump_json().encode(),
        "weights": pack_arrays(arrays),
        "graph": onnx_graph(networks),
    }


def pack_records(
    seen: SeenRows, held_out: JudgedRows | None, intervals: Intervals | None
) -> dict[str, bytes]:
    """Make those of the files `seen`, `seen_numbers`, `held_out` and `intervals` that this model has."""
    files = {}
    if seen.is_complete:
        # Validation may keep groups of rows together, such as a patient's. For each column that named such
        # groups, the hashes of those that were trained on go in an array of their own.
        groups = {f"groups.{place}": digests for place, digests in enumerate(seen.groups.values())}
        files["seen"] = pack_arrays({"rows": seen.rows, "columns": np.array([*seen.groups], str), **groups})
    if seen.numbers:
        files["seen_numbers"] = pack_arrays(seen.numbers._asdict())
    if held_out:
        kept = held_out.sample(MOST_HELD_OUT_VALUES // held_out.predicted.shape[1])
        names = (*HELD_OUT_ARRAYS, "weights") if kept.weighted_by else HELD_OUT_ARRAYS
        files["held_out"] = pack_arrays({name: getattr(kept, name) for name in names})
    if intervals:
        files["intervals"] = pack_arrays(intervals._asdict())
    return files


@dataclass(frozen=True)
class StoredModel:
    """A finished model, which reads each of its files when that is first needed."""

    card: ModelCard
    read: Callable[[str], bytes]
    """This gives the content of a file by its name, from wherever the files are kept."""
    names: Collection[str] = ()
    """These are the files that it has. An old model, or one without validation, lacks some."""

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding.model_validate_json(self.read("encoding"))

    @cached_property
    def seen(self) -> SeenRows:
        if "seen" not in self.names:
            return SeenRows(is_complete=False)
        arrays = unpack_arrays(self.read("seen"))
        groups = {name: arrays[f"groups.{place}"] for place, name in enumerate(arrays["columns"].tolist())}
        has_numbers = "seen_numbers" in self.names
        numbers = KeptNumbers(**unpack_arrays(self.read("seen_numbers"))) if has_numbers else None
        return SeenRows(arrays["rows"], groups, numbers=numbers)

    @cached_property
    def held_out(self) -> JudgedRows | None:
        """These are the validation rows in the table's order, predicted by networks that left them out."""
        if "held_out" not in self.names:
            return None
        arrays = unpack_arrays(self.read("held_out"))
        weighted_by = self.card.spec.row_weights if "weights" in arrays else None
        return JudgedRows.of(self.encoding.target, **arrays, weighted_by=weighted_by)

    @cached_property
    def intervals(self) -> Intervals | None:
        return Intervals(**unpack_arrays(self.read("intervals"))) if "intervals" in self.names else None

    @cached_property
    def histograms(self) -> Histograms | None:
        return Histograms.model_validate_json(self.read("histograms")) if "histograms" in self.names else None

    @cached_property
    def background(self) -> Background | None:
        return Background(**unpack_arrays(self.read("background"))) if "background" in self.names else None

    @cached_property
    def _arrays(self) -> dict[str, NDArray[Any]]:
        return unpack_arrays(self.read("weights"))

    @property
    def weights(self) -> NDArray[Any]:
        """These are the weights as training holds them, with one flat row for each network."""
        return self._arrays["weights"]

    @property
    def architecture(self) -> Architecture:
        return Architecture.of(self.card.spec, self.encoding, tuple(self._arrays["hidden"].tolist()))

    @cached_property
    def networks(self) -> FittedNetworks:
        arrays = self._arrays
        posterior = Posterior(float(arrays["noise"]), arrays["root"]) if "root" in arrays else None
        loss = self.card.spec.build_loss()
        return FittedNetworks(self.architecture, self.weights, loss, self.encoding, posterior=posterior)

    @property
    def l2(self) -> float:
        """This is the weight penalty that training ended with."""
        return float(self._arrays["l2"])
