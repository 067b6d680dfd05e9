"""The reasons for one prediction, and how they are laid out in a JSON or a CSV answer."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.predictions import explanation_columns


class Explanation(NamedTuple):
    """What each input column adds to one row's prediction. With `base`, the contributions sum to it."""

    columns: list[str]
    base: Annotated[NDArray[np.float64], "values"]
    """This is the mean prediction for a sample of the training rows."""
    contributions: Annotated[NDArray[np.float64], "columns values"]
    value_names: list[str] | None
    """These name the predicted values of a model that has a list of them. For a single value it is None."""

    def record(self) -> dict[str, Any]:
        """Give the fields of a JSON answer."""
        parts = (self.base, self.contributions)
        base, contributions = ((part if self.value_names else part[..., 0]).tolist() for part in parts)
        return {"base": base, "contributions": dict(zip(self.columns, contributions, strict=True))}

    def flat(self) -> dict[str, list[Any]]:
        """Give the columns of a table with one row, as in a CSV answer."""
        return explanation_columns([self.record()], self.value_names or ())
