"""What training reports: its history and its metrics. A number that is not finite is sent as null."""

from typing import Literal

from .base import Answer, Json, where_it_applies
from .findings import Noted
from .predictions import Threshold

Label = bool | int | float | str
MetricName = Literal[
    "log_loss", "rmse", "mae", "log_rmse", "poisson_deviance", "tweedie_deviance", "scaled_error"
]
Figure = float | list[float | None] | None
"""A figure about predictions. With several targets, or over two classes, it has an entry for each."""
LAST_VALUE = "last_value_"
"""In a `baseline`, this begins the keys of the scores of repeating the last known value."""


class Epoch(Answer):
    """One entry of a job's history. Losses are means over the rows, without any penalty on the weights."""

    epoch: int
    train_loss: float | None
    validation_loss: float | None = None
    validation_accuracy: float | None = where_it_applies()
    learning_rate: float | None = None
    gradient_norms: list[float | None]
    """The norm of the epoch's mean gradient, for each layer."""
    objective: float | None = where_it_applies()
    """The objective after the bold driver's decision: this epoch's, or the previous one's if it was undone.
    """
    rejected: bool | None = where_it_applies()
    """Whether the bold driver undid this epoch."""
    refit: bool | None = where_it_applies()
    """True in a refit, which starts from fresh weights and has no validation rows."""
    round: int | None = where_it_applies()
    """The round of a `time_budget`. Each starts from fresh weights, and round 0 trains the spec's own
    networks.
    """
    blend_score: float | None = where_it_applies()
    """At a round's end, the main metric of the model so far on the validation rows."""
    seconds: float


class ClassMetrics(Answer):
    """How well one class is predicted."""

    label: Label
    rows: int
    precision: float | None
    recall: float | None


class Metrics(Answer):
    """The scores of a model on some rows. Those that do not suit its task are left out."""

    rows: int
    split_id: str | None = where_it_applies()
    """In a job's validation metrics, a hash of the rows that judged. It is equal for two jobs on one target
    exactly if those were the same rows, and only then can their scores be compared."""
    weighted_by: str | None = where_it_applies()
    """The column of `row_weights` by which the rows counted. Without it, each counted once. Numbers of rows,
    as in the confusion matrix, are never weighted."""
    accuracy: float | None = where_it_applies()
    """For `multilabel`, this and the log loss are means over all cells of the targets that are not gaps."""
    log_loss: float | None = where_it_applies()
    roc_auc: float | None = where_it_applies()
    """With more than two classes, the mean over classes of each against the rest. For `multilabel`, the mean
    over the labels."""
    confusion_matrix: list[list[int]] | None = where_it_applies()
    """A row for each true class and a column for each predicted one, in the order of `classes`."""
    unknown_class_rows: int | None = where_it_applies()
    """Rows of a class that the model lacks. They count as wrong, and are not in the matrix."""
    per_class: list[ClassMetrics] | None = where_it_applies()
    rare_class: ClassMetrics | None = where_it_applies()
    """The rarest class, if it has under half of an even share of the rows. Accuracy says little about it."""
    rmse: float | None = where_it_applies()
    mae: float | None = where_it_applies()
    r2: float | None = where_it_applies()
    balance: float | None = where_it_applies()
    """The predicted total over the actual total. Several targets each have theirs in `per_target`."""
    log_rmse: float | None = where_it_applies()
    """The RMSE of the logarithms, for `squared_error` on a `log` target."""
    poisson_deviance: float | None = where_it_applies()
    tweedie_deviance: float | None = where_it_applies()
    """The mean deviances are given for the losses of their names."""
    scaled_error: float | None = where_it_applies()
    """With several targets, the loss's metric after each target is divided by its standard deviation in the
    training data set. Unlike the errors above, which pool all targets, it does not depend on their units."""
    per_target: "dict[str, Metrics] | None" = where_it_applies()
    """With several targets, each one's own metrics on the rows that have it. One that no row has is left out.
    """
    main: MetricName | None = where_it_applies()
    """The metric that matches the model's loss, where that is neither the RMSE nor the log loss."""
    baseline: dict[str, float | None]
    """The scores of always guessing the training rows' commonest class and its shares, or the one value that
    suits them best by the main metric: the mean, or for `mae` the median. In a split by time, keys such as
    `last_value_rmse` have the scores of repeating each series' last known value."""
    series_by: list[str] | None = where_it_applies()
    """In a split by time, the columns that tell the series apart. With none, all rows are one series."""
    per_fold: "list[PartMetrics] | None" = where_it_applies()
    """In a job's validation metrics, the scores of each fold. A single split is one fold."""
    per_period: "list[PartMetrics] | None" = where_it_applies()
    """In a single split by time, the scores of up to four periods into which its rows fall."""

    @property
    def main_name(self) -> MetricName:
        """Names the metric that matches the loss, by which models are compared."""
        return self.main or ("log_loss" if self.rmse is None else "rmse")


class PartMetrics(Metrics):
    """The scores on one fold or period of the held-out rows, without the details for each class."""

    start: str | float | None = where_it_applies()
    """In a split by time, the earliest `order_by` of these rows."""
    end: str | float | None = where_it_applies()
    """And the latest."""


class Segment(Answer):
    """A model's figures on the rows that have one category, or one range of values, in some column.

    With two classes, a prediction is the second one's probability, and a row of that class is *positive*.
    Each of several labels is treated in the same way.
    Means and shares count rows by their weights.
    """

    value: Label | None
    """The category, the number or the date, or words for a range. It is null for the rows with a gap."""
    start: int | float | str | None = where_it_applies()
    """The least number or date among these rows."""
    end: int | float | str | None = where_it_applies()
    """And the greatest."""
    pooled: int | None = where_it_applies()
    """In the segment of all the rarer categories, how many they are."""
    rows: int
    metrics: Metrics
    mean_prediction: Figure
    mean_target: Figure
    flagged: Figure = where_it_applies()
    """The share of the rows whose probability is at least the `threshold`."""
    false_positive_rate: Figure = where_it_applies()
    """The share of the negative rows that is flagged. Like the next two, it is left out if there are none."""
    false_negative_rate: Figure = where_it_applies()
    """The share of the positive rows that is not flagged."""
    precision: Figure = where_it_applies()
    """The share of the flagged rows that is positive."""
    intervals: dict[str, tuple[Figure, Figure]]
    """The 95% confidence intervals of `mean_target`, the shares and the main metric, by their names. A mean
    of a single row, or of equal values, has none. With several targets, `per_target` has those of each one's
    own main metric."""


class Segments(Answer):
    """A model's figures on each segment of its held-out rows."""

    model_id: str
    by: str
    """The column whose values make the segments."""
    names: list[str]
    """What is predicted: the targets or the classes, in the order that a listed figure has them."""
    threshold: Threshold | None = where_it_applies()
    segments: list[Segment]


class Evaluation(Noted, Metrics):
    """A model's metrics on a data set."""

    model_id: str | None = where_it_applies()
    """The model that was scored."""
    by: str | None = where_it_applies()
    """If segments were asked for, this and the next three fields are as in `Segments`."""
    names: list[str] | None = where_it_applies()
    threshold: Threshold | None = where_it_applies()
    segments: list[Segment] | None = where_it_applies()


class SplitMetrics(Answer):
    """A model's scores on the rows that it trained on, and on those that were held out."""

    train: Metrics
    validation: Metrics | None
    """With folds, each row is judged by the network that did not train on it."""


class Importance(Answer):
    """The permutation importance of one input."""

    column: str
    importance: float | None
    """How much the main metric rises when the column is shuffled."""


class Candidate(Answer):
    """One of the settings that a `time_budget` tried, whose networks are part of its model."""

    params: Json
    """Its values of the fields in `vary`."""
    score: float | None
    """Its own main metric on the validation rows, which also chose it."""
    share: float
    """Its weight in the model's mean."""


class Result(Answer):
    """What a job that has succeeded reports."""

    epochs_run: int
    best_epoch: int
    """The epoch whose weights validation judged. Without a refit, the model holds them."""
    refit_epochs: int | None = where_it_applies()
    """How many of the last of `epochs_run` trained the model afresh on all rows."""
    metrics: SplitMetrics
    importance: list[Importance]
    hidden_units: int | None = where_it_applies()
    temperature: float | None = where_it_applies()
    """What calibration divided the logits by."""
    l2: float | None = where_it_applies()
    """With `bayesian`, the penalty that the evidence chose."""
    gamma: float | None = where_it_applies()
    """With `bayesian`, how many of the weights the data determine well."""
    candidates: list[Candidate] | None = where_it_applies()
    """With a `time_budget`, the candidates in the model, the largest share first."""
    candidates_tried: int | None = where_it_applies()
    default_score: float | None = where_it_applies()
    """With a `time_budget`, the main metric on the validation rows that the job would have had without one.
    If the budget cut the first networks short, it is theirs as far as they got.
    """
