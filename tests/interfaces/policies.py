"""A table of insurance policies with every kind of column, and names that would be markup if not escaped."""

import numpy as np
import pandas as pd

HOSTILE = "</script><img src=x onerror=alert(1)>'\"{{7*7}}"
RARE = ["O'Lovelace", "Babbage Hall"]
"""Two rows have each of these regions, so no download spells them out."""


def policies(rows=1200, seed=0):
    random = np.random.default_rng(seed)
    age, days = random.integers(18, 80, rows), random.integers(0, 700, rows)
    region = random.choice(["North", "South", HOSTILE], rows).astype(object)
    region[:4] = RARE * 2
    dealer, power = random.integers(0, 150, rows), random.lognormal(size=rows)
    risk = (age - 45) ** 2 / 300 + (region == "North") * power.clip(0, 3) + dealer % 2 + np.sin(days / 58)
    risk += random.normal(0, 0.3, rows)
    return pd.DataFrame(
        {
            "age": age,
            HOSTILE: np.where(random.random(rows) < 0.1, np.nan, power.round(3)),
            "region": region,
            "dealer": [f"dealer {'ab'[each % 2]} no{each}" for each in dealer],
            "start": (np.datetime64("2023-01-01") + days).astype(str),
            "sex": random.choice(["f", "m", None], rows),
            "exposure": random.uniform(0.1, 1, rows).round(2),
            "cost": (100 * (risk + 3)).round(2),
            "visits": (risk + age / 20).round(3),
            "claim": np.where(risk > 2.5, "yes", "no"),
            "band": np.array(["low", "mid", "top"])[np.digitize(risk, [1.5, 3])],
            "old": np.where(random.random(rows) < 0.2, None, np.where(age > 60, "yes", "no")),
        }
    )


INPUTS = ["age", HOSTILE, "region", "dealer", "start"]


def train(service, dataset_id, target, **more):
    """Trains the default network briefly, and gives the model's id."""
    spec = {"inputs": INPUTS, "epochs": 12, "validation": {"folds": 3}} | more
    return service.train(dataset_id=dataset_id, target=target, **spec)["model_id"]
