"""Which trials can be networks of one run."""

from collections.abc import Hashable, Iterable

from ..methods.callbacks.time_limit import TimeLimit
from ..recipes.size import Footprint
from ..spec import Spec
from ..spec.networks import Cascade
from ..spec.sweep import SweepRequest
from .trials import Group, Trial, Yardstick

GROUP_BYTES = 2**30
MOST_NETWORKS = {"auto": 256, "cpu": 256, "gpu": 1024}
"""On a CPU, larger groups gain nothing, and smaller ones spread over workers."""


def group_trials(
    trials: Iterable[tuple[Trial, Footprint]], request: SweepRequest, yardstick: Yardstick, most_bytes: int
) -> list[Group]:
    """Groups that fit in memory, as equal as can be so that they share a compiled program."""
    shapes: dict[Hashable, list[tuple[Trial, Footprint]]] = {}
    for trial, footprint in trials:
        shape = trial.number if _trains_alone(trial.spec) else _shape(trial.spec)
        shapes.setdefault(shape, []).append((trial, footprint))

    groups = []
    for alike in shapes.values():
        first, footprint = alike[0]
        fitting = min(GROUP_BYTES, most_bytes - footprint.data) // footprint.each_network
        most = min(fitting, MOST_NETWORKS[first.spec.device]) // (first.spec.network_count * request.repeats)
        count = -(-len(alike) // max(most, 1))
        groups += [
            Group(
                # Interleaved, so that halving compares trials from all over the space.
                trials=[trial for trial, _ in alike[start::count]],
                yardstick=yardstick,
                repeats=request.repeats,
                halving=request.halving,
                together=most > 0 and not _trains_alone(first.spec),
            )
            for start in range(count)
        ]
    return groups


def _trains_alone(spec: Spec) -> bool:
    """Plans with stages, and a time limit, cannot keep step with other trials."""
    has_stages = isinstance(spec.network, Cascade) or spec.regularization.bayesian
    return has_stages or spec.callback(TimeLimit) is not None


def _shape(spec: Spec) -> Hashable:
    """What trials must share: all but their hyperparameters' floats, their length and their randomness."""
    free = dict.fromkeys(("optimizer", "regularization", "callbacks", "epochs", "seed"), True)
    fixed = spec.model_dump_json(exclude={**free, "network": {"init", "init_scale"}})
    return fixed, spec.build_hyperparameters().with_floats({})
