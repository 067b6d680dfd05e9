"""The reasons for some predictions, as the fields of an answer."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.predictions import explanation_columns


class Explanations(NamedTuple):
    columns: list[str]
    bases: NDArray[np.float64]
    """[rows, values]"""
    contributions: NDArray[np.float64]
    """[rows, columns, values]"""
    value_names: list[str] | None
    """Given where a prediction's `value` is a list."""

    def records(self) -> list[dict[str, Any]]:
        parts = (self.bases, self.contributions)
        bases, contributions = ((part if self.value_names else part[..., 0]).tolist() for part in parts)
        return [
            {"base": base, "contributions": dict(zip(self.columns, row, strict=True))}
            for base, row in zip(bases, contributions, strict=True)
        ]

    def flat(self) -> dict[str, list[Any]]:
        return explanation_columns(self.records(), self.value_names or ())
