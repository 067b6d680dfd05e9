"""How a spec's `epochs` and `first_epochs` divide into rounds of growing length.

`search/lengthening.py` decides whether the next round is worth training. This module only tells how long each
one would be, for that search, for the recipes and for a job's progress.
"""

ROUND_GROWTH = 3
"""Each round has this many times the epochs of the one before."""


def round_lengths(first_epochs: int, epochs: int) -> list[int]:
    """Gives the epochs of each round that a job may train. Without `first_epochs` there is one round.

    The last round is cut to the epochs that are left, and is dropped unless it is still the longest.

    >>> round_lengths(10, 130), round_lengths(10, 100), round_lengths(10, 60), round_lengths(0, 60)
    ([10, 30, 90], [10, 30, 60], [10, 30], [60])
    """
    lengths = [min(first_epochs or epochs, epochs)]
    while (left := epochs - sum(lengths)) > lengths[-1]:
        lengths.append(min(ROUND_GROWTH * lengths[-1], left))
    return lengths


def epochs_for_rounds(first_epochs: int, rounds: int) -> int:
    """Gives the `epochs` that leave room for so many whole rounds."""
    return sum(first_epochs * ROUND_GROWTH**later for later in range(rounds))
