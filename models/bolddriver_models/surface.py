"""A trained model's error surface. The grid's points are networks on the K axis."""

from functools import partial

import numpy as np
from keras import ops
from numpy.typing import NDArray

from bolddriver_tables.table import Table

from . import backend
from .engine.batches import Batch, Rows
from .engine.objective import Objective
from .networks.network import Network, network_of
from .plans import Plan
from .problem import prepare
from .stored import StoredModel
from .surface_spec import Surface, SurfaceRequest

WEIGHTS_AT_ONCE = 2**22
POINTS_AT_ONCE = 256


def error_surface(stored: StoredModel, table: Table, request: SurfaceRequest) -> Surface:
    """E over the rows of `table`, with the penalty at the strength that it had in training."""
    spec, random = stored.card.spec, np.random.default_rng(request.seed)
    weighted = spec.row_weights if spec.row_weights in table else None
    spec = spec.model_copy(update={"validation": None, "subset": 1.0, "row_weights": weighted})
    count = len(table[spec.targets[0]].values)
    sample = np.sort(random.permutation(count)[: request.rows])
    problem = prepare(
        spec, {name: cells.take(sample) for name, cells in table.items()}, None, stored.encoding
    )
    plan = Plan[None](spec, problem, stored)
    network, dtype = network_of(plan.architecture), plan.architecture.dtype
    rows = Rows.of([problem.folds[0].train], problem.row_weights, dtype)
    rows = rows._replace(count=ops.zeros_like(rows.count) + stored.card.metrics.train.rows)
    penalty = spec.regularization.model_copy(update={"l2": stored.l2})
    value = backend.jit(
        lambda examples, rows, weights: Objective(
            network, plan.loss, Batch.whole(examples, rows), penalty
        ).value(weights)
    )

    centre, offsets = (
        stored.weights[request.member],
        np.linspace(-request.radius, request.radius, request.points),
    )
    if request.weights:
        directions = np.array([np.arange(network.size) == place for place in request.weights], float)
    else:
        directions = np.array([_random_direction(network, centre, random) for _ in range(2)])
    grid = np.array([(0, 0), *((x, y) for y in offsets for x in offsets)])
    size = min(max(1, WEIGHTS_AT_ONCE // network.size), POINTS_AT_ONCE)
    measure = partial(value, plan.examples, rows)
    groups = np.resize(grid, (-(-len(grid) // size), size, 2))
    values = np.concatenate(
        [ops.convert_to_numpy(measure((centre + each @ directions).astype(dtype))) for each in groups]
    )
    finite = [value if np.isfinite(value) else None for value in values[: len(grid), 0].tolist()]

    x, y = (offsets + (centre[request.weights[axis]] if request.weights else 0) for axis in range(2))
    objective = [finite[start : start + request.points] for start in range(1, len(grid), request.points)]
    return Surface(x=x.tolist(), y=y.tolist(), objective=objective, centre=finite[0], rows=len(problem.truth))


def _random_direction(
    network: Network, weights: NDArray[np.floating], random: np.random.Generator
) -> NDArray[np.floating]:
    """As long as the weights in each layer (after Li et al. 2018), so that all layers are stirred alike."""
    parts = []
    for variable in network.split(ops.convert_to_tensor(weights[None])).values():
        direction = random.normal(size=variable.shape[1])
        parts.append(direction * np.linalg.norm(ops.convert_to_numpy(variable)) / np.linalg.norm(direction))
    return np.concatenate(parts)
