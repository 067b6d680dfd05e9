"""Prints data sets, jobs, models and sweeps for people to read."""

import math
from collections.abc import Iterable, Mapping

from bolddriver_answers.base import Json
from bolddriver_answers.figures import figures_apart
from bolddriver_answers.metric_names import METRICS
from bolddriver_answers.rankings import Rankings
from bolddriver_answers.results import LAST_VALUE, Importance, SplitMetrics

from ..client import Dataset, Job, Metrics, Model, Sweep, Trial
from .findings import report_all
from .output import print_table, say, written

BEST_TRIALS = 10
"""How many trials a sweep's summary shows."""


def name_of(spec: Json) -> str:
    """Gives the spec's name, or else the name of its target."""
    target = spec["target"]
    return spec.get("name") or (target if isinstance(target, str) else ", ".join(target))


def sweep_name(sweep: Sweep) -> str:
    return sweep.name or name_of(sweep.request["base"])


def table_of(trained: Job | Sweep | Model) -> str | None:
    """Gives the name of the table that it trained on, or else that data set's id."""
    return trained.dataset_name or trained.dataset_id


def tags_in_words(tags: Mapping[str, str]) -> str:
    return ", ".join(f"{key}:{text}" for key, text in tags.items())


def _describe_origin(trained: Job | Sweep | Model) -> None:
    say(f"Target: {', '.join(trained.targets)}. Table: {table_of(trained)}.")
    if trained.tags:
        say(f"Tags: {tags_in_words(trained.tags)}")


def describe_rankings(answer: Rankings) -> None:
    for ranking in answer.rankings:
        say(f"{', '.join(ranking.targets)}: {ranking.count:,} {ranking.summary}. Lower is better.", "bold")
        print_table(
            ["place", METRICS[ranking.metric], "id", "name", "created"],
            (
                [place, each.score, each.id, each.name, each.created_at]
                for place, each in enumerate(ranking.entries, 1)
            ),
        )
        say()
    if answer.unranked:
        say(f"Not ranked: {answer.unranked:,} without validation rows, or from before 0.3.0.")
    elif not answer.rankings:
        say("No job on this table has succeeded yet.")


def headline(metrics: SplitMetrics) -> str:
    """Words the one or two figures that a list has room for. They are from validation, or else marked as from
    training.
    """
    judged = metrics.validation or metrics.train
    if judged.accuracy is None:
        figure = f"{METRICS[judged.main_name]} {written(getattr(judged, judged.main_name))}"
    else:
        figure = f"accuracy {judged.accuracy:.1%}"
    if rare := judged.rare_class:
        figure += f"; {rare.label}: precision {_percent(rare.precision)}, recall {_percent(rare.recall)}"
    return figure if metrics.validation else f"{figure} (training)"


def progress_of(job: Job) -> str:
    """Words how far a job has come: in epochs, or in seconds of its budget."""
    if job.progress.seconds is None:
        return f"epoch {job.progress.epoch:,} of {job.progress.epochs:,}"
    return f"{job.progress.seconds:,.0f} of {job.spec['time_budget']:,.0f} s"


def describe_dataset(dataset: Dataset) -> None:
    say(f"{dataset.id}  {dataset.name}: {dataset.rows:,} rows, {len(dataset.columns):,} columns", "bold")
    print_table(
        ["column", "type", "missing", "distinct"],
        ([column.name, column.type, column.missing, column.distinct] for column in dataset.columns),
    )
    report_all(dataset.findings)


def describe_job(job: Job) -> None:
    if result := job.result:
        kept = f"keeping epoch {result.best_epoch:,}"
        if result.refit_epochs is not None:
            kept = f"judged at epoch {result.best_epoch:,} and refitted on all rows"
        if result.candidates:
            kept = f"blending {len(result.candidates):,} of {result.candidates_tried:,} candidates"
        say(
            f"Trained {name_of(job.spec)}: {result.epochs_run:,} epochs in {job.timings['train']:,.2f} s "
            f"({str(job.stop_reason).replace('_', ' ')}), {kept}.",
            "bold",
        )
        _describe_origin(job)
        if result.default_score is not None and result.metrics.validation:
            say(_gain_of_budget(result.default_score, result.metrics.validation))
        _describe_quality(result.metrics, result.importance)
        say(f"Job {job.id}, model {job.model_id or 'deleted'}.")
    else:
        say(f"{job.id}  {name_of(job.spec)}: {job.status}, at {progress_of(job)}.", "bold")
        _describe_origin(job)
        if job.error:
            say(job.error.detail)
    _describe_key(job)


def _describe_key(work: Job | Sweep) -> None:
    if work.created_by:
        say(f"Posted with the key {work.created_by}.")


def _gain_of_budget(default_score: float, validation: Metrics) -> str:
    name, score = METRICS[validation.main_name], getattr(validation, validation.main_name)
    if score >= default_score or math.isclose(score, default_score):
        return f"The budget gained nothing over the default's {name} of {written(default_score)}."
    before, after = figures_apart(default_score, score)
    gain = 1 - score / default_score
    return f"The budget cut the {name} by {gain:.1%}, from the default's {before} to {after}."


def describe_model(model: Model) -> None:
    say(f"{model.id}  {name_of(model.spec)}: {model.task}", "bold")
    _describe_origin(model)
    say(f"Inputs: {', '.join(f'{each.column} ({each.type})' for each in model.inputs)}")
    if model.classes:
        say(f"Classes: {', '.join(map(str, model.classes))}")
    if model.labels:
        say(f"Labels: {', '.join(f'{name} = {values[1]}' for name, values in model.labels.items())}")
    _describe_quality(model.metrics, model.importance)
    report_all(model.findings)


def describe_sweep(sweep: Sweep, trials: list[Trial]) -> None:
    say(f"{sweep.id}  {sweep_name(sweep)}: {sweep.status}, {len(trials):,} trials.", "bold")
    _describe_origin(sweep)
    _describe_key(sweep)
    if sweep.error:
        say(sweep.error.detail)
    print_trials(trials[:BEST_TRIALS])
    if len(trials) > BEST_TRIALS:
        say(f"`bolddriver sweeps trials {sweep.id}` lists them all.")
    if sweep.model_id:
        kept = (
            "No trial finished. A stopped one's"
            if sweep.best and sweep.best.unfinished
            else "The best trial's"
        )
        say(f"{kept} model is {sweep.model_id}.")


def print_trials(trials: list[Trial]) -> None:
    params = list(dict.fromkeys(name for trial in trials for name in trial.params))
    is_weighted = any(trial.weighted_score is not None for trial in trials)
    scores = ["score", "weighted_score"] if is_weighted else ["score"]
    rows = (
        [*(getattr(trial, name) for name in scores), *map(trial.params.get, params), trial.status]
        for trial in trials
    )
    print_table([*scores, *params, "status"], rows)


def print_metrics(columns: Mapping[str, Metrics]) -> None:
    """Prints sets of metrics side by side, and then the first one's baseline, which shows whether they are
    any good.
    """
    first = next(iter(columns.values()))
    # Several targets may differ in their units, so of their joint metrics only the main one is shown.
    rows = _metric_rows(list(columns.values()), [first.main_name] if first.per_target else METRICS)
    for name in first.per_target or ():
        # A set may have no row with this target. Its figures are then blank.
        of_target = [
            (each.per_target or {}).get(name, Metrics(rows=0, baseline={})) for each in columns.values()
        ]
        rows += [[f"{name}: {label}", *figures] for label, *figures in _metric_rows(of_target, METRICS)]
        if of_target[0].rows < first.rows:
            rows.append([f"{name}: rows", *(each.rows for each in of_target), None])
    if rare := first.rare_class:
        scores = [own for each in columns.values() for own in each.per_class or () if own.label == rare.label]
        rows.append([f"precision for {rare.label}", *(_percent(each.precision) for each in scores), None])
        rows.append([f"recall for {rare.label}", *(_percent(each.recall) for each in scores), None])
    print_table(
        ["", *columns, "guessing"], [*rows, ["rows", *(each.rows for each in columns.values()), None]]
    )
    if first.weighted_by is not None:
        say(f"The rows are weighted by {first.weighted_by}.")


def _metric_rows(columns: list[Metrics], fields: Iterable[str]) -> list[list[object]]:
    """Gives a row for each of these metrics that the first set has: its label, values and baseline."""
    rows: list[list[object]] = []
    for field in fields:
        if getattr(columns[0], field) is not None:
            figures = [*(getattr(each, field) for each in columns), columns[0].baseline.get(field)]
            rows.append([METRICS[field], *(_figure(field, figure) for figure in figures)])
    return rows


def _figure(field: str, value: float | None) -> object:
    return f"{value:.1%}" if field == "accuracy" and value is not None else value


def _percent(share: float | None) -> str:
    """Formats a share. A class that was never predicted has no precision, and gets a dash."""
    return "–" if share is None else f"{share:.1%}"


def _describe_periods(metrics: Metrics) -> None:
    """Prints a split by time's score in each period, beside both baselines. Other splits have none."""
    if metrics.series_by is None:
        return
    field = metrics.main_name if metrics.accuracy is None else "accuracy"
    periods = metrics.per_period or metrics.per_fold or []

    def figures(scores: Metrics) -> list[object]:
        baselines = (scores.baseline.get(name) for name in (field, LAST_VALUE + field))
        return [scores.rows, *(_figure(field, each) for each in (getattr(scores, field), *baselines))]

    # Times that are numbers, such as years, must be neither rounded nor grouped in thousands.
    rows = [
        [
            *(f"{end:.15g}" if isinstance(end, float) else end for end in (each.start, each.end)),
            *figures(each),
        ]
        for each in periods
    ]
    if len(periods) > 1:
        rows.append(["all", None, *figures(metrics)])
    last_value = f"last value by {', '.join(metrics.series_by)}" if metrics.series_by else "last value"
    print_table(["from", "to", "rows", METRICS[field], "guessing", last_value], rows)
    say()


def _describe_quality(metrics: SplitMetrics, importance: list[Importance]) -> None:
    """Prints the metrics, and the three inputs that matter most."""
    splits = {"validation": metrics.validation, "training": metrics.train}
    say()
    print_metrics({name: each for name, each in splits.items() if each})
    say()
    if metrics.validation:
        _describe_periods(metrics.validation)
    if metrics.validation and metrics.validation.split_id:
        say(f"Split {metrics.validation.split_id}: jobs with this id were judged on the same rows.")
    ranked = sorted(importance, key=lambda each: -(each.importance or 0))
    if leading := [each.column for each in ranked if (each.importance or 0) > 0][:3]:
        say(f"It leans most on {', '.join(leading)}.")
