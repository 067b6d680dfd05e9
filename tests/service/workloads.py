"""Tables and specs that take a known kind of time."""

import json

import numpy as np

from tests.harness import until

SMALL = {
    "network": {"type": "mlp", "hidden": [4]},
    "optimizer": {"type": "rprop"},
    "batch_size": "full",
    "callbacks": [],
    "epochs": 20,
}
# Slow enough for a tiny table that it lasts for minutes, with a small history.
ENDLESS = SMALL | {"optimizer": {"type": "sgd", "learning_rate": 1e-4}, "batch_size": 1, "epochs": 5_000_000}


def wave(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 4))
    return {"x": x, "y": np.sin(2 * x[:, 0]) * x[:, 1] + 0.1 * random.normal(size=rows)}


def reach(api, job_id, condition):
    """The job, as soon as it meets the condition. It must not end before."""

    def met():
        job = api.job(job_id)
        assert condition(job) or not job["finished_at"], f"It ended first: {job['status']}, {job['error']}"
        return condition(job) and job

    return until(met, 180)


def training(job):
    return job["status"] == "running" and job["progress"]["epoch"] > 0


def assert_adds_up(prediction):
    """An explained one."""
    total = np.add(prediction["base"], np.sum([*prediction["contributions"].values()], axis=0))
    if "value" in prediction:
        np.testing.assert_allclose(total, prediction["value"], rtol=0, atol=1e-3)
    else:
        chance = prediction["probabilities"][json.dumps(prediction["label"]).strip('"')]
        np.testing.assert_allclose(total, chance, rtol=0, atol=1e-6)
