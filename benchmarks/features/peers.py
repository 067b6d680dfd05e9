"""The same jobs done in a running Python session, with pandas, CatBoost, scikit-learn and SciPy."""

from functools import cached_property

import pandas as pd
from catboost import CatBoostClassifier, Pool
from scipy.stats import chi2_contingency, ks_2samp
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score

from benchmarks.features.project import TARGET

CATEGORIES = ["plan", "town"]
UNUSED = ["customer", "remark", TARGET]
"""The remarks would take CatBoost several times as long."""


class Peers:
    def __init__(self, project):
        self.project = project
        self.model = None

    def before(self, feature):
        if feature in ("predict", "explain", "evaluate", "promote") and self.model is None:
            self.train()

    def upload(self):
        pd.read_csv(self.project.old)

    def train(self):
        model = CatBoostClassifier(random_seed=0, verbose=False, allow_writing_files=False)
        self.model = model.fit(_pool(self.project.old))

    def predict(self):
        pd.DataFrame(self.model.predict_proba(_pool(self.project.new))).to_csv(index=False)

    def explain(self):
        self.model.get_feature_importance(self._one, type="ShapValues")

    def evaluate(self):
        self._scores(_pool(self.project.new))

    def drift(self):
        old, new = self.project.old_frame, pd.read_csv(self.project.new)
        for name in old.select_dtypes("number"):
            ks_2samp(old[name].dropna(), new[name].dropna())
        for name in CATEGORIES:
            chi2_contingency(
                pd.concat([old[name].value_counts(), new[name].value_counts()], axis=1).fillna(0)
            )

    def promote(self):
        rows = _pool(self.project.new)
        for _ in ("champion", "challenger"):
            self._scores(rows)

    @cached_property
    def _one(self):
        return _pool(self.project.one)

    def _scores(self, rows):
        truth, chances = rows.get_label(), self.model.predict_proba(rows)[:, 1]
        return log_loss(truth, chances), roc_auc_score(truth, chances), accuracy_score(truth, chances > 0.5)


def _pool(file):
    frame = pd.read_csv(file, parse_dates=["joined"])
    inputs = frame.drop(columns=UNUSED).astype({"joined": "int64"})
    return Pool(inputs, (frame[TARGET] == "yes").astype(int), cat_features=CATEGORIES)
