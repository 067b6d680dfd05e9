"""A model's metrics on its training and validation rows."""

from bolddriver_answers.findings import Finding
from bolddriver_answers.results import SplitMetrics

from ..core.findings import TrainingFinding
from ..data.prepared import TrainingData
from ..data.splits import training_rows
from ..model.metrics import measure
from .fitted import FittedNetworks


def split_metrics(data: TrainingData, networks: FittedNetworks) -> SplitMetrics:
    target = data.encoding.target
    rows = training_rows(data.folds)
    train = measure(target, data.truth[rows], networks.predict(data.features, rows)[0])
    if not len(data.folds[0].validation):
        return SplitMetrics(train=train, validation=None)
    rows, (predicted,) = networks.predict_held_out(data)
    return SplitMetrics(train=train, validation=measure(target, data.truth[rows], predicted))


def guessing_findings(metrics: SplitMetrics, *, weighted: bool) -> list[Finding]:
    judged, where = (metrics.validation, "validation") if metrics.validation else (metrics.train, "training")
    name, guess = ("rmse", "the mean") if judged.rmse is not None else ("log_loss", "by the classes' shares")
    if weighted and judged.roc_auc and judged.roc_auc > 0.55:
        return []  # Weights skew the probabilities on purpose, so only the ranking tells.
    if getattr(judged, name) < 0.99 * (judged.baseline[name] or 0):
        return []
    detail = (
        f"This model is no better than always guessing {guess}: its {where} `{name}` is "
        f"{getattr(judged, name):.4g}, against {judged.baseline[name]:.4g}."
    )
    return [TrainingFinding.NO_BETTER_THAN_GUESSING.finding(detail)]
