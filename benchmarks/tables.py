"""Reads a folder of tables to benchmark on.

The folder holds `index.json`, and for each table either `NAME.csv`, which is split 80/20, or `NAME/train.csv`
and `NAME/test.csv`. Any of those may be `.csv.gz`. The index names each table's target and task:

    {"penguins": {"target": "species", "task": "classification"},
     "sales": {"target": "units", "task": "regression", "date_columns": ["day"], "order_by": "day"}}

These fields are optional:

- `text_columns` and `date_columns` are for the peers. The service is given only the target and the task.
- `order_by` makes the latest rows the test rows. It must sort rightly, as numbers and ISO dates do.
- `ignore` lists columns to drop from a table that comes as one file.
- `source`, `credit`, `changes` and `dropped` are what tables_page.py lists.

To spare fitting the peer on each run, put its error in the folder's `peer_scores.json`, as
`{"penguins": {"catboost": {"error": 0.079}}}`. The linear model for text is `tfidf_linear`.
"""

import json
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from benchmarks.peers import catboost, score_peer, tfidf_linear

TEST_SHARE = 0.2
SPLIT_FILES = tempfile.TemporaryDirectory()


@dataclass(eq=False)
class Table:
    folder: Path
    name: str
    entry: dict
    """What the folder's index says of the table."""
    stored_peers: dict
    """What the folder's `peer_scores.json` says of it, if anything."""

    @property
    def target(self):
        return self.entry["target"]

    @property
    def task(self):
        return self.entry["task"]

    @property
    def metric(self):
        return "log_loss" if self.task == "classification" else "rmse"

    @property
    def is_split_by_time(self):
        return bool(self.entry.get("order_by"))

    @property
    def source(self):
        """Where the table was taken from. A file on GitHub is written as OWNER/REPOSITORY@COMMIT:PATH."""
        source = self.entry.get("source", "")
        return "{repo}@{commit:.12}:{path}".format(**source) if isinstance(source, dict) else source

    @cached_property
    def files(self):
        """The training file and the test file. A table that comes as one file is split here."""
        if (self.folder / self.name).is_dir():
            return [self._only_file(f"{self.name}/{part}") for part in ("train", "test")]
        whole = self._only_file(self.name)
        cells = pd.read_csv(whole, dtype=str, keep_default_na=False)
        if self.is_split_by_time:
            cells = cells.loc[pd.read_csv(whole).sort_values(self.entry["order_by"], kind="stable").index]
        else:
            cells = cells.sample(frac=1, random_state=0)
        cells = cells.drop(columns=self.entry.get("ignore", []))
        cut = round((1 - TEST_SHARE) * len(cells))
        files = [Path(SPLIT_FILES.name) / f"{self.name}-{part}.csv" for part in ("train", "test")]
        cells[:cut].to_csv(files[0], index=False)
        cells[cut:].to_csv(files[1], index=False)
        return files

    @cached_property
    def peer_error(self):
        """CatBoost's test error, or a linear model's on TF-IDF if the table has text and that is lower."""
        peers = [catboost, tfidf_linear] if self.entry.get("text_columns") else [catboost]
        if stored := [
            self.stored_peers[peer.__name__] for peer in peers if peer.__name__ in self.stored_peers
        ]:
            return min(scores["error"] for scores in stored)
        return min(self.score(peer)[0] for peer in peers)

    def score(self, peer):
        """Fits one of `benchmarks.peers`, and returns its test error and the seconds to fit."""
        train, test = map(pd.read_csv, self.files)
        texts, dates = (self.entry.get(field, ()) for field in ("text_columns", "date_columns"))
        return score_peer(peer, train, test, self.target, self.task, texts=texts, dates=dates)

    def _only_file(self, stem):
        files = list(self.folder.glob(f"{stem}.csv*"))
        if len(files) != 1:
            raise SystemExit(f"{self.folder} should hold either {stem}.csv or {stem}.csv.gz.")
        return files[0]


def tables_in(folder):
    """Returns the folder's tables by name."""
    scores = folder / "peer_scores.json"
    stored = json.loads(scores.read_text()) if scores.exists() else {}
    index = json.loads((folder / "index.json").read_text())
    return {name: Table(folder, name, entry, stored.get(name, {})) for name, entry in index.items()}
