"""The models that the default is measured against, each at its library's default settings.

Each function takes whether the task is classification and the table's `Kinds` of column, and returns an
unfitted scikit-learn estimator with the least preprocessing that lets it read those columns.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler, TargetEncoder

from benchmarks.common import timed

# Histogram boosting takes at most 255 values in a categorical column.
MOST_CATEGORIES = 250
COUNTED_WORDS = 500


class Kinds(NamedTuple):
    """The names of a table's input columns, by what they hold."""

    numbers: list[str]
    categories: list[str]
    large_categories: list[str]
    texts: list[str]


def catboost(classifies, kinds):
    """Takes a text as a category, so it learns little from one."""
    # Imported here, because the tests use the other peers and do not install this one.
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if classifies else CatBoostRegressor
    words = kinds.categories + kinds.large_categories + kinds.texts
    return kind(cat_features=words, random_seed=0, verbose=False, allow_writing_files=False)


class CatBoostBag:
    """Eight CatBoosts, each stopped early by the eighth of the rows that it leaves out, and averaged."""

    def __init__(self, model, classifies):
        self.model, self.classifies = model, classifies

    def fit(self, inputs, targets):
        folds = (StratifiedKFold if self.classifies else KFold)(8, shuffle=True, random_state=0)
        self.models = []
        for train, held_out in folds.split(inputs, targets):
            # A class with one row is missing from one training set, and cannot judge that model.
            if self.classifies:
                held_out = held_out[targets.iloc[held_out].isin(targets.iloc[train])]
            model = self.model.copy()
            judge = (inputs.iloc[held_out], targets.iloc[held_out])
            model.fit(inputs.iloc[train], targets.iloc[train], eval_set=judge, early_stopping_rounds=50)
            self.models.append(model)
        self.classes_ = np.unique(targets)
        return self

    def predict(self, inputs):
        return np.mean([model.predict(inputs) for model in self.models], axis=0)

    def predict_proba(self, inputs):
        by_model = (pd.DataFrame(each.predict_proba(inputs), columns=each.classes_) for each in self.models)
        return np.mean([each.reindex(columns=self.classes_, fill_value=0) for each in by_model], axis=0)


def catboost_bag(classifies, kinds):
    return CatBoostBag(catboost(classifies, kinds), classifies)


def lightgbm(classifies, kinds):
    """Takes a text as a category, as `catboost` does."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    words = kinds.categories + kinds.large_categories + kinds.texts
    columns = make_column_transformer(
        (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan), words),
        ("passthrough", kinds.numbers),
    )
    kind = LGBMClassifier if classifies else LGBMRegressor
    return make_pipeline(
        columns, kind(categorical_column=list(range(len(words))), random_state=0, verbose=-1)
    )


def boosting(classifies, kinds):
    """scikit-learn's histogram boosting, with target encoding for large categories and counts of words."""
    means = TargetEncoder(
        target_type="auto" if classifies else "continuous", cv=KFold(shuffle=True, random_state=0)
    )
    columns = make_column_transformer(
        (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan), kinds.categories),
        ("passthrough", kinds.numbers),
        (means, kinds.large_categories),
        *((CountVectorizer(max_features=COUNTED_WORDS), name) for name in kinds.texts),
        sparse_threshold=0,
    )
    kind = HistGradientBoostingClassifier if classifies else HistGradientBoostingRegressor
    categorical = list(range(len(kinds.categories))) or None
    return make_pipeline(columns, kind(categorical_features=categorical, random_state=0))


def scaled_numbers():
    return make_pipeline(SimpleImputer(strategy="median"), StandardScaler())


def mlp(classifies, kinds):
    words = kinds.categories + kinds.large_categories + kinds.texts
    columns = make_column_transformer(
        (scaled_numbers(), kinds.numbers),
        (OneHotEncoder(handle_unknown="ignore", max_categories=100, sparse_output=False), words),
    )
    network = (MLPClassifier if classifies else MLPRegressor)(early_stopping=True, random_state=0)
    return make_pipeline(
        columns, network if classifies else TransformedTargetRegressor(network, transformer=StandardScaler())
    )


def tfidf_linear(classifies, kinds):
    columns = make_column_transformer(
        (scaled_numbers(), kinds.numbers),
        (OneHotEncoder(handle_unknown="ignore"), kinds.categories + kinds.large_categories),
        *((TfidfVectorizer(ngram_range=(1, 2), min_df=2), name) for name in kinds.texts),
    )
    return make_pipeline(columns, LogisticRegression(max_iter=1000) if classifies else Ridge())


def with_dates_as_numbers(frame, dates):
    """Replaces each date by its seconds since 1970, its month, its weekday and its hour."""
    frame = frame.copy()
    for name in dates:
        times = pd.to_datetime(frame.pop(name), format="mixed", utc=True)
        frame[f"{name}_seconds"] = (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        for part in ("month", "day_of_week", "hour"):
            frame[f"{name}_{part}"] = getattr(times.dt, part)
    return frame


def score_peer(peer, train, test, target, task, *, texts=(), dates=()):
    """Fits a peer to one frame, and returns its log loss or RMSE on the other and the seconds to fit."""
    train, test = (with_dates_as_numbers(frame, dates) for frame in (train, test))
    train_targets, test_targets = train.pop(target), test.pop(target)
    # A column that is empty in the training file looks like numbers there, whatever it holds.
    numbers = [name for name in train.select_dtypes("number") if pd.api.types.is_numeric_dtype(test[name])]
    words = [name for name in train if name not in numbers]
    for frame in (train, test):
        frame[words] = frame[words].astype(object).fillna("").astype(str)
    categories = [name for name in words if name not in texts]
    large = [name for name in categories if train[name].nunique() > MOST_CATEGORIES]
    kinds = Kinds(numbers, [name for name in categories if name not in large], large, list(texts))

    model, seconds = timed(peer(task == "classification", kinds).fit, train, train_targets)
    if task == "classification":
        return log_loss(test_targets, model.predict_proba(test), labels=model.classes_), seconds
    return root_mean_squared_error(test_targets, model.predict(test)), seconds
