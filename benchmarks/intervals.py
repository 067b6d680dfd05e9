"""How often a regression's intervals hold the targets of a test file. `tabular.py scores` prints it."""

import numpy as np

from benchmarks.common import header, row

LEVEL = 0.9
LEAST_TEST_ROWS = 1000


def coverage(service, model_id, test_file):
    """Of all its rows, and of each quarter of them by predicted value. For a model of one target."""
    model = service.get(f"/v1/models/{model_id}")
    target = model["spec"]["target"]
    dataset = service.upload(test_file, model_id=model_id)
    answers = service.predict(model_id, dataset_id=dataset["id"], interval=LEVEL, keep=[target])
    kept = target if f"kept_{target}" not in answers[0] else f"kept_{target}"
    fields = (kept, "value", "lower", "upper")
    truth, value, lower, upper = np.array([[each[name] for name in fields] for each in answers], float).T
    is_within = (lower <= truth) & (truth <= upper)
    return {
        "rows": len(truth),
        "coverage": is_within.mean(),
        "by_quarter": [is_within[rows].mean() for rows in np.array_split(value.argsort(), 4)],
        "widths": np.quantile(upper - lower, [0.1, 0.9]).tolist(),
    }


def print_coverages(coverages, split_by_time):
    """Both go by the tables' names."""
    header(f"{LEVEL:.0%} intervals", "test rows", "cover", "by quarter", "narrow", "wide")
    for name, found in coverages.items():
        quarters = ", ".join(f"{share:.1%}" for share in found["by_quarter"])
        row(name, f"{found['rows']:,}", f"{found['coverage']:.1%}", quarters, *found["widths"])
    judged = [
        found
        for name, found in coverages.items()
        if found["rows"] >= LEAST_TEST_ROWS and name not in split_by_time
    ]
    if shares := [found["coverage"] for found in judged]:
        worst = min(min(found["by_quarter"]) for found in judged)
        print(
            f"\nOn the {len(judged)} tables with {LEAST_TEST_ROWS:,} test rows that are not split by time, "
            f"they cover {min(shares):.1%} to {max(shares):.1%}, and in the worst quarter {worst:.1%}."
        )
