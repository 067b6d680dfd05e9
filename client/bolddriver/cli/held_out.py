"""The `bolddriver models` commands that use a model's held-out predictions: `curves`, `threshold`,
`held-out`.
"""

from typing import Annotated

import typer

from bolddriver_answers.curves import Curves, OperatingPoint

from ..client import BolddriverError
from .findings import FailOnWarning, Reporter, report_all
from .models import find_model
from .options import AsJson, DataDir, ModelId, Url, connect
from .output import print_json, print_table, say, tell
from .saving import TableFile, table_format, write_table

RECALLS_SHOWN = [tenths / 10 for tenths in range(1, 11)]

Positive = Annotated[
    str | None, typer.Option(metavar="CLASS", help="The class to flag. By default the second of the two.")
]
OneLabel = Annotated[str | None, typer.Option(metavar="NAME", help="Of several labels, only this one.")]


def curves(
    model_id: ModelId,
    positive: Positive = None,
    label: OneLabel = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Show a classifier's thresholds and calibration, from its held-out rows."""
    with connect(url, data_dir) as client:
        answer = client.models.curves(find_model(client, model_id), positive=positive, label=label)
    report_all(answer.findings)
    if as_json:
        print_json(answer)
        return
    for name, own in (answer.per_target or {}).items():
        _print_curves(own, f" in {name}")
        say()
    _print_curves(answer, " of all labels" if answer.per_target else "")


def _print_curves(answer: Curves, where: str) -> None:
    """Prints the thresholds and the calibration. `where` ends their headings' first words."""
    if answer.thresholds:
        say(f"Flagging {answer.positive_class!r}{where}", "bold")
        print_table(
            ["threshold", "precision", "recall", "flagged", "lift"],
            (
                [each.threshold, each.precision, each.recall, each.flagged, each.lift]
                for each in _by_recall(answer.thresholds)
            ),
        )
        say()
    say(
        f"Calibration{where} on {answer.rows:,} held-out rows, "
        f"off by {answer.calibration_error:.3f} on average",
        "bold",
    )
    print_table(
        ["predicted", "observed", "rows"],
        ([each.predicted, each.observed, each.rows] for each in answer.calibration),
    )


def threshold(
    model_id: ModelId,
    recall: Annotated[float | None, typer.Option(help="The share of the positive class to flag.")] = None,
    precision: Annotated[
        float | None, typer.Option(help="The share of the flags that must be right.")
    ] = None,
    positive: Positive = None,
    label: OneLabel = None,
    fail_on_warning: FailOnWarning = False,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Print the threshold that reaches a recall or a precision on the held-out rows."""
    if (recall is None) == (precision is None):
        raise BolddriverError("Give either --recall or --precision, such as --recall 0.8.")
    with connect(url, data_dir) as client:
        model = find_model(client, model_id)
        answer = client.models.curves(
            model, recall=recall, precision=precision, positive=positive, label=label
        )
    Reporter(fails_on_warning=fail_on_warning).report(answer.findings)
    if as_json and answer.per_target:
        print_json({name: own.chosen.model_dump() for name, own in answer.per_target.items() if own.chosen})
        return
    # Several labels get a line each, in the form that `predict --threshold` takes.
    by_prefix = {f"{name}=": own for name, own in (answer.per_target or {}).items()} or {"": answer}
    for prefix, own in by_prefix.items():
        chosen = own.chosen
        assert chosen
        if as_json:
            print_json(chosen)
            return
        say(f"{prefix}{chosen.threshold}")
        tell(
            f"It flags {chosen.flagged:.1%} of the held-out rows as {prefix}{own.positive_class!r}, "
            f"with a recall of {chosen.recall:.1%} and a precision of {chosen.precision:.1%}."
        )


def held_out(
    model_id: ModelId,
    output: TableFile = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Write the held-out rows' predictions beside their targets, as CSV or as the file that -o names."""
    media_type = table_format(output, as_json)
    with connect(url, data_dir) as client:
        model = find_model(client, model_id)
        if as_json:
            print_json(client.models.held_out(model))
            return
        with client.models.held_out_file(model, media_type) as answer:
            write_table(answer, output, "the held-out predictions")


def _by_recall(points: list[OperatingPoint]) -> list[OperatingPoint]:
    """Picks, for each tenth of recall, the threshold that reaches it with the fewest flags."""
    strictest_first = sorted(points, key=lambda each: each.flagged)
    reaching = (next(each for each in strictest_first if each.recall >= least) for least in RECALLS_SHOWN)
    return list(dict.fromkeys(reaching))
