"""Scoring the models of a promotion on the data set in `if_better_on`.

The alias's current model and the candidate predict the same rows, and both are judged as the current model
is: by its metric, its column of row weights and its targets' units. A paired test then tells whether the
difference is more than chance.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from bolddriver_answers.aliases import Comparison, ModelScore
from bolddriver_answers.figures import figure, figures_apart
from bolddriver_answers.findings import Finding
from bolddriver_answers.results import MetricName
from bolddriver_models.core.errors import SpecError
from bolddriver_models.core.findings import AliasFinding
from bolddriver_models.evaluation.comparison import (
    CONFIDENCE,
    Difference,
    count_trained_on,
    paired_difference,
)
from bolddriver_models.evaluation.row_errors import RowErrors
from bolddriver_models.serving.predictor import Predictor
from bolddriver_models.validation.seen import Digests
from bolddriver_store.records import Model
from bolddriver_store.store import Store

from .predictors import Predictors
from .refusals import ProblemCode, Refusal, invalid
from .scored_rows import rows_to_score
from .sources import batches, paced

FIELD = "/if_better_on"


def predicts(model: Model) -> str:
    """Say in words what a model predicts. Two models can be compared only if this is the same for both."""
    return f"a {model.card.task} of {', '.join(map(repr, model.card.spec.targets))}"


@dataclass(frozen=True)
class Scorer:
    """Scores one owner's models on one data set, and blames `if_better_on` for whatever prevents that."""

    store: Store
    predictors: Predictors
    owner: int
    dataset_id: str
    between: Callable[[], None]
    """This is called before each batch of rows, and may raise to give up."""
    findings: list[Finding]
    """What scoring finds, such as rows that a model trained on, is appended to this list."""

    def compare(self, current: Model, candidate: Model) -> Comparison:
        """Score both models, and test the difference. A negative one means that the candidate is better."""
        if predicts(current) != predicts(candidate):
            raise invalid(
                FIELD,
                f"The models cannot be compared: {current.id} is {predicts(current)}, and {candidate.id} is "
                f"{predicts(candidate)}. To promote it all the same, leave out `if_better_on`.",
            )
        metric = self._predictor(current).target.main_metric
        before, weighted_by = self._errors(current, judged_like=current)
        after, _ = self._errors(candidate, judged_like=current)
        if len(before) != len(after):
            raise invalid(
                FIELD,
                f"{current.id} finds a target in {len(before):,} rows, and {candidate.id} in {len(after):,}. "
                "Take out the rows whose target is a gap to one of them.",
            )
        if len(before) < 2:
            raise invalid(FIELD, "One row cannot show which model is better. Give a larger data set.")
        if np.isnan(before.terms).any() and before.metric not in ("rmse", "mae"):
            raise invalid(FIELD, f"The data set has targets below 0, and those have no {before.metric}.")
        difference = paired_difference(before, after)
        return Comparison(
            dataset_id=self.dataset_id,
            rows=len(before),
            weighted_by=weighted_by,
            metric=metric,
            current=ModelScore(model_id=current.id, score=difference.first),
            candidate=ModelScore(model_id=candidate.id, score=difference.second),
            difference=difference.second - difference.first,
            lower=difference.lower,
            upper=difference.upper,
            p_value=difference.p_value,
            detail=_in_words(
                difference, metric, _rows_in_words(len(before), weighted_by, current, candidate), current
            ),
        )

    def score_alone(self, candidate: Model) -> None:
        """Score the first model of a new alias, which has none to be compared with.

        A data set that could never serve is thus refused now, and not at the next promotion.
        """
        metric = self._predictor(candidate).target.main_metric
        errors, _ = self._errors(candidate, judged_like=candidate)
        score = figure(errors.score)
        detail = f"The alias is new, so there was no model to beat. This one's {metric} is {score}."
        self.findings.append(AliasFinding.NOTHING_TO_COMPARE.finding(detail))

    def _predictor(self, model: Model) -> Predictor:
        return self.predictors.get(self.owner, model.id).predictor

    def _errors(self, model: Model, *, judged_like: Model) -> tuple[RowErrors, str | None]:
        """Give the model's error on each row as `judged_like` is judged, and any column that weighs them."""
        predictor, judge = self._predictor(model), self._predictor(judged_like)
        left_out: list[Finding] = []
        with _blaming_data_set(model):
            reading, columns, found = rows_to_score(
                self.store, self.owner, self.dataset_id, model, judge.weighted_by
            )
            tables = paced(batches(self.store, reading, columns, predictor.outputs), self.between)
            errors, digests = predictor.row_errors(tables, judge, left_out)
        for finding in (*found, *left_out, *self._on_training_rows(model, digests)):
            if finding not in self.findings:
                self.findings.append(finding)
        return errors, judge.weighted_by if judge.weighted_by in columns else None

    def _on_training_rows(self, model: Model, rows: Digests) -> Iterator[Finding]:
        """Warn if the model trained on these rows, or if that cannot be told."""
        count = count_trained_on(self.store.models.stored(model).seen, rows)
        if count or self.dataset_id == model.card.spec.dataset_id:
            which = f"{count:,} of these {len(rows):,} rows" if count else "this data set"
            yield AliasFinding.COMPARED_ON_TRAINING_ROWS.finding(
                f"{model.id} was trained on {which}, which flatters its score. "
                "Compare on rows that neither model has seen."
            )
        elif count is None:
            yield AliasFinding.TRAINING_ROWS_UNKNOWN.finding(
                f"It cannot be told whether {model.id} was trained on these rows: "
                + (
                    "its rows repeat too often."
                    if "seen" in model.sizes
                    else "it keeps no record of its rows."
                )
            )


@contextmanager
def _blaming_data_set(model: Model) -> Iterator[None]:
    """Turn an error about `dataset_id`, as scoring knows the data set, into one about `if_better_on`."""
    try:
        yield
    except SpecError as error:
        raise invalid(FIELD, f"{model.id} cannot be scored. {error.detail}") from None
    except Refusal as error:
        blamed = "" if error.code is ProblemCode.UNKNOWN_ID else f"{model.id} cannot be scored. "
        raise invalid(FIELD, blamed + error.detail, error.code) from None


def _rows_in_words(rows: int, weighted_by: str | None, *models: Model) -> str:
    """Count the rows, and say how they were weighted if either model has row weights."""
    if weighted_by is not None:
        return f"{rows:,} rows, weighted by {weighted_by!r},"
    has_weights = any(model.card.spec.row_weights is not None for model in models)
    return f"{rows:,} unweighted rows" if has_weights else f"{rows:,} rows"


def _in_words(difference: Difference, metric: MetricName, rows: str, current: Model) -> str:
    sureness = "more than chance explains" if difference.p_value < 1 - CONFIDENCE else "within chance"
    old, new = figures_apart(difference.first, difference.second)
    ends = figures_apart(difference.lower, difference.upper, digits=3)
    lower, upper = (end if end.startswith("-") else f"+{end}" for end in ends)
    return (
        f"On {rows} the new model's {metric} is {new}, and that of {current.id} is {old}. "
        f"The difference is {sureness}: {lower} to {upper}, with {CONFIDENCE:.0%} confidence."
    )
