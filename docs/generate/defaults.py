"""Writes docs/defaults.md from the values and rules of the default recipe."""

from collections.abc import Iterator, Mapping

from bolddriver_models.recipes.tabular_defaults import RULES, TUNED_OPTIMIZERS, WIDEST_FOR_MUON, Defaults

from .markdown import document, table

INTRODUCTION = """\
[The default recipe](models.md) computes a spec from the values below, for a table of n rows.
They are not fields that you can post: to overrule one, set the field of
[the spec](spec.md) that it leads to."""


def page() -> str:
    """Writes the usual values, the rules that change them, and the optimizers' tuned fields."""
    fields = Defaults.model_fields.items()
    values = ((f"`{name}`", _shown(name, field.default), field.description) for name, field in fields)
    optimizers = ((f"`{name}`", _listed(tuned)) for name, tuned in TUNED_OPTIMIZERS.items())
    return document(
        "The default recipe's values",
        INTRODUCTION,
        table(("value", "default", "meaning"), values),
        "## Exceptions",
        "Some jobs get other values. Where several rows apply, the later one holds.",
        table(("with", "values"), _rules()),
        "## Optimizers",
        "The optimizer is `muon`. "
        f"A linear model, full batches or a layer of over {WIDEST_FOR_MUON} units get `adam`.",
        table(("optimizer", "its fields in this recipe"), optimizers),
    )


def _rules() -> Iterator[tuple[str, str]]:
    for cases, changes in RULES.items():
        condition = ", and ".join(case.description for case in cases)
        yield condition[0].upper() + condition[1:], _listed(changes.model_dump(exclude_unset=True))


def _listed(values: Mapping[str, object]) -> str:
    return ", ".join(f"`{name}` {_shown(name, value)}" for name, value in values.items())


def _shown(name: str, value: object) -> str:
    """Writes one of the recipe's values as the manual shows it."""
    if name == "hidden" and isinstance(value, tuple | list):
        return "-".join(map(str, value))
    if value and isinstance(value, dict):
        return f"({_listed(value)})"
    if isinstance(value, tuple):
        return " to ".join(f"{bound:,}" for bound in dict.fromkeys(value))
    if isinstance(value, int | float):
        return f"{value:,g}"
    return f"`{value}`" if value else "none"
