"""How the command line, the report and the messages write numbers."""

import numpy as np
import pytest

from bolddriver.cli.output import written
from bolddriver_answers.figures import figure, figures_apart


def read(text):
    return float(text.replace(",", ""))


def test_a_large_number_keeps_its_digits():
    assert figure(2_501_792_776.2) == written(2_501_792_776.2) == "2,501,792,776"
    assert written(-2.5e12 - 1) == "-2,500,000,000,001"
    assert [figure(value) for value in (0.0, 999.96, 0.012345678, 1e20)] == ["0", "1,000", "0.01235", "1e+20"]


def test_the_ends_of_an_interval_differ_and_keep_their_order():
    random = np.random.default_rng(0)
    for _ in range(500):
        lower = random.choice([-1, 1]) * 10 ** random.uniform(-8, 18)
        upper = lower + abs(lower) * 10 ** random.uniform(-12, 0)
        low, high = map(read, figures_apart(lower, upper))
        assert low < high
        assert (low, high) == pytest.approx((lower, upper), rel=1e-3)
    assert figures_apart(1 / 3, 1 / 3) == ("0.3333", "0.3333")
