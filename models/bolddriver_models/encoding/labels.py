"""The targets of a `multilabel` task, each of which is a problem of two classes.

Such a target is called a *label*. A row *has* the label if its cell holds the second of the target's two
values, such as true, 1 or yes. The truth is then 1, and otherwise 0.

To the networks, the labels are a regression of those zeros and ones with sigmoid outputs. So they share all
that serves several targets, and a prediction is each label's probability. To be scored, a label is turned
into an ordinary classifier of two classes, by `JudgedRows.of_value`.
"""

from collections.abc import Collection

from bolddriver_answers.results import Label

LabelValues = dict[str, list[Label]]
"""Each label's two values, by its column's name. A row with the second one has the label."""

FAMILIAR_PAIRS: tuple[list[Label], ...] = ([0, 1], [False, True], ["no", "yes"], ["n", "y"])
"""If a column holds only one of these values, as that of a rare label may, its other value is still clear."""


def two_values(found: Collection[Label]) -> list[Label] | None:
    """Gives a label's two values in order, from the values found in its column, or None if it is no label.

    >>> two_values(["Yes", "no"]), two_values([0]), two_values([1, 2, 3])
    (['no', 'Yes'], [0, 1], None)
    """
    if len(found) == 2:
        # Numbers come before words, as they do among classes, but capitals must not put Yes before no.
        return sorted(
            found, key=lambda value: (1, value.casefold()) if isinstance(value, str) else (0, value)
        )
    if len(found) != 1:
        return None
    (spelling,) = (str(value).casefold() for value in found)
    return next(
        (pair for pair in FAMILIAR_PAIRS if spelling in (str(each).casefold() for each in pair)), None
    )
