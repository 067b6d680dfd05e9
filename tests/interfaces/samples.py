"""Tables and specs that the tests of the client, the command line and the dashboard share."""

import csv
import io

import numpy as np

HOSTILE = "<img src=x onerror=alert(1)>[/bold][red]'$(id)':smile:"

# One compiled program serves every job on a table that starts from this.
LINEAR = {
    "network": {"type": "mlp", "hidden": []},
    "optimizer": {"type": "sgd", "learning_rate": 0.1},
    "callbacks": [],
    "batch_size": "full",
    "epochs": 60,
}
ENDLESS = LINEAR | {
    "batch_size": 1,
    "epochs": 10_000_000,
    "optimizer": {"type": "sgd", "learning_rate": 1e-5},
}
DIVERGING = LINEAR | {"optimizer": {"type": "sgd", "learning_rate": 1e6}, "target": "body_mass_g"}


def hostile_table():
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([f"{HOSTILE} a", "__proto__", f"{HOSTILE} c", f"{HOSTILE} kind"])
    for row, (a, b) in enumerate(np.random.default_rng(0).normal(size=(80, 2))):
        writer.writerow([a, b, f"{HOSTILE} {row % 2}", f"{HOSTILE} {'up' if a + b > 0 else 'down'}"])
    return text.getvalue()
