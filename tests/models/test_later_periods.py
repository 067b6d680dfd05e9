"""After a split by time, nothing is tuned to the one period that gives the score."""

import numpy as np
import pytest

from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.evaluation.intervals import Intervals
from bolddriver_models.evaluation.judged import JudgedRows
from bolddriver_tables.table import Cells
from tests.models.data import resolved, table_of
from tests.models.support import assert_same_run, train, train_in_pieces

IN_TIME = {"validation": {"order_by": "day"}}


def dated(rows, **columns):
    return {"day": Cells("date", 1.6e9 + np.arange(rows) * 86_400.0)} | columns


def half_widths(errors):
    """Gives the margins of a 90% interval around a prediction of 0, whose held-out errors were these."""
    columns = dated(5 * len(errors), y=np.tile(errors, 5))
    data = prepare(resolved(columns, **IN_TIME, trend=False).spec, table_of(columns))
    held_out = JudgedRows.held_out(data, np.zeros((len(errors), 1)))
    intervals = Intervals.fit(data.encoding, data.sources[0], held_out, "day")
    row = table_of(dated(1))
    lower, upper = intervals.bounds(data.encoding, row, np.zeros((1, 1)), intervals.margins(0.9))
    return -lower.item(), upper.item()


def test_an_interval_allows_for_a_periods_bias_on_either_side_and_keeps_the_errors_skew():
    random = np.random.default_rng(0)
    noise = random.normal(size=2000)
    assert half_widths(noise) == pytest.approx((1.64, 1.64), abs=0.15)
    # Half of the new rows may lie around 3 and half around -3, so each tail is a tenth of one half.
    assert half_widths(noise + 3) == pytest.approx((4.28, 4.28), abs=0.25)
    assert half_widths(random.exponential(size=2000) - 1) == pytest.approx((0.95, 2.0), abs=0.2)


@pytest.mark.slow
def test_no_row_judges_an_epoch_that_it_has_chosen():
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    columns = dated(300, x=x, y=x + 0.3 * noise)
    wish = IN_TIME | {"epochs": 10, "callbacks": [{"type": "early_stopping", "patience": 10}]}

    def held_out_predictions(y):
        trainer = train(columns | {"y": y}, **wish).trainer
        return trainer.search.best().networks.predict_held_out(trainer.data)[0, :, 0]

    # The last 30 rows are the later half of those held out. Turned around, they favour the first epoch.
    usual = held_out_predictions(columns["y"])
    changed = held_out_predictions(np.where(np.arange(300) < 270, 1, -1) * columns["y"])
    np.testing.assert_array_equal(changed[30:], usual[30:])
    assert np.std(changed[:30]) < 0.8 * np.std(usual[:30])
    assert_same_run(train(columns, **wish), train_in_pieces(columns, 9, **wish))


@pytest.mark.slow
@pytest.mark.parametrize(("later_slope", "is_calibrated"), [(6.0, False), (0.3, True)])
def test_a_period_may_make_the_probabilities_less_sure_but_never_surer(later_slope, is_calibrated):
    random = np.random.default_rng(0)
    x = random.normal(size=3000)
    logits = np.where(np.arange(3000) < 2400, 1.5, later_slope) * x
    columns = dated(3000, x=x, y=np.where(random.logistic(size=3000) < logits, "yes", "no"))
    wish = {"epochs": 10, "callbacks": [{"type": "early_stopping", "monitor": "train_loss"}]}
    assert (train(columns, **IN_TIME, **wish).report.result.temperature is not None) == is_calibrated
