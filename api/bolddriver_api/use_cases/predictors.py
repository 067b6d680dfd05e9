"""The models that are loaded for prediction."""

import threading
from collections import OrderedDict
from dataclasses import dataclass

from bolddriver_models.serving.predictor import Predictor
from bolddriver_store.records import Model
from bolddriver_store.settings import MiB
from bolddriver_store.store import Store

# What an ONNX Runtime session takes, apart from its weights.
SESSION_BYTES = 4 * MiB


@dataclass(frozen=True)
class Loaded:
    model: Model
    predictor: Predictor

    @property
    def size(self) -> int:
        return SESSION_BYTES + 2 * (self.model.sizes["weights"] + self.model.sizes["encoding"])


class Predictors:
    """Keeps the most recently used within `model_cache_bytes`, and always the last one."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: OrderedDict[str, Loaded] = OrderedDict()
        self._listing = threading.Lock()
        self._loading = threading.Lock()

    def get(self, owner: int, id: str) -> Loaded:
        # Another process may have deleted it.
        self._store.models.check(owner, id)
        if loaded := self._recall(id):
            return loaded
        with self._loading:
            return self._recall(id) or self._load(self._store.models.get(owner, id))

    def forget(self, id: str) -> None:
        with self._listing:
            self._loaded.pop(id, None)

    def _recall(self, id: str) -> Loaded | None:
        with self._listing:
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
