"""Names for the kinds of NumPy array that describe a table's rows."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]
"""The positions of some of a table's rows."""

Mask = NDArray[np.bool_]
"""One flag for each row."""

RowValues = Annotated[NDArray[np.float64], "rows"]
"""One number for each row."""

RowFeatures = Annotated[NDArray[np.float64], "rows features"]
"""Some of each row's features."""

Truth = NDArray[np.float64]
"""Each row's class index, or its target values in their own units. NaN marks what is not known."""

Predicted = Annotated[NDArray[np.float64], "rows values"]
"""Each row's class probabilities, or its predicted values in the target's units."""
