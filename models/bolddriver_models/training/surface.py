"""A trained network's error surface: its training objective on a plane through its weights.

The *objective* is the mean loss plus the weight penalty. A model may have several networks, and the request's
`member` says which is meant.

The plane is spanned by two of the weights, or by two random directions. Each point of a grid on it is a whole
set of weights, and so a network. The engine computes many networks at once, which makes the grid quick.

The grid is over the weights as the optimizer sees them. For a `tabular` network, those are not yet divided by
√fan-in.
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import numpy as np
from keras import ops
from numpy.typing import NDArray

from bolddriver_answers.work import SurfaceGrid
from bolddriver_tables.table import Table

from .. import backend
from ..core.tensors import Tensor, count_parts
from ..encoding.prepared import TrainingData, prepare_unchanged
from ..engine.batches import RowLists, WholeBatch
from ..engine.examples import Examples
from ..engine.objective import BatchObjective
from ..methods.hyperparameters import Penalty
from ..network.network import Network
from ..serving.stored import StoredModel
from ..spec.surface import SurfaceRequest

WEIGHTS_AT_ONCE = 2**22
POINTS_AT_ONCE = 256
"""These two bound how many of the grid's points are computed in one call, and so the memory."""


def error_surface(stored: StoredModel, table: Table, request: SurfaceRequest) -> SurfaceGrid:
    """Compute the mean loss on a sample of the table, plus the penalty at the strength it had in training."""
    random = np.random.default_rng(request.seed)
    sample = np.sort(random.permutation(stored.encoding.count_rows(table))[: request.rows])
    data = _all_for_training(stored, {name: cells.take(sample) for name, cells in table.items()})
    objective = _objective(stored, data)

    centre = stored.weights[request.member]
    if request.weights:  # These are the positions of two weights, whose own values then label the axes.
        directions = np.vstack([np.eye(1, len(centre), place) for place in request.weights])
        origin = centre[list(request.weights)]
    else:
        variables = np.split(centre, stored.architecture.starts[1:-1])
        directions = np.array([_random_direction(variables, random) for _ in range(2)])
        origin = np.zeros(2)
    offsets = np.linspace(-request.radius, request.radius, request.points)
    # The first point is the network itself, which a grid with an even number of points would miss.
    grid = np.array([(0, 0), *((x, y) for y in offsets for x in offsets)])

    size = min(max(1, WEIGHTS_AT_ONCE // len(centre)), POINTS_AT_ONCE)
    # The last group is filled up with repeated points, so that one compiled program serves all.
    groups = np.resize(grid, (count_parts(len(grid), size), size, 2))
    points = ((centre + each @ directions).astype(centre.dtype) for each in groups)
    values = np.concatenate([ops.convert_to_numpy(objective(each)) for each in points])
    finite = [value if np.isfinite(value) else None for value in values[: len(grid), 0].tolist()]
    return SurfaceGrid(
        x=(origin[0] + offsets).tolist(),
        y=(origin[1] + offsets).tolist(),
        objective=[finite[start : start + request.points] for start in range(1, len(grid), request.points)],
        centre=finite[0],
        rows=len(data.truth),
    )


def _all_for_training(stored: StoredModel, table: Table) -> TrainingData:
    """Encode the rows as the model does. They are weighted only if the table has the column of weights."""
    spec = stored.card.spec
    row_weights = spec.row_weights if spec.row_weights in table else None
    spec = spec.model_copy(update={"row_weights": row_weights})
    return prepare_unchanged(spec, table, stored)


def _objective(stored: StoredModel, data: TrainingData) -> Callable[[Tensor], Tensor]:
    """Compile the function from a stack of networks' weights to their objectives."""
    spec = stored.card.spec
    network = Network(stored.architecture)
    penalty = Penalty(stored.l2, spec.regularization.l1)
    rows = RowLists.of([data.folds[0].train], data.loss_weights, spec.dtype)
    # The penalty is divided by the count of rows, which must be that of training and not of the sample.
    rows = rows._replace(count=ops.zeros_like(rows.count) + stored.card.metrics.train.rows)

    def value(examples: Examples, rows: RowLists, weights: Tensor) -> Tensor:
        batch = WholeBatch.of(examples, rows)
        return BatchObjective(network, spec.build_loss(), batch, penalty).value(weights)

    examples = Examples(data.features, data.targets(spec.dtype)).padded(spec.dtype).placed()
    return partial(backend.jit(value), examples, rows)


def _random_direction(
    variables: list[NDArray[np.floating]], random: np.random.Generator
) -> Annotated[NDArray[np.floating], "weights"]:
    """Draw a direction for a network's flattened kernels and biases.

    Its part for each has the same norm as that one, so all move in proportion (after Li et al. 2018).
    """
    parts = []
    for variable in variables:
        direction = random.normal(size=len(variable))
        parts.append(direction * np.linalg.norm(variable) / np.linalg.norm(direction))
    return np.concatenate(parts)
