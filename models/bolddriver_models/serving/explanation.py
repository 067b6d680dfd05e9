"""The reasons for one prediction, as the fields of an answer."""

from typing import Any, NamedTuple

from bolddriver_answers.predictions import explanation_columns

from ..encoding.numbers import Values


class Explanation(NamedTuple):
    columns: list[str]
    base: Values
    """[values]"""
    contributions: Values
    """[columns, values]"""
    value_names: list[str] | None
    """Given where a prediction's `value` is a list."""

    def record(self) -> dict[str, Any]:
        parts = (self.base, self.contributions)
        base, contributions = ((part if self.value_names else part[..., 0]).tolist() for part in parts)
        return {"base": base, "contributions": dict(zip(self.columns, contributions, strict=True))}

    def flat(self) -> dict[str, list[Any]]:
        return explanation_columns([self.record()], self.value_names or ())
