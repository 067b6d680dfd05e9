"""The strategies by which a sweep chooses its trials: `grid`, `random` and `decades`.

A trial is given by its `Params`: a value for each searched field of the spec, by the field's dotted path.

Each strategy is a generator. It yields a batch of trials, is sent their scores, and may then yield another
batch. It must be deterministic, because `tuner.py` replays it from the start to get each next batch.
"""

import itertools
import math
from collections.abc import Callable, Generator

import numpy as np
from pydantic import JsonValue

from ..spec.sweep import Decades, Grid, Random, Range
from .trials import Params

Strategy = Generator[list[Params], list[float], None]
"""Lower scores are better, and a trial without a score is sent as infinity."""

FIRST_DECADES = range(-4, 4)
"""`decades` first multiplies a field's starting value by ten to each of these powers."""
MOST_EXTENSIONS = 3
"""While the best power is the highest or the lowest one tried, it tries the next eight beyond, at most this
often. It looks no further once a value has been refused."""
FIFTHS_OF_A_DECADE = (-0.8, -0.6, -0.4, -0.2, 0.2, 0.4, 0.6, 0.8)
"""Last, it adds each of these to the best power."""


def grid(search: Grid) -> Strategy:
    """Try every combination of the values, in one batch."""
    yield [
        dict(zip(search.space, values, strict=True)) for values in itertools.product(*search.space.values())
    ]


def random(search: Random, is_whole: Callable[[str], bool]) -> Strategy:
    """Draw each field independently, in one batch. `is_whole` tells which fields take whole numbers."""
    generator = np.random.default_rng(search.seed)
    whole = {path: isinstance(values, Range) and is_whole(path) for path, values in search.space.items()}

    def draw(path: str) -> JsonValue:
        values = search.space[path]
        if not isinstance(values, Range):
            return values[generator.integers(len(values))]
        ends = np.array([values.min, values.max])
        value = float(np.exp(generator.uniform(*np.log(ends))) if values.log else generator.uniform(*ends))
        return round(value) if whole[path] else min(max(_tidy(value), values.min), values.max)

    yield [{path: draw(path) for path in search.space} for _ in range(search.trials)]


def decades(search: Decades, is_allowed: Callable[[Params], bool]) -> Strategy:
    """Tune one field after another by powers of ten, each with the best values of those before it.

    For each field there is a first batch of whole powers, perhaps some extensions, and one batch that
    refines the best power. `is_allowed` tells whether a trial makes a valid spec. Every batch has eight
    trials unless it refuses some, so that all batches can use one compiled program.
    """
    settled: Params = dict(search.space)
    for path, start in search.space.items():
        scores: dict[float, float] = {}
        powers: list[float] = [*FIRST_DECADES]
        for extensions in range(MOST_EXTENSIONS + 2):
            tries = {power: settled | {path: _tidy(start * 10.0**power)} for power in powers}
            if tries := {power: params for power, params in tries.items() if is_allowed(params)}:
                scores |= zip(tries, (yield list(tries.values())), strict=True)
            best = min(sorted(scores), key=scores.__getitem__)
            was_refining = powers[0] % 1 != 0
            if was_refining:
                break
            # This is 1 if the best power is the highest tried, and −1 if the lowest. If both or neither, 0.
            outwards = (best == max(scores)) - (best == min(scores))
            if outwards and len(tries) == len(powers) and extensions < MOST_EXTENSIONS:
                powers = [best + outwards * step for step in range(1, len(FIRST_DECADES) + 1)]
            else:
                powers = [best + step for step in FIFTHS_OF_A_DECADE]
        settled[path] = _tidy(start * 10.0**best)


def most_trials(search: Grid | Random | Decades) -> int:
    """Count the trials that a strategy can ask for at most."""
    if isinstance(search, Grid):
        return math.prod(map(len, search.space.values()))
    if isinstance(search, Random):
        return search.trials
    # Each field has its first batch, its extensions, and the batch that refines.
    return len(search.space) * len(FIRST_DECADES) * (MOST_EXTENSIONS + 2)


def _tidy(value: float) -> float:
    """Keep four significant digits, so that the value is easy to read and to post again."""
    return float(f"{value:.4g}")
