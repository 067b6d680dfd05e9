"""Names for the kinds of NumPy array that describe a table's rows."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]
"""The indices of some of a table's rows."""

Numbering = Annotated[NDArray[np.intp], "rows"]
"""An integer for each row, from 0 up. Rows with the same one belong together, as in a group or a fold."""

Mask = NDArray[np.bool_]
"""One flag for each row."""

RowValues = Annotated[NDArray[np.float64], "rows"]
"""One number for each row."""

RowWeights = Annotated[NDArray[np.float64], "rows"]
"""How much each row counts. Only their ratios matter."""

RowFeatures = Annotated[NDArray[np.float64], "rows features"]
"""Some of each row's features."""

Truth = Annotated[NDArray[np.float64], "rows targets"]
"""Each row's target values in their own units, or one column of class indices. NaN marks what is unknown."""

Predicted = Annotated[NDArray[np.float64], "rows values"]
"""Each row's class probabilities, or its predicted values in the target's units."""
