"""The classifier and the regressor."""

import re
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .base import RemoteEstimator, target_name

# A whole number, or words that no table's reader takes for a gap or respells.
PLAIN_LABEL = re.compile(
    r"0|-?[1-9]\d{0,8}|(?!(na|nan|nat|nil|none|null|missing|undefined|unknown)$)[a-z]\w*([ -]\w+)*", re.ASCII
)


class BoldDriverClassifier(ClassifierMixin, RemoteEstimator):
    """A classifier on the service at `url`. Its other parameters are the spec's fields.

    After `fit`, `model_` is the model on the service, `job_` its job, and `classes_` the labels.

    >>> cross_val_score(BoldDriverClassifier(url), frame, labels, scoring="neg_log_loss")
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        labels = column_or_1d(y, warn=True)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        names = self._class_names()
        fields: dict[str, Any] = {"task": "classification"}
        if isinstance(self.class_weights, Mapping):
            name_of = dict(zip(self.classes_.tolist(), names, strict=True))
            weights = self.class_weights.items()
            fields["class_weights"] = {name_of.get(label, str(label)): weight for label, weight in weights}
        self._train(X, {target_name(y): np.array(names)[codes]}, "category", sample_weight, **fields)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        rows = [answer["probabilities"] for answer in self._predictions(X)]
        key_of = {key.lower(): key for key in rows[0]}
        keys = [key_of.get(name.lower()) for name in self._class_names()]
        probabilities = np.array([[row.get(key, 0.0) for key in keys] for row in rows])
        # They are computed in float32, and scikit-learn checks their sum in float64.
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _class_names(self) -> list[str]:
        """What the service calls each class: its label, or if any label could be misread, its position."""
        labels = self.classes_.astype(int) if self.classes_.dtype.kind == "f" else self.classes_
        names = list(map(str, labels))
        folded = {name.lower() for name in names}
        if len(folded) == len(names) and all(map(PLAIN_LABEL.fullmatch, folded)):
            return names
        return [f"class {position}" for position in range(len(names))]


class BoldDriverRegressor(RegressorMixin, RemoteEstimator):
    """A regressor on the service at `url`. Its other parameters are the spec's fields.

    After `fit`, `model_` is the model on the service, and `job_` its job.

    >>> GridSearchCV(BoldDriverRegressor(url), {"network__hidden": [[32], [64, 64]]}).fit(frame, prices)
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        values = check_array(y, dtype=float, ensure_2d=False, input_name="y")
        if values.ndim == 1:
            targets = {target_name(y): values}
        else:
            targets = {f"y_{position}": column for position, column in enumerate(values.T)}
        self._train(X, targets, "number", sample_weight, task="regression")
        self._row_shape = values.shape[1:]
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        values = np.array([answer["value"] for answer in self._predictions(X)], float)
        return values.reshape(-1, *self._row_shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
