"""Finds out whether a program that was written for one model will still work with another.

A program that calls an alias relies on two things. The rows that it sends must be accepted, and mean what
they meant before. And each answer must have the fields that it reads, with the same meaning. A change to
either is "breaking". Needing fewer inputs breaks nothing, since a row may have other columns too.

Only what the program can observe counts. Retraining on next month's rows changes much in how a table was
read, such as the categories that occur, and a check that refused all of that would soon be forced every time.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from bolddriver_answers.datasets import Column
from bolddriver_answers.findings import Finding
from bolddriver_answers.models import Input
from bolddriver_answers.results import Label
from bolddriver_models.core.findings import AliasFinding
from bolddriver_models.encoding.targets import label_key, place_labels
from bolddriver_store.errors import MissingBlob
from bolddriver_store.records import Model
from bolddriver_store.store import Store
from bolddriver_tables.cells import is_gap_in
from bolddriver_tables.cells.dates import USUAL_LATEST_YEAR
from bolddriver_tables.cells.numbers import MONEY, PERCENT, is_same_unit
from bolddriver_tables.options import Notation
from bolddriver_tables.wording import some

from .comparing import predicts

MOST_NAMED = 10
"""A finding names at most this many columns or classes, so that it stays a readable sentence."""
YEARS_OF_LEEWAY = 10
"""The century of a two-digit year is guessed from the training rows and today's date, so its limit shifts a
little at each retraining. Ten years is half the step between the limits for birth dates and other dates."""


class Difference(NamedTuple):
    """One way in which the new model differs from the old one, as its callers will see it."""

    finding: Finding
    is_breaking: bool = True


def differences(old: Model, new: Model) -> list[Difference]:
    """Compares the two models' inputs, targets and classes. It reads none of their files."""
    return [*_new_inputs(old, new), *_other_inputs(old, new), *_other_answers(old, new)]


def lost_fields(store: Store, old: Model, new: Model) -> list[Difference]:
    """Finds the fields of the old model's predictions that the new one cannot give, from their files."""
    if predicts(old) != predicts(new):
        return []  # `differences` has said that the whole answer is another.
    found = []
    if new.card.rows_erased and not old.card.rows_erased:
        detail = f"The training rows of {new.id} were erased, so it refuses `explain`, which {old.id} took."
        found.append(Difference(AliasFinding.OTHER_ANSWERS.finding(detail)))
    offered = _optional_fields(store, new)
    # A model whose files are lost serves no caller, and it must stay possible to replace it.
    with suppress(MissingBlob):
        if lost := [field for field in _optional_fields(store, old) if field not in offered]:
            detail = f"The predictions of {new.id} lack fields that {old.id} gave: {_named(lost)}."
            found.append(Difference(AliasFinding.OTHER_ANSWERS.finding(detail)))
    return found


def _new_inputs(old: Model, new: Model) -> Iterator[Difference]:
    had = {entry.column for entry in old.card.inputs}
    if added := [entry.column for entry in new.card.inputs if entry.column not in had]:
        detail = (
            f"{new.id} needs inputs that {old.id} did not: {_named(added)}. "
            "Rows without them will be refused."
        )
        yield Difference(AliasFinding.NEW_INPUTS.finding(detail, added[0] if len(added) == 1 else None))


def _other_inputs(old: Model, new: Model) -> Iterator[Difference]:
    had = {entry.column: entry for entry in old.card.inputs}
    changes = {}
    for entry in new.card.inputs:
        if (column := entry.column) not in had:
            continue
        if had[column].type == "number" and _notation(new, column).is_code:
            detail = (
                f"{new.id} reads {column!r} as codes. It still takes numbers, but its downloads take strings."
            )
            yield Difference(AliasFinding.OTHER_INPUTS.finding(detail, column), is_breaking=False)
        elif _kind(entry) != _kind(had[column]):
            changes[column] = f"is of type {_kind(entry)}, and was of type {_kind(had[column])}"
        elif change := _other_notation(entry.type, _notation(old, column), _notation(new, column)):
            changes[column] = change
    if changes:
        listed = some([f"{column!r} {change}" for column, change in changes.items()], MOST_NAMED, "; ")
        detail = f"{new.id} reads inputs in another way than {old.id}: {listed}."
        only_column = next(iter(changes)) if len(changes) == 1 else None
        yield Difference(AliasFinding.OTHER_INPUTS.finding(detail, only_column))


def _other_notation(type: str, old: Notation, new: Notation) -> str | None:
    """Says why a cell in the old notation would be refused or misread in the new one, if it would."""
    if type == "number":
        return _other_number_notation(old, new)
    if type == "date":
        return _other_date_notation(old, new)
    if new.keep_case and not old.keep_case:
        return "now tells capitals from small letters"
    if old.booleans and not new.booleans:
        return "no longer takes true and false in every spelling"
    if old.keep_gap_words != new.keep_gap_words:
        return f"now takes words such as `null` for {'values' if new.keep_gap_words else 'gaps'}"
    return None


def _other_number_notation(old: Notation, new: Notation) -> str | None:
    if (old.decimal or ".") != (new.decimal or "."):
        return f"now has a decimal {'comma' if new.decimal == ',' else 'point'}"
    # A column of bare numbers still reads "$5", but refuses a unit with letters, as in "5 kg".
    is_money_sign = MONEY.fullmatch(old.unit) and not any(map(str.isalpha, old.unit))
    has_lost_unit = old.unit and not new.unit and not is_money_sign
    if has_lost_unit or _is_on_another_scale(old, new):
        return _other_unit(old, new)
    if old.unit and bool(old.minutes_first) != bool(new.minutes_first):
        return f"now reads 12:30 as {'minutes and seconds' if new.minutes_first else 'hours and minutes'}"
    # Only words that recurred in training count. A stray typing error is nothing that a caller relies on.
    if refused := [word for word in old.words if not is_gap_in(word, new)]:
        return f"no longer takes {_named(refused)} in place of a number"
    return None


def _other_date_notation(old: Notation, new: Notation) -> str | None:
    """Says why a time zone, or a form of date that only the old notation knew, would now be misread."""
    if new.zones == "offsets" and old.zones in ("none", "mixed"):
        return "now needs a time zone"
    if new.zones == "none" and old.zones in ("offsets", "mixed"):
        return "no longer converts a time with a zone to UTC"
    had_an_order = old.year_first or old.day_first is not None
    if had_an_order and (old.year_first, old.day_first) != (new.year_first, new.day_first):
        return "no longer has day, month and year in the same order"
    if old.time_unit and old.time_unit != new.time_unit:
        return f"no longer reads a number as a date, counted in {old.time_unit}"
    latest_year = new.latest_year or USUAL_LATEST_YEAR
    if old.latest_year and abs(old.latest_year - latest_year) > YEARS_OF_LEEWAY:
        return f"now reads two digits as a year up to {latest_year}, and not up to {old.latest_year}"
    return None


def _other_answers(old: Model, new: Model) -> Iterator[Difference]:
    if predicts(new) != predicts(old):
        detail = f"{new.id} is {predicts(new)}, and {old.id} is {predicts(old)}."
        yield Difference(AliasFinding.OTHER_ANSWERS.finding(detail))
    elif old.card.classes and new.card.classes:
        yield from _other_classes(old, new)
    elif old.card.labels and new.card.labels:
        yield from _other_labels(old, new)
    else:
        yield from _other_values(old, new)


def _other_classes(old: Model, new: Model) -> Iterator[Difference]:
    """The order matters, because it is that of a CSV answer's columns, and `threshold` goes by it."""
    before, after = _distinct(old.card.classes or []), _distinct(new.card.classes or [])
    if lost := [label for key, label in before.items() if key not in after]:
        detail = f"{new.id} lacks classes that {old.id} has: {_named(lost)}."
        yield Difference(AliasFinding.OTHER_ANSWERS.finding(detail))
    elif [key for key in after if key in before] != list(before):
        detail = f"{new.id} has the classes of {old.id} in another order: {_named(after.values())}."
        yield Difference(AliasFinding.OTHER_ANSWERS.finding(detail))
    if added := [label for key, label in after.items() if key not in before]:
        detail = f"{new.id} has classes that {old.id} lacks: {_named(added)}."
        if len(before) == 2 and len(after) > 2:
            detail += " With more than two classes, it refuses a `threshold`."
        yield Difference(AliasFinding.OTHER_ANSWERS.finding(detail), is_breaking=False)


def _other_labels(old: Model, new: Model) -> Iterator[Difference]:
    """Finds a label that has turned around, so that it now stands for what used to be its absence.

    Another spelling, such as yes for 1, breaks nothing, since a prediction has only the labels' names.
    """
    before = old.card.labels or {}
    for name, (absent, present) in (new.card.labels or {}).items():
        if place_labels([label_key(present)], before[name]) == [0] or (
            place_labels([label_key(absent)], before[name]) == [1]
        ):
            detail = f"In {new.id} the label {name!r} means {present!r}, and in {old.id} {before[name][1]!r}."
            yield Difference(AliasFinding.OTHER_ANSWERS.finding(detail, name))


def _other_values(old: Model, new: Model) -> Iterator[Difference]:
    """Finds a regression's target that has kept its name, but changed its type, its shape or its unit."""
    before, after = ({each.name: each for each in model.description.columns} for model in (old, new))
    for target in new.card.spec.targets:
        notations = _notation(old, target), _notation(new, target)
        if _kind(after[target]) != _kind(before[target]):
            change = f"is of type {_kind(after[target])}, and was of type {_kind(before[target])}"
        elif _is_on_another_scale(*notations):
            change = _other_unit(*notations)
        else:
            continue
        detail = f"{new.id} predicts other values than {old.id}: {target!r} {change}."
        yield Difference(AliasFinding.OTHER_ANSWERS.finding(detail, target))
        return


def _optional_fields(store: Store, model: Model) -> list[str]:
    """Lists the fields of this model's predictions that another model of the same target may lack."""
    stored = store.models.stored(model)
    if stored.encoding.target.classes:
        return ["value"] if stored.encoding.target.is_rating else []
    fields = ["std"] if stored.networks.posterior else []
    return [*fields, "lower", "upper"] if stored.intervals else fields


def _is_on_another_scale(old: Notation, new: Notation) -> bool:
    """Tells whether the same amount is another number now. 15% is read as 0.15, but a bare 15 is not."""
    if old.unit and new.unit:
        return not is_same_unit(old.unit, new.unit)
    return PERCENT in (old.unit, new.unit)


def _other_unit(old: Notation, new: Notation) -> str:
    before, after = (f"the unit {each.unit!r}" if each.unit else "no unit" for each in (old, new))
    return f"has {after}, and had {before}"


def _kind(column: Input | Column) -> str:
    return f"{column.type} {column.shape}" if column.shape else column.type


def _notation(model: Model, column: str) -> Notation:
    return model.description.notations.get(column) or Notation()


def _distinct(classes: list[Label]) -> dict[tuple[bool, Label], Label]:
    """Keys the classes so that `true` differs from 1, as it does in JSON and does not in Python."""
    return {(isinstance(label, bool), label): label for label in classes}


def _named(names: Iterable[Label]) -> str:
    return some([repr(name) for name in names], MOST_NAMED)
