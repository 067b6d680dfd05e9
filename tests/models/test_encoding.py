"""What the default model's first layer sees, and the coordinates that it trains in."""

from itertools import pairwise

import numpy as np
import pytest

from bolddriver_models.recipes import roles, size
from bolddriver_models.spec import JobRequest
from bolddriver_tables.table import Cells
from tests.models import oracle
from tests.models.data import context_of, table_of
from tests.models.support import PLAIN, initial_weights, start, train

RANDOM = np.random.default_rng(0)


def encoded(values, new, **network):
    """The features of the values in `new`, after fitting to `values`."""
    columns = {"x": values, "y": np.arange(len(values)) / 7}
    encoding = start(columns, validation=None, network={"type": "tabular", **network}).data.encoding
    return np.array(encoding.encode(encoding.feed(table_of({"x": new}))))


def test_a_number_is_scaled_robustly_and_fills_its_quantile_bins_in_turn():
    values = RANDOM.lognormal(size=400)
    new = np.array([-5, *RANDOM.lognormal(size=50), 1e4])
    features = encoded(values, new, bins=5, frequent_values=0)

    low, median, high = np.percentile(values, [25, 50, 75])
    scaled = (new - median) / (high - low)
    np.testing.assert_allclose(features[:, 0], scaled / np.hypot(1, scaled / 3), atol=1e-6)
    edges = np.sort(values)[[0, 79, 159, 239, 319, 399]]
    for bin, ends in enumerate(pairwise(edges), start=1):
        expected = np.interp(new, ends, [0, 1]) - np.interp(values, ends, [0, 1]).mean()
        np.testing.assert_allclose(features[:, bin], 0.3 * expected, atol=1e-6)
    assert features.shape[1] == 1 + 5


def test_a_spike_gets_an_input_of_its_own_and_takes_few_bins():
    values = np.r_[np.zeros(800), RANDOM.random(200) + 1, np.nan]
    features = encoded(values, np.array([0, 0.001, 1.5, np.nan]), bins=8, frequent_values=4)
    _, is_gap, *bins, is_zero = features.T
    assert is_gap.tolist() == [0, 0, 0, 1]
    assert is_zero[:3].tolist() == pytest.approx([0.3, 0, 0])
    assert len(bins) >= 5, "Plain quantiles would leave two."


def test_the_tabular_network_trains_in_its_rescaled_coordinates():
    shop = np.arange(150) % 50
    data = {"x": RANDOM.normal(size=150), "shop": shop.astype(str), "y": np.sin(shop) + 1}
    network = {"type": "tabular", "hidden": [2], "activation": "tanh", "members": 1, "bins": 0}
    network["large_categories"] = "vectors"
    fields = {**PLAIN, "network": network, "regularization": {"l2": 1, "dropout": 0}}
    fields["optimizer"] = {"type": "sgd", "learning_rate": 0.5}
    done = train(data, **fields, epochs=4)

    first = initial_weights(data, **fields)
    net = oracle.RescaledNet(done.trainer.data.features, data["y"][:, None], hidden=(2,), l2=1)
    (_, (last_kernel, _)), _, scales = net.parts(first)
    assert not last_kernel.any() and not scales.any()
    np.testing.assert_allclose(done.weights, oracle.sgd(net, first, 4, 0.5), atol=1e-5)
    assert np.abs(net.parts(done.weights)[2]).max() > 1e-3
    np.testing.assert_allclose(done.predict(data), net.outputs(done.weights), atol=1e-5)


@pytest.mark.parametrize(
    "network", [{"type": "tabular", "large_categories": "vectors"}, {"type": "mlp", "shortcuts": True}]
)
def test_the_estimated_size_is_an_upper_bound_and_exact_for_plain_columns(network):
    plain = {"x": RANDOM.random(600), "shop": (np.arange(600) % 60).astype(str), "y": RANDOM.random(600)}
    more = {
        "gappy": np.where(RANDOM.random(600) < 0.1, np.nan, RANDOM.integers(9, size=600)),
        "when": Cells("date", RANDOM.random(600) * 1e8),
        "image": RANDOM.random((600, 2, 2)),
    }

    def sizes(columns, network):
        trainer = start(columns, network=network, validation=None)
        request = JobRequest(dataset_id="ds", target="y")
        found = roles.assign_roles(request, context_of(columns), [])
        return size.estimate_architecture(trainer.spec.network, found).size, trainer.networks().weights.shape[
            1
        ]

    estimated, real = sizes(plain | more, network)
    assert real <= estimated < 2 * real
    estimated, real = sizes(plain, network | ({"frequent_values": 0} if network["type"] == "tabular" else {}))
    assert estimated == real
