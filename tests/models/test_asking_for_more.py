"""Setting or sweeping one field leaves the rest of the default recipe as it was."""

import numpy as np
import pytest
from pydantic import ValidationError

from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.search.tuner import Tuner
from bolddriver_models.spec.sweep import SweepRequest
from bolddriver_models.training.trainer import GroupTrainer
from tests.models.data import context_of, curve, resolved, table_of
from tests.models.support import PLAIN, train

TABLE = curve(600)


def fields_of(spec):
    """By dotted path, with each callback under its type."""

    def flatten(part, path):
        if not isinstance(part, dict):
            return {path[1:]: part}
        return {key: value for name in part for key, value in flatten(part[name], f"{path}.{name}").items()}

    fields = spec.model_dump(mode="json")
    callbacks = {each.pop("type"): each for each in fields["callbacks"]}
    return flatten(fields | {"callbacks": callbacks}, "")


def request_for(path, value):
    part, *rest = path.split(".")
    if part == "callbacks":
        return {part: [{"type": rest[0], rest[1]: value}]}
    return {part: {rest[0]: value} if rest else value}


def groups_of(space, table=TABLE, **base):
    request = {
        "base": {"dataset_id": "ds", "target": "y", **base},
        "search": {"type": "grid", "space": space},
    }
    tuner = Tuner(SweepRequest.model_validate(request), context_of(table))
    tuner.check()
    return tuner.next_groups([])


def specs_of(space, **base):
    return [trial.spec for group in groups_of(space, **base) for trial in group.trials]


@pytest.mark.parametrize(
    ("path", "value", "follows"),
    [
        ("network.members", 3, {}),
        ("network.hidden", [256, 256, 256], {}),
        ("network.activation", "gelu", {}),
        ("network.bins", 8, {}),
        ("optimizer.learning_rate", 0.01, {}),
        ("optimizer.weight_decay", 0.5, {}),
        ("regularization.l2", 2.0, {}),
        ("epochs", 300, {"callbacks.early_stopping.patience": 60}),
        ("callbacks.early_stopping.patience", 70, {}),
        ("callbacks.early_stopping.min_delta", 0.01, {}),
        ("callbacks.cosine_decay.warmup", 0.3, {}),
        ("callbacks.time_limit.seconds", 60.0, {}),
    ],
)
def test_one_field_changes_nothing_else(path, value, follows):
    """A trial has a single round, and so has a job that sets a part of its schedule."""
    in_one_round = fields_of(resolved(TABLE, first_epochs=0).spec) | {path: value} | follows
    assert [fields_of(spec) for spec in specs_of({path: [value]})] == [in_one_round]

    in_rounds = fields_of(resolved(TABLE).spec) | {path: value}
    in_rounds["adapt_weight_decay"] = path != "optimizer.weight_decay"
    sets_schedule = path.startswith(("epochs", "callbacks")) and "time_limit" not in path
    job = fields_of(resolved(TABLE, **request_for(path, value)).spec)
    assert job == (in_one_round if sets_schedule else in_rounds)


def test_a_single_round_differs_from_the_default_only_in_its_schedule():
    default, single = (fields_of(resolved(TABLE, **each).spec) for each in ({}, {"first_epochs": 0}))
    schedule = {"epochs", "first_epochs", "adapt_weight_decay", "callbacks.early_stopping.patience"}
    assert {path for path in default if default[path] != single[path]} == schedule


@pytest.mark.parametrize(
    ("wish", "kind"),
    [
        ({"optimizer": {"type": "adam"}}, "mlp"),
        ({"network": {"shortcuts": True}}, "mlp"),
        ({"regularization": {"bayesian": True}}, "mlp"),
        ({"network": {"type": "tabular"}, "optimizer": {"type": "sgd"}}, "tabular"),
        ({"network": {"bins": 8}, "optimizer": {"type": "sgd"}}, "tabular"),
        ({"network": {}, "optimizer": {}}, "tabular"),
    ],
)
def test_what_selects_the_textbook_network(wish, kind):
    assert resolved(TABLE, **wish).spec.network.type == kind


def test_fields_of_two_networks_are_refused():
    with pytest.raises(ValidationError, match="shortcuts"):
        resolved(TABLE, network={"bins": 8, "shortcuts": True})


def test_a_callback_that_sets_the_rate_replaces_the_schedule_and_an_empty_list_everything():
    def kinds(spec):
        return [each.type for each in spec.callbacks]

    cooling = [{"type": "exponential_decay"}]
    assert kinds(resolved(TABLE, callbacks=cooling).spec) == ["exponential_decay", "early_stopping"]
    assert kinds(resolved(TABLE, callbacks=cooling, network={"type": "mlp"}).spec) == ["exponential_decay"]
    assert kinds(resolved(TABLE, callbacks=[]).spec) == []
    (swept,) = specs_of({"callbacks.exponential_decay.rate": [0.9]})
    assert kinds(swept) == ["exponential_decay", "early_stopping"]
    (swept,) = specs_of({"callbacks.time_limit.seconds": [9]}, network={"type": "mlp"})
    assert kinds(swept) == ["early_stopping", "time_limit"]


def test_trials_keep_their_folds_unless_their_networks_differ_in_type():
    assert {spec.folds for spec in specs_of({"network": [{"hidden": [8]}, {"members": 2}]})} == {5}
    mixed = specs_of({"regularization.bayesian": [False, True]}, network={"hidden": [4]})
    assert [(spec.network.type, spec.validation.fraction) for spec in mixed] == [
        ("tabular", 0.2),
        ("mlp", 0.2),
    ]


@pytest.mark.parametrize("optimizer", [None, {"type": "lbfgs"}])
def test_no_hidden_layer_is_least_squares_and_goes_straight_on_beyond_the_data(optimizer):
    random = np.random.default_rng(0)
    x = random.lognormal(0, 0.5, size=(600, 2))
    y = 3 * x[:, 0] - x[:, 1] ** 2 + random.normal(0, 0.3, 600)
    columns = {"a": x[:, 0], "b": x[:, 1], "y": y}
    done = train(columns, network={"hidden": []}, optimizer=optimizer, validation=None)

    slopes = np.linalg.lstsq(np.column_stack([x, np.ones(600)]), y)[0]
    far = np.array([[0.0, 0], [50, 0], [100, 0], [0, 50]])
    predicted = done.predict({"a": far[:, 0], "b": far[:, 1]})[:, 0]
    assert predicted[2] - predicted[1] == pytest.approx(predicted[1] - predicted[0], rel=1e-4)
    np.testing.assert_allclose(predicted[1:], (far @ slopes[:2] + slopes[2])[1:], rtol=0.01)


@pytest.mark.parametrize(("space", "is_weighted"), [({"seed": [0]}, True), ({"row_weights": ["w"]}, False)])
def test_trials_are_scored_by_the_weighted_error_unless_the_weights_are_searched(space, is_weighted):
    table = curve(100) | {"w": np.arange(100.0) ** 3}
    base = PLAIN | {"validation": {"fraction": 0.5}, "network": {"type": "mlp", "hidden": []}, "epochs": 3}
    (group,) = groups_of(space, table, **base, row_weights="w")
    spec = group.trials[0].spec
    data = prepare(spec, table_of(table))
    trainer = GroupTrainer(group, data)
    while not trainer.finished:
        trainer.advance()

    rows = data.row_numbers[data.folds[0].validation]
    misses = train(table, **spec.model_dump()).predict(table)[rows, 0] - table["y"][rows]
    expected = np.average(misses**2, weights=table["w"][rows] if is_weighted else None) ** 0.5
    assert trainer.result().scores[0].score == pytest.approx(expected, rel=1e-4)
