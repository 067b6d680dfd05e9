"""Defaults give way to what the person set, and what cannot work is refused with its reason."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from bolddriver_models.core.errors import SpecError
from bolddriver_models.recipes import resolve
from bolddriver_models.recipes.context import Outline
from bolddriver_models.spec import JobRequest
from bolddriver_tables.table import Cells
from tests.models.data import context_of, resolved
from tests.models.support import start

RANDOM = np.random.default_rng(0)
TABLE = {
    "size": RANDOM.normal(size=300),
    "shop": RANDOM.choice(["a", "b", "c"], 300),
    "pixels": RANDOM.random((300, 4, 4)),
    "price": RANDOM.normal(100, 10, 300),
    "y": RANDOM.integers(3, size=300),
}
OPTIMIZERS = ["sgd", "rmsprop", "langevin", "local_rates", "rprop", "quickprop", "newton", "bfgs", "lbfgs"]
SINGLE_WISHES = [
    *({"optimizer": {"type": kind}} for kind in OPTIMIZERS),
    *({"network": {"type": "tabular"}, "optimizer": {"type": kind}} for kind in OPTIMIZERS),
    *({"network": {"type": kind}} for kind in ("mlp", "cascade")),
    *({"network": {"output": kind}} for kind in ("linear", "sigmoid", "softmax")),
    *({"loss": kind} for kind in ("squared_error", "cross_entropy", "log_likelihood")),
    *({"callbacks": [{"type": kind}]} for kind in ("bold_driver", "early_stopping", "reduce_on_plateau")),
    *({"validation": way} for way in (None, {"folds": 3}, {"group_by": "shop"}, {"order_by": "size"})),
    *({"regularization": each} for each in ({"bayesian": True}, {"l1": 1}, {"augment": {"shift": 1}})),
    {"network": {"type": "tabular", "hidden": []}},
    {"network": {"init_scale": 0.5}},
    {"optimizer": {"kernel_rate": 0.2, "iterations": 4}},
    {"scaling": {"target": "standard"}},
    {"batch_size": "full"},
    {"batch_size": 8, "regularization": {"bayesian": True}},
    {"validation": None, "callbacks": [{"type": "early_stopping"}]},
    {"epochs": 0},
    {"callbacks": []},
    {"inputs": ["shop", "size"]},
    {"regularization": {"dropout": 0}},
    {"network": {"type": "tabular", "bins": 0}, "optimizer": {"learning_rate": 0.001, "ema_momentum": 0}},
]


def holds(actual, wish):
    if isinstance(wish, dict):
        return all(holds(actual[name], value) for name, value in wish.items())
    if isinstance(wish, list) and wish and isinstance(wish[0], dict):  # A recipe's callbacks may follow.
        return len(actual) >= len(wish) and all(map(holds, actual, wish))
    return actual == wish


@pytest.mark.parametrize("wish", SINGLE_WISHES, ids=str)
def test_defaults_give_way_and_a_resolved_spec_resolves_to_itself(wish):
    spec = resolved(TABLE, **wish).spec
    assert holds(spec.model_dump(mode="json"), wish)
    assert resolved(TABLE, **spec.model_dump(mode="json")).spec == spec


def test_a_cascade_refuses_the_fields_of_an_optimizer_that_it_cannot_use():
    with pytest.raises(SpecError, match="not `adam`"):
        resolved(TABLE, network={"type": "cascade"}, optimizer={"learning_rate": 0.05})


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(SINGLE_WISHES), max_size=4), st.sampled_from(["y", "price", "shop"]))
def test_a_refusal_points_at_something_that_the_person_set(wishes, target):
    wish = {name: value for each in wishes for name, value in each.items()}
    try:
        spec = resolved(TABLE, target=target, **wish).spec
    except SpecError as refusal:
        assert refusal.pointer.split("/")[1] in wish
    else:
        assert holds(spec.model_dump(mode="json"), wish)
        assert resolved(TABLE, **spec.model_dump(mode="json")).spec == spec


def test_null_is_not_set_except_for_validation():
    nulls = dict.fromkeys(["inputs", "task", "network", "optimizer", "callbacks", "epochs", "batch_size"])
    assert resolved(TABLE, **nulls, regularization={"dropout": None}) == resolved(TABLE)
    assert resolved(TABLE, validation=None).spec.validation is None


@pytest.mark.parametrize("wish", [{}, {"validation": {}}, {"validation": None}, {"network": {"members": 2}}])
def test_a_request_gives_back_what_was_set(wish):
    fields = JobRequest.model_validate({"dataset_id": "ds", "target": "y", **wish}).as_json()
    assert {name: fields[name] for name in fields.keys() & {"validation", "network"}} == wish


def test_many_wrong_items_make_one_error():
    wrong = {
        "ignore": [0] * 999,
        "inputs": [0] * 999,
        "callbacks": [0] * 999,
        "network": {"hidden": [0] * 99},
    }
    with pytest.raises(ValidationError) as refusal:
        resolved(TABLE, **wrong)
    assert refusal.value.error_count() < 2 * len(wrong)


def test_named_inputs_overrule_the_guesses():
    table = TABLE | {"id": np.arange(300), "remark": Cells("text", np.zeros(300, np.int32), ("hello",))}
    assert resolved(table).spec.inputs == ("size", "shop", "pixels", "price", "remark")
    trainer = start(table, inputs=["shop", "id"], validation={"group_by": "shop"})
    assert trainer.data.encoding.columns == ["shop", "id"]
    assert trainer.spec.ignore == ("size", "pixels", "price", "remark")


def test_the_recipe_follows_from_what_is_set():
    assert resolved(TABLE, epochs=3).spec.network.type == "tabular"
    plain, findings, _ = resolved(TABLE, target="price", network={"type": "mlp"})
    assert (plain.network.type, plain.optimizer.type, plain.validation.fraction) == ("mlp", "adam", 0.2)
    assert [each.type for each in plain.callbacks] == ["early_stopping"]
    assert not any(value for _, value in plain.regularization)
    assert not findings
    assert "no_early_stopping" in [
        each.code for each in resolved(TABLE, target="price", callbacks=[]).findings
    ]


@pytest.mark.parametrize(
    ("values", "task"),
    [
        ([0.5, 1.5], "classification"),
        (range(20), "classification"),
        (range(21), "regression"),
        ([0.5, 1.5, 2.5], "regression"),
        (["a", "b", "c"], "classification"),
    ],
)
def test_the_target_sets_the_task(values, task):
    assert resolved(TABLE | {"y": np.resize(list(values), 300)}).spec.task == task


@pytest.mark.parametrize(
    ("wish", "pointer", "words"),
    [
        ({"target": "Prize"}, "/target", "Did you mean 'price'"),
        ({"ignore": ["sise"]}, "/ignore/0", "Did you mean 'size'"),
        ({"inputs": ["shop", "sise"]}, "/inputs/1", "Did you mean 'size'"),
        ({"inputs": ["shop", "shop"]}, "/inputs/1", "twice"),
        ({"inputs": ["y"]}, "/inputs/0", "is the target"),
        ({"inputs": ["shop"], "ignore": ["shop"]}, "/inputs/0", "also in `ignore`"),
        ({"target": "shop", "task": "regression"}, "/task", "holds words"),
        ({"target": "price", "task": "classification"}, "/target", "regression"),
        ({"loss": "cross_entropy", "network": {"output": "softmax"}}, "/loss", "needs the output `sigmoid`"),
        ({"target": "price", "loss": "cross_entropy"}, "/loss", "0 to 1"),
        ({"target": "price", "loss": "log_likelihood"}, "/loss", "for classification"),
        ({"optimizer": {"type": "rprop"}, "batch_size": 32}, "/batch_size", "whole batch"),
        (
            {"optimizer": {"type": "lbfgs"}, "regularization": {"dropout": 0.1}},
            "/regularization/dropout",
            "stands still",
        ),
        ({"optimizer": {"type": "bfgs"}, "regularization": {"l1": 1}}, "/regularization/l1", "smooth"),
        ({"optimizer": {"type": "newton"}, "network": {"hidden": [200]}}, "/optimizer/type", "`lbfgs`"),
        (
            {"optimizer": {"type": "rprop"}, "callbacks": [{"type": "bold_driver"}]},
            "/callbacks/0",
            "has none",
        ),
        (
            {"callbacks": [{"type": "bold_driver"}, {"type": "cosine_decay"}]},
            "/callbacks/1",
            "both set the rate",
        ),
        ({"network": {"type": "cascade"}, "validation": {"folds": 3}}, "/validation/folds", "`fraction`"),
        (
            {"ignore": ["pixels"], "regularization": {"augment": {"shift": 1}}},
            "/regularization/augment",
            "images",
        ),
        ({"validation": {"group_by": "shop", "folds": 4}}, "/validation/group_by", "too few"),
        ({"target": "shop", "validation": {"group_by": "shop"}}, "/validation/group_by", "is the target"),
        ({"row_weights": "size"}, "/row_weights", "zero or more"),
        ({"network": {"hidden": [60_000, 60_000]}}, "/network", "limit"),
    ],
)
def test_what_cannot_work_is_refused(wish, pointer, words):
    with pytest.raises(SpecError, match=words) as refusal:
        resolved(TABLE, **wish)
    assert refusal.value.pointer == pointer


def test_nesterov_needs_momentum():
    with pytest.raises(ValidationError, match="momentum"):
        resolved(TABLE, optimizer={"type": "sgd", "nesterov": True})


def test_a_category_with_thousands_of_values_stays_small():
    table = {"shop": (np.arange(12_000) % 3000).astype(str), "y": np.arange(12_000) / 7}
    assert start(table, network={"type": "mlp"}).data.features.shape[1] == 100
    assert start(table).data.features.shape[1] == 2 + 16


def test_the_default_size_gives_way_to_a_matrix_for_each_fold():
    wide = TABLE | {"more": RANDOM.random((300, 80))}
    assert resolved(wide, optimizer={"type": "bfgs"}, validation={"folds": 5}).spec.network.hidden == (8,)


def test_ten_million_rows_of_twenty_columns_fit_the_default_limits_with_their_bins():
    rows = 10_000_000
    columns = {f"x{place}": RANDOM.random(300) for place in range(10)} | {"y": RANDOM.random(300)}
    columns |= {f"c{size}": (np.arange(300) % size).astype(str) for size in range(10, 101, 10)}
    context = context_of(columns)
    context = replace(context, data=Outline(rows, context.data.columns))
    spec = resolve(JobRequest(dataset_id="ds", target="y"), context).spec
    assert spec.validation.fraction * rows == 50_000
    assert (spec.network_count, spec.network.bins) == (2, 16)
