"""This matches the names in a later table to those of a model's columns.

`SIZE` and `Body  Mass` are the columns `size` and `body mass`, since case and blanks are the first things
that another export changes. An exact name always wins. A loose match counts only where one column can be
meant, and anything else is an error.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

from bolddriver_tables.errors import TableError
from bolddriver_tables.normal_form import normalize
from bolddriver_tables.options import LONGEST_NAME
from bolddriver_tables.wording import quote


def loose_name(name: str) -> str:
    """Return the form that a name shares with those that differ from it only in case or blanks."""
    return "".join(normalize(name[: LONGEST_NAME + 1]).split())


def match_names(
    present: Collection[str], wanted: Collection[str], others: Iterable[str] = ()
) -> dict[str, str]:
    """Map each of the `present` names that loosely matches a missing `wanted` name to that name.

    `others` are names that are known to mean other columns, and so match nothing.

    >>> match_names(["SIZE", "price"], ["size", "price"])
    {'SIZE': 'size'}
    """
    missing = _by_loose_name(set(wanted).difference(present))
    spare = _by_loose_name(set(present).difference(wanted, others) if missing else ())
    matches = {}
    for form in sorted(missing.keys() & spare.keys()):
        (name, *rival_names), (found, *rivals_found) = missing[form], spare[form]
        if rivals_found:
            both = f"{quote(found)} and {quote(rivals_found[0])}"
            raise TableError(f"Both {both} could be the column {quote(name)}. Rename one.", column=name)
        if rival_names:
            both = f"{quote(name)} or {quote(rival_names[0])}"
            raise TableError(f"{quote(found)} could be the column {both}. Give its exact name.", column=name)
        matches[found] = name
    return matches


def _by_loose_name(names: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in sorted(names):
        groups[loose_name(name)].append(name)
    return groups
