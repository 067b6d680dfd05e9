"""How long a default model of 20 columns takes to give an effect curve, its segments and its report.

    python -m benchmarks.review [--rows ROWS ...]

The aims are 200 ms for a curve and 3 s for a report. Each figure is a median, and the CPU time is the API's.
"""

import statistics

import numpy as np
import pandas as pd
import psutil

from benchmarks.common import arguments, header, row, timed, warm_service
from tests.harness import succeeded

NUMBERS, CATEGORIES = 14, 5
REPEATS = 5


def table(rows):
    random = np.random.default_rng(0)
    numbers = random.normal(size=(rows, NUMBERS)).round(3)
    codes = random.integers(0, 4 * 2 ** np.arange(CATEGORIES), (rows, CATEGORIES))
    days = random.integers(0, 900, rows)
    columns = {f"number_{place}": values for place, values in enumerate(numbers.T)}
    columns |= {f"category_{place}": [f"c{code}" for code in own] for place, own in enumerate(codes.T)}
    signal = np.sin(numbers).sum(axis=1) + (codes % 2).sum(axis=1)
    columns |= {"date": np.datetime64("2022-01-01") + days, "y": signal + random.normal(size=rows)}
    return pd.DataFrame(columns).to_csv(index=False)


def measure(service, path, **params):
    """Gives the milliseconds that a request takes, by the clock and on the API's CPU."""
    api = psutil.Process(service.process.pid)
    waits, works = [], []
    for _ in range(REPEATS):
        before = sum(api.cpu_times()[:2])
        waits.append(timed(lambda: succeeded(service.http.get(path, params=params)))[1])
        works.append(sum(api.cpu_times()[:2]) - before)
    return 1000 * statistics.median(waits), 1000 * statistics.median(works)


def more_options(parser):
    parser.add_argument("--rows", nargs="+", type=int, default=[3000, 50_000])


def main():
    options = arguments(__doc__, more=more_options)
    with warm_service() as service:
        for rows in options.rows:
            job = service.train(dataset_id=service.upload(table(rows))["id"], target="y")
            model = f"/v1/models/{job['model_id']}"
            header(f"{rows:,} rows", "ms", "CPU ms")
            for column in ("number_0", f"category_{CATEGORIES - 1}", "date"):
                row(f"effect of {column}", *measure(service, f"{model}/effects", column=column))
            row("segments", *measure(service, f"{model}/segments", by="number_0"))
            row("report", *measure(service, f"{model}/download", format="report"))


if __name__ == "__main__":
    main()
