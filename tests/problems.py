"""Classic made-up problems, for tests, examples and benchmarks."""

import numpy as np


def two_spirals():
    """Lang and Witbrock's 194 points."""
    step = np.arange(97)
    angle, radius = step * np.pi / 16, 6.5 * (104 - step) / 104
    across, up = radius * np.sin(angle), radius * np.cos(angle)
    return {"a": np.r_[across, -across], "b": np.r_[up, -up], "y": np.repeat([1, 0], 97)}


def noisy_curve(rows, seed, noise=0.1):
    random = np.random.default_rng(seed)
    x = random.uniform(-3, 3, rows)
    return {"x": x, "y": np.sin(2 * x) * np.exp(-(x**2) / 8) + noise * random.normal(size=rows)}
