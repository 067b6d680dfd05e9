"""What the classifier and the regressor share.

Neither computes anything itself. The service trains from a *spec*, a JSON object that describes a job, and an
estimator's parameters are the fields of that spec. `fit` uploads `X` and `y` as one table, submits the spec
and waits for the job. `predict` sends `X` to the job's model. No table outlasts its call on the service. The
model stays there, and a fitted estimator, or its pickle, only refers to it.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from bolddriver_answers import paths
from bolddriver_answers.base import Json
from bolddriver_answers.datasets import ColumnType, Dataset
from bolddriver_answers.findings import Noted

from ..client import BolddriverError, Client, Job
from ..client.client import succeeded, warn
from ..client.resources import parse
from ..client.tables import library_of, with_arrow_as_frame, with_target
from .errors import bad_input_as_value_error


@dataclass(repr=False, eq=False)
class RemoteEstimator(BaseEstimator):
    """The base class of estimators whose training and prediction run on the service at `url`.

    Every other parameter is the spec's field of that name, as docs/spec.md describes it. One that is `None`
    is left out of the spec, so that the service chooses its value to suit the table.

    The API key is no parameter. It is read from BOLDDRIVER_API_KEY, so that no pickle or printed pipeline
    holds it.
    """

    url: str | None = None
    _: KW_ONLY
    name: str | None = None
    tags: Mapping[str, str] | None = None
    inputs: Sequence[str] | None = None
    ignore: Sequence[str] | None = None
    monotone: Mapping[str, Literal["increasing", "decreasing"]] | None = None
    """The columns of an array are called x0, x1 and so on. A classifier speaks of `classes_[1]`."""
    row_weights: str | None = None
    class_weights: Literal["balanced"] | Mapping[Any, float] | None = None
    validation: Json | Literal["auto"] | None = "auto"
    """Here "auto" leaves the choice to the service, since in a spec `None` means training on every row."""
    scaling: Json | None = None
    network: Json | None = None
    loss: str | None = None
    optimizer: Json | None = None
    regularization: Json | None = None
    callbacks: Sequence[Json] | None = None
    epochs: int | None = None
    first_epochs: int | None = None
    adapt_weight_decay: bool | None = None
    batch_size: int | Literal["full"] | None = None
    calibrate: bool | None = None
    trend: bool | None = None
    lookup: bool | None = None
    seed: int | None = None
    subset: float | None = None
    init_from: str | None = None
    device: str | None = None
    webhook_url: str | None = None
    time_budget: float | None = None
    vary: Sequence[str] | None = None

    def set_params(self, **params: Any) -> Self:
        """Sets parameters, or fields inside them, and returns the estimator.

        Two underscores reach into a parameter, as they reach into a step of a `Pipeline`. The dict or list
        that the parameter held is copied, not changed.

        >>> from bolddriver.sklearn import BoldDriverRegressor
        >>> BoldDriverRegressor(optimizer={"type": "sgd"}).set_params(optimizer__learning_rate=0.1).optimizer
        {'type': 'sgd', 'learning_rate': 0.1}
        """
        super().set_params(**{name: value for name, value in params.items() if "__" not in name})
        for name, value in params.items():
            if "__" in name:
                field = name.partition("__")[0]
                spec = deepcopy(self._spec())
                try:
                    paths.put(spec, name.replace("__", "."), value, defaults={})
                except paths.PathError as error:
                    raise ValueError(f"Invalid parameter {name!r}. {error}") from None
                super().set_params(**{field: spec[field]})
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _forget_fit(self) -> None:
        """Drops the last model. If this fit fails, that must not predict with the new labels and columns."""
        for name in ("model_", "job_"):
            self.__dict__.pop(name, None)

    def _spec(self) -> Json:
        """Returns the parameters as a spec, which still lacks its data set, target and task."""
        spec = {field: value for field, value in self.get_params().items() if value is not None}
        spec.pop("url", None)
        spec.pop("validation", None)
        return spec if self.validation == "auto" else spec | {"validation": self.validation}

    def _train(
        self,
        X: Any,
        targets: dict[str, NDArray[Any]],
        target_type: ColumnType,
        sample_weight: Any,
        **fields: Any,
    ) -> None:
        """Trains a model on the service, and sets `job_` and `model_`.

        `targets` maps a name for each target column to its values. `fields` are added to the spec.
        """
        X = with_arrow_as_frame(X)
        table = self._table(X, reset=True)
        spec = self._spec() | fields
        if not (library_of(X) or {"inputs", "ignore", "row_weights", "init_from"} & spec.keys()):
            # The service would leave out a column that looks like an id. In an array, each is a feature.
            spec["inputs"] = list(table)

        if sample_weight is not None and np.isscalar(sample_weight):
            raise ValueError("`sample_weight` must have one weight for each row.")
        check_consistent_length(X, sample_weight, *targets.values())
        names = [self._unused(name) for name in targets]
        for name, values in zip(names, targets.values(), strict=True):
            table = _with_column(table, name, values)
        spec["target"] = names[0] if len(names) == 1 else names
        if sample_weight is not None:
            if self.row_weights is not None:
                raise ValueError("Give `sample_weight` or `row_weights`, not both.")
            spec["row_weights"] = self._unused("sample_weight")
            table = _with_column(table, spec["row_weights"], np.asarray(sample_weight, float))

        with bad_input_as_value_error(), Client(self.url) as client:
            dataset = client.datasets.upload(table, types=dict.fromkeys(names, target_type))
            try:
                self.job_ = _run(client, dataset, spec)
            finally:
                client.discard(dataset)
            self.model_ = client.model(self.job_)
        warn([*dataset.findings, *self.job_.findings])

    def _predictions(self, X: Any) -> list[Json]:
        """Returns the service's answer for each row of `X`."""
        check_is_fitted(self)
        table = self._table(with_arrow_as_frame(X), reset=False)
        with bad_input_as_value_error(), Client(self.url) as client:
            answer = client.models.predict_upload(self.model_, table).json()
        warn(parse(Noted, answer).findings)
        return answer["predictions"]

    def _table(self, X: Any, *, reset: bool) -> Any:
        """Returns `X` as a table to upload, whose columns have the names that the model knows them by.

        A frame stays a frame, so that its columns keep their types. Anything else becomes a dict of columns.
        With `reset`, the columns are recorded, as in `fit`. Without it they must match that record.
        """
        if not library_of(X):
            X = check_array(X.toarray() if issparse(X) else X, dtype=None, ensure_all_finite=False)
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = self._column_names()
        if library_of(X) == "pandas":
            return X.set_axis(names, axis="columns")
        if library_of(X) == "polars":
            return X.rename(dict(zip(X.columns, names, strict=True)))
        return dict(zip(names, X.T, strict=True))

    def _column_names(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return [f"x{position}" for position in range(self.n_features_in_)]

    def _unused(self, name: str) -> str:
        """Returns a name for a column that is added to `X`, with underscores appended if a feature has it."""
        return self._unused(f"{name}_") if name in map(str.strip, self._column_names()) else name


def target_name(y: Any) -> str:
    """Returns the name of a series, or else "y". Blanks and line breaks are tidied as the service would."""
    return " ".join(str(getattr(y, "name", None) or "").split()) or "y"


def _with_column(table: Any, name: str, values: NDArray[Any]) -> Any:
    return with_target(table, values, name)[0] if library_of(table) else table | {name: values}


def _run(client: Client, dataset: Dataset, spec: Json) -> Job:
    """Submits a job and waits until it succeeds. If the wait is interrupted, the job is cancelled."""
    job = client.jobs.submit(spec | {"dataset_id": dataset.id})
    try:
        return succeeded(client.jobs.wait(job))
    except BaseException:
        # A job that is left unfinished would keep its data set from being deleted.
        with suppress(BolddriverError):
            client.jobs.wait(client.jobs.cancel(job))
        raise
