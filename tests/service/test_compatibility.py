"""Which promotions would break the programs that call an alias, through HTTP."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from bolddriver_api.schemas.aliases import PromotionRequest
from bolddriver_api.use_cases import promoting
from bolddriver_api.use_cases.compatibility import differences
from bolddriver_api.use_cases.predictors import Predictors
from bolddriver_api.use_cases.refusals import Refusal
from bolddriver_store.settings import Settings
from bolddriver_store.store import Store
from bolddriver_tables.errors import TableError
from bolddriver_tables.options import Notation
from bolddriver_tables.records import from_records
from tests.harness import Api, refused, succeeded
from tests.service.workloads import SMALL

NUMBERS = itertools.count()
ROWS = 120


def table(seed=0, **changed):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, ROWS)).round(2)
    columns = {"a": a, "b": b, "y": a + 2 * b, "sign": np.where(a > 0, "up", "down")}
    return columns | {name: change(columns) for name, change in changed.items()}


@pytest.fixture(scope="module")
def train(service):
    def train(columns=None, types=None, **spec):
        dataset = service.upload(columns or table(), types=types or {})
        spec = {"target": "y", "inputs": ["a", "b"], **SMALL, **spec}
        return service.train(dataset_id=dataset["id"], **spec)["model_id"]

    return train


@pytest.fixture(scope="module")
def base(train):
    return train()


@pytest.fixture(scope="module")
def only(train):
    """For each of the two inputs, a model that needs it alone."""
    return {column: train(inputs=[column]) for column in "ab"}


def promote(api, name, model_id, **more):
    return api.http.put(f"/v1/aliases/{name}", json={"model_id": model_id, **more})


def alias_of(api, model_id):
    return api.put(f"/v1/aliases/live-{next(NUMBERS)}", {"model_id": model_id})["name"]


def codes(answer):
    return [finding["code"] for finding in answer["findings"] if finding["level"] == "warning"]


def assert_breaks(api, old, new, code, words):
    """The promotion is refused and changes nothing, and with `force` it has the same warnings."""
    name = alias_of(api, old)
    problem = refused(promote(api, name, new), 409, "breaks_callers")
    assert code in codes(problem) and words in problem["detail"]
    assert [move["model_id"] for move in api.get(f"/v1/aliases/{name}")["history"]] == [old]
    forced = succeeded(promote(api, name, new, force=True)).json()
    assert (forced["model_id"], forced["findings"]) == (new, problem["findings"])
    return name


def test_retraining_and_fewer_inputs_break_nothing(service, train, base, only):
    name = alias_of(service, base)
    for model in (train(table(seed=1), inputs=["b", "a"]), only["a"]):
        assert succeeded(promote(service, name, model)).json()["findings"] == []


def test_a_rollback_that_breaks_callers_is_made_and_warns(service, base, only):
    name = alias_of(service, base)
    succeeded(promote(service, name, only["a"]))
    alias = service.post(f"/v1/aliases/{name}/rollback")
    assert (alias["model_id"], codes(alias), alias["findings"][0]["column"]) == (base, ["new_inputs"], "b")


def test_new_and_other_inputs(service, train, base, only):
    assert_breaks(service, only["a"], base, "new_inputs", "'b'")
    assert_breaks(service, base, train(types={"a": "category"}), "other_inputs", "of type category")
    with_commas = table(a=lambda columns: [f"{value:.2f}".replace(".", ",") for value in columns["a"]])
    assert_breaks(service, base, train(with_commas), "other_inputs", "decimal comma")


def test_another_target_task_or_unit(service, train, base):
    assert_breaks(service, base, train(target="sign"), "other_answers", "classification of 'sign'")
    in_percent = table(y=lambda columns: [f"{value:.1f}%" for value in columns["y"]])
    assert_breaks(service, base, train(in_percent), "other_answers", "the unit '%'")


def test_a_lost_class_breaks_callers_and_an_added_one_only_warns(service, train):
    two = train(target="sign")
    three = train(table(sign=lambda each: np.where(each["b"] > 0.5, "flat", each["sign"])), target="sign")
    assert_breaks(service, three, two, "other_answers", "'flat'")
    assert codes(succeeded(promote(service, alias_of(service, two), three)).json()) == ["other_answers"]


def test_fields_that_go_from_the_answer(service, train, base):
    without_intervals = train(validation=None)
    name = assert_breaks(service, base, without_intervals, "other_answers", "'lower', 'upper'")
    assert succeeded(promote(service, name, base)).json()["findings"] == []
    assert codes(service.post(f"/v1/aliases/{name}/rollback")) == ["other_answers"]


@pytest.mark.slow
def test_error_bars_that_go_from_the_answer(service, train, base):
    bayesian = train(regularization={"bayesian": True})
    assert "std" in service.predict(bayesian, rows=[{"a": 1, "b": 1}])[0]
    assert_breaks(service, bayesian, base, "other_answers", "'std'")


def test_force_never_overrules_the_comparison(service, base, only):
    rows = service.upload(table(seed=2))["id"]
    name = alias_of(service, only["b"])
    refused(promote(service, name, only["a"], if_better_on=rows, force=True), 409, "not_better")
    problem = refused(promote(service, name, base, if_better_on=rows), 409, "breaks_callers")
    assert problem["comparison"]["difference"] < 0
    refused(promote(service, name, base, force="yes"), 422)
    assert succeeded(promote(service, name, base, if_better_on=rows, force=True)).json()["model_id"] == base


def test_of_two_promotions_that_each_suit_the_old_model_only_one_goes_live(service, base, only):
    clients = [Api(service.url) for _ in only]
    together = threading.Barrier(len(only))

    def race(api, name, model):
        together.wait()
        return promote(api, name, model)

    with ThreadPoolExecutor() as pool:
        for _ in range(10):
            name = alias_of(service, base)
            answers = pool.map(race, clients, [name] * 2, only.values())
            winner, loser = sorted(answers, key=lambda answer: answer.status_code)
            refused(loser, 409, "breaks_callers")
            assert service.get(f"/v1/aliases/{name}")["model_id"] == succeeded(winner).json()["model_id"]


def test_an_alias_that_moves_after_the_check_is_checked_again(service, base, only):
    name = alias_of(service, base)
    # On these rows it beats both models. It suits the callers of `base`, but not those of the newcomer.
    rows = service.upload(table(seed=3, y=lambda columns: 2 * columns["b"]))
    request = PromotionRequest(model_id=only["b"], if_better_on=rows["id"])
    with closing(Store(Settings(data_dir=service.data_dir))) as store, pytest.raises(Refusal) as refusal:
        promoting.promote(
            store, Predictors(store), 1, name, request, lambda: promote(service, name, only["a"])
        )
    assert refusal.value.code == "breaks_callers"


@pytest.fixture(scope="module")
def variant(service, base):
    """Makes the record of a model like `base`, but for its classes or how it reads its first input."""
    with closing(Store(Settings(data_dir=service.data_dir))) as store:
        model = store.models.needed(base)

    def variant(type="number", classes=None, **notation):
        inputs = [model.card.inputs[0].model_copy(update={"type": type})]
        columns = [each.model_copy(update={"type": type}) for each in model.description.columns]
        described = {"columns": columns, "notations": {"a": Notation(**notation)}}
        return SimpleNamespace(
            id=base,
            card=model.card.model_copy(update={"inputs": inputs, "classes": classes}),
            description=model.description.model_copy(update=described),
        )

    return variant


def as_read(model, cell):
    """What a prediction makes of the cell, or None if it is refused."""
    try:
        cells = from_records([{"a": cell}], model.description, ["a"])["a"]
    except TableError:
        return None
    return [cells.category(each) for each in cells.spellings] or repr(cells.values.tolist())


@pytest.mark.parametrize(
    ("type", "old", "new", "cell"),
    [
        ("number", {"decimal": ","}, {"decimal": "."}, "1,234"),
        ("number", {}, {"decimal": ","}, "1.234"),
        ("number", {"decimal": "."}, {}, "1.234"),
        ("number", {"unit": "kg"}, {"unit": "lb"}, "2 kg"),
        ("number", {"unit": "kg"}, {}, "2 kg"),
        ("number", {}, {"unit": "kg"}, "2"),
        ("number", {"unit": "$"}, {}, "$2"),
        ("number", {"unit": "$"}, {"unit": "€"}, "$2"),
        ("number", {"unit": "days"}, {"unit": "day"}, "2 days"),
        ("number", {}, {"unit": "%"}, "150"),
        ("number", {"unit": ":", "minutes_first": True}, {"unit": ":"}, "12:30"),
        ("number", {"gaps": ["closed"], "words": ["closed"]}, {}, "closed"),
        ("number", {"gaps": ["closed"], "words": ["closed"]}, {"gaps": ["closed"]}, "closed"),
        ("date", {"day_first": True}, {"day_first": False}, "01/02/2024"),
        ("date", {"day_first": True}, {}, "01/02/2024"),
        ("date", {}, {"day_first": True}, "2024-02-01"),
        ("date", {"year_first": True}, {"day_first": True}, "24-03-01"),
        ("date", {"time_unit": "s"}, {"time_unit": "ms"}, "1700000000"),
        ("date", {"day_first": True, "latest_year": 2010}, {"day_first": True}, "01/02/30"),
        ("category", {}, {"keep_case": True}, "Up"),
        ("category", {"booleans": ("no", "yes")}, {}, True),
        ("category", {}, {"keep_gap_words": True}, "null"),
    ],
)
def test_a_notation_breaks_callers_exactly_if_their_cell_is_read_otherwise(variant, type, old, new, cell):
    before, after = variant(type, **old), variant(type, **new)
    assert as_read(before, cell) is not None
    is_read_otherwise = as_read(before, cell) != as_read(after, cell)
    found = [each.finding.code for each in differences(before, after) if each.is_breaking]
    assert found == (["other_inputs"] if is_read_otherwise else [])


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [(["no", "yes"], ["yes", "no"], True), ([0, 1], [False, True], True), ([1, 3], [1, 2, 3], False)],
)
def test_classes_keep_their_order_and_their_json_type(variant, old, new, breaks):
    found = differences(variant(classes=old), variant(classes=new))
    assert found and any(each.is_breaking for each in found) == breaks
