"""A churn project from its first model to a rollback, through the client and with the default recipe."""

import numpy as np
import pandas as pd
import pytest

from bolddriver import NotBetter

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::bolddriver.BolddriverWarning")]


def customers(seed, *, after_price_rise=False, rows=3000):
    """After the rise, charges are higher, and calls to support tell of leaving."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "tenure": random.integers(1, 72, rows),
            "contract": random.choice(["monthly", "yearly"], rows),
            "charges": random.uniform(20, 110, rows).round(2),
            "calls": random.poisson(2, rows),
        }
    )
    odds = -1.5 - frame["tenure"] / 20 + 2 * (frame["contract"] == "monthly") + frame["charges"] / 80
    if after_price_rise:
        frame["charges"] *= 1.3
        odds += frame["calls"] - 2
    return frame.assign(churn=np.where(random.logistic(size=rows) < odds, "yes", "no"))


def test_from_a_first_model_to_a_rollback(client):
    first = client.train(customers(0), "churn", progress=False)

    new_rows = customers(1)
    labels = client.predict(first, new_rows, threshold=client.threshold(first, recall=0.8))["label"]
    assert 0.73 <= (labels[new_rows["churn"] == "yes"] == "yes").mean() <= 0.87

    customer = [{"tenure": 2, "contract": "monthly", "charges": 70, "calls": 2}]
    (reasons,) = client.models.predict(client.model(first), customer, explain=True)["predictions"]
    contributions = reasons["contributions"]
    assert reasons["label"] == "yes"
    assert reasons["base"] + sum(contributions.values()) == pytest.approx(reasons["probabilities"]["yes"])
    assert min(contributions["tenure"], contributions["contract"]) > 3 * abs(contributions["calls"])

    def answering():
        client.predict("churn", customer)
        return client.answered_by

    client.promote("churn", first)
    assert answering() == first.model_id

    later, latest = (customers(seed, after_price_rise=True) for seed in (2, 3))
    assert client.drift("churn", new_rows).drifted == []
    assert [column.name for column in client.drift("churn", later).drifted] == ["charges"]

    worse = client.train(later, "churn", inputs=["charges", "tenure"], progress=False)
    with pytest.raises(NotBetter) as refusal:
        client.promote("churn", worse, if_better_on=latest)
    assert refusal.value.comparison.lower > 0
    assert answering() == first.model_id

    better = client.train(later, "churn", progress=False)
    assert client.promote("churn", better, if_better_on=latest).comparison.upper < 0
    assert answering() == better.model_id

    client.rollback("churn")
    assert answering() == first.model_id
    client.aliases.delete("churn")
