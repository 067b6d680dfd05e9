"""What a target's values make of the task, the predictions and the metrics."""

import numpy as np
import pytest

from bolddriver_models.encoding.targets import TargetCode, read_truth
from bolddriver_models.evaluation.judged import JudgedRows
from bolddriver_models.evaluation.metrics import measure
from bolddriver_models.network.predicted import PredictedRows
from bolddriver_tables.table import Cells
from tests.models.data import cells_of, curve, resolved, table_of
from tests.models.support import start, train

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=2000)
CLAIMS = RANDOM.poisson(np.exp(-1.5 + 0.7 * X))
STARS = np.clip(np.round(4 + X), 1, 5)


def with_word(numbers, word="other"):
    is_word = np.arange(len(numbers)) % 10 == 3
    return Cells("number", np.where(is_word, np.nan, numbers), words=cells_of(np.where(is_word, word, "")))


def codes(findings):
    return [finding.code for finding in findings]


@pytest.mark.parametrize(
    ("target", "wish", "task", "is_rating"),
    [
        (CLAIMS, {}, "regression", False),
        (CLAIMS[:, None], {}, "regression", False),
        (CLAIMS, {"task": "classification"}, "classification", True),
        (CLAIMS, {"class_weights": "balanced"}, "classification", True),
        (CLAIMS, {"loss": "cross_entropy"}, "classification", True),
        (STARS, {}, "classification", True),
        (STARS.astype(int).astype(str), {}, "classification", False),
        (np.arange(2000) % 10, {}, "classification", False),
        (CLAIMS > 0, {}, "classification", False),
    ],
)
def test_the_values_set_the_task(target, wish, task, is_rating):
    trainer = start({"x": X, "y": target}, **wish)
    assert (trainer.spec.task, trainer.data.encoding.target.is_rating) == (task, is_rating)


def test_a_rating_has_its_expected_value():
    target = TargetCode(columns=["y"], outputs=3, classes=[1, 2, 5], guess=[0.5, 0.3, 0.2], is_rating=True)
    predictions = PredictedRows(target, np.array([[0.5, 0.25, 0.25]]))
    assert predictions.records() == [
        {"label": 1, "value": 2.25, "probabilities": {"1": 0.5, "2": 0.25, "5": 0.25}}
    ]
    assert list(predictions.flat())[:3] == ["label", "value", "probability_1"]


@pytest.mark.slow
def test_predicted_counts_add_up_to_the_true_total():
    random = np.random.default_rng(1)
    a, b = random.normal(size=(2, 24_000))
    # Half of the rows have none for certain, which is where a floor at 0 could add most.
    mean = np.where(b > 0, np.exp(-1 + 0.7 * a), 0)
    y = random.poisson(mean)
    done = train({"a": a[:4000], "b": b[:4000], "y": y[:4000]})
    predicted = done.predict({"a": a[4000:], "b": b[4000:]})
    assert predicted.min() >= 0
    assert predicted.sum() == pytest.approx(mean[4000:].sum(), rel=0.08)


@pytest.mark.slow
def test_only_values_that_were_never_negative_have_a_floor():
    x = np.linspace(0, 1, 30)
    columns = {"x": x, "amount": x, "balance": x - 0.1, "day": Cells("date", x)}
    linear = {"target": ["amount", "balance", "day"], "validation": None, "optimizer": {"type": "newton"}}
    done = train(columns, network={"hidden": []}, **linear)
    np.testing.assert_allclose(done.predict({"x": [-2, 2]}), [[0, -2.1, -2], [2, 1.9, 2]], atol=1e-3)

    goes_on = {"parent": done.stored(), "init_from": "mdl", "epochs": 0}
    for shift, expected in ((0, 0), (-0.5, -2)):
        child = train(columns | {"amount": x + shift}, **linear, **goes_on)
        assert child.predict({"x": [-2]})[0, 0] == pytest.approx(expected, abs=1e-3)


def test_a_word_among_class_codes_is_a_class():
    table = {"x": X, "y": with_word(RANDOM.integers(30, size=2000))}
    data = start(table, class_weights={"Other": 2}).data
    assert data.encoding.target.classes == [*range(30), "other"]
    assert (len(data.truth), np.sum(data.truth == 30)) == (2000, 200)
    assert set(data.loss_weights[data.truth[:, 0] == 30]) == {2}


@pytest.mark.parametrize("numbers", [X, RANDOM.negative_binomial(1, 0.15, 2000)], ids=["amounts", "counts"])
def test_a_word_among_amounts_is_named_in_a_warning(numbers):
    spec, findings, _ = resolved({"x": X, "y": with_word(numbers, "refused")})
    (warning,) = (each for each in findings if each.level == "warning")
    assert (spec.task, warning.code, warning.column) == ("regression", "words_in_target", "y")
    assert "'refused' in place of a number in 200 rows" in warning.detail


def test_classes_that_differ_only_in_case_stay_apart():
    genotypes = Cells("category", np.arange(60, dtype=np.int32) % 3, ("AA", "Aa", "aa"), keep_case=True)
    data = start({"x": X[:60], "y": genotypes}, class_weights={"Aa": 3}).data
    assert data.encoding.target.classes == ["AA", "Aa", "aa"]
    assert data.loss_weights[:3].tolist() == [1, 3, 1]


@pytest.mark.parametrize(
    ("classes", "labels"), [(["a", "b"], ["a", " B", "b", "z", ""]), ([1, 2], [1, 2, 2, 7, np.nan])]
)
def test_a_row_of_an_unknown_class_is_wrong(classes, labels):
    truth = read_truth(table_of({"y": labels}), ["y"], classes, unknown=2)
    np.testing.assert_array_equal(truth[:, 0], [0, 1, 1, 2, np.nan])

    target = TargetCode(columns=["y"], outputs=2, classes=classes, guess=[0.4, 0.6])
    metrics = measure(
        JudgedRows.of(target, truth[:4], np.array([[0.9, 0.1], [0.2, 0.8], [0.4, 0.6], [0.3, 0.7]]))
    )
    assert (metrics.rows, metrics.unknown_class_rows, metrics.accuracy) == (4, 1, 0.75)
    assert metrics.confusion_matrix == [[1, 0], [0, 2]]
    assert (metrics.per_class[1].precision, metrics.per_class[1].recall) == (2 / 3, 1)
    assert metrics.roc_auc == 0.75
    assert metrics.log_loss == pytest.approx(-np.log([0.9, 0.8, 0.6, 1e-15]).mean())
    guessed = {"accuracy": 0.5, "log_loss": -np.log([0.4, 0.6, 0.6, 1e-15]).mean()}
    assert metrics.baseline == pytest.approx(guessed)


@pytest.mark.parametrize(
    ("rows", "rare"), [([95, 5], 1), ([60, 40], None), ([4] * 26, None), ([50, 3, 0, 9], 1)]
)
def test_the_rare_class_is_the_rarest_of_those_far_below_an_even_share(rows, rare):
    count = len(rows)
    target = TargetCode(columns=["y"], outputs=count, classes=[*range(count)], guess=[1 / count] * count)
    actual = np.repeat(range(count), rows)
    metrics = measure(JudgedRows.of(target, actual[:, None] * 1.0, np.eye(count)[actual]))
    assert metrics.rare_class == (None if rare is None else metrics.per_class[rare])


@pytest.mark.parametrize(("rate", "warns"), [(1e-12, True), (1e-6, True), (0.01, False), (1, False)])
def test_a_bold_driver_that_ends_while_climbing_says_so(rate, warns):
    done = train(
        curve(),
        optimizer={"type": "sgd", "learning_rate": rate},
        callbacks=[{"type": "bold_driver"}],
        network={"hidden": [4]},
        validation=None,
        batch_size="full",
        epochs=200,
    )
    assert ("rate_still_climbing" in codes(done.report.findings)) == warns
    assert done.column("rejected").any() != warns
