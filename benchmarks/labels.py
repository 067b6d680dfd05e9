"""Compares one `multilabel` job with one CatBoost for each label, on a made-up table with related labels.

Both have their default settings. The labels depend on the same few hidden causes, as a ticket's tags or a
patient's diagnoses do, and each cause is a curved function of a few columns. Times are CPU seconds of
training, over all threads and processes.

    python -m benchmarks.labels
"""

import time

import numpy as np
import psutil
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.common import arguments, header, row, warm_service
from benchmarks.peers import Kinds, catboost

TRAINING_ROWS, TEST_ROWS = 3000, 10_000
COLUMNS, CAUSES, LABELS = 16, 4, 10


def made_up(seed):
    """Gives the inputs, and a matrix of 0 and 1 in which about 10% to 45% of the rows have each label."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(TRAINING_ROWS + TEST_ROWS, COLUMNS))
    a, b, c, d = (x[:, random.integers(COLUMNS, size=CAUSES)] for _ in range(4))
    # Each cause has a slope, a step and a product, so it is neither all smooth nor all made of steps.
    causes = a + 2 * (b > 0.5) + c * d
    causes = (causes - causes.mean(axis=0)) / causes.std(axis=0)
    logits = causes @ random.normal(0, 1.25, (CAUSES, LABELS)) - random.uniform(0.5, 3, LABELS)
    return x, (random.random(logits.shape) < expit(logits)).astype(int)


def cpu_seconds(service):
    server = psutil.Process(service.process.pid)
    return sum(sum(each.cpu_times()[:2]) for each in (server, *server.children(recursive=True)))


def by_bolddriver(x, y, test):
    names = [f"label_{place}" for place in range(LABELS)]

    def columns(values):
        return {f"x{place}": column for place, column in enumerate(values.T)}

    with warm_service() as service:
        dataset = service.upload(columns(x) | dict(zip(names, y.T, strict=True)))
        started = cpu_seconds(service)
        job = service.train(dataset_id=dataset["id"], target=names)
        seconds = cpu_seconds(service) - started
        answers = service.predict(job["model_id"], dataset_id=service.upload(columns(test))["id"])
    return np.array([[answer["probabilities"][name] for name in names] for answer in answers]), seconds


def by_catboost(x, y, test):
    started = time.process_time()
    models = [catboost(True, Kinds([], [], [], [])).fit(x, label) for label in y.T]
    seconds = time.process_time() - started
    return np.column_stack([model.predict_proba(test)[:, 1] for model in models]), seconds


def main():
    options = arguments(__doc__, more=lambda parser: parser.add_argument("--seed", type=int, default=0))
    (x, test), (y, truth) = (np.split(each, [TRAINING_ROWS]) for each in made_up(options.seed))
    header(f"{LABELS} labels, {TRAINING_ROWS:,} rows", "log loss", "mean ROC AUC", "CPU seconds")
    for name, method in (("`multilabel`", by_bolddriver), ("A CatBoost for each label", by_catboost)):
        predicted, seconds = method(x, y, test)
        row(name, log_loss(truth.ravel(), predicted.ravel()), roc_auc_score(truth, predicted), seconds)


if __name__ == "__main__":
    main()
