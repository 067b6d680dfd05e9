"""A made-up churn project, with a column of every kind."""

from functools import cached_property

import numpy as np
import pandas as pd

TARGET = "churned"
GRID = {"optimizer.learning_rate": [0.01, 0.03, 0.1, 0.3]}
SMALL_NETWORK = {"network": {"type": "mlp", "hidden": [16]}, "epochs": 10, "batch_size": 200, "callbacks": []}


def customers(rows, seed):
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(12, rows)).round(3)
    plan, town = random.integers(4, size=rows), random.zipf(1.3, rows) % 2000
    words = random.zipf(1.2, (rows, 8)) % 5000
    spent = random.lognormal(4, 1, rows).round(2)
    risk = numbers[0] * numbers[1] + numbers[2] + plan / 2 + np.sin(town) + (words == 7).any(axis=1) - 2
    return pd.DataFrame(
        {
            "customer": [f"C-{seed}{number:07}" for number in range(rows)],
            **{f"x{place}": values for place, values in enumerate(numbers)},
            "spent": np.where(random.random(rows) < 0.05, np.nan, spent),
            "plan": np.array(["basic", "family", "plus", "business"])[plan],
            "town": [f"Town {code}" for code in town],
            "joined": (np.datetime64("2020-01-01") + random.integers(2000, size=rows)).astype(str),
            "remark": [" ".join(map(_word, each)) for each in words.tolist()],
            TARGET: np.where(random.logistic(size=rows) < risk, "yes", "no"),
        }
    )


def _word(number):
    return "".join("bdfgklmnpr"[int(digit)] + "aeiou"[int(digit) % 5] for digit in str(number))


class Project:
    """Last year's file to train on, and this year's of the same size to use the model on."""

    def __init__(self, service, browser, folder, rows):
        self.service = service
        self.browser = browser
        self.folder = folder
        self.old_frame, self.new_frame = customers(rows, seed=0), customers(rows, seed=1)
        self.old, self.new, self.one = (folder / f"{name}.csv" for name in ("old", "new", "one"))
        self.old_frame.to_csv(self.old, index=False)
        self.new_frame.to_csv(self.new, index=False)
        self.new_frame.head(1).to_csv(self.one, index=False)
        self.one_row = self.new_frame.fillna("").head(1).to_dict("records")
        self.dataset_id = service.upload(self.old)["id"]
        self.model_id = self.trained()

    def reorder_old(self):
        """Moves last year's first row to the end, since the service would not parse the same bytes again."""
        self.old_frame = self.old_frame.iloc[[*range(1, len(self.old_frame)), 0]].reset_index(drop=True)
        self.old_frame.to_csv(self.old, index=False)

    def trained(self, **spec):
        return self.service.train(dataset_id=self.dataset_id, target=TARGET, **spec)["model_id"]

    @cached_property
    def worse_model_id(self):
        return self.trained(epochs=1, subset=0.05)
