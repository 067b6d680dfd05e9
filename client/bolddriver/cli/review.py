"""The `bolddriver models` commands with which a person reviews a model: `effects` and `segments`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from bolddriver_answers.figures import figures_apart
from bolddriver_answers.metric_names import METRICS
from bolddriver_answers.results import Evaluation, Figure, Metrics, Segment, Segments

from .models import find_model
from .options import AsJson, DataDir, ModelId, Url, connect
from .output import print_json, print_table, say, written
from .thresholds import threshold_of

GAP = "(empty)"
RATES = {
    "flagged": "flagged",
    "false_positive_rate": "false positives",
    "false_negative_rate": "false negatives",
}

SegmentThreshold = Annotated[
    list[str] | None,
    typer.Option(
        "--threshold",
        metavar="P",
        help="Rows are flagged from this probability up. LABEL=P sets one label's.",
        show_default="0.5",
    ),
]


def effects(
    model_id: ModelId,
    column: Annotated[str, typer.Argument(help="An input that is a number, a date or a category.")],
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Show the mean prediction as one column takes each value."""
    with connect(url, data_dir) as client:
        effect = client.models.effects(find_model(client, model_id), column)
    if as_json:
        print_json(effect)
        return
    # A value is printed in full, since it may be a year or a code.
    pairs = [*zip(map(str, effect.values), effect.predictions, strict=True)]
    pairs += [] if effect.gap is None else [(GAP, effect.gap)]
    print_table([column, *effect.names], ([value, *_listed(figure)] for value, figure in pairs))
    if effect.categories_left_out:
        say(f"Rarer categories that are left out: {effect.categories_left_out:,}.")


def segments(
    model_id: ModelId,
    by: Annotated[str, typer.Option(metavar="COLUMN", help="Any column of the table that was trained on.")],
    threshold: SegmentThreshold = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Show the held-out rows' scores for each category or range of a column."""
    with connect(url, data_dir) as client:
        answer = client.models.segments(find_model(client, model_id), by, threshold=threshold_of(threshold))
    (print_json if as_json else print_segments)(answer)


def print_segments(answer: Segments | Evaluation) -> None:
    """Prints a line for each segment, or with several targets or classes a table of them for each."""
    assert answer.by is not None and answer.names and answer.segments
    fields = {"mean_prediction": "mean prediction", "mean_target": "mean target"}
    fields |= {} if answer.threshold is None else RATES
    for place, name in enumerate(answer.names):
        scored = [(each, own) for each in answer.segments if (own := _metrics_of(each, name))]
        if not scored:
            continue
        score = scored[0][1].main_name
        least = answer.threshold[name] if isinstance(answer.threshold, dict) else answer.threshold
        at = "" if least is None else f", flagged from {least:g} up"
        say(f"Means of {name}{at}", "bold")
        print_table(
            [answer.by, "rows", METRICS[score], *fields.values()],
            (
                [
                    GAP if each.value is None else str(each.value),
                    own.rows,
                    _with_interval(
                        each, "per_target" if each.metrics.per_target else score, getattr(own, score), place
                    ),
                    *(_with_interval(each, field, getattr(each, field), place) for field in fields),
                ]
                for each, own in scored
            ),
        )
    say("In brackets are 95% intervals.")


def _metrics_of(segment: Segment, name: str) -> Metrics | None:
    """Gives the named target's metrics, or None if no row of the segment has that target."""
    per_target = segment.metrics.per_target
    return per_target.get(name) if per_target else segment.metrics


def _with_interval(segment: Segment, field: str, figure: Figure, place: int) -> str:
    text = "" if figure is None else written(_at(figure, place))
    if field not in segment.intervals:
        return text
    lower, upper = (_at(end, place) for end in segment.intervals[field])
    if lower is None or upper is None:
        return text
    return f"{text} ({' to '.join(figures_apart(lower, upper))})"


def _at(figure: Figure, place: int) -> float | None:
    """Picks one target's or class's figure. A plain number holds for all."""
    return figure[place] if isinstance(figure, list) else figure


def _listed(figure: Figure) -> Sequence[float | None]:
    return figure if isinstance(figure, list) else [figure]
