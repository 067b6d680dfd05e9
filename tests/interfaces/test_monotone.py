"""`monotone` from the command line and the estimators."""

import json

import numpy as np
import pytest

from bolddriver.sklearn import BoldDriverClassifier, BoldDriverRegressor
from tests.harness import PENGUINS

pytestmark = pytest.mark.filterwarnings("ignore::bolddriver.BolddriverWarning")

X = np.random.default_rng(0).uniform(-3, 3, size=(300, 1))
WAVY = X[:, 0] + 2 * np.sin(3 * X[:, 0])
GRID = np.linspace(-9, 9, 100)[:, None]


def test_the_options_add_to_the_specs_own_constraints(cli):
    train = ("train", PENGUINS, "--target=body_mass_g", "--increasing=flipper_length_mm")
    more = ("--decreasing=bill_depth_mm", "--set=monotone.bill_length_mm=increasing", "--set=epochs=1")
    job = json.loads(cli(*train, *more, "--no-wait", "--json").stdout)
    assert job["spec"]["monotone"] == {
        "flipper_length_mm": "increasing",
        "bill_length_mm": "increasing",
        "bill_depth_mm": "decreasing",
    }
    assert "both" in cli(*train, "--decreasing=flipper_length_mm", code=2).stderr


def test_the_regressor_knows_an_arrays_columns_by_their_position(service):
    regressor = BoldDriverRegressor(service.url, monotone={"x0": "decreasing"}, epochs=10).fit(X, -WAVY)
    predicted = regressor.predict(GRID)
    assert np.diff(predicted).max() < 1e-5
    assert predicted[0] > predicted[-1] + 2


@pytest.mark.parametrize("labels", [(0, 1), (2, 10), ("True", "false")])
def test_the_classifier_speaks_of_its_own_second_class_however_the_service_sorts_them(service, labels):
    classifier = BoldDriverClassifier(service.url, monotone={"x0": "increasing"}, epochs=10)
    second = classifier.fit(X, np.where(WAVY > 0, labels[1], labels[0])).predict_proba(GRID)[:, 1]
    assert np.diff(second).min() > -1e-5
    assert second[-1] > second[0] + 0.3
