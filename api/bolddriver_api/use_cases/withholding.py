"""Cuts answers down for a `predict` key, which must see no cell of a stored row.

Several answers about a model quote its training rows in passing. Findings cite cells as examples, an input
lists its categories, a period begins at some row's date, and drift is told by the values that bound it. So
each function here names the fields that stay. A field that is added later is withheld until it is named too.
"""

from bolddriver_answers.drift import ColumnDrift, Drift
from bolddriver_answers.metric_names import METRICS
from bolddriver_answers.models import DescribedInput, Model
from bolddriver_answers.results import Evaluation, Metrics, SplitMetrics
from bolddriver_models.core.findings import InputFinding

from .callers import Caller

NAMING_FIELDS = {"id", "created_at", "name", "tags", "targets", "job_id", "dataset_id", "dataset_name"}
MODEL_FIELDS = {"task", "classes", "labels", "weight_count", "versions", "rows_erased", "abridged"}
"""The classes and the labels stay, because every prediction spells them out."""
INPUT_FIELDS = {"column", "name", "type", "shape", "decimal"}
SPEC_FIELDS = ("name", "target", "task")


def model_for(caller: Caller, model: Model) -> Model:
    """Gives a `predict` key the model's inputs, its classes and its scores, and any other key all of it."""
    if caller.has("read"):
        return model
    train, validation = model.metrics.train, model.metrics.validation
    return Model(
        **model.model_dump(include=NAMING_FIELDS | MODEL_FIELDS),
        inputs=[DescribedInput(**each.model_dump(include=INPUT_FIELDS)) for each in model.inputs],
        spec={field: model.spec.get(field) for field in SPEC_FIELDS},
        metrics=SplitMetrics(train=_scores(train), validation=validation and _scores(validation)),
        importance=[],
        downloads={},
    )


def evaluation_for(caller: Caller, evaluation: Evaluation) -> Evaluation:
    """Keeps from a `predict` key how many of its rows the model was trained on.

    A file of one row would otherwise tell whether that row is stored, and with which target.
    """
    if caller.has("read"):
        return evaluation
    findings = [each for each in evaluation.findings if each.code != InputFinding.EVALUATED_ON_TRAINING_ROWS]
    return evaluation.model_copy(update={"findings": findings})


def drift_for(caller: Caller, drift: Drift) -> Drift:
    """Tells a `predict` key which columns have drifted and how far, but not at which values."""
    if caller.has("read"):
        return drift
    detail = "Only a key with the scope `read` or `full` is told how it compares with the training rows."
    columns = [
        ColumnDrift(name=each.name, score=each.score, drifted=each.drifted, detail=detail)
        for each in drift.columns
    ]
    return Drift(model_id=drift.model_id, rows=drift.rows, columns=columns, findings=drift.findings)


def _scores(metrics: Metrics) -> Metrics:
    return Metrics(**metrics.model_dump(include={"rows", "main", *METRICS}), baseline={})
