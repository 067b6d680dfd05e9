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


def rings(rows, seed, spare=0):
    """Is a point inside a circle? The border is blurred, and `spare` more inputs are pure noise."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 2 + spare))
    return {"x": x, "y": (np.hypot(x[:, 0], x[:, 1]) + 0.2 * random.normal(size=rows) < 1.2).astype(int)}


def patterns(rows, seed, inputs=400):
    """Ten fixed patterns of on and off, each seen with a third of its inputs flipped."""
    random, shapes = np.random.default_rng(seed), np.random.default_rng(0).random((10, inputs)) < 0.5
    y = random.integers(10, size=rows)
    return {"x": (shapes[y] ^ (random.random((rows, inputs)) < 1 / 3)).astype(np.float32), "y": y}
