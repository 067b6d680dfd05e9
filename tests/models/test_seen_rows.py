"""A score comes only from rows that no network has learned from, and owes nothing to their targets."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bolddriver_models.core.errors import SpecError, TrainingError
from bolddriver_models.search.tuner import Tuner
from bolddriver_models.serving.stored import StoredModel
from bolddriver_models.spec.sweep import SweepRequest
from bolddriver_models.training.trainer import GroupTrainer
from bolddriver_models.validation.seen import SeenRows, digest_rows
from bolddriver_tables.table import Cells
from tests.models.data import context_of, resolved, table_of
from tests.models.support import start, train

UNTRAINED = {"network": {"type": "mlp", "hidden": []}, "epochs": 0}
"""Which rows count as seen does not depend on how long training takes."""
RANDOM = np.random.default_rng(0)
ALL = {
    "x": RANDOM.normal(size=600),
    "shop": RANDOM.choice(["a", "b", "c"], 600),
    "y": RANDOM.normal(size=600),
}


def rows(places, columns=ALL):
    return {name: cells.take(places) for name, cells in table_of(columns).items()}


def model_of(columns, parent=None, **fields):
    inherited = {"parent": parent, "init_from": "mdl"} if parent else {}
    return train(columns, **UNTRAINED | inherited | fields).stored()


def judged_rows(model):
    return set(model.held_out.rows.tolist())


def digests(columns):
    table = table_of(columns)
    return digest_rows(table, [name for name in table if name != "y"], table["y"].values[:, None])


@pytest.fixture(scope="module")
def parent():
    return model_of(rows(slice(200)), validation={"folds": 2})


def test_a_row_is_known_however_another_program_writes_it():
    x = np.r_[np.random.default_rng(1).normal(size=97), 0, np.nan, 1.7e9 + 1]
    written = {"x": x, "shop": np.resize(["a", "Bé"], 100), "y": np.arange(100)}
    rewritten = written | {
        "x": np.r_[x[:97].astype(np.float32).astype(float), -0.0, -np.nan, 1.7e9 + 1],
        "shop": np.resize([" A", "BÉ"], 100),
    }
    np.testing.assert_array_equal(digests(written), digests(rewritten))
    assert not np.isin(digests(written | {"x": np.nan_to_num(x) + 1}), digests(written)).any()


def test_old_rows_with_fewer_decimals_do_not_validate(parent):
    rounded = ALL | {name: ALL[name].round(4) for name in ("x", "y")}
    judged = judged_rows(model_of(rounded, parent))
    # Rounding has given a few new rows the inputs of an old one.
    assert judged <= set(range(200, 600)) and len(judged) > 390


def test_different_rows_get_different_digests():
    a, b = np.divmod(np.arange(40_000), 200)
    pixels = np.arange(40_000)[:, None] >> np.arange(16) & 1
    for columns in ({"a": a, "b": b}, {"pixels": pixels.astype(np.uint8)}):
        assert len(np.unique(digests(columns | {"y": np.zeros(40_000)}))) == 40_000


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(0, 5), max_size=20), st.lists(st.integers(0, 5), max_size=20))
def test_of_separate_observations_those_beyond_the_number_seen_are_new(before, now):
    seen = SeenRows().plus(np.array(before, np.uint64), {})
    grown = np.array(before[::-1] + now, np.uint64)
    assert seen.contains(grown, by_inputs=False).tolist() == [True] * len(before) + [False] * len(now)
    after = seen.plus(np.array(now, np.uint64), {}).rows.tolist()
    assert after == [row for row in range(6) for _ in range(max(before.count(row), now.count(row)))]


def test_only_new_rows_judge_whatever_their_order_down_a_chain(parent):
    shuffled = np.random.default_rng(1).permutation(np.arange(100, 400))
    child = model_of(rows(shuffled) | {"extra": np.arange(300)}, parent)
    assert judged_rows(child) == set(np.flatnonzero(shuffled >= 200))
    assert (child.card.metrics.train.rows, child.card.metrics.validation.rows) == (300, 200)
    assert judged_rows(model_of(ALL, child)) == set(range(400, 600))


def test_a_fraction_leaves_new_rows_to_learn_from(parent):
    held = judged_rows(model_of(rows(slice(260)), parent, validation={"fraction": 0.2}))
    assert (len(held), min(held) >= 200) == (30, True)


def test_a_corrected_target_does_not_make_a_row_new(parent):
    assert judged_rows(model_of(rows(slice(300), ALL | {"y": ALL["y"] + 1}), parent)) == set(range(200, 300))


@pytest.mark.slow
def test_without_new_rows_or_a_record_there_is_no_score(parent):
    unrecorded = StoredModel(parent.card, parent.read)
    for model, columns in [(parent, rows(slice(205))), (unrecorded, ALL), (model_of(ALL, unrecorded), ALL)]:
        done = train(columns, parent=model, init_from="mdl", epochs=2)
        assert done.report.card.metrics.validation is None
        assert done.stored().held_out is None
        assert ("seen_rows", "warning") in [(each.code, each.level) for each in done.report.findings]
        assert [epoch.validation_loss for epoch in done.history] == [None, None]


def test_where_whole_rows_repeat_only_a_grown_table_tells_which_are_new():
    a, b, noise = np.random.default_rng(1).integers(5, size=(3, 1000))
    columns = {"a": a, "b": b, "y": np.where((a > 2) ^ (noise == 0), "yes", "no")}
    parent = model_of(rows(slice(500), columns), validation=None)
    assert judged_rows(model_of(columns, parent, validation={"folds": 2})) == set(range(500, 1000))
    assert model_of(rows(slice(500, None), columns), parent).card.metrics.validation is None


def test_a_sweep_is_not_ranked_on_seen_rows(parent):
    base = {"dataset_id": "ds", "target": "y", "init_from": "mdl"}
    request = SweepRequest.model_validate(
        {"base": base, "search": {"type": "grid", "space": {"epochs": [1]}}}
    )
    (group,) = Tuner(request, context_of(rows(slice(200)), parent)).next_groups([])
    data = start(rows(slice(200)), parent=parent, init_from="mdl").data
    with pytest.raises(TrainingError, match="new to the model"):
        GroupTrainer(group, data, parent)


def test_groups_are_inherited_and_a_seen_group_never_judges():
    patient = np.r_[np.arange(200) % 40, np.arange(400) % 80]
    columns = ALL | {"patient": np.char.add("p", patient.astype(str))}
    parent = model_of(rows(slice(200), columns), validation={"group_by": "patient", "folds": 2})
    child = model_of(rows(slice(200, None), columns), parent)
    assert child.card.spec.validation.group_by == "patient"
    assert judged_rows(child) == set(np.flatnonzero(patient[200:] >= 40))
    later = rows(slice(200, 400), columns)
    other = {"validation": {"dataset_id": "other"}, "held_out": rows(slice(400, None), columns)}
    assert judged_rows(model_of(later, parent, **other)) == set(np.flatnonzero(patient[400:] >= 40))
    ungrouped = model_of(later, parent, validation=None)
    assert model_of(rows(slice(400, None), columns), ungrouped).card.metrics.validation is None
    with pytest.raises(SpecError, match="`group_by` 'patient'"):
        resolved(ALL, parent=parent, init_from="mdl")


def test_the_order_is_inherited_and_only_later_rows_judge():
    columns = ALL | {"day": Cells("date", np.arange(600) * 86_400.0)}
    parent = model_of(rows(slice(300, 500), columns), validation={"order_by": "day"})
    shuffled = np.random.default_rng(1).permutation(600)
    child = model_of(rows(shuffled, columns), parent)
    assert (child.card.spec.validation.order_by, child.card.spec.validation.refit) == ("day", True)
    assert judged_rows(child) == set(np.flatnonzero(shuffled >= 550))
    assert model_of(rows(slice(500), columns), parent).card.metrics.validation is None


def test_a_validation_data_set_is_judged_without_the_rows_that_were_seen(parent):
    other = {"validation": {"dataset_id": "other"}}
    child = model_of(rows(slice(300, 400)), parent, held_out=rows(slice(150, 250)), **other)
    assert judged_rows(child) == set(range(50, 100))
    overlapping = train(rows(slice(200)), held_out=rows(slice(150, 250)), **UNTRAINED, **other)
    assert judged_rows(overlapping.stored()) == set(range(50, 100))
    assert overlapping.report.findings[0].code == "repeated_rows"


def test_a_validation_data_set_that_is_the_training_data_is_refused():
    with pytest.raises(SpecError) as refusal:
        resolved(ALL, validation={"dataset_id": "ds"})
    assert refusal.value.pointer == "/validation/dataset_id"
    for again in (np.random.default_rng(1).permutation(600), slice(100)):
        with pytest.raises(TrainingError, match="in the training data too"):
            start(ALL, held_out=rows(again), validation={"dataset_id": "other"})


def test_a_class_that_only_the_validation_data_set_has_gets_a_warning():
    y = np.r_[np.resize(["a", "b"], 590), ["c"] * 7, [""] * 3]
    training, other = (rows(part, ALL | {"y": y}) for part in (slice(500), slice(500, None)))
    findings = start(training, held_out=other, validation={"dataset_id": "other"}).data.findings
    (warning,) = (finding for finding in findings if finding.level == "warning")
    assert (warning.code, warning.detail[:7]) == ("classes_left_out", "7 rows ")


def test_rows_that_repeat_by_nature_all_judge():
    a, b = np.random.default_rng(1).integers(3, size=(2, 600))
    columns = {"a": a, "b": b, "y": a ^ b}
    data = start(
        rows(slice(400), columns), held_out=rows(slice(400, None), columns), validation={"dataset_id": "v"}
    ).data
    assert (len(data.folds[0].validation), data.findings) == (200, [])


def test_held_out_predictions_are_kept_with_their_row_numbers():
    y = np.where(np.arange(600) % 7 == 0, np.nan, ALL["y"])
    done = train(ALL | {"y": y}, **UNTRAINED, validation={"fraction": 0.3})
    held_out = done.stored().held_out
    np.testing.assert_array_equal(held_out.truth[:, 0], y[held_out.rows])
    np.testing.assert_allclose(held_out.predicted, done.predict(ALL)[held_out.rows], atol=1e-6)
    rmse = np.mean((held_out.predicted - held_out.truth) ** 2) ** 0.5
    assert done.report.card.metrics.validation.rmse == pytest.approx(rmse)


def test_folds_share_an_encoding_that_holds_nothing_of_any_rows_target():
    first, second = (
        start(ALL | {"y": y}).data for y in (ALL["y"], np.random.default_rng(1).permutation(ALL["y"]))
    )
    assert first.encoding.inputs[0].numbers[0].centre == np.median(ALL["x"])
    np.testing.assert_array_equal(first.features, second.features)
    for field in ("centre", "spread", "guess"):
        assert getattr(first.encoding.target, field) == pytest.approx(getattr(second.encoding.target, field))


@pytest.mark.slow
def test_the_default_model_scores_no_better_than_guessing_on_noise():
    shop = np.char.add("s", np.random.default_rng(1).integers(150, size=600).astype(str))
    validation = train(ALL | {"shop": shop}).report.card.metrics.validation
    assert validation.rmse > 0.995 * ALL["y"].std()
