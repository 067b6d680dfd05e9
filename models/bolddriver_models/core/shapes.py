"""Names for the shapes of tensor that recur in training.

The engine trains several networks of one architecture at once, such as one for each fold. So nearly every
tensor has a first axis of `networks`. All kernels and biases of a network lie end to end in one flat row.
"""

from typing import Annotated

from .tensors import Tensor

Weights = Annotated[Tensor, "networks weights"]
"""A value for each weight of each network: the weights themselves, a gradient, or a step."""

PerNetwork = Annotated[Tensor, "networks 1"]
"""One value for each network, such as its loss or its learning rate. It broadcasts against `Weights`."""

PerRow = Annotated[Tensor, "networks rows"]
"""One value for each row of each network, such as the row's weight in a batch."""

Scalar = Annotated[Tensor, ""]
"""One value that all networks share, such as the count of epochs."""

Outputs = Annotated[Tensor, "networks rows outputs"]
"""A value for each output unit in each row: logits, or the targets that they are compared with."""

Matrices = Annotated[Tensor, "networks weights weights"]
"""A square matrix for each network, such as its Hessian."""
