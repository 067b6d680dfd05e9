"""Made-up columns of every kind, drawn anew as often as needed, to measure how often drift flags them."""

import numpy as np

from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.serving.drift import compare
from bolddriver_models.serving.histograms import Histograms
from bolddriver_models.serving.reference import pack_histograms
from bolddriver_tables.table import Cells
from tests.models.data import cells_of, resolved, table_of


def categories(count, skew=0.0, kept=1.0):
    """The k-th category has a share in proportion to k^-skew. Only the first `kept` share of them occurs."""
    names = tuple(f"c{number}" for number in range(count))
    shares = np.arange(1.0, round(count * kept) + 1) ** -skew
    cumulative = np.cumsum(shares) / shares.sum()
    return lambda random, rows: Cells("category", cumulative.searchsorted(random.random(rows)), names)


def texts(random, rows):
    lengths = random.integers(2, 12, rows)
    words = np.split(random.zipf(1.3, lengths.sum()).astype(str), np.cumsum(lengths)[:-1])
    cells = cells_of([" ".join(each) for each in words])
    return Cells("text", cells.values, cells.spellings)


KINDS = {
    "normal": lambda random, rows: random.normal(size=rows),
    "heavy tail": lambda random, rows: random.lognormal(0, 2, rows),
    "counts": lambda random, rows: random.poisson(3, rows),
    "mostly 0": lambda random, rows: (random.random(rows) < 0.05) * random.exponential(size=rows),
    "with gaps": lambda random, rows: np.where(random.random(rows) < 0.3, np.nan, random.random(rows)),
    "array": lambda random, rows: random.normal(3, 1, (rows, 5)),
    "date": lambda random, rows: Cells("date", 1.6e9 + 86_400.0 * random.integers(0, 900, rows)),
    "text": texts,
    **{
        f"{count:,} {name}": categories(count, skew)
        for count in (10, 30, 100, 300, 1000, 10_000)
        for name, skew in (("uniform", 0.0), ("skewed", 1.1))
    },
}


def draw(kinds, random, rows):
    return table_of({name: kind(random, rows) for name, kind in kinds.items()})


def drift_test(table):
    """Fits to these training rows, and gives a function from a later table to its drifted columns."""
    rows = len(next(iter(table.values())).values)
    labelled = table | {"y": cells_of(np.sin(np.arange(rows)))}
    spec = resolved(labelled, inputs=list(table), network={"type": "mlp"}, validation=None).spec
    data = prepare(spec, labelled)
    histograms = Histograms.model_validate_json(pack_histograms(data))
    return lambda later: [each.name for each in compare(data.encoding, histograms, [later]) if each.drifted]


def share_flagged(kinds, training_rows, batch_rows, draws, later=None, seed=0):
    """Each draw has training rows of its own, since the batches of one model would err alike."""
    random = np.random.default_rng([seed, training_rows])
    flagged = np.zeros(len(batch_rows))
    for _ in range(draws):
        test = drift_test(draw(kinds, random, training_rows))
        flagged += [bool(test(draw(later or kinds, random, rows))) for rows in batch_rows]
    return flagged / draws


SHIFTS = {
    "mean up by 0.5 deviations": (KINDS["normal"], lambda random, rows: random.normal(0.5, 1, rows)),
    "spread × 1.5": (KINDS["normal"], lambda random, rows: random.normal(0, 1.5, rows)),
    "counts × 1.3": (KINDS["counts"], lambda random, rows: random.poisson(3.9, rows)),
    "2 of 10 categories vanish": (categories(10), categories(10, kept=0.8)),
    "half of 300 vanish": (categories(300), categories(300, kept=0.5)),
    "9,000 of 10,000 vanish": (categories(10_000), categories(10_000, kept=0.1)),
    "300 even ones become skewed": (categories(300), categories(300, skew=0.7)),
    "1,000 skewed ones become even": (categories(1000, skew=1.1), categories(1000)),
    "300 become 400": (categories(300), categories(400)),
}
"""Each real change, as the population of the training rows and that of the later ones."""
