"""Text and large categories: their statistics are right, and no row's target reaches its own inputs."""

from collections import Counter

import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bolddriver_models.encoding.prepared import prepare, prepare_refit
from bolddriver_models.encoding.statistics import ridge, text
from bolddriver_models.encoding.statistics.ngrams import NO_NGRAM, count_ngrams, letters_in
from bolddriver_models.encoding.statistics.outcomes import MOST_OUTCOMES, FittingRows
from bolddriver_models.encoding.statistics.target_encoding import TargetEncoder, cross_fit_target_encoding
from bolddriver_models.evaluation.leaks import leak_findings
from bolddriver_models.recipes import resolve
from bolddriver_models.recipes.roles import assign_roles
from bolddriver_models.recipes.size import estimate_architecture
from bolddriver_models.search.tuner import Tuner
from bolddriver_models.serving.predictor import Predictor
from bolddriver_models.serving.stored import pack_networks
from bolddriver_models.spec import JobRequest
from bolddriver_models.spec.surface import SurfaceRequest
from bolddriver_models.spec.sweep import SweepRequest
from bolddriver_models.training.surface import error_surface
from bolddriver_models.training.trainer import GroupTrainer
from bolddriver_models.validation.splits import Fold
from bolddriver_tables.cells.labels import encode_labels
from bolddriver_tables.options import Notation
from tests.models.data import context_of, resolved, table_of
from tests.models.standalone import Downloads, buckets_of, predict_with_numpy
from tests.models.support import start, train

GOOD = ["très", "Straße", "ΟΔΟΣ", "好吃", "😀", "한국"]
BAD = ["naïve", "ёлка", "难吃", "👎", "d’Or", "ﬁn"]


def texts(cells):
    return encode_labels(list(cells), np.arange(len(cells)), "text", Notation())


def babble(rows, random, vocabulary=None):
    words = ["".join(each) for each in random.choice(list("abcdefghijklmnop"), (vocabulary or rows, 5))]
    return [" ".join(random.choice(words, 6)) for _ in range(rows)]


def reviews(rows=400, seed=0):
    """The target is the sum of an effect of the text, and one of the shop."""
    random = np.random.default_rng(seed)
    is_good = random.random(rows) < 0.5
    cells = [
        f"{each} {random.choice(GOOD if good else BAD)}"
        for each, good in zip(babble(rows, random, 10), is_good, strict=True)
    ]
    shop = random.integers(0, 60, rows)
    return {
        "review": texts(["", *cells[1:]]),
        "shop": np.char.add("corner shop ", shop.astype(str)),
        "day": random.choice(["mon", "tue", "wed"], rows),
        "y": 2 * is_good + np.sin(shop) + 0.1 * random.normal(size=rows),
    }


def noise(rows=600, seed=0):
    """A table that is easy to learn by heart, and tells nothing."""
    random = np.random.default_rng(seed)
    return {
        "remark": texts(babble(rows, random)),
        "shop": np.char.add("s", random.integers(0, 200, rows).astype(str)),
        "time": np.arange(rows),
        "y": random.normal(size=rows),
    }


def prepared(columns, held_out=None, parent=None, **fields):
    spec = resolved(columns, parent=parent, **fields).spec
    return spec, prepare(spec, table_of(columns), held_out and table_of(held_out), parent)


def closeness(data, features, rows):
    """The largest correlation of a statistic with the target."""
    varying = [each for each in features[:, : data.encoding.statistic_count].T if np.ptp(each)]
    return max(np.corrcoef(each, data.truth[rows, 0])[0, 1] for each in varying)


def assert_honest(data):
    """Rows score each other, so chance moves a correlation by about √(2 / rows)."""
    for place, fold in enumerate(data.folds):
        for rows in filter(len, fold):
            assert closeness(data, data.features_of(place, rows), rows) < 5 / len(rows) ** 0.5


def fitting_rows_of(outcomes, folds):
    rows = np.arange(len(outcomes))
    split = [Fold(rows[rows % folds != turn], rows[rows % folds == turn]) for turn in range(folds)]
    return FittingRows(outcomes.astype(np.float32), np.ones(len(rows)), split, rows // folds % 10, rows >= 0)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.text("abAß é\u0301\t\u200b\x01好😀ﬁ’z", max_size=25), min_size=1, max_size=5))
def test_runs_are_those_of_each_text_alone(cells):
    letters = letters_in(["abßé\x01好ﬁ’"])
    (counts,) = count_ngrams(cells, letters, 97)
    expected = np.array([np.bincount(buckets_of(cell, letters, 97), minlength=97) for cell in cells])
    expected[:, NO_NGRAM] = 0
    np.testing.assert_array_equal(counts.toarray(), expected)


@pytest.mark.parametrize("folds", [2, 5, 7])
def test_text_scores_are_those_of_a_ridge_that_did_not_see_the_row(folds, monkeypatch):
    monkeypatch.setattr(ridge, "TOLERANCE", 1e-10)
    random = np.random.default_rng(0)
    columns = [texts(babble(70, random)), texts(random.choice(babble(20, random), 70).tolist())]
    fitting_rows = fitting_rows_of(random.normal(size=(70, 2)), folds)
    code, scores = text.cross_fit_text([0, 1], columns, fitting_rows)

    def tf_idf(cells, buckets=code.table.shape[1]):
        runs = (buckets_of(cells.spellings[each], code.letters, buckets) for each in cells.values)
        counts = np.array([np.bincount(each, minlength=buckets) for each in runs])[:, 1:]
        rows_with = (counts > 0).sum(axis=0)
        idf = np.log(71 / np.maximum(rows_with, 1)) * (rows_with >= 2)
        return counts * idf / np.sqrt(counts @ idf**2 + 1)[:, None] / 2**0.5

    matrices = [tf_idf(cells) for cells in columns]

    def by_ridge(rows):
        grams = [each @ each[rows].T for each in matrices]
        dual = np.linalg.solve(sum(grams)[rows] + np.eye(rows.sum()), fitting_rows.outcomes[rows])
        return np.hstack([each @ dual for each in grams])

    fold_of = np.arange(70) % folds
    fifths = (fold_of if folds >= 5 else fitting_rows.inner_folds) % 5
    everyone = []
    for turn in range(folds):
        usable = fifths != turn % 5 if folds >= 5 else fold_of != turn
        own = {each: by_ridge(usable & (fifths != each)) for each in set(fifths[usable])}
        mean = np.mean([*own.values()], axis=0)
        expected = [(own[fifths[row]] if usable[row] else mean)[row] for row in range(70)]
        np.testing.assert_allclose(scores[turn], expected, atol=1e-3)
        everyone.append(mean)
    np.testing.assert_allclose(code.scores(columns), np.mean(everyone[:5], axis=0), atol=1e-3)


def test_means_leave_out_the_fold_and_the_rows_own_part():
    random = np.random.default_rng(0)
    positions = {0: random.integers(1, 9, (90, 1)), 2: random.integers(1, 4, (90, 1))}
    fitting_rows = fitting_rows_of(random.normal(size=(90, 2)), 3)
    empty = TargetEncoder.choose({0: 9, 2: 3}, [0], positions, 2)
    assert empty.pairs == [(0, 0), (0, 2)]
    code, by_fold, statistics = cross_fit_target_encoding(empty, positions, fitting_rows)

    def expected(row, among):
        values = []
        for pair in code.pairs:
            alike = among & np.all([positions[each][:, 0] == positions[each][row] for each in pair], axis=0)
            alike &= alike.sum() > 1
            values += [np.log1p(alike.sum()), *fitting_rows.outcomes[alike].sum(axis=0) / (alike.sum() + 5)]
        return values

    rows = np.arange(90)
    for turn in range(3):
        trains = rows % 3 != turn
        inner = fitting_rows.inner_folds
        among = [trains & ~(trains[row] & (inner == inner[row])) for row in rows]
        np.testing.assert_allclose(statistics[turn], [*map(expected, rows, among)], atol=1e-5)
        np.testing.assert_allclose(
            by_fold[turn].look_up(positions)[~trains], statistics[turn][~trains], atol=1e-5
        )
    np.testing.assert_allclose(code.look_up(positions), [expected(row, rows >= 0) for row in rows], atol=1e-5)
    assert not code.look_up({0: np.array([[9], [0]]), 2: np.array([[1], [1]])}).any()
    assert code.sums[:-1, 0].min() == 2, "A single row's target is not stored."


@pytest.mark.parametrize(
    "fields",
    [
        {"validation": {"folds": 3}},
        {"validation": {"folds": 5}},
        {"validation": {"folds": 7}, "subset": 0.7},
        {"validation": {"fraction": 0.3}},
        {"validation": {"order_by": "time"}},
        {"validation": {"order_by": "time", "folds": 5}},
        {"validation": None},
    ],
    ids=str,
)
def test_no_statistic_knows_its_rows_target(fields):
    spec, data = prepared(noise(), **fields)
    assert_honest(data)
    rows = data.folds[0].train
    assert closeness(data, data.features[rows], rows) > 0.5  # What the check would find.
    if spec.refits:
        assert_honest(prepare_refit(spec, data, None))


def test_a_validation_set_teaches_nothing():
    spec = resolved(noise()).spec
    spec = spec.model_copy(
        update={"validation": spec.validation.model_copy(update={"folds": None, "dataset_id": "ds"})}
    )
    other = noise(200, seed=1)
    first, second = (
        prepare(spec, table_of(noise()), table_of(other | {"y": sign * other["y"]})) for sign in (1, -1)
    )
    assert_honest(first)
    rows = first.folds[0].validation
    np.testing.assert_allclose(first.features_of(0, rows), first.features[rows], atol=1e-4)
    np.testing.assert_array_equal(first.features, second.features)


@pytest.mark.parametrize("validation", [{"group_by": "time", "folds": 3}, {"folds": 3}, None], ids=str)
def test_copies_and_groups_do_not_teach_each_other(validation):
    table = {name: cells.take(np.arange(600) // 2) for name, cells in table_of(noise(300)).items()}
    if validation and "group_by" in validation:
        table["other"] = np.arange(600) % 2
    _, data = prepared(table, validation=validation)
    rows = data.folds[0].train
    assert closeness(data, data.features_of(0, rows), rows) < 0.25


@pytest.fixture(scope="module")
def parent():
    return train(noise(), epochs=0, validation=None).stored()


@pytest.mark.parametrize(
    ("old", "new", "counted"), [(600, 300, 900), (0, 300, 900), (100, 300, 900), (300, 0, 300)]
)
def test_a_model_that_goes_on_counts_no_row_twice_and_flatters_none(parent, old, new, counted):
    before, fresh = noise(), noise(seed=1)
    columns = {
        name: np.concatenate([before[name][:old], fresh[name][:new]]) for name in ("shop", "time", "y")
    }
    columns["remark"] = texts([*before["remark"].spellings[:old], *fresh["remark"].spellings[:new]])
    _, data = prepared(columns, parent=parent, init_from="mdl", validation=None)
    assert_honest(data)
    assert data.encoding.statistics.numbers == parent.encoding.statistics.numbers
    inherited = Counter(before["shop"][: counted - new])
    added = Counter(fresh["shop"][:new])
    # A count of 1 is stored neither by the parent nor by its child, but tables that are made afresh see it.
    fewest = 1 if old >= 300 else 2
    counts = [(count if count >= fewest else 0) + added[shop] for shop, count in inherited.items()]
    assert data.encoding.statistics.means.sums[:, 0].sum() == sum(count for count in counts if count > 1)


def test_a_model_with_learned_vectors_goes_on_with_them():
    columns = {name: noise()[name] for name in ("shop", "y")}
    fields = {"validation": None, "epochs": 0}
    done = train(columns, network={"large_categories": "vectors"}, **fields)
    weights = np.random.default_rng(0).normal(size=done.networks.weights.shape)
    done.networks.weights[:] = weights
    done.report.files |= pack_networks(done.networks, done.trainer.spec)
    child = train(columns, parent=done.stored(), init_from="mdl", **fields)
    assert "embeddings_0" in child.variables
    assert np.ptp(done.predict(columns)) > 0.1
    np.testing.assert_array_equal(child.predict(columns), done.predict(columns))


def test_each_network_gets_its_own_folds_statistics():
    trainer = start(noise(), validation={"folds": 3})
    first = trainer.round
    on_host = keras.tree.map_structure(np.array, first.examples)
    for place, setup in enumerate(first.setups(trainer.spec, first.initial_weights, None, 1)):
        for index, rows in zip(setup.fold, trainer.data.folds[place], strict=True):
            for examples in (first.examples, on_host):
                features, targets, *_ = examples.take(index, "float32")
                np.testing.assert_array_equal(features, trainer.data.features_of(place, rows))
                np.testing.assert_array_equal(targets, trainer.data.targets("float32")[rows])


def test_many_classes_take_a_bounded_number_of_statistics():
    columns = noise() | {"y": np.char.add("c", (np.arange(600) % 100).astype(str))}
    _, data = prepared(columns, validation=None)
    assert data.encoding.statistic_count == MOST_OUTCOMES + 1 + MOST_OUTCOMES


def test_the_size_is_estimated_from_above():
    request = JobRequest.model_validate({"dataset_id": "ds", "target": "y"})
    context = context_of(reviews())
    spec, data = prepared(reviews())
    estimate = estimate_architecture(spec.network, assign_roles(request, context, [])).features
    assert data.features.shape[1] <= estimate <= data.features.shape[1] + 32


def test_text_is_an_input_unless_it_holds_ids_or_may():
    columns = noise() | {"ticket": texts([f"T-{row}" for row in range(600)])}
    assert resolved(columns).spec.inputs == ("remark", "shop", "time")
    assert resolved(columns, inputs=["ticket"]).spec.inputs == ("ticket",)
    context = context_of(columns)
    context.data.columns[0] = context.data.columns[0].model_copy(update={"longest": None})
    unmeasured = resolve(JobRequest.model_validate({"dataset_id": "ds", "target": "y"}), context)
    assert unmeasured.spec.inputs == ("shop", "time")


def test_a_text_or_a_large_category_that_names_the_class_is_a_leak():
    columns = noise()
    is_high = np.isin(columns["shop"], np.unique(columns["shop"])[::2])
    remarks = [
        f"{each} {'refunded' if high else 'kept'}"
        for each, high in zip(babble(600, np.random.default_rng(1), 10), is_high, strict=True)
    ]
    columns |= {
        "told": texts(remarks),
        "y": is_high,
        "box": np.char.add("b", (np.arange(600) % 30 * 2 + is_high).astype(str)),
    }
    assert {each.column for each in leak_findings(prepared(columns)[1])} == {"told", "box"}


@pytest.fixture(scope="module")
def done():
    return train(reviews(), validation={"folds": 2}, epochs=40)


@pytest.mark.slow
def test_text_and_shops_are_learned_and_the_score_holds_on_new_rows(done):
    new = reviews(seed=1)
    error = np.sqrt(np.mean((done.predict(new)[:, 0] - new["y"]) ** 2))
    assert error < 1.1 * done.report.card.metrics.validation.rmse < 0.7
    importance = {each.column: each.importance for each in done.report.card.importance}
    assert min(importance["review"], importance["shop"]) > 0.2 > 2 * importance["day"]


@pytest.mark.slow
def test_a_trial_scores_as_its_job_does(done):
    search = {"type": "grid", "space": {"seed": [done.trainer.spec.seed + 1, done.trainer.spec.seed]}}
    request = SweepRequest.model_validate({"base": done.trainer.spec.model_dump(), "search": search})
    (group,) = Tuner(request, context_of(reviews())).next_groups([])
    trainer = GroupTrainer(group, done.trainer.data)
    while not trainer.finished:
        trainer.advance()
    assert trainer.result().scores[1].score == pytest.approx(
        done.report.card.metrics.validation.rmse, rel=0.02
    )


@pytest.mark.slow
def test_a_surface_is_of_the_model_as_it_is(done):
    columns = reviews(100, seed=1)
    grid = error_surface(done.stored(), table_of(columns), SurfaceRequest(dataset_id="ds", points=3))
    encoding = done.networks.encoding
    features = np.array(encoding.encode(encoding.feed(table_of(columns))))
    misses = (
        done.networks[:1].predict(features.__getitem__, np.arange(100))[0, :, 0] - columns["y"]
    ) / encoding.target.spread
    assert grid.centre == pytest.approx(np.mean(misses**2) / 2, rel=1e-3)


@pytest.mark.slow
def test_every_download_reads_raw_text_as_the_service_does(done, tmp_path):
    model = done.stored()
    cells = [
        *GOOD, *BAD, "STRASSE  tre\u0300s\t", " οδος", "ｆｉｎ\u200b d'or", "यह नया 🦄", "", " \n", "a\x01b",
        "très bon 😀 " * 9000, " " * 99_998 + "ёлка", "?", "null",
    ]  # fmt: skip
    shops = ["Corner Shop 7", "corner shop 1000", "", "NULL", "corner shop 59 "]
    raw = {
        "review": cells,
        "shop": [shops[row % 5] for row in range(len(cells))],
        "day": [["mon", "sun", "WED"][row % 3] for row in range(len(cells))],
    }
    expected = Predictor(model).predict({name: texts(each) for name, each in raw.items()}).values
    assert expected[:6].mean() > expected[6:12].mean() + 0.5
    downloads = Downloads(model.read, tmp_path)
    for format, values in (downloads.run(raw) | {"predict": downloads.predict_by_the_recipe(raw)}).items():
        np.testing.assert_allclose(values, expected, atol=1e-4, err_msg=format)
    plain = {
        name: ["" if cell in ("?", "null", "NULL") else cell for cell in each] for name, each in raw.items()
    }
    np.testing.assert_allclose(predict_with_numpy(model.read("npz"), plain), expected, atol=1e-4)
    assert len(model.read("onnx")) < 500_000


@pytest.mark.slow
@pytest.mark.parametrize("network", [{"type": "tabular"}, {"type": "cascade", "max_units": 1}], ids=str)
def test_text_alone_trains(network):
    columns = reviews()
    table = {
        "review": texts(columns["review"].spellings[1:]),
        "y": np.where(columns["y"][1:] > 1, "good", "bad"),
    }
    model = train(table, network=network, validation={"fraction": 0.3}, epochs=30).stored()
    assert model.card.metrics.validation.accuracy > 0.8
    measured = Predictor(model).evaluate(lambda: [table_of(table)])
    assert measured.accuracy > 0.8
