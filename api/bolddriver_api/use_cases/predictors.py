"""Keeps recently used models in memory, ready to predict.

Loading a model reads its files and starts an ONNX Runtime session, which takes far longer than predicting a
row. A model's predictions never change. But it can be deleted, or have its training rows erased, perhaps by
another API process. So each use still asks the database for the revision of the caller's model.
"""

import threading
from collections import OrderedDict
from dataclasses import dataclass

from bolddriver_models.serving.predictor import Predictor
from bolddriver_store.records import Model
from bolddriver_store.settings import MiB
from bolddriver_store.store import Store

SESSION_BYTES = 4 * MiB
"""The memory that an ONNX Runtime session takes, apart from its weights."""


@dataclass(frozen=True)
class Loaded:
    """A model's record, together with the predictor that was built from its files."""

    model: Model
    predictor: Predictor

    @property
    def size(self) -> int:
        """An estimate of the bytes that it takes in memory, from the sizes of its files."""
        return SESSION_BYTES + 2 * (self.model.sizes["weights"] + self.model.sizes["encoding"])


class Predictors:
    """A cache that drops the least recently used models, to stay within the setting `model_cache_bytes`.

    The model that was loaded last always stays, however large it is. There are two locks, so that a slow load
    does not hold up requests for models that are loaded already.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: OrderedDict[str, Loaded] = OrderedDict()
        self._listing = threading.Lock()
        self._loading = threading.Lock()

    def get(self, owner: int, id: str) -> Loaded:
        """Gives the owner's model, and loads it if need be. Raises `NotFound` if there is no such model."""
        revision = self._store.models.check(owner, id)
        if loaded := self._recall(id, revision):
            return loaded
        with self._loading:
            return self._recall(id, revision) or self._load(self._store.models.get(owner, id))

    def forget(self, id: str) -> None:
        """Frees the memory of a model that has been deleted or revised."""
        with self._listing:
            self._loaded.pop(id, None)

    def _recall(self, id: str, revision: int) -> Loaded | None:
        """Gives the model if it is in memory and not outdated, and marks it as the most recently used."""
        with self._listing:
            if id in self._loaded and self._loaded[id].model.revision < revision:
                del self._loaded[id]
            if id in self._loaded:
                self._loaded.move_to_end(id)
            return self._loaded.get(id)

    def _load(self, model: Model) -> Loaded:
        loaded = Loaded(model, Predictor(self._store.models.stored(model)))
        with self._listing:
            room = self._store.settings.model_cache_bytes - loaded.size
            while self._loaded and sum(other.size for other in self._loaded.values()) > room:
                self._loaded.popitem(last=False)
            self._loaded[model.id] = loaded
        return loaded
