"""Gathers what a model's report says. Nothing in it comes from fewer rows than a download would show."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from bolddriver_answers.curves import CalibrationBin
from bolddriver_answers.effects import Effect
from bolddriver_answers.findings import Finding
from bolddriver_answers.models import Model, TrainingFile
from bolddriver_answers.results import Figure
from bolddriver_models.encoding.categories import FEWEST_ROWS_TO_SPELL
from bolddriver_models.evaluation.curves import CALIBRATION_BINS, curves
from bolddriver_models.evaluation.judged import JudgedRows
from bolddriver_models.evaluation.metrics import measure
from bolddriver_models.evaluation.partition import range_starts
from bolddriver_models.serving.effects import TYPES_WITH_EFFECTS
from bolddriver_store.errors import NotFound
from bolddriver_store.store import Store

from ..schemas.models import show_model
from ..use_cases.effects import effects_of
from ..use_cases.predictors import Loaded
from ..use_cases.refusals import Refusal
from .discretion import Discretion

# These are rules of thumb, which keep a report to some pages and some seconds.
MOST_EFFECTS = 24
"""So many of the most important inputs get an effect curve. A constrained input always gets one."""
MOST_TARGETS = 8
"""So many of several targets get charts."""
FEWEST_ROWS_IN_A_BIN = 20
"""A regression's held-out rows are cut into fewer than ten bins, if those would be smaller than this."""


@dataclass(frozen=True)
class Calibration:
    """The mean prediction beside the mean target, for held-out rows in bins of similar predictions."""

    name: str
    """This names what is predicted."""
    bins: list[CalibrationBin]
    error: float | None = None
    """For probabilities, this is the expected calibration error."""
    balance: float | None = None
    """For amounts, this is the predicted total over the actual total."""


@dataclass(frozen=True)
class Contents:
    """All that the template is given."""

    model: Model
    files: dict[str, TrainingFile | None]
    """These are the "Training file" and any "Validation file". None stands for one that is not known."""
    findings: list[Finding]
    calibrations: list[Calibration]
    effects: list[Effect]
    """There is one for each chart."""
    why_no_effects: str | None


def gather(store: Store, owner: int, loaded: Loaded, between: Callable[[], None]) -> Contents:
    """Gathers a model's report. `between` is called before each curve, and may raise to give the work up."""
    # The loaded record may be old, and the model renamed since.
    record = store.models.get(owner, loaded.model.id)
    model, stored = show_model(record), store.models.stored(record)
    discretion = Discretion(stored, record.description)

    effects: list[Effect] = []
    why_no_effects = None
    try:
        of_model = effects_of(store, owner, loaded)
    except Refusal as refusal:
        why_no_effects = refusal.detail
    else:
        for column in _columns_to_draw(model):
            between()
            effect = of_model.curve(column, partial(discretion.may_spell, column))
            effects += _for_each_target(effect) if model.task == "regression" else [effect]

    spec = record.card.spec
    files = {"Training file": model.training_file or _file_of(store, owner, spec.dataset_id)}
    if spec.validation and spec.validation.dataset_id:
        files["Validation file"] = model.validation_file or _file_of(store, owner, spec.validation.dataset_id)
    calibrations = _calibrations(stored.held_out) if stored.held_out else []
    return Contents(model, files, discretion.reword(record.findings), calibrations, effects, why_no_effects)


def _file_of(store: Store, owner: int, dataset_id: str) -> TrainingFile | None:
    """Describes the file of a model that has no record of it, if its data set is still there."""
    with suppress(NotFound):
        return store.datasets.file_of(store.datasets.get(owner, dataset_id).reading)
    return None


def _columns_to_draw(model: Model) -> list[str]:
    """Lists the inputs that get an effect curve, from the most important.

    The `group_by` column gets none. Its values are customers or the like, and a curve would name each beside
    a prediction that may have been looked up from that customer's own targets.
    """
    group_by = (model.spec.get("validation") or {}).get("group_by")
    importance = {each.column: each.importance or 0 for each in model.importance}
    columns = [each.column for each in model.inputs if each.type in TYPES_WITH_EFFECTS]
    columns.sort(key=lambda column: -importance.get(column, 0))
    constrained = model.spec.get("monotone", {})
    most_important = [column for column in columns if column != group_by][:MOST_EFFECTS]
    return [column for column in columns if column in most_important or column in constrained]


def _for_each_target(effect: Effect) -> Iterator[Effect]:
    """Splits a regression's effect by its first few targets, whose units may be too unlike for one chart."""

    def pick(figure: Figure, place: int) -> Figure:
        return figure[place] if isinstance(figure, list) else figure

    for place, name in enumerate(effect.names[:MOST_TARGETS]):
        predictions = [pick(each, place) for each in effect.predictions]
        yield effect.model_copy(
            update={"names": [name], "predictions": predictions, "gap": pick(effect.gap, place)}
        )


def _calibrations(held_out: JudgedRows) -> list[Calibration]:
    """Gives a classifier's calibration, or that of each of the first few targets or labels."""
    target = held_out.target
    if target.classes:
        return [_of_probabilities(held_out)]
    each_alone = map(held_out.of_value, range(min(MOST_TARGETS, len(target.names))))
    return [(_of_probabilities if target.labels else _of_values)(own) for own in each_alone if own]


def _of_probabilities(judged: JudgedRows) -> Calibration:
    found = curves(judged)
    column = judged.target.columns[0]
    name = "its answer" if found.positive_class is None else f"{column} = {found.positive_class}"
    return Calibration(name, _large_enough(found.calibration), found.calibration_error)


def _of_values(judged: JudgedRows) -> Calibration:
    """Bins the rows of one target by their predictions, with about equally many in each bin."""
    predicted, truth, weights = judged.predicted[:, 0], judged.truth[:, 0], judged.weights
    bins = []
    if count := min(CALIBRATION_BINS, len(judged) // FEWEST_ROWS_IN_A_BIN):
        bin_of = range_starts(predicted, count).searchsorted(predicted, "right")
        bins = [
            CalibrationBin(
                predicted=np.average(predicted[rows], weights=weights[rows]),
                observed=np.average(truth[rows], weights=weights[rows]),
                rows=rows.sum(),
            )
            for rows in (bin_of == each for each in np.unique(bin_of))
        ]
    return Calibration(judged.target.names[0], _large_enough(bins), balance=measure(judged).balance)


def _large_enough(bins: list[CalibrationBin]) -> list[CalibrationBin]:
    """Leaves out the bins that would tell the targets of a few rows."""
    return [each for each in bins if each.rows >= FEWEST_ROWS_TO_SPELL]
