"""Sorting a sweep's trials into groups that can train side by side.

A *trial* is one variant of the sweep's spec. The engine trains many networks with one compiled program, as
long as they differ only in numbers such as rates, penalties, epochs and seeds. Trials that agree in all else
have one *shape*. Each shape becomes one *group*, which is one piece of work for a worker. It becomes several
if one would take too much memory or have too many networks.
"""

import math
from collections.abc import Hashable, Iterable

from ..methods.callbacks.time_limit import TimeLimit
from ..recipes.size import Footprint
from ..spec import Spec
from ..spec.networks import Cascade
from ..spec.sweep import SweepRequest
from .trials import Group, Scoring, Trial

GROUP_BYTES = {"auto": 2**30, "cpu": 2**30, "gpu": 8 * 2**30}
"""A group's networks take at most this much memory by their estimate. It goes by the group's device.

A GPU needs many networks to be kept busy. Its figure is a guess, and is half the memory of a 16 GB card.
"""
GROUP_NETWORKS = {"auto": 256, "cpu": 256, "gpu": 1024}
"""A group has at most this many networks, by its device. On a CPU, larger groups gain nothing, and smaller
ones spread over the workers."""


def group_trials(
    trials: Iterable[tuple[Trial, Footprint]], request: SweepRequest, scoring: Scoring, most_bytes: int
) -> list[Group]:
    """Sort trials, each given with its estimated memory, into groups that fit in `most_bytes`.

    The groups of one shape are as equal in size as can be, so that they can use one compiled program. A trial
    whose repeats do not fit side by side is a group by itself, in which they train one after another.
    """
    shapes: dict[Hashable, list[tuple[Trial, Footprint]]] = {}
    for trial, footprint in trials:
        shape = trial.number if _trains_alone(trial.spec) else _shape(trial.spec)
        shapes.setdefault(shape, []).append((trial, footprint))

    groups = []
    for alike in shapes.values():
        first, footprint = alike[0]
        device = first.spec.device
        # This is how many networks fit in the memory that the table leaves.
        room = min(GROUP_BYTES[device], most_bytes - footprint.data) // footprint.each_network
        most_trials = min(room, GROUP_NETWORKS[device]) // (first.spec.network_count * request.repeats)
        count = math.ceil(len(alike) / max(most_trials, 1))
        groups += [
            Group(
                # Interleaved, so that halving compares trials from all over the space.
                trials=[trial for trial, _ in alike[start::count]],
                scoring=scoring,
                repeats=request.repeats,
                halving=request.halving,
                together=most_trials > 0 and not _trains_alone(first.spec),
            )
            for start in range(count)
        ]
    return groups


def _trains_alone(spec: Spec) -> bool:
    """Tell whether a trial cannot keep step with others: it restarts the loop, or it has a time limit."""
    has_several_runs = (
        isinstance(spec.network, Cascade) or spec.regularization.bayesian or spec.first_epochs > 0
    )
    return has_several_runs or spec.callback(TimeLimit) is not None


def _shape(spec: Spec) -> Hashable:
    """Give what trials must share: all but their hyperparameters' floats, their epochs and their seeds."""
    # The first three of these come back in the hyperparameters, from which `with_floats` blanks the floats.
    free = dict.fromkeys(("optimizer", "regularization", "callbacks", "epochs", "seed"), True)
    fixed = spec.model_dump_json(exclude={**free, "network": {"init", "init_scale"}})
    return fixed, spec.build_hyperparameters().with_floats({})
