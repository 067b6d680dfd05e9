"""What happens to a job's networks once training is over: they are scored, calibrated and packed into files.

A job may end with two sets of networks. The *validated* ones each left some rows out, so their predictions
for those rows give honest scores. With `validation.refit`, a second set then trains on all rows and becomes
the model. Whatever needs held-out rows (scores, temperature, intervals, importance) is learned from the
validated networks, and is carried over to the refitted ones. The *temperature* divides a classifier's logits,
so that its probabilities are calibrated. If no rows were held out, or the model in `init_from` has seen them,
there are no validation scores, temperature or intervals.

A *finding* is a remark or a warning for the person. The *card* is the stored model's description.
"""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from bolddriver_answers.findings import Finding
from bolddriver_answers.outcomes import ErrorCode, Outcome, StopReason
from bolddriver_answers.results import Result, SplitMetrics

from ..core.findings import TrainingFinding
from ..core.tensors import backend
from ..encoding.prepared import TrainingData
from ..encoding.trend.fitting import trend_findings
from ..evaluation.error_bars import with_local_noise
from ..evaluation.importance import importance
from ..evaluation.intervals import Intervals
from ..evaluation.leaks import leak_findings
from ..evaluation.lookup import fit_lookup, lookup_finding
from ..evaluation.metrics import measure
from ..evaluation.scores import guessing_findings, judge_training_rows, score_held_out
from ..evaluation.temperature import calibrated_held_out
from ..fitting.used_columns import screening_findings
from ..network.fitted import FittedNetworks
from ..serving.reference import pack_background, pack_histograms
from ..serving.reports import JobReport, ModelCard, describe_input
from ..serving.stored import StoredModel, pack_networks, pack_records
from ..spec import Spec
from ..validation.split_id import split_id
from ..validation.splits import training_rows

LIBRARIES = ("bolddriver", "keras", "numpy", "onnx")
"""The model's card records which versions of these made it, and of the library that Keras ran on."""


class Refitted(NamedTuple):
    """Networks that trained to their end on all rows, with those rows and the epochs of the whole refit."""

    data: TrainingData
    networks: FittedNetworks
    epochs: int


def findings_before_training(spec: Spec, data: TrainingData) -> list[Finding]:
    """List what the prepared rows show by themselves, such as a column that gives the target away."""
    group_by = spec.validation.group_by if spec.validation else None
    # A smooth series follows its own time closely, and the time is always known. That is no leak.
    leaks = (each for each in leak_findings(data, group_by) if each.column != _order_by(spec))
    return [*data.findings, *leaks]


def judge(
    spec: Spec,
    data: TrainingData,
    validated: FittedNetworks,
    *,
    epochs_run: int,
    stop_reason: StopReason,
    findings_before: Sequence[Finding] = (),
    findings_of_training: Sequence[Finding] = (),
    refit: Refitted | Outcome = StopReason.DIVERGED,
    parent: StoredModel | None = None,
) -> JobReport:
    """Score a job's networks, and make the model that is stored.

    Args:
        spec: The job's spec, which goes on the model's card.
        data: The rows that the validated networks trained on and left out.
        validated: The networks that `data.folds` judge.
        epochs_run: All of the job's epochs, a refit's included.
        stop_reason: Why the job ended.
        findings_before: What `findings_before_training` gave.
        findings_of_training: What the trainer has to say of how training went.
        refit: The refitted networks, or why there are none. It counts only if the spec asks for a refit.
        parent: The model in `init_from`.
    """
    refitted = refit if isinstance(refit, Refitted) else None
    final_data, networks = (
        (refitted.data, refitted.networks) if refitted else (data, validated.as_one_model(data))
    )

    held_out = validation = by_fold = calibration = intervals = None
    if data.is_scored:
        held_out, calibration = calibrated_held_out(spec, data, validated)
        if calibration:
            validated = validated.at_temperature(calibration.temperature)
            networks = networks.at_temperature(calibration.temperature)
        judging = np.concatenate([fold.validation for fold in data.folds])
        judged_by = split_id(data.table, spec.targets, data.row_numbers, judging, data.validation_id)
        validation = score_held_out(data, held_out, _order_by(spec)).model_copy(
            update={"split_id": judged_by}
        )
        by_fold = held_out
        held_out = held_out.take(np.argsort(held_out.rows))
        if spec.task == "regression":
            # The last source is the table that the validation rows came from.
            intervals = Intervals.fit(final_data.encoding, data.sources[-1], held_out, _order_by(spec))
            networks = with_local_noise(networks, final_data, intervals)
    lookup = fit_lookup(spec, data, by_fold, final_data)
    networks = replace(networks, encoding=networks.encoding.model_copy(update={"lookup": lookup}))
    trained_on = judge_training_rows(final_data, networks)
    metrics = SplitMetrics(train=measure(trained_on), validation=validation)
    ranking = importance(data, validated)

    findings = [*findings_before, *guessing_findings(data, metrics), *findings_of_training]
    if spec.network.screening != "never":
        findings += screening_findings(networks)
    findings += trend_findings(final_data.encoding)
    if lookup:
        findings.append(lookup_finding(spec, lookup))
    if calibration:
        findings.append(calibration.finding)
    if spec.refits:
        findings.append(_on_refit(data, refit))

    card = ModelCard(
        task=spec.task,
        inputs=[describe_input(code) for code in final_data.encoding.inputs],
        classes=final_data.encoding.target.classes,
        labels=final_data.encoding.target.labels,
        metrics=metrics,
        importance=ranking,
        weight_count=networks.architecture.size,
        spec=spec,
        versions={library: version(library) for library in (*LIBRARIES, backend.LIBRARY)},
    )
    result = Result(
        epochs_run=epochs_run,
        best_epoch=validated.epoch,
        refit_epochs=refitted.epochs if refitted else None,
        metrics=metrics,
        importance=ranking,
        hidden_units=networks.hidden_units,
        l2=networks.l2,
        gamma=networks.gamma,
        temperature=calibration.temperature if calibration else None,
    )
    files = pack_records(final_data.seen_after_training(spec, parent), held_out, intervals)
    files["histograms"] = pack_histograms(final_data)
    files["background"] = pack_background(final_data, trained_on, [each.column for each in ranking])
    files |= pack_networks(networks, spec)
    return JobReport(card=card, files=files, result=result, stop_reason=stop_reason, findings=findings)


def _order_by(spec: Spec) -> str | None:
    return spec.validation.order_by if spec.validation else None


def _on_refit(data: TrainingData, refit: Refitted | Outcome) -> Finding:
    """Say which networks became the model, since the scores are always those of the validated ones."""
    validated = f"networks that trained on {len(data.folds[-1].train):,} rows"
    if len(data.folds) > 1:
        validated = f"the networks of {len(data.folds)} folds"
    if isinstance(refit, Refitted):
        return TrainingFinding.REFITTED.finding(
            f"Validation judged {validated}. The model was then trained again on all "
            f"{len(training_rows(refit.data.folds)):,} rows, for {refit.epochs:,} epochs."
        )
    if data.earlier_encodings:
        validated = "the networks of the latest fold"
    causes: dict[Outcome, str] = {
        StopReason.STOPPED: "was stopped",
        StopReason.TIME_LIMIT: "ran out of time",
        ErrorCode.OUT_OF_MEMORY: "ran out of memory",
    }
    return TrainingFinding.NOT_REFITTED.finding(
        f"Training {causes.get(refit, 'blew up')} before the model was refitted on all rows. "
        f"So it is what validation judged: {validated}."
    )
