"""The two estimators. Each turns `y` into target columns, and the service's answers into arrays."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .base import RemoteEstimator, target_name

# The service tidies the tables that it reads: "null" becomes a missing value, and "01" the number 1.
# This matches the labels that it leaves alone, in lower case: whole numbers, and ordinary words.
PLAIN_LABEL = re.compile(
    r"0|-?[1-9]\d{0,8}|(?!(na|nan|nat|nil|none|null|missing|undefined|unknown)$)[a-z]\w*([ -]\w+)*", re.ASCII
)
OPPOSITE = {"increasing": "decreasing", "decreasing": "increasing"}


def _is_reversed_by_service(names: list[str]) -> bool:
    """Tells whether the service puts these classes in another order than scikit-learn does.

    It sorts their names as text, so that "10" comes before "2". But false always comes before true.
    """
    folded = [name.lower() for name in names]
    return folded == ["true", "false"] if sorted(folded) == ["false", "true"] else names != sorted(names)


class BoldDriverClassifier(ClassifierMixin, RemoteEstimator):
    """A neural network classifier that trains and predicts on a bolddriver service.

    It needs no preprocessing and no settings: the service encodes the columns, and chooses a network and its
    training to suit the table. Like `MLPClassifier`, it can predict several labels at once.

    Args:
        url: The service's address. By default it is BOLDDRIVER_URL, as for `bolddriver.Client`.
        **fields: Any fields of a job's spec (docs/spec.md), such as `network`, `optimizer`, `epochs`,
            `class_weights`, `time_budget` or `seed`. One that is `None` is left to the service.

    Attributes:
        classes_: The labels, sorted. For several labels at once, the numbers of the columns of `y`.
        model_: The model on the service, which a `Client` can evaluate, download or delete.
        job_: The job that trained it, with its scores and findings.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> from bolddriver.sklearn import BoldDriverClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> classifier = BoldDriverClassifier(seed=0).fit(X, y)
        >>> classifier.predict(X[[0, 50, 100]])
        array([0, 1, 2])
        >>> classifier.predict_proba(X).shape
        (150, 3)
    """

    _indicator_type: np.dtype[Any] | None = None
    """The type of the `y` that was fitted, if that was a matrix of several labels."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Trains a model on the service, and waits for it.

        Args:
            X: A pandas or Polars frame, which may hold categories, text, dates and missing values, or an
                array of shape (rows, features), dense or sparse.
            y: The label of each row. Or, for several labels at once, a matrix of 0 and 1 with a column for
                each, in which NaN leaves one cell out.
            sample_weight: How much each row counts. By default all count the same.

        Raises:
            ValueError: The rows or the parameters cannot be used.
        """
        self._forget_fit()
        self._indicator_type = None
        if _has_several_columns(y):
            return self._fit_labels(X, y, sample_weight)
        labels = column_or_1d(y, warn=True)
        try:
            check_classification_targets(labels)
        except TypeError as error:
            # scikit-learn sorts the labels first, which fails if a missing value is among strings.
            raise ValueError(
                f"The labels in y must be all numbers or all strings, and none may be missing: {error}"
            ) from None
        self.classes_, codes = np.unique(labels, return_inverse=True)
        names = self._class_names()
        fields: dict[str, Any] = {"task": "classification"}
        if isinstance(self.class_weights, Mapping):
            name_of = dict(zip(self.classes_.tolist(), names, strict=True))
            weights = self.class_weights.items()
            fields["class_weights"] = {name_of.get(label, str(label)): weight for label, weight in weights}
        if isinstance(self.monotone, Mapping) and _is_reversed_by_service(names):
            fields["monotone"] = {name: OPPOSITE.get(way, way) for name, way in self.monotone.items()}
        self._train(X, {target_name(y): np.array(names)[codes]}, "category", sample_weight, **fields)
        return self

    def _fit_labels(self, X: Any, y: Any, sample_weight: Any) -> Self:
        """Trains on an indicator matrix, as a `multilabel` task."""
        y = y.toarray() if issparse(y) else y
        values = check_array(y, dtype=float, ensure_all_finite="allow-nan", input_name="y")
        if not np.isin(values[~np.isnan(values)], (0, 1)).all():
            raise ValueError(
                "A y with several columns is taken for labels, so it may hold only 0, 1 and NaN."
            )
        self.classes_ = np.arange(values.shape[1])
        self._train(X, _by_column(values), "number", sample_weight, task="multilabel")
        given_type = np.asarray(y).dtype
        self._indicator_type = given_type if given_type.kind in "biuf" else np.dtype(int)
        return self

    def predict_proba(self, X: Any) -> Annotated[NDArray[np.float64], "rows classes"]:
        """Returns each class's probability for each row of `X`, in the order of `classes_`."""
        rows = [answer["probabilities"] for answer in self._predictions(X)]
        if self._indicator_type is not None:
            return np.array([[row[name] for name in self.model_.spec["target"]] for row in rows])
        # The service may have changed a label's case. A class that the model lacks gets probability 0.
        key_of = {key.lower(): key for key in rows[0]}
        keys = [key_of.get(name.lower()) for name in self._class_names()]
        probabilities = np.array([[row.get(key, 0.0) for key in keys] for row in rows])
        # They are computed in float32, and scikit-learn checks their sum in float64.
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> Annotated[NDArray[Any], "rows ..."]:
        """Returns the likeliest label for each row of `X`, or for several labels a matrix of 0 and 1."""
        probabilities = self.predict_proba(X)
        if self._indicator_type is not None:
            return (probabilities > 0.5).astype(self._indicator_type)
        return self.classes_[probabilities.argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _class_names(self) -> list[str]:
        """Returns the name under which the service knows each of `classes_`.

        That is the label itself. But if the service might change any label, or merge two, all classes are
        named by their position, as in "class 0".
        """
        labels = self.classes_.astype(int) if self.classes_.dtype.kind == "f" else self.classes_
        names = list(map(str, labels))
        folded = {name.lower() for name in names}
        if len(folded) == len(names) and all(map(PLAIN_LABEL.fullmatch, folded)):
            return names
        return [f"class {position}" for position in range(len(names))]


class BoldDriverRegressor(RegressorMixin, RemoteEstimator):
    """A neural network regressor that trains and predicts on a bolddriver service.

    It needs no preprocessing and no settings: the service encodes the columns, and chooses a network and its
    training to suit the table. It can predict several targets at once.

    Args:
        url: The service's address. By default it is BOLDDRIVER_URL, as for `bolddriver.Client`.
        **fields: Any fields of a job's spec (docs/spec.md), such as `network`, `optimizer`, `loss`,
            `epochs`, `time_budget` or `seed`. One that is `None` is left to the service.

    Attributes:
        model_: The model on the service, which a `Client` can evaluate, download or delete.
        job_: The job that trained it, with its scores and findings.

    Example:
        >>> from sklearn.datasets import make_regression
        >>> from bolddriver.sklearn import BoldDriverRegressor
        >>> X, y = make_regression(n_samples=300, n_features=3, noise=20, random_state=0)
        >>> regressor = BoldDriverRegressor(seed=0).fit(X[:250], y[:250])
        >>> regressor.score(X[250:], y[250:]) > 0.8
        True
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Trains a model on the service, and waits for it.

        Args:
            X: A pandas or Polars frame, which may hold categories, text, dates and missing values, or an
                array of shape (rows, features), dense or sparse.
            y: The numbers to predict, of shape (rows,) or (rows, targets). Among several targets, NaN
                leaves one cell out.
            sample_weight: How much each row counts. By default all count the same.

        Raises:
            ValueError: The rows or the parameters cannot be used.
        """
        self._forget_fit()
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        finite = "allow-nan" if _has_several_columns(y) else True
        values = check_array(y, dtype=float, ensure_2d=False, ensure_all_finite=finite, input_name="y")
        targets = {target_name(y): values} if values.ndim == 1 else _by_column(values)
        self._train(X, targets, "number", sample_weight, task="regression")
        self._row_shape = values.shape[1:]
        return self

    def predict(self, X: Any) -> Annotated[NDArray[np.float64], "rows ..."]:
        """Returns the prediction for each row of `X`, with a column for each target if `y` had columns."""
        values = np.array([answer["value"] for answer in self._predictions(X)], float)
        return values.reshape(-1, *self._row_shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _has_several_columns(y: Any) -> bool:
    shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
    return len(shape) == 2 and shape[1] > 1


def _by_column(values: Annotated[NDArray[np.float64], "rows targets"]) -> dict[str, NDArray[np.float64]]:
    """Names each column of several targets by its position."""
    return {f"y_{position}": column for position, column in enumerate(values.T)}
