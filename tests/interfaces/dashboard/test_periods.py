"""A backtest with a horizon, from the command line to the dashboard."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.interfaces.dashboard.pages import panel, visit

pytestmark = pytest.mark.slow

SHUFFLED_DAYS = Path(__file__).parents[2] / "models" / "cases" / "shuffled_days.csv"


def test_each_window_of_a_backtest_is_shown_with_its_baselines(cli, client, page, service):
    settings = ["validation.order_by=day", "validation.horizon=P28D", "validation.folds=3", "epochs=5"]
    printed = cli("train", SHUFFLED_DAYS, "--target", "sales", *(f"--set={each}" for each in settings)).stdout
    job = next(iter(client.jobs))
    folds = job.result.metrics.validation.per_fold
    assert [fold.rows for fold in folds] == [28, 28, 28]
    assert "last value" in printed

    visit(page, service, f"jobs/{job.id}")
    rows = panel(page, "RMSE by period").locator("tbody tr")
    expect(rows).to_have_count(3)
    for place, fold in enumerate(folds):
        expect(rows.nth(place)).to_contain_text(f"{fold.start}{fold.end}28")
        assert [fold.start, fold.end, "28"] in [line.split()[:3] for line in printed.splitlines()]
